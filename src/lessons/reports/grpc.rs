//! The same progress as `/reports/stream`, as a gRPC server stream on the same port.

use std::sync::Arc;

use axum::Router;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use serde_json::Value;
use starvelab_common::metrics::GaugeGuard;
use starvelab_jobs::{Event, Jobs, Pattern, ReportSpec};
use tonic::{Request, Response, Status};
use tonic_reflection::server::Builder;

use self::proto::reports_server::{Reports, ReportsServer};
use self::proto::{Completed, Progress, StreamRequest, StreamResponse, stream_response};
use super::request::ReportFields;

mod proto {
    tonic::include_proto!("starvelab.v1");

    pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("reports");
}

const MAX_REQUEST_BYTES: usize = 64 * 1024;

pub fn routes(jobs: Arc<Jobs>) -> anyhow::Result<Router> {
    let reports =
        ReportsServer::new(ReportService { jobs }).max_decoding_message_size(MAX_REQUEST_BYTES);
    let reflection =
        || Builder::configure().register_encoded_file_descriptor_set(proto::DESCRIPTORS);
    // grpcurl asks for v1, and k6 for v1alpha.
    Ok(Router::new()
        .route_service("/starvelab.v1.Reports/Stream", reports)
        .route_service(
            "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
            reflection().build_v1()?,
        )
        .route_service(
            "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
            reflection().build_v1alpha()?,
        ))
}

struct ReportService {
    jobs: Arc<Jobs>,
}

#[tonic::async_trait]
impl Reports for ReportService {
    type StreamStream = BoxStream<'static, Result<StreamResponse, Status>>;

    async fn stream(
        &self,
        request: Request<StreamRequest>,
    ) -> Result<Response<Self::StreamStream>, Status> {
        let StreamRequest { steps, step, fail_at } = request.into_inner();
        let fields = ReportFields {
            steps: steps.map(Value::from),
            step: step.map(Value::from),
            fail_at: fail_at.map(Value::from),
        };
        let report = ReportSpec::try_from(fields)
            .map_err(|problem| Status::invalid_argument(problem.to_string()))?;

        let meter = self.jobs.meter(Pattern::Grpc);
        meter.accepted.inc();
        let open = GaugeGuard::new(&self.jobs.engine.metrics.streams);
        let messages = report.stream(meter).map(move |event| {
            let _as_long_as_the_stream = &open;
            message(event)
        });
        Ok(Response::new(messages.boxed()))
    }
}

fn message(event: Event) -> Result<StreamResponse, Status> {
    let event = match event {
        Event::Progress { step, steps } => {
            stream_response::Event::Progress(Progress { step, steps })
        }
        Event::Completed { csv, .. } => {
            stream_response::Event::Completed(Completed { csv: csv.unwrap_or_default() })
        }
        Event::Failed { error } => return Err(Status::aborted(error)),
        other => unreachable!("only a stored job is {}", other.name()),
    };
    Ok(StreamResponse { event: Some(event) })
}

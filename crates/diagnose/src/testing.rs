//! Fixed data for the tests.

use starvelab_inspect::{Coverage, Detail, Finding, Frame, Runtime};

use crate::snapshot::{Identity, Program, Snapshot};

pub fn blocked_at(line: u32, time_lost_ms: u64) -> Finding {
    let mut frame = Frame::default();
    frame.function = "shop::orders::look_up::{{closure}}".into();
    (frame.file, frame.line, frame.own) = (Some("/build/src/orders.rs".into()), Some(line), true);
    let mut finding = Finding::default();
    (finding.headline, finding.frames) = ("1 worker is blocked".into(), vec![frame]);
    finding.time_lost_ms = time_lost_ms;
    finding.point_at(|_| true);
    finding
}

pub fn idle() -> Snapshot {
    Snapshot {
        process: Identity {
            pid: 4242,
            name: "shop".into(),
            runtime: Some(crate::runtime::Runtime::Tokio),
            children: Vec::new(),
            watched_by: Program::Starvelab,
        },
        coverage: Coverage {
            runtime: Runtime::Tokio { version: Some("1.20.1".into()) },
            detail: Detail::Lines,
            saw_worker: true,
            ..Coverage::default()
        },
        diagnosis: Default::default(),
        workers: Vec::new(),
        counters: Default::default(),
        overview: Default::default(),
        has_ended: false,
        taken: std::time::Instant::now(),
    }
}

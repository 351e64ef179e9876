//! What was watched and measured, whether or not it makes a finding.

use starvelab_common::figures::number;
use starvelab_inspect::wording::{count, doing, time};
use starvelab_inspect::{Kind, PoolLine, Runtime, ThreadGroup, workers_by_pool};

use crate::snapshot::Snapshot;

const MOST_GROUPS: usize = 10;
const MOST_POOL_LINES: usize = 5;

pub fn sentences(snapshot: &Snapshot) -> Vec<String> {
    let Snapshot { counters, overview, coverage, .. } = snapshot;
    let mut sentences = vec![watched(snapshot), cpu(snapshot)];
    sentences.extend(counters.accept_queue.map(|length| match length {
        0 => "No connection was waiting to be accepted.".into(),
        1 => "1 connection was waiting to be accepted.".into(),
        _ => format!("{length} connections were waiting to be accepted."),
    }));
    sentences.extend(overview.pool_lines.iter().take(MOST_POOL_LINES).map(pool_line));
    if coverage.program_replaced {
        sentences.push("The program's file has been replaced since the process started. This is about the version that runs.".into());
    }
    sentences.extend(
        coverage.debug_file.iter().map(|file| format!("Debug data came from {}.", file.display())),
    );
    sentences
}

/// A line for each group of threads with the same name and state.
pub fn threads(snapshot: &Snapshot) -> Vec<String> {
    let groups = &snapshot.overview.threads;
    let (shown, rest) = groups.split_at(groups.len().min(MOST_GROUPS));
    let line = |ThreadGroup { name, state, call, threads, .. }: &ThreadGroup| {
        let call = call.as_ref().map(|call| format!(" in {call}")).unwrap_or_default();
        format!("{} named `{name}`: {state}{call}", count(*threads, "thread"))
    };
    let others: usize = rest.iter().map(|group| group.threads).sum();
    shown.iter().map(line).chain((others > 0).then(|| count(others, "other thread"))).collect()
}

fn watched(snapshot: &Snapshot) -> String {
    let Snapshot { process, counters, workers, coverage, .. } = snapshot;
    let tokio = match &coverage.runtime {
        Runtime::Tokio { version: Some(version) } => format!(", on Tokio {version}"),
        _ => String::new(),
    };
    let threads = count(counters.threads, "thread");
    let threads = match &workers_by_pool(workers)[..] {
        [] => threads,
        [(_, workers)] => format!("{threads}, including {}", count(*workers, "Tokio worker")),
        pools => {
            let each = pools.iter().map(|(pool, workers)| format!("{workers} of `{pool}`"));
            format!("{threads}, including these Tokio workers: {}", Vec::from_iter(each).join(", "))
        }
    };
    format!(
        "Process {} ({}{tokio}), for {} and {}: {threads}.",
        process.pid,
        process.name,
        time(counters.watched),
        count(counters.samples as usize, "sample"),
    )
}

fn cpu(Snapshot { overview, .. }: &Snapshot) -> String {
    let percent = |cores: f64| number((100.0 * cores).round());
    let waited = overview.cores_waited_for.map(|cores| {
        format!(
            ", and its threads waited for a free core for {} ms a second",
            number((1000.0 * cores).round())
        )
    });
    format!("It used {}% of one core{}.", percent(overview.cores_used), waited.unwrap_or_default())
}

fn pool_line(PoolLine { threads, waits_on, frame, .. }: &PoolLine) -> String {
    let place = frame.as_ref().map(|frame| match frame.location() {
        Some(location) => format!(" at {location}"),
        None => format!(" in `{}`", frame.function),
    });
    format!(
        "In the blocking pool, where blocking holds up no worker: {} {}{}.",
        count(*threads, "thread"),
        doing(Kind::WorkerBlocked, Some(*waits_on)),
        place.unwrap_or_default()
    )
}

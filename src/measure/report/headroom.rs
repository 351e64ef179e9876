//! How many workers a load keeps blocked, and the rate at which it would block them all.

use starvelab_common::figures::{number, round};
use starvelab_load::LoadResult;
use starvelab_probe::{Kind, Wait};

use super::result::{Headroom, Sample, VariantResult};

/// The busiest stretch of this many samples, about 2 s, stands for the run.
const WINDOW_SAMPLES: usize = 5;
/// Less than this share of the workers is what locks and page faults cost any server.
const NOISE: f64 = 0.03;
/// From this share on, the workers cannot show how many more the load would use.
const FULL: f64 = 0.95;

/// `loads` are those whose rates add up to the rate in question.
///
/// It is `None` where twice the load would not block twice as long: behind a lock, in a background
/// task, in a hang, or in a pool that grows. From outside, the workers of every runtime in the
/// process are counted together, and so their number is not the route's limit.
pub fn measure(variant: &VariantResult, loads: &[LoadResult]) -> Option<Headroom> {
    let workers = variant.metrics.get("workers")?.peak;
    let has_routes = variant.metrics.contains_key("http_requests_ended");
    let does_not_scale = variant.findings().iter().any(|found| {
        let is_background = has_routes && found.route.is_none();
        found.kind == Kind::WorkerBlocked && (is_background || found.waits_on == Some(Wait::Lock))
    });
    let is_growing = variant.metrics.contains_key("pool_threads");
    if does_not_scale || is_growing || variant.restarted || variant.from_outside {
        return None;
    }

    let busiest = windows(variant, loads)
        .filter_map(|samples| Some((samples, per_second(samples, "workers_blocked_seconds")?)))
        .map(|(samples, blocked)| (samples, blocked, sent_per_second(samples, loads)))
        .max_by_key(|(_, blocked, sent)| {
            (((blocked / workers).min(FULL) * 1000.0) as u64, *sent as u64)
        });
    let (samples, blocked, sent) = busiest.filter(|(.., sent)| *sent > 0.0)?;
    let needed = if blocked >= FULL * workers {
        let keeps_serving = |pair| per_second(pair, "http_requests_ended") > Some(0.0);
        let served = per_second(samples, "http_requests_ended")?;
        samples.windows(2).all(keeps_serving).then(|| blocked * (sent / served).max(1.0))?
    } else {
        // With workers to spare, such failures show that their number is not the limit.
        let is_failing = variant.timed_out_loads().next().is_some()
            || loads.iter().any(|load| load.stats.failed > load.stats.ok);
        (blocked >= NOISE * workers && !is_failing).then_some(blocked)?
    };
    Some(Headroom {
        workers: workers as u64,
        needed: round(needed),
        rate_per_s: round(sent),
        full_at_per_s: round(sent * workers / needed),
    })
}

pub fn sentence(headroom: &Headroom) -> String {
    let Headroom { workers, needed, rate_per_s, full_at_per_s } = *headroom;
    let (rate, full_at) = (number(rate_per_s), number(full_at_per_s));
    if needed > workers as f64 {
        return format!(
            "This mix of requests, {rate} a second in all, would keep about {} workers blocked, and the server has {workers}. All are blocked from about {full_at} requests/s of that mix.",
            number(needed.round().max(workers as f64 + 1.0))
        );
    }
    format!(
        "At {rate} requests/s in all, {} of {workers} workers are blocked on average ({:.0}%). They will be full at about {full_at} requests/s.",
        number(needed),
        100.0 * needed / workers as f64
    )
}

/// Every stretch of the timeline while requests were being sent.
fn windows<'a>(
    variant: &'a VariantResult,
    loads: &[LoadResult],
) -> impl Iterator<Item = &'a [Sample]> {
    let slices = loads.iter().flat_map(|load| &load.timeline);
    let sending = slices.filter(|slice| slice.attempts_per_s > 0.0);
    let end_s = sending.map(|slice| slice.at_s).fold(0.0, f64::max);
    // A sample is taken a moment after it is due.
    let count = variant.timeline.partition_point(|sample| sample.at_s < end_s + 0.1);
    variant.timeline[..count].windows(count.clamp(2, WINDOW_SAMPLES))
}

fn per_second(samples: &[Sample], counter: &str) -> Option<f64> {
    let (first, last) = (samples.first()?, samples.last()?);
    let before = first.metrics.get(counter).unwrap_or(&0.0);
    Some((last.metrics.get(counter)? - before) / (last.at_s - first.at_s))
}

fn sent_per_second(samples: &[Sample], loads: &[LoadResult]) -> f64 {
    let (from, to) = (samples[0].at_s, samples[samples.len() - 1].at_s);
    let of_load = |load: &LoadResult| {
        let length = load.timeline.first().map_or(0.0, |slice| slice.at_s);
        // Whole slices, each on the side of `from` and `to` where most of it lies.
        let is_inside = |end: f64| (from..to).contains(&(end - length / 2.0));
        let inside = load.timeline.iter().filter(|slice| is_inside(slice.at_s));
        let sent: f64 = inside.map(|slice| slice.attempts_per_s).sum();
        sent / ((to - from) / length).round().max(1.0)
    };
    loads.iter().map(of_load).sum()
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use starvelab_probe::Finding;

    use super::*;
    use crate::measure::report::MetricSummary;

    /// Eight workers. Each stage lasts 3 s, with its requests sent, workers blocked and requests
    /// served.
    fn run(stages: &[(f64, f64, f64)]) -> VariantResult {
        let (mut variant, mut load) = (VariantResult::default(), LoadResult::default());
        let (mut blocked_s, mut ended) = (0.0, 0.0);
        for (half, (sent, blocked, served)) in (1..).zip(stages.iter().flat_map(|stage| [stage; 6]))
        {
            let at_s = f64::from(half) / 2.0;
            (blocked_s, ended) = (blocked_s + blocked / 2.0, ended + served / 2.0);
            let metrics =
                json!({ "workers_blocked_seconds": blocked_s, "http_requests_ended": ended });
            let both = json!({
                "at_s": at_s, "metrics": metrics, "ok_per_s": served, "failed_per_s": 0, "attempts_per_s": sent,
            });
            variant.timeline.push(serde_json::from_value(both.clone()).unwrap());
            load.timeline.push(serde_json::from_value(both).unwrap());
        }
        for (name, peak) in [("workers", 8.0), ("http_requests_ended", ended)] {
            variant.metrics.insert(name.into(), MetricSummary { peak, ..Default::default() });
        }
        VariantResult { loads: vec![load], ..variant }
    }

    fn said(variant: VariantResult) -> Option<String> {
        measure(&variant, &variant.loads).as_ref().map(sentence)
    }

    #[test]
    fn the_busiest_stage_gives_the_need_and_the_rate_that_fills_the_workers() {
        assert_eq!(
            said(run(&[(200., 0.7, 200.), (2000., 7., 2000.), (0., 0., 0.)])).unwrap(),
            "At 2,000 requests/s in all, 7 of 8 workers are blocked on average (88%). They will be full at about 2,286 requests/s."
        );
    }

    #[test]
    fn full_workers_give_the_need_by_what_they_serve() {
        assert_eq!(
            said(run(&[(100., 8., 40.)])).unwrap(),
            "This mix of requests, 100 a second in all, would keep about 20 workers blocked, and the server has 8. All are blocked from about 40 requests/s of that mix."
        );
    }

    #[test]
    fn blocking_that_does_not_grow_with_the_load_has_no_headroom() {
        assert_eq!(said(run(&[(100., 0.05, 100.)])), None, "noise");
        assert_eq!(said(run(&[(100., 8., 0.)])), None, "a deadlock");

        let mut stalled = run(&[(100., 1., 0.)]);
        stalled.loads[0].stats.failures.insert("timeout".into(), 300);
        assert_eq!(said(stalled), None, "one worker stops all I/O");

        let found = |route: Option<&str>, waits_on| {
            let mut finding = Finding::default();
            (finding.route, finding.waits_on) = (route.map(Into::into), Some(waits_on));
            said(VariantResult { diagnosis: Some(vec![finding]), ..run(&[(100., 2., 100.)]) })
        };
        assert!(found(Some("/a"), Wait::Socket).is_some());
        assert_eq!(found(Some("/a"), Wait::Lock), None);
        assert_eq!(found(None, Wait::Socket), None, "a background task");
    }
}

//! What the layer counted, by route template.

use super::family::{Families, Histogram};
use crate::requests::{BOUNDS, Outcome, Routes, Totals};

pub(super) fn collect(routes: &Routes, out: &mut Families) {
    let routes: Vec<_> =
        routes.iter().map(|stats| (stats.template.as_str(), stats.totals())).collect();

    let in_flight = out.family(
        "starvelab_http_requests_in_flight",
        "Requests that have reached their handler and have no response yet.",
    );
    for (route, totals) in &routes {
        in_flight.sample(&[("route", route)], totals.in_flight.into());
    }

    let finished = out.family(
        "starvelab_http_requests_total",
        "Requests that have ended. One whose client disconnected first counts as cancelled, not as an error.",
    );
    for (route, totals) in &routes {
        for outcome in Outcome::ALL {
            let labels = [("outcome", outcome.label()), ("route", route)];
            finished.sample(&labels, totals.count(outcome) as f64);
        }
    }

    let durations = out.family(
        "starvelab_http_request_duration_seconds",
        "Time from routing to the response's headers, or to cancellation. Time in the accept queue is not included.",
    );
    for (route, totals) in &routes {
        durations.histogram(&[("route", route)], histogram(totals));
    }
}

fn histogram(totals: &Totals) -> Histogram {
    let mut so_far = 0;
    let buckets = BOUNDS.iter().enumerate().map(|(index, bound)| {
        so_far += totals.finished.iter().map(|counts| counts[index]).sum::<u64>();
        (bound.as_secs_f64(), so_far)
    });
    Histogram {
        buckets: buckets.collect(),
        count: totals.finished.as_flattened().iter().sum(),
        sum: totals.time.as_secs_f64(),
    }
}

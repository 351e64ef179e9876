//! Whether `--probe` belongs to the server that got the load.

use anyhow::bail;
use starvelab_load::Target;

use super::probe_client::ProbeClient;
use crate::measure::process::listening_on;
use crate::measure::report::VariantResult;

/// Call after a variant or step, once its loads are filled in. An error means that the probe is
/// another process's. A sentence means that this could not be verified, and is for the user.
pub fn verify_probe(
    step: &VariantResult,
    target: &Target,
    probe: &ProbeClient,
) -> anyhow::Result<Option<String>> {
    let (servers, probes) = (listening_on(target.address), listening_on(probe.address));
    let are_known = !servers.is_empty() && !probes.is_empty();
    let in_flight = step.metrics.get("requests_in_flight").map_or(0.0, |metric| metric.last);
    let counted = step.increase("http_requests_ended").map(|ended| ended + in_flight);
    // A lab counts every request, though it shows no counter before its first.
    let is_lab = step.metrics.contains_key("offloads_running");
    let loads = || step.loads.iter().map(|load| &load.stats);
    judge(Evidence {
        same_process: are_known.then(|| servers.iter().any(|pid| probes.contains(pid))),
        counted: counted.or(is_lab.then_some(0.0)).map(|counted| counted as u64),
        succeeded: loads().map(|stats| stats.ok).sum(),
        sent: loads().map(|stats| stats.attempts).sum(),
    })
}

struct Evidence {
    /// Whether one process listens on both addresses. Unknown if either is not this user's own.
    same_process: Option<bool>,
    /// Requests that the probe saw. Unknown without its layer.
    counted: Option<u64>,
    succeeded: u64,
    sent: u64,
}

fn judge(evidence: Evidence) -> anyhow::Result<Option<String>> {
    let Evidence { same_process, counted, succeeded, sent } = evidence;
    let advice = "Pass the address of the target's own probe, or leave --probe out";
    let doubt = match (same_process, counted) {
        (Some(true), _) => return Ok(None),
        (_, Some(0)) if succeeded > 0 || same_process == Some(false) => bail!(
            "--probe is not the target's probe: it saw none of the {sent} requests that were sent. {advice}"
        ),
        (Some(false), None) => bail!(
            "--probe is not the target's probe: it is in another process, and saw none of the requests. {advice}"
        ),
        (Some(false), Some(counted)) if counted < succeeded => bail!(
            "--probe is not the target's probe: it is in another process, and saw {counted} requests while the target answered {succeeded}. {advice}"
        ),
        // Also through a proxy: other traffic would hardly come to the same count.
        (_, Some(counted)) if (succeeded.max(1)..=sent).contains(&counted) => return Ok(None),
        (_, Some(counted)) => format!("it saw {counted} requests while {sent} were sent"),
        (None, None) => "it counted no requests, and its process could not be identified".into(),
    };
    Ok(Some(format!(
        "It could not be verified that --probe belongs to the target: {doubt}. Its figures and findings may be another process's."
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(same_process: Option<bool>, counted: Option<u64>, succeeded: u64) -> &'static str {
        match judge(Evidence { same_process, counted, succeeded, sent: 100 }) {
            Ok(None) => "verified",
            Ok(Some(_)) => "unverified",
            Err(_) => "wrong",
        }
    }

    #[test]
    fn a_probe_is_verified_by_its_process_or_by_its_count() {
        assert_eq!(verdict(Some(true), None, 100), "verified", "it has no layer");
        assert_eq!(verdict(Some(false), Some(100), 100), "verified", "behind a proxy");
        assert_eq!(verdict(None, Some(30), 10), "verified", "remote, and starved");
    }

    #[test]
    fn the_probe_of_another_process_is_an_error() {
        assert_eq!(verdict(None, Some(0), 100), "wrong");
        assert_eq!(verdict(Some(false), Some(0), 0), "wrong");
        assert_eq!(verdict(Some(false), None, 100), "wrong");
        assert_eq!(verdict(Some(false), Some(3), 100), "wrong");
    }

    #[test]
    fn what_cannot_be_verified_is_said() {
        assert_eq!(verdict(None, None, 100), "unverified", "remote, with no layer");
        assert_eq!(verdict(None, Some(0), 0), "unverified", "it may hang before its routes");
        assert_eq!(verdict(None, Some(50), 100), "unverified", "one of two instances");
        assert_eq!(verdict(Some(false), Some(900), 100), "unverified", "busy with other traffic");
    }
}

//! A check that cannot begin, because a worker is held already.

use crate::measure::report::{ScenarioResult, VariantResult};
use crate::measure::watch::Observer;

/// A result with no verdict that names the line or, if no worker is held, just the error.
pub async fn explain(
    mut result: ScenarioResult,
    error: anyhow::Error,
    observer: Option<Observer>,
) -> anyhow::Result<ScenarioResult> {
    let Some(observer) = observer else { return Err(error) };
    let diagnosis = observer.diagnosis().await.unwrap_or_default();
    let Some(finding) = diagnosis.findings.iter().find(|found| found.kind.is_starvation()) else {
        return Err(error);
    };
    (result.valid, result.passed) = (false, false);
    result.errors = vec![format!("{error:#}. Meanwhile, {}.", finding.summary)];
    result.what_to_do = Some("fix that, restart the server, and check again.".into());
    result.own_fields.insert("diagnosis".into(), serde_json::to_value(&diagnosis.findings)?);
    result.variants.push(VariantResult {
        name: "no load".into(),
        diagnosis: Some(diagnosis.findings),
        probe_limits: diagnosis.limits,
        from_outside: observer.is_outside(),
        ..VariantResult::default()
    });
    Ok(result)
}

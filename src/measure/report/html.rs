//! A result as one page, to attach to a post-mortem. `assets/report/` draws it.

use serde_json::json;

use super::{ScenarioResult, Table, VariantResult};
use crate::measure::page::{self, FindSource, FindingView};

pub fn render(result: &ScenarioResult, find_source: FindSource) -> String {
    let mut result = result.clone();
    let findings: Vec<_> =
        result.variants.iter_mut().map(|variant| take_findings(variant, find_source)).collect();
    // The copy that `check` makes has each frame's full path.
    result.own_fields.remove("diagnosis");
    let table = Table::new(&result.variants);
    let data = json!({ "result": result, "table": table, "findings": findings });
    page::render("report", &data)
}

/// `None` when no probe watched the variant.
fn take_findings(variant: &mut VariantResult, find_source: FindSource) -> Option<Vec<FindingView>> {
    let view = |finding| match variant.server_flags {
        Some(_) => FindingView::with_source(finding, find_source),
        None => FindingView::new(finding),
    };
    Some(variant.diagnosis.take()?.iter().map(view).collect())
}

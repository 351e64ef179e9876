//! A result as one page, to attach to a post-mortem. `assets/report/` draws it.

use serde_json::json;

use super::{ScenarioResult, Table, VariantResult};
use crate::page::{self, FindingView};

pub fn render(result: &ScenarioResult) -> String {
    let mut result = result.clone();
    let findings: Vec<_> = result.variants.iter_mut().map(take_findings).collect();
    // The copy that `check` makes has each frame's full path.
    result.own_fields.remove("diagnosis");
    let table = Table::new(&result.variants);
    let data = json!({ "result": result, "table": table, "findings": findings });
    page::render("report", &data)
}

/// `None` when no probe watched the variant.
fn take_findings(variant: &mut VariantResult) -> Option<Vec<FindingView>> {
    let view = match variant.server_flags {
        Some(_) => FindingView::with_source,
        None => FindingView::new,
    };
    Some(variant.diagnosis.take()?.iter().map(view).collect())
}

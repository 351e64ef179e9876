//! What each fix changed in the lesson's code.

use serde::Serialize;

use super::result::VariantResult;
use crate::measure::page::{Diff, LabRequest, LessonCode};

#[derive(Serialize)]
pub struct Fix<'a> {
    /// The names of the two variants.
    fault: &'a str,
    fix: &'a str,
    diff: Diff,
}

impl<'a> Fix<'a> {
    /// Each fix beside the last variant before it that is not one or, with none, the next.
    pub fn all_of(variants: &'a [VariantResult], code: LessonCode) -> Vec<Self> {
        let compare = |(index, fix): (usize, &'a VariantResult)| {
            let (before, after) = variants.split_at(index);
            let fault = before.iter().rev().chain(after).find(|one| !one.fix)?;
            let diff = (code.diff)(first_request(fault)?, first_request(fix)?)?;
            Some(Self { fault: &fault.name, fix: &fix.name, diff })
        };
        variants.iter().enumerate().filter(|(_, one)| one.fix).filter_map(compare).collect()
    }
}

/// `None` unless the run started the lab: any other server's code may differ from this binary's.
fn first_request(variant: &VariantResult) -> Option<LabRequest<'_>> {
    let (_method, path) = variant.loads.first()?.request.split_once(' ')?;
    Some(LabRequest { path, server_flags: variant.server_flags.as_ref()? })
}

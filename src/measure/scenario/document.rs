//! A TOML document that remembers where each key stands, so that every error has its line.

use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use anyhow::anyhow;
use serde::de::{DeserializeOwned, IntoDeserializer};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::toml_errors::{self, LISTS};

#[derive(Clone)]
pub struct Document<'a> {
    path: &'a Path,
    text: &'a str,
    root: Spanned<DeValue<'a>>,
}

impl<'a> Document<'a> {
    pub fn parse(path: &'a Path, text: &'a str) -> anyhow::Result<Self> {
        let empty = Self { path, text, root: Spanned::new(0..0, DeValue::Table(DeTable::new())) };
        let table = DeTable::parse(text).map_err(|error| {
            let span = error.span().unwrap_or_default();
            let line = text.lines().nth(empty.line_number(&span) - 1).unwrap_or_default();
            empty.error_at(span, toml_errors::of_syntax(error.message(), line))
        })?;
        let root = Spanned::new(0..0, DeValue::Table(table.into_inner()));
        for list in LISTS {
            if let Some(single) = root.get_ref().get(list).filter(|one| one.get_ref().is_table()) {
                return Err(empty.error_at(single.span(), toml_errors::needs_double_brackets(list)));
            }
        }
        match find_control_character(&root) {
            Some(span) => Err(empty.error_at(span, "only a body may have a control character")),
            None => Ok(Self { root, ..empty }),
        }
    }

    pub fn read<T: DeserializeOwned>(&self) -> anyhow::Result<T> {
        T::deserialize(self.root.clone().into_deserializer()).map_err(|error| {
            self.error_at(
                error.span().unwrap_or_default(),
                toml_errors::of_content(error.message()),
            )
        })
    }

    /// The document as one variant sees it: that variant's keys laid over the scenario's.
    pub fn for_variant(&self, index: usize) -> Self {
        let mut merged = self.clone();
        let DeValue::Table(root) = merged.root.get_mut() else {
            return merged;
        };
        let variants = root.remove("variant");
        let variant =
            variants.as_ref().and_then(|all| all.get_ref().get(index)?.get_ref().as_table());
        if let Some(mut variant) = variant.cloned() {
            variant.remove("name");
            variant.remove("fix");
            overlay_table(root, &variant);
        }
        merged
    }

    /// An error at the key that `keys` leads to, or at the nearest one on the way that exists.
    pub fn error(&self, keys: &[&str], message: impl Display) -> anyhow::Error {
        let (mut value, mut span) = (&self.root, 0..0);
        for key in keys {
            let found = match value.get_ref() {
                DeValue::Array(items) => key.parse().ok().and_then(|index: usize| items.get(index)),
                other => other.get(*key),
            };
            let Some(found) = found else { break };
            (value, span) = (found, found.span());
        }
        self.error_at(span, message)
    }

    /// The line itself is not quoted, since it may hold a token.
    fn error_at(&self, span: Range<usize>, message: impl Display) -> anyhow::Error {
        anyhow!("{}:{}: {message:#}", self.path.display(), self.line_number(&span))
    }

    fn line_number(&self, span: &Range<usize>) -> usize {
        1 + self.text.bytes().take(span.start).filter(|byte| *byte == b'\n').count()
    }
}

/// Names and titles are printed, and a file must not steer the terminal.
fn find_control_character(value: &Spanned<DeValue>) -> Option<Range<usize>> {
    let steers = |text: &str| text.contains(|c: char| c.is_control() && !c.is_ascii_whitespace());
    match value.get_ref() {
        DeValue::String(text) => steers(text).then(|| value.span()),
        DeValue::Array(items) => items.iter().find_map(find_control_character),
        DeValue::Table(table) => table.iter().find_map(|(key, value)| match &key.get_ref()[..] {
            "body" if value.get_ref().is_str() => None,
            name if steers(name) => Some(key.span()),
            _ => find_control_character(value),
        }),
        _ => None,
    }
}

fn overlay_table<'a>(base: &mut DeTable<'a>, over: &DeTable<'a>) {
    for (key, value) in over {
        match base.get_mut(key) {
            Some(existing) => overlay(existing, value),
            None => drop(base.insert(key.clone(), value.clone())),
        }
    }
}

fn overlay<'a>(base: &mut Spanned<DeValue<'a>>, over: &Spanned<DeValue<'a>>) {
    match (base.get_mut(), over.get_ref()) {
        (DeValue::Table(base), DeValue::Table(over)) => overlay_table(base, over),
        // `load.orders.rate` changes the item of `[[load]]` that is named "orders".
        (DeValue::Array(items), DeValue::Table(changes)) => {
            for item in items.iter_mut() {
                let name = item.get_ref().get("name").and_then(|name| name.get_ref().as_str());
                if let Some(change) = name.and_then(|name| changes.get(name)) {
                    overlay(item, change);
                }
            }
        }
        _ => *base = over.clone(),
    }
}

//! One row of a table, with a cell for each column.

use serde::Serialize;
use starvelab_common::figures::{UNKNOWN, with_unit};

#[derive(Serialize)]
pub struct Row {
    pub label: String,
    pub cells: Vec<Cell>,
}

#[derive(Clone, Serialize)]
pub struct Cell {
    pub text: String,
    pub alarming: bool,
}

impl Cell {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), alarming: false }
    }
}

impl Row {
    pub fn new(label: &str, unit: &str, figures: impl Iterator<Item = Option<f64>>) -> Self {
        Self::of_text(label, figures.map(|figure| with_unit(figure, unit)))
    }

    pub fn of_text(label: &str, texts: impl IntoIterator<Item = String>) -> Self {
        Self { label: label.into(), cells: texts.into_iter().map(Cell::plain).collect() }
    }

    /// A row in which anything above 0 is bad news.
    pub fn of_trouble(label: &str, unit: &str, figures: impl Iterator<Item = Option<f64>>) -> Self {
        let cell = |figure: Option<f64>| Cell {
            text: with_unit(figure, unit),
            alarming: figure > Some(0.0),
        };
        Self { label: label.into(), cells: figures.map(cell).collect() }
    }

    pub fn if_known(self) -> Option<Self> {
        self.cells.iter().any(|cell| cell.text != UNKNOWN).then_some(self)
    }

    pub fn if_alarming(self) -> Option<Self> {
        self.cells.iter().any(|cell| cell.alarming).then_some(self)
    }
}

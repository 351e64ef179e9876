//! What became of the reports that live only in memory, so that the live page can show what their
//! clients never hear. A report is noted only if its request has a `Report-Name` header.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use http::HeaderMap;
use http::request::Parts;
use parking_lot::Mutex;
use starvelab_jobs::{Event, Status, Timestamp};

const MAX_NOTES: usize = 1024;
const MAX_NAME_BYTES: usize = 64;

type SharedNote = Arc<Mutex<Note>>;

/// The newest first. Like the reports, they end with the process.
static NOTES: Mutex<VecDeque<(String, SharedNote)>> = Mutex::new(VecDeque::new());

#[derive(Clone)]
pub struct Note {
    pub status: Status,
    pub steps_done: u32,
    pub error: Option<String>,
    pub ended_at: Option<Timestamp>,
}

pub fn find(name: &str) -> Option<Note> {
    NOTES.lock().iter().find(|(known, _)| known == name).map(|(_, note)| note.lock().clone())
}

pub struct ReportName(Option<String>);

impl ReportName {
    pub fn of(headers: &HeaderMap) -> Self {
        let name = headers.get("report-name").and_then(|name| name.to_str().ok());
        Self(name.filter(|name| name.len() <= MAX_NAME_BYTES).map(str::to_owned))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for ReportName {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self::of(&parts.headers))
    }
}

/// Keeps one report's note up to date. If it is dropped before the end, so was the work.
pub struct NoteKeeper(Option<SharedNote>);

impl NoteKeeper {
    pub fn open(ReportName(name): ReportName) -> Self {
        Self(name.map(|name| {
            let note = Note { status: Status::Queued, steps_done: 0, error: None, ended_at: None };
            let note = Arc::new(Mutex::new(note));
            let mut notes = NOTES.lock();
            notes.truncate(MAX_NOTES - 1);
            notes.push_front((name, note.clone()));
            note
        }))
    }

    pub fn running(&self, steps_done: u32) {
        self.change(|note| (note.status, note.steps_done) = (Status::Running, steps_done));
    }

    pub fn ended(&self, error: Option<String>) {
        self.end_as(if error.is_some() { Status::Failed } else { Status::Completed }, error);
    }

    pub fn follow(&self, event: &Event) {
        match event {
            Event::Progress { step, .. } => self.running(*step),
            Event::Completed { .. } => self.ended(None),
            Event::Failed { error } => self.ended(Some(error.clone())),
            _ => {}
        }
    }

    fn end_as(&self, status: Status, error: Option<String>) {
        self.change(|note| {
            (note.status, note.error, note.ended_at) = (status, error, Some(Timestamp::now()));
        });
    }

    fn change(&self, change: impl FnOnce(&mut Note)) {
        if let Some(mut note) = self.0.as_ref().map(|note| note.lock())
            && !note.status.is_finished()
        {
            change(&mut note);
        }
    }
}

impl Drop for NoteKeeper {
    fn drop(&mut self) {
        self.end_as(Status::Cancelled, None);
    }
}

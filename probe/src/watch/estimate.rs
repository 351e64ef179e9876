//! The portable stand-in for thread states: workers that are silent while the process uses no
//! CPU must be asleep, and the rest share what it does use.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::thread::{Activity, Seen};
use super::workers::Workers;
use crate::slots::Note;

/// The share of a core that a process may use with none of its silent workers running.
const BACKGROUND_CORES: f64 = 0.15;

#[derive(Default)]
pub(super) struct Estimate {
    /// By note for a thread in a known poll, and by worker for the rest.
    stretches: HashMap<(usize, u64, bool), Stretch>,
    turns: u64,
}

#[derive(Clone, Copy)]
struct Stretch {
    asleep: bool,
    began: Instant,
    cpu: Duration,
}

impl Estimate {
    pub fn look(
        &mut self,
        workers: &Workers,
        notes: &[Note],
        cores_used: f64,
        now: Instant,
        elapsed: Duration,
    ) -> Vec<Seen> {
        let silent = workers.silent_for(Duration::ZERO);
        let in_polls =
            notes.iter().filter(|note| note.pool == 0 && note.route.is_some()).take(silent);
        let mut suspects: Vec<_> =
            in_polls.map(|note| ((note.slot, note.turns, true), *note)).collect();
        suspects
            .extend((suspects.len()..silent).map(|worker| ((worker, 0, false), Note::default())));
        let in_pools = notes.iter().filter(|note| note.pool != 0 && note.working);
        suspects.extend(in_pools.map(|note| ((note.slot, note.turns, true), *note)));

        // CPU time cannot be split between threads, so either all of them sleep or none does.
        let asleep = cores_used < BACKGROUND_CORES;
        let share = elapsed.mul_f64((cores_used / suspects.len().max(1) as f64).min(1.0));
        let turns = notes.iter().map(|note| note.turns).sum();
        let polls_finish = std::mem::replace(&mut self.turns, turns) != turns;
        let before = std::mem::take(&mut self.stretches);
        let see = |(key, note): ((usize, u64, bool), Note)| {
            let (.., known_poll) = key;
            let continues = |stretch: &&Stretch| {
                stretch.asleep == asleep && (asleep || known_poll || !polls_finish)
            };
            let stretch = match before.get(&key).filter(continues) {
                Some(&stretch) => Stretch { cpu: stretch.cpu + share, ..stretch },
                None => Stretch { asleep, began: now, cpu: Duration::ZERO },
            };
            self.stretches.insert(key, stretch);
            let activity = match asleep {
                true => Activity::Asleep { unbroken: Duration::ZERO, detail: None },
                false => Activity::Running { cpu: stretch.cpu },
            };
            Seen { note, lasted: now - stretch.began, activity }
        };
        suspects.into_iter().map(see).collect()
    }
}

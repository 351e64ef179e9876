//! Hill climbing: move the goal up and down in a square wave, and drift upward only if throughput
//! follows the wave. The constants are .NET's defaults.

use std::collections::VecDeque;
use std::f64::consts::TAU;
use std::ops::RangeInclusive;

use super::Millis;

/// Samples in one wave: two low, two high.
const WAVE_PERIOD: usize = 4;
const HISTORY: usize = 8 * WAVE_PERIOD;
const MAX_WAVE_HEIGHT: f64 = 20.0;
/// Random, so that the wave does not beat with a rhythm in the work.
const SAMPLE_MS: RangeInclusive<Millis> = 10..=200;
/// Items in progress blur a sample; it goes on until they are less than this share of it.
const MAX_SAMPLE_ERROR: f64 = 0.15;
/// The price of a thread: 1% more of them must bring more than 0.15% more throughput.
const BIAS: f64 = 0.15;
const SIGNAL_TO_NOISE: f64 = 3.0;
const NOISE_SMOOTHING: f64 = 0.01;
const MAX_MOVE_PER_SECOND: f64 = 4.0;
const MAX_MOVE_PER_SAMPLE: f64 = 20.0;

#[derive(Debug)]
struct Sample {
    threads: f64,
    throughput: f64,
}

#[derive(Debug)]
pub struct Climber {
    /// The foot of the wave.
    base: f64,
    history: VecDeque<Sample>,
    samples_taken: usize,
    average_noise: Option<f64>,
    sample_start: Millis,
    sample_end: Millis,
    completions: u32,
    rng: fastrand::Rng,
}

impl Climber {
    pub fn new(goal: usize, seed: u64) -> Self {
        Self {
            base: goal as f64,
            history: VecDeque::new(),
            samples_taken: 0,
            average_noise: None,
            sample_start: 0,
            sample_end: 0,
            completions: 0,
            rng: fastrand::Rng::with_seed(seed),
        }
    }

    /// Another rule moved the goal; the wave goes on from there.
    pub fn follow(&mut self, from: usize, to: usize) {
        self.base += to as f64 - from as f64;
    }

    pub fn count_completion(&mut self) {
        self.completions = self.completions.saturating_add(1);
    }

    /// The goal to try next, if the current one has been measured well enough.
    pub fn next_goal(
        &mut self,
        now: Millis,
        goal: usize,
        allowed: RangeInclusive<usize>,
    ) -> Option<usize> {
        let error = (goal - 1) as f64 / f64::from(self.completions);
        if now <= self.sample_end || (self.samples_taken > 0 && error >= MAX_SAMPLE_ERROR) {
            return None;
        }
        let seconds = (now - self.sample_start) as f64 / 1000.0;
        self.take_sample(goal, seconds);

        let slope = self.slope();
        self.base += (slope * slope.abs() * MAX_MOVE_PER_SECOND * seconds).min(MAX_MOVE_PER_SAMPLE);

        // The noisier the throughput, the higher the wave must be to show in it.
        let height = (self.base * self.average_noise.unwrap_or(0.0) * SIGNAL_TO_NOISE * 2.0)
            .round()
            .clamp(1.0, MAX_WAVE_HEIGHT);
        let (floor, ceiling) = (*allowed.start() as f64, *allowed.end() as f64);
        self.base = self.base.min(ceiling - height).max(floor);
        let crest = self.samples_taken % WAVE_PERIOD >= WAVE_PERIOD / 2;

        self.sample_start = now;
        self.sample_end = now + self.rng.u64(SAMPLE_MS);
        Some((self.base + if crest { height } else { 0.0 }).min(ceiling) as usize)
    }

    fn take_sample(&mut self, goal: usize, seconds: f64) {
        if self.history.len() == HISTORY {
            self.history.pop_front();
        }
        self.history.push_back(Sample {
            threads: goal as f64,
            throughput: f64::from(std::mem::take(&mut self.completions)) / seconds,
        });
        self.samples_taken += 1;
    }

    /// From -1 to 1: how well throughput followed the wave, discounted by the noise around it.
    fn slope(&mut self) -> f64 {
        // The first sample includes the time before any work came, so it never counts.
        let waves = (self.samples_taken - 1).min(HISTORY) / WAVE_PERIOD;
        if waves < 2 {
            return 0.0;
        }
        let recent = || self.history.range(self.history.len() - waves * WAVE_PERIOD..);
        let threads: Vec<f64> = recent().map(|sample| sample.threads).collect();
        let throughput: Vec<f64> = recent().map(|sample| sample.throughput).collect();

        let noise = f64::max(
            Wave::within(&throughput, waves - 1).height(),
            Wave::within(&throughput, waves + 1).height(),
        );
        let average_noise = self.average_noise.get_or_insert(noise);
        *average_noise += NOISE_SMOOTHING * (noise - *average_noise);

        let (cause, effect) = (Wave::within(&threads, waves), Wave::within(&throughput, waves));
        if cause.height() < 1e-9 {
            return 0.0;
        }
        let confidence = cause.height() / noise.max(*average_noise) / SIGNAL_TO_NOISE;
        (effect.in_step_with(&cause) - BIAS).clamp(-1.0, 1.0) * confidence.min(1.0)
    }
}

/// One frequency of a series, relative to the series' mean.
struct Wave {
    cos: f64,
    sin: f64,
}

impl Wave {
    /// The part of `series` that repeats `cycles` times.
    fn within(series: &[f64], cycles: usize) -> Self {
        let step = TAU * cycles as f64 / series.len() as f64;
        let total: f64 = series.iter().sum();
        let along = |shape: fn(f64) -> f64| {
            let weighted =
                series.iter().zip(0..).map(|(value, i)| value * shape(step * f64::from(i)));
            weighted.sum::<f64>() / total
        };
        Self { cos: along(f64::cos), sin: along(f64::sin) }
    }

    fn height(&self) -> f64 {
        self.cos.hypot(self.sin)
    }

    /// How many times `other` this wave contains.
    fn in_step_with(&self, other: &Self) -> f64 {
        (self.cos * other.cos + self.sin * other.sin) / other.height().powi(2)
    }
}

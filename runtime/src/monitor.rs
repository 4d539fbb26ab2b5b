//! The recent statistics of a connection, ready for any engine to draw.
//!
//! ```
//! # use tickwire::{Bare, monitor::Monitor, prelude::*, testing::Sim};
//! # let mut sim = Sim::new(Bare, 1, Link::perfect());
//! let mut monitor = Monitor::default();
//! # let net = &sim.clients[0];
//! monitor.sample(net.now(), net.stats());
//! for graph in monitor.graphs() {
//!     println!("{}: {}", graph.name, graph.value);
//! }
//! # assert_eq!(monitor.graphs().count(), Monitor::GRAPHS);
//! ```

use std::{collections::VecDeque, time::Duration};

use crate::protocol::Stats;

/// The time between two samples.
const PERIOD: Duration = Duration::from_millis(100);
/// How many samples a rate is taken over.
const RATE_SAMPLES: usize = 10;

enum Source {
    Level(fn(&Stats) -> f32),
    /// How much a count grows in a second.
    Rate(fn(&Stats) -> u64),
}

/// A name, a unit and where the value comes from.
type Figure = (&'static str, &'static str, Source);

/// Each with its colour, and the least value that fills its height.
const GRAPHS: [(Figure, [u8; 3], f32); Monitor::GRAPHS] = [
    (
        (
            "round trip",
            " ms",
            Source::Level(|it| millis(it.round_trip)),
        ),
        [102, 191, 255],
        200.0,
    ),
    (
        ("loss", "%", Source::Level(|it| it.loss * 100.0)),
        [255, 109, 194],
        20.0,
    ),
    (
        (
            "age of state",
            " ms",
            Source::Level(|it| millis(it.state_age)),
        ),
        [255, 203, 0],
        200.0,
    ),
    (
        ("received", " B/s", Source::Rate(|it| it.bytes_received)),
        [0, 228, 48],
        10_000.0,
    ),
    (
        ("corrections", "/s", Source::Rate(|it| it.corrections)),
        [255, 161, 0],
        5.0,
    ),
];

const FIGURES: [Figure; Monitor::FIGURES] = [
    ("jitter", " ms", Source::Level(|it| millis(it.jitter))),
    (
        "view delay",
        " ms",
        Source::Level(|it| millis(it.view_delay)),
    ),
    (
        "input lead",
        " ms",
        Source::Level(|it| millis(it.input_lead)),
    ),
    ("state rate", "/s", Source::Level(|it| it.state_rate)),
    ("sent", " B/s", Source::Rate(|it| it.bytes_sent)),
    ("stale drops", "", Source::Level(|it| it.stale_drops as f32)),
];

/// The last twelve seconds of one connection's [`Stats`].
#[derive(Clone, Debug, Default)]
pub struct Monitor {
    samples: VecDeque<(Duration, Stats)>,
}

/// One measurement over time.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Graph {
    /// What it measures.
    pub name: &'static str,
    /// The newest value, with its unit. A dash if there is none.
    pub value: String,
    /// In sRGB, for a dark ground.
    pub colour: [u8; 3],
    /// Up to [`Monitor::BARS`] heights from 0 to 1, newest first.
    pub bars: Vec<f32>,
}

impl Monitor {
    /// How many [`graphs`](Self::graphs) there are.
    pub const GRAPHS: usize = 5;
    /// How many [`figures`](Self::figures) there are.
    pub const FIGURES: usize = 6;
    /// The most bars in a graph.
    pub const BARS: usize = 120;

    /// Call it on each frame, with [`Session::now`](crate::Session::now) and
    /// [`Session::stats`](crate::Session::stats). Returns whether there is something new to draw.
    pub fn sample(&mut self, now: Duration, stats: Option<&Stats>) -> bool {
        // Another session has another clock, and the counts start again when a player resumes.
        let is_over = |(then, old): &(Duration, Stats)| {
            now < *then || stats.is_none_or(|it| it.bytes_sent < old.bytes_sent)
        };
        if self.samples.back().is_some_and(is_over) {
            self.samples.clear();
            return true;
        }
        let is_due = self.samples.back().is_none_or(|it| now - it.0 >= PERIOD);
        let Some(stats) = stats.filter(|_| is_due) else {
            return false;
        };
        if self.samples.len() == Self::BARS + RATE_SAMPLES {
            self.samples.pop_front();
        }
        self.samples.push_back((now, stats.clone()));
        true
    }

    /// The round trip, the loss, the age of state, the bytes received and the corrections.
    pub fn graphs(&self) -> impl Iterator<Item = Graph> {
        GRAPHS.iter().map(|(figure, colour, scale)| {
            let newest_first = (0..self.samples.len()).rev().take(Self::BARS);
            let mut bars: Vec<_> = newest_first.map(|at| self.value(&figure.2, at)).collect();
            let top = bars.iter().copied().fold(*scale, f32::max);
            bars.iter_mut().for_each(|it| *it /= top);
            Graph {
                name: figure.0,
                value: self.text(figure),
                colour: *colour,
                bars,
            }
        })
    }

    /// The name and newest value of each measurement that has no graph.
    pub fn figures(&self) -> impl Iterator<Item = (&'static str, String)> {
        FIGURES.iter().map(|figure| (figure.0, self.text(figure)))
    }

    fn text(&self, (_, unit, source): &Figure) -> String {
        match self.samples.len().checked_sub(1) {
            Some(newest) => format!("{:.0}{unit}", self.value(source, newest)),
            None => "-".to_owned(),
        }
    }

    fn value(&self, source: &Source, at: usize) -> f32 {
        let (now, stats) = &self.samples[at];
        match source {
            Source::Level(level) => level(stats),
            Source::Rate(count) => {
                let (then, earlier) = &self.samples[at.saturating_sub(RATE_SAMPLES)];
                count(stats).saturating_sub(count(earlier)) as f32
                    / (*now - *then).max(PERIOD).as_secs_f32()
            }
        }
    }
}

fn millis(time: Duration) -> f32 {
    time.as_secs_f32() * 1000.0
}

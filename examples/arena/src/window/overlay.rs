//! The connection's statistics, with graphs, and the settings of the simulated link.

use std::{collections::VecDeque, time::Duration};

use arena::game::Arena;
use macroquad::prelude::*;
use tickwire::{Session, Stats};

use super::hud::{FAINT, LINE, MARGIN, panel, text, text_to};
use crate::client::Client;

const WIDTH: f32 = 264.0;
const GRAPH_HEIGHT: f32 = 24.0;
/// The seconds between two samples.
const PERIOD: f64 = 0.1;
/// How many samples a graph shows.
const SAMPLES: usize = 120;
/// How many samples a rate is taken over.
const RATE_SAMPLES: usize = 10;

struct Graph {
    name: &'static str,
    unit: &'static str,
    colour: Color,
    /// The least value that fills its height.
    scale: f32,
    source: Source,
}

enum Source {
    Level(fn(&Stats) -> f32),
    /// How much a count grows in a second.
    Rate(fn(&Stats) -> u64),
}

const GRAPHS: [Graph; 5] = [
    Graph {
        name: "round trip",
        unit: " ms",
        colour: SKYBLUE,
        scale: 200.0,
        source: Source::Level(|stats| millis(stats.round_trip)),
    },
    Graph {
        name: "loss",
        unit: "%",
        colour: PINK,
        scale: 20.0,
        source: Source::Level(|stats| stats.loss * 100.0),
    },
    Graph {
        name: "age of state",
        unit: " ms",
        colour: GOLD,
        scale: 200.0,
        source: Source::Level(|stats| millis(stats.state_age)),
    },
    Graph {
        name: "received",
        unit: " B/s",
        colour: GREEN,
        scale: 10_000.0,
        source: Source::Rate(|stats| stats.bytes_received),
    },
    Graph {
        name: "corrections",
        unit: "/s",
        colour: ORANGE,
        scale: 5.0,
        source: Source::Rate(|stats| stats.corrections),
    },
];

/// The recent statistics, each with its time in seconds.
#[derive(Default)]
pub struct Overlay {
    samples: VecDeque<(f64, Stats)>,
}

impl Overlay {
    /// Call it once a frame.
    pub fn update(&mut self, net: &Session<Arena>) {
        let now = get_time();
        let is_due = (self.samples.back()).is_none_or(|(then, _)| now - then >= PERIOD);
        if let Some(stats) = net.stats().filter(|_| is_due) {
            if self.samples.len() == SAMPLES + RATE_SAMPLES {
                self.samples.pop_front();
            }
            self.samples.push_back((now, stats.clone()));
        }
    }

    pub fn draw(&self, client: &Client) {
        let Some((_, stats)) = self.samples.back() else {
            return;
        };
        let settings = [
            ("link delay  [1] [2]", format!("{:.0} ms", client.rtt)),
            ("link loss   [3] [4]", format!("{:.1}%", client.loss)),
        ];
        let sent = Source::Rate(|stats| stats.bytes_sent);
        let sent = self.value(&sent, self.samples.len() - 1);
        let figures = [
            ("jitter", format!("{:.0} ms", millis(stats.jitter))),
            ("view delay", format!("{:.0} ms", millis(stats.view_delay))),
            ("input lead", format!("{:.0} ms", millis(stats.input_lead))),
            ("state rate", format!("{:.0}/s", stats.state_rate)),
            ("sent", format!("{sent:.0} B/s")),
            ("stale drops", stats.stale_drops.to_string()),
        ];
        let lines = (settings.len() + figures.len() + 1) as f32 * LINE;
        let graphs = GRAPHS.len() as f32 * (LINE + GRAPH_HEIGHT + 6.0);
        panel(MARGIN, MARGIN, WIDTH, lines + graphs + 6.0);

        let mut y = MARGIN + 2.0;
        for (name, value) in settings {
            row(&mut y, name, &value, WHITE);
        }
        y += 6.0;
        for graph in &GRAPHS {
            self.graph(&mut y, graph);
        }
        for (name, value) in figures {
            row(&mut y, name, &value, FAINT);
        }
        if let Some(correction) = client.net.corrections().next_back() {
            text(&correction.to_string(), MARGIN, y + 2.0 * LINE, FAINT);
        }
    }

    fn graph(&self, y: &mut f32, graph: &Graph) {
        let newest_first = (0..self.samples.len()).rev().take(SAMPLES);
        let values: Vec<_> = newest_first
            .map(|at| self.value(&graph.source, at))
            .collect();
        let newest = format!("{:.0}{}", values[0], graph.unit);
        row(y, graph.name, &newest, graph.colour);

        let width = WIDTH - 2.0 * MARGIN;
        let ground = WHITE.with_alpha(0.07);
        draw_rectangle(2.0 * MARGIN, *y + 5.0, width, GRAPH_HEIGHT, ground);
        *y += GRAPH_HEIGHT + 6.0;
        let top = values.iter().copied().fold(graph.scale, f32::max);
        let step = width / SAMPLES as f32;
        for (age, value) in values.into_iter().enumerate() {
            let (x, height) = (WIDTH - (age + 1) as f32 * step, value / top * GRAPH_HEIGHT);
            let y = *y - 1.0 - height;
            draw_rectangle(x, y, step, height, graph.colour.with_alpha(0.3));
            draw_rectangle(x, y - 1.0, step, 1.0, graph.colour);
        }
    }

    fn value(&self, source: &Source, at: usize) -> f32 {
        let (now, stats) = &self.samples[at];
        match source {
            Source::Level(level) => level(stats),
            Source::Rate(count) => {
                let (then, earlier) = &self.samples[at.saturating_sub(RATE_SAMPLES)];
                (count(stats) - count(earlier)) as f32 / (now - then).max(PERIOD) as f32
            }
        }
    }
}

fn row(y: &mut f32, name: &str, value: &str, colour: Color) {
    *y += LINE;
    text(name, 2.0 * MARGIN, *y, colour);
    text_to(value, WIDTH, *y, WHITE);
}

fn millis(time: Duration) -> f32 {
    time.as_secs_f32() * 1000.0
}

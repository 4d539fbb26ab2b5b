//! The connection's statistics, with graphs, and the settings of the simulated link.

use arena::game::Arena;
use macroquad::prelude::*;
use tickwire::{
    Session,
    monitor::{Graph, Monitor},
};

use super::hud::{FAINT, LINE, MARGIN, panel, text, text_to};
use crate::client::Client;

const WIDTH: f32 = 264.0;
const GRAPH_HEIGHT: f32 = 24.0;

#[derive(Default)]
pub struct Overlay(Monitor);

impl Overlay {
    /// Call it once a frame.
    pub fn update(&mut self, net: &Session<Arena>) {
        self.0.sample(net.now(), net.stats());
    }

    pub fn draw(&self, client: &Client) {
        let settings = [
            ("link delay  [1] [2]", format!("{:.0} ms", client.rtt)),
            ("link loss   [3] [4]", format!("{:.1}%", client.loss)),
        ];
        let lines = (settings.len() + Monitor::FIGURES + 1) as f32 * LINE;
        let graphs = Monitor::GRAPHS as f32 * (LINE + GRAPH_HEIGHT + 6.0);
        panel(MARGIN, MARGIN, WIDTH, lines + graphs + 6.0);

        let mut y = MARGIN + 2.0;
        for (name, value) in settings {
            row(&mut y, name, &value, WHITE);
        }
        y += 6.0;
        self.0.graphs().for_each(|it| graph(&mut y, &it));
        for (name, value) in self.0.figures() {
            row(&mut y, name, &value, FAINT);
        }
        if let Some(correction) = client.net.corrections().next_back() {
            text(&correction.to_string(), MARGIN, y + 2.0 * LINE, FAINT);
        }
    }
}

fn graph(y: &mut f32, graph: &Graph) {
    let [red, green, blue] = graph.colour;
    let colour = Color::from_rgba(red, green, blue, 255);
    row(y, graph.name, &graph.value, colour);

    let width = WIDTH - 2.0 * MARGIN;
    let ground = WHITE.with_alpha(0.07);
    draw_rectangle(2.0 * MARGIN, *y + 5.0, width, GRAPH_HEIGHT, ground);
    *y += GRAPH_HEIGHT + 6.0;
    let step = width / Monitor::BARS as f32;
    for (age, bar) in graph.bars.iter().enumerate() {
        let (x, height) = (WIDTH - (age + 1) as f32 * step, bar * GRAPH_HEIGHT);
        let y = *y - 1.0 - height;
        draw_rectangle(x, y, step, height, colour.with_alpha(0.3));
        draw_rectangle(x, y - 1.0, step, 1.0, colour);
    }
}

fn row(y: &mut f32, name: &str, value: &str, colour: Color) {
    *y += LINE;
    text(name, 2.0 * MARGIN, *y, colour);
    text_to(value, WIDTH, *y, WHITE);
}

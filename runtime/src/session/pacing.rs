//! A client's two clocks: its own tick, ahead of the server, and its view of the others, behind.

use std::time::Duration;

use super::packet::SUBTICKS;
use crate::{
    clock::{Follower, Rate, Tick},
    world::Blueprint,
};

/// The ticks by which inputs aim to be early, beyond the worst recent delay.
const INPUT_MARGIN: f64 = 1.0;
/// The sends by which the view trails the latest recent arrival, so that it rides out one loss.
const VIEW_MARGIN: f64 = 2.0;

pub(super) struct Pacing {
    rate: Rate,
    send_interval: f64,
    /// Follows when state arrives: each sample is its tick less the local clock.
    arrivals: Follower,
    /// Follows how long inputs take: each sample is the server's clock on their arrival, less the
    /// local clock when they were due.
    inputs: Follower,
    /// The newest tick that the server has sent.
    pub(super) newest: Tick,
    /// The position up to which others are shown.
    pub(super) view: f64,
}

impl Pacing {
    pub(super) fn new(blueprint: &Blueprint) -> Self {
        Self {
            rate: blueprint.rate,
            send_interval: blueprint.send_interval as f64,
            arrivals: Follower::behind(blueprint.rate),
            inputs: Follower::ahead(blueprint.rate),
            newest: Tick(0),
            view: 0.0,
        }
    }

    /// The world will be shown as it was on this tick, so the view starts there.
    pub(super) fn start(&mut self, tick: Tick, now: Duration) {
        self.handle_arrival(tick, now);
        self.view = tick.position();
    }

    pub(super) fn handle_arrival(&mut self, tick: Tick, at: Duration) {
        self.newest = self.newest.max(tick);
        self.arrivals
            .observe(at, tick.position() - self.rate.ticks(at));
    }

    /// Takes the lead in the feedback of a packet of `tick`, which arrived `at`.
    pub(super) fn handle_lead(&mut self, lead: u16, tick: Tick, at: Duration) {
        // The lead is within a round trip of this packet's own offset, which gives its upper bits.
        let near = ((tick.position() - self.rate.ticks(at)) * SUBTICKS) as i64;
        let lead = near + i64::from(lead.wrapping_sub(near as u16).cast_signed());
        self.inputs.observe(at, lead as f64 / SUBTICKS);
    }

    pub(super) fn advance_view(&mut self, now: Duration) {
        if let Some(position) = self.arrivals.advance(now, VIEW_MARGIN * self.send_interval) {
            self.view = self.view.max(position);
        }
    }

    /// The position of the client's own tick, once the server has said how far ahead to be.
    pub(super) fn advance_ticks(&mut self, now: Duration) -> Option<f64> {
        self.inputs.advance(now, INPUT_MARGIN)
    }

    /// Where the server's clock is now, if the link takes as long each way.
    pub(super) fn server_position(&mut self, now: Duration, round_trip: Duration) -> Option<f64> {
        Some(self.rate.ticks(now + round_trip / 2) + self.arrivals.median()?)
    }
}

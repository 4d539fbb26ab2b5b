//! A client's clocks: its own tick, ahead of the server, and its view of the others, behind.

use std::time::Duration;

use super::{Config, packet::SUBTICKS};
use crate::{
    clock::{Estimator, Rate, SlewedClock, Tick},
    prediction::VIEW_STEPS,
    replication::ViewTime,
    world::Blueprint,
};

/// The ticks by which inputs aim to be early, beyond the worst recent delay.
const INPUT_MARGIN: f64 = 1.0;
/// The sends by which the view trails the latest recent arrival, so that it rides out one loss.
const VIEW_MARGIN: f64 = 2.0;

pub(super) struct Pacing {
    rate: Rate,
    send_interval: f64,
    /// Of when state arrives: each sample is its tick less the local clock.
    arrivals: Estimator,
    /// Of how long inputs take: each sample is the server's clock on their arrival, less the local
    /// clock when they were due.
    leads: Estimator,
    tick_clock: SlewedClock,
    view_clock: SlewedClock,
    /// In ticks, if the game has fixed it.
    fixed_delay: Option<f64>,
    /// The entity types that have a delay of their own, in ticks, each with its clock.
    own_delays: Vec<(u16, f64, SlewedClock)>,
    max_extrapolation: f64,
    /// The newest tick that the server has sent.
    pub(super) newest: Tick,
    /// The position up to which others are shown.
    pub(super) view: f64,
    /// How far behind the view each type in `own_delays` is drawn.
    pub(super) lags: Vec<(u16, f64)>,
}

impl Pacing {
    pub(super) fn new(blueprint: &Blueprint, config: &Config) -> Self {
        let rate = blueprint.rate;
        let own_delays = config
            .type_delays
            .iter()
            .filter(|(kind, _)| usize::from(**kind) < blueprint.kinds.len());
        Self {
            rate,
            send_interval: blueprint.send_interval as f64,
            arrivals: Estimator::of_lowest(rate),
            leads: Estimator::of_highest(rate),
            tick_clock: SlewedClock::new(rate),
            view_clock: SlewedClock::new(rate),
            fixed_delay: config.interpolation_delay.map(|delay| rate.ticks(delay)),
            own_delays: own_delays
                .map(|(&kind, &delay)| (kind, rate.ticks(delay), SlewedClock::new(rate)))
                .collect(),
            max_extrapolation: rate.ticks(config.max_extrapolation),
            newest: Tick(0),
            view: 0.0,
            lags: Vec::new(),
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
        self.leads.observe(at, lead as f64 / SUBTICKS);
    }

    /// Moves the view on. Returns how far it trails the typical arrival of state.
    pub(super) fn advance_view(&mut self, now: Duration) -> Duration {
        let Some(arrivals) = self.arrivals.estimate() else {
            return Duration::ZERO;
        };
        let adaptive = arrivals.extreme - VIEW_MARGIN * self.send_interval;
        let offset = self
            .fixed_delay
            .map_or(adaptive, |delay| arrivals.median - delay);
        let in_steps = |position: f64| (position * VIEW_STEPS).round() / VIEW_STEPS;
        self.view = self
            .view
            .max(in_steps(self.view_clock.advance(now, offset)));
        self.lags.clear();
        for (kind, delay, clock) in &mut self.own_delays {
            self.lags.push((
                *kind,
                self.view - in_steps(clock.advance(now, arrivals.median - *delay)),
            ));
        }
        self.rate
            .time(self.rate.ticks(now) + arrivals.median - self.view)
    }

    pub(super) fn view_time(&self) -> ViewTime<'_> {
        ViewTime {
            position: self.view,
            lags: &self.lags,
            heard: self.newest,
            max_extrapolation: self.max_extrapolation,
        }
    }

    /// The position of the client's own tick, once the server has said how far ahead to be, and
    /// how early a typical input then arrives.
    pub(super) fn advance_ticks(&mut self, now: Duration) -> Option<(f64, Duration)> {
        let leads = self.leads.estimate()?;
        let position = self.tick_clock.advance(now, leads.extreme + INPUT_MARGIN);
        Some((
            position,
            self.rate
                .time(position - self.rate.ticks(now) - leads.median),
        ))
    }

    /// Where the server's clock is now, if the link takes as long each way.
    pub(super) fn server_position(&mut self, now: Duration, round_trip: Duration) -> Option<f64> {
        Some(self.rate.ticks(now + round_trip / 2) + self.arrivals.estimate()?.median)
    }
}

//! A client's clocks: its own tick, ahead of the server, and its view of the others, behind.

use std::{collections::BTreeMap, time::Duration};

use crate::{
    clock::{Estimator, Rate, SlewedClock, Tick},
    config::Config,
    prediction::VIEW_STEPS,
    protocol::{SUBTICKS, TypeRegistry},
    replication::ViewTime,
};

/// The sends by which the view trails the latest recent arrival, so that it rides out one loss.
const VIEW_MARGIN: f64 = 2.0;
/// How long the clocks run on, past the sends that are due, without word from the server. It bounds
/// how long they must then stand still, if it was the local clock that jumped.
const MAX_SILENCE: Duration = Duration::from_millis(500);
/// The most that inputs are expected to wait for a frame. A longer frame is a stall.
const MAX_FRAME: Duration = Duration::from_millis(150);
/// State that is this much later than usual was held up by a stall, as over TCP, and so was what comes
/// this soon behind it. It says nothing of the link.
const STALL: Duration = Duration::from_millis(300);
const BURST: Duration = Duration::from_millis(50);
/// How much slower or faster prediction runs while the input delay changes.
const DELAY_SLEW: f64 = 0.1;

/// Clock synchronisation, and the adaptive delay of a jitter buffer.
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
    /// When the latest frame began, and how long the one before it took.
    frame: (Duration, Duration),
    /// In ticks, if the game has fixed it.
    fixed_delay: Option<f64>,
    /// The entity types that have a delay of their own, in ticks, each with its clock.
    own_delays: Vec<(u16, f64, SlewedClock)>,
    max_extrapolation: f64,
    /// The ticks by which inputs aim to be early, beyond the worst recent delay.
    input_margin: f64,
    /// The longest input delay, and its largest share of the round trip.
    input_delay: (Duration, f64),
    /// The delay in use, in ticks, and when that was.
    delay: Option<(f64, Duration)>,
    /// The newest tick that the server has sent.
    pub(super) newest: Tick,
    /// When it first arrived.
    newest_at: Duration,
    /// When a stall ended, until something else has come.
    stall_end: Option<Duration>,
    /// The position up to which others are shown.
    pub(super) view: f64,
    /// How far behind the view each type in `own_delays` is drawn.
    pub(super) lags: Vec<(u16, f64)>,
}

impl Pacing {
    pub(super) fn new(registry: &TypeRegistry, config: &Config) -> Self {
        let rate = registry.rate;
        let mut own_delays = BTreeMap::new();
        own_delays.extend(
            (config.type_delays.iter()).filter_map(|(&ty, &delay)| {
                Some((registry.sites.of_type(ty).first()?.kind, delay))
            }),
        );
        Self {
            rate,
            send_interval: registry.send_interval as f64,
            arrivals: Estimator::of_lowest(rate),
            leads: Estimator::of_highest(rate),
            tick_clock: SlewedClock::new(rate),
            view_clock: SlewedClock::new(rate),
            frame: Default::default(),
            fixed_delay: config.interpolation_delay.map(|delay| rate.ticks(delay)),
            lags: own_delays.keys().map(|&kind| (kind, 0.0)).collect(),
            own_delays: own_delays
                .iter()
                .map(|(&kind, &delay)| (kind, rate.ticks(delay), SlewedClock::new(rate)))
                .collect(),
            max_extrapolation: rate.ticks(config.max_extrapolation),
            input_margin: config.input_margin.map_or(1.0, |time| rate.ticks(time)),
            input_delay: config.input_delay,
            delay: None,
            newest: Tick(0),
            newest_at: Duration::ZERO,
            stall_end: None,
            view: 0.0,
        }
    }

    /// The world will be shown as it was on this tick, so the view starts there.
    pub(super) fn start(&mut self, tick: Tick, now: Duration) {
        self.handle_arrival(tick, now);
        (self.view, self.frame.0, self.newest_at) = (tick.position(), now, now);
    }

    pub(super) fn handle_arrival(&mut self, tick: Tick, at: Duration) {
        if tick > self.newest {
            (self.newest, self.newest_at) = (tick, at);
        }
        let offset = tick.position() - self.rate.ticks(at);
        let is_late = (self.arrivals.estimate())
            .is_some_and(|it| offset < it.median - self.rate.ticks(STALL));
        // If what follows is late too, the path has become longer.
        let is_held_up = match self.stall_end {
            Some(end) => at <= end + BURST,
            None => is_late,
        };
        self.stall_end = is_late
            .then(|| self.stall_end.unwrap_or(at))
            .or(self.stall_end.filter(|_| is_held_up));
        if !is_held_up {
            self.arrivals.observe(at, offset);
        }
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
        let offset = self.fixed_delay.map_or(adaptive, |it| arrivals.median - it);
        let in_steps = |position: f64| (position * VIEW_STEPS).round() / VIEW_STEPS;
        let ceiling = self.ceiling(Duration::ZERO) + self.max_extrapolation;
        let mut exact = self.view_clock.advance(now, offset, ceiling);
        if in_steps(exact) < self.view {
            exact = self.view;
        }
        self.view = in_steps(exact);
        self.lags.clear();
        for (kind, delay, clock) in &mut self.own_delays {
            // The server rewinds by the newest lag, so it must not flicker with the view's rounding.
            let own = clock.advance(now, arrivals.median - *delay, ceiling);
            self.lags.push((*kind, in_steps(exact - own)));
        }
        self.rate
            .time(self.rate.ticks(now) + arrivals.median - self.view)
    }

    pub(super) fn view_time(&self) -> ViewTime {
        ViewTime {
            position: self.view,
            heard: self.newest,
            max_extrapolation: self.max_extrapolation,
        }
    }

    /// The position of the client's own tick, once the server has said how far ahead to be, and
    /// how early a typical input then arrives.
    ///
    /// Until the server `has_inputs`, its leads are of bare reports, which never wait for a frame.
    pub(super) fn advance_ticks(
        &mut self,
        now: Duration,
        round_trip: Duration,
        has_inputs: bool,
    ) -> Option<(f64, Duration)> {
        if now > self.frame.0 {
            self.frame = (now, (now - self.frame.0).min(MAX_FRAME));
        }
        let leads = self.leads.estimate()?;
        let frame = self.rate.ticks(self.frame.1);
        let wait = if has_inputs { 0.0 } else { frame };
        let offset = leads.extreme + wait + self.input_margin;
        let ceiling = self.ceiling(round_trip) + self.input_margin;
        let position = self.tick_clock.advance(now, offset, ceiling);
        let lead = position - self.rate.ticks(now) - leads.median;
        Some((position, self.rate.time(lead)))
    }

    /// By how many ticks prediction trails the inputs. It changes slowly, so that motion stays even.
    pub(super) fn advance_input_delay(&mut self, now: Duration, round_trip: Duration) -> f64 {
        let (most, share) = self.input_delay;
        if most.is_zero() || round_trip.is_zero() {
            return self.delay.map_or(0.0, |it| it.0);
        }
        let wanted = self.rate.ticks(most.min(round_trip.mul_f64(share)));
        let (delay, then) = self.delay.unwrap_or((0.0, now));
        let step = self.rate.ticks(now.saturating_sub(then)) * DELAY_SLEW;
        self.delay
            .insert((delay + (wanted - delay).clamp(-step, step), now))
            .0
    }

    /// Where the server's clock is now, if the link takes as long each way.
    pub(super) fn server_position(&mut self, now: Duration, round_trip: Duration) -> Option<f64> {
        let position = self.rate.ticks(now + round_trip / 2) + self.arrivals.estimate()?.median;
        Some(position.min(self.ceiling(round_trip / 2)))
    }

    /// How long ago the server sent the newest tick, if the link takes as long each way.
    pub(super) fn state_age(&self, now: Duration, round_trip: Duration) -> Duration {
        now.saturating_sub(self.newest_at) + round_trip / 2
    }

    /// The furthest that a clock may go, if its place is `lead` ahead of the state that arrives.
    fn ceiling(&self, lead: Duration) -> f64 {
        self.newest.position() + self.send_interval + self.rate.ticks(lead + MAX_SILENCE)
    }
}

//! A dedicated server's main loop.

use std::{
    collections::BTreeMap,
    fmt,
    net::SocketAddr,
    thread,
    time::{Duration, Instant},
};

use super::{
    Error, Settings,
    metrics::Metrics,
    service::{Service, announce},
};
use crate::{
    Event, Game, Identity, Session, Status, create_recording, save::Persistent, voice::Router,
};

/// How often the connections' counts are added up, and how often an overrun may be logged.
const SAMPLE_INTERVAL: Duration = Duration::from_millis(250);
const WARNING_INTERVAL: Duration = Duration::from_secs(5);
/// The longest that voice, or a match's input, waits at the server.
const FORWARD_INTERVAL: Duration = Duration::from_millis(4);

/// How well a [`Server`] has kept time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ticks {
    /// The ticks since it started.
    pub total: u64,
    /// The turns of the loop whose work, the caller's included, took longer than a tick.
    pub overruns: u64,
    /// The ticks that began a whole tick late or were skipped: after an overrun, or because the
    /// machine was busy.
    pub late: u64,
    /// The longest work of one turn.
    pub longest: Duration,
    /// The work that 99 turns in 100 stayed within, rounded up to two digits.
    pub p99: Duration,
}

/// A dedicated server that keeps its own time. Call [`tick`](Self::tick) until it returns `false`.
///
/// From its start on, SIGTERM and SIGINT no longer end the process by themselves, nor on Windows do
/// Ctrl-C, Ctrl-Break and closing the console. Dropping it tells the clients and then Agones, which
/// takes under two seconds.
pub struct Server<G: Game> {
    session: Session<G>,
    has_save: bool,
    /// A loaded world's goes on from where it was.
    first_tick: u64,
    service: Service,
    metrics: Metrics,
    events: Vec<Event>,
    ticks: Ticks,
    /// How many turns took each time, in microseconds.
    turns_by_work: BTreeMap<u64, u64>,
    /// When the first turn began, and the latest.
    turns: Option<(Instant, Instant)>,
    /// The work that was done while waiting for the latest turn.
    forwarding: Duration,
    sample_due: Duration,
    warning_due: Duration,
    exit_when_empty: Duration,
    /// When the last player left or the server was allocated, if nobody has joined since, and what
    /// to say if nobody does.
    empty_since: Option<(Duration, &'static str)>,
    is_allocated: bool,
    /// The last that was logged. It changes with a lobby's code, and as certificates for browsers are renewed.
    invite: Option<String>,
}

impl<G: Game> Server<G> {
    /// Starts logging, opens the ports and prints where they are.
    ///
    /// # Errors
    ///
    /// If a port or a recording's file cannot be opened, or the save cannot be loaded.
    pub fn start(game: G, settings: &Settings) -> Result<Self, Error> {
        let (own, config) = (settings.of_tickwire(), settings.config.clone());
        Service::start_logs(&own);
        let mut session = match own.some_text("save") {
            Some(path) => Session::server(
                Persistent::open_unchecked(path.as_ref(), game)?.autosave(own.time("autosave")),
                config,
            )?,
            None => Session::server(game, config)?,
        };
        let create = |name| {
            let Some(path) = own.some_text(name) else {
                return Ok(None);
            };
            let (file, path) = create_recording(path)
                .map_err(|cause| own.mistake(name, format!("cannot write {path}: {cause}")))?;
            tracing::info!(
                ?path,
                "{} is being recorded",
                if name == "record" {
                    "the session"
                } else {
                    "the traffic"
                }
            );
            Ok::<_, Error>(Some(file))
        };
        create("capture")?
            .into_iter()
            .for_each(|file| session.capture(file));
        create("record")?
            .into_iter()
            .for_each(|file| session.record(file));
        if (settings.config.online.admission.allowed.as_ref()).is_some_and(|ids| ids.is_empty()) {
            tracing::warn!("`allow` is empty, so nobody can join; `*` admits everyone");
        }
        let (metrics, registry) = Metrics::new();
        let service = Service::start(&own, registry)?;
        if let Some(address) = session.local_address() {
            announce(format_args!("Listening on {address}"));
        }
        service.announce_metrics();
        tracing::info!(
            game = G::NAME,
            tick_rate = session.world().tick_rate(),
            send_rate = session.world().send_rate(),
            fingerprint = session.fingerprint().map(tracing::field::display),
            "the server started"
        );
        Ok(Self {
            has_save: own.some_text("save").is_some(),
            first_tick: session.world().tick().0,
            session,
            service,
            metrics,
            events: Vec::new(),
            ticks: Ticks::default(),
            turns_by_work: BTreeMap::new(),
            turns: None,
            forwarding: Duration::ZERO,
            sample_due: Duration::ZERO,
            warning_due: Duration::ZERO,
            exit_when_empty: own.time("exit_when_empty"),
            empty_since: None,
            is_allocated: false,
            invite: None,
        })
    }

    /// Sleeps until the next tick is due, and runs it. Returns `false` once the session is over:
    /// after a signal, after `exit_when_empty`, or because the game ended it.
    ///
    /// A server that routes voice or has matches also updates every 4 ms while it waits, so calls
    /// may run then.
    ///
    /// The first call runs the game's spawn hooks. Only then is the server healthy, and ready.
    pub fn tick(&mut self) -> bool {
        let rate = self.session.world().registry.rate;
        let before = self.session.world().tick().0;
        if let Some((first, latest)) = self.turns {
            let work = latest.elapsed() + self.forwarding;
            self.session.note_work(work);
            self.count_work(latest - first, work, rate.time(1.0));
            self.forwarding = self.wait(
                first + rate.time((before + 1 - self.first_tick) as f64),
                first,
            );
        } else {
            // The game's spawn hooks build its world, which is no tick's work.
            self.session.update_at(Duration::ZERO);
        }
        let began = Instant::now();
        let first = self.turns.map_or(began, |(first, _)| first);
        self.turns = Some((first, began));
        let now = began - first;
        self.session.update_at(now);

        let passed = self.session.world().tick().0 - before;
        self.ticks.total += passed;
        self.ticks.late += passed.saturating_sub(1);
        self.metrics.ticks.inc_by(passed);
        self.metrics.late.inc_by(passed.saturating_sub(1));
        self.service.pulse.beat();
        self.take_events(now);
        self.follow_allocation(now);
        if now >= self.sample_due {
            self.sample_due = now + SAMPLE_INTERVAL;
            self.metrics.sample(&self.session);
            if let Some(invite) = self
                .session
                .invite()
                .filter(|it| Some(it) != self.invite.as_ref())
            {
                tracing::info!(invite, "players can join");
                self.invite = Some(invite);
            }
        }
        if self.session.status() == Status::Serving
            && let Some(cause) = self.cause_to_stop(now)
        {
            tracing::info!(cause, "the server is shutting down");
            match self.has_save && self.service.signal().is_some() {
                true => self.session.stop_for_restart(),
                false => self.session.shut_down(cause),
            }
        }
        self.session.status() == Status::Serving
    }

    /// Ends the session, if it is still running, and tells whether its world is safe.
    ///
    /// # Errors
    ///
    /// If it has a `save`, and the last one failed.
    pub fn stop(&mut self) -> Result<(), Error> {
        self.session.leave();
        Ok(if self.has_save {
            self.session.save_now()
        } else {
            Ok(())
        }?)
    }

    /// The session, between two ticks. Leave its updates and its events to [`tick`](Self::tick).
    pub fn session(&mut self) -> &mut Session<G> {
        &mut self.session
    }

    /// What happened in the latest tick.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// How well it has kept time so far.
    pub fn ticks(&self) -> Ticks {
        let mut slower = self.turns_by_work.values().sum::<u64>() / 100;
        let p99 = self.turns_by_work.iter().rev().find(|&(_, &turns)| {
            let is_it = turns > slower;
            slower = slower.saturating_sub(turns);
            is_it
        });
        Ticks {
            p99: Duration::from_micros(p99.map_or(0, |it| *it.0)),
            ..self.ticks
        }
    }

    /// Where `/metrics` and `/health` are served, if they are.
    pub fn metrics_address(&self) -> Option<SocketAddr> {
        self.service.metrics_address
    }

    /// Sleeps until `due`, but wakes to pass on voice and the inputs of matches, which should not
    /// wait for a tick. Returns the time that it spent on those.
    fn wait(&mut self, due: Instant, first: Instant) -> Duration {
        let world = self.session.world();
        let has_voice = world
            .features
            .get::<Router>()
            .is_some_and(Router::has_routes);
        let forwards =
            world.peers.len() > 1 && (has_voice || !world.registry.protocol.matches.is_empty());
        let mut work = Duration::ZERO;
        while forwards && Instant::now() + FORWARD_INTERVAL < due {
            thread::sleep(FORWARD_INTERVAL);
            let began = Instant::now();
            if began < due {
                self.session.update_at(began - first);
                work += began.elapsed();
            }
        }
        thread::sleep(due.saturating_duration_since(Instant::now()));
        work
    }

    fn count_work(&mut self, now: Duration, work: Duration, period: Duration) {
        self.metrics.work.observe(work.as_secs_f64());
        self.ticks.longest = self.ticks.longest.max(work);
        let micros = work.as_micros() as u64 + 1;
        let digit = 10_u64.pow(micros.ilog10().saturating_sub(1));
        let rounded = micros.next_multiple_of(digit);
        *self.turns_by_work.entry(rounded).or_default() += 1;
        if work > period {
            self.ticks.overruns += 1;
            self.metrics.overruns.inc();
            if now >= self.warning_due {
                self.warning_due = now + WARNING_INTERVAL;
                let (ms, overruns) = (work.as_millis() as u64, self.ticks.overruns);
                tracing::warn!(ms, overruns, "a tick overran");
            }
        }
    }

    fn take_events(&mut self, now: Duration) {
        self.events.clear();
        self.events.extend(self.session.events());
        for event in &self.events {
            self.metrics.count(event);
            match event {
                Event::LobbyOpened(code) => announce(format_args!("lobby code: {code}")),
                Event::LobbyClosed(reason) => tracing::warn!(%reason, "there is no lobby"),
                _ => {}
            }
        }
        let is_of_the_roster =
            |it: &Event| matches!(it, Event::PeerJoined(_) | Event::PeerLeft { .. });
        if self.events.iter().any(is_of_the_roster) {
            let world = self.session.world();
            let peers = world.peers();
            let names = peers.iter().map(|&peer| match world.identity(peer) {
                Some(Identity::Verified(id)) => id.clone(),
                _ => format!("peer-{}", peer.get()),
            });
            self.service.players.send_replace(names.collect());
            self.empty_since = peers.is_empty().then_some((now, "every player has left"));
        }
    }

    /// A server that waits in a fleet may be empty for ever. One that has been given a match may not.
    fn follow_allocation(&mut self, now: Duration) {
        let is_allocated = *self.service.is_allocated.borrow();
        if std::mem::replace(&mut self.is_allocated, is_allocated) != is_allocated {
            tracing::info!(is_allocated, "Agones has changed the server's state");
            let is_unused = is_allocated && self.session.world().peers().is_empty();
            self.empty_since = is_unused.then_some((now, "it was allocated, and nobody joined"));
        }
    }

    fn cause_to_stop(&self, now: Duration) -> Option<String> {
        if let Some(signal) = self.service.signal() {
            return Some(format!("it was told to stop ({signal})"));
        }
        let (since, cause) = self.empty_since?;
        let is_idle = !self.exit_when_empty.is_zero() && now - since >= self.exit_when_empty;
        is_idle.then(|| cause.to_owned())
    }
}

impl<G: Game> Drop for Server<G> {
    fn drop(&mut self) {
        let (ticks, overruns, late) = (self.ticks.total, self.ticks.overruns, self.ticks.late);
        let longest_ms = self.ticks.longest.as_secs_f64() * 1000.0;
        tracing::info!(ticks, overruns, late, longest_ms, "the server stopped");
    }
}

impl<G: Game> fmt::Debug for Server<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("session", &self.session)
            .field("ticks", &self.ticks)
            .finish_non_exhaustive()
    }
}

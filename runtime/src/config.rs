//! The settings of a session, which peers need not agree on.

mod online;

use std::{
    any::TypeId,
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use tickwire_schema::MAX_TICK_RATE;

use crate::{
    messages::{MessageLane, MessageSender},
    pool::Pool,
    prediction::MAX_LAGS,
    protocol::{Randomness, Timing, TypeRegistry},
    replication::Rewindable,
    transport::{Link, lock},
    world::{AnyEntity, World},
};

/// The longest delay or rewind. Both sides keep a little more history than this.
const MAX_HISTORY: Duration = Duration::from_secs(1);
/// A default rewind covers a round trip of 250 ms, with jitter each way and a slow frame.
const REWIND_FOR_LINK: Duration = Duration::from_millis(400);
/// It also covers the two sends by which a view trails, an input's margin, and its wait for a tick.
const REWIND_SENDS: u64 = 4;

/// The settings of a session. Start from `Config::default()`, and change what you need.
///
/// What the whole protocol shares, such as its channels, is in the schema file instead.
///
/// ```
/// # use std::time::Duration;
/// # use tickwire::prelude::*;
/// let config = Config::default()
///     .listen("0.0.0.0:7777")
///     .max_clients(8)
///     .content("1.4.0")
///     .resume_grace(Duration::from_secs(30));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Config {
    pub(crate) listen: String,
    pub(crate) max_clients: usize,
    pub(crate) tick_rate: Option<u32>,
    pub(crate) send_rate: Option<u32>,
    pub(crate) pool: Pool,
    pub(crate) is_load_bot: bool,
    pub(crate) content: String,
    pub(crate) seed: Option<u64>,
    pub(crate) private_seed: Option<u64>,
    pub(crate) randomness: Randomness,
    /// In a simulation, resume tickets follow from its seed, so that its packets repeat.
    pub(crate) seeded_tickets: Option<Randomness>,
    pub(crate) contain_panics: Option<bool>,
    pub(crate) link: Link,
    pub(crate) timeout: Duration,
    pub(crate) join_timeout: Duration,
    pub(crate) calls_per_second: u32,
    pub(crate) receive_bytes_per_second: usize,
    pub(crate) voice_bytes_per_second: u32,
    pub(crate) backlog_bytes: usize,
    pub(crate) state_bytes_per_second: usize,
    pub(crate) min_state_bytes_per_second: usize,
    pub(crate) has_peer_messages: bool,
    pub(crate) interpolation_delay: Option<Duration>,
    pub(crate) type_delays: BTreeMap<TypeId, Duration>,
    pub(crate) max_extrapolation: Duration,
    pub(crate) correction_fade: Duration,
    pub(crate) max_rewind: Option<Duration>,
    pub(crate) input_margin: Option<Duration>,
    /// The longest, and its largest share of the round trip.
    pub(crate) input_delay: (Duration, f64),
    /// Where ticks and each connection's counts start. Unlike the rest, peers must agree on it.
    pub(crate) first_count: u64,
    pub(crate) online: online::Online,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: "[::]:7777".to_owned(),
            max_clients: 32,
            tick_rate: None,
            send_rate: None,
            pool: Pool::default(),
            is_load_bot: false,
            content: String::new(),
            seed: None,
            private_seed: None,
            randomness: Randomness::default(),
            seeded_tickets: None,
            contain_panics: None,
            link: Link::perfect(),
            timeout: Duration::from_secs(10),
            join_timeout: Duration::from_secs(10),
            calls_per_second: 4000,
            receive_bytes_per_second: 2 << 20,
            voice_bytes_per_second: 24_000,
            backlog_bytes: 32 << 20,
            state_bytes_per_second: 0,
            min_state_bytes_per_second: 0,
            has_peer_messages: true,
            interpolation_delay: None,
            type_delays: BTreeMap::new(),
            max_extrapolation: Duration::from_millis(100),
            correction_fade: Duration::from_millis(200),
            max_rewind: None,
            input_margin: None,
            input_delay: (Duration::ZERO, 0.0),
            first_count: 0,
            online: online::Online::default(),
        }
    }
}

impl Config {
    /// Where a host or server listens, as `host:port`. Port 0 picks a free one.
    ///
    /// The default, `[::]:7777`, is every IPv4 and IPv6 address of the machine.
    pub fn listen(mut self, address: impl ToString) -> Self {
        self.listen = address.to_string();
        self
    }

    /// The most peers on the roster, a host's own player included. The default is 32, and 0 is no
    /// cap.
    pub fn max_clients(mut self, count: usize) -> Self {
        self.max_clients = count;
        self
    }

    /// The ticks a second of a server or host, in place of the schema's. Its clients follow it, whatever
    /// their own settings say, and so does an heir that takes over.
    ///
    /// # Panics
    ///
    /// Unless it is from 1 to 240.
    #[track_caller]
    pub fn tick_rate(mut self, ticks: u32) -> Self {
        self.tick_rate = Some(checked_rate(ticks));
        self
    }

    /// How many times a second a server sends state, in place of the schema's. Sends fall on ticks, so either
    /// is raised to the next rate that divides the tick rate: 30 becomes 32 at 128 ticks, and 20 at 20.
    ///
    /// # Panics
    ///
    /// Unless it is from 1 to 240.
    #[track_caller]
    pub fn send_rate(mut self, sends: u32) -> Self {
        self.send_rate = Some(checked_rate(sends));
        self
    }

    /// The most threads on which a server encodes and sends for its clients, the one that updates it
    /// included. It uses one for each 32 clients, so a small game starts none. The default, 0, is the
    /// machine's cores, up to 8. Clones of these settings share the threads.
    ///
    /// The bytes that are sent do not depend on it. `visible_if` methods and sight tests may run on any of them.
    pub fn threads(mut self, count: usize) -> Self {
        self.pool = Pool::new(count);
        self
    }

    /// Makes a client a load bot, so that one machine can put hundreds on a server.
    ///
    /// To the server it is a player like any other. But it decodes no state, and its world holds only
    /// the game and its own entities, as they spawned. Clones of these settings share one network thread.
    ///
    /// ```no_run
    /// # use tickwire::{Bare, prelude::*};
    /// let config = Config::default().load_bot();
    /// let join = |_| Session::<Bare>::join("127.0.0.1:7777", config.clone());
    /// let bots: Vec<_> = (0..500).map(join).collect::<Result<_, _>>()?;
    /// # Ok::<(), tickwire::StartError>(())
    /// ```
    pub fn load_bot(mut self) -> Self {
        self.is_load_bot = true;
        #[cfg(quic)]
        self.online.shared_worker.get_or_insert_default();
        self
    }

    /// Names the game's build or mods. A server refuses a client whose tag differs from its own.
    pub fn content(mut self, tag: impl Into<String>) -> Self {
        self.content = tag.into();
        self
    }

    /// Fixes the seed that a server shares, and that of the simulated link. By default it is random.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Where seeds, resume tickets and match tokens come from, on a platform that has a source of its own.
    /// `fill` must give bytes that nobody can foretell. The default is the system's, which keys always use.
    pub fn randomness(mut self, fill: impl Fn(&mut [u8]) + Send + Sync + 'static) -> Self {
        self.randomness = Randomness(Some(Arc::new(fill)));
        self
    }

    /// Fixes the server's [private seed](crate::ServerCx::private_seed), to play a game again. By
    /// default it is random, even where [`seed`](Self::seed) is fixed.
    pub fn private_seed(mut self, seed: u64) -> Self {
        self.private_seed = Some(seed);
        self
    }

    /// Whether a handler's panic over a player's call, input, write or message costs only that player
    /// their place, rather than unwinding out of the update. Once a player on another machine has joined,
    /// no other handler's panic unwinds either. Each is logged, counted and reported as
    /// [`Warning::HandlerPanicked`](crate::Warning::HandlerPanicked).
    ///
    /// By default it does, except offline and under [`testing`](crate::testing), where a panic should
    /// be seen.
    pub fn contain_panics(mut self, are_contained: bool) -> Self {
        self.contain_panics = Some(are_contained);
        self
    }

    /// Simulates a link from the start. See [`Session::set_link`](crate::Session::set_link).
    pub fn link(mut self, link: Link) -> Self {
        self.link = link;
        self
    }

    /// How long the other side may be silent before the connection ends. The default is 10 s.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// How long a handshake may take, on either side. The default is 10 s.
    pub fn join_timeout(mut self, timeout: Duration) -> Self {
        self.join_timeout = timeout;
        self
    }

    /// The most calls and messages that a server takes from one client in a second, before it drops
    /// that client. The default is 4,000, and 0 is no cap.
    pub fn calls_per_second(mut self, count: u32) -> Self {
        self.calls_per_second = count;
        self
    }

    /// The most that a server decodes for one client in a second, before it drops that client. Each
    /// packet counts 128 bytes more, and the contents of reliable and bulk messages do not count.
    /// The default is 2 MiB, and 0 is no cap.
    pub fn receive_bytes_per_second(mut self, bytes: usize) -> Self {
        self.receive_bytes_per_second = bytes;
        self
    }

    /// The most voice that a server takes from one client, counting 40 bytes more for each datagram.
    /// The excess is dropped and counted. The default of 24,000 admits every bitrate, and 0 is no cap.
    pub fn voice_bytes_per_second(mut self, bytes: u32) -> Self {
        self.voice_bytes_per_second = bytes;
        self
    }

    /// The most reliable data that may wait for the other side, before the connection ends. The
    /// default is 32 MiB.
    pub fn backlog_bytes(mut self, bytes: usize) -> Self {
        self.backlog_bytes = bytes;
        self
    }

    /// The most state that a server sends one client in a second, however good its link. The
    /// default, 0, is no cap. Calls, spawns and messages are not counted.
    pub fn state_bytes_per_second(mut self, bytes: usize) -> Self {
        self.state_bytes_per_second = bytes;
        self
    }

    /// The state that a server may send one client in a second, however bad its link looks. It is for
    /// links that are known to carry that much, where a rise in delay is never a queue. The budget
    /// is never under 4,096, unless [the cap](Self::state_bytes_per_second) is, and the cap wins.
    pub fn min_state_bytes_per_second(mut self, bytes: usize) -> Self {
        self.min_state_bytes_per_second = bytes;
        self
    }

    /// Whether a server passes [messages](crate::Session::send) from one player to others. By
    /// default it does.
    pub fn peer_messages(mut self, are_allowed: bool) -> Self {
        self.has_peer_messages = are_allowed;
        self
    }

    /// Fixes how far a client's view of others trails the typical arrival of state, up to a second.
    /// By default it adapts: two sends, and the recent jitter.
    pub fn interpolation_delay(mut self, delay: Duration) -> Self {
        self.interpolation_delay = Some(delay.min(MAX_HISTORY));
        self
    }

    /// Fixes that delay for all the fields of one entity type. If it is longer than the common one, the
    /// type's calls, despawns and changes of owner wait for it, and so do the events after them.
    ///
    /// # Panics
    ///
    /// If more than eight types are given a delay of their own.
    #[track_caller]
    pub fn interpolation_delay_for<T: AnyEntity>(mut self, delay: Duration) -> Self {
        self.type_delays
            .insert(TypeId::of::<T>(), delay.min(MAX_HISTORY));
        assert!(
            self.type_delays.len() <= MAX_LAGS,
            "at most {MAX_LAGS} types may have a delay of their own"
        );
        self
    }

    /// How long moving entities carry on when no state comes. The default is 100 ms.
    pub fn max_extrapolation(mut self, time: Duration) -> Self {
        self.max_extrapolation = time;
        self
    }

    /// How long the visible error of a misprediction takes to fade. The default is 200 ms, and zero
    /// snaps.
    pub fn correction_fade(mut self, time: Duration) -> Self {
        self.correction_fade = time;
        self
    }

    /// How far back a server's [`rewind`](crate::ServerCx::rewind) may look, up to a second. A player
    /// needs their round trip, their view's delay and their input's lead. The default is 400 ms and
    /// four sends, which covers a round trip of 250 ms with jitter.
    pub fn max_rewind(mut self, time: Duration) -> Self {
        self.max_rewind = Some(time.min(MAX_HISTORY));
        self
    }

    /// How early a client's inputs aim to reach the server, beyond the worst recent delay, up to
    /// half a second. The default is one tick. A longer one rides out stalls of about that length,
    /// and adds as much to the wait for the server's state and to the [rewind](Self::max_rewind).
    pub fn input_margin(mut self, time: Duration) -> Self {
        self.input_margin = Some(time.min(MAX_HISTORY / 2));
        self
    }

    /// Shows a client's own input this much later, up to half a second, and so predicts that much less.
    /// That makes corrections of other players smaller. It is never longer than the round trip, and the
    /// default is none.
    pub fn input_delay(mut self, time: Duration) -> Self {
        self.input_delay = (time.min(MAX_HISTORY / 2), 1.0);
        self
    }

    /// An [`input_delay`](Self::input_delay) of half the round trip, up to `most`.
    pub fn adaptive_input_delay(mut self, most: Duration) -> Self {
        self.input_delay = (most.min(MAX_HISTORY / 2), 0.5);
        self
    }

    /// Picks a random seed, unless there is one, and returns it.
    pub(crate) fn settle_seed(&mut self) -> u64 {
        *self
            .seed
            .get_or_insert_with(|| u64::from_le_bytes(self.randomness.bytes()))
    }

    /// Bytes that nobody can foretell, unless this is a simulation.
    pub(crate) fn secret<const N: usize>(&self) -> [u8; N] {
        self.seeded_tickets
            .as_ref()
            .unwrap_or(&self.randomness)
            .bytes()
    }

    pub(crate) fn pick_private_seed(&self) -> u64 {
        (self.private_seed).unwrap_or_else(|| u64::from_le_bytes(self.randomness.bytes()))
    }

    /// Gives a new or loaded world the rates that its server is to run at.
    pub(crate) fn apply_rates(&self, world: &mut World) {
        let registry = &world.registry;
        let timing = Timing::new(
            self.tick_rate.unwrap_or(registry.protocol.tick_rate),
            self.send_rate.unwrap_or(registry.protocol.send_rate),
        );
        world.retime(Some(timing.after(registry.timing, world.tick)));
    }

    /// Whether these ask for other rates than a running world's.
    #[cfg(online)]
    pub(crate) fn changes_rates_of(&self, world: &World) -> bool {
        let (ticks, sends) = (world.tick_rate(), world.send_rate());
        Timing::new(
            self.tick_rate.unwrap_or(ticks),
            self.send_rate.unwrap_or(sends),
        ) != Timing::new(ticks, sends)
    }

    /// Gives a server's world the settings that it reads.
    pub(crate) fn apply_to_server(&self, world: &mut World) {
        world
            .features
            .insert(Arc::new(self.online.admission.clone()));
        *world.state_mut() = self.randomness.clone();
        let (rate, send_interval) = (world.registry.rate, world.registry.send_interval);
        let usual = rate.ticks(REWIND_FOR_LINK) + (REWIND_SENDS * send_interval) as f64;
        world.state_mut::<Rewindable>().max_rewind = match self.max_rewind {
            Some(time) => rate.ticks(time),
            None => usual.min(rate.ticks(MAX_HISTORY)),
        };
        world.panics.are_contained = self.contains_panics();
    }

    pub(crate) fn message_sender(
        &self,
        registry: &TypeRegistry,
        lane: MessageLane,
    ) -> MessageSender {
        MessageSender::new(registry, lane, self.backlog_bytes, self.first_count)
    }

    pub(crate) fn contains_panics(&self) -> bool {
        self.contain_panics.unwrap_or(true)
    }

    /// The defaults of a test, which follows from `seed` alone and fails on any panic.
    pub(crate) fn for_test(mut self, seed: u64) -> Self {
        self.seed.get_or_insert(seed);
        self.private_seed
            .get_or_insert_with(|| tickwire_schema::hash(&format!("private {seed}")));
        self.contain_panics.get_or_insert(false);
        if self.pool.threads == 0 {
            self.pool = Pool::new(1);
        }
        self
    }

    pub(crate) fn seed_tickets(mut self, seed: u64) -> Self {
        let secrets = Mutex::new(fastrand::Rng::with_seed(tickwire_schema::hash(&format!(
            "secrets {seed}"
        ))));
        self.seeded_tickets = Some(Randomness(Some(Arc::new(move |it| {
            lock(&secrets).fill(it)
        }))));
        self
    }

    /// For the two ends of a host's own link, which cannot lose each other.
    pub(crate) fn without_timeouts(&self) -> Self {
        self.clone()
            .timeout(Duration::MAX)
            .join_timeout(Duration::MAX)
    }
}

#[track_caller]
fn checked_rate(rate: u32) -> u32 {
    assert!(
        (1..=MAX_TICK_RATE).contains(&rate),
        "a rate must be from 1 to {MAX_TICK_RATE} a second, and this is {rate}"
    );
    rate
}

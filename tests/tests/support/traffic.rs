//! What the tests of state and packets share: dice, a tap on a line, and short names.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use tickwire::{
    Entity, Game, Warning,
    prelude::*,
    testing::{Line, Packet, Sim, Verdict},
};

pub const SECOND: Duration = Duration::from_secs(1);

pub const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// Seeded random numbers, by SplitMix64.
pub struct Dice(pub u64);

impl Dice {
    pub fn roll(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.roll() % limit as u64) as usize
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> Option<T> {
        (!items.is_empty()).then(|| items[self.below(items.len())])
    }

    pub fn bytes(&mut self, count: usize) -> Vec<u8> {
        (0..count).map(|_| self.roll() as u8).collect()
    }
}

/// A record of the packets that a line was given.
pub struct Tap(Arc<Mutex<Vec<Packet>>>);

impl Tap {
    /// Records every packet, and lets it pass.
    pub fn on(line: &Line) -> Self {
        Self::judging(line, |_| Verdict::Pass)
    }

    /// Records every packet, and then does with it what `judge` says.
    pub fn judging(
        line: &Line,
        mut judge: impl FnMut(&Packet) -> Verdict + Send + 'static,
    ) -> Self {
        let packets = Arc::new(Mutex::new(Vec::new()));
        let record = packets.clone();
        line.filter(move |packet| {
            record.lock().unwrap().push(packet.clone());
            judge(packet)
        });
        Self(packets)
    }

    /// The packets since this was last called.
    pub fn take(&self) -> Vec<Packet> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// The first bit of `bytes` at which all of `marker` lies. Packets are not aligned to bytes.
pub fn find_bits(bytes: &[u8], marker: &[u8]) -> Option<usize> {
    let bit = |bytes: &[u8], index: usize| bytes[index / 8] >> (index % 8) & 1;
    let starts = (bytes.len() * 8 + 1).saturating_sub(marker.len() * 8);
    (0..starts).find(|start| (0..marker.len() * 8).all(|n| bit(bytes, start + n) == bit(marker, n)))
}

/// Takes a session's events, and keeps the warnings.
pub fn warnings<G: Game>(session: &mut Session<G>) -> Vec<Warning> {
    let warning = |event| match event {
        Event::Warning(warning) => Some(warning),
        _ => None,
    };
    session.events().filter_map(warning).collect()
}

/// Short ways to act as the server of a [`Sim`].
pub trait Serve<G: Game> {
    fn serve<R>(&mut self, act: impl FnOnce(&mut G, &mut ServerCx<'_, G>) -> R) -> R;
    fn spawn<T: Entity<Game = G>>(&mut self, entity: T) -> Id<T>;
    fn edit<T: Entity<Game = G>>(&mut self, id: Id<T>, change: impl FnOnce(&mut T));
    /// The state bits that the server has sent a client.
    fn bits_sent(&self, client: usize) -> u64;
    /// Converges, and lets the last acknowledgements come home.
    fn settle(&mut self);
}

impl<G: Game> Serve<G> for Sim<G> {
    fn serve<R>(&mut self, act: impl FnOnce(&mut G, &mut ServerCx<'_, G>) -> R) -> R {
        self.server.with_server(act).expect("the server runs")
    }

    fn spawn<T: Entity<Game = G>>(&mut self, entity: T) -> Id<T> {
        self.serve(|_, cx| cx.spawn(entity))
    }

    fn edit<T: Entity<Game = G>>(&mut self, id: Id<T>, change: impl FnOnce(&mut T)) {
        self.serve(|_, cx| cx.with(id, |entity, _| change(entity)))
            .expect("the entity is there");
    }

    fn bits_sent(&self, client: usize) -> u64 {
        let stats = self.server.peer_stats(self.peer(client));
        stats.expect("the client is connected").state_bits
    }

    fn settle(&mut self) {
        self.converge();
        self.run(SECOND);
    }
}

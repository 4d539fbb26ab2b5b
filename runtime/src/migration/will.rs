//! A host's side: it chooses its heirs, and keeps each supplied with a recent copy.

use std::{sync::Arc, time::Duration};

use super::{
    Estate, Leftovers, Plan,
    estate::Affairs,
    inheritance::{heading, piece},
};
use crate::{
    auth::{Admission, Identities, InheritedRules},
    clock::{RateLimiter, Tick},
    protocol::{Clients, PeerId, Term},
    save::Tickets,
    transport::{
        Liaison,
        listing::Listing,
        relay_notes::{Bid, MAX_HEIRS, SealKey},
    },
    wire::{BitReader, Malformed},
    world::{Warning, World},
};

/// How many are supplied, so that one may die with the host or as it takes over.
const SUPPLIED_HEIRS: usize = 2;
/// How often a copy is made, and how soon after a player has joined or left.
const INTERVAL: Duration = Duration::from_secs(1);
const MIN_INTERVAL: Duration = Duration::from_millis(100);
/// How long a copy that has failed is not tried again.
const FAILURE_PAUSE: Duration = Duration::from_secs(30);
const PIECE_BYTES: usize = 1024;
/// How much of an heir's rate may be spent at once.
const BURST: Duration = Duration::from_millis(50);

/// What a host keeps for each peer.
#[derive(Default)]
pub(crate) struct Follower {
    /// Until it has answered this host: whether its streams go on from the last one's.
    pub(crate) keeps_streams: Option<bool>,
    is_willing: bool,
    /// The numbers of the last copy that it was sent, and of the one that it has confirmed.
    sent: u64,
    stored: u64,
    /// The copy that is going, and how much of it has gone.
    going: Option<(Arc<[u8]>, usize)>,
    limiter: RateLimiter,
}

impl Follower {
    pub(crate) fn read_answer(&mut self, input: &mut BitReader<'_>) -> Result<(), Malformed> {
        (self.is_willing, self.stored) = Term::read_answer(input)?;
        self.keeps_streams = None;
        Ok(())
    }

    /// It has a new connection, which has had no copy.
    pub(crate) fn reconnect(&mut self, keeps_streams: Option<bool>) {
        *self = Self {
            keeps_streams,
            ..Self::default()
        };
    }
}

/// What a host's configuration says now.
#[derive(Clone, Copy)]
pub(crate) struct Settings<'a> {
    pub(crate) bytes_per_second: usize,
    pub(crate) max_clients: usize,
    pub(crate) grace: Duration,
    pub(crate) has_peer_messages: bool,
    pub(crate) listing: Option<&'a Listing>,
}

pub(crate) struct Will {
    pub(crate) term: Term,
    pub(crate) liaison: Liaison,
    plan: Plan,
    key: SealKey,
    identity: Vec<u8>,
    /// Those who hold a copy or are being sent one, oldest first.
    heirs: Vec<PeerId>,
    /// The latest copy, and its number.
    copy: Option<Arc<[u8]>>,
    copies: u64,
    /// When that was made, and how many changes the roster had had.
    made: (Duration, u64),
}

impl Will {
    pub(crate) fn new(
        plan: Plan,
        liaison: Liaison,
        (key, identity): (SealKey, Vec<u8>),
        (id, host, start): (u64, Option<PeerId>, Tick),
        heirs: Vec<PeerId>,
    ) -> Self {
        let term = Term {
            id,
            host,
            start,
            keeps_streams: true,
        };
        Self {
            term,
            liaison,
            plan,
            key,
            identity,
            heirs,
            copy: None,
            copies: 0,
            made: Default::default(),
        }
    }

    /// Call it at the end of each update.
    pub(crate) fn serve(
        &mut self,
        world: &mut World,
        settings: Settings<'_>,
        now: Duration,
        clients: &mut impl Clients,
    ) {
        let supplied = self.choose_heirs(world, clients);
        let changes = world.state::<Identities>().changes;
        let is_due = self.copies == 0
            || now
                >= self.made.0
                    + if changes == self.made.1 {
                        INTERVAL
                    } else {
                        MIN_INTERVAL
                    };
        // One copy at a time is on its way to an heir, so a slow link gets fewer of them and no queue.
        let is_idle = |world: &World, peer: PeerId| {
            world
                .peer_state::<Follower>(peer)
                .is_some_and(|it| it.sent == it.stored)
        };
        if is_due && supplied.iter().any(|&it| is_idle(world, it)) {
            self.make_copy(world, settings, Vec::new());
            self.made = (
                if self.copy.is_some() {
                    now
                } else {
                    now + FAILURE_PAUSE
                },
                changes,
            );
        }
        for peer in supplied {
            if is_idle(world, peer) {
                self.start_copy(world, peer, clients);
            }
            feed(world, peer, clients, (settings.bytes_per_second, now));
        }
    }

    /// Whether anybody could take over: one who is there, or one who may hold a copy.
    pub(crate) fn has_heir(&mut self, world: &World, clients: &impl Clients) -> bool {
        !self.choose_heirs(world, clients).is_empty()
            || self.heirs.iter().any(|&it| world.is_away(it))
    }

    /// Sends the heirs a last copy, and has the relay appoint one of them.
    pub(crate) fn hand_over(
        &mut self,
        world: &mut World,
        settings: Settings<'_>,
        leftovers: Vec<(PeerId, Leftovers)>,
        clients: &mut impl Clients,
    ) {
        // This machine's player is not coming back.
        self.term
            .host
            .map(|it| world.state_mut::<Identities>().tickets.remove(&it));
        self.make_copy(world, settings, leftovers);
        for peer in self.choose_heirs(world, clients) {
            self.start_copy(world, peer, clients);
            feed(world, peer, clients, (0, Duration::MAX));
        }
        self.liaison.resign(Some(self.copies));
    }

    /// Gives those who are to be supplied. A vacancy goes to the willing guest with the shortest round trip.
    fn choose_heirs(&mut self, world: &World, clients: &impl Clients) -> Vec<PeerId> {
        let is_here = |peer: &PeerId| {
            world.peers.contains_key(peer)
                && !world.is_kicked(*peer)
                && Some(*peer) != self.term.host
        };
        let is_able = |peer: &PeerId| {
            clients.is_introduced(*peer)
                && world
                    .peer_state::<Follower>(*peer)
                    .is_some_and(|it| it.is_willing)
        };
        self.heirs.retain(is_here);
        let mut supplied = Vec::from_iter(
            self.heirs
                .iter()
                .copied()
                .filter(is_able)
                .take(SUPPLIED_HEIRS),
        );
        if supplied.len() < SUPPLIED_HEIRS {
            let mut others = Vec::from_iter(
                world
                    .peers
                    .keys()
                    .copied()
                    .filter(|it| is_here(it) && is_able(it) && !supplied.contains(it)),
            );
            others.sort_by_key(|&it| world.round_trip(it).unwrap_or(Duration::MAX));
            others.truncate(SUPPLIED_HEIRS - supplied.len());
            self.heirs.extend(&others);
            supplied.extend(others);
        }
        while let (true, Some(oldest)) = (
            self.heirs.len() > MAX_HEIRS,
            self.heirs.iter().position(|it| !supplied.contains(it)),
        ) {
            self.heirs.remove(oldest);
        }
        self.liaison
            .name_heirs(self.heirs.iter().map(|it| it.0).collect());
        supplied
    }

    fn make_copy(
        &mut self,
        world: &mut World,
        settings: Settings<'_>,
        leftovers: Vec<(PeerId, Leftovers)>,
    ) {
        self.copies += 1;
        let affairs = Affairs {
            host: self.term.host,
            rules: InheritedRules::of(world.state::<Arc<Admission>>()),
            max_clients: settings.max_clients.try_into().unwrap_or(0),
            grace_millis: settings.grace.as_millis().try_into().unwrap_or(u64::MAX),
            has_peer_messages: settings.has_peer_messages,
            listing: settings.listing.cloned(),
            leftovers,
        };
        let save = (self.plan.snapshot)(world, Tickets::Inherited).map_err(|it| it.to_string());
        let sealed = save.and_then(|save| {
            Estate {
                affairs,
                identity: self.identity.clone(),
                save,
            }
            .seal(&self.key, self.copies)
        });
        self.copy = sealed
            .map(Arc::from)
            .map_err(|cause| world.warn(Warning::MigrationFailed { cause }))
            .ok();
    }

    /// Starts on the latest, unless the peer has been sent that.
    fn start_copy(&self, world: &mut World, peer: PeerId, clients: &mut impl Clients) {
        let stream = Some(stream(world));
        if let (Some(copy), Some(follower), Some(mut sink)) = (
            &self.copy,
            world.peer_state_mut::<Follower>(peer),
            clients.sink(peer),
        ) && follower.sent != self.copies
        {
            (follower.sent, follower.going) = (self.copies, Some((copy.clone(), 0)));
            sink.send(
                stream,
                &heading(Bid::new(&self.key, peer.0, self.copies), copy.len()),
            );
        }
    }
}

/// That of other players' bulk messages, so that nothing of the server's waits for a copy.
fn stream(world: &World) -> u8 {
    world.registry.message_streams(true)[1]
}

/// Sends what the `rate` allows, which with 0 is all.
fn feed(
    world: &mut World,
    peer: PeerId,
    clients: &mut impl Clients,
    (rate, now): (usize, Duration),
) {
    let stream = Some(stream(world));
    let (Some(Follower { going, limiter, .. }), Some(mut sink)) =
        (world.peer_state_mut(peer), clients.sink(peer))
    else {
        return;
    };
    while let Some((copy, done)) = going.as_mut().filter(|_| limiter.debt(now) < BURST) {
        let bytes = &copy[*done..copy.len().min(*done + PIECE_BYTES)];
        sink.send(stream, &piece(bytes));
        limiter.spend(
            RateLimiter::cost(bytes.len() as u64, rate as u64).unwrap_or_default(),
            now,
        );
        *done += bytes.len();
        going.take_if(|(copy, done)| *done == copy.len());
    }
}

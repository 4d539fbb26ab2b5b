//! Sends states: to the players at the start, to those who come later, and to those who are resynced.

use std::time::Duration;

use super::{MatchServer, Post, Source, audit::Health};
use crate::{
    protocol::PeerId,
    rollback::{
        MatchEvent, Phase, Slot,
        feed::Feed,
        log::Log,
        message::{Down, Role, Snapshot, Standing, Start},
    },
    world::World,
};

/// The least time between two savings of the state, however often peers ask.
const SNAPSHOT_INTERVAL: Duration = Duration::from_millis(250);
/// What an input may lose on its way: the waits for two updates, and two lost packets.
const TRANSIT_MARGIN: Duration = Duration::from_millis(60);

impl MatchServer {
    /// Starts the match.
    pub(super) fn open(&mut self, world: &World, post: &mut Post) {
        (self.phase, self.active_at) = (Phase::Running, post.now);
        post.events.push((self.id, MatchEvent::Started));
        self.fit_input_delay(world);
        let Some(state) = self.snapshot() else { return };
        for (index, peer) in self.players.clone().into_iter().flatten().enumerate() {
            let round_trip = world.round_trip(peer).unwrap_or(self.slowest);
            let wait = self.slowest.saturating_sub(round_trip);
            let role = Role::Opener(Slot::at(index), self.tokens[index], wait / 2);
            self.send_start(peer, role, &state, post);
        }
    }

    /// An input crosses half of its player's round trip, and then half of another's.
    fn fit_input_delay(&mut self, world: &World) {
        let players = self.players.iter().flatten();
        let mut trips = Vec::from_iter(players.map(|&it| world.round_trip(it).unwrap_or_default()));
        trips.sort();
        if let [.., second, slowest] = trips[..] {
            self.config.cover((second + slowest) / 2 + TRANSIT_MARGIN);
            self.log = Log::opening(&self.kind, &self.config);
        }
    }

    /// A state from which the log goes on.
    pub(super) fn snapshot(&self) -> Option<Snapshot> {
        match &self.source {
            Source::Simulated(timeline) => {
                let saved = timeline.machine.to_bytes();
                let saved = saved.inspect_err(|error| tracing::error!("{}: {error}", self.id));
                Some(Snapshot {
                    frame: timeline.frame,
                    bytes: saved.ok()?,
                })
            }
            Source::Relayed(base) => (base.frame >= self.log.start()).then(|| base.clone()),
        }
    }

    pub(super) fn serve_snapshots(&mut self, post: &mut Post) {
        let mut healths = self.members.values().map(|it| it.check.health);
        let wants_restore = healths.any(|health| health == Health::WantsRestore);
        self.poll_quorum(wants_restore, post);
        // While the players may yet agree on a newer state, it is worth waiting for.
        let restores = wants_restore && self.quorum.is_none();
        let newcomers = self.newcomers();
        if post.now < self.snapshot_due || (newcomers.is_empty() && !restores) {
            return;
        }
        self.snapshot_due = post.now + SNAPSHOT_INTERVAL;
        let Some(state) = self.snapshot() else {
            if self.quorum.is_none() {
                self.turn_away(&newcomers, post);
            }
            return;
        };
        if restores {
            self.send_restores(&state, post);
        }
        self.start_newcomers(&state, post);
    }

    /// Lets those who came at the last moment see how a match ends at `frame`.
    pub(super) fn serve_last_snapshots(&mut self, frame: u64, post: &mut Post) {
        if self.phase != Phase::Waiting
            && !self.newcomers().is_empty()
            && let Some(state) = self.snapshot().filter(|it| it.frame <= frame)
        {
            self.start_newcomers(&state, post);
        }
    }

    /// The members that wait for a start.
    fn newcomers(&self) -> Vec<(PeerId, Standing)> {
        let newcomers = self.members.iter().filter(|(_, it)| it.epoch.is_none());
        newcomers.map(|(&peer, it)| (peer, it.standing)).collect()
    }

    fn start_newcomers(&mut self, state: &Snapshot, post: &mut Post) {
        for (peer, standing) in self.newcomers() {
            let role = match standing {
                Standing::Returning(slot) => Role::Returner(slot, self.tokens[slot.index()]),
                _ => Role::Spectator,
            };
            self.send_start(peer, role, state, post);
        }
    }

    /// Gives up on those who are waiting for a state, when there is none to send.
    fn turn_away(&mut self, newcomers: &[(PeerId, Standing)], post: &mut Post) {
        tracing::warn!("{} has no state to send to a peer that needs one", self.id);
        for &(peer, standing) in newcomers {
            self.dismiss(peer, post);
            if standing.slot().is_some() {
                post.send(peer, Down::ReturnRefused(self.id));
            }
        }
        for member in self.members.values_mut() {
            if member.check.health == Health::WantsRestore {
                member.check.health = Health::Diverged;
            }
        }
    }

    fn send_start(&mut self, peer: PeerId, role: Role, state: &Snapshot, post: &mut Post) {
        let Some(member) = self.members.get_mut(&peer) else {
            return;
        };
        let (epoch, complete) = (post.next_epoch(peer), self.log.complete());
        let held = match role {
            Role::Opener(..) => complete,
            _ => state.frame,
        };
        (member.epoch, member.heard_at) = (Some(epoch), post.now);
        member.feeds = vec![Feed::new(held); self.config.players];
        let start = Start {
            id: self.id,
            kind: self.kind.number,
            epoch,
            config: self.config.clone(),
            players: self.players.clone(),
            role,
            state: state.clone(),
            complete,
            frame_time: self.frame_time,
            limit: self.limit,
        };
        post.send(peer, Down::Start(Box::new(start)));
        self.send_log(peer, post);
        for (index, track) in self.log.tracks.iter().enumerate() {
            for (&frame, batch) in &track.early {
                let (slot, batch) = (Slot::at(index), batch.to_vec());
                post.send(peer, Down::Orders { slot, frame, batch });
            }
        }
    }

    pub(super) fn send_restores(&mut self, state: &Snapshot, post: &mut Post) {
        for (&peer, member) in &mut self.members {
            if member.check.health == Health::WantsRestore {
                member.check.health = Health::Restoring;
                post.send(peer, Down::Restore(state.clone()));
            }
        }
    }
}

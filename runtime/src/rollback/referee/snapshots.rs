//! Sends states: to the players at the start, to those who come later, and to those who are resynced.

use std::time::Duration;

use super::{Post, Referee, Source, audit::Health};
use crate::{
    rollback::{
        MatchEvent, Phase, Slot,
        feed::Feed,
        message::{Down, Role, Snapshot, Standing, Start},
    },
    wire::Malformed,
    world::{PeerId, World},
};

/// The least time between two savings of the state, however often peers ask.
const SNAPSHOT_INTERVAL: Duration = Duration::from_millis(250);

impl Referee {
    /// Starts the match.
    pub(super) fn open(&mut self, world: &World, post: &mut Post) {
        (self.phase, self.active_at) = (Phase::Running, post.now);
        post.events.push((self.id, MatchEvent::Started));
        let Some(state) = self.snapshot() else { return };
        for (index, peer) in self.players.clone().into_iter().flatten().enumerate() {
            let wait = self
                .slowest
                .saturating_sub(world.round_trip(peer).unwrap_or(self.slowest));
            let role = Role::Opener(Slot::at(index), self.tokens[index], wait / 2);
            self.send_start(peer, role, &state, post);
        }
    }

    /// A state from which the log goes on.
    fn snapshot(&self) -> Option<Snapshot> {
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
        let wants_restore = self
            .members
            .values()
            .any(|it| it.check.health == Health::WantsRestore);
        if let Source::Relayed(base) = &self.source {
            let is_old = base.frame + u64::from(self.config.log_frames / 2) < self.confirmed;
            if wants_restore || is_old || base.frame < self.log.start() {
                self.ask_a_donor(post);
            }
        }
        let restores = wants_restore && self.config.simulates;
        let newcomers = self.members.iter().filter(|(_, it)| it.epoch.is_none());
        let newcomers = Vec::from_iter(newcomers.map(|(&peer, it)| (peer, it.standing)));
        if post.now < self.snapshot_due || (newcomers.is_empty() && !restores) {
            return;
        }
        self.snapshot_due = post.now + SNAPSHOT_INTERVAL;
        let Some(state) = self.snapshot() else { return };
        if restores {
            self.send_restores(&state, post);
        }
        for (peer, standing) in newcomers {
            let role = match standing {
                Standing::Returning(slot) => Role::Returner(slot, self.tokens[slot.index()]),
                _ => Role::Spectator,
            };
            self.send_start(peer, role, &state, post);
        }
    }

    fn send_start(&mut self, peer: PeerId, role: Role, state: &Snapshot, post: &mut Post) {
        let Some(member) = self.members.get_mut(&peer) else {
            return;
        };
        let (epoch, complete) = (post.next_epoch(peer), self.log.complete());
        let held = if matches!(role, Role::Opener(..)) {
            complete
        } else {
            state.frame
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

    fn send_restores(&mut self, state: &Snapshot, post: &mut Post) {
        for (&peer, member) in &mut self.members {
            if member.check.health == Health::WantsRestore {
                member.check.health = Health::Restoring;
                post.send(peer, Down::Restore(state.clone()));
            }
        }
    }

    /// Asks the players in turn, until one answers.
    fn ask_a_donor(&mut self, post: &mut Post) {
        if post.now < self.donation_due {
            return;
        }
        let next = self
            .witnesses()
            .min_by_key(|&peer| (Some(peer) <= self.donor, peer));
        if let Some(peer) = next {
            (self.donor, self.donation_due) = (next, post.now + self.config.resync_after);
            post.ask_for_state(peer, None);
        }
    }

    pub(super) fn handle_donation(
        &mut self,
        peer: PeerId,
        asked: Option<u64>,
        state: Option<Snapshot>,
        post: &mut Post,
    ) -> Result<(), Malformed> {
        let Some(state) = state else { return Ok(()) };
        // It goes on to others, who would blame the server for bytes that do not load.
        (self.kind.load)(&state.bytes)?;
        if asked.is_some() {
            self.send_for_examination(peer, &state, post);
        } else if !self.config.simulates
            && (self.log.start()..=self.log.complete()).contains(&state.frame)
            && self.witnesses().any(|witness| witness == peer)
        {
            self.send_restores(&state, post);
            self.source = Source::Relayed(state);
        }
        Ok(())
    }
}

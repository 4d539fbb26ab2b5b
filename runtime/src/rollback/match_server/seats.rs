//! Who is in a match, and from which frame a slot is empty or played.
//!
//! The match server writes an empty slot's entries itself. They reach the peers like any others, so all
//! agree on the frame at which a player left or returned.

use std::time::Duration;

use super::{MatchServer, Member, Post};
use crate::{
    protocol::PeerId,
    rollback::{
        MatchError, MatchEvent, Phase, Slot, SlotToken,
        feed::IDLE_PAUSE,
        message::{Down, OUT_OF_PLACE, Standing},
    },
    wire::Malformed,
    world::World,
};

/// An empty slot is filled this many frames beyond what the round trip calls for.
const FILL_MARGIN: u64 = 4;
/// The time that a returner is given to hear its frame, beyond two round trips.
const RETURN_MARGIN: Duration = Duration::from_millis(250);
/// The furthest that a returner's frame is from the complete part of the log.
const MAX_RETURN_LEAD: u64 = 480;
/// The furthest that an empty slot is filled beyond the newest input.
const MAX_FILL_LEAD: u64 = 120;

/// Without one, a player who stays connected and gives no inputs would stall the others for good. It
/// is longer than a connection's timeout, which should be what ends an outage.
const DEFAULT_INPUT_TIMEOUT: Duration = Duration::from_secs(30);

impl MatchServer {
    /// The first slot that is free, in a match that has not started.
    pub(super) fn open_slot(&self) -> Result<Slot, MatchError> {
        let free = self.players.iter().position(Option::is_none);
        let free = free.filter(|_| self.phase == Phase::Waiting);
        free.map(Slot::at)
            .ok_or(MatchError::Full(self.config.players))
    }

    pub(super) fn slot_of(&self, token: SlotToken) -> Option<Slot> {
        self.tokens
            .iter()
            .position(|it| it.matches(token))
            .map(Slot::at)
    }

    /// A returner displaces whoever holds its slot, which is most likely its own dead connection.
    pub(super) fn admit(&mut self, peer: PeerId, standing: Standing, post: &mut Post) {
        let is_holder = |member: &Member| {
            standing.slot().is_some() && member.standing.slot() == standing.slot()
        };
        if let Some((&holder, _)) = self.members.iter().find(|(_, member)| is_holder(member)) {
            self.dismiss(holder, post);
        }
        if let Standing::Playing(slot) = standing {
            self.players[slot.index()] = Some(peer);
        }
        self.members.insert(peer, Member::new(standing));
    }

    pub(super) fn dismiss(&mut self, peer: PeerId, post: &mut Post) {
        self.remove(peer, post);
        if self.phase != Phase::Waiting {
            post.send(peer, Down::Dismiss);
        }
    }

    pub(super) fn remove(&mut self, peer: PeerId, post: &mut Post) {
        self.vacate(peer, post);
        self.members.remove(&peer);
    }

    pub(super) fn remove_the_departed(&mut self, world: &World, post: &mut Post) {
        for peer in self.peers_where(|peer, _| !world.peers.contains_key(&peer)) {
            self.remove(peer, post);
        }
    }

    /// Ends a player's track with the last entry that has arrived.
    fn vacate(&mut self, peer: PeerId, post: &mut Post) {
        let Some(index) = self.players.iter().position(|&it| it == Some(peer)) else {
            return;
        };
        self.players[index] = None;
        if self.phase == Phase::Waiting {
            return;
        }
        let (slot, track) = (Slot::at(index), &mut self.log.tracks[index]);
        let frame = track.end();
        // Peers hold its early orders. Filling their frames keeps them from a later player's inputs.
        let last_order = track.early.last_key_value().map_or(0, |(&frame, _)| frame);
        track.fill(&self.kind, frame.max(last_order) + 1);
        self.announce(slot, None, frame, post);
    }

    /// Tells the members and the game who plays a slot from a frame on.
    fn announce(&self, slot: Slot, peer: Option<PeerId>, frame: u64, post: &mut Post) {
        self.broadcast(&Down::Presence { slot, peer, frame }, post);
        let event = MatchEvent::presence(slot, peer, frame);
        post.events.push((self.id, event));
    }

    /// The end of the longest track that has a player.
    fn newest(&self) -> Option<u64> {
        let played = self.log.tracks.iter().zip(&self.players);
        played
            .filter_map(|(track, player)| player.map(|_| track.end()))
            .max()
    }

    /// Keeps the empty slots far enough ahead that nobody waits for them.
    pub(super) fn fill_empty_slots(&mut self) {
        let Some(newest) = self.newest() else { return };
        let lead = self.config.frames_in(self.slowest * 2) + FILL_MARGIN;
        for (track, player) in self.log.tracks.iter_mut().zip(&self.players) {
            if player.is_none() {
                track.fill(&self.kind, newest + lead.min(MAX_FILL_LEAD));
            }
        }
    }

    /// Gives a returner its slot, from a frame that its first input will be in time for.
    pub(super) fn handle_ready(&mut self, peer: PeerId, post: &mut Post) -> Result<(), Malformed> {
        let Standing::Returning(slot) = self.members[&peer].standing else {
            return Err(OUT_OF_PLACE);
        };
        let margin = self.config.frames_in(self.slowest * 2 + RETURN_MARGIN);
        let wanted = self.newest().map_or(0, |newest| newest + margin);
        let wanted = wanted.min(self.log.complete() + MAX_RETURN_LEAD);
        let track = &mut self.log.tracks[slot.index()];
        track.fill(&self.kind, wanted);
        let frame = track.end();
        self.send_log(peer, post);
        post.send(peer, Down::Resume);
        self.members
            .entry(peer)
            .and_modify(|it| it.standing = Standing::Playing(slot));
        self.players[slot.index()] = Some(peer);
        self.announce(slot, Some(peer), frame, post);
        Ok(())
    }

    /// Turns the players that have been silent, or have held the others up, into spectators.
    pub(super) fn time_out_players(&mut self, post: &mut Post) {
        let timeout = self.config.input_timeout.unwrap_or(DEFAULT_INPUT_TIMEOUT);
        let (now, complete, newest) = (post.now, self.log.complete(), self.newest());
        let mut late = Vec::new();
        for (&peer, member) in &mut self.members {
            let Some(slot) = member.standing.playing() else {
                continue;
            };
            let end = self.log[slot].end();
            let is_blocking = end == complete && Some(end) < newest && self.limit.is_none();
            let earlier = member.blocking.filter(|it| it.0 == end);
            member.blocking = is_blocking.then(|| earlier.unwrap_or((end, now)));
            // A player who has nothing to say still speaks at times, and a turn takes its time.
            let is_silent = now - member.heard_at > timeout + IDLE_PAUSE;
            let is_overdue = |(_, since)| now - since > timeout + self.frame_time;
            if is_silent || member.blocking.is_some_and(is_overdue) {
                late.push(peer);
            }
        }
        for peer in late {
            self.vacate(peer, post);
            // It has run frames on inputs that the log does not have, so it starts afresh.
            self.members.insert(peer, Member::new(Standing::Watching));
        }
    }
}

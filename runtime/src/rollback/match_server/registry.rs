//! All of a server's matches, and which one each peer is in.
//!
//! Each update: `handle_message` and `handle_datagram` for what has arrived, and then `update`.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use super::MatchServer;
use crate::{
    protocol::PeerId,
    rollback::{
        Match, MatchConfig, MatchError, MatchEvent, MatchId, Outcome, Random, Slot, SlotToken,
        kind::Kind,
        machine,
        message::{Down, MAX_DOWN_BYTES, MAX_UP_BYTES, Note, OUT_OF_PLACE, Out, Standing, Up},
    },
    wire::Malformed,
    world::World,
};

/// How long a match that has ended can still be looked at.
const LINGER: Duration = Duration::from_secs(10);

/// What the match servers have for their peers, and for the game.
#[derive(Default)]
pub struct Post {
    pub packets: Vec<(PeerId, Out<Down>)>,
    pub events: Vec<(MatchId, MatchEvent)>,
    pub(super) now: Duration,
    records: BTreeMap<PeerId, PeerRecord>,
}

/// What holds for a peer from one match to the next.
#[derive(Default)]
struct PeerRecord {
    /// That of the last start that it was sent.
    epoch: u8,
    /// How many states it has been asked for and has not sent.
    owed_states: u32,
}

impl Post {
    pub(super) fn send(&mut self, peer: PeerId, message: Down) {
        self.packets.push((peer, Out::Message(message)));
    }

    pub(super) fn next_epoch(&mut self, peer: PeerId) -> u8 {
        let record = self.records.entry(peer).or_default();
        record.epoch = record.epoch.wrapping_add(1);
        record.epoch
    }

    pub(super) fn ask_for_state(&mut self, peer: PeerId, frame: u64) {
        let record = self.records.entry(peer).or_default();
        record.owed_states = record.owed_states.saturating_add(1);
        self.send(peer, Down::RequestSnapshot(frame));
    }

    /// Counts a state that a peer has sent. Returns whether it was asked for one.
    fn take_owed_state(&mut self, peer: PeerId) -> bool {
        let record = self.records.get_mut(&peer).filter(|it| it.owed_states > 0);
        record.map(|record| record.owed_states -= 1).is_some()
    }
}

/// Every match of a server, with the index from a peer to its match.
#[derive(Default)]
pub struct MatchRegistry {
    matches: BTreeMap<MatchId, MatchServer>,
    /// The match that each peer was last put in. It may have left since.
    places: BTreeMap<PeerId, MatchId>,
    count: u32,
    pub post: Post,
}

impl MatchRegistry {
    pub fn start<M: Match>(
        &mut self,
        world: &World,
        kind: Arc<Kind>,
        state: M,
        players: &[PeerId],
        config: MatchConfig,
    ) -> Result<MatchId, MatchError> {
        config.check()?;
        if players.len() > config.players {
            return Err(MatchError::Full(config.players));
        }
        let id = MatchId(self.count.wrapping_add(1));
        for (index, &peer) in players.iter().enumerate() {
            self.check_free(world, peer)?;
            if players[..index].contains(&peer) {
                return Err(MatchError::AlreadyPlaying(peer, id));
            }
        }
        let drawn = Random::new(Random::new(world.seed()).bits() ^ u64::from(id.0)).bits();
        let state = machine::start(state, config.seed.unwrap_or(drawn))?;
        self.matches.insert(
            id,
            MatchServer::new(id, kind, config, state, world.state())?,
        );
        self.count = id.0;
        for &peer in players {
            self.join(world, id, peer)?;
        }
        Ok(id)
    }

    pub fn join(&mut self, world: &World, id: MatchId, peer: PeerId) -> Result<Slot, MatchError> {
        self.check_free(world, peer)?;
        let slot = self.running(id)?.0.open_slot()?;
        self.place(id, peer, Standing::Playing(slot));
        Ok(slot)
    }

    pub fn spectate(&mut self, world: &World, id: MatchId, peer: PeerId) -> Result<(), MatchError> {
        self.check_free(world, peer)?;
        if !self.running(id)?.0.members.contains_key(&peer) {
            self.place(id, peer, Standing::Watching);
        }
        Ok(())
    }

    /// Takes a peer out of the match that it is in, if that has not ended.
    pub fn dismiss(&mut self, peer: PeerId) {
        if let Some((server, post)) = self.match_of(peer) {
            server.dismiss(peer, post);
        }
    }

    pub fn resync(&mut self, peer: PeerId) {
        if let Some((server, _)) = self.match_of(peer) {
            server.resync(peer);
        }
    }

    pub fn stop(&mut self, id: MatchId) -> Result<(), MatchError> {
        let (server, post) = self.running(id)?;
        server.end(server.confirmed, Outcome::Stopped, post);
        Ok(())
    }

    pub fn pause(&mut self, id: MatchId) -> Result<(), MatchError> {
        self.running(id).map(|(server, post)| server.pause(post))
    }

    /// Moves a pause on by a frame, or else ends it.
    pub fn release(&mut self, id: MatchId, by_one_frame: bool) -> Result<(), MatchError> {
        let (server, post) = self.running(id)?;
        let limit = server.limit.filter(|_| by_one_frame);
        server.set_limit(limit.map(|limit| limit + 1), post);
        Ok(())
    }

    pub fn get(&self, id: MatchId) -> Option<&MatchServer> {
        self.matches.get(&id)
    }

    /// The matches that have not ended.
    pub fn ids(&self) -> Vec<MatchId> {
        let running = |it: &MatchServer| it.phase.outcome().is_none().then_some(it.id);
        self.matches.values().filter_map(running).collect()
    }

    pub fn is_owed_state(&self, peer: PeerId) -> bool {
        (self.post.records.get(&peer)).is_some_and(|record| record.owed_states > 0)
    }

    /// The longest message that a peer may send now.
    pub fn message_limit(&self, peer: PeerId) -> usize {
        match self.is_owed_state(peer) {
            true => MAX_DOWN_BYTES,
            false => MAX_UP_BYTES,
        }
    }

    pub fn handle_datagram(
        &mut self,
        peer: PeerId,
        bytes: &[u8],
        now: Duration,
    ) -> Result<(), Malformed> {
        match self.match_of(peer) {
            Some((server, _)) => server.handle_inputs(peer, bytes, now),
            None => Ok(()),
        }
    }

    pub fn handle_message(
        &mut self,
        peer: PeerId,
        message: Up,
        now: Duration,
    ) -> Result<(), Malformed> {
        self.post.now = now;
        match message {
            Up::Return(token) => self.handle_return(peer, token),
            Up::Note(epoch, note) => {
                // A state is counted whatever its epoch, or the larger limit on messages would stay open.
                let is_snapshot_reply = matches!(note, Note::SnapshotReply { .. });
                if is_snapshot_reply && !self.post.take_owed_state(peer) {
                    return Err(OUT_OF_PLACE);
                }
                if let Some((server, post)) = self.match_of(peer)
                    && server.members[&peer].epoch == Some(epoch)
                {
                    server.handle_note(peer, note, post)?;
                }
            }
        }
        Ok(())
    }

    /// Runs every match, and hands the world what their rules emitted.
    pub fn update(&mut self, world: &mut World, now: Duration) {
        self.post.now = now;
        for server in self.matches.values_mut() {
            server.update(world, &mut self.post);
            server.post_effects(world);
        }
        (self.matches).retain(|_, it| it.phase.outcome().is_none() || now - it.active_at < LINGER);
        self.places.retain(|peer, _| world.peers.contains_key(peer));
        self.post
            .records
            .retain(|peer, _| world.peers.contains_key(peer));
    }

    fn handle_return(&mut self, peer: PeerId, token: SlotToken) {
        let held = self.seat_of(peer);
        let server = self.running(token.id).ok();
        let slot = server.and_then(|(server, _)| server.slot_of(token));
        match slot {
            Some(slot) if held == Some((token.id, slot)) => {}
            Some(slot) if held.is_none() => self.place(token.id, peer, Standing::Returning(slot)),
            _ => self.post.send(peer, Down::ReturnRefused(token.id)),
        }
    }

    fn place(&mut self, id: MatchId, peer: PeerId, standing: Standing) {
        if self.places.get(&peer) != Some(&id) {
            self.dismiss(peer);
        }
        self.places.insert(peer, id);
        if let Ok((server, post)) = self.running(id) {
            server.admit(peer, standing, post);
        }
    }

    fn check_free(&mut self, world: &World, peer: PeerId) -> Result<(), MatchError> {
        match self.seat_of(peer) {
            _ if !world.peers.contains_key(&peer) => Err(MatchError::NoSuchPeer(peer)),
            Some((id, _)) => Err(MatchError::AlreadyPlaying(peer, id)),
            None => Ok(()),
        }
    }

    fn seat_of(&mut self, peer: PeerId) -> Option<(MatchId, Slot)> {
        let (server, _) = self.match_of(peer)?;
        Some((server.id, server.members[&peer].standing.slot()?))
    }

    /// The match that a peer is a member of, unless it has ended.
    fn match_of(&mut self, peer: PeerId) -> Option<(&mut MatchServer, &mut Post)> {
        let found = self.running(*self.places.get(&peer)?).ok();
        found.filter(|(server, _)| server.members.contains_key(&peer))
    }

    fn running(&mut self, id: MatchId) -> Result<(&mut MatchServer, &mut Post), MatchError> {
        match self.matches.get_mut(&id) {
            Some(server) if server.phase.outcome().is_none() => Ok((server, &mut self.post)),
            _ => Err(MatchError::NoSuchMatch(id)),
        }
    }
}

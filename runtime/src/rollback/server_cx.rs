//! What the server's code may do with matches.

use std::io::Write;

use super::{
    Match, MatchConfig, MatchError, MatchEvent, MatchId, MatchInfo, Slot, event::take_events,
    kind::kind_of, match_server::MatchRegistry, server::ServerSide,
};
use crate::{
    protocol::PeerId,
    world::{Networked, ServerCx, World},
};

/// Rollback and lockstep matches.
impl<T: Networked> ServerCx<'_, T> {
    /// Opens a match from `state`, with `players` in its first slots. It starts once every slot is
    /// full, at once if they fill it. A server may run any number, and a peer is in at most one.
    ///
    /// # Errors
    ///
    /// If a setting is out of range, there are more players than slots, one is not in the session or
    /// plays in another match, or the state cannot be sent.
    pub fn start_match<M: Match<Game = T::Scope>>(
        &mut self,
        state: M,
        players: &[PeerId],
        config: MatchConfig,
    ) -> Result<MatchId, MatchError> {
        self.with_registry(|matches, world| {
            let kind = kind_of(world, M::MATCH_KIND).expect("the game registers its matches");
            matches.start(world, kind, state, players, config)
        })
    }

    /// Gives a peer the first free slot of a match that has not started.
    ///
    /// # Errors
    ///
    /// If there is no such slot, or the peer is not in the session or plays in a match already.
    pub fn join_match(&mut self, id: MatchId, peer: PeerId) -> Result<Slot, MatchError> {
        self.with_registry(|matches, world| matches.join(world, id, peer))
    }

    /// Lets a peer watch a match, from its start or from midway. Nobody waits for a spectator.
    ///
    /// # Errors
    ///
    /// If the match has ended, or the peer is not in the session or plays in a match.
    pub fn spectate_match(&mut self, id: MatchId, peer: PeerId) -> Result<(), MatchError> {
        self.with_registry(|matches, world| matches.spectate(world, id, peer))
    }

    /// Takes a peer out of the match that it plays or watches, if any. Its token still opens its slot.
    pub fn dismiss_from_match(&mut self, peer: PeerId) {
        self.with_registry(|matches, _| matches.dismiss(peer));
    }

    /// Replaces a peer's state of its match with the host's, typically after a
    /// [`Desync`](MatchEvent::Desync). Its inputs flow meanwhile, so nobody waits.
    pub fn resync_match(&mut self, peer: PeerId) {
        self.with_registry(|matches, _| matches.resync(peer));
    }

    /// Ends a match as [`Stopped`](crate::Outcome::Stopped).
    ///
    /// # Errors
    ///
    /// If it has ended already.
    pub fn stop_match(&mut self, id: MatchId) -> Result<(), MatchError> {
        self.with_registry(|matches, _| matches.stop(id))
    }

    /// Pauses a match, at one frame for every peer. Each may then [look back](crate::Session::seek_match).
    ///
    /// # Errors
    ///
    /// If it has ended.
    pub fn pause_match(&mut self, id: MatchId) -> Result<(), MatchError> {
        self.with_registry(|matches, _| matches.pause(id))
    }

    /// Lets a paused match run one more frame.
    ///
    /// # Errors
    ///
    /// If it has ended.
    pub fn step_match(&mut self, id: MatchId) -> Result<(), MatchError> {
        self.with_registry(|matches, _| matches.release(id, true))
    }

    /// Ends a pause.
    ///
    /// # Errors
    ///
    /// If the match has ended.
    pub fn resume_match(&mut self, id: MatchId) -> Result<(), MatchError> {
        self.with_registry(|matches, _| matches.release(id, false))
    }

    /// Records a match on the server, as [`Session::record_match`](crate::Session::record_match) does
    /// on a client.
    ///
    /// # Errors
    ///
    /// If there is no such match, or no state to start from.
    pub fn record_match(
        &mut self,
        id: MatchId,
        writer: impl Write + Send + Sync + 'static,
    ) -> Result<(), MatchError> {
        self.world.with_state(|side: &mut ServerSide, _| {
            let server = side.matches.get(id).ok_or(MatchError::NoSuchMatch(id))?;
            side.recordings.push(server.record(Box::new(writer))?);
            Ok(())
        })
    }

    /// Takes what has happened in the server's matches since this was last called. The game's `tick`
    /// hook is the place for it.
    pub fn match_events(&mut self) -> impl Iterator<Item = (MatchId, MatchEvent)> + use<T> {
        take_events(self.world)
    }

    /// The matches that have not ended.
    pub fn matches(&self) -> Vec<MatchId> {
        self.match_registry().map_or(Vec::new(), MatchRegistry::ids)
    }

    /// Where a match stands. One that has ended is kept for ten seconds.
    pub fn match_info(&self, id: MatchId) -> Option<MatchInfo> {
        Some(self.match_registry()?.get(id)?.info())
    }

    /// A match's newest confirmed state, if the server simulates it.
    pub fn match_state<M: Match<Game = T::Scope>>(&self, id: MatchId) -> Option<&M> {
        self.match_registry()?.get(id)?.view()
    }

    fn match_registry(&self) -> Option<&MatchRegistry> {
        Some(&self.features.get::<ServerSide>()?.matches)
    }

    fn with_registry<R>(&mut self, work: impl FnOnce(&mut MatchRegistry, &World) -> R) -> R {
        self.world
            .with_state(|side: &mut ServerSide, world| work(&mut side.matches, world))
    }
}

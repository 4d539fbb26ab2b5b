//! What the main loop may do with the match that its player is in.

use std::io::Write;

use super::{
    Frame, Match, MatchError, MatchEvent, MatchId, MatchInfo, SlotToken,
    client::ClientSide,
    event::take_events,
    message::{Out, Up},
    player::Player,
    private::{HasInput, HasOrder},
};
use crate::{
    wire::Wire,
    world::{Game, Session, World},
};

/// Rollback and lockstep matches. The server [starts](crate::ServerCx::start_match) them.
impl<G: Game> Session<G> {
    /// Sets the player's controls, which go into every frame of the match from now on. Outside a match
    /// that takes this type, it does nothing.
    pub fn set_match_input<I: Wire>(&mut self, input: I)
    where
        G: HasInput<I>,
    {
        self.with_match(|side, world| {
            if let Some(Err(warning)) = side.player.as_mut().map(|it| it.set_input(&input)) {
                world.warn_once(warning);
            }
        });
    }

    /// Sets the controls from exactly one frame on, as a bot or a test may want to. If that frame is
    /// before [`MatchInfo::input_frame`], it is too late, and they hold from there.
    ///
    /// # Errors
    ///
    /// If the player has no slot, the input cannot be sent, or 1,024 are queued.
    pub fn queue_match_input<I: Wire>(&mut self, frame: Frame, input: I) -> Result<(), MatchError>
    where
        G: HasInput<I>,
    {
        self.with_player(|player| player.queue_input(frame, &input))
            .unwrap_or(Err(MatchError::NotPlaying))
    }

    /// Gives an order, which runs once on every peer, on one frame, after the order delay.
    ///
    /// # Errors
    ///
    /// If the player has no slot, the order is too large, or 256 are waiting.
    pub fn send_order<O: Wire>(&mut self, order: O) -> Result<(), MatchError>
    where
        G: HasOrder<O>,
    {
        self.with_player(|player| player.order(&order))
            .unwrap_or(Err(MatchError::NotPlaying))
    }

    /// The state of the match that this machine plays or watches, as it should be drawn now. It stays
    /// after the end, until another match starts.
    pub fn match_view<M: Match<Game = G>>(&self) -> Option<&M> {
        self.player()?.view()
    }

    /// Where that match stands.
    pub fn match_info(&self) -> Option<MatchInfo> {
        self.player().map(Player::info)
    }

    /// Takes what has happened in the local world's matches since this was last called: the player's
    /// match, or on a dedicated server all of them.
    pub fn match_events(&mut self) -> impl Iterator<Item = (MatchId, MatchEvent)> + use<G> {
        take_events(self.world_mut())
    }

    /// The token of the last slot that this machine's player had. It outlasts the connection.
    pub fn match_token(&self) -> Option<SlotToken> {
        self.driver.worlds()[1]?.features.get::<ClientSide>()?.token
    }

    /// Asks for the slot that a token is for. It may be called while still connecting.
    ///
    /// The match [starts](MatchEvent::Started) here from a snapshot, catches up, and then the slot is
    /// [played again](MatchEvent::SlotReturned); or the return is [refused](MatchEvent::ReturnRefused).
    pub fn return_to_match(&mut self, token: SlotToken) {
        self.with_match(|side, _| side.outbox.packets.push(Out::Message(Up::Return(token))));
    }

    /// Leaves the match, and stays in the session.
    pub fn leave_match(&mut self) {
        self.with_match(|side, _| side.take_player().map(|it| it.leave(&mut side.outbox)));
    }

    /// While the match is [paused](crate::rollback::Phase::Paused), puts the state at a frame on view,
    /// on this machine only. It reaches ten seconds back, and forward to the pause. Returns the frame
    /// that is on view, or `None` if the match is not paused.
    pub fn seek_match(&mut self, frame: Frame) -> Option<Frame> {
        self.with_player(|player| player.seek(frame))?
    }

    /// Records the match for a [`Replay`](crate::rollback::Replay), in place of any earlier recording.
    ///
    /// It begins up to ten seconds back, so a call on [`Started`](MatchEvent::Started) gets the whole
    /// match. Each half second of confirmed play is written and flushed inside an update.
    ///
    /// # Errors
    ///
    /// If this machine is in no match.
    pub fn record_match(
        &mut self,
        writer: impl Write + Send + Sync + 'static,
    ) -> Result<(), MatchError> {
        let player = self.player().ok_or(MatchError::NothingToRecord)?;
        let recorder = player.record(Box::new(writer))?;
        self.with_match(|side, _| {
            side.record(true);
            side.recording = Some(recorder);
        });
        Ok(())
    }

    fn player(&self) -> Option<&Player> {
        let world = self.driver.worlds()[1].filter(|_| self.status().is_active())?;
        world.features.get::<ClientSide>()?.player.as_ref()
    }

    fn with_player<R>(&mut self, work: impl FnOnce(&mut Player) -> R) -> Option<R> {
        self.with_match(|side, _| side.player.as_mut().map(work))?
    }

    fn with_match<R>(&mut self, work: impl FnOnce(&mut ClientSide, &mut World) -> R) -> Option<R> {
        let is_active = self.status().is_active();
        let world = self.player_world_mut().filter(|_| is_active)?;
        Some(world.with_state(work))
    }
}

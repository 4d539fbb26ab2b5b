//! A client's side of the match that it is in.

use std::time::Duration;

use super::{
    MatchEvent, MatchId, SlotToken,
    event::post_events,
    framing::{Assembly, DOWN, Received, UP, frame},
    kind::kind_of,
    message::{Down, MAX_DOWN_BYTES, Out, Up},
    player::{Outbox, Player},
    replay::Recorder,
};
use crate::{protocol::Sink, wire::Malformed, world::World};

#[derive(Default)]
pub(super) struct ClientSide {
    pub(super) player: Option<Player>,
    /// That of the last slot that this client was given.
    pub(super) token: Option<SlotToken>,
    pub(super) recording: Option<Recorder>,
    pub(super) outbox: Outbox,
    assembly: Assembly,
    /// Whether it has resumed, and is waiting to get its slot back.
    is_returning: bool,
    is_postponed: bool,
}

impl ClientSide {
    pub(super) fn record(&mut self, is_last: bool) {
        if let Some(player) = &self.player {
            let events = &mut self.outbox.events;
            self.recording
                .take_if(|recording| !recording.follow(&player.progress(), is_last, events));
        }
    }

    /// Ends this client's part in its match.
    pub(super) fn take_player(&mut self) -> Option<Player> {
        self.record(true);
        self.player.take()
    }

    /// Ends the recording of a match that this client goes on with from another state.
    fn break_recording_of(&mut self, id: MatchId) {
        self.record(false);
        if self.recording.as_ref().is_some_and(|it| it.id == id) {
            self.record(true);
            let cause = "this machine has lost its place in the match".to_owned();
            (self.outbox.events).push((id, MatchEvent::RecordingFailed(cause)));
        }
    }

    fn handle_message(
        &mut self,
        world: &mut World,
        message: Down,
        now: Duration,
    ) -> Result<(), Malformed> {
        match message {
            Down::Start(start) => {
                let kind = kind_of(world, start.kind);
                let kind = kind.ok_or(Malformed("a type of match does not exist"))?;
                if let Some(player) = &mut self.player {
                    player.conclude(now, world.local_peer, &mut self.outbox);
                    player.timeline.effects.post(world);
                }
                self.is_returning = false;
                self.token = start.token().or(self.token);
                self.break_recording_of(start.id);
                let earlier = self.take_player();
                let player = Player::new(kind, *start, earlier.as_ref(), now, &mut self.outbox)?;
                let stepper = &mut self.player.insert(player).timeline.stepper;
                stepper.contains_panics = world.panics.are_contained;
            }
            Down::Dismiss => {
                if let Some(player) = self.take_player() {
                    player.report(MatchEvent::Dismissed, &mut self.outbox);
                }
            }
            Down::ReturnRefused(id) => {
                self.is_returning = false;
                self.outbox.events.push((id, MatchEvent::ReturnRefused));
            }
            // With no player, this client has just left, and the server has yet to hear.
            message => {
                if let Some(player) = &mut self.player {
                    player.handle_message(message, world.local_peer, &mut self.outbox)?;
                }
            }
        }
        Ok(())
    }
}

impl Drop for ClientSide {
    fn drop(&mut self) {
        self.record(true);
    }
}

pub(super) fn handle_down(
    world: &mut World,
    stream: Option<u8>,
    bytes: &[u8],
    now: Duration,
) -> Result<(), Malformed> {
    world.with_state(|side: &mut ClientSide, world| {
        match side
            .assembly
            .read(&world.registry, DOWN, stream, bytes, MAX_DOWN_BYTES)?
        {
            Received::Datagram(body) => match &mut side.player {
                Some(player) => player.handle_datagram(body, now),
                None => Ok(()),
            },
            Received::Message(message) => side.handle_message(world, message, now),
            Received::Part => Ok(()),
        }
    })
}

/// Readies a client for a new connection, on which a player asks for their slot back.
pub(crate) fn reconnect(world: &mut World) {
    if world.code.matches.is_empty() {
        return;
    }
    world.with_state(|side: &mut ClientSide, _| {
        if let Some(player) = &side.player {
            side.break_recording_of(player.id);
        }
        if let Some(player) = side.take_player().filter(|it| it.phase.outcome().is_none()) {
            side.is_returning = player.standing.slot().is_some();
            if !side.is_returning {
                player.report(MatchEvent::Dismissed, &mut side.outbox);
            }
        }
        side.assembly = Assembly::default();
        side.outbox.packets.clear();
        let token = side.token.filter(|_| side.is_returning);
        (side.outbox.packets).extend(token.map(|token| Out::Message(Up::Return(token))));
    });
}

/// Has the next [`play`] do nothing, if the client is in a match that has not ended. Returns whether
/// it is.
pub(crate) fn postpone(world: &mut World) -> bool {
    !world.code.matches.is_empty()
        && world.with_state(|side: &mut ClientSide, _| {
            side.is_postponed = matches!(&side.player, Some(it) if it.phase.outcome().is_none());
            side.is_postponed
        })
}

pub(super) fn play(world: &mut World, now: Duration, sink: &mut Sink<'_>) {
    world.with_state(|side: &mut ClientSide, world| {
        if std::mem::take(&mut side.is_postponed) {
            return;
        }
        if let Some(player) = &mut side.player {
            player.update(now, world.local_peer, &mut side.outbox);
            player.timeline.effects.post(world);
        }
        side.record(false);
        for out in side.outbox.packets.drain(..) {
            frame(&world.registry, UP, out, sink);
        }
        post_events(world, &mut side.outbox.events);
    });
}

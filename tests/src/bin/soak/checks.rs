//! Holds what the sessions do to the model. This file follows the server, and each session's events.

pub mod calls;
pub mod duels;
mod order;
pub mod replays;
pub mod replies;
pub mod saves;
mod settle;
pub mod timeline;

use tickwire::{AnyId, Event, PeerId, Reason, Warning, World};

use crate::{
    game::{
        Fair,
        note::Note,
        props::{Prop, REFUSED, State, typed},
        runner::{SPEED, TRACK},
    },
    model::Player,
    play::Soak,
    tally::{Fault, Verdict, check},
};

impl<G: Fair> Soak<'_, G> {
    /// Takes the model through what the server's update did.
    pub fn follow_server(&mut self) -> Verdict {
        // An update receives before it ticks, so a player who has resumed did so before any send.
        self.follow_events(0)?;
        for note in self.machines[0].session.drain_server::<Note>() {
            self.trace.note(0, &note);
            match note {
                Note::Sending { tick, away } => self.model.send(tick, &away),
                Note::Joined { peer, runner } => {
                    let is_fresh = self
                        .model
                        .players
                        .insert(peer, Player::new(runner))
                        .is_none();
                    check!(self.tally, FreshId, is_fresh, "{peer} was used before");
                }
                Note::Left(peer) => self.model.part_with(peer),
                Note::Scrawled { id, sender, value } => self.follow_scrawl(id, sender, value)?,
                Note::Stepped { .. } => self.follow_step(&note)?,
                _ => self.check_server_ran(&note)?,
            }
        }
        Ok(())
    }

    fn follow_scrawl(&mut self, id: AnyId, sender: Option<PeerId>, value: u32) -> Verdict {
        let is_live = self.model.is_live(id);
        check!(self.tally, RightEntity, is_live, "a write reached {id:?}");
        let thing = self.model.thing(id);
        let is_owner = sender.is_some() && sender == thing.owner;
        check!(self.tally, OwnerWrites, is_owner, "{sender:?} wrote {id:?}");
        if sender.is_some_and(|peer| self.rogues.contains(&peer)) {
            thing.scrawls.insert(value);
        }
        let is_meant = thing.scrawls.contains(&value);
        check!(
            self.tally,
            RightEntity,
            is_meant,
            "nobody wrote {value} to {id:?}"
        );
        if value.is_multiple_of(REFUSED) {
            thing.overrule();
        } else if std::mem::replace(&mut thing.state.scrawl, value) != value {
            thing.writer = sender;
            self.check_timed(sender, value, true)?;
        }
        Ok(())
    }

    fn follow_step(&mut self, note: &Note) -> Verdict {
        let &Note::Stepped {
            id,
            tick,
            walk,
            mark,
            has_launched,
            is_guessed,
        } = note
        else {
            return Ok(());
        };
        let player = self.model.players.iter_mut().find(|it| it.1.runner == id);
        let (&peer, Player { gait, .. }) = player.expect("every runner has a player");
        gait.x = (gait.x + f32::from_bits(walk) * SPEED).clamp(-TRACK, TRACK);
        gait.launches += u32::from(has_launched);
        let machine = self
            .machines
            .iter_mut()
            .find(|it| it.player() == Some(peer));
        let used = machine.and_then(|it| it.witness.inputs.remove(&tick));
        let has_inputs =
            (self.machines[0].session.peer_stats(peer)).is_some_and(|it| it.inputs_due > 30);
        if let Some(used) = used.filter(|_| !is_guessed && has_inputs) {
            let [used, walk] = [used, walk].map(f32::from_bits);
            check!(
                self.tally,
                SameInput,
                used == walk,
                "{peer} used {used}, the server {walk}"
            );
        }
        self.check_timed(Some(peer), mark, has_launched)
    }

    pub fn follow_events(&mut self, index: usize) -> Verdict {
        let events = self.machines[index].session.events();
        if self.machines[index].is_rogue {
            return Ok(());
        }
        for event in events {
            self.trace.log(index, &event);
            let machine = &mut self.machines[index];
            let peer = machine.peer.or(machine.session.local_peer());
            // The disconnect message of a kick may not get through.
            let may_time_out =
                machine.is_battered || peer.is_some_and(|it| self.kicked.contains(&it));
            let is_undeserved = match &event {
                Event::Warning(Warning::ClientWrite { item }) if item.ends_with(".echo") => {
                    machine.is_warned = true;
                    !machine.has_trespassed
                }
                event => matches!(event, Event::Warning(_)),
            };
            check!(
                self.tally,
                NoWarning,
                !is_undeserved,
                "{peer:?} got {event:?}"
            );
            match event {
                Event::PeerResumed(peer) => {
                    self.tally.count(Fault::Resumed);
                    self.model.player(peer).is_arriving = true;
                    // What was injected went with the old connection.
                    let machines = self.machines.iter_mut();
                    let own = machines.filter(|it| it.peer == Some(peer));
                    own.for_each(|it| it.is_doomed = false);
                }
                Event::Resuming => {
                    check!(self.tally, PlaysOn, may_time_out, "{peer:?} lost its link");
                }
                Event::Disconnected(reason) => {
                    let is_excused = match reason {
                        Reason::Left => machine.has_left,
                        Reason::Kicked(_) => !self.kicked.is_empty(),
                        Reason::TooSlow => machine.is_battered,
                        Reason::TimedOut | Reason::NoAnswer | Reason::CannotResume => may_time_out,
                        _ => false,
                    };
                    check!(self.tally, PlaysOn, is_excused, "{peer:?} ended: {reason}");
                }
                Event::PeerLeft { peer, reason } if index == 0 => {
                    let is_excused = match reason {
                        Some(Reason::Left | Reason::TimedOut) => true,
                        Some(Reason::Kicked(_)) => self.kicked.contains(&peer),
                        // Its link may have taken none of a message for the timeout.
                        Some(Reason::TooSlow)
                            if (self.machines.iter())
                                .any(|it| it.peer == Some(peer) && it.is_battered) =>
                        {
                            true
                        }
                        Some(_) => self.rogues.contains(&peer),
                        None => false,
                    };
                    check!(
                        self.tally,
                        PlaysOn,
                        is_excused,
                        "{peer} was dropped: {reason:?}"
                    );
                    if reason == Some(Reason::TimedOut) {
                        self.tally.count(Fault::TimedOut);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Every token in a packet to a client must be one that it may know.
    pub fn check_taps(&mut self) -> Verdict {
        for machine in self.machines.iter().filter(|it| !it.is_rogue) {
            let Some((_, tap)) = &machine.line else {
                continue;
            };
            let Some(peer) = machine.session.local_peer() else {
                // The rest wait until it is known whose line this is. Earshot will have changed.
                tap.lock()
                    .tokens
                    .retain(|it| !self.model.speeches.contains_key(it));
                continue;
            };
            for number in std::mem::take(&mut tap.lock().tokens) {
                if let Some(&speaker) = self.model.speeches.get(&number) {
                    let can_hear = self.model.can_hear(peer, speaker);
                    check!(
                        self.tally,
                        Earshot,
                        can_hear,
                        "{peer} was sent {speaker}'s voice"
                    );
                } else {
                    let may_know = self.model.players[&peer].may_know.contains(&number);
                    check!(
                        self.tally,
                        NoLeak,
                        may_know,
                        "{peer} was sent the token {number}"
                    );
                }
            }
        }
        Ok(())
    }

    /// What a client should not have written is undone at once, with a warning.
    pub fn check_put_back(&mut self, index: usize, id: AnyId, before: State) -> Verdict {
        self.follow_events(index)?;
        let machine = &self.machines[index];
        let after = (
            state_in::<G>(machine.session.world(), id),
            machine.is_warned,
        );
        check!(
            self.tally,
            PutBack,
            after == (Some(before), true),
            "{id:?} is left as {after:?}"
        );
        Ok(())
    }
}

/// The props of a world, in order.
pub fn props_of<G: Fair>(world: &World) -> Vec<AnyId> {
    let mut ids: Vec<AnyId> = world.iter::<G::Wagon>().map(|it| it.0.into()).collect();
    ids.extend(world.iter::<G::Flag>().map(|it| AnyId::from(it.0)));
    ids.extend(world.iter::<G::Mote>().map(|it| AnyId::from(it.0)));
    ids.sort();
    ids
}

pub fn state_in<G: Fair>(world: &World, id: AnyId) -> Option<State> {
    // A damaged call may name an entity of any type.
    let is_prop = id.typed::<G::Wagon>().is_some()
        || id.typed::<G::Flag>().is_some()
        || id.typed::<G::Mote>().is_some();
    is_prop.then(|| typed!(G, id, |id| world.get(id).map(Prop::state)))?
}

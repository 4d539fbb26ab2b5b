//! Spawns, despawns, writes and changes of owner.

use tickwire::{AnyId, PeerId, ServerCx};

use super::{DONE, Outcome};
use crate::{
    checks::{props_of, state_in},
    dice::scramble,
    game::{
        Fair,
        note::Token,
        props::{Face, Kind, Prop, State, bit, typed},
    },
    model::Thing,
    play::Soak,
    tally::{Action, Verdict, check},
};

/// Props and viewpoints stand at whole numbers under this.
pub const WIDTH: usize = 60;
/// No prop is spawned singly while there are this many.
const MAX_PROPS: usize = 24;

impl<G: Fair> Soak<'_, G> {
    fn fresh_state(&mut self, kind: Kind) -> State {
        let mut state = State {
            x: self.dice.below(WIDTH) as f32,
            ..State::default()
        };
        self.restamp(kind, &mut state.face);
        if kind != Kind::Mote {
            state.face.secret = Token::new(self.model.draw());
            state.face.gossip = Token::new(self.model.draw());
            state.circle = self.dice.roll();
        }
        state
    }

    /// Changes several fields together.
    fn restamp(&mut self, kind: Kind, face: &mut Face) {
        face.stamp = self.model.draw();
        face.echo = scramble(face.stamp.into());
        if kind != Kind::Mote {
            face.label = Token::new(face.stamp);
            if self.dice.one_in(3) {
                face.friend = self.dice.pick(self.model.ids.keys().copied());
            }
        }
    }

    /// Adds a prop that the server has spawned to the model.
    pub(super) fn adopt(&mut self, id: AnyId, thing: Thing) -> Verdict {
        let is_built = thing.layer.is_some() && !thing.is_secret;
        let is_fresh = self.model.ids.insert(id, is_built).is_none();
        check!(self.tally, FreshId, is_fresh, "{id:?} was used before");
        self.model.things.insert(id, thing);
        Ok(())
    }

    fn has_room(&mut self) -> bool {
        self.model.live().count() < MAX_PROPS || self.dice.one_in(8)
    }

    pub(super) fn spawn(&mut self) -> Outcome {
        let kind = self
            .dice
            .of([Kind::Wagon, Kind::Wagon, Kind::Flag, Kind::Mote]);
        let owner = self.pick_peer().filter(|_| self.dice.one_in(3));
        self.has_room().then(|| self.spawn_one(kind, owner, None))
    }

    /// One handler despawns a prop, and then spawns another for the same owner.
    pub(super) fn respawn(&mut self) -> Outcome {
        let old = self.pick_prop(|_| true)?;
        let Thing { kind, owner, .. } = self.model.things[&old];
        self.model.despawn_in_turn(old);
        Some(self.spawn_one(kind, owner, Some(old)))
    }

    fn spawn_one(&mut self, kind: Kind, owner: Option<PeerId>, old: Option<AnyId>) -> Verdict {
        fn spawn<G: Fair, P: Prop<Game = G>>(
            cx: &mut ServerCx<G>,
            state: &State,
            owner: Option<PeerId>,
        ) -> AnyId {
            match owner {
                Some(peer) => cx.spawn_for(peer, P::new(state)).into(),
                None => cx.spawn(P::new(state)).into(),
            }
        }
        let mut thing = Thing::new(kind, self.fresh_state(kind));
        (thing.owner, thing.spawned_for) = (owner, owner);
        thing.born = Some(self.model.draw());
        let id = self.on_server(|cx| {
            old.inspect(|&old| cx.despawn(old));
            match kind {
                Kind::Wagon => spawn::<G, G::Wagon>(cx, &thing.state, owner),
                Kind::Flag => spawn::<G, G::Flag>(cx, &thing.state, owner),
                Kind::Mote => spawn::<G, G::Mote>(cx, &thing.state, owner),
            }
        });
        self.adopt(id, thing)
    }

    /// Spawns more motes than one block holds.
    pub(super) fn spawn_crowd(&mut self) -> Outcome {
        let is_due = self.model.things.len() < 64 && self.dice.one_in(4);
        is_due.then(|| (0..70).try_for_each(|_| self.spawn_one(Kind::Mote, None, None)))
    }

    /// Spawns several blocks of one kind, a few of which go on changing for a while.
    pub(super) fn spawn_herd(&mut self) -> Outcome {
        let is_due = self.model.things.len() < 64 && self.dice.one_in(6);
        let kind = self.dice.of([Kind::Wagon, Kind::Flag, Kind::Mote]);
        let outcome =
            is_due.then(|| (0..270).try_for_each(|_| self.spawn_one(kind, None, None)))?;
        let herd = Vec::from_iter(
            self.model
                .live()
                .filter(|it| it.1.kind == kind)
                .map(|it| it.0),
        );
        for id in herd.into_iter().step_by(25) {
            let until = self.network.now() + self.dice.millis(700..1200) * self.dice.of([1, 6]);
            self.strays.push((id, until));
        }
        Some(outcome)
    }

    pub fn move_strays(&mut self) {
        for (id, until) in self.strays.clone() {
            if self.model.is_live(id) && self.network.now() < until {
                let mut state = self.model.things[&id].state.clone();
                state.face.phase += 2;
                self.commit(id, state);
            }
        }
    }

    pub(super) fn spawn_child(&mut self) -> Outcome {
        let parent = self.pick_prop(|_| true).filter(|_| self.has_room())?;
        let trailer = if G::IS_VEILED {
            Kind::Mote
        } else {
            Kind::Wagon
        };
        let kind = self.dice.of([trailer, Kind::Mote]);
        let mut thing = Thing::new(kind, self.fresh_state(kind));
        (thing.parent, thing.owner) = (Some(parent), self.model.things[&parent].owner);
        let id = self.on_server(|cx| match kind {
            Kind::Wagon => cx.spawn_child(parent, G::Trailer::new(&thing.state)).into(),
            _ => cx.spawn_child(parent, G::Mote::new(&thing.state)).into(),
        });
        Some(self.adopt(id, thing))
    }

    pub(super) fn despawn(&mut self) -> Outcome {
        let id = self.pick_prop(|_| true)?;
        self.on_server(|cx| cx.despawn(id));
        self.model.despawn_in_turn(id);
        DONE
    }

    /// Uses the id of a prop that has gone, whose slot may have been filled again.
    pub(super) fn touch_stale(&mut self) -> Outcome {
        let stale = (self.model.ids.keys().copied()).filter(|&id| !self.model.is_live(id));
        let (id, peer) = (self.dice.pick(stale)?, self.pick_peer()?);
        let has_reached = self.on_server(|cx| {
            cx.despawn(id);
            cx.give_ownership(id, peer) || typed!(G, id, |id| cx.with(id, |_, _| ()).is_ok())
        });
        Some(self.check_unreached(id, has_reached))
    }

    fn check_unreached(&mut self, id: AnyId, has_reached: bool) -> Verdict {
        check!(self.tally, StaleId, !has_reached, "{id:?} still resolves");
        Ok(())
    }

    pub(super) fn hand_over(&mut self, to_a_peer: bool) -> Outcome {
        // A change that directly follows a spawn replaces its owner, and the model cannot tell if one does.
        let is_just_spawned =
            |it: &Thing| it.is_fresh && it.owner.is_some() && it.former_owners.is_empty();
        let id = self.pick_prop(|it| {
            it.parent.is_none() && (to_a_peer || it.owner.is_some()) && !is_just_spawned(it)
        })?;
        let owner = to_a_peer.then(|| self.pick_peer()).flatten();
        self.on_server(|cx| match owner {
            Some(peer) => drop(cx.give_ownership(id, peer)),
            None => cx.take_ownership(id),
        });
        self.model.set_owner(id, owner);
        DONE
    }

    pub(super) fn write(&mut self, action: Action) -> Outcome {
        let suits_a_mote = matches!(action, Action::Write | Action::Flip | Action::Move);
        let id = self.pick_prop(|it| suits_a_mote || it.kind != Kind::Mote)?;
        let Thing { kind, state, .. } = &self.model.things[&id];
        let (kind, mut state) = (*kind, state.clone());
        match action {
            Action::Flip => state.face.phase ^= 1,
            Action::Move => state.x = self.dice.below(WIDTH) as f32,
            Action::WriteCargo => {
                // The longest does not fit a datagram.
                let (length, cargo) = (self.dice.of([0, 3, 40, 300, 1500]), &mut state.face.cargo);
                cargo.truncate(self.dice.below(length + 1));
                cargo.extend(self.dice.bytes(length - cargo.len()));
                self.restamp(kind, &mut state.face);
            }
            Action::WriteSlow => state.slow = self.model.draw(),
            Action::WriteSecret => state.face.secret = Token::new(self.model.draw()),
            Action::WriteGossip => state.face.gossip = Token::new(self.model.draw()),
            Action::WriteCircle => state.circle ^= bit(self.pick_peer()?),
            Action::Shun => state.shunned ^= bit(self.pick_peer()?),
            Action::Overrule => {
                state.scrawl = self.model.draw();
                self.model.thing(id).scrawls.insert(state.scrawl);
                self.model.thing(id).overrule();
            }
            _ => self.restamp(kind, &mut state.face),
        }
        self.commit(id, state);
        DONE
    }

    /// Changes every prop by a little, as in a world where all things move.
    pub(super) fn write_all(&mut self) -> Outcome {
        let live = self.model.live().map(|(id, it)| (id, it.state.clone()));
        let live: Vec<_> = live.collect();
        let outcome = live.first().map(|_| Ok(()));
        for (id, mut state) in live {
            state.face.phase += 2;
            state.face.echo = state.face.echo.wrapping_add(state.face.stamp.into());
            self.commit(id, state);
        }
        outcome
    }

    fn commit(&mut self, id: AnyId, state: State) {
        let reached = self.on_server(|cx| typed!(G, id, |id| cx.with(id, |it, _| it.set(&state))));
        assert!(reached.is_ok(), "the server has lost {id:?}");
        self.model.thing(id).state = state;
    }

    /// The props that a client holds and is told of, or those of them that it takes for its own.
    pub fn held_by(&self, index: usize, own_only: bool) -> Vec<AnyId> {
        let world = self.machines[index].session.world();
        let mut ids = props_of::<G>(world);
        ids.retain(|&id| !world.is_frozen(id));
        ids.retain(|&id| !own_only || world.owner_of(id) == world.local_peer());
        ids
    }

    pub(super) fn scrawl(&mut self) -> Outcome {
        let (index, _) = self.pick_player()?;
        let mut own = self.held_by(index, true);
        own.retain(|id| id.typed::<G::Mote>().is_none());
        let (id, value) = (self.dice.pick(own)?, self.draw_deed());
        self.scrawl_on(index, id, value);
        DONE
    }

    /// A client writes a field that only the server may.
    pub(super) fn trespass(&mut self) -> Outcome {
        let (index, _) = self.pick_player()?;
        let held = self.held_by(index, false);
        let id = self.dice.pick(held)?;
        let session = &mut self.machines[index].session;
        let before = state_in::<G>(session.world(), id)?;
        let mut state = before.clone();
        state.face.echo ^= 1;
        typed!(G, id, |id| session.with(id, |it, _| it.set(&state))).ok()?;
        self.machines[index].has_trespassed = true;
        Some(self.check_put_back(index, id, before))
    }

    pub fn scrawl_on(&mut self, index: usize, id: AnyId, scrawl: u32) {
        let session = &mut self.machines[index].session;
        let reached = typed!(G, id, |id| session.with(id, |it, _| it.set(&State {
            scrawl,
            ..it.state()
        })));
        assert!(reached.is_ok(), "a client has lost {id:?}");
        if let Some(thing) = self.model.things.get_mut(&id) {
            thing.scrawls.insert(scrawl);
            let is_heard = thing.writer.is_some() && thing.writer == self.machines[index].peer;
            thing.last_write = is_heard.then_some(scrawl);
        }
    }
}

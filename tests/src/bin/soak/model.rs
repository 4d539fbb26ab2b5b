//! What the manual says that the server's world should be, in plain maps.
//!
//! It takes only names from Tickwire, such as ids, and asks it nothing.

pub mod post;
pub mod telling;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use tickwire::{AnyId, PeerId, Relevance};

use self::{
    post::{Floor, Post},
    telling::Visit,
};
use crate::game::{
    props::{Kind, State},
    runner::Gait,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    Live,
    /// It has despawned since the last send.
    Departed,
    /// It was placed by a layer that is still loaded, and despawned earlier.
    Grave,
}

pub struct Thing {
    pub kind: Kind,
    pub state: State,
    pub life: Life,
    pub owner: Option<PeerId>,
    pub spawned_for: Option<PeerId>,
    pub parent: Option<AnyId>,
    /// The layer that placed it, while that is loaded.
    pub layer: Option<&'static str>,
    /// Whether that layer was server-only.
    pub is_secret: bool,
    /// The newest number that had been drawn when its owner last changed.
    pub handed_at: u32,
    /// Each owner that it has had since the last send, but for the present one. And whether it is that new.
    pub former_owners: Vec<Option<PeerId>>,
    pub is_fresh: bool,
    /// Goes up whenever the state may have changed.
    pub revision: u32,
    /// Every value that anyone has written to `scrawl`.
    pub scrawls: BTreeSet<u32>,
    /// How often its owner's writes have been made void. The `writer` has had one taken since, and so
    /// knows of that.
    pub overrules: u32,
    pub writer: Option<PeerId>,
    pub last_write: Option<u32>,
    /// The numbers that were drawn for its own spawn and despawn, until they have been sent.
    pub born: Option<u32>,
    pub died: Option<u32>,
}

impl Thing {
    pub fn new(kind: Kind, state: State) -> Self {
        Self {
            kind,
            state,
            life: Life::Live,
            owner: None,
            former_owners: Vec::new(),
            is_fresh: true,
            spawned_for: None,
            parent: None,
            layer: None,
            is_secret: false,
            handed_at: 0,
            revision: 0,
            scrawls: BTreeSet::from([0]),
            overrules: 0,
            writer: None,
            last_write: None,
            born: None,
            died: None,
        }
    }

    pub fn overrule(&mut self) {
        (self.overrules, self.writer, self.last_write) = (self.overrules + 1, None, None);
    }
}

pub struct Player {
    /// Whether the rules have been applied for it. Until then the hysteresis keeps nothing.
    pub is_filtered: bool,
    pub is_present: bool,
    /// It has joined or resumed, and will be sent the world on the next send.
    pub is_arriving: bool,
    pub runner: AnyId,
    pub gait: Gait,
    /// Where it looks from, and the prop that this follows.
    pub eye: f32,
    pub watches: Option<AnyId>,
    /// The point that it has been given since the last send.
    pub next_eye: Option<f32>,
    pub overrides: BTreeMap<AnyId, Relevance>,
    /// The roots that passed the rules on the last send, and how long each has been out of sight.
    pub in_view: BTreeMap<AnyId, u8>,
    /// One for each connection that it has had.
    pub visits: Vec<Visit>,
    /// The numbers of the tokens that it may be sent.
    pub may_know: BTreeSet<u32>,
    /// The highest numbers that have taken effect on the server: of its reliable calls, and of its inputs,
    /// `with_input` calls and writes.
    pub newest_call: u32,
    pub newest_timed: u32,
}

impl Player {
    pub fn new(runner: AnyId) -> Self {
        Self {
            is_filtered: false,
            is_present: true,
            is_arriving: true,
            runner,
            gait: Gait::default(),
            eye: 0.0,
            watches: None,
            next_eye: None,
            overrides: BTreeMap::new(),
            in_view: BTreeMap::new(),
            visits: Vec::new(),
            may_know: BTreeSet::new(),
            newest_call: 0,
            newest_timed: 0,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Rules {
    pub radius: Option<f32>,
    /// If there is a test of sight.
    pub damping: Option<u8>,
}

pub struct Level {
    pub name: &'static str,
    pub is_secret: bool,
    pub is_on: bool,
}

#[derive(Default)]
pub struct Model {
    /// Whether the game has its `visible_if` conditions.
    pub is_veiled: bool,
    /// Whether a send has gone out under a radius.
    pub has_hidden: bool,
    /// Whether anything has been hideable, so that the server applies the rules.
    pub can_hide: bool,
    pub things: BTreeMap<AnyId, Thing>,
    /// Every id that a prop has had, and whether clients build it themselves, as part of a layer.
    pub ids: BTreeMap<AnyId, bool>,
    pub players: BTreeMap<PeerId, Player>,
    pub layers: Vec<Level>,
    /// The game's field, and what it was on each send.
    pub round: u32,
    pub rounds: BTreeMap<u64, u32>,
    /// When each player did what has this number.
    pub done_at: BTreeMap<u32, Duration>,
    pub rules: Rules,
    pub post: Post,
    /// Until there is one, nobody hears anyone.
    pub earshot: Option<f32>,
    /// Who spoke each token.
    pub speeches: BTreeMap<u32, PeerId>,
    /// The newest number drawn for a stamp, token, call, input or order.
    pub count: u32,
}

impl Model {
    pub fn draw(&mut self) -> u32 {
        self.count += 1;
        self.count
    }

    pub fn live(&self) -> impl Iterator<Item = (AnyId, &Thing)> {
        let live = self.things.iter().filter(|it| it.1.life == Life::Live);
        live.map(|(&id, thing)| (id, thing))
    }

    pub fn is_live(&self, id: AnyId) -> bool {
        (self.things.get(&id)).is_some_and(|it| it.life == Life::Live)
    }

    pub fn roster(&self) -> Vec<PeerId> {
        let present = self.players.iter().filter(|it| it.1.is_present);
        present.map(|it| *it.0).collect()
    }

    pub fn thing(&mut self, id: AnyId) -> &mut Thing {
        let thing = self.things.get_mut(&id).expect("the model has the prop");
        thing.revision += 1;
        thing
    }

    pub fn player(&mut self, peer: PeerId) -> &mut Player {
        self.players.get_mut(&peer).expect("the peer has joined")
    }

    pub fn root(&self, id: AnyId) -> AnyId {
        root(&self.things, id)
    }

    pub fn can_hear(&self, listener: PeerId, speaker: PeerId) -> bool {
        let place = |peer| match &self.players[&peer] {
            Player {
                watches: Some(id), ..
            } => self
                .things
                .get(id)
                .filter(|it| it.life != Life::Grave)
                .map(|it| it.state.x),
            player => player.next_eye.or(Some(player.eye)),
        };
        let distance = place(listener)
            .zip(place(speaker))
            .map(|(a, b)| (a - b).abs());
        listener != speaker
            && distance
                .zip(self.earshot)
                .is_some_and(|(it, most)| it <= most)
    }

    /// What a call on `id` that is made now must find.
    pub fn floor(&self, id: AnyId, named: Option<AnyId>) -> Floor {
        let Thing { state, owner, .. } = &self.things[&id];
        Floor {
            stamp: state.face.stamp,
            slow: state.slow,
            round: self.round,
            secret: owner.zip(state.face.secret.number()),
            gossip: state.face.gossip.number(),
            named: named.map(|id| (id, self.things[&id].state.face.stamp)),
            write: None,
        }
    }

    /// A live prop and its live descendants.
    fn rig(&self, top: AnyId) -> Vec<AnyId> {
        let parent = |id: &AnyId| self.things[id].parent;
        let is_under = |&id: &AnyId| std::iter::successors(Some(id), parent).any(|it| it == top);
        self.live().map(|it| it.0).filter(is_under).collect()
    }

    pub fn despawn(&mut self, id: AnyId) {
        for member in self.rig(id) {
            self.thing(member).life = Life::Departed;
        }
    }

    /// The same, when the game asks for just that.
    pub fn despawn_in_turn(&mut self, id: AnyId) {
        self.thing(id).died = Some(self.draw());
        self.despawn(id);
    }

    pub fn set_owner(&mut self, root: AnyId, owner: Option<PeerId>) {
        let count = self.count;
        for member in self.rig(root) {
            let thing = self.thing(member);
            if thing.owner != owner {
                thing.former_owners.push(thing.owner);
                (thing.owner, thing.handed_at) = (owner, count);
                thing.overrule();
            }
        }
    }

    /// What was spawned for a peer leaves with it, and what it was given returns to the server.
    pub fn part_with(&mut self, peer: PeerId) {
        self.player(peer).is_present = false;
        let roots = self.live().filter(|it| it.1.parent.is_none());
        let owned = roots.filter(|it| it.1.owner == Some(peer));
        let owned: Vec<_> = owned.map(|(id, it)| (id, it.spawned_for)).collect();
        for (id, spawned_for) in owned {
            if spawned_for == Some(peer) {
                self.despawn(id);
            } else {
                self.set_owner(id, None);
            }
        }
    }

    pub fn unload(&mut self, name: &str) {
        self.layers.retain(|it| it.name != name);
        let placed = self.things.iter().filter(|it| it.1.layer == Some(name));
        for id in placed.map(|it| *it.0).collect::<Vec<_>>() {
            self.despawn(id);
            self.thing(id).layer = None;
        }
        (self.things).retain(|_, it| it.life != Life::Grave || it.layer.is_some());
    }
}

fn root(things: &BTreeMap<AnyId, Thing>, id: AnyId) -> AnyId {
    let parent = things.get(&id).and_then(|it| it.parent);
    parent.map_or(id, |parent| root(things, parent))
}

//! What each send should tell each player, by the rules of `docs/guides/interest.md`.

use std::collections::{BTreeMap, BTreeSet};

use tickwire::{AnyId, PeerId, Relevance};

use super::{Life, Model, Player, Rules, Thing, root};
use crate::game::{
    note::{Hook, Token},
    props::{Face, Kind, State, bit},
};

/// All that one connection of a player should be told.
#[derive(Default)]
pub struct Visit {
    /// The tick on which it was sent the world.
    pub start: u64,
    pub stories: BTreeMap<AnyId, Story>,
    /// The authored props that it has been told have despawned.
    pub buried: BTreeSet<AnyId>,
}

/// What a visit should be told of one prop.
#[derive(Default)]
pub struct Story {
    /// Each face that it should be sent.
    pub faces: Vec<Told>,
    /// Its comings and goings.
    pub turns: Vec<Turn>,
    /// The tick on which it last came, unless it has gone since.
    pub since: Option<u64>,
    /// The ticks on which it became the player's, once for each time.
    pub gains: Vec<u64>,
    revision: u32,
}

#[derive(Debug)]
pub struct Told {
    pub tick: u64,
    pub face: Face,
    /// What the owner sees of that send if word that it is the owner is over a second late.
    pub as_observer: Option<Face>,
    /// Whether the player owned the prop until that send.
    pub is_parting: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Turn {
    pub hook: Hook,
    pub tick: u64,
    /// The newest of the story's faces by then.
    pub face: usize,
    /// Its place among the server's deeds, unless it only follows from the rules of interest.
    pub number: Option<u32>,
    /// The stamp of the prop's friend, if the player was told of that before this send and still is.
    pub friend: Option<u32>,
}

/// The test of sight: one place in five is in shadow.
pub fn is_lit(x: f32) -> bool {
    x as i32 % 5 != 2
}

impl Model {
    /// The server sends, to all but the peers that are `away`.
    pub fn send(&mut self, tick: u64, away: &[PeerId]) {
        self.can_hide |= self.is_veiled || self.things.values().any(|it| it.is_secret);
        for (&peer, player) in &mut self.players {
            if !player.is_present {
                continue;
            }
            let is_away = away.contains(&peer);
            let is_new = !is_away && std::mem::take(&mut player.is_arriving);
            if is_new {
                player.visits.push(Visit {
                    start: tick,
                    ..Visit::default()
                });
            }
            let send = Send {
                things: &self.things,
                rules: self.rules,
                is_veiled: self.is_veiled,
                peer,
                tick,
            };
            send.judge(player);
            player.is_filtered = self.can_hide;
            let reached = match is_away {
                true => send.in_view(player).collect(),
                false => send.tell(player, is_new),
            };
            self.post.address(
                &self.things,
                (peer, player),
                (tick, self.is_veiled),
                &reached,
            );
        }
        self.post.waiting.clear();
        self.has_hidden |= self.rules.radius.is_some();
        self.rounds.insert(tick, self.round);
        self.things.retain(|_, thing| {
            (thing.born, thing.died, thing.is_fresh) = (None, None, false);
            thing.former_owners.clear();
            if thing.life == Life::Departed {
                (thing.life, thing.owner) = (Life::Grave, None);
            }
            thing.life == Life::Live || (thing.layer.is_some() && !thing.is_secret)
        });
    }
}

/// One send to one peer.
struct Send<'a> {
    things: &'a BTreeMap<AnyId, Thing>,
    rules: Rules,
    is_veiled: bool,
    peer: PeerId,
    tick: u64,
}

impl Send<'_> {
    fn judge(&self, player: &mut Player) {
        let watched = player.watches.and_then(|id| self.things.get(&id));
        let watched = watched.filter(|it| it.life == Life::Live);
        let eye = player.next_eye.take().or(watched.map(|it| it.state.x));
        player.eye = eye.unwrap_or(player.eye);
        let roots = self.things.iter().filter(|it| it.1.parent.is_none());
        player.in_view = roots
            .filter_map(|(&id, thing)| Some((id, self.verdict(player, id, thing)?)))
            .collect();
    }

    /// For a root that the peer is told of: how many sends it has been out of sight.
    fn verdict(&self, player: &Player, id: AnyId, thing: &Thing) -> Option<u8> {
        let State { x, shunned, .. } = thing.state;
        // Whoever has an authored entity sees it go.
        let sees_it_go =
            thing.life != Life::Live && thing.layer.is_some() && player.in_view.contains_key(&id);
        let has_condition = self.is_veiled && thing.kind == Kind::Wagon && !sees_it_go;
        // What the rules showed on the last send may stay a tenth beyond the radius.
        let was_shown =
            player.is_filtered && player.in_view.get(&id).is_some_and(|&it| it != u8::MAX);
        let radius = (self.rules.radius).map(|it| if was_shown { it * 1.1 } else { it });
        match player.overrides.get(&id) {
            _ if thing.owner == Some(self.peer) => Some(u8::MAX),
            _ if thing.is_secret => None,
            _ if thing.kind == Kind::Flag => Some(0),
            Some(Relevance::Pinned) => Some(u8::MAX),
            Some(Relevance::Withheld) => None,
            _ if radius.is_some_and(|it| (x - player.eye).abs() > it) => None,
            _ if has_condition && shunned & bit(self.peer) != 0 => None,
            _ => match self.rules.damping {
                Some(damping) if !is_lit(x) => {
                    let unseen = player.in_view.get(&id)?;
                    (*unseen < damping).then(|| unseen + 1)
                }
                _ => Some(0),
            },
        }
    }

    /// The props that the player would have.
    fn in_view(&self, player: &Player) -> impl Iterator<Item = AnyId> {
        let ids = self.things.iter().filter(|it| it.1.life != Life::Grave);
        (ids.map(|it| *it.0)).filter(|&id| player.in_view.contains_key(&root(self.things, id)))
    }

    /// Adds to the stories, and returns the props that this send's calls can reach.
    fn tell(&self, player: &mut Player, is_new: bool) -> Vec<AnyId> {
        let staying: BTreeSet<AnyId> = self.in_view(player).collect();
        let visit = player.visits.last_mut().expect("it has been introduced");
        let mut reached = Vec::new();
        for (&id, thing) in self.things {
            let root = root(self.things, id);
            if !player.in_view.contains_key(&root) {
                if let Some(story) = visit.stories.get_mut(&id).filter(|it| it.since.is_some()) {
                    story.turn(Hook::Vanish, self.tick, None, None);
                }
                continue;
            }
            if thing.life != Life::Live && thing.layer.is_some() {
                visit.buried.insert(id);
            }
            if thing.life == Life::Grave || (is_new && thing.life == Life::Departed) {
                continue;
            }
            reached.push(id);
            let friend = thing.state.face.friend.filter(|friend| {
                let since = visit.stories.get(friend).and_then(|it| it.since);
                since.is_some_and(|since| since < self.tick)
                    && staying.contains(friend)
                    && self.things[friend].life == Life::Live
            });
            let friend = friend.map(|it| self.things[&it].state.face.stamp);
            let story = visit.stories.entry(id).or_default();
            if story.since.is_none() || story.revision != thing.revision {
                let face = thing.face_for(self.peer, self.is_veiled);
                let tokens = [&face.label, &face.secret, &face.gossip];
                (player.may_know).extend(tokens.into_iter().filter_map(Token::number));
                let is_owner = thing.owner == Some(self.peer);
                let as_observer = is_owner.then(|| thing.observed_by(self.peer, self.is_veiled));
                story.faces.push(Told {
                    tick: self.tick,
                    face,
                    as_observer,
                    is_parting: !is_owner && thing.former_owners.first() == Some(&Some(self.peer)),
                });
                story.revision = thing.revision;
            }
            // One that comes into view has only its last owner, and one that was there keeps its first.
            let skipped = match story.since {
                Some(_) => 1,
                None if thing.is_fresh && !is_new => 0,
                None => thing.former_owners.len(),
            };
            let owners = thing
                .former_owners
                .iter()
                .chain([&thing.owner])
                .skip(skipped);
            (story.gains).extend(
                owners
                    .filter(|it| **it == Some(self.peer))
                    .map(|_| self.tick),
            );
            if story.since.is_none() {
                story.turn(
                    Hook::Spawn,
                    self.tick,
                    thing.born.filter(|_| !is_new),
                    friend,
                );
            }
            if thing.life == Life::Departed {
                story.turn(Hook::Despawn, self.tick, thing.died, friend);
            }
        }
        reached
    }
}

impl Story {
    fn turn(&mut self, hook: Hook, tick: u64, number: Option<u32>, friend: Option<u32>) {
        let face = self.faces.len() - 1;
        self.turns.push(Turn {
            hook,
            tick,
            face,
            number,
            friend,
        });
        self.since = (hook == Hook::Spawn).then_some(tick);
    }
}

impl Thing {
    /// Its face, with defaults in the fields that `peer` may not know.
    pub fn face_for(&self, peer: PeerId, is_veiled: bool) -> Face {
        if self.owner == Some(peer) {
            self.state.face.clone()
        } else {
            self.observed_by(peer, is_veiled)
        }
    }

    fn observed_by(&self, peer: PeerId, is_veiled: bool) -> Face {
        let mut face = self.state.face.clone();
        face.secret = Token::default();
        if is_veiled && self.state.circle & bit(peer) == 0 {
            face.gossip = Token::default();
        }
        face
    }
}

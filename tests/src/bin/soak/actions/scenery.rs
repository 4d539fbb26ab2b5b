//! Layers, and the rules of who is told what.

use tickwire::{Viewpoint, prelude::*};

use super::{DONE, Outcome, props::WIDTH};
use crate::{
    game::{
        Fair, PLACES,
        note::Note,
        props::{Kind, State},
    },
    model::{Level, Rules, Thing, telling::is_lit},
    play::Soak,
    tally::Action,
};

const LAYERS: [&str; 3] = ["green", "square", "lane"];

impl<G: Fair> Soak<'_, G> {
    pub(super) fn set_interest(&mut self) -> Outcome {
        let rules = Rules {
            radius: self.dice.of([None, Some(8.5), Some(20.5)]),
            damping: (self.dice.of([None, Some(0), Some(3)])).filter(|_| G::IS_VEILED),
        };
        let mut interest = Interest::new();
        if let Some(radius) = rules.radius {
            interest = interest.radius(radius);
        }
        if let Some(sends) = rules.damping {
            interest = interest.sight_test(|_, line| is_lit(line.to.x));
            interest = interest.sight_damping(sends);
        }
        self.on_server(|cx| cx.set_interest(interest));
        self.model.rules = rules;
        self.model.can_hide = true;
        DONE
    }

    pub(super) fn set_viewpoint(&mut self) -> Outcome {
        let (peer, x) = (self.pick_peer()?, self.dice.below(WIDTH) as f32);
        // A server that hides nothing yet does not follow viewpoints, and so cannot keep the last.
        let can_follow =
            G::IS_VEILED || (self.model.has_hidden && self.model.rules.radius.is_some());
        let watched = (self.pick_prop(|_| true)).filter(|_| can_follow && self.dice.one_in(2));
        let viewpoint = watched.map_or(Viewpoint::Point(Vec3::X * x), Viewpoint::Entity);
        self.on_server(|cx| cx.set_viewpoint(peer, viewpoint));
        let player = self.model.player(peer);
        (player.watches, player.next_eye) = (watched, watched.is_none().then_some(x));
        DONE
    }

    pub(super) fn set_relevance(&mut self) -> Outcome {
        let (peer, id) = (self.pick_peer()?, self.pick_prop(|_| true)?);
        let all = [Relevance::Withheld, Relevance::ByRules, Relevance::Pinned];
        let (relevance, root) = (self.dice.of(all), self.model.root(id));
        self.on_server(|cx| cx.set_relevance(peer, id, relevance));
        self.model.can_hide |= relevance == Relevance::Withheld;
        self.model.player(peer).overrides.insert(root, relevance);
        DONE
    }

    pub(super) fn load(&mut self, action: Action) -> Outcome {
        let (name, offset) = (self.dice.of(LAYERS), self.dice.of([0.0, 0.0, 7.0, 1000.0]));
        let is_secret = action == Action::LoadSecretLayer;
        let mut layer = Layer::new(name).at(Vec3::X * offset);
        if is_secret {
            layer = layer.server_only();
        }
        if action == Action::LoadScene {
            self.on_server(|cx| cx.load_scene([layer]));
            LAYERS.iter().for_each(|name| self.model.unload(name));
        } else {
            self.on_server(|cx| cx.load_layer(layer));
            self.model.unload(name);
        }
        self.model.layers.push(Level {
            name,
            is_secret,
            is_on: true,
        });
        let notes: Vec<Note> = self.machines[0].session.drain_server().collect();
        let [Note::Loaded(ids)] = notes[..] else {
            panic!("loading a layer gave {notes:?}");
        };
        let kinds = [Kind::Wagon, Kind::Flag, Kind::Mote];
        let mut placed = ids.into_iter().zip(kinds).zip(PLACES);
        Some(placed.try_for_each(|((id, kind), x)| {
            let mut thing = Thing::new(kind, State::default());
            (thing.state.x, thing.layer, thing.is_secret) = (x + offset, Some(name), is_secret);
            self.adopt(id, thing)
        }))
    }

    pub(super) fn unload(&mut self) -> Outcome {
        let name = self.dice.pick(&self.model.layers)?.name;
        self.on_server(|cx| cx.unload_layer(name));
        self.model.unload(name);
        DONE
    }

    pub(super) fn switch(&mut self) -> Outcome {
        let level = self.dice.pick(&mut self.model.layers)?;
        level.is_on ^= true;
        let (name, is_on) = (level.name, level.is_on);
        self.on_server(|cx| cx.switch_layer(name, is_on));
        DONE
    }
}

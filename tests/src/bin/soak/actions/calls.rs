//! Calls and messages, in every direction.

use std::collections::BTreeMap;

use tickwire::{AnyId, MessageKind, PeerId, To};

use super::{DONE, Outcome};
use crate::{
    checks::replies::Request,
    game::{
        Fair,
        note::Token,
        props::{Prop, Route, typed},
    },
    model::post::{Due, Floor, Item, Party, Way, letter},
    play::Soak,
};

impl<G: Fair> Soak<'_, G> {
    fn pick_route<const N: usize>(&mut self, routes: [Route; N]) -> Route {
        let any = self.dice.of(routes);
        self.dice.of([any, routes[self.favourite % N]])
    }

    pub(super) fn call_clients(&mut self) -> Outcome {
        let (id, route) = (self.pick_prop(|_| true)?, self.pick_route(Route::DOWN));
        let (owner, mut peers) = (self.model.things[&id].owner, self.model.roster());
        if matches!(route, Route::Peers | Route::OtherPeersSide) {
            peers.retain(|_| !self.dice.one_in(3));
        }
        let named = self.pick_prop(|_| true).filter(|_| !self.dice.one_in(3));
        let number = self.call_from_server(id, route, &peers, named);
        match route {
            Route::Owner | Route::OwnerSequenced => peers.retain(|&it| Some(it) == owner),
            Route::OthersUnreliable | Route::OtherPeersSide => {
                peers.retain(|&it| Some(it) != owner)
            }
            _ => {}
        }
        self.list(number, Way::Call(route, id), None, &[]);
        let floor = self.model.floor(id, named);
        self.model
            .post
            .items
            .entry(number)
            .and_modify(|it| it.floor = floor);
        self.model.post.waiting.push((number, id, peers));
        DONE
    }

    /// The server's own code calls an RPC that goes to the server, as a bot does.
    pub(super) fn call_self(&mut self) -> Outcome {
        let (id, route) = (self.pick_prop(|_| true)?, self.pick_route(Route::UP));
        let number = self.call_from_server(id, route, &[], None);
        self.list(number, Way::Call(route, id), None, &[None]);
        DONE
    }

    fn call_from_server(
        &mut self,
        id: AnyId,
        route: Route,
        peers: &[PeerId],
        named: Option<AnyId>,
    ) -> u32 {
        let number = self.model.draw();
        let token = Token::new(number);
        let reached = self.on_server(|cx| {
            typed!(G, id, |id| cx
                .with(id, |it, cx| it.call(cx, route, peers, token, named)))
        });
        assert!(reached.is_ok(), "the server has lost {id:?}");
        number
    }

    /// A client calls on a prop that it holds, which the server may have despawned or moved.
    pub(super) fn call_server(&mut self) -> Outcome {
        let ((index, _), route) = (self.pick_caller()?, self.pick_route(Route::UP));
        let held = self.held_by(index, route.needs_owner());
        let (id, number) = (self.dice.pick(held)?, self.draw_deed());
        let (session, token) = (&mut self.machines[index].session, Token::new(number));
        let reached = typed!(G, id, |id| session.with(id, |it, cx| it.call(
            cx,
            route,
            &[],
            token,
            None
        )));
        let reply = reached.unwrap_or_else(|_| panic!("a client has lost {id:?}"));
        (self.requests).extend(reply.map(|reply| Request {
            index,
            id,
            number,
            reply,
        }));
        self.list(number, Way::Call(route, id), Some(index), &[None]);
        let thing = self
            .model
            .things
            .get(&id)
            .filter(|it| it.writer == self.machines[index].peer);
        let write = thing.and_then(|it| Some((it.last_write?, it.overrules)));
        self.model
            .post
            .items
            .entry(number)
            .and_modify(|it| it.floor.write = write);
        DONE
    }

    pub(super) fn post(&mut self, is_from_a_client: bool) -> Outcome {
        use MessageKind::*;
        let kind = self.dice.of([Unreliable, Reliable, Reliable, Bulk]);
        let (peer, length) = (
            self.pick_peer()?,
            self.dice.of([4, 4, 100, 100, 2500, 20_000]),
        );
        let sender = match is_from_a_client {
            true => Some(self.pick_caller()?),
            false => None,
        };
        let to = match sender {
            Some((_, own)) if own == peer || self.dice.one_in(2) => To::Server,
            // A client's `All` is whoever is on the roster when its message gets to the server.
            None if self.dice.one_in(4) => To::All,
            _ => To::Peer(peer),
        };
        let number = self.draw_deed();
        let bytes = letter(number, length);
        let sent = match sender {
            Some((index, _)) => self.machines[index].session.send(to, kind, bytes),
            None => self.on_server(|cx| cx.send(to, kind, bytes)),
        };
        sent.ok()?;
        let parties = match to {
            To::Server => vec![None],
            To::Peer(peer) => vec![Some(peer)],
            _ => self.model.roster().into_iter().map(Some).collect(),
        };
        let index = sender.map(|it| it.0);
        self.list(number, Way::Message(kind, length), index, &parties);
        DONE
    }

    /// Lists what the player of a machine has sent, or else the server.
    fn list(&mut self, number: u32, way: Way, sender: Option<usize>, to: &[Party]) {
        let sender = sender.map(|index| &self.machines[index]);
        let due = Due {
            tick: self.server_tick(),
            ..Due::default()
        };
        let from = sender.and_then(|it| it.peer);
        let is_awaited = |it: &Item| {
            matches!(it.way, Way::Message(MessageKind::Bulk, _))
                && it.from == from
                && it.to.values().any(|due| !due.has_run)
        };
        let item = Item {
            way,
            from,
            floor: Floor::default(),
            follows_bulk: from.is_some() && self.model.post.items.values().any(is_awaited),
            to: BTreeMap::from_iter(to.iter().map(|&party| (party, due))),
        };
        self.model.post.items.insert(number, item);
    }
}

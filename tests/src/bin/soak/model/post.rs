//! Every call and message that has been sent, and who should get it.

use std::collections::BTreeMap;

use tickwire::{AnyId, MessageKind, PeerId};

use super::{Life, Player, Thing};
use crate::{
    dice::Dice,
    game::{note::Token, props::Route},
};

/// A player, or else the server.
pub type Party = Option<PeerId>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Call(Route, AnyId),
    /// With its length.
    Message(MessageKind, usize),
}

/// What one sender sends in a lane keeps its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    Main,
    Side,
    Sequenced,
    Input,
    Letters,
}

impl Way {
    pub fn lane(self) -> Option<Lane> {
        use Route::*;
        match self {
            Self::Call(Observers | Owner | Peers | Server, _) => Some(Lane::Main),
            Self::Call(ObserversSide | OtherPeersSide | ServerSide, _) => Some(Lane::Side),
            Self::Call(ObserversSequenced | OwnerSequenced | ServerSequenced, _) => {
                Some(Lane::Sequenced)
            }
            Self::Call(WithInput, _) => Some(Lane::Input),
            Self::Call(OthersUnreliable | ServerUnreliable, _) => None,
            Self::Message(MessageKind::Bulk, _) => Some(Lane::Main),
            Self::Message(MessageKind::Reliable, _) => Some(Lane::Letters),
            Self::Message(..) => None,
        }
    }
}

pub struct Item {
    pub way: Way,
    pub from: Party,
    pub floor: Floor,
    /// Whether its sender had a bulk message under way.
    pub follows_bulk: bool,
    pub to: BTreeMap<Party, Due>,
}

/// The state that a call's sender left. Each number only grows, so a handler must find it or more.
#[derive(Clone, Copy, Debug, Default)]
pub struct Floor {
    pub stamp: u32,
    pub slow: u32,
    pub round: u32,
    /// The prop's secret, and who owned it.
    pub secret: Option<(PeerId, u32)>,
    pub gossip: Option<u32>,
    /// The prop that the call names, and its stamp.
    pub named: Option<(AnyId, u32)>,
    /// For a client's call: its last write to the prop, and the prop's count of overrules then.
    pub write: Option<(u32, u32)>,
}

/// One recipient of an item.
#[derive(Clone, Copy, Default)]
pub struct Due {
    /// The send that carried a call of the server's, or would have. For a message, when it was made.
    pub tick: u64,
    /// Whether the player had the prop that the call names, and owned the call's own, after that send.
    pub has_named: bool,
    pub is_owner: bool,
    pub has_run: bool,
}

#[derive(Default)]
pub struct Post {
    /// By the number of the token.
    pub items: BTreeMap<u32, Item>,
    /// The server's calls since the last send: the number, the prop, and the peers that it names.
    pub waiting: Vec<(u32, AnyId, Vec<PeerId>)>,
}

impl Post {
    /// A waiting call goes to a peer that it names, if that peer has its prop.
    pub(super) fn address(
        &mut self,
        things: &BTreeMap<AnyId, Thing>,
        (peer, player): (PeerId, &mut Player),
        (tick, is_veiled): (u64, bool),
        has: &[AnyId],
    ) {
        for (number, id, peers) in &self.waiting {
            if peers.contains(&peer) && has.contains(id) {
                let item = self
                    .items
                    .get_mut(number)
                    .expect("a waiting call is listed");
                let is_kept = |id: AnyId| has.contains(&id) && things[&id].life == Life::Live;
                // One who has only just lost the prop is sent what was theirs when the call was made,
                // unless it spawned in this send.
                let thing = &things[id];
                let secret = item.floor.secret.filter(|it| it.0 == peer);
                let was_owner =
                    secret.is_some() && thing.former_owners.first() == Some(&Some(peer));
                if was_owner {
                    (player.may_know)
                        .extend(secret.map(|it| it.1).into_iter().chain(item.floor.gossip));
                }
                // One who is away may be sent these props as they are now, to stand in for calls.
                let named = item
                    .floor
                    .named
                    .map(|it| it.0)
                    .filter(|it| has.contains(it));
                for face in named
                    .iter()
                    .chain([id])
                    .map(|it| things[it].face_for(peer, is_veiled))
                {
                    (player.may_know)
                        .extend([face.label, face.gossip].iter().filter_map(Token::number));
                }
                // A gain and a loss within one send bring no fields, to its first owner either.
                let has_regained = thing
                    .former_owners
                    .iter()
                    .skip(1)
                    .any(|&it| it == Some(peer));
                let due = Due {
                    tick,
                    has_named: item.floor.named.is_some_and(|it| is_kept(it.0)),
                    is_owner: things[id].owner == Some(peer)
                        || (was_owner && !thing.is_fresh && !has_regained),
                    has_run: false,
                };
                item.to.insert(Some(peer), due);
                player.may_know.insert(*number);
            }
        }
    }
}

/// The bytes of a message: its number, and then noise that follows from that.
pub fn letter(number: u32, length: usize) -> Vec<u8> {
    let mut bytes = Dice(number.into()).bytes(length);
    bytes[..4].copy_from_slice(&number.to_le_bytes());
    bytes
}

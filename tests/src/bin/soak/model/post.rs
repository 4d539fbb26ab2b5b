//! Every call and message that has been sent, and who should get it.

use std::collections::BTreeMap;

use tickwire::{AnyId, MessageKind, PeerId};

use super::Player;
use crate::{dice::Dice, game::props::Route};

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
    /// The start of the sending player's visit.
    pub visit: Option<u64>,
    pub to: BTreeMap<Party, Due>,
}

/// One recipient of an item.
#[derive(Clone, Copy, Default)]
pub struct Due {
    /// The start of the visit that it goes to, if that is a player's and known.
    pub visit: Option<u64>,
    /// The send that carried a call of the server's.
    pub tick: u64,
    pub has_run: bool,
}

#[derive(Default)]
pub struct Post {
    /// By the number of the token.
    pub items: BTreeMap<u32, Item>,
    /// The server's calls since the last send: the number, the prop, and the peers that it names.
    pub waiting: Vec<(u32, AnyId, Vec<PeerId>)>,
    /// Whether there may have been a bulk message, which holds some events back and not others.
    pub has_bulk: bool,
}

impl Post {
    /// A waiting call goes to a peer that it names, if that peer has its prop.
    pub(super) fn address(&mut self, peer: PeerId, player: &mut Player, tick: u64, has: &[AnyId]) {
        for (number, id, peers) in &self.waiting {
            if peers.contains(&peer) && has.contains(id) {
                let due = Due {
                    visit: player.visit(),
                    tick,
                    has_run: false,
                };
                let item = self
                    .items
                    .get_mut(number)
                    .expect("a waiting call is listed");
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

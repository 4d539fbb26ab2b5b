//! The user's names are those of generated locals, of the prelude, and of keywords.

#![allow(missing_docs)]

use tickwire::{ClientCx, PeerId, ServerCx, net_game};

pub struct Ok;
pub struct Err;
pub struct Some;
pub struct None;
pub struct Result;
pub struct Option;
pub struct Vec;
pub trait Default {}
pub trait IntoIterator {}
pub trait Send {}
pub trait ToString {}
mod diagnostic {}
mod std {}
mod core {}

#[derive(tickwire::Wire)]
#[tickwire::rollback]
pub enum Shape<T> {
    Packer { packer: T, types: u8 },
    Saver(u8, u8),
}

#[net_game]
struct Registry {
    #[replicated(on_change = r#move)]
    row: String,
    #[replicated(on_change = r#move)]
    cx: String,
    #[replicated(on_change = r#move)]
    r#type: String,
    #[server_only]
    r#in: u8,
    fields: u8,
    #[replicated]
    shape: Shape<u8>,
}

#[net_game]
impl Registry {
    fn r#move(&mut self, _: &mut ClientCx<Self>, old: &str, new: &str) {
        self.fields += u8::from(old == new);
    }

    #[rpc(to = Peers)]
    fn r#loop(&mut self, _: &mut ClientCx<Self>, cx: u8, this: u8, arguments: u8, peers: u8) {
        self.fields = cx + this + arguments + peers;
    }

    #[on(peer_joined)]
    fn methods(&mut self, this: &mut ServerCx<Self>, cx: PeerId) {
        self.r#loop(this, [cx], self.r#in, 2, 3, 4);
    }
}

#[test]
fn registers() {
    <Registry as tickwire::Game>::register();
}

//! A game in which each peer walks a scout, and the server notes who comes and goes.

use tickwire::prelude::*;

#[net_game(schema = "camp.toml")]
#[derive(Default)]
pub struct Camp {
    #[replicated]
    pub notice: String,
}

#[net_game]
impl Camp {
    #[on(peer_joined)]
    fn welcome(&mut self, cx: &mut ServerCx<Self>, peer: PeerId) {
        let note = format!("joined {:?}", cx.identity(peer).unwrap());
        cx.emit(note);
        cx.spawn_for(peer, Scout::default());
    }

    #[on(peer_left)]
    fn see_off(&mut self, cx: &mut ServerCx<Self>, peer: PeerId) {
        let note = format!("left {:?}", cx.identity(peer).unwrap());
        cx.emit(note);
    }

    #[rpc(to = Server, require_owner = false)]
    pub fn post(&mut self, _cx: &mut ServerCx<Self>, notice: String) {
        self.notice = notice;
    }
}

#[derive(Wire, Clone, Default, PartialEq, Debug)]
pub struct Stride(pub u8);

#[net_entity]
#[derive(Default)]
pub struct Scout {
    #[predicted]
    pub walked: u32,
    #[replicated(to = Owner)]
    pub rations: u8,
}

#[net_entity]
impl Scout {
    #[predicted]
    fn walk(&mut self, _cx: &mut Cx<Self>, input: &Stride) {
        self.walked += u32::from(input.0);
    }
}

#[net_entity]
pub struct Tent {
    #[replicated]
    pub size: u8,
    #[replicated(to = Owner)]
    pub stores: u8,
}

use tickwire::{prelude::*, testing::Sim};

// The game is the one entity that every session has.
#[net_game(schema = "doc-examples/house.toml")]
pub struct House;

#[net_game]
impl House {
    #[on(peer_joined)]
    fn welcome(&mut self, cx: &mut ServerCx<Self>, peer: PeerId) {
        cx.spawn_for(peer, Player::default());
    }
}

#[net_entity]
#[derive(Default)]
pub struct Door {
    #[replicated]
    open: bool,
    #[server_only]
    #[save]
    uses: u32,
}

#[net_entity]
impl Door {
    // A client calls it, and its body runs on the server.
    #[rpc(to = Server, require_owner = false)]
    fn toggle(&mut self, _cx: &mut ServerCx<Self>) {
        self.open = !self.open;
        self.uses += 1;
    }
}

#[derive(Wire, Default)]
pub struct Controls {
    speed: f32,
}

#[net_entity]
#[derive(Default)]
pub struct Player {
    // Its owner predicts it, and the others see it blended between updates.
    #[predicted(interpolate)]
    x: f32,
}

#[net_entity]
impl Player {
    // It runs on every tick, on the server and on the owner.
    #[predicted]
    fn walk(&mut self, cx: &mut Cx<Self>, input: &Controls) {
        self.x += input.speed * cx.dt();
    }
}

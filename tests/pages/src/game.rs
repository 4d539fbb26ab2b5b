//! A game with one of each thing that must work in a page.

use tickwire::prelude::*;

#[net_game(schema = "net.toml")]
#[derive(Default)]
pub struct Fete {
    #[replicated]
    pub rings: u32,
}

/// The bell was heard.
pub struct Rung;

/// A message has come back, whole or not.
pub struct Echo(pub bool);

/// It is far larger than a packet, and than a stream's window.
pub fn letter() -> Vec<u8> {
    (0..300_000).map(|it| (it % 251) as u8).collect()
}

#[net_game]
impl Fete {
    #[on(spawn)]
    fn open(&mut self, cx: &mut ServerCx<Self>) {
        cx.spawn(Cloud::default());
    }

    #[on(peer_joined)]
    fn welcome(&mut self, cx: &mut ServerCx<Self>, peer: PeerId) {
        let is_verified = matches!(cx.identity(peer), Some(tickwire::Identity::Verified(_)));
        cx.spawn_for(
            peer,
            Walker {
                steps: 0,
                is_verified,
            },
        );
    }

    #[on(message)]
    fn read(&mut self, cx: &mut Cx<Self>, message: &Message) {
        match message.sender() {
            Some(peer) => drop(cx.send(To::Peer(peer), MessageKind::Bulk, message.bytes())),
            None => cx.emit(Echo(message.bytes() == letter())),
        }
    }

    #[rpc(to = Server, require_owner = false)]
    pub fn ring(&mut self, cx: &mut ServerCx<Self>) -> u32 {
        self.rings += 1;
        self.hear(cx);
        self.rings
    }

    #[rpc(to = Observers)]
    fn hear(&mut self, cx: &mut ClientCx<Self>) {
        cx.emit(Rung);
    }

    #[rpc(to = Server, require_owner = false)]
    pub fn challenge(&mut self, cx: &mut ServerCx<Self>) {
        let players = cx.peers();
        let _ = cx.start_match(Tug::default(), &players, MatchConfig::rollback());
    }
}

#[derive(Wire, Clone, Default, PartialEq, Debug)]
pub struct Stride(pub u8);

#[net_entity]
pub struct Walker {
    #[predicted]
    pub steps: u32,
    #[replicated]
    pub is_verified: bool,
}

#[net_entity]
impl Walker {
    #[predicted]
    fn walk(&mut self, _: &mut Cx<Self>, input: &Stride) {
        self.steps += u32::from(input.0);
    }
}

/// It moves by whole numbers.
#[net_entity]
#[derive(Default)]
pub struct Cloud {
    #[replicated(interpolate)]
    pub x: f32,
}

#[net_entity]
impl Cloud {
    #[on(tick)]
    fn drift(&mut self, _: &mut ServerCx<Self>) {
        self.x += 1.0;
    }
}

#[rollback]
#[derive(Default)]
pub struct Tug {
    rope: f32,
    frames: u32,
}

#[rollback]
impl Tug {
    #[on(frame)]
    fn pull(&mut self, cx: &mut MatchCx, inputs: &Inputs<Stride>) {
        for (slot, stride) in inputs.iter() {
            self.rope = self.rope * 0.97 + f32::from(stride.0) * (slot.index() as f32 - 0.3);
        }
        self.frames += 1;
        if self.frames == 90 {
            cx.finish(Outcome::Draw);
        }
    }
}

use std::{cell::Cell, collections::BTreeMap};

use tickwire::{
    Transform,
    codec::{Ranged, Serde},
    prelude::*,
};

thread_local! {
    /// How often this thread has serialized a `Counted`.
    pub static PACKS: Cell<usize> = const { Cell::new(0) };
}

#[derive(Wire, Default)]
pub struct Controls {
    #[wire(range = -1.0..=1.0, bits = 8)]
    pub walk: f32,
    pub fire: Button,
}

#[net_game(schema = "tests/features/reflect/net.toml")]
#[derive(Default)]
pub struct Yard {
    #[replicated]
    pub prices: BTreeMap<String, u8>,
}

#[net_game]
impl Yard {
    #[on(peer_joined)]
    fn admit(&mut self, cx: &mut ServerCx<Self>, peer: PeerId) {
        cx.spawn_for(peer, Hero::default());
    }

    #[rpc(to = Server, require_owner = false)]
    fn stock(
        &mut self,
        _cx: &mut ServerCx<Self>,
        prices: BTreeMap<String, u8>,
        nothing: Vec<()>,
        hero: Option<Id<Hero>>,
    ) -> u32 {
        self.prices = prices;
        nothing.len() as u32 + u32::from(hero.is_some())
    }
}

#[net_part]
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Health {
    #[replicated]
    pub points: u8,
}

#[net_part]
impl Health {
    #[rpc(to = Server)]
    fn heal(&mut self, cx: &mut ServerCx<Self>, by: u8) {
        self.points += by;
        self.healed(cx, by);
    }

    #[rpc(to = Observers)]
    fn healed(&mut self, _cx: &mut ClientCx<Self>, by: u8) {
        let _ = by;
    }
}

#[net_entity]
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hero {
    #[part]
    pub body: Transform,
    #[part]
    pub health: Health,
    #[replicated(from = Owner, codec = Ranged::whole(0.0, 10.0), interpolate)]
    pub mood: f32,
}

#[net_entity]
impl Hero {
    #[predicted]
    fn walk(&mut self, cx: &mut Cx<Self>, input: &Controls) {
        self.body.position.x += input.walk * cx.dt();
        if input.fire.was_pressed() {
            cx.spawn_predicted(Dart::default());
        }
    }

    #[rpc(to = Server)]
    fn nap(
        &mut self,
        _cx: &mut ServerCx<Self>,
        time: std::time::Duration,
        #[wire(codec = Serde)] dream: Vec<String>,
    ) {
        let _ = (time, dream);
    }

    #[rpc(to = Server, with_input)]
    fn boast(
        &mut self,
        _cx: &mut ServerCx<Self>,
        #[wire(range = 0.0..=1.0, bits = 2)] pride: f32,
    ) -> (f32, f32) {
        (self.mood, pride)
    }
}

#[net_entity]
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dart {
    #[predicted]
    pub age: u8,
}

#[net_entity]
impl Dart {
    #[predicted]
    fn fly(&mut self, cx: &mut Cx<Self>) {
        self.age += 1;
        if self.age == 40 {
            cx.despawn_predicted();
        }
    }
}

/// Its codec is far coarser than its motion on a screen.
#[net_entity]
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Crate {
    #[replicated(codec = Ranged::whole(-1000.0, 1000.0), interpolate, position)]
    pub place: Vec2,
    #[replicated(rotation)]
    pub angle: f32,
    #[replicated(codec = Ranged::with_step(0.0, 1e9, 0.25))]
    pub weight: f64,
}

#[derive(Default, serde::Deserialize)]
pub struct Counted(u8);

impl serde::Serialize for Counted {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        PACKS.set(PACKS.get() + 1);
        serializer.serialize_newtype_struct("Counted", &self.0)
    }
}

#[net_entity]
#[derive(Default)]
pub struct Diary {
    #[replicated(codec = Serde)]
    pub counted: Counted,
    #[replicated]
    pub page: u8,
}

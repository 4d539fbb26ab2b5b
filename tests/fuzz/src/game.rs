//! A game with every kind of field, call and match state. Its handlers take any value in their stride,
//! so that a panic is Tickwire's.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, VecDeque},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use tickwire::{codec::Serde, prelude::*, rollback::Random};

#[net_game(schema = "net.toml")]
#[derive(Default)]
pub struct Carnival {
    #[replicated]
    pub day: u32,
}

#[net_game]
impl Carnival {
    #[on(peer_joined)]
    fn welcome(&mut self, cx: &mut ServerCx<Self>, peer: PeerId) {
        let player = cx.spawn_for(peer, Player::default());
        cx.predict(player, tickwire::Predict::Always);
    }

    #[on(layer_loaded)]
    fn furnish(&mut self, cx: &mut Cx<Self>, layer: &LayerLoad) {
        cx.place_slot(layer, Booth::at(1.0));
        cx.place(layer, Booth::at(90.0));
    }

    #[on(message)]
    fn open(&mut self, _cx: &mut Cx<Self>, message: &Message) {
        drop(message.decode::<Foreign>());
    }

    #[rpc(to = Server, require_owner = false)]
    pub fn set_day(&mut self, _cx: &mut ServerCx<Self>, day: u32) {
        self.day = day;
    }

    #[rpc(to = Observers, channel = Post)]
    pub fn announce(&mut self, _cx: &mut ClientCx<Self>, _prizes: Vec<Prize>) {}

    #[rpc(to = Peers, channel = Unreliable)]
    pub fn whisper(&mut self, _cx: &mut ClientCx<Self>, _text: String) {}
}

#[derive(Wire, Clone, Default)]
pub struct Controls {
    #[wire(range = -1.0..=1.0, bits = 8, shared)]
    pub walk: Vec2,
    #[wire(codec = codecs::Heading)]
    pub yaw: f32,
    pub pace: f32,
    #[wire(shared)]
    pub launch: Button,
    pub keys: Vec<(u8, Button)>,
}

#[derive(Wire, Clone, Default, PartialEq, Debug)]
pub enum Prize {
    #[default]
    Nothing,
    Coins(u16),
    Toy {
        name: String,
        size: f64,
    },
    Hamper(Vec<Prize>),
    Wrapped(Box<Prize>),
}

impl Prize {
    pub fn sample() -> Self {
        let (name, size) = ("bear".to_owned(), 0.3);
        let toy = Self::Wrapped(Box::new(Self::Toy { name, size }));
        Self::Hamper(vec![Self::Nothing, Self::Coins(300), toy])
    }
}

#[derive(Serialize, Deserialize, Clone, Default, PartialEq, Debug)]
pub enum Foreign {
    #[default]
    Unit,
    Numbers(u64, i16, f32, char, bool),
    Map(BTreeMap<String, Option<Foreign>>),
    List(Vec<Foreign>),
}

impl Foreign {
    pub fn sample() -> Self {
        let map = [("key".to_owned(), Some(Self::Unit))].into();
        Self::List(vec![Self::Numbers(7, -2, 0.5, 'é', true), Self::Map(map)])
    }
}

#[derive(Wire, Clone, Default, PartialEq, Debug)]
pub struct Hoard {
    pub numbers: (i8, i16, u64, i128, f32, char, usize, Duration),
    pub prizes: VecDeque<Prize>,
    pub scores: BTreeMap<String, Option<i32>>,
    pub hashed: HashMap<u8, ()>,
    pub tags: BTreeSet<u16>,
    pub grid: [[bool; 3]; 2],
    #[wire(codec = Serde)]
    pub foreign: Foreign,
    #[wire(codec = codecs::Tilt)]
    pub tilt: Quat,
    pub booth: Option<Id<Booth>>,
}

impl Hoard {
    pub fn sample() -> Self {
        Self {
            numbers: (-1, 300, 1 << 40, -5, 0.1, 'x', 9, Duration::from_millis(7)),
            prizes: [Prize::sample()].into(),
            scores: [("ada".to_owned(), Some(3))].into(),
            hashed: [(4, ())].into(),
            tags: [1, 500].into(),
            foreign: Foreign::sample(),
            ..Self::default()
        }
    }
}

#[net_entity]
#[derive(Default)]
pub struct Player {
    #[predicted(codec = codecs::Position, interpolate, position)]
    pub position: Vec3,
    #[predicted(to = Owner)]
    pub trail: Vec<u8>,
    #[replicated(on_change = scored)]
    pub score: u16,
    #[replicated(to = Owner)]
    pub purse: u32,
    #[replicated(visible_if = is_rich)]
    pub secret: Option<char>,
    #[replicated(interval = "100ms")]
    pub name: String,
    #[replicated(from = Owner, codec = codecs::Heading, interpolate)]
    pub gaze: f32,
    #[replicated(from = Owner, check = is_polite)]
    pub motto: String,
}

#[net_entity]
impl Player {
    #[predicted]
    fn walk(&mut self, cx: &mut Cx<Self>, input: &Controls) {
        self.position += input.walk.extend(0.0) * input.pace * cx.dt();
        self.trail = input.keys.iter().map(|key| key.0).collect();
        if input.launch.was_pressed() {
            let position = self.position;
            cx.spawn_predicted(Rocket { position, fuel: 6 });
        }
    }

    #[rpc(to = Server, with_input)]
    pub fn throw(&mut self, cx: &mut ServerCx<Self>, at: Id<Player>, _aim: Vec3) {
        if cx.rewind().is_ok_and(|past| past.get(at).is_some()) {
            self.score = self.score.wrapping_add(1);
        }
    }

    #[rpc(to = Server)]
    pub fn give(&mut self, cx: &mut ServerCx<Self>, hoard: Hoard) {
        self.show(cx, hoard);
    }

    #[rpc(to = Server, channel = Post)]
    pub fn rename(&mut self, _cx: &mut ServerCx<Self>, name: String) {
        self.name = name;
    }

    #[rpc(to = Server, channel = UnreliableSequenced)]
    pub fn bid(&mut self, cx: &mut ServerCx<Self>, #[wire(range = 0..=999)] coins: u32) {
        self.purse = coins;
        self.thank(cx);
    }

    #[rpc(to = Server, require_owner = false, channel = Unreliable)]
    pub fn poke(&mut self, _cx: &mut ServerCx<Self>) {}

    #[rpc(to = Observers)]
    fn show(&mut self, _cx: &mut ClientCx<Self>, _hoard: Hoard) {}

    #[rpc(to = Owner, channel = UnreliableSequenced)]
    fn thank(&mut self, _cx: &mut ClientCx<Self>) {}

    fn scored(&mut self, _cx: &mut ClientCx<Self>, _old: &u16, _new: &u16) {}

    fn is_rich(&self, _world: &World, _viewer: PeerId) -> bool {
        self.purse > 0
    }

    fn is_polite(&self, _cx: &mut ServerCx<Self>, motto: &str) -> bool {
        !motto.ends_with('!')
    }
}

#[net_entity]
#[derive(Default)]
pub struct Rocket {
    #[predicted(interpolate, position)]
    pub position: Vec3,
    #[predicted]
    pub fuel: u8,
}

#[net_entity]
impl Rocket {
    #[predicted]
    fn fly(&mut self, cx: &mut Cx<Self>) {
        self.position.y += 1.0;
        self.fuel = self.fuel.saturating_sub(1);
        if self.fuel == 0 {
            cx.despawn_predicted();
        }
    }
}

/// It is in shared blocks, whatever is hidden.
#[net_entity(always_relevant)]
#[derive(Default)]
pub struct Lamp {
    #[replicated(range = -100.0..=100.0, step = 0.01, interpolate)]
    pub swing: Vec2,
    #[replicated(codec = codecs::Tilt, interpolate)]
    pub tilt: Quat,
    #[replicated]
    pub glow: (i64, Option<u8>),
}

#[net_entity]
#[derive(Default)]
pub struct Booth {
    #[replicated(codec = codecs::Position, position, interpolate)]
    pub position: Vec3,
    #[replicated]
    pub visits: u16,
}

impl Booth {
    pub fn at(x: f32) -> Self {
        let position = Vec3::X * x;
        Self {
            position,
            visits: 0,
        }
    }
}

#[net_entity]
#[derive(Default)]
pub struct Cabinet {
    #[replicated]
    pub hoard: Hoard,
    #[replicated]
    pub ledger: Vec<u8>,
}

#[derive(Wire, Clone, Default)]
pub struct Pad {
    pub stick: i8,
    pub punch: Button,
    pub chord: Option<u16>,
}

#[rollback]
#[derive(Default)]
pub enum Tree {
    #[default]
    Leaf,
    Fork(Box<Tree>, Vec<Tree>),
}

#[rollback]
#[derive(Default)]
pub struct Contest {
    /// The frames that are left.
    pub timer: u8,
    pub digest: u64,
    pub numbers: (bool, char, i128, f64, usize, Duration),
    pub pose: (Vec3, Quat),
    pub scores: BTreeMap<String, [Option<i16>; 2]>,
    pub seen: BTreeSet<Slot>,
    pub recent: VecDeque<(Frame, Button)>,
    pub own: (Option<Outcome>, Option<Random>, Vec<PeerId>, Vec<()>),
    pub tree: Tree,
    #[rollback(serde)]
    pub foreign: Foreign,
}

impl Contest {
    pub fn lasting(timer: u8) -> Self {
        Self {
            timer,
            scores: [("ada".to_owned(), [Some(1), None])].into(),
            own: (Some(Outcome::Draw), Some(Random::new(1)), vec![], vec![()]),
            tree: Tree::Fork(Box::default(), vec![Tree::Leaf]),
            foreign: Foreign::sample(),
            ..Self::default()
        }
    }
}

thread_local! {
    /// Whether the session that is being updated runs the rules wrongly.
    pub static IS_FAULTY: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

#[rollback]
impl Contest {
    #[on(frame)]
    fn step(&mut self, cx: &mut MatchCx, inputs: &Inputs<Pad>, orders: &Orders<Prize>) {
        for (slot, pad) in inputs.iter() {
            self.digest = self.digest.rotate_left(7) ^ pad.stick as u64 ^ cx.random().bits();
            self.recent = [(cx.frame(), pad.punch)].into();
            cx.emit_confirmed(slot);
        }
        self.seen.extend(orders.iter().map(|(slot, _)| slot));
        self.numbers.0 |= IS_FAULTY.get();
        self.timer = self.timer.saturating_sub(1);
        cx.emit(self.timer);
        if self.timer == 0 {
            cx.finish(Outcome::Winner(Slot(0)));
        }
    }
}

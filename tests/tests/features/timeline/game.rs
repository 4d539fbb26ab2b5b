//! A game whose handlers say what they found.

use tickwire::{prelude::*, testing::Sim};
use tickwire_tests::{SECOND, ms, spawn_for};

#[net_game(schema = "game.toml")]
#[derive(Default)]
pub struct Town {
    #[replicated]
    pub day: u32,
    #[replicated(interval = "5s")]
    pub tide: u32,
}

#[net_game]
impl Town {
    #[on(layer_loaded)]
    fn build(&mut self, cx: &mut ClientCx<Self>, layer: &LayerLoad) {
        cx.emit(format!("load {}", layer.name()));
    }

    #[on(layer_loaded)]
    fn furnish(&mut self, cx: &mut ServerCx<Self>, layer: &LayerLoad) {
        if layer.name() == "vault" {
            cx.place(layer, chest(7));
        }
    }

    #[on(message)]
    fn read(&mut self, cx: &mut Cx<Self>, message: &Message) {
        cx.emit(format!("{:?} {}", message.kind(), message.bytes().len()));
    }
}

#[derive(Wire, Clone, Default)]
pub struct Controls {
    pub jump: Button,
    pub is_crouching: bool,
}

#[net_entity]
#[derive(Default)]
pub struct Hero {
    #[predicted]
    pub metres: u32,
    #[predicted]
    is_crouching: bool,
    #[replicated]
    pub speed: u32,
}

#[net_entity]
impl Hero {
    #[predicted]
    fn step(&mut self, cx: &mut Cx<Self>, input: &Controls) {
        self.metres += self.speed;
        if std::mem::replace(&mut self.is_crouching, input.is_crouching) != input.is_crouching {
            cx.emit("crouch".to_owned());
        }
        if input.jump.was_pressed() {
            cx.emit("jump".to_owned());
        }
    }

    #[rpc(to = Server)]
    pub fn say(&self, cx: &mut ServerCx<Self>, text: String) {
        cx.emit(text.trim_end().to_owned());
    }

    #[rpc(to = Server, channel = Side)]
    pub fn mutter(&self, cx: &mut ServerCx<Self>, text: String) {
        cx.emit(text.trim_end().to_owned());
    }

    #[rpc(to = Server, with_input)]
    pub fn shoot(&self, cx: &mut ServerCx<Self>) {
        cx.emit("shot".to_owned());
    }

    #[rpc(to = Owner)]
    pub fn warped(&self, cx: &mut ClientCx<Self>) {
        cx.emit(format!("at {}", self.metres));
    }
}

/// What a handler found: its chest's coins, the game's day, and the coins of the chest that it names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Found(pub u32, pub u32, pub Option<u32>);

#[net_entity]
#[derive(Default)]
pub struct Chest {
    #[replicated]
    pub coins: u32,
    #[replicated(on_change = paired)]
    pub twin: Option<Id<Chest>>,
    #[replicated(interval = "5s")]
    pub dust: u32,
}

#[net_entity]
impl Chest {
    #[on(spawn)]
    fn appear(&self, cx: &mut ClientCx<Self>) {
        cx.emit(format!("spawn {}", self.coins));
        let dust = self.twin.and_then(|id| cx.get(id)).map(|it| it.dust);
        cx.emit(dust);
        self.look(cx, self.twin);
    }

    #[on(despawn)]
    fn vanish(&self, cx: &mut ClientCx<Self>) {
        cx.emit(format!("despawn {}", self.coins));
        self.look(cx, self.twin);
    }

    #[on(authority_gained)]
    fn gain(&self, cx: &mut ClientCx<Self>) {
        cx.emit(format!("gain {}", self.coins));
        self.look(cx, self.twin);
    }

    fn paired(&self, cx: &mut ClientCx<Self>, _: &Option<Id<Chest>>, new: &Option<Id<Chest>>) {
        self.look(cx, *new);
        let other = new.and_then(|id| cx.get(id)).map_or(0, |it| it.dust);
        cx.emit([self.dust, cx.game().unwrap().tide, other]);
    }

    #[rpc(to = Observers)]
    pub fn show(&self, cx: &mut ClientCx<Self>, other: Id<Chest>) {
        self.look(cx, Some(other));
    }

    #[rpc(to = Observers, channel = Side)]
    pub fn show_aside(&self, cx: &mut ClientCx<Self>, other: Id<Chest>) {
        self.look(cx, Some(other));
    }

    #[rpc(to = Observers, channel = Unreliable)]
    pub fn glint(&self, cx: &mut ClientCx<Self>, other: Id<Chest>) {
        self.look(cx, Some(other));
    }

    #[rpc(to = Observers)]
    pub fn ring(&self, cx: &mut ClientCx<Self>, text: String) {
        cx.emit(text);
    }

    #[rpc(to = Observers, channel = Side)]
    pub fn ring_aside(&self, cx: &mut ClientCx<Self>, text: String) {
        cx.emit(text);
    }

    #[rpc(to = Observers)]
    pub fn sweep(&self, cx: &mut ClientCx<Self>) {
        cx.emit([self.dust, cx.game().unwrap().tide]);
    }

    fn look(&self, cx: &mut ClientCx<Self>, other: Option<Id<Chest>>) {
        let coins = other.and_then(|id| cx.get(id)).map(|it| it.coins);
        cx.emit(Found(self.coins, cx.game().unwrap().day, coins));
    }
}

#[net_entity]
#[derive(Default)]
pub struct Ball {
    #[replicated(from = Owner, interpolate, check = is_noted)]
    pub x: f32,
}

#[net_entity]
impl Ball {
    fn is_noted(&self, cx: &mut ServerCx<Self>, &x: &f32) -> bool {
        cx.emit(x);
        true
    }

    #[rpc(to = Server)]
    pub fn bounce(&self, cx: &mut ServerCx<Self>) {
        cx.emit(format!("bounce {}", self.x));
    }

    #[rpc(to = Server, channel = Side)]
    pub fn squeak(&self, cx: &mut ServerCx<Self>) {
        cx.emit(format!("squeak {}", self.x));
    }

    #[rpc(to = Server)]
    pub fn let_go(&self, cx: &mut ServerCx<Self>) {
        let id = cx.id();
        cx.take_ownership(id);
    }
}

/// Its `offset` is from its mount, if it has one.
#[net_entity]
#[derive(Default)]
pub struct Rider {
    #[replicated]
    pub mount: Option<Id<Ball>>,
    #[replicated(interpolate)]
    pub offset: f32,
    #[replicated(interpolate, interval = "500ms")]
    pub shadow: f32,
    /// What the server adds to both on each tick.
    pub pace: f32,
}

#[net_entity]
impl Rider {
    #[on(tick)]
    fn ride(&mut self, _: &mut ServerCx<Self>) {
        self.offset += self.pace;
        self.shadow += self.pace;
    }

    #[rpc(to = Observers)]
    pub fn wave(&self, cx: &mut ClientCx<Self>) {
        cx.emit([self.offset, self.shadow]);
    }
}

/// Its server calls, and its step on a jump, say which weapon they found.
#[net_entity]
#[derive(Default)]
pub struct Pawn {
    #[replicated(from = Owner)]
    pub weapon: u32,
    #[replicated(from = Owner, interpolate)]
    pub x: f32,
    #[replicated(to = Owner)]
    pub ammo: u32,
}

#[net_entity]
impl Pawn {
    #[predicted]
    fn step(&mut self, cx: &mut Cx<Self>, input: &Controls) {
        if input.jump.was_pressed() {
            cx.emit(format!("jump {}", self.weapon));
        }
    }

    #[rpc(to = Server)]
    pub fn polish(&self, cx: &mut ServerCx<Self>) {
        cx.emit(format!("polish {}", self.weapon));
    }

    #[rpc(to = Server, with_input)]
    pub fn shoot(&self, cx: &mut ServerCx<Self>) {
        cx.emit(format!("shoot {}", self.weapon));
    }

    #[rpc(to = Observers)]
    pub fn greet(&self, cx: &mut ClientCx<Self>) {
        let is_mine = cx.owner() == cx.local_peer();
        cx.emit(if is_mine { "mine" } else { "not mine" }.to_owned());
    }

    #[rpc(to = Owner)]
    pub fn count(&self, cx: &mut ClientCx<Self>) {
        cx.emit(format!("ammo {} at {}", self.ammo, self.x));
    }

    #[rpc(to = Owner, channel = Side)]
    pub fn count_aside(&self, cx: &mut ClientCx<Self>) {
        cx.emit(format!("ammo {} at {}", self.ammo, self.x));
    }

    #[on(authority_gained)]
    fn gain(&self, cx: &mut ClientCx<Self>) {
        cx.emit("gain".to_owned());
    }

    #[on(authority_lost)]
    fn lose(&self, cx: &mut ClientCx<Self>) {
        cx.emit("lose".to_owned());
    }
}

/// A rider that its owner predicts.
#[net_entity]
#[derive(Default)]
pub struct Walker {
    #[predicted]
    pub mount: Option<Id<Ball>>,
    #[predicted(interpolate)]
    pub offset: f32,
}

#[net_entity]
impl Walker {
    #[predicted]
    fn step(&mut self, _: &mut Cx<Self>) {
        self.offset += 0.001;
    }
}

/// It fills a link.
#[net_entity(priority = 100.0)]
#[derive(Default)]
pub struct Speck {
    #[replicated]
    noise: u32,
}

#[net_entity]
impl Speck {
    #[on(tick)]
    fn jiggle(&mut self, cx: &mut ServerCx<Self>) {
        let seed = cx.tick().0 as u32 ^ self.noise;
        self.noise = seed.wrapping_mul(0x9e37_79b9).rotate_left(13);
    }
}

pub fn clean() -> Link {
    Link::perfect().round_trip(ms(100))
}

pub fn lossy() -> Link {
    clean().jitter(ms(15)).loss(0.1)
}

/// A server with one client, whose clocks have settled.
pub fn town(server: Config, link: Link) -> Sim<Town> {
    let mut sim = Sim::dedicated(Town::default(), server);
    sim.join(link);
    sim.run(SECOND);
    sim
}

/// Spawns an entity for the first client, and waits until that has it.
pub fn give<T: tickwire::Entity<Game = Town>>(sim: &mut Sim<Town>, entity: T) -> Id<T> {
    let peer = sim.peer(0);
    let id = spawn_for(&mut sim.server, peer, entity);
    sim.run(2 * SECOND);
    id
}

pub fn chest(coins: u32) -> Chest {
    Chest {
        coins,
        ..Chest::default()
    }
}

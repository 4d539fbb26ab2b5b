//! A game with every type, whose names are keywords, collide, or are those of the bindings' own code.

#![expect(missing_docs, reason = "the names are the point")]

mod values;

use tickwire::{Transform, prelude::*};

pub use self::values::*;

tickwire_c::export!(
    Session,
    host = Session::default,
    config = || Config::default().listen("127.0.0.1:0")
);

#[derive(Wire, Default)]
pub struct Controls {
    pub walk: Vec2,
    pub fire: Button,
}

#[net_part]
#[derive(Default)]
pub struct Health {
    #[replicated]
    pub points: u8,
}

#[net_part]
impl Health {
    #[rpc(to = Server, require_owner = false)]
    fn heal(&mut self, _cx: &mut ServerCx<Self>, by: u8) {
        self.points += by;
    }
}

#[net_game(schema = "net.toml")]
#[derive(Default)]
pub struct Session {
    #[replicated]
    pub default: Everything,
    #[replicated]
    pub class: u8,
    #[replicated]
    pub id: u8,
    #[part]
    pub r#static: Health,
    #[replicated]
    pub static_points: u8,
    #[replicated]
    pub линия: u8,
}

#[net_game]
impl Session {
    #[on(peer_joined)]
    fn admit(&mut self, cx: &mut ServerCx<Self>, peer: PeerId) {
        let avatar = cx.spawn_for(peer, Object::default());
        cx.spawn_child(avatar, Mover::default());
        (self.default.game, self.default.any, self.default.peer) =
            (Some(cx.id()), Some(avatar.into()), Some(peer));
    }

    /// Says how a value differs from the field, if it does.
    #[rpc(to = Server, require_owner = false)]
    fn check(&mut self, _cx: &mut ServerCx<Self>, value: Everything) -> String {
        if value == self.default {
            String::new()
        } else {
            format!("{value:?}")
        }
    }

    #[rpc(to = Server, require_owner = false)]
    fn echo(&mut self, cx: &mut ServerCx<Self>, int: u8, writer: Everything) -> Everything {
        self.class = int;
        self.delete(cx, int, writer.clone());
        writer
    }

    #[rpc(to = Observers)]
    fn delete(&mut self, _cx: &mut ClientCx<Self>, new: u8, entity: Everything) {
        let _ = (new, entity);
    }

    #[rpc(to = Server, require_owner = false)]
    fn swarm(&mut self, cx: &mut ServerCx<Self>, count: u32) {
        (0..count).for_each(|_| _ = cx.spawn(Mover::default()));
    }

    #[rpc(to = Server, require_owner = false)]
    fn crash(&mut self, _cx: &mut ServerCx<Self>) {
        panic!("as asked");
    }
}

#[net_entity]
#[derive(Default)]
pub struct Object {
    #[part]
    pub body: Transform,
    #[replicated(from = Owner)]
    pub yaw: f32,
}

#[net_entity]
impl Object {
    #[predicted]
    fn step(&mut self, cx: &mut Cx<Self>, input: &Controls) {
        self.body.position += input.walk.extend(0.0) * cx.dt();
        if input.fire.was_pressed() {
            cx.spawn_predicted(Bolt::default());
        }
    }

    /// Returns the yaw as the server has it, and despawns.
    #[rpc(to = Server)]
    fn finalize(&mut self, cx: &mut ServerCx<Self>) -> f32 {
        self.then(cx);
        cx.despawn(cx.id());
        self.yaw
    }

    #[rpc(to = Owner)]
    fn then(&mut self, _cx: &mut ClientCx<Self>) {}
}

#[net_entity]
#[derive(Default)]
pub struct Bolt {
    #[predicted]
    pub age: u8,
}

#[net_entity]
impl Bolt {
    #[predicted]
    fn fly(&mut self, _cx: &mut Cx<Self>) {
        self.age = self.age.saturating_add(1);
    }

    #[rpc(to = Server)]
    fn ask(&mut self, _cx: &mut ServerCx<Self>) -> bool {
        true
    }
}

/// Its label changes on every tick, though the text and the length in it do not.
#[net_entity]
#[derive(Default)]
pub struct Mover {
    #[part]
    pub body: Transform,
    #[replicated]
    pub label: (String, Vec<f32>),
}

#[net_entity]
impl Mover {
    #[on(tick)]
    fn drift(&mut self, cx: &mut ServerCx<Self>) {
        self.body.position.y += cx.dt();
        self.label = ("mover".to_owned(), vec![self.body.position.y]);
    }
}

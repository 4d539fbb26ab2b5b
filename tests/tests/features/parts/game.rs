//! A game whose entities are made of parts.

use tickwire::{Transform, prelude::*, testing::Sim};
use tickwire_tests::{SECOND, ms, spawn_for};

#[net_game(schema = "game.toml")]
#[derive(Default)]
pub struct Keep {
    #[part]
    pub gate: Health,
}

#[derive(Wire, Clone, Default)]
pub struct Controls {
    pub pace: u8,
}

#[net_part(channels = [Side])]
#[derive(Debug, Default)]
pub struct Health {
    #[replicated(on_change = changed)]
    pub points: u16,
    #[replicated(to = Owner)]
    pub medkits: u8,
    #[server_only]
    pub wounds: u32,
}

pub fn health(points: u16) -> Health {
    Health {
        points,
        ..Health::default()
    }
}

#[net_part]
impl Health {
    #[server_only]
    pub fn hurt(&mut self, cx: &mut ServerCx<Self>, amount: u16) -> Id<Self> {
        (self.points, self.wounds) = (self.points - amount, self.wounds + 1);
        self.cry(cx, amount);
        cx.id()
    }

    #[rpc(to = Server)]
    pub fn use_medkit(&mut self, _: &mut ServerCx<Self>) -> Result<u16, String> {
        self.medkits = self.medkits.checked_sub(1).ok_or("none left")?;
        self.points += 10;
        Ok(self.points)
    }

    #[rpc(to = Observers)]
    pub fn cry(&self, cx: &mut ClientCx<Self>, amount: u16) {
        cx.emit(format!("cry {amount} at {}", self.points));
    }

    #[rpc(to = Owner, channel = Side)]
    pub fn count(&self, cx: &mut ClientCx<Self>) {
        cx.emit(format!("{} medkits", self.medkits));
    }

    fn changed(&self, cx: &mut ClientCx<Self>, old: &u16, new: &u16) {
        cx.emit((cx.id(), *old, *new));
    }

    #[on(spawn, despawn)]
    fn come_or_go(&self, cx: &mut ClientCx<Self>) {
        cx.emit(format!("health {}", self.points));
    }
}

/// A part within a part, between fields whose names sort on either side of its own.
#[net_part]
#[derive(Default)]
pub struct Shield {
    #[replicated(visible_if = is_raised)]
    pub crest: u8,
    #[part]
    pub health: Health,
    #[replicated(from = Owner, check = is_lawful)]
    pub height: u8,
}

#[net_part]
impl Shield {
    fn is_raised(&self, _: &World, _: PeerId) -> bool {
        self.height > 0
    }

    fn is_lawful(&self, _: &mut ServerCx<Self>, &new: &u8) -> bool {
        new <= 9
    }

    #[rpc(to = Server)]
    pub fn bash(&self, cx: &mut ServerCx<Self>) {
        cx.emit(format!("bash at {}", self.height));
    }

    #[on(spawn)]
    fn appear(&self, cx: &mut ClientCx<Self>) {
        cx.emit("shield".to_owned());
    }
}

#[net_part]
#[derive(Default)]
pub struct Legs {
    #[predicted]
    pub steps: u32,
}

#[net_part]
impl Legs {
    #[predicted]
    fn stride(&mut self, _: &mut Cx<Self>, input: &Controls) {
        self.steps += u32::from(input.pace);
    }
}

#[net_entity]
#[derive(Default)]
pub struct Knight {
    #[part]
    pub shield: Shield,
    #[replicated(on_change = renamed)]
    pub health_bar: u16,
    #[part]
    pub health: Health,
    #[part]
    pub legs: Legs,
    #[part]
    pub body: Transform,
    #[replicated(from = Owner)]
    pub visor: bool,
}

#[net_entity]
impl Knight {
    #[predicted]
    fn follow_legs(&mut self, _: &mut Cx<Self>) {
        self.body.position.x = self.legs.steps as f32 / 3.0;
    }

    fn renamed(&self, cx: &mut ClientCx<Self>, _: &u16, new: &u16) {
        cx.emit(format!(
            "bar {new} of {} and {}",
            self.health.points, self.shield.health.points
        ));
    }

    #[on(spawn)]
    fn appear(&self, cx: &mut ClientCx<Self>) {
        cx.emit("knight".to_owned());
    }

    /// Says where the caller saw each body, and with how much health each thing.
    #[rpc(to = Server, with_input)]
    pub fn look(&self, cx: &mut ServerCx<Self>) -> (Vec<(Id<Transform>, f32)>, Vec<u16>) {
        let past = cx.rewind().unwrap();
        let bodies = past
            .parts::<Transform>()
            .map(|(id, it)| (id, it.position.x));
        (
            bodies.collect(),
            past.parts::<Health>().map(|it| it.1.points).collect(),
        )
    }

    #[rpc(to = Server)]
    pub fn smash(&self, cx: &mut ServerCx<Self>, target: Id<Health>) -> bool {
        let is_there = cx.contains(target);
        cx.despawn(target);
        is_there
    }
}

#[net_entity]
#[derive(Default)]
pub struct Barrel {
    #[part]
    pub health: Health,
}

/// The server rolls it, whoever owns it.
#[net_entity]
#[derive(Default)]
pub struct Cart {
    #[part]
    pub chassis: Transform,
    #[part]
    pub aim: Transform,
    pub pace: f32,
}

#[net_entity]
impl Cart {
    #[on(tick)]
    fn roll(&mut self, _: &mut ServerCx<Self>) {
        self.chassis.position.x += self.pace;
        self.aim.position.x -= self.pace;
    }
}

#[net_entity]
#[derive(Default)]
pub struct Sign {
    #[replicated]
    pub points_to: Option<Id<Health>>,
}

/// A server with two clients, of which the first has a knight of 100 points, with a shield of 50.
pub fn keep() -> (Sim<Keep>, Id<Knight>) {
    let mut sim = Sim::new(
        Keep { gate: health(500) },
        2,
        Link::perfect().round_trip(ms(100)),
    );
    let mut knight = Knight::default();
    (knight.health, knight.shield.health) = (health(100), health(50));
    let peer = sim.peer(0);
    let knight = spawn_for(&mut sim.server, peer, knight);
    sim.run(2 * SECOND);
    (sim, knight)
}

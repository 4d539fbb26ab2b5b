//! A player, and who may know what about them.

use tickwire::prelude::*;

use super::{Body, Circle, Secrecy, Sighting, Valve, codecs, level, voice};

const SPEED: f32 = 4.0;
/// The ticks between two kills, and before the first.
const COOLDOWN: u16 = 300;

/// What a player does on one tick.
#[derive(Wire, Clone, Debug, Default, PartialEq)]
pub struct Controls {
    /// Along X and Z.
    #[wire(range = -1.0..=1.0, bits = 8)]
    pub walk: Vec2,
    /// The crew turn a valve that is in reach. A traitor kills.
    pub is_acting: bool,
}

/// A player's secret role.
#[derive(Wire, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Side {
    /// What a client holds when it may not know.
    #[default]
    Unknown,
    /// They close valves.
    Crew,
    /// They kill.
    Traitor,
}

/// Someone alive, or their ghost.
#[net_entity(visible_if = is_visible)]
#[derive(Default)]
pub struct Player {
    /// Where they stand.
    #[predicted(codec = codecs::Position, interpolate, position)]
    pub position: Vec3,
    /// Known to them and to the traitors.
    #[replicated(visible_if = is_side_known)]
    pub side: Side,
    /// The ticks until they can kill again. It would give a traitor away.
    #[replicated(to = Owner)]
    pub cooldown: u16,
    /// Whether this is a ghost.
    #[replicated]
    pub is_dead: bool,
    #[replicated(on_change = restamped)]
    sent_on: u64,
}

#[net_entity]
impl Player {
    /// Half of a player's width.
    pub const RADIUS: f32 = 0.4;
    /// How far a player reaches.
    pub const REACH: f32 = 1.5;

    pub(super) fn at(position: Vec3) -> Self {
        Self {
            position,
            ..Self::default()
        }
    }

    /// A peer's player, if this world has it.
    pub fn of(world: &World, peer: PeerId) -> Option<&Self> {
        world.get(world.owned_by(peer).next()?)
    }

    /// Whether they hear what is said to a circle.
    pub fn is_in(&self, circle: Circle) -> bool {
        match circle {
            Circle::Everyone => true,
            Circle::Traitors => self.side == Side::Traitor,
            Circle::Dead => self.is_dead,
        }
    }

    fn is_visible(&self, world: &World, viewer: PeerId) -> bool {
        !self.is_dead
            || !Secrecy::of(world).hides_ghosts
            || Self::of(world, viewer).is_some_and(|viewer| viewer.is_dead)
    }

    fn is_side_known(&self, world: &World, viewer: PeerId) -> bool {
        !Secrecy::of(world).hides_sides
            || Self::of(world, viewer).is_some_and(|viewer| viewer.side == Side::Traitor)
    }

    pub(super) fn join(&mut self, side: Side) {
        self.side = side;
        self.cooldown = if side == Side::Traitor { COOLDOWN } else { 0 };
    }

    #[predicted]
    fn walk(&mut self, cx: &mut Cx<Self>, input: &Controls) {
        let step = input.walk.clamp_length_max(1.0) * SPEED * cx.dt();
        for step in [Vec3::X * step.x, Vec3::Z * step.y] {
            if level::has_room(self.position + step, Self::RADIUS) {
                self.position += step;
            }
        }
        if let Some(landing) = level::climb(self.position) {
            self.position = landing;
            cx.teleport();
        }
    }

    #[on(tick)]
    fn act(&mut self, cx: &mut ServerCx<Self>) {
        self.sent_on = cx.tick().0;
        self.cooldown = self.cooldown.saturating_sub(1);
        let is_playing = cx.game().is_some_and(|game| game.winner == Side::Unknown);
        if !is_playing || self.is_dead || !cx.input().is_some_and(|input| input.is_acting) {
            return;
        }
        match self.side {
            Side::Crew => self.turn_valve(cx),
            Side::Traitor if self.cooldown == 0 => self.kill(cx),
            _ => {}
        }
    }

    fn reaches(&self, point: Vec3) -> bool {
        self.position.distance(point) < Self::REACH && level::is_clear(self.position, point)
    }

    fn turn_valve(&self, cx: &mut ServerCx<Self>) {
        let near = cx.iter::<Valve>().find(|(_, it)| self.reaches(it.position));
        if let Some((id, _)) = near {
            let _ = cx.with(id, |valve, _| valve.turn());
        }
    }

    fn kill(&mut self, cx: &mut ServerCx<Self>) {
        let is_prey = |it: &Self| it.side == Side::Crew && !it.is_dead && self.reaches(it.position);
        let Some((id, prey)) = cx.iter::<Self>().find(|(_, it)| is_prey(it)) else {
            return;
        };
        let body = Body::at(prey.position, cx.tick());
        cx.spawn(body);
        let _ = cx.with(id, |prey, _| prey.is_dead = true);
        voice::route(cx);
        self.cooldown = COOLDOWN;
    }

    #[on(spawn)]
    fn sighted(&mut self, cx: &mut ClientCx<Self>) {
        cx.emit(Sighting {
            has_side: self.side != Side::Unknown,
            has_cooldown: self.cooldown != 0,
            ..Sighting::plain(cx.id(), self.sent_on)
        });
    }

    fn restamped(&mut self, cx: &mut ClientCx<Self>, _old: &u64, _new: &u64) {
        self.sighted(cx);
    }
}

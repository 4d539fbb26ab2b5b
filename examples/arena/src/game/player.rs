//! A player: walks by prediction, shoots by rewind, and lives and dies by the server's word.

use tickwire::{
    interpolate_angle,
    physics::{Character, Collider},
    prelude::*,
};

use super::{
    Controls, Crate, Effect, Rocket, codecs,
    level::{self, PLAYERS, PROPS},
    rifle::{self, Shot},
};

const SPEED: f32 = 6.0;
const ACCELERATION: f32 = 40.0;
const JUMP_SPEED: f32 = 7.0;
const GRAVITY: f32 = 20.0;
/// The force with which a player leans on a crate.
const SHOVE: f32 = 400.0;

const ROCKET_RELOAD_TICKS: u8 = 60;
const PARRY_TICKS: u8 = 30;
const PARRY_RELOAD_TICKS: u8 = 120;
const RESPAWN_TICKS: u64 = 120;

/// One peer's fighter.
#[net_entity]
#[derive(Default)]
pub struct Player {
    /// Where the feet are.
    #[predicted(codec = codecs::Position, interpolate, position)]
    pub position: Vec3,
    /// As in [`Controls`].
    #[predicted(codec = codecs::Angle, interpolate = interpolate_angle)]
    pub yaw: f32,
    #[predicted(to = Owner)]
    velocity: Vec3,
    /// Whether harm is turned away.
    #[predicted]
    pub is_parrying: bool,
    /// The ticks until the next parry.
    #[predicted(to = Owner)]
    pub parry_wait: u8,
    /// The ticks until the next rocket.
    #[predicted(to = Owner)]
    pub rocket_wait: u8,
    /// Zero while dead.
    #[replicated(on_change = health_changed)]
    pub health: u8,
    /// How many others this player has killed.
    #[replicated(interval = "500ms")]
    pub kills: u32,
    /// How often this player has died.
    #[replicated(interval = "500ms")]
    pub deaths: u32,
    #[server_only]
    #[save]
    respawn_on: Tick,
    #[server_only]
    #[save]
    rifle_ready_on: Tick,
}

#[net_entity]
impl Player {
    /// The health of a player who has just spawned.
    pub const FULL_HEALTH: u8 = 100;
    /// The radius of the body.
    pub const RADIUS: f32 = 0.4;
    /// The height of the body.
    pub const HEIGHT: f32 = 1.8;
    /// The most characters in a line of chat.
    pub const MAX_CHAT: usize = 80;

    pub(super) fn at(position: Vec3) -> Self {
        Self {
            position,
            health: Self::FULL_HEALTH,
            ..Self::default()
        }
    }

    /// Whether the player can move, shoot and be hit.
    pub fn is_alive(&self) -> bool {
        self.health > 0
    }

    /// Where the player looks and shoots from.
    pub fn eye(&self) -> Vec3 {
        self.position + Vec3::Y * (Self::HEIGHT - 0.2)
    }

    /// The middle of the body.
    pub fn centre(&self) -> Vec3 {
        self.position + Vec3::Y * Self::HEIGHT / 2.0
    }

    fn body() -> Collider {
        Collider::capsule(Self::RADIUS, Self::HEIGHT).offset(Vec3::Y * Self::HEIGHT / 2.0)
    }

    #[collider]
    fn hit_shape(&self) -> Option<Collider> {
        self.is_alive().then(|| Self::body().layer(PLAYERS))
    }

    /// Like every predicted step, it runs on the server and on the owner, with the same input.
    #[predicted]
    fn walk(&mut self, cx: &mut Cx<Self>, input: &Controls) {
        if !self.is_alive() {
            return;
        }
        let (dt, heading) = (cx.dt(), input.heading());
        let across = (self.velocity.with_y(0.0)).move_towards(heading * SPEED, ACCELERATION * dt);
        self.velocity = across.with_y(self.velocity.y - GRAVITY * dt);
        self.yaw = input.yaw;

        let has_contact = cx.game().is_some_and(|game| game.has_contact);
        let character = Character::new(Self::body()).blocked_by(has_contact.then_some(PROPS));
        let moved = cx.move_character(&character, self.position, self.velocity * dt);
        self.position = moved.position;
        if moved.is_grounded {
            let jumps = input.jump.was_pressed();
            self.velocity.y = if jumps { JUMP_SPEED } else { 0.0 };
        }

        if let Some(mut cx) = cx.server()
            && let Some(pushed) = moved.hits.iter().find_map(|hit| hit.entity::<Crate>())
            && heading != Vec3::ZERO
        {
            cx.apply_impulse(pushed, heading * SHOVE * dt);
        }
    }

    #[predicted]
    fn launch(&mut self, cx: &mut Cx<Self>, input: &Controls) {
        self.rocket_wait = self.rocket_wait.saturating_sub(1);
        if input.rocket.was_pressed() && self.rocket_wait == 0 && self.is_alive() {
            self.rocket_wait = ROCKET_RELOAD_TICKS;
            cx.spawn_predicted(Rocket::new(self.eye(), input.aim()));
        }
    }

    #[predicted]
    fn parry(&mut self, _cx: &mut Cx<Self>, input: &Controls) {
        self.parry_wait = self.parry_wait.saturating_sub(1);
        if input.parry.was_pressed() && self.parry_wait == 0 && self.is_alive() {
            self.parry_wait = PARRY_RELOAD_TICKS;
        }
        self.is_parrying = self.parry_wait > PARRY_RELOAD_TICKS - PARRY_TICKS;
    }

    /// Judges a rifle shot in the world as the shooter saw it. [`Rifle`](super::Rifle) calls it.
    #[rpc(to = Server, with_input)]
    pub fn fire(&mut self, cx: &mut ServerCx<Self>, number: u32, from: Vec3, aim: Vec3) {
        let (Ok(past), Some(shooter)) = (cx.rewind(), cx.owner()) else {
            return;
        };
        // A shot still counts if its shooter had not yet heard of their own death.
        let was_alive = self.is_alive() || past.get(cx.id()).is_some_and(|me| me.is_alive());
        if !was_alive || !rifle::reload(&mut self.rifle_ready_on, cx.tick()) {
            return;
        }
        let from = rifle::muzzle(cx, self.eye(), from);
        let hit = past.raycast(from, aim, rifle::RANGE);
        cx.emit(Shot::new(shooter, number, hit.as_ref()));
        if let Some(hit) = hit {
            rifle::strike(cx, &past, &hit, shooter);
            self.fired(cx, hit.point);
        }
    }

    #[rpc(to = Observers, exclude_owner, channel = Unreliable)]
    fn fired(&mut self, cx: &mut ClientCx<Self>, #[wire(codec = codecs::Position)] at: Vec3) {
        cx.emit(Effect::Tracer(self.eye(), at));
    }

    /// Takes health, and throws the player by `push`.
    #[server_only]
    pub fn hurt(&mut self, cx: &mut ServerCx<Self>, attacker: PeerId, damage: u8, push: Vec3) {
        if !self.is_alive() || !cx.game().is_some_and(|game| game.has_contact) {
            return;
        }
        self.velocity += push;
        self.health = self.health.saturating_sub(damage);
        if self.is_alive() {
            return;
        }
        self.deaths += 1;
        self.respawn_on = cx.tick() + RESPAWN_TICKS;
        self.killed(cx, attacker);
        let killer = cx.owned_by::<Self>(attacker).find(|&id| id != cx.id());
        if let Some(killer) = killer {
            cx.later(killer, |killer, _| killer.kills += 1);
        }
    }

    #[rpc(to = Observers)]
    fn killed(&mut self, cx: &mut ClientCx<Self>, by: PeerId) {
        if let Some(victim) = cx.owner() {
            cx.emit(Effect::Kill(by, victim));
        }
    }

    fn health_changed(&mut self, cx: &mut ClientCx<Self>, old: &u8, new: &u8) {
        if new < old && cx.role().contains(Role::Owner) {
            cx.emit(Effect::Hurt);
        }
    }

    #[on(tick)]
    fn respawn(&mut self, cx: &mut ServerCx<Self>) {
        if !self.is_alive() && cx.tick() >= self.respawn_on {
            self.position = level::spawn_point(cx.tick().0 as u32);
            self.velocity = Vec3::ZERO;
            self.health = Self::FULL_HEALTH;
            cx.teleport();
        }
    }

    /// Sends a line of chat to everyone.
    #[rpc(to = Server)]
    pub fn say(&mut self, cx: &mut ServerCx<Self>, text: String) {
        let printable = text.trim().chars().filter(|letter| !letter.is_control());
        let line: String = printable.take(Self::MAX_CHAT).collect();
        if !line.is_empty() {
            self.said(cx, line);
        }
    }

    #[rpc(to = Observers)]
    fn said(&mut self, cx: &mut ClientCx<Self>, text: String) {
        if let Some(speaker) = cx.owner() {
            cx.emit(Effect::Chat(speaker, text));
        }
    }
}

//! A player that is a program. It knows only what its client would draw.

use std::{f32::consts::TAU, time::Duration};

use fastrand::Rng;
use tickwire::prelude::*;

use crate::game::{Arena, Controls, Door, Player, Rifle, Shot, level};

/// How early a bot sends its inputs. Bots share a thread, which a busy machine may stall. With a
/// round trip of 150 ms, the server's rewind of 400 ms still reaches what they saw.
pub const INPUT_MARGIN: Duration = Duration::from_millis(60);

/// How far off a bot's aim may be, in metres each way. It is enough to graze and to miss.
const AIM_ERROR: f32 = 0.55;
/// How far ahead a bot looks for a wall.
const LOOKAHEAD: f32 = 1.5;
const REMARKS: [&str; 4] = ["nice shot", "over here", "who moved my crate?", "good game"];

/// Plays one client's player.
#[derive(Debug)]
pub struct Bot {
    random: Rng,
    rifle: Rifle,
    controls: Controls,
    heading: Vec3,
    played_on: Tick,
}

impl Bot {
    /// A bot whose choices follow from `seed`.
    pub fn new(seed: u64) -> Self {
        Self {
            random: Rng::with_seed(seed),
            rifle: Rifle::default(),
            controls: Controls::default(),
            heading: Vec3::X,
            played_on: Tick(0),
        }
    }

    /// Call it after each update. It acts once a tick, and returns the shot that it fired, if any.
    pub fn play(&mut self, net: &mut Session<Arena>) -> Option<Shot> {
        let me = net.mine::<Player>()?;
        let tick = net.world().tick();
        if std::mem::replace(&mut self.played_on, tick) == tick {
            return None;
        }
        self.controls = Controls {
            yaw: self.controls.yaw,
            ..Controls::default()
        };
        if net.game()?.is_over {
            net.set_input(self.controls);
            return None;
        }

        let player = net.get(me)?;
        self.steer(net, player);
        let enemy = nearest_enemy(net, me, player).map(|at| at + self.aim_error() - player.eye());
        self.controls.look_along(enemy.unwrap_or(self.heading));
        self.controls.walk_along(self.heading);
        self.controls.jump = self.every(4.0).into();
        self.controls.parry = (enemy.is_some() && self.every(5.0)).into();
        self.controls.rocket = (enemy.is_some() && self.every(4.0)).into();
        net.set_input(self.controls);

        self.fidget(net, me);
        let aim = enemy.filter(|_| self.every(0.4))?;
        self.rifle.fire(net, aim)
    }

    /// Wanders, and turns away from walls.
    fn steer(&mut self, net: &Session<Arena>, player: &Player) {
        let query = net.world().query().only_level();
        let knee = player.position + Vec3::Y * 0.5;
        if let Some(wall) = query.raycast(knee, self.heading, LOOKAHEAD) {
            self.heading = self.heading.reflect(wall.normal);
        } else if self.every(1.5) {
            self.heading = Quat::from_rotation_y(self.random.f32() * TAU) * Vec3::X;
        }
    }

    /// Now and then uses the door, or talks.
    fn fidget(&mut self, net: &mut Session<Arena>, me: Id<Player>) {
        if self.every(1.0) && net.get(me).is_some_and(Door::is_in_reach) {
            for door in net.world().ids::<Door>() {
                let _ = net.with(door, |door, cx| door.toggle(cx));
            }
        }
        if self.every(60.0) {
            let remark = REMARKS[self.random.usize(..REMARKS.len())];
            let _ = net.with(me, |player, cx| player.say(cx, remark.to_owned()));
        }
    }

    fn aim_error(&mut self) -> Vec3 {
        Vec3::from_array([(); 3].map(|()| self.random.f32() * 2.0 - 1.0)) * AIM_ERROR
    }

    /// True about once in so many seconds, if it is asked on every tick.
    fn every(&mut self, seconds: f32) -> bool {
        self.random.f32() * seconds * 60.0 < 1.0
    }
}

/// The middle of the nearest living player in sight.
fn nearest_enemy(net: &Session<Arena>, me: Id<Player>, player: &Player) -> Option<Vec3> {
    let eye = player.eye();
    let mut enemies: Vec<_> = (net.view::<Player>())
        .filter(|(id, other)| *id != me && other.is_alive())
        .map(|(_, other)| other.centre())
        .collect();
    enemies.sort_by_cached_key(|&centre| eye.distance(centre).to_bits());
    (enemies.into_iter()).find(|&centre| level::is_clear(net.world(), eye, centre))
}

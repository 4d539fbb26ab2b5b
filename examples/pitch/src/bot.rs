//! Bots, which play from what their own client draws.

use tickwire::{glam::Vec3Swizzles, prelude::*};

use crate::game::{Ball, Buggy, Controls, Pitch, Platform, Player, SIZE};

/// How long a bot waits for its seat before it asks again, and how long it keeps to one pastime, in ticks.
const PATIENCE: u64 = 90;
const SPELL: u64 = 15 * 60;

#[derive(Clone, Copy, PartialEq)]
enum Pastime {
    Ball,
    Buggy,
    Platform,
}

pub struct Bot {
    pastime: Pastime,
    asked_on: u64,
}

impl Bot {
    /// The first plays ball, the next two take the buggy, the fourth rides the platform and the rest play ball.
    pub fn new(number: usize) -> Self {
        let pastime = match number {
            1 | 2 => Pastime::Buggy,
            3 => Pastime::Platform,
            _ => Pastime::Ball,
        };
        Self {
            pastime,
            asked_on: 0,
        }
    }

    pub fn play(&mut self, net: &mut Session<Pitch>) {
        let walk = self.steer(net).unwrap_or_default().clamp_length_max(1.0);
        net.set_input(Controls {
            walk,
            ..Controls::default()
        });
    }

    fn steer(&mut self, net: &mut Session<Pitch>) -> Option<Vec2> {
        let (id, tick) = (net.mine::<Player>()?, net.world().tick().0);
        let me = net.get(id)?;
        let (here, is_seated) = (me.position.xz(), me.seat.is_some());
        // Riders get off for a while now and then.
        let wants_a_ride = tick % SPELL < SPELL - 2 * PATIENCE;
        match self.pastime {
            Pastime::Buggy => {
                let way = net.view::<Buggy>().next()?.1.body.position.xz() - here;
                let is_near = way.length() < Player::REACH - 0.5;
                if is_near && wants_a_ride != is_seated && tick > self.asked_on + PATIENCE {
                    self.asked_on = tick;
                    net.with(id, |it, cx| it.change_seat(cx)).ok()?;
                }
                let lap =
                    Vec2::from_angle(tick as f32 / 70.0) * Vec2::new(10.0, 4.0) + Vec2::Y * 3.0;
                Some(if is_seated {
                    lap - here
                } else {
                    way * f32::from(!is_near)
                })
            }
            Pastime::Platform if wants_a_ride => {
                let way = net.view::<Platform>().next()?.1.body.position.xz() - here;
                Some(way * f32::from(way.length() > 1.0))
            }
            Pastime::Platform => Some(Vec2::Y),
            Pastime::Ball => {
                let ball = net.view::<Ball>().next()?.1.body.position.xz();
                let goal = Vec2::X * [0.5, -0.5][usize::from(me.team)] * SIZE.x;
                let aim = (goal - ball).normalize_or_zero();
                // It goes round behind the ball, and then runs at it.
                let room = SIZE.xz() / 2.0 - 2.0;
                let is_lined_up = (ball - here).normalize_or_zero().dot(aim) > 0.8;
                let target = if is_lined_up {
                    ball
                } else {
                    (ball - aim * 3.0).clamp(-room, room)
                };
                // A person's keys give eight directions.
                Some(((target - here).normalize_or_zero() * 1.3).round())
            }
        }
    }
}

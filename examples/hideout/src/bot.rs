//! A player that knows only what its client has been told.

use fastrand::Rng;
use tickwire::{
    glam::{IVec2, Vec3Swizzles},
    prelude::*,
};

use crate::game::{
    Controls, Hideout, Player, Side, Valve,
    level::{Floor, STAIRS},
};

/// The fewest and the most ticks between two lines of chat.
const SILENCE: std::ops::Range<u64> = 150..450;

/// It wanders from room to room, and does its side's work where it finds some.
#[derive(Debug)]
pub struct Bot {
    dice: Rng,
    goal: Option<Vec3>,
    next_line: Option<u64>,
}

impl Bot {
    /// The same seed makes the same choices.
    pub fn new(seed: u64) -> Self {
        Self {
            dice: Rng::with_seed(seed),
            goal: None,
            next_line: None,
        }
    }

    /// Plays one frame.
    pub fn play(&mut self, net: &mut Session<Hideout>) {
        let Some(me) = net.mine::<Player>().and_then(|id| net.get(id)) else {
            return;
        };
        let (at, side, is_dead) = (me.position, me.side, me.is_dead);
        let work = work_for(net, me);
        let goal = work.unwrap_or_else(|| self.wander(at));
        self.goal.take_if(|_| work.is_some());
        net.set_input(Controls {
            walk: (goal - at).xz() * 2.0 / (goal.distance(at) * 2.0).max(1.0),
            is_acting: work.is_some(),
        });

        let (now, place) = (net.world().tick().0, Floor::at(at).name);
        let next_line = (self.next_line).get_or_insert_with(|| now + self.dice.u64(SILENCE));
        if now >= *next_line {
            self.next_line = None;
            let is_for_team = side == Side::Traitor && self.dice.bool();
            let text = match (is_dead, is_for_team) {
                (true, _) => format!("I haunt the {place}."),
                (_, true) => format!("I am hunting in the {place}."),
                _ => format!("I am in the {place}."),
            };
            net.with_client(|game, cx| game.say(cx, text, is_for_team));
        }
    }

    fn wander(&mut self, at: Vec3) -> Vec3 {
        let floor = Floor::at(at);
        let room = floor.room_at(at);
        let goal = match self.goal.filter(|&it| Floor::at(it).name == floor.name) {
            None => floor.middle_of(room),
            Some(goal) if goal.distance(at) > 0.3 => goal,
            Some(_) if room == IVec2::ZERO && self.dice.bool() => floor.origin + STAIRS,
            Some(_) => {
                let step = [IVec2::X, IVec2::Y, IVec2::NEG_X, IVec2::NEG_Y][self.dice.usize(..4)];
                floor.middle_of((room + step).clamp(IVec2::ZERO, floor.rooms - 1))
            }
        };
        *self.goal.insert(goal)
    }
}

/// Where in this room there is a valve to close, or someone to kill.
fn work_for(net: &Session<Hideout>, me: &Player) -> Option<Vec3> {
    let floor = Floor::at(me.position);
    let is_here = |&point: &Vec3| floor.room_at(point) == floor.room_at(me.position);
    match me.side {
        _ if me.is_dead || net.game()?.winner != Side::Unknown => None,
        Side::Crew => (net.view::<Valve>().filter(|(_, it)| !it.is_closed()))
            .map(|(_, valve)| valve.position)
            .find(is_here),
        Side::Traitor if me.cooldown == 0 => (net.view::<Player>())
            .filter(|(_, it)| it.side == Side::Crew && !it.is_dead)
            .map(|(_, prey)| prey.position)
            .find(is_here),
        _ => None,
    }
}

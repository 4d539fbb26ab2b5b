//! The match: its state, its input and its rules. Every peer runs these, and nothing here draws.

use tickwire::{glam::IVec2, prelude::*};

use crate::{
    bot,
    fighter::{Attack, Fighter, SIZE},
};

pub const HALF_STAGE: i32 = 4500;
/// The height above the feet at which attacks land.
pub const STRIKE_HEIGHT: i32 = 1100;
const FIREBALL_SPEED: i32 = 110;
const ROUND_FRAMES: u16 = 60 * 60;
const BREAK_FRAMES: u16 = 75;

#[derive(Wire, Clone, Copy, Debug, Default, PartialEq)]
pub enum Stride {
    #[default]
    Stand,
    Left,
    Right,
    /// Towards the nearest opponent.
    Forward,
}

#[derive(Wire, Clone, Copy, Debug, Default, PartialEq)]
pub struct Pad {
    pub stride: Stride,
    pub block: bool,
    pub jump: Button,
    pub punch: Button,
    pub kick: Button,
    pub special: Button,
}

/// When the match is over.
#[rollback]
#[derive(Clone, Copy)]
pub enum Goal {
    Wins(u32),
    Frames(u64),
}

#[rollback]
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Ready,
    Fight,
    RoundOver,
}

#[rollback]
pub struct Fireball {
    pub position: IVec2,
    pub owner: usize,
    direction: i32,
}

/// An effect: it shows at once, and only once however often its frame is run.
#[derive(Clone, Copy, PartialEq)]
pub struct Spark {
    pub victim: usize,
    pub is_blocked: bool,
}

/// An effect that waits for confirmation, since a knockout that is taken back would be confusing.
pub struct Knockout;

#[rollback]
pub struct Duel {
    /// One for each slot. Any more are played by the rules.
    pub fighters: Vec<Fighter>,
    pub fireballs: Vec<Fireball>,
    pub stage: Stage,
    /// The frames left in this stage.
    pub timer: u16,
    pub round: u32,
    pub hits: u32,
    goal: Goal,
}

#[rollback]
impl Duel {
    pub fn new(fighters: Vec<Fighter>, goal: Goal) -> Self {
        let mut duel = Self {
            fighters,
            fireballs: Vec::new(),
            stage: Stage::Ready,
            timer: 0,
            round: 0,
            hits: 0,
            goal,
        };
        duel.begin_round();
        duel
    }

    #[on(frame)]
    fn fight(&mut self, cx: &mut MatchCx, inputs: &Inputs<Pad>) {
        let mut strikes = Vec::new();
        for index in 0..self.fighters.len() {
            let opponent = self.nearest_opponent(index);
            let pad = match self.stage {
                Stage::Fight if index < inputs.slots() => inputs[index],
                Stage::Fight => bot::react(&self.fighters[index], &opponent, cx.random()),
                _ => Pad::default(),
            };
            let strike = self.fighters[index].act(&pad, opponent.position.x);
            strikes.extend(strike.map(|attack| (index, attack)));
        }
        self.separate();
        // Strikes land after everyone has acted, so that no slot has the advantage.
        for (owner, attack) in strikes {
            let Fighter {
                position,
                facing: direction,
                ..
            } = self.fighters[owner];
            let at = |reach| position + IVec2::new(direction * reach, STRIKE_HEIGHT);
            if attack == Attack::Fireball {
                self.fireballs.push(Fireball {
                    position: at(attack.reach()),
                    owner,
                    direction,
                });
            } else if !self.strike(cx, owner, attack, at(attack.reach()), direction) {
                self.strike(cx, owner, attack, at(attack.reach() / 2), direction);
            }
        }
        for mut ball in std::mem::take(&mut self.fireballs) {
            ball.position.x += ball.direction * FIREBALL_SPEED;
            let has_hit = self.strike(
                cx,
                ball.owner,
                Attack::Fireball,
                ball.position,
                ball.direction,
            );
            if !has_hit && ball.position.x.abs() < 2 * HALF_STAGE {
                self.fireballs.push(ball);
            }
        }
    }

    #[on(frame)]
    fn judge(&mut self, cx: &mut MatchCx, inputs: &Inputs<Pad>) {
        self.timer -= 1;
        let standing = self.fighters.iter().filter(|it| it.is_up()).count();
        match self.stage {
            Stage::Ready if self.timer == 0 => {
                (self.stage, self.timer) = (Stage::Fight, ROUND_FRAMES)
            }
            Stage::Fight if self.timer == 0 || standing < self.fighters.len().min(2) => {
                if let Some(winner) = self.best_by(|fighter| fighter.health.into()) {
                    self.fighters[winner.index()].wins += 1;
                }
                (self.stage, self.timer) = (Stage::RoundOver, BREAK_FRAMES);
            }
            Stage::RoundOver if self.timer == 0 => match self.goal {
                Goal::Wins(wins) if self.fighters.iter().any(|it| it.wins >= wins) => {
                    self.finish(cx)
                }
                _ => self.begin_round(),
            },
            _ => {}
        }
        if matches!(self.goal, Goal::Frames(frames) if cx.frame().0 + 1 >= frames) {
            self.finish(cx);
        }
        // The last player who is still here wins.
        let mut present = inputs
            .iter()
            .map(|(slot, _)| slot)
            .filter(|&slot| inputs.is_present(slot));
        if let (Some(last), None, 2..) = (present.next(), present.next(), inputs.slots()) {
            cx.finish(Outcome::Winner(last));
        }
    }

    fn finish(&self, cx: &mut MatchCx) {
        cx.finish(
            self.best_by(|fighter| fighter.wins)
                .map_or(Outcome::Draw, Outcome::Winner),
        );
    }

    /// The fighter with the highest score, unless there is a tie.
    fn best_by(&self, score: impl Fn(&Fighter) -> u32) -> Option<Slot> {
        let best = self.fighters.iter().map(&score).max()?;
        let mut leaders = (0..)
            .zip(&self.fighters)
            .filter(|(_, it)| score(it) == best);
        leaders
            .next()
            .filter(|_| leaders.next().is_none())
            .map(|(index, _)| Slot(index))
    }

    fn begin_round(&mut self) {
        let count = self.fighters.len() as i32;
        for (index, fighter) in (0..).zip(&mut self.fighters) {
            fighter.enter_round((2 * index + 1 - count) * HALF_STAGE * 3 / 4 / count);
        }
        self.fireballs.clear();
        (self.stage, self.timer, self.round) = (Stage::Ready, BREAK_FRAMES, self.round + 1);
    }

    /// The fighter itself, if no other is standing.
    fn nearest_opponent(&self, index: usize) -> Fighter {
        let own = self.fighters[index];
        let others = self
            .fighters
            .iter()
            .enumerate()
            .filter(|&(other, it)| other != index && it.is_up());
        let nearest = others.min_by_key(|(_, it)| it.position.x.abs_diff(own.position.x));
        nearest.map_or(own, |(_, it)| *it)
    }

    /// Pushes overlapping fighters apart.
    fn separate(&mut self) {
        for split in 1..self.fighters.len() {
            let (earlier, later) = self.fighters.split_at_mut(split);
            let b = &mut later[0];
            for a in earlier.iter_mut().filter(|a| a.is_up()) {
                let offset = b.position - a.position;
                if b.is_up() && offset.abs().cmplt(SIZE / IVec2::new(1, 2)).all() {
                    let push = (SIZE.x - offset.x.abs()) / 2 * if offset.x < 0 { -1 } else { 1 };
                    a.position.x -= push;
                    b.position.x += push;
                }
            }
        }
    }

    /// Hits whoever is at a point. Returns whether anyone was.
    fn strike(
        &mut self,
        cx: &mut MatchCx,
        owner: usize,
        attack: Attack,
        point: IVec2,
        direction: i32,
    ) -> bool {
        let is_hit = |&index: &usize| index != owner && self.fighters[index].contains(point);
        let Some(victim) = (0..self.fighters.len()).find(is_hit) else {
            return false;
        };
        let damage =
            attack.damage() + self.fighters[owner].character.power() + cx.random().below(3) as u16;
        let is_blocked = self.fighters[victim].suffer(damage, direction);
        self.fighters[owner].charge(damage * 2);
        self.hits += 1;
        cx.emit(Spark { victim, is_blocked });
        if !self.fighters[victim].is_up() {
            cx.emit_confirmed(Knockout);
        }
        true
    }
}

//! One fighter: what it can do, and how it moves. Lengths are in millimetres, and times in frames.

use tickwire::{glam::IVec2, prelude::*};

use crate::duel::{HALF_STAGE, Pad, Stride};

pub const SIZE: IVec2 = IVec2::new(600, 1700);
pub const FULL_METER: u16 = 100;
const GRAVITY: i32 = 9;
const JUMP_SPEED: i32 = 185;

#[rollback]
#[derive(Wire, Clone, Copy, Debug, Default, PartialEq)]
pub enum Character {
    #[default]
    Ash,
    Boulder,
    Wisp,
}

impl Character {
    pub const ALL: [Self; 3] = [Self::Ash, Self::Boulder, Self::Wisp];

    pub fn nth(index: usize) -> Self {
        Self::ALL[index % Self::ALL.len()]
    }

    pub fn health(self) -> u16 {
        [100, 125, 85][self as usize]
    }

    pub fn speed(self) -> i32 {
        [50, 36, 68][self as usize]
    }

    /// What it adds to the damage of each hit.
    pub fn power(self) -> u16 {
        [2, 4, 1][self as usize]
    }
}

#[rollback]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Attack {
    Punch,
    Kick,
    /// It takes a full meter.
    Fireball,
}

impl Attack {
    /// The frame on which it strikes, and the one on which it is over.
    pub fn timing(self) -> (u8, u8) {
        [(4, 13), (9, 25), (12, 30)][self as usize]
    }

    /// How far from the fighter's middle it reaches.
    pub fn reach(self) -> i32 {
        [750, 1100, 500][self as usize]
    }

    pub fn damage(self) -> u16 {
        [4, 9, 18][self as usize]
    }
}

#[rollback]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Action {
    #[default]
    Free,
    Blocking,
    Attacking {
        attack: Attack,
        age: u8,
    },
    Reeling {
        frames_left: u8,
    },
    Down,
}

#[rollback]
#[derive(Clone, Copy, Debug, Default)]
pub struct Fighter {
    pub character: Character,
    /// The point between its feet.
    pub position: IVec2,
    velocity: IVec2,
    /// 1 for right, and -1 for left.
    pub facing: i32,
    pub action: Action,
    pub health: u16,
    pub meter: u16,
    pub wins: u32,
}

impl Fighter {
    pub fn new(character: Character) -> Self {
        Self {
            character,
            ..Self::default()
        }
    }

    pub fn enter_round(&mut self, x: i32) {
        *self = Self {
            position: IVec2::new(x, 0),
            facing: if x > 0 { -1 } else { 1 },
            health: self.character.health(),
            meter: self.meter,
            wins: self.wins,
            ..Self::new(self.character)
        };
    }

    pub fn is_up(&self) -> bool {
        self.action != Action::Down
    }

    /// Acts for a frame. Returns the attack that strikes on it, if any.
    pub fn act(&mut self, pad: &Pad, opponent_x: i32) -> Option<Attack> {
        let mut strike = None;
        match &mut self.action {
            Action::Free | Action::Blocking => self.obey(pad, opponent_x),
            Action::Attacking { attack, age } => {
                *age += 1;
                strike = (*age == attack.timing().0).then_some(*attack);
                if *age >= attack.timing().1 {
                    self.action = Action::Free;
                }
            }
            Action::Reeling { frames_left: 0 } => self.action = Action::Free,
            Action::Reeling { frames_left } => *frames_left -= 1,
            Action::Down => {}
        }
        self.position += self.velocity;
        self.position.x = self.position.x.clamp(-HALF_STAGE, HALF_STAGE);
        if self.position.y > 0 {
            self.velocity.y -= GRAVITY;
        } else {
            self.position.y = 0;
            self.velocity = IVec2::new(self.velocity.x * 3 / 4, 0);
        }
        strike
    }

    fn obey(&mut self, pad: &Pad, opponent_x: i32) {
        let is_grounded = self.position.y == 0;
        if is_grounded && opponent_x != self.position.x {
            self.facing = (opponent_x - self.position.x).signum();
        }
        let attack = |attack| Action::Attacking { attack, age: 0 };
        self.action = if pad.special.was_pressed() && self.meter == FULL_METER {
            self.meter = 0;
            attack(Attack::Fireball)
        } else if pad.kick.was_pressed() {
            attack(Attack::Kick)
        } else if pad.punch.was_pressed() {
            attack(Attack::Punch)
        } else if pad.block && is_grounded {
            Action::Blocking
        } else {
            Action::Free
        };
        if is_grounded && self.action == Action::Free {
            let direction = match pad.stride {
                Stride::Stand => 0,
                Stride::Left => -1,
                Stride::Right => 1,
                Stride::Forward => self.facing,
            };
            let jump = if pad.jump.was_pressed() {
                JUMP_SPEED
            } else {
                0
            };
            self.velocity = IVec2::new(direction * self.character.speed(), jump);
        }
    }

    pub fn contains(&self, point: IVec2) -> bool {
        let offset = point - self.position;
        self.is_up() && offset.x.abs() <= SIZE.x / 2 && (0..SIZE.y).contains(&offset.y)
    }

    /// Takes a hit that travels in `direction`. Returns whether it was blocked.
    pub fn suffer(&mut self, damage: u16, direction: i32) -> bool {
        let is_blocked = self.action == Action::Blocking && self.facing != direction;
        let damage = if is_blocked { damage / 5 } else { damage };
        self.health = self.health.saturating_sub(damage);
        self.velocity.x = direction * (50 + 8 * i32::from(damage));
        self.charge(damage / 2);
        if self.health == 0 {
            self.action = Action::Down;
        } else if !is_blocked {
            self.action = Action::Reeling {
                frames_left: 8 + damage as u8 / 2,
            };
        }
        is_blocked
    }

    pub fn charge(&mut self, amount: u16) {
        self.meter = (self.meter + amount).min(FULL_METER);
    }
}

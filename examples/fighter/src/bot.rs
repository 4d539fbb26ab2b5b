//! Two kinds of computer player.

use tickwire::{prelude::*, rollback::Random};

use crate::{
    duel::{Pad, Stride},
    fighter::{Action, Attack, Fighter, SIZE},
};

/// The opponent of a player who is alone. It is part of the rules, so it sees the state, and draws on
/// the match's random numbers.
pub fn react(own: &Fighter, opponent: &Fighter, random: &mut Random) -> Pad {
    let distance = (own.position.x - opponent.position.x).abs() - SIZE.x / 2;
    let is_threatened =
        matches!(opponent.action, Action::Attacking { attack, .. } if distance <= attack.reach());
    let keeps_guard = own.action == Action::Blocking || random.chance(0.08);
    let mut tap = |is_apt: bool, chance| match is_apt && random.chance(chance) {
        true => Button::tapped(),
        false => Button::default(),
    };
    Pad {
        stride: if distance > Attack::Punch.reach() {
            Stride::Forward
        } else {
            Stride::Stand
        },
        block: is_threatened && keeps_guard,
        jump: tap(distance > Attack::Kick.reach(), 0.005),
        punch: tap(distance <= Attack::Punch.reach(), 0.03),
        kick: tap(distance <= Attack::Kick.reach(), 0.015),
        special: tap(true, 0.02),
    }
}

/// A headless player. Its inputs follow from its seed alone, so they are the same on any link.
pub struct Script {
    random: Random,
    pad: Pad,
    /// The frame that `next` gives the input of.
    pub frame: u64,
}

impl Script {
    pub fn new(seed: u64, slot: u8) -> Self {
        let random = Random::new(Random::new(seed).bits() ^ u64::from(slot));
        Self {
            random,
            pad: Pad::default(),
            frame: 0,
        }
    }

    /// It changes on one frame in five, once the first few have passed: no input can be in time for
    /// those within the input delay.
    pub fn next(&mut self) -> Pad {
        self.frame += 1;
        if self.frame > 30 && self.random.chance(0.2) {
            let before = self.pad;
            while self.pad == before {
                self.pad = self.choose();
            }
        }
        self.pad
    }

    fn choose(&mut self) -> Pad {
        let (mut pad, down) = (
            Pad {
                stride: Stride::Forward,
                ..Pad::default()
            },
            Button::new(true),
        );
        match self.random.below(20) {
            0..=6 => {}
            7..=10 => pad.punch = down,
            11..=13 => pad.kick = down,
            14 => pad.special = down,
            15 => pad.jump = down,
            16 | 17 => pad.block = true,
            18 => pad.stride = Stride::Left,
            _ => pad.stride = Stride::Right,
        }
        pad
    }
}

//! A match whose state is the record of all that its frames were given.

use tickwire::prelude::*;

/// The most players in a match.
pub const SLOTS: usize = 3;

/// What one frame was given.
#[rollback]
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Turn {
    pub frame: u64,
    pub inputs: [u32; SLOTS],
    pub is_present: [bool; SLOTS],
    pub orders: Vec<(Slot, u32)>,
    pub roll: i32,
}

#[rollback]
#[derive(Clone, Debug, Default)]
pub struct Score {
    /// Which of the seed's matches it is.
    pub number: usize,
    /// It is a draw after this many frames.
    pub length: usize,
    pub turns: Vec<Turn>,
}

impl Score {
    pub fn play(&mut self, cx: &mut MatchCx, inputs: &Inputs<u32>, orders: &Orders<u32>) {
        let mut turn = Turn {
            frame: cx.frame().0,
            orders: orders.iter().map(|(slot, &order)| (slot, order)).collect(),
            roll: cx.random().range(0..=1_000_000),
            ..Turn::default()
        };
        for (slot, &input) in inputs.iter().take(SLOTS) {
            turn.inputs[slot.index()] = input;
            turn.is_present[slot.index()] = inputs.is_present(slot);
        }
        self.turns.push(turn);
        if self.turns.len() >= self.length {
            cx.finish(Outcome::Draw);
        }
    }
}

macro_rules! duel {
    () => {
        #[rollback]
        pub struct Duel(Score);

        #[rollback]
        impl Duel {
            #[on(frame)]
            fn play(&mut self, cx: &mut MatchCx, inputs: &Inputs<u32>, orders: &Orders<u32>) {
                self.0.play(cx, inputs, orders);
            }
        }

        impl From<Score> for Duel {
            fn from(score: Score) -> Self {
                Self(score)
            }
        }

        impl AsRef<Score> for Duel {
            fn as_ref(&self) -> &Score {
                &self.0
            }
        }
    };
}
pub(super) use duel;

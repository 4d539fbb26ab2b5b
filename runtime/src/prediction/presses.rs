//! Counts the presses of an input's buttons, so that each is seen on exactly one tick.

use std::collections::VecDeque;

use crate::{
    clock::Tick,
    wire::{Button, Form},
};

/// The most presses of one button that wait for a tick.
const MAX_WAITING: usize = 8;

/// When a button was pressed, and what the player was looking at.
#[derive(Clone, Copy, Debug)]
pub(super) struct Press {
    pub(super) tick: Tick,
    pub(super) view: f64,
}

#[derive(Clone, Debug, Default)]
struct ButtonState {
    is_held: bool,
    waiting: VecDeque<Press>,
}

#[derive(Debug, Default)]
pub(super) struct Presses {
    buttons: Vec<ButtonState>,
    offsets: Vec<usize>,
}

impl Presses {
    /// Notes `press` for the buttons that are marked as pressed and, with `edges`, those newly held.
    pub(super) fn collect(&mut self, form: &Form, words: &[u32], edges: bool, press: Press) {
        self.locate(form, words);
        for (button, &offset) in self.buttons.iter_mut().zip(&self.offsets) {
            let is_held = words[offset] & Button::HELD != 0;
            let is_pressed =
                words[offset] & Button::PRESSED != 0 || (edges && is_held && !button.is_held);
            if is_pressed && button.waiting.len() < MAX_WAITING {
                button.waiting.push_back(press);
            }
            button.is_held = is_held;
        }
    }

    /// Marks as pressed exactly the buttons that have a press waiting, and uses those presses up.
    /// Returns the earliest.
    pub(super) fn hand_out(&mut self, form: &Form, words: &mut [u32]) -> Option<Press> {
        self.locate(form, words);
        let earliest = self.earliest();
        for (button, &offset) in self.buttons.iter_mut().zip(&self.offsets) {
            words[offset] &= !Button::PRESSED;
            if button.waiting.pop_front().is_some() {
                words[offset] |= Button::PRESSED;
            }
        }
        earliest
    }

    /// Drops the presses that are waiting. What is held stays held.
    pub(super) fn forget(&mut self) {
        self.buttons.iter_mut().for_each(|it| it.waiting.clear());
    }

    /// The press that has waited longest.
    pub(super) fn earliest(&self) -> Option<Press> {
        let fronts = self
            .buttons
            .iter()
            .filter_map(|button| button.waiting.front());
        fronts.min_by_key(|press| press.tick).copied()
    }

    fn locate(&mut self, form: &Form, words: &[u32]) {
        self.offsets.clear();
        form.buttons(words, &mut self.offsets);
        self.buttons
            .resize(self.offsets.len(), ButtonState::default());
    }
}

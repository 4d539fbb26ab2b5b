//! Counts the presses of an input's buttons, so that each is seen on exactly one tick.

use crate::wire::{Button, Form};

/// The most presses of one button that wait for a tick.
const MAX_WAITING: u8 = 8;

#[derive(Clone, Copy, Debug, Default)]
struct ButtonState {
    is_held: bool,
    waiting: u8,
}

#[derive(Debug, Default)]
pub(super) struct Presses {
    buttons: Vec<ButtonState>,
    offsets: Vec<usize>,
}

impl Presses {
    /// Notes the buttons that are marked as pressed and, with `edges`, those newly held.
    pub(super) fn collect(&mut self, form: &Form, words: &[u32], edges: bool) {
        self.locate(form, words);
        for (button, &offset) in self.buttons.iter_mut().zip(&self.offsets) {
            let is_held = words[offset] & Button::HELD != 0;
            if words[offset] & Button::PRESSED != 0 || (edges && is_held && !button.is_held) {
                button.waiting = (button.waiting + 1).min(MAX_WAITING);
            }
            button.is_held = is_held;
        }
    }

    /// Marks as pressed exactly the buttons that have a press waiting, and uses those presses up.
    pub(super) fn hand_out(&mut self, form: &Form, words: &mut [u32]) {
        self.locate(form, words);
        for (button, &offset) in self.buttons.iter_mut().zip(&self.offsets) {
            words[offset] &= !Button::PRESSED;
            if button.waiting > 0 {
                button.waiting -= 1;
                words[offset] |= Button::PRESSED;
            }
        }
    }

    fn locate(&mut self, form: &Form, words: &[u32]) {
        self.offsets.clear();
        form.buttons(words, &mut self.offsets);
        self.buttons
            .resize(self.offsets.len(), ButtonState::default());
    }
}

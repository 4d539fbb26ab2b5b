//! Turns the keyboard and mouse into orders.

use std::{f32::consts::TAU, iter};

use arena::game::{Controls, Player};
use macroquad::{input::*, time::get_frame_time};
use tickwire::glam::Vec2;

use crate::client::Orders;

/// Radians for each unit that the mouse moves.
const MOUSE_TURN: f32 = 0.0025;
/// Radians a second, while an arrow key is down.
const KEY_TURN: f32 = 2.0;
const RTT_STEP: f64 = 25.0;
const LOSS_STEP: f64 = 2.5;

/// What the player has set, and keeps from frame to frame.
#[derive(Default)]
pub struct Input {
    /// Only its `yaw` and `pitch` are used. The camera follows them at once, between ticks too.
    pub look: Controls,
    /// The line of chat that is being typed.
    pub draft: Option<String>,
    pub shows_ghosts: bool,
    pub shows_overlay: bool,
    pub has_mouse: bool,
    pub has_quit: bool,
    mouse: Vec2,
    was_alive: bool,
}

impl Input {
    pub fn new() -> Self {
        Self {
            shows_ghosts: true,
            shows_overlay: true,
            ..Self::default()
        }
    }

    /// Call it once a frame.
    pub fn read(&mut self, me: Option<&Player>) -> Orders {
        let living = me.filter(|me| me.is_alive());
        if let Some(me) = living.filter(|_| !self.was_alive) {
            // A player starts out facing the middle of the hall.
            self.look.look_along(-me.position.with_y(0.0));
        }
        self.was_alive = living.is_some();
        self.turn();

        let mut orders = Orders {
            controls: self.look,
            ..Orders::default()
        };
        if self.draft.is_some() {
            orders.says = self.edit_draft();
        } else {
            self.fight(&mut orders);
            self.switch(&mut orders);
        }
        clear_input_queue();
        orders
    }

    fn turn(&mut self) {
        let mouse = Vec2::from(mouse_position());
        let moved = mouse - std::mem::replace(&mut self.mouse, mouse);
        let keys = Vec2::new(
            axis(KeyCode::Left, KeyCode::Right),
            axis(KeyCode::Up, KeyCode::Down),
        );
        let mut turn = keys * KEY_TURN * get_frame_time();
        if self.has_mouse {
            turn += moved * MOUSE_TURN;
        }
        let steepest = Controls::MAX_PITCH;
        self.look.yaw = (self.look.yaw - turn.x).rem_euclid(TAU);
        self.look.pitch = (self.look.pitch - turn.y).clamp(-steepest, steepest);
    }

    fn fight(&self, orders: &mut Orders) {
        let click = |button| {
            self.has_mouse && (is_mouse_button_down(button) || is_mouse_button_pressed(button))
        };
        let controls = &mut orders.controls;
        controls.walk = Vec2::new(axis(KeyCode::A, KeyCode::D), axis(KeyCode::S, KeyCode::W));
        controls.jump = is_down(KeyCode::Space).into();
        controls.rocket = (click(MouseButton::Right) || is_down(KeyCode::Q)).into();
        controls.parry = is_down(KeyCode::F).into();
        orders.fires = click(MouseButton::Left);
        orders.uses_door = is_key_pressed(KeyCode::E);
    }

    fn switch(&mut self, orders: &mut Orders) {
        let step = |less, more| f64::from(is_key_pressed(more)) - f64::from(is_key_pressed(less));
        orders.more_rtt = step(KeyCode::Key1, KeyCode::Key2) * RTT_STEP;
        orders.more_loss = step(KeyCode::Key3, KeyCode::Key4) * LOSS_STEP;
        self.shows_ghosts ^= is_key_pressed(KeyCode::G);
        self.shows_overlay ^= is_key_pressed(KeyCode::O);
        if is_key_pressed(KeyCode::Enter) {
            self.draft = Some(String::new());
        }
        if is_key_pressed(KeyCode::Escape) {
            self.has_quit = !self.has_mouse;
            self.take_mouse(false);
        } else if is_mouse_button_pressed(MouseButton::Left) {
            self.take_mouse(true);
        }
    }

    fn take_mouse(&mut self, is_taken: bool) {
        self.has_mouse = is_taken;
        set_cursor_grab(is_taken);
        show_mouse(!is_taken);
    }

    /// Returns the line once it is finished.
    fn edit_draft(&mut self) -> Option<String> {
        let draft = self.draft.as_mut()?;
        let room = Player::MAX_CHAT.saturating_sub(draft.chars().count());
        let typed = iter::from_fn(get_char_pressed).filter(|letter| !letter.is_control());
        draft.extend(typed.take(room));
        if is_key_pressed(KeyCode::Backspace) {
            draft.pop();
        }
        if is_key_pressed(KeyCode::Escape) {
            self.draft = None;
        }
        self.draft.take_if(|_| is_key_pressed(KeyCode::Enter))
    }
}

/// A key that went down and up within one frame counts too.
fn is_down(key: KeyCode) -> bool {
    is_key_down(key) || is_key_pressed(key)
}

fn axis(negative: KeyCode, positive: KeyCode) -> f32 {
    f32::from(is_down(positive)) - f32::from(is_down(negative))
}

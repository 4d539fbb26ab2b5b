//! Draws the battle, and turns the mouse into orders.

use macroquad::prelude::*;
use tickwire::{
    Outcome, Session, Slot, Status, glam,
    rollback::{MatchInfo, Phase},
};

use crate::{
    Skirmish,
    battle::{Battle, Command, FIELD, SOLDIER_COST},
};

/// The side of a tile, in pixels.
const TILE: f32 = 48.0;

/// Plays in a window until it is closed. `each_frame` runs whatever else is in this process.
pub fn open(mut net: Session<Skirmish>, mut each_frame: impl FnMut() + 'static) {
    let conf = Conf {
        window_title: "Skirmish".to_owned(),
        window_width: FIELD.x * TILE as i32,
        window_height: (FIELD.y + 1) * TILE as i32,
        window_resizable: false,
        ..Conf::default()
    };
    macroquad::Window::from_config(conf, async move {
        prevent_quit();
        let mut selection = Selection::default();
        while !is_quit_requested() && !is_key_pressed(KeyCode::Escape) {
            each_frame();
            net.update();
            clear_background(Color::new(0.1, 0.16, 0.11, 1.0));
            match (net.match_view(), net.match_info(), net.status()) {
                (Some(battle), Some(info), _) => {
                    draw(battle, &info, &selection);
                    if let Some(order) = info.slot.and_then(|own| selection.read(battle, own)) {
                        // An order after the end is refused, and no loss.
                        let _ = net.send_order(order);
                    }
                }
                (.., Status::Refused(reason) | Status::Disconnected(reason)) => {
                    caption(&reason.to_string())
                }
                _ => caption("Waiting for the other player"),
            }
            next_frame().await;
        }
    });
}

fn centre(tile: glam::IVec2) -> Vec2 {
    (vec2(tile.x as f32, tile.y as f32) + 0.5) * TILE
}

fn caption(text: &str) {
    draw_text(text, 16.0, (FIELD.y as f32 + 0.65) * TILE, 22.0, WHITE);
}

#[derive(Default)]
struct Selection {
    soldiers: Vec<u32>,
    dragged_from: Vec2,
}

impl Selection {
    fn read(&mut self, battle: &Battle, own: Slot) -> Option<Command> {
        let mouse = Vec2::from(mouse_position());
        if is_mouse_button_pressed(MouseButton::Left) {
            self.dragged_from = mouse;
        }
        if is_mouse_button_down(MouseButton::Left) || is_mouse_button_released(MouseButton::Left) {
            let (corner, size) = (
                mouse.min(self.dragged_from),
                (mouse - self.dragged_from).abs(),
            );
            draw_rectangle_lines(corner.x, corner.y, size.x, size.y, 2.0, WHITE);
            let area = Rect::new(
                corner.x - TILE / 2.0,
                corner.y - TILE / 2.0,
                size.x + TILE,
                size.y + TILE,
            );
            let inside = battle
                .soldiers(own)
                .filter(|(_, unit)| area.contains(centre(unit.tile)));
            self.soldiers = inside.map(|(id, _)| id).collect();
        }
        if is_mouse_button_pressed(MouseButton::Right) {
            let to = glam::IVec2::from_array((mouse / TILE).as_ivec2().to_array());
            return Some(Command::March {
                soldiers: self.soldiers.clone(),
                to,
            });
        }
        is_key_pressed(KeyCode::T).then_some(Command::Train)
    }
}

fn draw(battle: &Battle, info: &MatchInfo, selection: &Selection) {
    for (x, y) in (0..FIELD.x).flat_map(|x| (x % 2..FIELD.y).step_by(2).map(move |y| (x, y))) {
        draw_rectangle(
            x as f32 * TILE,
            y as f32 * TILE,
            TILE,
            TILE,
            WHITE.with_alpha(0.04),
        );
    }
    for (id, unit) in &battle.units {
        let at = centre(unit.came_from).lerp(centre(unit.tile), info.fraction);
        let colour = if Some(unit.owner) == info.slot {
            SKYBLUE
        } else {
            ORANGE
        };
        match unit.is_keep {
            true => draw_rectangle(at.x - 19.0, at.y - 17.0, 38.0, 38.0, colour),
            false => draw_circle(at.x, at.y, 13.0, colour),
        }
        if selection.soldiers.contains(id) {
            draw_circle_lines(at.x, at.y, 16.0, 2.0, WHITE);
        }
        let health = unit.health as f32 / unit.full_health() as f32;
        draw_rectangle(at.x - 19.0, at.y - 24.0, 38.0 * health, 4.0, GREEN);
    }
    let gold = info.slot.map_or(0, |own| battle.gold[own.index()]);
    match info.phase {
        Phase::Ended(Outcome::Winner(slot)) if Some(slot) == info.slot => caption("You win"),
        Phase::Ended(Outcome::Winner(_)) => caption("You lose"),
        Phase::Ended(_) => caption("Draw"),
        _ => caption(&format!(
            "Gold {gold}    T: train ({SOLDIER_COST})    Drag: select    Right click: march    Turn {}, {} ms",
            info.frame,
            info.frame_time.as_millis()
        )),
    }
}

//! The screen that lists games.

use macroquad::prelude::{
    KeyCode, MouseButton, ORANGE, Rect, WHITE, clear_background, draw_rectangle, get_char_pressed,
    is_key_pressed, is_mouse_button_pressed, is_quit_requested, mouse_position, next_frame,
    prevent_quit, screen_height, screen_width,
};
use tickwire::discovery::Found;

use super::{
    hud::{self, FAINT, FONT, MARGIN},
    paint::HAZE,
    scene::SHIELD,
};
use crate::native::find::{Finder, place, players};

const KEYS: &str = "Type to search   Up Down choose   Enter or click join   F5 refresh   Esc leave";
const TOP: f32 = 150.0;
const ROW: f32 = 30.0;
/// Where each column starts, as a share of the width.
const COLUMNS: [f32; 4] = [0.0, 0.42, 0.54, 0.76];

/// Runs frames until the player picks a game, and gives its address.
pub async fn pick(mut finder: Finder) -> Option<String> {
    let (mut typed, mut chosen) = (String::new(), 0_usize);
    prevent_quit();
    while !is_quit_requested() && !is_key_pressed(KeyCode::Escape) {
        let before = typed.clone();
        typed.extend(
            std::iter::from_fn(get_char_pressed).filter(|it| it.is_ascii_graphic() || *it == ' '),
        );
        if is_key_pressed(KeyCode::Backspace) {
            typed.pop();
        }
        if typed != before || is_key_pressed(KeyCode::F5) {
            finder.restart(&typed);
        }
        let rows = ((screen_height() - TOP - 3.0 * ROW) / ROW).max(1.0) as usize;
        finder.update(chosen + rows);
        let games = Vec::from_iter(finder.games());
        chosen = (chosen + usize::from(is_key_pressed(KeyCode::Down)))
            .saturating_sub(is_key_pressed(KeyCode::Up).into())
            .min(games.len().saturating_sub(1));

        clear_background(HAZE);
        draw_frame(&finder, &typed);
        let first = chosen.saturating_sub(rows - 1);
        for (index, game) in games.iter().enumerate().skip(first).take(rows) {
            let area = row(index - first + 1);
            let is_pointed_at = area.contains(mouse_position().into());
            let is_picked = (is_pointed_at && is_mouse_button_pressed(MouseButton::Left))
                || (index == chosen && is_key_pressed(KeyCode::Enter));
            if is_picked && game.has_room() {
                // The match must not take this key or click for its own.
                next_frame().await;
                return Some(game.address.clone());
            }
            draw_game(game, area, index == chosen || is_pointed_at);
        }
        next_frame().await;
    }
    None
}

fn row(number: usize) -> Rect {
    let width = (screen_width() - 2.0 * MARGIN).min(1000.0);
    Rect::new(
        (screen_width() - width) / 2.0,
        TOP + (number as f32 - 1.0) * ROW,
        width,
        ROW - 2.0,
    )
}

fn draw_frame(finder: &Finder, typed: &str) {
    hud::centred("Find a game", 56.0, 2.0 * FONT);
    hud::text(&format!("Search: {typed}_"), row(0).x + MARGIN, 98.0, WHITE);
    draw_cells(
        ["Name", "Players", "Tags", "Where"].map(String::from),
        row(0),
        FAINT,
    );
    if finder.games().next().is_none() {
        hud::centred(
            if finder.is_waiting() {
                "Searching"
            } else {
                "No games yet"
            },
            TOP + 2.0 * ROW,
            FONT,
        );
    }
    if let Some(reason) = finder.error() {
        hud::text(
            &reason.to_string(),
            row(0).x + MARGIN,
            screen_height() - 44.0,
            ORANGE,
        );
    }
    hud::panel(0.0, screen_height() - 26.0, screen_width(), 26.0);
    hud::centred(KEYS, screen_height() - 9.0, FONT);
}

fn draw_game(game: &Found, area: Rect, is_lit: bool) {
    hud::panel(area.x, area.y, area.w, area.h);
    if is_lit {
        draw_rectangle(area.x, area.y, area.w, area.h, SHIELD.with_alpha(0.25));
    }
    let tags = Vec::from_iter(game.listing.tags()).join(", ");
    draw_cells(
        [
            game.listing.name().to_owned(),
            players(game),
            tags,
            place(game),
        ],
        area,
        if game.has_room() { WHITE } else { FAINT },
    );
}

/// Each is cut to its column.
fn draw_cells(cells: [String; 4], area: Rect, colour: macroquad::color::Color) {
    for (column, mut cell) in cells.into_iter().enumerate() {
        let width =
            area.w * (COLUMNS.get(column + 1).unwrap_or(&1.0) - COLUMNS[column]) - 2.0 * MARGIN;
        while hud::width_of(&cell, FONT) > width && cell.pop().is_some() {}
        hud::text(
            &cell,
            area.x + MARGIN + area.w * COLUMNS[column],
            area.bottom() - 9.0,
            colour,
        );
    }
}

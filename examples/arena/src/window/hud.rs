//! The crosshair, the player's state, the chat and the scoreboard.

use std::cmp::Reverse;

use arena::game::{Arena, Door, Player};
use macroquad::prelude::*;
use tickwire::Session;

use super::{
    feed::{Feed, name},
    input::Input,
    paint::colour_of,
    scene::SHIELD,
};
use crate::client::Client;

/// The gap between the window's edge and a panel, and between a panel's edge and its text.
pub const MARGIN: f32 = 12.0;
/// The height of a line of text.
pub const LINE: f32 = 18.0;
/// The colour of labels.
pub const FAINT: Color = Color::from_hex(0xa4b0c4);
/// The built-in font is sharp at multiples of this size.
pub const FONT: f32 = 16.0;
const MAX_SCORES: usize = 12;
const KEYS: &str = "WASD walk   Space jump   Click rifle   Q rocket   F parry   E door   \
                    Enter chat   G ghosts   O overlay   Esc leave";

pub fn draw(client: &Client, input: &Input, feed: &Feed) {
    let (width, height) = (screen_width(), screen_height());
    let Some(me) = client.me() else {
        return centred("Connecting", height / 2.0, 2.0 * FONT);
    };
    if client.net.status() == tickwire::Status::Resuming {
        centred("Reconnecting", height * 0.3, 2.0 * FONT);
    }
    border(RED.with_alpha(0.4 * feed.wounds.strength()));
    if me.is_parrying {
        border(SHIELD.with_alpha(0.4));
    }
    if me.is_alive() {
        crosshair(vec2(width, height) / 2.0, feed.hits.strength());
    } else {
        centred("You died", height * 0.4, 3.0 * FONT);
    }
    if !input.has_mouse {
        centred("Click to play", height * 0.68, 2.0 * FONT);
    } else if Door::is_in_reach(me) {
        centred("E opens and closes the door", height * 0.68, FONT);
    }

    panel(0.0, height - 26.0, width, 26.0);
    centred(KEYS, height - 9.0, FONT);
    vitals(me, width / 2.0 - 130.0, height - 92.0);
    chat(input.draft.as_deref(), feed, height - 46.0);
    scoreboard(&client.net, width - MARGIN);
}

fn border(colour: Color) {
    if colour.a > 0.0 {
        draw_rectangle_lines(0.0, 0.0, screen_width(), screen_height(), 48.0, colour);
    }
}

fn crosshair(centre: Vec2, hit: f32) {
    let stroke = |from: Vec2, to: Vec2, colour| {
        let (from, to) = (centre + from, centre + to);
        draw_line(from.x, from.y, to.x, to.y, 2.0, colour);
    };
    for arm in [Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y] {
        stroke(arm * 4.0, arm * 11.0, WHITE);
        let slant = arm + arm.perp();
        stroke(slant * 7.0, slant * 14.0, RED.with_alpha(hit));
    }
}

fn vitals(me: &Player, x: f32, y: f32) {
    panel(x, y, 260.0, 54.0);
    let health = f32::from(me.health) / f32::from(Player::FULL_HEALTH);
    let colour = if health > 0.3 { GREEN } else { RED };
    let (left, right) = (x + MARGIN, x + 260.0 - MARGIN);
    draw_rectangle(left, y + MARGIN, 200.0, 10.0, DARKGRAY);
    draw_rectangle(left, y + MARGIN, 200.0 * health, 10.0, colour);
    text_to(&me.health.to_string(), right, y + 21.0, WHITE);
    let lit = |wait, colour| if wait == 0 { colour } else { DARKGRAY };
    text("ROCKET", left, y + 42.0, lit(me.rocket_wait, ORANGE));
    text("PARRY", left + 70.0, y + 42.0, lit(me.parry_wait, SHIELD));
}

pub fn chat(draft: Option<&str>, feed: &Feed, bottom: f32) {
    let draft = draft.map(|draft| (format!("Say: {draft}_"), WHITE));
    let lines = feed.lines.items.iter().map(|(line, _)| line).chain(&draft);
    for (row, (line, colour)) in lines.rev().enumerate() {
        let y = bottom - row as f32 * LINE;
        panel(MARGIN, y - 13.0, width_of(line, FONT) + MARGIN, LINE);
        text(line, 1.5 * MARGIN, y, *colour);
    }
}

/// Lists the leaders, and the player wherever they stand.
pub fn scoreboard(net: &Session<Arena>, edge: f32) {
    let mut rows: Vec<_> = (net.view::<Player>())
        .filter_map(|(id, player)| Some((net.world().owner_of(id)?, player)))
        .collect();
    rows.sort_by_key(|&(peer, player)| (Reverse(player.kills), player.deaths, peer));
    let mine = rows.iter().position(|row| Some(row.0) == net.local_peer());
    if let Some(place) = mine.filter(|&place| place >= MAX_SCORES) {
        rows.swap(place, MAX_SCORES - 1);
    }
    rows.truncate(MAX_SCORES);

    let (left, right) = (edge - 220.0, edge - MARGIN);
    panel(left, MARGIN, 220.0, (rows.len() + 2) as f32 * LINE);
    let mut y = 2.0 * MARGIN + 8.0;
    text_to("kills", right - 56.0, y, FAINT);
    text_to("deaths", right, y, FAINT);
    for (peer, player) in rows {
        y += LINE;
        text(&name(net, peer), left + MARGIN, y, colour_of(peer));
        text_to(&player.kills.to_string(), right - 56.0, y, WHITE);
        text_to(&player.deaths.to_string(), right, y, WHITE);
    }
}

/// A dark ground for text.
pub fn panel(x: f32, y: f32, width: f32, height: f32) {
    draw_rectangle(x, y, width, height, Color::new(0.04, 0.05, 0.09, 0.8));
}

/// Text that starts at `x`, on the baseline `y`.
pub fn text(line: &str, x: f32, y: f32, colour: Color) {
    draw_text(line, x.round(), y.round(), FONT, colour);
}

/// Text that ends at `x`.
pub fn text_to(line: &str, x: f32, y: f32, colour: Color) {
    text(line, x - width_of(line, FONT), y, colour);
}

pub fn centred(line: &str, y: f32, size: f32) {
    let x = (screen_width() - width_of(line, size)) / 2.0;
    draw_text(line, x.round(), y.round(), size, WHITE);
}

pub fn width_of(line: &str, size: f32) -> f32 {
    measure_text(line, None, size as u16, 1.0).width
}

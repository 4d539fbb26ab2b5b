//! A view from above. It draws all that the first client holds, and hides nothing itself.

#[cfg(feature = "voice")]
mod voice;

use std::{cell::Cell, rc::Rc, time::Duration};

use hideout::{
    game::{
        Body, Circle, Controls, Hideout, Player, Side, Valve,
        level::{Floor, ROOM, STAIRS, WALLS},
    },
    report::Report,
    round::{FRAME, Round},
};
use macroquad::{Window, prelude::*};
use tickwire::{
    Session,
    glam::{Vec2, Vec3, Vec3Swizzles},
};

/// Pixels to the metre.
const SCALE: f32 = 32.0;
const CORNER: Vec2 = Vec2::new(30.0, 80.0);
const KEYS: &str = "WASD: walk   Space: turn a valve, or kill   C: chat   T: team chat   Esc: quit";

/// Whether there may be a screen. Only X11 can be told to be absent without trying it.
pub fn has_display() -> bool {
    !cfg!(target_os = "linux") || std::env::var_os("DISPLAY").is_some_and(|it| !it.is_empty())
}

/// Plays as the first client until the window is closed.
pub fn play(mut round: Round) -> Report {
    let conf = Conf {
        window_title: "Tickwire hideout".to_owned(),
        window_width: 1200,
        window_height: 660,
        ..Conf::default()
    };
    let report = Rc::new(Cell::new(Report::default()));
    let result = report.clone();
    round.bots[0] = None;
    Window::from_config(conf, async move {
        let mut owed = Duration::ZERO;
        prevent_quit();
        #[cfg(feature = "voice")]
        voice::start(&mut round.sim.clients[0]);
        while !is_quit_requested() && !is_key_pressed(KeyCode::Escape) {
            obey(&mut round.sim.clients[0]);
            #[cfg(feature = "voice")]
            voice::update(&mut round);
            owed += Duration::from_secs_f32(get_frame_time().clamp(0.0, 0.25));
            while let Some(rest) = owed.checked_sub(FRAME) {
                owed = rest;
                round.step();
            }
            clear_background(Color::from_hex(0x14161c));
            draw_floor(&round.sim.clients[0]);
            draw_words(&round.sim.clients[0], &round.report);
            #[cfg(feature = "voice")]
            voice::draw(&round.sim.clients[0]);
            next_frame().await;
        }
        result.set(round.report);
    });
    report.take()
}

fn obey(net: &mut Session<Hideout>) {
    let axis = |less, more| f32::from(is_key_down(more)) - f32::from(is_key_down(less));
    net.set_input(Controls {
        walk: Vec2::new(axis(KeyCode::A, KeyCode::D), axis(KeyCode::W, KeyCode::S)),
        is_acting: is_key_down(KeyCode::Space),
    });
    for (key, is_for_team) in [(KeyCode::C, false), (KeyCode::T, true)] {
        if is_key_pressed(key) {
            net.with_client(|game, cx| game.say(cx, "Over here!".to_owned(), is_for_team));
        }
    }
}

fn me(net: &Session<Hideout>) -> Option<&Player> {
    net.get(net.mine()?)
}

fn draw_floor(net: &Session<Hideout>) {
    let Some(me) = me(net) else { return };
    let floor = Floor::at(me.position);
    let pixel = |point: Vec2| CORNER + (point - floor.origin.xz()) * SCALE;
    let rectangle = |min: Vec2, max: Vec2, colour| {
        let (corner, size) = (pixel(min), (max - min) * SCALE);
        draw_rectangle(corner.x, corner.y, size.x, size.y, colour);
    };
    let disc = |point: Vec3, radius: f32, colour, label: &str| {
        let at = pixel(point.xz());
        draw_circle(at.x, at.y, radius * SCALE, colour);
        let left = at.x - measure_text(label, None, 18, 1.0).width / 2.0;
        draw_text(label, left, at.y - radius * SCALE - 4.0, 18.0, LIGHTGRAY);
    };

    let far_corner = floor.origin.xz() + floor.rooms.as_vec2() * ROOM;
    rectangle(floor.origin.xz(), far_corner, Color::from_hex(0x262a35));
    (WALLS.iter()).for_each(|wall| rectangle(wall.min, wall.max, GRAY));
    disc(floor.origin + STAIRS, 0.7, BROWN, "stairs");
    for (id, valve) in net.view::<Valve>() {
        let colour = if valve.is_closed() { GREEN } else { GOLD };
        let alpha = if net.world().is_frozen(id) { 0.3 } else { 1.0 };
        let label = format!("{:.0}%", valve.progress() * 100.0);
        disc(valve.position, 0.3, colour.with_alpha(alpha), &label);
    }
    for (_, body) in net.view::<Body>() {
        disc(body.position, Player::RADIUS, MAROON, "body");
    }
    for (id, player) in net.view::<Player>() {
        let colour = match player.side {
            Side::Unknown => WHITE,
            Side::Crew => SKYBLUE,
            Side::Traitor => RED,
        };
        let colour = colour.with_alpha(if player.is_dead { 0.3 } else { 1.0 });
        let label = match net.world().owner_of(id) {
            Some(peer) if Some(peer) != net.local_peer() => peer.get().to_string(),
            _ => "you".to_owned(),
        };
        disc(player.position, Player::RADIUS, colour, &label);
    }
}

fn draw_words(net: &Session<Hideout>, report: &Report) {
    let winner = net.game().map_or(Side::Unknown, |game| game.winner);
    let task = match (winner, me(net).map(|me| (me.side, me.is_dead, me.cooldown))) {
        (Side::Crew, _) => "The crew have won.",
        (Side::Traitor, _) => "The traitors have won.",
        (_, Some((_, true, _))) => "You are dead. Only the dead see and hear you.",
        (_, Some((Side::Crew, ..))) => "You are crew. Close every valve, on both floors.",
        (_, Some((Side::Traitor, _, 0))) => "You are a traitor. Kill the crew.",
        (_, Some((Side::Traitor, ..))) => "You are a traitor. You cannot kill yet.",
        _ => "Waiting for the others.",
    };
    draw_text(task, CORNER.x, 45.0, 30.0, WHITE);
    draw_text(KEYS, CORNER.x, 635.0, 20.0, GRAY);
    let counts = format!("{} withheld, {} leaked", report.withheld(), report.leaks());
    draw_text(&counts, 830.0, 45.0, 20.0, GRAY);
    for (row, line) in report.accounts[0].lines.iter().rev().take(24).enumerate() {
        let colour = match line.circle {
            Circle::Everyone => LIGHTGRAY,
            Circle::Traitors => RED,
            Circle::Dead => VIOLET,
        };
        let text = format!("{}: {}", line.speaker.get(), line.text);
        draw_text(&text, 830.0, 590.0 - row as f32 * 21.0, 20.0, colour);
    }
}

//! Keys and drawing.

use std::{cell::Cell, error::Error, rc::Rc};

use macroquad::prelude::{self as mq, Color, KeyCode};
use pitch::{
    bot::Bot,
    game::{Ball, Buggy, Controls, Goal, Pitch, Platform, Player, SIZE},
};
use tickwire::{Transform, glam::Mat4, prelude::*};

const TEAMS: [Color; 2] = [mq::SKYBLUE, mq::ORANGE];
const GRASS: Color = Color::new(0.16, 0.42, 0.2, 1.0);
const SHADOW: Color = Color::new(0.0, 0.0, 0.0, 0.3);

pub fn has_display() -> bool {
    !cfg!(target_os = "linux") || std::env::var_os("DISPLAY").is_some_and(|it| !it.is_empty())
}

/// Plays until the window is closed or the session ends.
pub fn play(
    mut net: Session<Pitch>,
    mut bots: Vec<(Bot, Session<Pitch>)>,
) -> Result<(), Box<dyn Error>> {
    let (window_title, window_width, window_height) = ("Tickwire pitch".to_owned(), 1200, 720);
    let conf = mq::Conf {
        window_title,
        window_width,
        window_height,
        ..mq::Conf::default()
    };
    let failure = Rc::new(Cell::new(None));
    let result = failure.clone();
    macroquad::Window::from_config(conf, async move {
        mq::prevent_quit();
        while !mq::is_quit_requested() && !mq::is_key_pressed(KeyCode::Escape) {
            obey(&mut net);
            net.update();
            if let Status::Disconnected(reason) | Status::Refused(reason) = net.status() {
                return failure.set(Some(reason.to_string()));
            }
            for (bot, net) in &mut bots {
                bot.play(net);
                net.update();
            }
            draw_pitch(&net);
            draw_overlay(&net);
            mq::next_frame().await;
        }
    });
    result.take().map_or(Ok(()), |it| Err(it.into()))
}

fn obey(net: &mut Session<Pitch>) {
    let axis = |less, more| f32::from(mq::is_key_down(more)) - f32::from(mq::is_key_down(less));
    let walk = Vec2::new(axis(KeyCode::A, KeyCode::D), axis(KeyCode::W, KeyCode::S));
    net.set_input(Controls {
        walk,
        jump: Button::new(mq::is_key_down(KeyCode::Space)),
    });
    if let Some(me) = net
        .mine::<Player>()
        .filter(|_| mq::is_key_pressed(KeyCode::E))
    {
        let _ = net.with(me, |it, cx| it.change_seat(cx));
    }
}

/// Macroquad has its own version of glam.
fn point(at: Vec3) -> mq::Vec3 {
    at.to_array().into()
}

fn draw_pitch(net: &Session<Pitch>) {
    mq::clear_background(Color::new(0.07, 0.09, 0.12, 1.0));
    mq::set_camera(&camera());
    draw_box(&Transform::at(Vec3::Y * -0.1), SIZE.with_y(0.2), GRASS);
    mq::draw_line_3d(
        mq::vec3(0.0, 0.02, -SIZE.z / 2.0),
        mq::vec3(0.0, 0.02, SIZE.z / 2.0),
        mq::WHITE,
    );
    for (_, goal) in net.view::<Goal>() {
        mq::draw_cube_wires(
            point(goal.position),
            point(Goal::SIZE),
            TEAMS[usize::from(1 - goal.team)],
        );
    }
    for (_, platform) in net.view::<Platform>() {
        draw_box(&platform.body, Platform::SIZE, mq::GRAY);
    }
    for (_, buggy) in net.view::<Buggy>() {
        draw_box(&buggy.body, Buggy::SIZE, mq::MAROON);
    }
    for (id, player) in net.view::<Player>() {
        let (feet, colour, radius) = (
            point(player.position),
            TEAMS[usize::from(player.team)],
            Player::RADIUS,
        );
        mq::draw_cylinder(
            feet,
            radius,
            radius,
            Player::HEIGHT - 2.0 * radius,
            None,
            colour,
        );
        let head = if net.mine() == Some(id) {
            mq::YELLOW
        } else {
            mq::BEIGE
        };
        mq::draw_sphere(
            feet + mq::Vec3::Y * (Player::HEIGHT - radius),
            radius,
            None,
            head,
        );
    }
    for (_, Ball { body }) in net.view::<Ball>() {
        mq::draw_cylinder(
            point(body.position.with_y(0.0)),
            Ball::RADIUS,
            Ball::RADIUS,
            0.03,
            None,
            SHADOW,
        );
        at(body, || {
            mq::draw_sphere(mq::Vec3::ZERO, Ball::RADIUS, None, mq::WHITE);
            mq::draw_cube(
                mq::Vec3::ZERO,
                mq::Vec3::splat(1.25 * Ball::RADIUS),
                None,
                mq::DARKGRAY,
            );
        });
    }
    mq::set_default_camera();
}

fn draw_box(pose: &Transform, size: Vec3, colour: Color) {
    at(pose, || {
        mq::draw_cube(mq::Vec3::ZERO, point(size), None, colour);
        mq::draw_cube_wires(mq::Vec3::ZERO, point(size), mq::WHITE);
    });
}

/// Draws in an entity's own frame, by moving the camera the other way.
fn at(pose: &Transform, draw: impl FnOnce()) {
    let model = Mat4::from_rotation_translation(pose.rotation, pose.position);
    mq::push_camera_state();
    mq::set_camera(&Moved(mq::Mat4::from_cols_array(&model.to_cols_array())));
    draw();
    mq::pop_camera_state();
}

fn camera() -> mq::Camera3D {
    let (position, target) = (mq::vec3(0.0, 25.0, 24.0), mq::vec3(0.0, 0.0, 1.5));
    mq::Camera3D {
        position,
        target,
        up: mq::Vec3::Y,
        ..Default::default()
    }
}

struct Moved(mq::Mat4);

impl mq::Camera for Moved {
    fn matrix(&self) -> mq::Mat4 {
        camera().matrix() * self.0
    }

    fn depth_enabled(&self) -> bool {
        true
    }

    fn render_pass(&self) -> Option<mq::RenderPass> {
        None
    }

    fn viewport(&self) -> Option<(i32, i32, i32, i32)> {
        None
    }
}

fn draw_overlay(net: &Session<Pitch>) {
    let (Some(game), Some(stats)) = (net.game(), net.stats()) else {
        return;
    };
    for (team, x) in [(0, -50.0), (1, 30.0)] {
        mq::draw_text(
            game.score[team].to_string(),
            mq::screen_width() / 2.0 + x,
            50.0,
            56.0,
            TEAMS[team],
        );
    }
    mq::draw_text(
        "WASD: move    Space: jump    E: get in or out",
        12.0,
        24.0,
        20.0,
        mq::WHITE,
    );
    let link = format!(
        "round trip {} ms, {} corrections",
        stats.round_trip.as_millis(),
        stats.corrections + stats.set_corrections
    );
    mq::draw_text(&link, 12.0, 46.0, 20.0, mq::LIGHTGRAY);
    for (line, correction) in net.corrections().rev().take(4).enumerate() {
        let y = mq::screen_height() - 10.0 - 16.0 * line as f32;
        mq::draw_text(correction.to_string(), 12.0, y, 16.0, mq::LIGHTGRAY);
    }
}

//! Watching a replay: a camera that follows a player or looks over the hall, and a seek bar.

use std::time::Duration;

use arena::game::{
    Arena, Player,
    level::{HALF_WIDTH, HEIGHT},
};
use macroquad::prelude::{
    DARKGRAY, KeyCode, MouseButton, Rect, WHITE, clear_background, draw_circle, draw_rectangle,
    get_time, is_key_pressed, is_mouse_button_down, is_mouse_button_pressed, is_quit_requested,
    mouse_position, next_frame, prevent_quit, screen_height, screen_width,
};
use tickwire::{glam::vec3, prelude::*, replay::Playback};

use super::{
    feed::{Feed, name},
    hud::{self, FAINT, FONT, MARGIN},
    paint::HAZE,
    scene::{self, SHIELD},
};
use crate::Error;

const KEYS: &str = "Space pause   Left Right skip 5 s   Up Down speed   Tab next player   Drag the bar to seek   Esc leave";
const SKIP: Duration = Duration::from_secs(5);
const PANEL_HEIGHT: f32 = 62.0;

/// Runs frames until the viewer quits, or for the time given.
pub async fn watch(mut net: Session<Arena>, time: Option<Duration>) -> Result<(), Error> {
    let (mut feed, mut followed, mut is_dragging) = (Feed::default(), net.local_peer(), false);
    prevent_quit();
    while !is_quit_requested()
        && !is_key_pressed(KeyCode::Escape)
        && time.is_none_or(|it| get_time() < it.as_secs_f64())
    {
        if let Some(playback) = net.playback_mut() {
            control(playback, &mut is_dragging);
        }
        net.update();
        if let Status::Disconnected(reason) = net.status() {
            return Err(format!("the replay cannot go on: {reason}").into());
        }
        if is_key_pressed(KeyCode::Tab) {
            followed = net
                .world()
                .peers()
                .into_iter()
                .find(|&it| Some(it) > followed);
        }
        feed.update(&mut net);
        clear_background(HAZE);
        scene::draw_from(&net, &feed, camera(&net, followed), None, |_| {});
        hud::chat(None, &feed, screen_height() - PANEL_HEIGHT - 20.0);
        hud::scoreboard(&net, screen_width() - MARGIN);
        if let Some(playback) = net.playback() {
            draw_bar(
                playback,
                &followed.map_or("The hall".to_owned(), |it| name(&net, it)),
            );
        }
        next_frame().await;
    }
    Ok(())
}

/// The eye and the aim: behind a player, or else from high in a corner.
fn camera(net: &Session<Arena>, followed: Option<PeerId>) -> (Vec3, Vec3) {
    let room = vec3(HALF_WIDTH - 0.5, HEIGHT - 0.5, HALF_WIDTH - 0.5);
    let player = followed.and_then(|peer| net.get(net.world().owned_by::<Player>(peer).next()?));
    let (eye, target) = player.map_or((room, room * vec3(0.15, 0.0, 0.15)), |player| {
        let behind = Quat::from_rotation_y(player.yaw) * Vec3::Z;
        (
            (player.eye() + behind * 3.5 + Vec3::Y * 1.5).clamp(-room, room),
            player.eye() - behind * 4.0,
        )
    });
    (eye, target - eye)
}

fn bar() -> Rect {
    Rect::new(
        150.0,
        screen_height() - 44.0,
        (screen_width() - 330.0).max(1.0),
        6.0,
    )
}

fn control(playback: &mut Playback, is_dragging: &mut bool) {
    if is_key_pressed(KeyCode::Space) {
        playback.set_paused(!playback.is_paused());
    }
    if is_key_pressed(KeyCode::Left) {
        playback.seek(playback.position().saturating_sub(SKIP));
    } else if is_key_pressed(KeyCode::Right) {
        playback.seek(playback.position() + SKIP);
    }
    let doublings =
        i32::from(is_key_pressed(KeyCode::Up)) - i32::from(is_key_pressed(KeyCode::Down));
    playback.set_speed((playback.speed() * 2_f64.powi(doublings)).clamp(0.125, 16.0));
    let ((x, y), bar) = (mouse_position(), bar());
    let is_over_bar = (y - bar.center().y).abs() < 14.0
        && (bar.left() - MARGIN..bar.right() + MARGIN).contains(&x);
    *is_dragging = (*is_dragging && is_mouse_button_down(MouseButton::Left))
        || (is_over_bar && is_mouse_button_pressed(MouseButton::Left));
    if *is_dragging {
        playback.seek(
            playback
                .duration()
                .mul_f32(((x - bar.x) / bar.w).clamp(0.0, 1.0)),
        );
    }
}

fn draw_bar(playback: &Playback, subject: &str) {
    let (width, height, bar) = (screen_width(), screen_height(), bar());
    let played = bar.w
        * playback
            .position()
            .div_duration_f32(playback.duration())
            .min(1.0);
    hud::panel(0.0, height - PANEL_HEIGHT, width, PANEL_HEIGHT);
    draw_rectangle(bar.x, bar.y, bar.w, bar.h, DARKGRAY);
    draw_rectangle(bar.x, bar.y, played, bar.h, SHIELD);
    draw_circle(bar.x + played, bar.center().y, 7.0, WHITE);
    let clock = |time: Duration| format!("{}:{:02}", time.as_secs() / 60, time.as_secs() % 60);
    hud::text(
        &format!(
            "{} / {}",
            clock(playback.position()),
            clock(playback.duration())
        ),
        MARGIN,
        bar.bottom() + 1.0,
        WHITE,
    );
    let pace = match (playback.is_paused(), playback.is_at_end()) {
        (true, _) => "paused".to_owned(),
        (_, true) => "the end".to_owned(),
        _ => format!("{}x", playback.speed()),
    };
    hud::text_to(
        &format!("{subject}   {pace}"),
        width - MARGIN,
        bar.bottom() + 1.0,
        FAINT,
    );
    hud::centred(KEYS, height - 11.0, FONT);
}

//! Proximity chat: hold V to talk, and hear others from where they stand.

use arena::game::{Arena, EARSHOT, Player};
use macroquad::prelude::{KeyCode, ORANGE, is_key_down, screen_height, screen_width};
use tickwire::{
    prelude::*,
    voice::{Curve, DeviceStatus, Falloff, Source},
};

use super::{
    feed::name,
    hud::{FAINT, LINE, MARGIN, panel, text},
    input::Input,
    paint::colour_of,
};

/// Up to this distance a voice is at full level.
const NEAR: f32 = 4.0;

/// Opens the default devices. The match goes on without either.
pub fn start(net: &mut Session<Arena>) {
    let voice = net.voice_mut();
    if let Err(error) = voice.open_microphone(None) {
        eprintln!("You cannot talk: {error}");
    }
    if let Err(error) = voice.open_output(None) {
        eprintln!("You cannot hear others talk: {error}");
    }
    let others = voice.default_speaker_mut();
    others.source = Source::Avatar;
    others.falloff = Falloff::new(Curve::Inverse, NEAR, EARSHOT);
}

/// Call it once a frame, before the session's update.
pub fn update(net: &mut Session<Arena>, input: &Input) {
    let me = net.mine::<Player>().and_then(|me| net.get(me));
    if let Some(position) = me.map(|me| me.position) {
        (net.voice_mut()).set_listener(position, Quat::from_rotation_y(input.look.yaw));
    }
    net.voice_mut().microphone_mut().is_key_held = input.draft.is_none() && is_key_down(KeyCode::V);
}

/// Shows the state of the microphone, and who is talking.
pub fn draw(net: &Session<Arena>) {
    let hint = match net.voice().microphone_status() {
        DeviceStatus::Open => ("Hold V to talk".to_owned(), FAINT),
        _ => ("No microphone".to_owned(), ORANGE),
    };
    let talkers = net.world().talking().into_iter().map(|peer| {
        let stats = net.voice().speaker_stats(peer);
        let cushion = stats.map(|stats| format!(", cushion {} ms", stats.cushion.as_millis()));
        let line = format!("{} talking{}", name(net, peer), cushion.unwrap_or_default());
        (line, colour_of(peer))
    });
    let left = screen_width() - 260.0 - MARGIN;
    for (row, (line, colour)) in [hint].into_iter().chain(talkers).enumerate() {
        let y = screen_height() - 46.0 - row as f32 * LINE;
        panel(left, y - 13.0, 260.0, LINE);
        text(&line, left + MARGIN / 2.0, y, colour);
    }
}

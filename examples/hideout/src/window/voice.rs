//! The player's microphone and ears, and something for the bots to say.

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use hideout::{
    game::{EARSHOT, Hideout, Player},
    round::Round,
};
use macroquad::{
    prelude::{GRAY, KeyCode, draw_text, get_frame_time, is_key_down},
    rand::gen_range,
};
use tickwire::{
    prelude::*,
    voice::{Clip, Curve, DeviceStatus, Effect, Falloff, Format, Source},
};

/// The seconds between two of a bot's hums, on average.
const HUM_INTERVAL: f32 = 8.0;

/// Opens the default devices. The round goes on without either.
pub fn start(net: &mut Session<Hideout>) {
    let voice = net.voice_mut();
    if let Err(error) = voice.open_microphone(None) {
        eprintln!("You cannot talk: {error}");
    }
    if let Err(error) = voice.open_output(None) {
        eprintln!("You cannot hear others talk: {error}");
    }
    voice.default_speaker_mut().falloff = Falloff::new(Curve::Inverse, 2.0, EARSHOT);
    voice.track_mut("beyond").effects = vec![Effect::Reverb {
        seconds: 3.0,
        mix: 1.0,
    }];
}

/// Call it once a frame.
pub fn update(round: &mut Round) {
    let (player, bots) = round.sim.clients.split_at_mut(1);
    listen(&mut player[0]);
    for (index, net) in (0..).zip(bots) {
        if !net.voice().is_speaking_clip() && gen_range(0.0, 1.0) < get_frame_time() / HUM_INTERVAL
        {
            (net.voice_mut()).speak(hum(110.0 + 15.0 * f32::from(index % 8_u8)));
        }
    }
}

fn listen(net: &mut Session<Hideout>) {
    net.voice_mut().microphone_mut().is_key_held = is_key_down(KeyCode::V);
    let Some((place, am_dead)) = super::me(net).map(|me| (me.position, me.is_dead)) else {
        return;
    };
    // The view is from above, with X to the right.
    (net.voice_mut()).set_listener(place, Quat::from_rotation_x(-FRAC_PI_2));
    for peer in net.world().peers() {
        let is_dead = Player::of(net.world(), peer).map(|player| player.is_dead);
        let speaker = net.voice_mut().speaker_mut(peer);
        // This client is not told where someone behind a wall is, so their voice has no place.
        (speaker.source, speaker.volume, speaker.low_pass) = match is_dead {
            Some(false) => (Source::Avatar, 1.0, None),
            None if !am_dead => (Source::Flat, 0.3, Some(700.0)),
            _ => (Source::Flat, 0.7, None),
        };
        let echo = if am_dead { 0.4 } else { 0.0 };
        speaker.sends.insert("beyond".to_owned(), echo);
    }
}

/// Three rising notes.
fn hum(hertz: f32) -> Clip {
    let format = Format::new(16_000, 1);
    let note = |step: f32| {
        (0..4_000_u16).map(move |index| {
            let time = f32::from(index) / 16_000.0;
            let phase = TAU * hertz * step * time;
            0.1 * (phase.sin() + 0.5 * (2.0 * phase).sin() + 0.3 * (7.0 * phase).sin())
                * (PI * 4.0 * time).sin()
        })
    };
    let samples: Vec<_> = [1.0, 1.25, 1.5].into_iter().flat_map(note).collect();
    Clip::new(format, &samples)
}

/// Shows the state of the microphone, and who is talking.
pub fn draw(net: &Session<Hideout>) {
    let mut line = match net.voice().microphone_status() {
        DeviceStatus::Open => "V: talk".to_owned(),
        _ => "No microphone".to_owned(),
    };
    for peer in net.world().talking() {
        line += &format!("   {} talks", peer.get());
    }
    draw_text(&line, 830.0, 635.0, 20.0, GRAY);
}

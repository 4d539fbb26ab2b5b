//! A field where people stand, and hear those who are near.

use tickwire::{
    prelude::*,
    voice::{Curve, Effect, Falloff, Listeners, Source, Voice},
};

/// Up to here a voice is at full level, in metres.
const NEAR: f32 = 2.0;
/// Beyond here the server sends nothing.
const EARSHOT: f32 = 22.0;

#[net_game]
pub struct Field {}

#[net_game]
impl Field {
    #[on(spawn)]
    fn open(&mut self, cx: &mut ServerCx<Self>) {
        cx.set_default_listeners(Listeners::everyone().within(EARSHOT));
    }
}

#[net_entity]
pub struct Person {
    #[replicated(position)]
    pub position: Vec3,
}

/// Makes each voice come from its person, as heard from the origin while facing along -Z.
pub fn listen(voice: &mut Voice, track: Option<&str>) {
    voice.set_listener(Vec3::ZERO, Quat::IDENTITY);
    let speaker = voice.default_speaker_mut();
    speaker.source = Source::Avatar;
    speaker.falloff = Falloff::new(Curve::Inverse, NEAR, EARSHOT);
    speaker.track = track.map(str::to_owned);

    voice.track_mut("monster").effects = vec![
        Effect::PitchShift { semitones: -6.0 },
        Effect::Distortion { drive_db: 12.0 },
        Effect::Chorus {
            rate_hz: 0.8,
            mix: 0.3,
        },
        Effect::LowShelf {
            hertz: 250.0,
            gain_db: 4.0,
        },
        Effect::Reverb {
            seconds: 0.9,
            mix: 0.15,
        },
    ];
}

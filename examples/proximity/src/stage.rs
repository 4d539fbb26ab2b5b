//! Runs a server, a speaker and a listener in virtual time, and records the listener's output.

use std::time::Duration;

use tickwire::{
    Stats,
    glam::DVec3,
    prelude::*,
    testing::Sim,
    voice::{Clip, Format, SpeakerStats},
};

use crate::{
    game::{self, Field, Person},
    options::Options,
};

const SPEAKER: usize = 0;
const LISTENER: usize = 1;
/// How much the listener's sound card takes at a time.
const BLOCK: Duration = Duration::from_millis(2);
/// How long the recording goes on after the last of the speech is due.
const TAIL: Duration = Duration::from_millis(300);

/// What reached the listener.
pub struct Recording {
    pub sound: Clip,
    pub connection: Stats,
    pub playback: SpeakerStats,
}

pub fn record(speech: &Clip, options: &Options) -> Recording {
    let millis = |count: f64| Duration::from_secs_f64(count / 1000.0);
    let steady = Link::perfect().round_trip(millis(options.rtt));
    let mut sim = gather(&steady, options);
    let jitter = millis(options.jitter);
    (sim.server).set_link(steady.jitter(jitter).loss(options.loss / 100.0));

    let format = Format::new(speech.format().rate().max(48_000), 2);
    let voice = sim.clients[LISTENER].voice_mut();
    game::listen(voice, options.track.as_deref());
    let mut mixer = voice.mixer(format);
    let voice = sim.clients[SPEAKER].voice_mut();
    voice.microphone_mut().auto_gain = !options.no_auto_gain;
    voice.speak(speech.clone());

    let length = speech.duration() + millis(options.rtt) + jitter * 2 + TAIL;
    let (mut samples, mut played) = (Vec::new(), Duration::ZERO);
    let mut server_due = sim.network().now();
    while played < length {
        step(
            &mut sim,
            &mut server_due,
            Duration::from_secs(1) / options.server_fps,
        );
        // The speech began with the first step, and so did the recording.
        let next_step = played + sim.frame;
        while Duration::from_secs(samples.len() as u64 / 2) / format.rate() < next_step {
            let start = samples.len();
            let block = (BLOCK * format.rate()).as_secs() as usize;
            samples.resize(start + block * 2, 0.0);
            mixer.fill(&mut samples[start..]);
        }
        played = next_step;
    }

    let listener = &sim.clients[LISTENER];
    let playback = listener.voice().speaker_stats(sim.peer(SPEAKER));
    Recording {
        sound: Clip::new(format, &samples),
        connection: listener.stats().cloned().unwrap_or_default(),
        playback: playback.unwrap_or_default(),
    }
}

/// Advances by one of the players' frames, during which the server updates at its own pace.
fn step(sim: &mut Sim<Field>, server_due: &mut Duration, server_frame: Duration) {
    let network = sim.network().clone();
    let end = network.now() + sim.frame;
    while *server_due <= end {
        (sim.server).update_at(network.advance(*server_due - network.now()));
        *server_due += server_frame;
    }
    network.advance(end - network.now());
    sim.clients.iter_mut().for_each(|net| net.update_at(end));
    network.advance(Duration::ZERO);
}

/// A session in which both players have joined, and stand in their places.
fn gather(link: &Link, options: &Options) -> Sim<Field> {
    let patient = Config::default()
        .timeout(Duration::MAX)
        .join_timeout(Duration::MAX);
    let config = patient.clone().seed(options.seed).link(link.clone());
    let mut sim = Sim::dedicated(Field {}, config);
    sim.frame = Duration::from_secs(1) / options.fps;
    let (sin, cos) = options.angle.to_radians().sin_cos();
    let away = DVec3::new(sin, 0.0, -cos) * options.distance;
    for position in [away.as_vec3(), Vec3::ZERO] {
        let client = sim.connect(patient.clone());
        sim.run_until(|sim| sim.clients[client].status() == Status::Joined);
        let peer = sim.peer(client);
        (sim.server).with_server(|_, cx| cx.spawn_for(peer, Person { position }));
    }
    sim.converge();
    sim
}

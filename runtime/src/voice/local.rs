//! What a game holds: its player's microphone, and how the others sound.

use std::{
    collections::BTreeSet,
    fmt,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use glam::{Quat, Vec3};

use super::{
    capture::{Capture, Input, Microphone},
    clip::Clip,
    device::{DeviceError, DeviceStatus, KeptOpen, Running},
    format::Format,
    jitter::SpeakerStats,
    mixer::{MAX_TRACKS, Mixer, Tap, Track},
    packet::Run,
    playback::{Playback, Settings},
    speaker::Speaker,
};
use crate::{protocol::PeerId, world::World};

/// A microphone that gives nothing for this long is reported.
const STALL: Duration = Duration::from_secs(2);

/// This machine's microphone, and how it plays the other players.
///
/// It belongs to a [`Session`](crate::Session), whose updates send what was captured and pass on
/// what has arrived. It opens no device until it is asked to.
///
/// ```no_run
/// # use tickwire::{glam::{Quat, Vec3}, voice::Source};
/// # fn play<G: tickwire::Game>(net: &mut tickwire::Session<G>, eye: Vec3, turn: Quat, key: bool) {
/// let voice = net.voice_mut();
/// if let Err(error) = voice.open_output(None).and(voice.open_microphone(None)) {
///     eprintln!("{error}");
/// }
/// voice.default_speaker_mut().source = Source::Avatar;
///
/// loop {
///     net.voice_mut().microphone_mut().is_key_held = key;
///     net.voice_mut().set_listener(eye, turn);
///     net.update();
/// }
/// # }
/// ```
#[derive(Default)]
pub struct Voice {
    microphone: Microphone,
    settings: Settings,
    microphone_status: DeviceStatus,
    output_status: DeviceStatus,
    /// The roster at the last update.
    present: BTreeSet<PeerId>,
    /// The mutex only makes a session `Sync`. The audio threads never see it.
    engine: Mutex<Engine>,
}

#[derive(Default)]
struct Engine {
    microphone: Option<KeptOpen>,
    output: Option<KeptOpen>,
    capture: Capture,
    playback: Playback,
}

/// Speaking.
impl Voice {
    /// Captures from one of the [`microphones`](super::microphones) by its id, or else from the
    /// system's default, in place of any earlier input. It waits for the system to open it.
    ///
    /// # Errors
    ///
    /// If there is no such microphone, or it cannot be opened. The game can carry on without one.
    pub fn open_microphone(&mut self, id: Option<&str>) -> Result<(), DeviceError> {
        self.close_microphone();
        let opened = Running::microphone(id);
        self.microphone_status = status_of(&opened);
        let (stream, intake) = opened?;
        self.engine().microphone = Some(KeptOpen::new(id, stream));
        self.engine().capture.set_intake(Some(intake));
        Ok(())
    }

    /// Captures from samples that the game pushes, in place of any earlier input.
    pub fn input(&mut self, format: Format) -> Input {
        self.close_microphone();
        let (input, intake) = Input::new(format);
        self.engine().capture.set_intake(Some(intake));
        self.microphone_status = DeviceStatus::Open;
        input
    }

    /// Stops capturing, from a device or an [`Input`].
    pub fn close_microphone(&mut self) {
        self.engine().microphone = None;
        self.engine().capture.set_intake(None);
        self.microphone_status = DeviceStatus::Closed;
    }

    /// Speaks a clip from the next update on, at the pace of the session's clock. Until it ends it
    /// stands in for the microphone, with the push-to-talk key held.
    pub fn speak(&mut self, clip: Clip) {
        self.engine().capture.recite(clip);
    }

    /// Whether a clip is still being [spoken](Self::speak).
    pub fn is_speaking_clip(&self) -> bool {
        self.read(|engine| engine.capture.is_reciting())
    }

    /// How the player is captured.
    pub fn microphone(&self) -> &Microphone {
        &self.microphone
    }

    /// Changes how the player is captured.
    pub fn microphone_mut(&mut self) -> &mut Microphone {
        &mut self.microphone
    }

    /// Whether the microphone or [`Input`] was working at the last update.
    pub fn microphone_status(&self) -> &DeviceStatus {
        &self.microphone_status
    }

    /// The input's level before any gain, in decibels from full scale and at least -100. It is
    /// measured whether or not it is sent, so it suits a meter beside the activation threshold.
    pub fn microphone_level_db(&self) -> f32 {
        (20.0 * self.read(|engine| engine.capture.level).log10()).max(-100.0)
    }
}

/// Listening.
impl Voice {
    /// Plays through one of the [`outputs`](super::outputs) by its id, or else through the system's
    /// default, in place of any earlier output or [`Mixer`]. It waits for the system to open it.
    ///
    /// # Errors
    ///
    /// If there is no such output, or it cannot be opened. The game can carry on without one.
    pub fn open_output(&mut self, id: Option<&str>) -> Result<(), DeviceError> {
        self.close_output();
        let opened = Running::output(id);
        self.output_status = status_of(&opened);
        let (stream, handle) = opened?;
        self.engine().output = Some(KeptOpen::new(id, stream));
        self.engine().playback.set_mixer(Some(handle));
        Ok(())
    }

    /// Gives the whole mix to the game to play, in place of any earlier output or mixer.
    pub fn mixer(&mut self, format: Format) -> Mixer {
        self.close_output();
        self.output_status = DeviceStatus::Open;
        let (handle, mixer) = Mixer::new(format);
        self.engine().playback.set_mixer(Some(handle));
        mixer
    }

    /// Takes one speaker out of the mix until the tap is dropped, and gives the game their samples
    /// at `rate`. Their mute, volume and low-pass apply, and their place and tracks do not.
    ///
    /// # Panics
    ///
    /// If the rate is not from 1 to 768 kHz.
    #[track_caller]
    pub fn tap(&mut self, peer: PeerId, rate: u32) -> Tap {
        let engine = unlocked(&mut self.engine);
        (engine.playback).tap(&self.settings, peer, Format::new(rate, 1))
    }

    /// Stops playing, through a device or a [`Mixer`]. Taps carry on.
    pub fn close_output(&mut self) {
        self.engine().output = None;
        self.engine().playback.set_mixer(None);
        self.output_status = DeviceStatus::Closed;
    }

    /// Whether the output was working at the last update.
    pub fn output_status(&self) -> &DeviceStatus {
        &self.output_status
    }

    /// Places the listener's head, whose right ear is along the rotation's X axis.
    ///
    /// Until this is called, the listener is at the player's own entity and nothing is panned.
    pub fn set_listener(&mut self, position: Vec3, rotation: Quat) {
        let rotation = rotation.normalize();
        if position.is_finite() && rotation.is_finite() {
            self.settings.listener = Some((position, rotation));
        }
    }

    /// How a peer is played.
    pub fn speaker(&self, peer: PeerId) -> &Speaker {
        self.settings.speaker(peer)
    }

    /// Changes how a peer is played, until they leave. It starts as a copy of the default.
    pub fn speaker_mut(&mut self, peer: PeerId) -> &mut Speaker {
        let (speakers, default) = (&mut self.settings.speakers, &self.settings.default);
        speakers.entry(peer).or_insert_with(|| default.clone())
    }

    /// Changes how peers are played who have no [settings of their own](Self::speaker_mut).
    pub fn default_speaker_mut(&mut self) -> &mut Speaker {
        &mut self.settings.default
    }

    /// Changes the track of this name, which is made if it is new.
    ///
    /// # Panics
    ///
    /// If that makes more than 16 tracks.
    #[track_caller]
    pub fn track_mut(&mut self, name: &str) -> &mut Track {
        let tracks = &mut self.settings.tracks;
        let index = tracks.iter().position(|track| track.0 == name);
        let index = index.unwrap_or(tracks.len());
        assert!(
            index < MAX_TRACKS,
            "a mixer has at most {MAX_TRACKS} tracks"
        );
        if index == tracks.len() {
            tracks.push((name.to_owned(), Track::default()));
        }
        &mut tracks[index].1
    }

    /// How far each speaker's jitter buffer may widen, from 20 to 500 ms. The default is 60 ms.
    pub fn set_max_cushion(&mut self, time: Duration) {
        self.settings.max_cushion = Some(time);
    }

    /// How a peer's voice is arriving. `None` until the mixer or a tap has taken them up.
    pub fn speaker_stats(&self, peer: PeerId) -> Option<SpeakerStats> {
        self.read(|engine| engine.playback.stats(peer))
    }
}

impl Voice {
    /// Watches the devices, and returns the datagrams for what has been captured.
    pub(crate) fn poll_capture(&mut self, now: Duration) -> Vec<Vec<u8>> {
        let engine = unlocked(&mut self.engine);
        if let Some(device) = &mut engine.microphone
            && let Some(change) = device.poll(now, Running::microphone)
        {
            self.microphone_status = status_of(&change);
            engine.capture.set_intake(change.ok());
        }
        if let Some(device) = &mut engine.output
            && let Some(change) = device.poll(now, Running::output)
        {
            self.output_status = status_of(&change);
            engine.playback.set_mixer(change.ok());
        }
        let datagrams = engine.capture.poll(&self.microphone, now);
        let stalled = DeviceStatus::Failed(DeviceError::Stalled);
        if self.microphone_status == DeviceStatus::Open || self.microphone_status == stalled {
            let is_stalled = engine.capture.silence(now) >= STALL;
            self.microphone_status = if is_stalled {
                stalled
            } else {
                DeviceStatus::Open
            };
        }
        datagrams
    }

    /// Follows the player's world, and plays what has arrived in it.
    pub(crate) fn handle_arrivals<'a>(
        &mut self,
        world: &World,
        is_resuming: bool,
        arrivals: impl Iterator<Item = (PeerId, Run<'a>)>,
        now: Duration,
    ) {
        let engine = unlocked(&mut self.engine);
        // The roster is empty for a while then, though nobody has left.
        if !is_resuming && !self.present.iter().eq(world.peers.keys()) {
            let before =
                std::mem::replace(&mut self.present, world.peers.keys().copied().collect());
            for peer in before.difference(&self.present) {
                self.settings.speakers.remove(peer);
                engine.playback.forget(*peer);
            }
        }
        engine.playback.update(&self.settings, world);
        for (peer, run) in arrivals.filter(|(peer, _)| self.present.contains(peer)) {
            engine.playback.play(&self.settings, world, peer, run, now);
        }
    }

    fn engine(&mut self) -> &mut Engine {
        unlocked(&mut self.engine)
    }

    fn read<R>(&self, read: impl FnOnce(&Engine) -> R) -> R {
        read(&self.engine.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl fmt::Debug for Voice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Voice")
            .field("microphone", &self.microphone_status)
            .field("output", &self.output_status)
            .finish_non_exhaustive()
    }
}

/// Borrows the engine alone, which leaves a [`Voice`]'s other fields free.
fn unlocked(engine: &mut Mutex<Engine>) -> &mut Engine {
    engine.get_mut().unwrap_or_else(PoisonError::into_inner)
}

fn status_of<T>(opened: &Result<T, DeviceError>) -> DeviceStatus {
    match opened {
        Ok(_) => DeviceStatus::Open,
        Err(error) => DeviceStatus::Failed(error.clone()),
    }
}

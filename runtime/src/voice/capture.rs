//! From a microphone's samples to datagrams. It all runs in the session's update.

mod gain;
mod input;
mod sender;

use std::time::Duration;

pub use self::input::Input;
pub(super) use self::input::Intake;
use self::{gain::Leveller, sender::Sender};
use super::{
    clip::Clip,
    opus::{FRAME, Frame, amplitude},
};

/// Voice activation stays open for this many frames after the last loud one.
const HANGOVER_FRAMES: u32 = 30;
/// An input that has given nothing for this long has stopped, and the speech with it.
const MAX_INPUT_GAP: Duration = Duration::from_millis(250);

/// The silence that follows a clip.
const CLIP_TAIL: Duration = Duration::from_millis(50);

/// When the microphone is sent.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Transmit {
    /// While [`Microphone::is_key_held`].
    PushToTalk,
    /// While the input is louder than this, before any gain, and for 300 ms after.
    VoiceActivated {
        /// In decibels from full scale. -50 suits a quiet room.
        threshold_db: f32,
    },
    /// All the time.
    Always,
    /// Not at all. The level is still measured.
    Never,
}

/// How this machine's player is captured. Each field may be changed at any time.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Microphone {
    /// When it is sent. The default is push-to-talk.
    pub transmit: Transmit,
    /// Whether the push-to-talk key is down.
    pub is_key_held: bool,
    /// Brings speech to -20 dB from full scale, by at most +24 dB, and never raises silence or
    /// steady noise. It is on by default.
    pub auto_gain: bool,
    /// A fixed gain in decibels, after the automatic one. Peaks are held below full scale.
    pub gain_db: f32,
    /// Opus's bits a second, from 16,000 to 64,000. The default is 24,000. Each frame is sent twice.
    pub bitrate: u32,
}

impl Default for Microphone {
    fn default() -> Self {
        Self {
            transmit: Transmit::PushToTalk,
            is_key_held: false,
            auto_gain: true,
            gain_db: 0.0,
            bitrate: 24_000,
        }
    }
}

/// A clip that stands in for the microphone.
struct Recital {
    clip: Clip,
    input: Input,
    intake: Intake,
    started: Option<Duration>,
    /// The samples of each channel that have been pushed, and the frames that have come of them.
    position: usize,
    frames: u128,
}

impl Recital {
    /// Pushes what is due, which is silence once the clip is over.
    fn advance(&mut self, now: Duration) {
        let format = self.clip.format();
        let channels = usize::from(format.channels());
        let time = now - *self.started.get_or_insert(now);
        let due = (time.as_nanos() * u128::from(format.rate()) / 1_000_000_000) as usize;
        let from = std::mem::replace(&mut self.position, due);
        let sample = |index| self.clip.samples().get(index).copied().unwrap_or(0.0);
        self.input
            .extend((from * channels..due * channels).map(sample));
        self.intake.begin();
    }

    /// Whether the newest frame may hold some of the clip, which the converter delays a little.
    fn has_sound(&self) -> bool {
        self.frames <= self.clip.duration().as_millis() / 10 + 2
    }

    /// Whether it has all been pushed, and the speech has had time to end.
    fn is_over(&self) -> bool {
        let time = Duration::from_secs(self.position as u64) / self.clip.format().rate();
        time >= self.clip.duration() + CLIP_TAIL
    }
}

#[derive(Default)]
pub(super) struct Capture {
    intake: Option<Intake>,
    recital: Option<Recital>,
    leveller: Leveller,
    sender: Sender,
    hangover: u32,
    /// When the input last gave a frame, or was first read.
    heard_at: Option<Duration>,
    /// The amplitude of the newest frame, before any gain.
    pub(super) level: f32,
}

impl Capture {
    pub(super) fn set_intake(&mut self, intake: Option<Intake>) {
        (self.intake, self.heard_at, self.level) = (intake, None, 0.0);
        self.leveller = Leveller::default();
    }

    pub(super) fn recite(&mut self, clip: Clip) {
        let (input, intake) = Input::new(clip.format());
        self.leveller = Leveller::default();
        self.recital = Some(Recital {
            clip,
            input,
            intake,
            started: None,
            position: 0,
            frames: 0,
        });
    }

    pub(super) fn is_reciting(&self) -> bool {
        self.recital.is_some()
    }

    /// How long the input has given nothing.
    pub(super) fn silence(&self, now: Duration) -> Duration {
        now - self.heard_at.unwrap_or(now)
    }

    /// Takes what has been captured, and returns the datagrams for it.
    pub(super) fn poll(&mut self, settings: &Microphone, now: Duration) -> Vec<Vec<u8>> {
        let mut frame = [0.0; FRAME];
        if let Some(mut intake) = self.intake.take() {
            self.heard_at.get_or_insert(now);
            intake.begin();
            while intake.read(&mut frame) {
                self.heard_at = Some(now);
                if self.recital.is_none() {
                    self.handle(&mut frame, settings, settings.is_key_held);
                }
            }
            self.intake = Some(intake);
        }
        if let Some(mut recital) = self.recital.take() {
            recital.advance(now);
            while recital.intake.read(&mut frame) {
                recital.frames += 1;
                if recital.has_sound() {
                    self.handle(&mut frame, settings, true);
                } else {
                    self.sender.push(&mut frame, false, settings.bitrate);
                }
            }
            self.recital = (!recital.is_over()).then_some(recital);
        }
        if self.recital.is_none() && (self.intake.is_none() || self.silence(now) > MAX_INPUT_GAP) {
            (self.level, self.hangover) = (0.0, 0);
            self.sender.finish(settings.bitrate);
        }
        self.sender.poll(now)
    }

    fn handle(&mut self, frame: &mut Frame, settings: &Microphone, is_key_held: bool) {
        self.level = self.leveller.process(frame, settings);
        self.hangover = self.hangover.saturating_sub(1);
        let is_open = match settings.transmit {
            Transmit::PushToTalk => is_key_held,
            Transmit::VoiceActivated { threshold_db } => {
                if self.level > amplitude(threshold_db) {
                    self.hangover = HANGOVER_FRAMES;
                }
                self.hangover > 0
            }
            Transmit::Always => true,
            Transmit::Never => false,
        };
        self.sender.push(frame, is_open, settings.bitrate);
    }
}

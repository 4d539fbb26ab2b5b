//! Encodes the frames that pass the gate, and sends each in two datagrams.
//!
//! The repeat is the forward error correction. Opus's own covers one frame, at a lower quality, and
//! a datagram holds as many frames as were captured since the game's last update.

use std::{collections::VecDeque, time::Duration};

use crate::voice::{
    opus::{Coded, Encoder, FRAME, Frame, ramp},
    packet::{MAX_FRAMES, Run},
};

/// After a stall, only this many of the newest frames are still worth sending.
const MAX_BACKLOG: usize = 20;
/// How long the last frames of speech wait to be repeated.
const REPEAT_AFTER: Duration = Duration::from_millis(10);
/// The samples over which speech fades in.
const FADE_IN: usize = 96;

#[derive(Clone, Copy, Default, PartialEq)]
enum Gate {
    #[default]
    Shut,
    Open,
    /// The speech has faded out, and one more frame will bring its end out of the codec.
    Closing,
}

struct Pending {
    number: u32,
    coded: Coded,
    ends: bool,
}

#[derive(Default)]
pub(super) struct Sender {
    encoder: Option<Encoder>,
    gate: Gate,
    /// The number of the next frame, whether or not it is sent.
    next: u32,
    fresh: VecDeque<Pending>,
    /// The frames that have been sent once, and when.
    sent: Vec<Pending>,
    sent_at: Duration,
}

impl Sender {
    pub(super) fn push(&mut self, frame: &mut Frame, is_open: bool, bitrate: u32) {
        let number = self.next;
        self.next = number.wrapping_add(1);
        if self.gate == Gate::Shut && !is_open {
            return;
        }
        let encoder = self.encoder.get_or_insert_with(Encoder::new);
        self.gate = match (self.gate, is_open) {
            (Gate::Open, true) => Gate::Open,
            (Gate::Open, false) => {
                ramp(frame, 1.0, 0.0);
                Gate::Closing
            }
            (gate, true) => {
                if gate == Gate::Shut {
                    encoder.reset();
                }
                for (index, sample) in frame[..FADE_IN].iter_mut().enumerate() {
                    *sample *= index as f32 / FADE_IN as f32;
                }
                Gate::Open
            }
            (_, false) => {
                frame.fill(0.0);
                Gate::Shut
            }
        };
        if self.fresh.len() == MAX_BACKLOG {
            self.fresh.pop_front();
        }
        self.fresh.push_back(Pending {
            number,
            coded: encoder.encode(frame, bitrate),
            ends: self.gate == Gate::Shut,
        });
    }

    /// Ends the speech, if there is any, for want of an input.
    pub(super) fn finish(&mut self, bitrate: u32) {
        while self.gate != Gate::Shut {
            self.push(&mut [0.0; FRAME], false, bitrate);
        }
    }

    pub(super) fn poll(&mut self, now: Duration) -> Vec<Vec<u8>> {
        let mut datagrams = Vec::new();
        loop {
            let mut run = std::mem::take(&mut self.sent);
            let repeats = run.len();
            while run.len() - repeats < MAX_FRAMES / 2
                && let Some(frame) = self.fresh.pop_front_if(|frame| {
                    (run.last()).is_none_or(|last| {
                        !last.ends && last.number.wrapping_add(1) == frame.number
                    })
                })
            {
                run.push(frame);
            }
            let (Some(first), Some(last)) = (run.first(), run.last()) else {
                return datagrams;
            };
            let is_last_due = last.ends && now >= self.sent_at + REPEAT_AFTER;
            if run.len() == repeats && self.fresh.is_empty() && !is_last_due {
                self.sent = run;
                return datagrams;
            }
            let frames = run.iter().map(|frame| frame.coded.bytes());
            datagrams.push(Run::write(first.number, repeats, last.ends, frames));
            (self.sent, self.sent_at) = (run.split_off(repeats), now);
        }
    }
}

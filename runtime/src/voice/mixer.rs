//! The audio thread's side of playback.
//!
//! Nothing here locks, allocates or frees. The session builds each speaker's strip and each track's
//! effects and passes them in through a queue. They go back through another to be dropped.

mod effects;
mod pitch;
mod strip;
mod tap;

use std::{
    fmt,
    sync::{Arc, atomic::AtomicU32},
};

use rtrb::{Consumer, Producer, RingBuffer};

use self::strip::{Glide, load, store};
pub(super) use self::{
    effects::Chain,
    strip::{Controls, Levels, Strip},
};
pub use self::{
    effects::{Effect, Track},
    tap::Tap,
};
use super::{
    format::{Converter, Format},
    opus::RATE,
};

/// The most speakers that a mixer plays.
pub(super) const MAX_SPEAKERS: usize = 64;
/// The most named tracks.
pub(super) const MAX_TRACKS: usize = 16;
/// The named tracks, and after them the one for voices that play as they are.
const BUSES: usize = MAX_TRACKS + 1;
/// Room for every speaker, and as many again that are fading out.
const MAX_STRIPS: usize = 2 * MAX_SPEAKERS;
/// The most samples that are mixed at one go.
const BLOCK: usize = 64;
/// The samples over which a track's new effects take over.
const CROSSFADE: f32 = 2400.0;
/// Above this, the mix is squeezed so that it never passes full scale.
const KNEE: f32 = 0.8;

type Stereo = [f32; 2];

/// Something that is on its way to the mixer, or back from it.
pub(super) enum Part {
    Strip(Box<Strip>),
    Chain(usize, Chain),
}

/// The session's end of a [`Mixer`].
pub(super) struct MixerHandle {
    parts: Producer<Part>,
    spent: Consumer<Part>,
    volumes: Arc<[AtomicU32; BUSES]>,
}

impl MixerHandle {
    /// Whether the mixer is still there, and has room for another part.
    pub(super) fn has_room(&self) -> bool {
        !self.parts.is_abandoned() && !self.parts.is_full()
    }

    /// Call it only if there is room.
    pub(super) fn send(&mut self, part: Part) {
        let _ = self.parts.push(part);
    }

    pub(super) fn set_volume(&self, track: usize, volume: f32) {
        store(&self.volumes[track], volume);
    }

    /// Frees what the mixer has finished with.
    pub(super) fn sweep(&mut self) {
        while self.spent.pop().is_ok() {}
    }
}

#[derive(Default)]
struct Bus {
    chain: Chain,
    /// The effects that `chain` is replacing, and their share of the sound.
    old: Option<(Chain, f32)>,
    /// The effects that will replace it, once `old` has faded out.
    next: Option<Chain>,
    volume: Glide,
}

impl Bus {
    fn mix(&mut self, input: &[Stereo], volume: f32, out: &mut [Stereo]) {
        for (out, &input) in out.iter_mut().zip(input) {
            let mut sound = self.chain.tick(input);
            if let Some((old, share)) = &mut self.old {
                *share = (*share - 1.0 / CROSSFADE).max(0.0);
                sound = between(sound, old.tick(input), *share);
            }
            let volume = self.volume.toward(volume);
            *out = [0, 1].map(|ear| out[ear] + sound[ear] * volume);
        }
    }
}

/// A mixing console: each speaker's strip feeds the buses, and those are summed.
struct Board {
    parts: Consumer<Part>,
    spent: Producer<Part>,
    volumes: Arc<[AtomicU32; BUSES]>,
    #[expect(clippy::vec_box, reason = "opening a box here would free it")]
    strips: Vec<Box<Strip>>,
    buses: [Bus; BUSES],
    inputs: Box<[[Stereo; BLOCK]; BUSES]>,
}

impl Board {
    fn exchange_parts(&mut self) {
        while !self.spent.is_full()
            && let Some(index) = self.strips.iter().position(|strip| strip.is_spent())
        {
            let _ = self.spent.push(Part::Strip(self.strips.swap_remove(index)));
        }
        while !self.spent.is_full()
            && self.strips.len() < MAX_STRIPS
            && let Ok(part) = self.parts.pop()
        {
            match part {
                Part::Strip(strip) => self.strips.push(strip),
                Part::Chain(track, chain) => {
                    if let Some(unused) = self.buses[track].next.replace(chain) {
                        let _ = self.spent.push(Part::Chain(track, unused));
                    }
                }
            }
        }
        for (track, bus) in self.buses.iter_mut().enumerate() {
            if !self.spent.is_full()
                && let Some((old, _)) = bus.old.take_if(|(_, share)| *share == 0.0)
            {
                let _ = self.spent.push(Part::Chain(track, old));
            }
            if let Some(next) = bus.next.take_if(|_| bus.old.is_none()) {
                bus.old = Some((std::mem::replace(&mut bus.chain, next), 1.0));
            }
        }
    }

    fn render(&mut self, out: &mut [Stereo]) {
        for out in out.chunks_mut(BLOCK) {
            let mut fed = 0;
            for strip in &mut self.strips {
                fed |= strip.mix(out.len(), &mut self.inputs);
            }
            out.fill([0.0; 2]);
            for (index, bus) in self.buses.iter_mut().enumerate() {
                let (input, volume) = (&mut self.inputs[index], load(&self.volumes[index]));
                if fed & 1 << index != 0 || bus.chain.is_ringing() || bus.old.is_some() {
                    bus.mix(input, volume, out);
                    input.fill([0.0; 2]);
                } else {
                    bus.volume = Glide(volume);
                }
            }
        }
    }
}

/// Every speaker, placed, filtered and mixed through the tracks, for another engine to play.
/// See [`Voice::mixer`](super::Voice::mixer).
pub struct Mixer {
    board: Board,
    outlet: Outlet<2>,
    channels: usize,
}

impl Mixer {
    pub(super) fn new(format: Format) -> (MixerHandle, Self) {
        let (parts, incoming) = RingBuffer::new(MAX_STRIPS);
        let (outgoing, spent) = RingBuffer::new(MAX_STRIPS);
        let volumes = Arc::new([1.0_f32; BUSES].map(|volume| AtomicU32::new(volume.to_bits())));
        let mixer = Self {
            board: Board {
                parts: incoming,
                spent: outgoing,
                volumes: volumes.clone(),
                strips: Vec::with_capacity(MAX_STRIPS),
                buses: Default::default(),
                inputs: Box::new([[[0.0; 2]; BLOCK]; BUSES]),
            },
            outlet: Outlet::new(format.rate()),
            channels: format.channels().into(),
        };
        let handle = MixerHandle {
            parts,
            spent,
            volumes,
        };
        (handle, mixer)
    }

    /// Overwrites `out` with the next interleaved samples, the same number for each channel. Call it
    /// at the pace at which they are played. It never locks or allocates.
    ///
    /// The first two channels are left and right, and any others are silent. One channel gets both.
    pub fn fill(&mut self, out: &mut [f32]) {
        self.fill_as(out, |sample| sample);
    }

    pub(super) fn fill_as<T: Copy>(&mut self, out: &mut [T], convert: impl Fn(f32) -> T) {
        let board = &mut self.board;
        board.exchange_parts();
        let block = self.outlet.block(out.len() / self.channels);
        (board.strips.iter_mut()).for_each(|strip| strip.receive(block));
        out.fill(convert(0.0));
        for out in out.chunks_exact_mut(self.channels) {
            let [left, right] = self.outlet.next(|block| board.render(block));
            match out {
                [mono] => *mono = convert(squeeze((left + right) / 2.0)),
                _ => out[..2].copy_from_slice(&[left, right].map(|ear| convert(squeeze(ear)))),
            }
        }
    }
}

impl fmt::Debug for Mixer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mixer").finish_non_exhaustive()
    }
}

/// Gives samples one by one at any rate, from a source that renders about a millisecond at a time.
struct Outlet<const CHANNELS: usize> {
    converter: Converter,
    rate: u32,
    taken: usize,
}

impl<const CHANNELS: usize> Outlet<CHANNELS> {
    fn new(rate: u32) -> Self {
        let chunk = rate as usize / 1000;
        Self {
            converter: Converter::new(RATE, rate, CHANNELS, chunk),
            rate,
            taken: chunk,
        }
    }

    /// How many of the source's samples make `length` of these.
    fn block(&self, length: usize) -> usize {
        (length as u64 * u64::from(RATE) / u64::from(self.rate)) as usize
    }

    fn next(&mut self, render: impl FnOnce(&mut [[f32; CHANNELS]])) -> [f32; CHANNELS] {
        if self.taken * CHANNELS == self.converter.output().len() {
            render(self.converter.input().as_chunks_mut().0);
            self.converter.convert();
            self.taken = 0;
        }
        self.taken += 1;
        self.converter.output().as_chunks().0[self.taken - 1]
    }
}

/// A linear crossfade.
fn between(from: Stereo, to: Stereo, share: f32) -> Stereo {
    [0, 1].map(|ear| from[ear] + (to[ear] - from[ear]) * share)
}

/// A soft-knee limiter.
fn squeeze(sample: f32) -> f32 {
    match sample.abs() - KNEE {
        over if over > 0.0 => (KNEE + (1.0 - KNEE) * (over / (1.0 - KNEE)).tanh()).copysign(sample),
        _ => sample,
    }
}

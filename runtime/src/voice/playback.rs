//! The session's side of playback: hands each speaker's frames and levels to the audio thread.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use glam::{Quat, Vec3};

use super::{
    format::Format,
    jitter::{Feed, SpeakerStats},
    mixer::{
        Chain, Controls, Effect, Levels, MAX_SPEAKERS, MAX_TRACKS, MixerHandle, Part, Strip, Tap,
        Track,
    },
    packet::Run,
    speaker::{Source, Speaker, pan},
};
use crate::{protocol::PeerId, world::World};

/// A full mixer gives the place of a speaker who has been silent for this long to a new one.
const MIN_SILENCE: Duration = Duration::from_secs(1);

const DEFAULT_MAX_CUSHION: Duration = Duration::from_millis(60);

/// What the game has asked for.
#[derive(Default)]
pub(super) struct Settings {
    pub(super) default: Speaker,
    pub(super) speakers: BTreeMap<PeerId, Speaker>,
    /// In the order of the mixer's buses.
    pub(super) tracks: Vec<(String, Track)>,
    pub(super) listener: Option<(Vec3, Quat)>,
    pub(super) max_cushion: Option<Duration>,
}

impl Settings {
    pub(super) fn speaker(&self, peer: PeerId) -> &Speaker {
        self.speakers.get(&peer).unwrap_or(&self.default)
    }

    /// The levels of a speaker who is at `offset` from the listener, or else flat.
    fn levels(&self, peer: PeerId, offset: Option<Vec3>) -> Levels {
        let speaker = self.speaker(peer);
        let mut gain = speaker.volume * f32::from(!speaker.is_muted);
        let mut ears = [1.0; 2];
        if let Some(offset) = offset {
            gain *= speaker.falloff.gain(offset.length());
            ears = (self.listener).map_or(ears, |(_, rotation)| pan(offset, rotation));
        }
        let bus = |name: &String| self.tracks.iter().position(|track| track.0 == *name);
        let mut buses = [0.0; MAX_TRACKS + 1];
        buses[speaker.track.as_ref().and_then(bus).unwrap_or(MAX_TRACKS)] = 1.0;
        for (name, level) in &speaker.sends {
            if let Some(bus) = bus(name) {
                buses[bus] += level.max(0.0);
            }
        }
        Levels {
            ears: ears.map(|ear| ear * gain),
            low_pass: speaker.low_pass,
            buses,
        }
    }
}

/// The way to one speaker's strip, in the mixer or in a tap.
struct Line {
    feed: Feed,
    controls: Arc<Controls>,
    is_tap: bool,
    heard_at: Duration,
    /// Where the speaker was last known to be.
    place: Option<Vec3>,
}

#[derive(Default)]
pub(super) struct Playback {
    mixer: Option<MixerHandle>,
    lines: BTreeMap<PeerId, Line>,
    /// The effects that the mixer has been sent for each track.
    chains: Vec<Vec<Effect>>,
    /// Where the listener was last known to be.
    ear: Option<Vec3>,
}

impl Playback {
    pub(super) fn set_mixer(&mut self, mixer: Option<MixerHandle>) {
        self.mixer = mixer;
        self.lines.retain(|_, line| line.is_tap);
        self.chains.clear();
    }

    pub(super) fn tap(&mut self, settings: &Settings, peer: PeerId, format: Format) -> Tap {
        let (line, strip) = Line::new(&settings.levels(peer, None), true);
        self.lines.insert(peer, line);
        Tap::new(strip, format.rate())
    }

    pub(super) fn stats(&self, peer: PeerId) -> Option<SpeakerStats> {
        self.lines.get(&peer).map(|line| line.feed.stats())
    }

    pub(super) fn forget(&mut self, peer: PeerId) {
        self.lines.remove(&peer);
    }

    /// Follows the settings and the world. Call it before [`play`](Self::play).
    pub(super) fn update(&mut self, settings: &Settings, world: &World) {
        self.lines.retain(|_, line| !line.feed.is_abandoned());
        if self.mixer.is_none() && self.lines.is_empty() {
            return;
        }
        let own = || place_of(world, world.local_peer()?, Source::Avatar);
        self.ear = (settings.listener.map(|pose| pose.0).or_else(own)).or(self.ear);
        for (&peer, line) in &mut self.lines {
            line.follow(settings, world, peer, self.ear);
        }
        let Some(mixer) = &mut self.mixer else {
            return;
        };
        mixer.sweep();
        self.chains.resize(settings.tracks.len(), Vec::new());
        for (index, ((_, track), sent)) in settings.tracks.iter().zip(&mut self.chains).enumerate()
        {
            mixer.set_volume(index, track.volume);
            let wanted = track.effects.iter().map(|effect| effect.clamped());
            if !wanted.clone().eq(sent.iter().copied()) && mixer.has_room() {
                *sent = wanted.collect();
                mixer.send(Part::Chain(index, Chain::new(sent)));
            }
        }
    }

    pub(super) fn play(
        &mut self,
        settings: &Settings,
        world: &World,
        peer: PeerId,
        run: Run<'_>,
        now: Duration,
    ) {
        if !self.lines.contains_key(&peer)
            && self.mixer.as_ref().is_some_and(MixerHandle::has_room)
            && self.make_room(now)
            && let Some(mixer) = &mut self.mixer
        {
            let (mut line, strip) = Line::new(&settings.levels(peer, None), false);
            line.follow(settings, world, peer, self.ear);
            mixer.send(Part::Strip(strip));
            self.lines.insert(peer, line);
        }
        if let Some(line) = self.lines.get_mut(&peer) {
            line.heard_at = now;
            let max_cushion = settings.max_cushion.unwrap_or(DEFAULT_MAX_CUSHION);
            line.feed.push(run, max_cushion);
        }
    }

    /// Returns whether the mixer can take another speaker.
    fn make_room(&mut self, now: Duration) -> bool {
        let mixed = self.lines.iter().filter(|(_, line)| !line.is_tap);
        if mixed.clone().count() < MAX_SPEAKERS {
            return true;
        }
        let quietest = mixed.map(|(&peer, line)| (line.heard_at, peer)).min();
        let spare = quietest.filter(|&(heard_at, _)| now >= heard_at + MIN_SILENCE);
        spare.is_some_and(|(_, peer)| self.lines.remove(&peer).is_some())
    }
}

impl Line {
    fn new(levels: &Levels, is_tap: bool) -> (Self, Box<Strip>) {
        let (feed, controls, strip) = Strip::new(levels);
        let line = Self {
            feed,
            controls,
            is_tap,
            heard_at: Duration::ZERO,
            place: None,
        };
        (line, strip)
    }

    fn follow(&mut self, settings: &Settings, world: &World, peer: PeerId, ear: Option<Vec3>) {
        self.place = match settings.speaker(peer).source {
            source if self.is_tap || source == Source::Flat => None,
            source => place_of(world, peer, source).or(self.place),
        };
        let offset = self.place.zip(ear).map(|(mouth, ear)| mouth - ear);
        self.controls.set(&settings.levels(peer, offset));
    }
}

fn place_of(world: &World, peer: PeerId, source: Source) -> Option<Vec3> {
    let place = match source {
        Source::Flat => None,
        Source::Avatar => (0..world.registry.kinds.len() as u16).find_map(|kind| {
            let table = world.table(kind);
            let mut shown = table
                .owned_by(peer)
                .filter(|&slot| world.contains(table.slots[slot].id));
            let root = shown.find(|&slot| world.parent_of(table.slots[slot].id).is_none())?;
            world.position_at(kind, root)
        }),
        Source::Entity(id) => world.position_at(id.kind, world.find(id)?),
        Source::Point(point) => Some(point),
    };
    place.filter(|place| place.is_finite())
}

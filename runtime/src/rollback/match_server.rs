//! The server's part in a match. It alone writes the log, so every peer agrees on what happened.

mod audit;
mod quorum;
mod registry;
mod relay;
mod seats;
mod snapshots;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

pub(super) use self::registry::MatchRegistry;
use self::{
    audit::{Check, Tally},
    quorum::SnapshotQuorum,
    registry::Post,
};
use super::{
    Frame, Match, MatchConfig, MatchError, MatchEvent, MatchId, MatchInfo, Outcome, Phase,
    SlotToken,
    feed::{Cadence, Feed},
    kind::Kind,
    log::Log,
    machine::Machine,
    message::{Down, End, Note, Snapshot, Standing},
    replay::{Output, Progress, Recorder},
    timeline::{MAX_FRAMES_PER_UPDATE, Timeline},
};
use crate::{
    protocol::{PeerId, Randomness},
    wire::Malformed,
    world::World,
};

/// How much faster than real time a player may give inputs. An honest clock slews by less.
const MAX_SPEED: f64 = 1.25;

/// A peer in a match.
#[derive(Default)]
struct Member {
    standing: Standing,
    /// `None` until it has been sent a start.
    epoch: Option<u8>,
    /// How far it has each track.
    feeds: Vec<Feed>,
    cadence: Cadence,
    heard_at: Duration,
    lag: Option<f32>,
    /// Where its own track has ended while others waited for it, and since when.
    blocking: Option<(u64, Duration)>,
    check: Check,
}

impl Member {
    fn new(standing: Standing) -> Self {
        Self {
            standing,
            ..Self::default()
        }
    }
}

/// Where the match server gets states from.
enum Source {
    Simulated(Box<Timeline>),
    /// It keeps the start, and later on what the players have agreed on.
    Relayed(Snapshot),
}

/// The authoritative input relay of one match. It orders the players' inputs into the log, confirms
/// frames, and compares hashes.
pub(super) struct MatchServer {
    id: MatchId,
    kind: Arc<Kind>,
    config: MatchConfig,
    phase: Phase,
    /// When it last changed phase, or last had a player.
    active_at: Duration,
    log: Log,
    source: Source,
    /// The frames before this one are complete and, if the match server simulates, have run.
    confirmed: u64,
    /// Inputs from this frame on are refused.
    ceiling: f64,
    refused_inputs: u64,
    /// The frame at which the match is paused.
    limit: Option<u64>,
    frame_time: Duration,
    players: Vec<Option<PeerId>>,
    tokens: Vec<SlotToken>,
    members: BTreeMap<PeerId, Member>,
    /// The longest round trip of any player.
    slowest: Duration,
    tally: Tally,
    quorum: Option<SnapshotQuorum>,
    quorum_due: Duration,
    snapshot_due: Duration,
    stretch_due: Duration,
    updated_at: Duration,
}

impl MatchServer {
    fn new(
        id: MatchId,
        kind: Arc<Kind>,
        config: MatchConfig,
        state: Box<dyn Machine>,
        randomness: &Randomness,
    ) -> Result<Self, MatchError> {
        let source = match config.simulates {
            true => Source::Simulated(Box::new(Timeline::new(kind.clone(), &config, 0, state))),
            false => Source::Relayed(Snapshot {
                frame: 0,
                bytes: state.to_bytes()?,
            }),
        };
        Ok(Self {
            id,
            phase: Phase::Waiting,
            active_at: Duration::ZERO,
            log: Log::opening(&kind, &config),
            source,
            confirmed: 0,
            ceiling: config.max_input_lead.into(),
            refused_inputs: 0,
            limit: None,
            frame_time: config.frame_time(),
            players: vec![None; config.players],
            tokens: (0..config.players)
                .map(|_| SlotToken::new(id, randomness))
                .collect(),
            members: BTreeMap::new(),
            slowest: Duration::ZERO,
            tally: Tally::default(),
            quorum: None,
            quorum_due: Duration::ZERO,
            snapshot_due: Duration::ZERO,
            stretch_due: Duration::ZERO,
            updated_at: Duration::ZERO,
            kind,
            config,
        })
    }

    fn handle_note(&mut self, peer: PeerId, note: Note, post: &mut Post) -> Result<(), Malformed> {
        match note {
            Note::Inputs(bytes) => self.handle_streamed_inputs(peer, &bytes, post)?,
            Note::Orders { frame, batch } => self.handle_orders(peer, frame, batch, post)?,
            Note::Hashes(hashes) => self.handle_hashes(peer, hashes)?,
            Note::Ready => self.handle_ready(peer, post)?,
            Note::SnapshotReply { frame, bytes } => {
                self.handle_snapshot_reply(peer, frame, bytes, post)?
            }
            Note::Findings(differences) => self.handle_findings(peer, differences, post),
            Note::Restored => self.handle_restored(peer),
            Note::Finished { frame, outcome } => {
                self.handle_finished(peer, frame, outcome, post.now)?
            }
            Note::Leave => self.remove(peer, post),
        }
        Ok(())
    }

    fn update(&mut self, world: &World, post: &mut Post) {
        let now = post.now;
        let elapsed = now - std::mem::replace(&mut self.updated_at, now);
        if self.phase.outcome().is_some() {
            return;
        }
        self.remove_the_departed(world, post);
        let seated = |(&peer, it): (&PeerId, &Member)| it.standing.slot().map(|_| peer);
        let seated = self.members.iter().filter_map(seated);
        let round_trips = seated.filter_map(|peer| world.round_trip(peer));
        self.slowest = round_trips.max().unwrap_or_default();
        if self.phase == Phase::Waiting {
            if self.players.contains(&None) {
                return;
            }
            self.open(world, post);
        }

        self.log.trim(self.confirmed, &self.config);
        self.time_out_players(post);
        self.fill_empty_slots();
        let finish = self.advance(world.panics.are_contained);
        // The log is trimmed only behind the confirmed frames, so it must not grow through a pause.
        let lead = (self.runnable() + u64::from(self.config.max_input_lead)) as f64;
        let allowed = elapsed.div_duration_f64(self.config.frame_time()) * MAX_SPEED;
        self.ceiling = lead.min(self.ceiling + allowed);
        self.stretch_turns(post);
        self.audit(post);

        let is_active = |it: &Member| it.standing.slot().is_some() && it.epoch.is_some();
        if self.members.values().any(is_active) {
            self.active_at = now;
        }
        let is_abandoned = now - self.active_at > self.config.abandon_after;
        let abandonment = is_abandoned.then_some((self.confirmed, Outcome::Abandoned));
        match finish.or_else(|| self.verdict(now)).or(abandonment) {
            Some((frame, outcome)) => self.end(frame, outcome, post),
            None => {
                self.serve_snapshots(post);
                self.relay(post);
            }
        }
    }

    /// The first frame that lacks an entry, or that a pause holds back.
    fn runnable(&self) -> u64 {
        self.log.complete().min(self.limit.unwrap_or(u64::MAX))
    }

    /// Confirms the frames that are complete. Returns how the match finished, if it did.
    fn advance(&mut self, contains_panics: bool) -> Option<(u64, Outcome)> {
        let complete = self.runnable();
        let Source::Simulated(timeline) = &mut self.source else {
            self.confirmed = self.confirmed.max(complete);
            return None;
        };
        timeline.stepper.contains_panics = contains_panics;
        let last = complete.min(timeline.frame + MAX_FRAMES_PER_UPDATE);
        while timeline.frame < last && timeline.machine.end().is_none() {
            timeline.advance(&self.log);
        }
        self.confirmed = timeline.frame;
        timeline.effects.confirm(self.confirmed);
        timeline.machine.end()
    }

    fn stretch_turns(&mut self, post: &mut Post) {
        if !self.config.stretches || !self.config.has_turns() || post.now < self.stretch_due {
            return;
        }
        self.stretch_due = post.now + self.config.stretch_period;
        let needed = (self.slowest.saturating_mul(self.config.stretch_percent) / 100)
            .min(self.config.stretch_limit);
        let length = Duration::from_millis(needed.as_millis() as u64).max(self.config.frame_time());
        if length != std::mem::replace(&mut self.frame_time, length) {
            self.broadcast(&Down::FrameTime(length), post);
        }
    }

    fn end(&mut self, frame: u64, outcome: Outcome, post: &mut Post) {
        self.close_examinations(Duration::MAX, post);
        if outcome != Outcome::Panicked {
            self.serve_last_snapshots(frame, post);
        }
        (self.phase, self.active_at) = (Phase::Ended(outcome), post.now);
        self.confirmed = frame;
        let hash = match &self.source {
            Source::Simulated(timeline) => {
                (timeline.machine.end()).and(timeline.history.hashes.back().map(|it| it.1))
            }
            Source::Relayed(_) => self.last_hash(frame, outcome),
        };
        let id = self.id;
        if outcome == Outcome::Panicked {
            tracing::error!("{id} has ended at frame {frame}, because its rules panicked");
        }
        for peer in Vec::from_iter(self.members.keys().copied()) {
            self.send_log(peer, post);
            // One that is waiting for a start has no log to run to the end of.
            let has_log = self.members[&peer].epoch.is_some();
            let (frame, hash) = if has_log { (frame, hash) } else { (0, None) };
            let end = End {
                id,
                frame,
                outcome,
                hash,
            };
            post.send(peer, Down::End(end));
        }
        post.events.push((id, MatchEvent::Ended(outcome)));
    }

    /// Pauses at the first frame that word of it is likely to be in time for.
    fn pause(&mut self, post: &mut Post) {
        let present = self.log.tracks.iter().filter(|it| it.is_present());
        let newest = present.map(|it| it.end()).max().unwrap_or(0);
        let reached = newest.saturating_sub(self.config.input_delay.into());
        let limit = reached + self.config.frames_in(self.slowest) + 1;
        self.set_limit(self.limit.or(Some(limit.max(self.confirmed))), post);
    }

    fn set_limit(&mut self, limit: Option<u64>, post: &mut Post) {
        if limit != std::mem::replace(&mut self.limit, limit) {
            self.broadcast(&Down::Limit(limit), post);
        }
    }

    /// Sends a message to every member that has been sent a start.
    fn broadcast(&self, message: &Down, post: &mut Post) {
        for (&peer, _) in self.members.iter().filter(|(_, it)| it.epoch.is_some()) {
            post.send(peer, message.clone());
        }
    }

    /// The members that `pick` accepts, collected so that the caller may change the match meanwhile.
    fn peers_where(&self, pick: impl Fn(PeerId, &Member) -> bool) -> Vec<PeerId> {
        let picked = self.members.iter().filter(|&(&peer, it)| pick(peer, it));
        picked.map(|(&peer, _)| peer).collect()
    }

    pub(super) fn view<M: Match>(&self) -> Option<&M> {
        match &self.source {
            Source::Simulated(timeline) => timeline.machine.state().downcast_ref(),
            Source::Relayed(_) => None,
        }
    }

    pub(super) fn info(&self) -> MatchInfo {
        let is_paused =
            self.phase == Phase::Running && self.limit.is_some_and(|it| self.confirmed >= it);
        let frame = Frame(self.confirmed);
        MatchInfo {
            id: self.id,
            phase: if is_paused { Phase::Paused } else { self.phase },
            players: self.players.clone(),
            slot: None,
            frame,
            confirmed: frame,
            input_frame: frame,
            fraction: 0.0,
            frame_time: self.frame_time,
            hash: self.hashes().back().map(|&(at, hash)| (Frame(at), hash)),
            advantage: 0.0,
            rollbacks: 0,
            stalls: 0,
            refused_inputs: self.refused_inputs,
        }
    }

    /// Starts a recording, from the oldest state that is kept.
    pub(super) fn record(&self, output: Output) -> Result<Recorder, MatchError> {
        let state = match &self.source {
            Source::Simulated(timeline) => timeline.oldest_state()?,
            Source::Relayed(_) => self.snapshot().ok_or(MatchError::NothingToRecord)?,
        };
        let (id, kind) = (self.id, self.kind.clone());
        Ok(Recorder::new(id, kind, &self.config, state, output))
    }

    pub(super) fn progress(&self) -> Progress<'_> {
        Progress {
            log: &self.log,
            confirmed: self.confirmed,
            hashes: self.hashes(),
            outcome: self.phase.outcome(),
        }
    }

    /// Hands the world what the rules have emitted.
    fn post_effects(&mut self, world: &mut World) {
        if let Source::Simulated(timeline) = &mut self.source {
            timeline.effects.post(world);
        }
    }
}

//! Keeps a client's world at a replay's position.

use std::{sync::Arc, time::Duration};

use super::{
    Playback, Replay, ReplayError,
    frame::{Frame, Item},
    scene::Scene,
    stage,
};
use crate::{
    clock::Tick,
    protocol::{AnyId, MAX_TICK, Reason},
    rpc,
    wire::Malformed,
    world::{Event, GameCode, Status, World},
};

/// What a session that is watching a replay has in place of a client.
pub(crate) struct Viewer {
    /// Only making a viewer leads to it, so a program that watches nothing links none of this.
    pub(crate) update: fn(&mut Self, Duration),
    pub(crate) world: World,
    pub(crate) status: Status,
    pub(crate) playback: Playback,
    install: fn(&mut World),
    replay: Replay,
    /// After so many frames.
    scene: Scene,
    done: usize,
    /// The frame after those, once it has been read.
    next: Option<Frame>,
    updated_at: Option<Duration>,
}

impl Viewer {
    /// `install` gives a world its features.
    pub(crate) fn new(
        replay: Replay,
        code: Arc<GameCode>,
        install: fn(&mut World),
    ) -> Result<Self, ReplayError> {
        let own = code.registry.protocol.description();
        if own != replay.0.description {
            let differences = tickwire_schema::differences(&replay.0.description, &own)
                .into_iter()
                .map(|it| {
                    let [key, old, new] = [Some(it.key), it.old, it.new]
                        .map(|it| it.unwrap_or("absent").replace(char::is_control, "?"));
                    format!("{key} is `{old}` in the replay and `{new}` here")
                });
            return Err(ReplayError::SchemaMismatch {
                differences: differences.collect(),
            });
        }
        let mut world = World::for_client(code);
        (world.local_peer, world.seed, world.panics.are_contained) =
            (replay.peer(), replay.0.seed, true);
        world.retime(replay.0.frames[0].0.timing);
        install(&mut world);
        let (playback, status, scene) = (
            Playback::new(replay.duration()),
            Status::Connecting,
            Scene::default(),
        );
        Ok(Self {
            update: Self::update,
            world,
            status,
            playback,
            install,
            replay,
            scene,
            done: 0,
            next: None,
            updated_at: None,
        })
    }

    fn update(&mut self, now: Duration) {
        if !self.status.is_active() {
            return;
        }
        let has_jumped = self
            .playback
            .advance(now - self.updated_at.replace(now).unwrap_or(now));
        let shown = self.show(has_jumped).map_err(Reason::from);
        let mismatch = self
            .world
            .levels_mut()
            .mismatch
            .take()
            .map(|layer| Reason::LevelMismatch { layer });
        mismatch
            .or(shown.err())
            .into_iter()
            .for_each(|reason| self.end(reason));
        // Nobody hears what the game asks of a server.
        self.world.outbox.clear();
        rpc::give_up(&mut self.world);
    }

    pub(crate) fn end(&mut self, reason: Reason) {
        if self.status.is_active() {
            self.world.end();
            self.world
                .mailbox
                .events
                .push(Event::Disconnected(reason.clone()));
            self.status = Status::Disconnected(reason);
        }
    }

    fn show(&mut self, has_jumped: bool) -> Result<(), Malformed> {
        let (contents, position) = (self.replay.0.clone(), self.playback.position());
        let due = contents.frames.partition_point(|it| it.0.time <= position);
        if has_jumped {
            self.jump(due)?;
        }
        while self.done < due {
            let (frame, moment) = (self.take_next()?, contents.frames[self.done].0);
            let is_reset = frame.items.iter().any(|it| matches!(it, Item::Reset));
            if !self.world.retime(moment.timing) {
                self.pass_time(moment.tick.position());
            }
            stage::perform(&mut self.world, &self.scene, &frame, self.install)?;
            self.scene.apply(&frame);
            self.done += 1;
            if is_reset {
                self.set_clock(moment.tick.position());
                self.world.announce_arrival();
            }
        }
        self.pass_time(self.tick_position());
        if let Some((moment, _)) = contents
            .frames
            .get(due)
            .filter(|it| it.0.time - position < it.0.span)
        {
            let (next, fraction) = (
                self.take_next()?,
                1.0 - (moment.time - position).div_duration_f32(moment.span),
            );
            stage::blend(
                &mut self.world,
                &self.scene,
                self.next.insert(next),
                fraction,
            )?;
        }
        Ok(())
    }

    /// Makes the world anew, as it was after so many frames.
    fn jump(&mut self, frames: usize) -> Result<(), Malformed> {
        let contents = self.replay.0.clone();
        let keyframe =
            contents.keyframes[..contents.keyframes.partition_point(|it| it.0 <= frames)].last();
        if !(keyframe.map_or(0, |it| it.0)..=frames).contains(&self.done) {
            (self.scene, self.done, self.next) = Default::default();
            if let Some((done, range)) = keyframe {
                self.scene.apply(&Frame::read(
                    &contents.bytes[range.clone()],
                    &self.scene,
                    &self.world.registry,
                )?);
                self.done = *done;
            }
        }
        while self.done < frames {
            let frame = self.take_next()?;
            self.scene.apply(&frame);
            self.done += 1;
        }
        if self.status == Status::Joined {
            stage::reset(&mut self.world, self.install);
        }
        self.world.retime(contents.frames[self.done - 1].0.timing);
        self.set_clock(self.tick_position());
        stage::perform(
            &mut self.world,
            &Scene::default(),
            &self.scene.introduction(),
            self.install,
        )?;
        self.world
            .contains(AnyId::GAME)
            .then_some(())
            .ok_or(Malformed("a replay lacks the game"))?;
        self.world.announce_arrival();
        self.status = Status::Joined;
        Ok(())
    }

    fn take_next(&mut self) -> Result<Frame, Malformed> {
        let bytes = &self.replay.0.bytes[self.replay.0.frames[self.done].1.clone()];
        self.next
            .take()
            .map_or_else(|| Frame::read(bytes, &self.scene, &self.world.registry), Ok)
    }

    /// The server's clock at the position.
    fn tick_position(&self) -> f64 {
        let moment = self.replay.0.frames[self.done - 1].0;
        let ticks = self
            .world
            .registry
            .rate
            .ticks(self.playback.position() - moment.time);
        (moment.tick.position() + ticks).min(MAX_TICK as f64)
    }

    fn set_clock(&mut self, position: f64) {
        (self.world.tick, self.world.server_position) = (Tick::reached_at(position), position);
    }

    /// Runs the client's tick hooks up to a position of the server's clock.
    fn pass_time(&mut self, position: f64) {
        self.world.server_position = self.world.server_position.max(position);
        for tick in self.world.registry.rate.due(self.world.tick, position) {
            self.world.tick = Tick(tick);
            self.world.run_tick_hooks();
        }
    }
}

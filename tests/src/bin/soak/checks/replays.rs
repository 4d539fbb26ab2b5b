//! A replay ends as the world that it was recorded from did, whether it is played or sought through.

use std::{
    io::{self, Write},
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use tickwire::{AnyId, Session, Status, World, replay::Replay};

use super::{props_of, state_in};
use crate::{
    game::{Fair, props::State},
    play::Soak,
    tally::{Verdict, check},
};

/// A file in memory.
#[derive(Clone, Default)]
pub struct Tape(Arc<Mutex<Vec<u8>>>);

impl Write for Tape {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<G: Fair> Soak<'_, G> {
    /// The first machine records the whole session, and any other its view.
    pub fn start_recording(&mut self) {
        let index = self.dice.below(self.machines.len());
        let machine = &mut self.machines[index];
        machine
            .session
            .record(machine.tape.insert(Tape::default()).clone());
    }

    pub fn check_replays(&mut self) -> Verdict {
        for index in (0..self.machines.len())
            .filter(|&it| it == 0 || self.machines[it].player().is_some())
            .collect::<Vec<_>>()
        {
            let machine = &mut self.machines[index];
            let Some(Tape(bytes)) = machine.tape.take() else {
                continue;
            };
            machine
                .session
                .stop_recording()
                .expect("memory takes it all");
            let replay = Replay::from_bytes(&bytes.lock().unwrap_or_else(PoisonError::into_inner))
                .expect("it has a frame");
            let world = machine
                .session
                .server_world()
                .unwrap_or(machine.session.world());
            let is_secret = |id| index == 0 && self.model.things[&self.model.root(id)].is_secret;
            let expected = shown::<G>(world, |id| !is_secret(id));
            let (mut viewer, end) = (
                Session::<G>::watch(replay.clone()).expect("it is of this game"),
                replay.duration(),
            );
            let [first, second] =
                [(); 2].map(|()| end.mul_f64(self.dice.below(100) as f64 / 100.0));
            for start in [Duration::ZERO, first, end, second] {
                viewer.playback_mut().expect("it is watching").seek(start);
                for time in [Duration::ZERO, Duration::from_millis(250), end] {
                    viewer.update_at(viewer.now() + time);
                }
                let (status, held) = (viewer.status(), shown::<G>(viewer.world(), |_| true));
                let difference = held
                    .iter()
                    .zip(&expected)
                    .find(|(held, expected)| held != expected);
                check!(
                    self.tally,
                    ReplayAgrees,
                    status == Status::Joined && held == expected,
                    "that of {index} is {status:?} from {start:?}, with {difference:?}"
                );
            }
        }
        Ok(())
    }
}

/// What a client has of each prop, and the roster.
fn shown<G: Fair>(world: &World, included: impl Fn(AnyId) -> bool) -> Vec<String> {
    let props = props_of::<G>(world)
        .into_iter()
        .filter(|&id| included(id))
        .map(|id| {
            // A frozen one keeps what it last had, which a seek does not pass through.
            let state = state_in::<G>(world, id)
                .filter(|_| !world.is_frozen(id))
                .map(|it| State {
                    circle: 0,
                    shunned: 0,
                    ..it
                });
            format!(
                "{id:?} {state:?} {:?} {:?} {:?}",
                world.owner_of(id),
                world.parent_of(id),
                world.layer_of(id)
            )
        });
    props
        .chain([format!(
            "{:?} {:?}",
            world.peers(),
            world.iter::<G::Runner>().count()
        )])
        .collect()
}

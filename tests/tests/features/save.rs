//! Saves: what they hold, other versions of the game, files, and the players who come back.

mod files;
mod hooks;
#[cfg(feature = "physics")]
mod physics;
#[cfg(feature = "headless")]
mod rejoin;
mod restart;
mod versions;
mod world;

use tickwire::{
    Game,
    prelude::*,
    save::{Persistent, Save},
    testing::Sim,
};

use crate::support::farm::*;

fn farm(clients: usize) -> Sim<Farm> {
    let mut sim = Sim::dedicated(Persistent::new(Farm::default()), Config::default());
    sim.step();
    (0..clients).for_each(|_| _ = sim.join(Link::perfect()));
    sim
}

/// A save as it is after being stored.
fn stored<G: Game>(net: &mut Session<G>) -> Save {
    Save::from_bytes(&net.save().unwrap().to_bytes().unwrap()).unwrap()
}

/// Restarts the server from a save of it.
fn restart(sim: &mut Sim<Farm>) {
    let save = stored(&mut sim.server);
    sim.restart(
        Persistent::load(&save, Farm::default()).unwrap(),
        Config::default(),
    );
}

/// All that the server has of each entity that is saved.
fn describe(net: &Session<Farm>) -> Vec<String> {
    fn lines<T: tickwire::Entity + std::fmt::Debug>(world: &World) -> impl Iterator<Item = String> {
        world.iter::<T>().map(|(id, it)| {
            format!(
                "{id:?} {it:?} {:?} {:?} {:?}",
                world.owner_of(id),
                world.children_of(id),
                world.layer_of(id)
            )
        })
    }
    let world = net.server_world().unwrap();
    lines::<Farmer>(world)
        .chain(lines::<Cow>(world))
        .chain(lines::<Gate>(world))
        .chain(lines::<Bell>(world))
        .collect()
}

fn log(net: &mut Session<Farm>) -> Vec<String> {
    net.with_server(|farm, _| std::mem::take(&mut farm.log))
        .unwrap()
}

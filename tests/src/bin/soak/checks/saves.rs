//! A save that is loaded gives the world that was saved.

use tickwire::{
    AnyId, PeerId, Session, World,
    save::{Persistent, Save},
    testing::Network,
};

use super::{props_of, state_in};
use crate::{
    game::Fair,
    play::{Soak, config},
    tally::{Fault, Tally, Verdict, check},
};

/// A line for each prop that is `included`, each runner and each layer, and one for the roster.
pub fn portrait<G: Fair>(world: &World, included: impl Fn(AnyId) -> bool) -> Vec<String> {
    let place = |id: AnyId| {
        format!(
            "{id:?} {:?} {:?} {:?}",
            world.owner_of(id),
            world.children_of(id),
            world.layer_of(id)
        )
    };
    let props = props_of::<G>(world).into_iter().filter(|&id| included(id));
    let props = props
        .map(|id| (id, state_in::<G>(world, id)))
        .map(|(id, it)| {
            format!(
                "{} {it:?} {:?}",
                place(id),
                it.as_ref().map(|it| &it.face.cargo)
            )
        });
    let runners = world
        .iter::<G::Runner>()
        .map(|(id, it)| format!("{} {:?}", place(id.into()), G::gait(it)));
    let layers = world.layers().map(|it| format!("{it:?}"));
    let roster = Vec::from_iter(
        world
            .peers()
            .into_iter()
            .map(|it: PeerId| (it, world.identity(it))),
    );
    props
        .chain(runners)
        .chain(layers)
        .chain([format!("{roster:?} {:?}", world.ids::<G::Dart>())])
        .collect()
}

/// A save as it is after being stored, and what it should give.
pub struct Stored(pub Save, Vec<String>);

impl Stored {
    pub fn of<G: Fair>(session: &mut Session<G>) -> Self {
        let bytes = session
            .save()
            .and_then(|it| it.to_bytes())
            .expect("the world can be saved");
        let save = Save::from_bytes(&bytes).expect("a save can be read");
        Self(
            save,
            portrait::<G>(session.server_world().expect("it has a server"), |_| true),
        )
    }

    pub fn load<G: Fair>(&self) -> Persistent<G> {
        Persistent::load(&self.0, G::default()).expect("a save fits its own game")
    }

    /// Checks a server that has loaded it, and has yet to be updated.
    pub fn check<G: Fair>(&self, tally: &mut Tally, loaded: &mut Session<G>) -> Verdict {
        let held = loaded
            .with_server(|_, cx| portrait::<G>(cx, |_| true))
            .unwrap_or_default();
        let difference = held.iter().zip(&self.1).find(|(held, saved)| held != saved);
        check!(
            tally,
            SameWorld,
            held == self.1,
            "it was loaded and saved as {difference:?}"
        );
        Ok(())
    }
}

impl<G: Fair> Soak<'_, G> {
    pub fn check_reload(&mut self) -> Verdict {
        self.tally.count(Fault::Reload);
        let stored = Stored::of(&mut self.machines[0].session);
        stored.check(
            self.tally,
            &mut Network::new(0).server(stored.load::<G>(), config()),
        )
    }
}

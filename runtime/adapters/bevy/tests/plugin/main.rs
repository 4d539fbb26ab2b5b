//! The plugin in an app with no window, against a simulated server.

mod game;
mod manual;
mod mirror;
mod session;

use std::time::Duration;

use bevy::{ecs::query::QueryFilter, prelude::*, time::TimeUpdateStrategy};
use game::*;
use tickwire::testing::Sim;
use tickwire_bevy::prelude::*;

struct Play {
    sim: Sim<Yard>,
    app: App,
}

/// How many entities a system has found, over all frames.
#[derive(Resource, Default)]
struct Found<F>(usize, std::marker::PhantomData<fn() -> F>);

impl Play {
    fn new() -> Self {
        Self::with(TickwirePlugin::default())
    }

    /// A client that has joined, over a round trip of 100 ms.
    fn with(plugin: TickwirePlugin<Yard>) -> Self {
        let mut play = Self::without_session(plugin);
        play.connect();
        play.run(120);
        play
    }

    fn without_session(plugin: TickwirePlugin<Yard>) -> Self {
        let (sim, mut app) = (Sim::new(Yard, 0, Link::perfect()), App::new());
        app.add_plugins((MinimalPlugins, TransformPlugin, plugin))
            .insert_resource(TimeUpdateStrategy::ManualDuration(sim.frame));
        app.update();
        Self { sim, app }
    }

    fn connect(&mut self) {
        self.sim.connect(
            Config::default().link(Link::perfect().round_trip(Duration::from_millis(100))),
        );
        self.sim.step();
        self.app
            .insert_resource(NetSession(self.sim.clients.remove(0)));
    }

    fn run(&mut self, frames: usize) {
        for _ in 0..frames {
            self.sim.step();
            self.app.update();
        }
    }

    /// Runs `work` on the server, and plays until the app has seen it.
    fn serve<R>(&mut self, work: impl FnOnce(&mut ServerCx<Yard>) -> R) -> R {
        let result = self.sim.server.with_server(|_, cx| work(cx)).unwrap();
        self.run(40);
        result
    }

    fn net(&mut self) -> Mut<'_, NetSession<Yard>> {
        self.app.world_mut().resource_mut()
    }

    fn find(&self, id: impl Into<AnyId>) -> Option<Entity> {
        self.app.world().resource::<NetEntities<Yard>>().get(id)
    }

    fn get<C: Component>(&self, id: impl Into<AnyId>) -> Option<&C> {
        self.app.world().get(self.find(id)?)
    }

    fn count<F: QueryFilter>(&mut self) -> usize {
        self.app
            .world_mut()
            .query_filtered::<(), F>()
            .iter(self.app.world())
            .count()
    }

    /// Starts to count what passes a filter, from the frame after the next.
    fn watch<F: QueryFilter + 'static>(&mut self) {
        let count =
            |query: Query<(), F>, mut found: ResMut<Found<F>>| found.0 += query.iter().count();
        self.app
            .insert_resource(Found::<F>(0, default()))
            .add_systems(Update, count);
        self.run(1);
        self.found::<F>();
    }

    fn found<F: 'static>(&mut self) -> usize {
        std::mem::take(&mut self.app.world_mut().resource_mut::<Found<F>>().0)
    }
}

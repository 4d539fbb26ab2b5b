//! Graphs of a [Tickwire](tickwire) session's connection, and buttons that make its link worse. F3 hides them.
//!
//! ```no_run
//! # use {bevy::prelude::*, tickwire::Bare as Yard, tickwire_bevy::prelude::*};
//! use tickwire_bevy_monitor::MonitorPlugin;
//!
//! App::new().add_plugins((DefaultPlugins, TickwirePlugin::<Yard>::default(), MonitorPlugin::<Yard>::default()));
//! ```

mod panel;

use std::{marker::PhantomData, time::Duration};

use bevy::{input::common_conditions::input_just_pressed, prelude::*};
use tickwire::{Game, Link, monitor::Monitor};
use tickwire_bevy::{NetSession, NetSystems};

/// Draws the monitor of a game's session, in the top left corner.
#[derive(Debug)]
pub struct MonitorPlugin<G>(PhantomData<fn() -> G>);

impl<G: Game> Default for MonitorPlugin<G> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

/// What the monitor's buttons add to the link. A system may write it too.
///
/// Until it first has a value other than zero, a session keeps the link that it was configured with.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq)]
pub struct SimulatedLink {
    /// The round trip, in milliseconds.
    pub delay: u16,
    /// In milliseconds.
    pub jitter: u16,
    /// In percent.
    pub loss: u16,
}

#[derive(Resource, Default)]
struct History(Monitor);

impl<G: Game> Plugin for MonitorPlugin<G> {
    fn build(&self, app: &mut App) {
        app.init_resource::<SimulatedLink>()
            .init_resource::<History>()
            .add_systems(Startup, panel::spawn)
            .add_systems(PreUpdate, apply_link::<G>.in_set(NetSystems::Input))
            .add_systems(
                Update,
                (
                    sample::<G>,
                    panel::press,
                    panel::show_link,
                    panel::show_history,
                )
                    .chain(),
            )
            .add_systems(
                Update,
                panel::toggle.run_if(
                    resource_exists::<ButtonInput<KeyCode>>
                        .and_then(input_just_pressed(KeyCode::F3)),
                ),
            );
    }
}

/// `given` is the link that the session has from here, and its time when it last ran.
fn apply_link<G: Game>(
    net: Option<ResMut<NetSession<G>>>,
    link: Res<SimulatedLink>,
    mut given: Local<(SimulatedLink, Duration)>,
) {
    let Some(mut net) = net else { return };
    if net.is_added() || net.now() < given.1 {
        given.0 = SimulatedLink::default();
    }
    given.1 = net.now();
    if std::mem::replace(&mut given.0, *link) != *link {
        let [delay, jitter] = [link.delay, link.jitter].map(|it| Duration::from_millis(it.into()));
        net.set_link(
            Link::perfect()
                .round_trip(delay)
                .jitter(jitter)
                .loss(f64::from(link.loss) / 100.0),
        );
    }
}

fn sample<G: Game>(net: Option<Res<NetSession<G>>>, mut history: ResMut<History>) {
    let (now, stats) = net
        .as_ref()
        .map(|it| (it.now(), it.stats()))
        .unwrap_or_default();
    if history.bypass_change_detection().0.sample(now, stats) {
        history.set_changed();
    }
}

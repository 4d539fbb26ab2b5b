//! The monitor's nodes, with no window.

use std::time::Duration;

use bevy::{prelude::*, time::TimeUpdateStrategy};
use tickwire::Bare;
use tickwire_bevy::prelude::*;
use tickwire_bevy_monitor::{MonitorPlugin, SimulatedLink};

/// The texts of the row that starts with this name, and its last child.
fn row(app: &mut App, name: &str) -> (Vec<String>, Entity) {
    let world = app.world_mut();
    let mut rows = world.query::<&Children>();
    let texts = |row: &Children| {
        Vec::from_iter(
            row.iter()
                .filter_map(|it| Some(world.get::<Text>(it)?.0.clone())),
        )
    };
    rows.iter(world)
        .map(|it| (texts(it), it[it.len() - 1]))
        .find(|it| it.0.first().is_some_and(|it| it == name))
        .unwrap()
}

fn round_trip(app: &mut App) -> u32 {
    (0..600).for_each(|_| app.update());
    row(app, "round trip").0[1]
        .trim_end_matches(" ms")
        .parse()
        .unwrap()
}

#[test]
fn a_button_makes_the_link_worse_in_play_and_the_graph_shows_it_for_the_next_session_too() {
    let mut app = App::new();
    app.add_plugins((
        MinimalPlugins,
        TickwirePlugin::<Bare>::default(),
        MonitorPlugin::<Bare>::default(),
    ))
    .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(
        10,
    )))
    .insert_resource(NetSession(Session::offline(Bare, Config::default())));
    assert!(round_trip(&mut app) < 30);

    let plus = row(&mut app, "link delay").1;
    for _ in 0..3 {
        app.world_mut()
            .entity_mut(plus)
            .insert(Interaction::Pressed);
        app.update();
    }
    assert_eq!(app.world().resource::<SimulatedLink>().delay, 150);
    assert_eq!(row(&mut app, "link delay").0[1], "150 ms");
    assert!((150..180).contains(&round_trip(&mut app)));

    app.insert_resource(NetSession(Session::offline(Bare, Config::default())));
    assert!((150..180).contains(&round_trip(&mut app)));
}

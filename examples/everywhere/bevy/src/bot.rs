//! Walks in circles, and says in a line of JSON what has worked so far, whenever that changes.

use std::{collections::HashMap, time::Duration};

use bevy::{app::ScheduleRunnerPlugin, prelude::*};
use everywhere::{Controls, Player, Plaza};
use tickwire_bevy::prelude::*;

use crate::{Greeting, NICKNAME};

/// How many other players it should see move.
#[derive(Resource)]
pub struct Wanted(pub usize);

#[derive(Default)]
struct Seen {
    /// Where each player was first, and whether they have moved since.
    players: HashMap<Entity, (Vec3, bool)>,
    has_reply: bool,
    line: String,
}

pub fn plugin(app: &mut App) {
    app.add_plugins(MinimalPlugins.set(ScheduleRunnerPlugin::run_loop(Duration::from_millis(16))))
        .add_systems(PreUpdate, walk.in_set(NetSystems::Input))
        .add_systems(Update, report.run_if(is_joined::<Plaza>));
}

fn walk(time: Res<Time>, mut net: ResMut<NetSession<Plaza>>) {
    net.set_input(Controls {
        walk: NetVec2::from_angle(2.0 * time.elapsed_secs()),
    });
}

fn report(
    players: Query<(Entity, &Transform), With<Net<Player>>>,
    mut me: Single<(Entity, &mut Greeting)>,
    wanted: Res<Wanted>,
    mut seen: Local<Seen>,
) {
    for (entity, transform) in &players {
        let (start, has_moved) = seen
            .players
            .entry(entity)
            .or_insert((transform.translation, false));
        *has_moved |= start.distance(transform.translation) > 20.0;
    }
    seen.has_reply |= me.1.0.poll() == Some(Ok(format!("Welcome, {NICKNAME}!")));
    let (moved, reply) = (seen.players[&me.0].1, seen.has_reply);
    let saw_others = seen
        .players
        .iter()
        .filter(|(entity, it)| **entity != me.0 && it.1)
        .count()
        >= wanted.0;
    let line =
        format!(r#"{{"joined":true,"moved":{moved},"saw_others":{saw_others},"reply":{reply}}}"#);
    if line != seen.line {
        println!("{line}");
        seen.line = line;
    }
}

//! Draws the plaza. The arrow keys walk, and the space bar waves.

use bevy::{input::common_conditions::input_just_pressed, prelude::*};
use everywhere::{Coin, Controls, Player, Plaza, REACH, Waved};
use tickwire_bevy::prelude::*;
use tickwire_bevy_monitor::MonitorPlugin;

use crate::Greeting;

pub fn plugin(app: &mut App) {
    let window = Window {
        title: "Everywhere, in Bevy".to_owned(),
        resolution: (960, 540).into(),
        ..default()
    };
    app.add_plugins(DefaultPlugins.set(WindowPlugin {
        primary_window: Some(window),
        ..default()
    }))
    .add_plugins(MonitorPlugin::<Plaza>::default())
    .add_observer(dress_player)
    .add_observer(dress_coin)
    .add_systems(Startup, set_stage)
    .add_systems(
        PreUpdate,
        (walk, wave.run_if(input_just_pressed(KeyCode::Space))).in_set(NetSystems::Input),
    )
    .add_systems(Update, (label, show_waves, show_greeting));
}

fn set_stage(mut commands: Commands) {
    commands.spawn((Camera2d, Transform::from_xyz(-140.0, 0.0, 0.0)));
    let ground = Sprite::from_color(
        Color::srgb(0.13, 0.2, 0.17),
        2.0 * REACH.truncate().to_bevy() + 32.0,
    );
    commands.spawn((ground, Transform::from_xyz(0.0, 0.0, -1.0)));
}

fn dress_player(added: On<Add, Net<Player>>, mine: Query<(), With<Mine>>, mut commands: Commands) {
    let colour = if mine.contains(added.entity) {
        Color::srgb(0.4, 0.75, 1.0)
    } else {
        Color::srgb(1.0, 0.45, 0.4)
    };
    let label = (
        Text2d::default(),
        TextFont::from_font_size(14.0),
        Transform::from_xyz(0.0, 26.0, 1.0),
    );
    commands
        .entity(added.entity)
        .insert(Sprite::from_color(colour, Vec2::splat(28.0)))
        .with_child(label);
}

fn dress_coin(added: On<Add, Net<Coin>>, mut commands: Commands) {
    commands.entity(added.entity).insert(Sprite::from_color(
        Color::srgb(1.0, 0.8, 0.0),
        Vec2::splat(12.0),
    ));
}

fn walk(keys: Res<ButtonInput<KeyCode>>, mut net: ResMut<NetSession<Plaza>>) {
    let axis = |less, more| f32::from(keys.pressed(more)) - f32::from(keys.pressed(less));
    let walk = NetVec2::new(
        axis(KeyCode::ArrowLeft, KeyCode::ArrowRight),
        axis(KeyCode::ArrowDown, KeyCode::ArrowUp),
    );
    net.set_input(Controls { walk });
}

fn wave(me: Single<&Net<Player>, With<Mine>>, mut net: ResMut<NetSession<Plaza>>) -> Result {
    Ok(net.with(me.id(), |player, cx| player.wave(cx))?)
}

fn label(
    players: Query<(&Net<Player>, &Children), Changed<Net<Player>>>,
    mut texts: Query<&mut Text2d>,
) -> Result {
    for (player, children) in &players {
        texts
            .get_mut(children[0])?
            .map_unchanged(|it| &mut it.0)
            .set_if_neq(format!("{} {}", player.nickname, player.score));
    }
    Ok(())
}

/// A wave puffs a player up, and they shrink back.
fn show_waves(
    mut waves: MessageReader<Emitted<Waved>>,
    entities: Res<NetEntities<Plaza>>,
    mut players: Query<&mut Transform, With<Net<Player>>>,
    time: Res<Time>,
) {
    for mut transform in &mut players {
        transform
            .scale
            .smooth_nudge(&Vec3::ONE, 4.0, time.delta_secs());
    }
    for entity in waves
        .read()
        .filter_map(|Emitted(Waved(player))| entities.get(*player))
    {
        players
            .get_mut(entity)
            .into_iter()
            .for_each(|mut it| it.scale = Vec3::splat(1.8));
    }
}

fn show_greeting(mut greeting: Single<&mut Greeting>, mut commands: Commands) {
    if let Some(reply) = greeting.0.poll() {
        commands.spawn((
            Text2d(reply.unwrap_or_else(|why| why.to_string())),
            Transform::from_xyz(0.0, 252.0, 0.0),
        ));
    }
}

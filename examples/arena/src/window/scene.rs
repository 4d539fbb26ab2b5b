//! Draws the hall and what is in it, through the player's eyes.

use arena::game::{
    Arena, Crate, Door, Drone, Player, Rocket,
    level::{BLOCKS, DOORWAY, HALF_WIDTH, HEIGHT},
};
use macroquad::{
    camera::set_default_camera,
    color::{Color, WHITE},
    window::clear_background,
};
use tickwire::{Entity, glam::vec3, prelude::*};

use super::{
    feed::Feed,
    input::Input,
    paint::{HAZE, Painter, colour_of, dim},
};
use crate::client::Client;

const HALL: Color = Color::from_hex(0x62739a);
const COVER: Color = Color::from_hex(0xb9c6de);
const DOOR: Color = Color::from_hex(0x2fc4a8);
const WOOD: Color = Color::from_hex(0xe0a458);
const METAL: Color = Color::from_hex(0x39414f);
const DRONE: Color = Color::from_hex(0xff8a7a);
const FIRE: Color = Color::from_hex(0xffa030);
const TRACER: Color = Color::from_hex(0xfff2a8);
const GHOST: Color = Color::new(0.55, 1.0, 0.9, 0.75);
/// The colour of a parry.
pub const SHIELD: Color = Color::from_hex(0x6cc4ff);

/// Where a rifle's muzzle is, from its holder's eye.
const MUZZLE: Vec3 = vec3(0.26, -0.27, -0.9);
/// What is nearer to the eye than this would fill the screen.
const TOO_NEAR: f32 = 0.9;

pub fn draw(client: &Client, input: &Input, feed: &Feed) {
    clear_background(HAZE);
    let (net, Some(me)) = (&client.net, client.me()) else {
        return;
    };
    let eye = if me.is_alive() {
        me.eye()
    } else {
        me.position + Vec3::Y * 0.4
    };
    draw_from(net, feed, (eye, input.look.aim()), net.mine(), |painter| {
        if me.is_alive() {
            let colour = net.local_peer().map_or(WHITE, colour_of);
            rifle(painter, eye, facing(input.look.aim()), colour);
        }
        if input.shows_ghosts {
            ghosts(painter, net, eye);
        }
    });
}

/// Draws all but the `hidden` player, from an eye along an aim. `more` adds what is solid.
pub fn draw_from(
    net: &Session<Arena>,
    feed: &Feed,
    (eye, aim): (Vec3, Vec3),
    hidden: Option<Id<Player>>,
    more: impl FnOnce(&mut Painter),
) {
    let painter = &mut Painter::new(eye, aim);
    level(painter);
    props(painter, net);
    let others = || {
        net.view::<Player>()
            .filter(|&(id, player)| Some(id) != hidden && player.is_alive())
    };
    for (id, player) in others() {
        let colour = net.world().owner_of(id).map_or(WHITE, colour_of);
        fighter(painter, player, colour);
    }
    more(painter);
    // What can be seen through comes last, or it would hide what is behind it.
    rockets(painter, net, eye);
    effects(painter, feed);
    for (_, player) in others().filter(|(_, player)| player.is_parrying) {
        painter.ball(player.centre(), 1.1, 8, SHIELD.with_alpha(0.35));
    }
    set_default_camera();
}

fn level(painter: &mut Painter) {
    // The blocks inside come first, which spares the pixels of the walls behind them.
    for block in BLOCKS.iter().rev() {
        let is_hall = block.size.max_element() > HALF_WIDTH;
        painter.tiled(block.centre, block.size, if is_hall { HALL } else { COVER });
    }
    let corners = [(1.0, 1.0), (1.0, -1.0), (-1.0, -1.0), (-1.0, 1.0)]
        .map(|(x, z)| vec3(x, 0.0, z) * (HALF_WIDTH - 0.1) + Vec3::Y * HEIGHT * 0.45);
    for (index, &corner) in corners.iter().enumerate() {
        painter.streak(corner, corners[(index + 1) % 4], 0.12, SHIELD);
    }
}

fn props(painter: &mut Painter, net: &Session<Arena>) {
    for (_, door) in net.view::<Door>() {
        painter.cuboid(door.position, DOORWAY.size, Quat::IDENTITY, DOOR);
        let band = DOORWAY.size * vec3(0.98, 0.08, 1.2);
        painter.cuboid(door.position, band, Quat::IDENTITY, METAL);
    }
    for (_, it) in net.view::<Crate>() {
        painter.shadow(it.position, 0.8);
        painter.cuboid(it.position, Crate::SIZE, it.rotation, WOOD);
        for axis in Vec3::AXES {
            let panel = Crate::SIZE * (0.76 + 0.26 * axis);
            painter.cuboid(it.position, panel, it.rotation, dim(WOOD, 0.75));
        }
    }
    for (_, drone) in net.view::<Drone>() {
        painter.ball(drone.position, Drone::RADIUS, 4, DRONE);
    }
}

fn fighter(painter: &mut Painter, player: &Player, colour: Color) {
    let turn = Quat::from_rotation_y(player.yaw);
    let parts = [
        (
            vec3(-0.16, 0.36, 0.0),
            vec3(0.24, 0.72, 0.3),
            dim(colour, 0.6),
        ),
        (
            vec3(0.16, 0.36, 0.0),
            vec3(0.24, 0.72, 0.3),
            dim(colour, 0.6),
        ),
        (vec3(0.0, 1.05, 0.0), vec3(0.72, 0.68, 0.44), colour),
        (vec3(0.0, 1.61, 0.0), vec3(0.38, 0.38, 0.38), colour),
        (vec3(0.0, 1.64, -0.15), vec3(0.32, 0.12, 0.12), METAL),
    ];
    painter.shadow(player.position, 0.55);
    for (offset, size, colour) in parts {
        painter.cuboid(player.position + turn * offset, size, turn, colour);
    }
    rifle(painter, player.eye(), turn, colour);

    let health = f32::from(player.health) / f32::from(Player::FULL_HEALTH);
    let above = player.position + Vec3::Y * (Player::HEIGHT + 0.2);
    painter.cuboid(above, vec3(0.8 * health, 0.06, 0.06), turn, WHITE);
}

fn rifle(painter: &mut Painter, eye: Vec3, turn: Quat, colour: Color) {
    let parts = [
        (vec3(0.0, 0.0, 0.1), vec3(0.03, 0.03, 0.2), COVER),
        (vec3(0.0, -0.015, 0.36), vec3(0.06, 0.08, 0.36), METAL),
        (vec3(0.0, 0.03, 0.3), vec3(0.025, 0.012, 0.18), colour),
    ];
    for (offset, size, colour) in parts {
        painter.cuboid(eye + turn * (MUZZLE + offset), size, turn, colour);
    }
}

fn rockets(painter: &mut Painter, net: &Session<Arena>, eye: Vec3) {
    for (_, rocket) in net.view::<Rocket>() {
        if rocket.position.distance(eye) > TOO_NEAR {
            let (nose, along) = (rocket.position, rocket.direction);
            painter.cuboid(
                nose - along * 0.25,
                vec3(0.16, 0.16, 0.5),
                facing(along),
                WHITE,
            );
            painter.ball(nose - along * 0.55, 0.15, 4, FIRE);
            painter.streak(nose - along * 2.0, nose - along * 0.5, 0.14, FIRE);
        }
    }
}

fn effects(painter: &mut Painter, feed: &Feed) {
    for &((eye, hit), left) in &feed.tracers.items {
        let muzzle = eye + facing(hit - eye) * MUZZLE;
        painter.streak(muzzle, hit, 0.015, TRACER.with_alpha(left));
        painter.ball(hit, 0.12 * left, 3, TRACER);
    }
    for &(at, left) in &feed.blasts.items {
        let radius = Rocket::BLAST_RADIUS * (1.0 - 0.85 * left * left);
        painter.ball(at, radius * 0.4, 6, TRACER.with_alpha(left));
        painter.ball(at, radius, 10, FIRE.with_alpha(0.6 * left));
    }
}

/// Outlines each entity where the server last said it was: ahead of the others, which are drawn
/// in the past, and behind the player's own, which are predicted.
fn ghosts(painter: &Painter, net: &Session<Arena>, eye: Vec3) {
    let ghost = |centre: Vec3, size, rotation| {
        if centre.distance(eye) > TOO_NEAR {
            painter.outline(centre, size, rotation, GHOST);
        }
    };
    let body = vec3(2.0 * Player::RADIUS, Player::HEIGHT, 2.0 * Player::RADIUS);
    for player in latest::<Player>(net).filter(Player::is_alive) {
        ghost(player.centre(), body, Quat::from_rotation_y(player.yaw));
    }
    for rocket in latest::<Rocket>(net) {
        ghost(
            rocket.position,
            vec3(0.2, 0.2, 0.5),
            facing(rocket.direction),
        );
    }
    for it in latest::<Crate>(net) {
        ghost(it.position, Crate::SIZE * 1.03, it.rotation);
    }
    for door in latest::<Door>(net) {
        ghost(door.position, DOORWAY.size, Quat::IDENTITY);
    }
    for drone in latest::<Drone>(net) {
        ghost(
            drone.position,
            Vec3::splat(1.4 * Drone::RADIUS),
            Quat::IDENTITY,
        );
    }
}

fn latest<T: Entity<Game = Arena>>(net: &Session<Arena>) -> impl Iterator<Item = T> {
    net.view::<T>().filter_map(|(id, _)| net.latest(id))
}

/// The turn that points -Z along `direction`, with no roll.
fn facing(direction: Vec3) -> Quat {
    let pitch = direction.y.atan2(direction.with_y(0.0).length());
    Quat::from_rotation_y((-direction.x).atan2(-direction.z)) * Quat::from_rotation_x(pitch)
}

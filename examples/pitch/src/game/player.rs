//! A player walks, jumps, pushes the ball and takes a seat.

use tickwire::{
    glam::vec3,
    physics::{Character, Collider},
    prelude::*,
};

use super::{Buggy, Controls, SEATS};

#[derive(Wire, Clone, Copy, Debug, PartialEq)]
pub struct Seat {
    pub buggy: Id<Buggy>,
    pub is_drivers: bool,
}

#[net_entity]
#[derive(Default)]
pub struct Player {
    #[predicted(interpolate, position)]
    pub position: Vec3,
    #[predicted]
    pub rise: f32,
    #[predicted]
    pub seat: Option<Seat>,
    #[replicated]
    pub team: u8,
}

#[net_entity]
impl Player {
    pub const RADIUS: f32 = 0.4;
    pub const HEIGHT: f32 = 1.8;
    /// How near a buggy must be to get in.
    pub const REACH: f32 = 3.0;

    #[collider]
    fn shape(&self) -> Collider {
        Collider::capsule(Self::RADIUS, Self::HEIGHT).offset(Vec3::Y * Self::HEIGHT / 2.0)
    }

    #[predicted]
    fn walk(&mut self, cx: &mut Cx<Self>, input: &Controls) {
        if let Some(seat) = self.seat
            && let Some(position) = cx.ride(seat.buggy, SEATS[usize::from(!seat.is_drivers)])
        {
            (self.position, self.rise) = (position, 0.0);
            return;
        }
        let character = Character::new(self.shape())
            .mass(80.0)
            .blocked_by(["solid"]);
        let walk = input.walk.clamp_length_max(1.0) * 6.0;
        self.rise -= 20.0 * cx.dt();
        let movement = cx.move_character(
            &character,
            self.position,
            vec3(walk.x, self.rise, walk.y) * cx.dt(),
        );
        self.position = movement.position;
        if movement.is_grounded {
            self.rise = if input.jump.was_pressed() { 7.0 } else { 0.0 };
        }
    }

    /// Gets into the buggy, or out of it. The server says who has which seat.
    #[rpc(to = Server)]
    pub fn change_seat(&mut self, cx: &mut ServerCx<Self>) {
        if let Some(seat) = self.seat.take() {
            if seat.is_drivers {
                cx.take_ownership(seat.buggy);
            }
            self.position.y += 0.6;
            return cx.teleport();
        }
        let is_near = |it: &(_, &Buggy)| it.1.body.position.distance(self.position) < Self::REACH;
        let (Some((buggy, _)), Some(peer)) = (cx.iter::<Buggy>().find(is_near), cx.owner()) else {
            return;
        };
        let is_free = |seat: &Seat| cx.iter::<Player>().all(|it| it.1.seat != Some(*seat));
        self.seat = [true, false]
            .map(|is_drivers| Seat { buggy, is_drivers })
            .into_iter()
            .find(is_free);
        if self.seat.is_some_and(|it| it.is_drivers) {
            cx.give_ownership(buggy, peer);
        }
        cx.teleport();
    }
}

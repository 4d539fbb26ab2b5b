//! Plays with bots in virtual time, and measures what their clients draw.

use std::{
    collections::{BTreeMap, VecDeque},
    time::{Duration, Instant},
};

use serde::Serialize;
use tickwire::{glam::Vec3Swizzles, prelude::*, testing::Network};

use crate::{
    bot::Bot,
    game::{self, Ball, Buggy, Pitch, Platform, Player, SEATS},
};

const FRAME: Duration = Duration::from_micros(16_667);
/// A player touches the ball from this near, and is inside it from this deep, in metres.
const TOUCH: f32 = 0.03;
const INSIDE: f32 = 0.05;
/// A ball has answered a touch once it moves this much faster away from the player, in metres a second.
const ANSWER: f32 = 0.5;
/// How long a player must have stood still, for every screen to have caught up with that.
const SETTLING: Duration = Duration::from_secs(1);

#[derive(Debug, Serialize)]
pub struct Report {
    /// The mean time from a player being drawn against the ball to its moving away on their screen.
    pub touch_to_ball_ms: Option<f32>,
    pub touches: usize,
    /// Of the frames in which a player is within a metre of the ball on their own screen.
    pub frames_inside_ball_percent: f32,
    /// The furthest that anyone seated was drawn from their seat, on any screen.
    pub passenger_offset_m: Option<f32>,
    /// The furthest that anyone who stood still on the platform was drawn to move on it, on any screen.
    pub platform_slide_m: Option<f32>,
    pub client_update_ms_p99: f32,
    /// Of all clients together.
    pub corrections: u64,
    pub goals: u16,
    pub bytes_per_second_to_a_client: u64,
}

/// Plays for `time` with so many bots.
#[expect(clippy::disallowed_methods, reason = "it times each update")]
pub fn play(pitch: Pitch, players: usize, config: &Config, time: Duration, seed: u64) -> Report {
    let network = Network::new(seed);
    let mut server = network.server(pitch, game::config());
    let join = |number| {
        (
            Bot::new(number),
            network.join::<Pitch>(config.clone()),
            Screen::default(),
        )
    };
    let mut clients = Vec::from_iter((0..players).map(join));
    let (mut updates, mut standing) = (Vec::new(), Standing::default());
    while network.now() < time {
        let now = network.advance(FRAME);
        server.update_at(now);
        standing.follow(&server, now);
        for (bot, (net, _), screen) in &mut clients {
            let start = Instant::now();
            net.update_at(now);
            updates.push(start.elapsed());
            screen.watch_ball(net, now);
            screen.watch_riders([net, &server], &standing, now);
            bot.play(net);
        }
    }
    updates.sort_unstable();
    let (screens, stats) = (
        || clients.iter().map(|it| &it.2),
        || clients.iter().filter_map(|it| it.1.0.stats()),
    );
    let waits = Vec::from_iter(
        screens()
            .flat_map(|it| &it.waits)
            .map(|it| it.as_secs_f32() * 1000.0),
    );
    let [near, inside] = [0, 1].map(|n| screens().map(|it| it.frames[n]).sum::<u32>() as f32);
    let bytes = stats().map(|it| it.bytes_received).sum::<u64>() / players as u64;
    Report {
        touch_to_ball_ms: (!waits.is_empty())
            .then(|| waits.iter().sum::<f32>() / waits.len() as f32),
        touches: waits.len(),
        frames_inside_ball_percent: 100.0 * inside / near.max(1.0),
        passenger_offset_m: screens().filter_map(|it| it.seat_offset).reduce(f32::max),
        platform_slide_m: screens().filter_map(|it| it.slide).reduce(f32::max),
        client_update_ms_p99: updates[updates.len() * 99 / 100].as_secs_f32() * 1000.0,
        corrections: stats().map(|it| it.corrections + it.set_corrections).sum(),
        goals: server.game().map_or(0, |it| it.score.iter().sum()),
        bytes_per_second_to_a_client: bytes / time.as_secs().max(1),
    }
}

/// The direction from a player to a ball, and the gap between them.
fn way_to(ball: Vec3, player: Vec3) -> (Vec3, f32) {
    let height = (ball.y - player.y).clamp(Player::RADIUS, Player::HEIGHT - Player::RADIUS);
    let (away, distance) = (ball - player - Vec3::Y * height).normalize_and_length();
    (away, distance - Player::RADIUS - Ball::RADIUS)
}

/// Where a player is on the platform, if they are on it.
fn on_platform(net: &Session<Pitch>, player: &Player) -> Option<Vec3> {
    let offset = player.position - net.view::<Platform>().next()?.1.body.position;
    (offset.xz().abs().cmplt(Platform::SIZE.xz() / 2.0).all() && offset.y > 0.0).then_some(offset)
}

/// The players who truly stand still on the platform: where, and since when.
#[derive(Default)]
struct Standing(BTreeMap<Id<Player>, (Vec3, Duration)>);

impl Standing {
    fn follow(&mut self, server: &Session<Pitch>, now: Duration) {
        let spots = server.view::<Player>().filter_map(|(id, player)| {
            let spot = on_platform(server, player)?;
            let before = self.0.get(&id).filter(|it| it.0.distance(spot) < 0.005);
            Some((id, before.copied().unwrap_or((spot, now))))
        });
        self.0 = spots.collect();
    }
}

/// What one client has drawn.
#[derive(Default)]
struct Screen {
    /// The player and the ball in the last frame, and their velocities.
    last: Option<[Vec3; 4]>,
    was_touching: bool,
    /// A touch that the ball has yet to answer: when, which way, and how fast it went that way before.
    touch: Option<(Duration, Vec3, f32)>,
    waits: Vec<Duration>,
    /// The frames near the ball, and those inside it.
    frames: [u32; 2],
    seat_offset: Option<f32>,
    /// The slides of the last second, which count once the player is known to have stayed still.
    slides: VecDeque<(Duration, Id<Player>, f32)>,
    slide: Option<f32>,
}

impl Screen {
    fn watch_ball(&mut self, net: &Session<Pitch>, now: Duration) -> Option<()> {
        let last = self.last.take();
        let me = net
            .get(net.mine::<Player>()?)
            .filter(|it| it.seat.is_none())?
            .position;
        let ball = net.view::<Ball>().next()?.1.body.position;
        let [was_me, was_ball, my_velocity, before] =
            last.unwrap_or([me, ball, Vec3::ZERO, Vec3::ZERO]);
        let (dt, velocity) = (FRAME.as_secs_f32(), (ball - was_ball) / FRAME.as_secs_f32());
        self.last = Some([me, ball, (me - was_me) / dt, velocity]);

        let (_, gap) = way_to(ball, me);
        self.frames[0] += u32::from(gap < 1.0);
        self.frames[1] += u32::from(gap < -INSIDE);

        // A touch is the player reaching where the ball would be, had it not been touched.
        let (away, gap) = way_to(was_ball + before * dt, me);
        let is_new = !std::mem::replace(&mut self.was_touching, gap < TOUCH) && gap < TOUCH;
        let runs_at_it = my_velocity.dot(away) > before.dot(away).max(0.0) + 2.0 * ANSWER;
        // One that is against a wall, or another player, cannot move away.
        let ahead = ball + away * 0.3;
        let is_free = ahead
            .xz()
            .abs()
            .cmplt(game::SIZE.xz() / 2.0 - Ball::RADIUS)
            .all()
            && net
                .view::<Player>()
                .all(|(_, it)| it.position == me || way_to(ahead, it.position).1 > 0.0);
        if is_new && runs_at_it && is_free {
            self.touch.get_or_insert((now, away, before.dot(away)));
        }
        let is_over = |&mut (then, away, before): &mut (Duration, Vec3, f32)| {
            velocity.dot(away) > before + ANSWER || now - then >= Duration::from_millis(500)
        };
        self.waits.push(now - self.touch.take_if(is_over)?.0);
        Some(())
    }

    fn watch_riders(
        &mut self,
        [net, server]: [&Session<Pitch>; 2],
        standing: &Standing,
        now: Duration,
    ) {
        for (id, player) in net.view::<Player>() {
            if let Some(seat) = player
                .seat
                .filter(|_| server.get(id).is_some_and(|it| it.seat == player.seat))
                && let Some(Buggy { body }) = net.get(seat.buggy)
            {
                let seat = body.position + body.rotation * SEATS[usize::from(!seat.is_drivers)];
                self.seat_offset = Some(
                    player
                        .position
                        .distance(seat)
                        .max(self.seat_offset.unwrap_or(0.0)),
                );
            }
            if let Some((spot, _)) = standing.0.get(&id).filter(|it| now >= it.1 + SETTLING)
                && let Some((_, platform)) = net.view::<Platform>().next()
            {
                let slide = (player.position - platform.body.position).distance(*spot);
                self.slides.push_back((now, id, slide));
            }
        }
        // A screen that predicts shows a true move before the server has made it.
        while let Some((then, id, slide)) = self.slides.pop_front_if(|it| now >= it.0 + SETTLING) {
            if standing.0.get(&id).is_some_and(|it| it.1 < then) {
                self.slide = Some(slide.max(self.slide.unwrap_or(0.0)));
            }
        }
    }
}

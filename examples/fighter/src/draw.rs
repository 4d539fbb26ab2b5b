//! Draws the screens. Nothing here knows of the network.

use macroquad::prelude::*;
use tickwire::Slot;

use crate::{
    duel::{Duel, Knockout, STRIKE_HEIGHT, Spark, Stage},
    fighter::{Action, Attack, Character, FULL_METER, Fighter, SIZE},
};

pub const WINDOW: (i32, i32) = (960, 540);
const WIDTH: f32 = WINDOW.0 as f32;
const HEIGHT: f32 = WINDOW.1 as f32;
const FLOOR: f32 = 450.0;
/// Pixels to a millimetre.
const SCALE: f32 = 0.095;
const SPARK_SECONDS: f32 = 0.2;
const NIGHT: Color = Color::new(0.09, 0.1, 0.16, 1.0);
const SLATE: Color = Color::new(0.2, 0.22, 0.3, 1.0);

/// What the match has emitted, while it fades.
#[derive(Default)]
pub struct Effects {
    sparks: Vec<(Spark, f32)>,
    flash: f32,
}

impl Effects {
    pub fn add(
        &mut self,
        sparks: impl Iterator<Item = Spark>,
        knockouts: impl Iterator<Item = Knockout>,
    ) {
        self.sparks
            .extend(sparks.map(|spark| (spark, SPARK_SECONDS)));
        self.flash += knockouts.count() as f32 * 0.4;
    }
}

fn colour(character: Character) -> Color {
    [ORANGE, LIME, SKYBLUE][character as usize]
}

/// Clears the window, and fits the picture to it.
fn begin() {
    clear_background(NIGHT);
    let fit = (screen_width() / WIDTH).min(screen_height() / HEIGHT);
    let zoom = 2.0 * fit / vec2(screen_width(), screen_height());
    set_camera(&Camera2D {
        target: vec2(WIDTH, HEIGHT) / 2.0,
        zoom,
        ..Camera2D::default()
    });
}

fn centred(text: &str, x: f32, y: f32, size: u16, colour: Color) {
    let width = measure_text(text, None, size, 1.0).width;
    draw_text(text, x - width / 2.0, y, size.into(), colour);
}

fn bar(x: f32, y: f32, size: Vec2, share: f32, colour: Color) {
    draw_rectangle(x, y, size.x, size.y, SLATE);
    draw_rectangle(x, y, size.x * share, size.y, colour);
}

pub fn notice(text: &str) {
    begin();
    centred(text, WIDTH / 2.0, HEIGHT / 2.0, 32, WHITE);
}

pub fn banner(text: &str) {
    centred(text, WIDTH / 2.0, 200.0, 80, WHITE);
}

pub fn footer(text: &str) {
    centred(text, WIDTH / 2.0, HEIGHT - 30.0, 22, LIGHTGRAY);
}

pub fn select(chosen: Character, is_ready: bool) {
    begin();
    centred("Choose your fighter", WIDTH / 2.0, 70.0, 48, WHITE);
    for (index, character) in Character::ALL.into_iter().enumerate() {
        let x = WIDTH / 2.0 + (index as f32 - 1.0) * 260.0;
        let edge = if character == chosen {
            colour(character)
        } else {
            SLATE
        };
        draw_rectangle_lines(x - 110.0, 110.0, 220.0, 350.0, 6.0, edge);
        let mut fighter = Fighter::new(character);
        fighter.enter_round(0);
        body(&fighter, vec2(x, 310.0));
        centred(&format!("{character:?}"), x, 350.0, 32, WHITE);
        let traits = [
            ("health", f32::from(character.health()) / 125.0),
            ("speed", character.speed() as f32 / 70.0),
            ("power", f32::from(character.power()) / 4.0),
        ];
        for (y, (name, share)) in [380.0, 405.0, 430.0].into_iter().zip(traits) {
            draw_text(name, x - 90.0, y + 10.0, 22.0, LIGHTGRAY);
            bar(x - 20.0, y, vec2(110.0, 10.0), share, colour(character));
        }
    }
    footer(if is_ready {
        "Waiting for the other player"
    } else {
        "A, D: choose    Enter: fight"
    });
}

fn on_screen(x: i32, y: i32) -> Vec2 {
    vec2(WIDTH / 2.0 + x as f32 * SCALE, FLOOR - y as f32 * SCALE)
}

pub fn duel(duel: &Duel, own: Option<Slot>, effects: &mut Effects) {
    begin();
    draw_rectangle(0.0, FLOOR, WIDTH, HEIGHT - FLOOR, SLATE);
    let column = (WIDTH - 40.0) / duel.fighters.len().max(2) as f32;
    for (index, fighter) in duel.fighters.iter().enumerate() {
        let feet = on_screen(fighter.position.x, fighter.position.y);
        body(fighter, feet);
        if own.is_some_and(|slot| slot.index() == index) {
            centred(
                "you",
                feet.x,
                feet.y - SIZE.y as f32 * SCALE - 12.0,
                22,
                WHITE,
            );
        }
        let (x, width, character) = (
            35.0 + column * index as f32,
            column - 30.0,
            fighter.character,
        );
        let health = f32::from(fighter.health) / f32::from(character.health());
        bar(x, 25.0, vec2(width, 22.0), health, colour(character));
        let meter = f32::from(fighter.meter) / f32::from(FULL_METER);
        bar(
            x,
            52.0,
            vec2(width, 7.0),
            meter,
            if fighter.meter == FULL_METER {
                GOLD
            } else {
                GRAY
            },
        );
        draw_text(
            format!("{character:?}  {}", fighter.wins),
            x,
            80.0,
            22.0,
            WHITE,
        );
    }
    for ball in &duel.fireballs {
        let at = on_screen(ball.position.x, ball.position.y);
        draw_circle(
            at.x,
            at.y,
            20.0,
            colour(duel.fighters[ball.owner].character),
        );
        draw_circle(at.x, at.y, 11.0, WHITE);
    }
    match duel.stage {
        Stage::Ready => banner(&format!("Round {}", duel.round)),
        Stage::Fight => centred(
            &duel.timer.div_ceil(60).to_string(),
            WIDTH / 2.0,
            125.0,
            48,
            WHITE,
        ),
        Stage::RoundOver => {}
    }

    effects.sparks.retain_mut(|(spark, left)| {
        if let Some(Fighter { position, .. }) = duel.fighters.get(spark.victim) {
            let at = on_screen(position.x, position.y + STRIKE_HEIGHT);
            let colour = if spark.is_blocked { WHITE } else { YELLOW };
            draw_poly_lines(
                at.x,
                at.y,
                6,
                55.0 - 40.0 * *left / SPARK_SECONDS,
                0.0,
                4.0,
                colour,
            );
        }
        *left -= get_frame_time();
        *left > 0.0
    });
    draw_rectangle(0.0, 0.0, WIDTH, HEIGHT, WHITE.with_alpha(effects.flash));
    effects.flash = (effects.flash - get_frame_time()).max(0.0);
}

/// A stick figure. Its joints are in millimetres, forward and up from between its feet.
fn body(fighter: &Fighter, feet: Vec2) {
    let (mut head, mut hand, mut foot) =
        (vec2(30.0, 1520.0), vec2(330.0, 1150.0), vec2(230.0, 0.0));
    let (mut hip, mut colour) = (vec2(0.0, 750.0), colour(fighter.character));
    match fighter.action {
        Action::Free => {}
        Action::Blocking => hand = vec2(280.0, 1600.0),
        Action::Attacking { attack, age } => {
            let (age, (strike, end)) = (f32::from(age), attack.timing());
            let out =
                (age / f32::from(strike)).min((f32::from(end) - age) / f32::from(end - strike));
            let limb = if attack == Attack::Kick {
                &mut foot
            } else {
                &mut hand
            };
            *limb = limb.lerp(vec2(attack.reach() as f32, STRIKE_HEIGHT as f32), out);
        }
        Action::Reeling { .. } => (head.x, hand.x, colour) = (-250.0, 100.0, RED),
        Action::Down => {
            (head, hip, hand) = (vec2(-1300.0, 170.0), vec2(-550.0, 80.0), vec2(-700.0, 60.0))
        }
    }
    let place = |joint: Vec2| feet + joint * vec2(fighter.facing as f32, -1.0) * SCALE;
    let (neck, thickness) = (
        head.lerp(hip, 0.3),
        f32::from(fighter.character.health()) / 8.0,
    );
    let limbs = [
        (head, hip),
        (hip, foot),
        (hip, vec2(-230.0, 0.0)),
        (neck, hand),
        (neck, hip + vec2(220.0, 150.0)),
    ];
    for (from, to) in limbs.map(|(from, to)| (place(from), place(to))) {
        draw_line(from.x, from.y, to.x, to.y, thickness, colour);
        draw_circle(to.x, to.y, thickness * 0.6, colour);
    }
    draw_circle(place(head).x, place(head).y, 180.0 * SCALE, colour);
}

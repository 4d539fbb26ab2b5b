//! Bots play, and what their clients draw is held to the game's targets.

use std::time::Duration;

use pitch::{
    game::Pitch,
    measure::{Report, play},
};
use tickwire::prelude::*;

fn report(pitch: Pitch, players: usize, loss: f64, seconds: u64) -> Report {
    let link = Link::perfect()
        .round_trip(Duration::from_millis(100))
        .loss(loss);
    play(
        pitch,
        players,
        &Config::default().link(link),
        Duration::from_secs(seconds),
        0,
    )
}

fn bare(is_interpolated: bool) -> Pitch {
    Pitch {
        is_bare: true,
        is_interpolated,
        ..Pitch::default()
    }
}

#[test]
fn one_player_scores_and_is_never_corrected() {
    let report = report(bare(false), 1, 0.0, 12);
    assert!(
        report.goals > 0 && report.touch_to_ball_ms.unwrap() <= 34.0,
        "{report:?}"
    );
    assert_eq!(report.corrections, 0);
}

#[test]
fn a_ball_that_is_not_predicted_answers_late() {
    let report = report(bare(true), 1, 0.0, 6);
    assert!(report.touch_to_ball_ms.unwrap() > 100.0, "{report:?}");
}

#[test]
fn riders_stay_in_their_places_on_a_lossy_link() {
    let report = report(Pitch::default(), 4, 0.02, 8);
    assert!(report.passenger_offset_m.unwrap() <= 0.02, "{report:?}");
    assert!(report.platform_slide_m.unwrap() <= 0.02, "{report:?}");
    assert!(report.frames_inside_ball_percent < 1.0, "{report:?}");
}

//! The program, run as a user runs it.

use std::{f32::consts::TAU, fs, path::PathBuf, process::Command};

use serde_json::Value;
use tickwire::voice::{Clip, Format};

/// A file that no other test uses.
fn path(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("proximity-{name}.wav"))
}

/// Two seconds of a buzz that comes and goes unevenly.
fn speech(name: &str, rate: u32) -> Clip {
    let sample = |index| {
        let time = index as f32 / rate as f32;
        let buzz: f32 = (1..12_u8)
            .map(|harmonic| (TAU * 150.0 * f32::from(harmonic) * time).sin() / f32::from(harmonic))
            .sum();
        0.15 * buzz * (TAU * time * (2.0 + time)).sin().max(0.0)
    };
    let samples: Vec<_> = (0..2 * rate).map(sample).collect();
    let clip = Clip::new(Format::new(rate, 1), &samples);
    clip.write_wav(path(name)).unwrap();
    clip
}

fn run(name: &str, flags: &str) -> Result<(Value, Clip), String> {
    let out = path(&format!("{name}-heard"));
    let output = Command::new(env!("CARGO_BIN_EXE_proximity"))
        .args(["--json", "--wav"])
        .args([path(name), "--out".into(), out.clone()])
        .args(flags.split_whitespace())
        .output()
        .unwrap();
    if !output.status.success() {
        return Err(String::from_utf8(output.stderr).unwrap());
    }
    let report = serde_json::from_slice(&output.stdout).unwrap();
    Ok((report, Clip::read_wav(out).unwrap()))
}

fn level(clip: &Clip) -> f32 {
    10.0 * clip.samples().iter().map(|x| x * x).sum::<f32>().log10()
}

#[test]
fn a_steady_link_is_delayed_by_at_most_sixty_milliseconds_more() {
    for (rate, rtt) in [(8_000, 0), (44_100, 35), (48_000, 100), (96_000, 251)] {
        let spoken = speech("steady", rate);
        let (report, heard) = run("steady", &format!("--rtt {rtt}")).unwrap();
        let delay = report["mouth_to_ear_ms"].as_u64().unwrap();
        assert!((rtt + 16..=rtt + 60).contains(&delay), "{report}");
        assert!(heard.duration() >= spoken.duration());
        assert!(report["cushion_ms"].as_u64().unwrap() <= 25, "{report}");
    }
}

#[test]
fn that_holds_for_games_of_sixty_frames_a_second_however_packets_fall_between_updates() {
    speech("sixty", 48_000);
    for rtt in (84..=100).step_by(2) {
        let (report, _) = run("sixty", &format!("--fps 60 --rtt {rtt}")).unwrap();
        let delay = report["mouth_to_ear_ms"].as_u64().unwrap();
        assert!((rtt + 16..=rtt + 60).contains(&delay), "{report}");
        // Where only some packets miss an update, the buffer learns it from the first that does.
        assert!(
            report["frames_concealed"].as_u64().unwrap() <= 2,
            "{report}"
        );
    }
}

#[test]
fn the_level_falls_with_distance_and_nothing_arrives_beyond_earshot() {
    let spoken = speech("far", 16_000);
    let [near, edge, beyond] =
        [2.0, 22.0, 22.1].map(|metres| run("far", &format!("--distance {metres}")).unwrap());
    assert!((level(&near.1) - level(&edge.1) - 20.83).abs() < 0.2);
    assert!(edge.0["voice_bytes_received"].as_u64().unwrap() > 0);
    assert_eq!(beyond.0["voice_bytes_received"], 0);
    assert_eq!(beyond.0["mouth_to_ear_ms"], Value::Null);
    assert!(beyond.1.samples().iter().all(|&sample| sample == 0.0));
    assert!(beyond.1.duration() >= spoken.duration());
}

#[test]
fn the_monster_sounds_different_and_about_as_loud() {
    speech("monster", 48_000);
    let [(_, plain), (_, monster)] =
        ["", "--track monster"].map(|flag| run("monster", &format!("--loss 10 {flag}")).unwrap());
    assert!((level(&plain) - level(&monster)).abs() < 6.0);
    let pairs = plain.samples().iter().zip(monster.samples());
    let shared: f32 = pairs.map(|(a, b)| a * b).sum();
    assert!(10.0 * shared.abs().log10() < level(&plain) - 10.0);
}

#[test]
fn a_mistake_is_named() {
    fs::write(path("text"), "not a sound at all").unwrap();
    assert!(run("text", "").unwrap_err().contains("not a WAV file"));
    assert!(run("absent", "").unwrap_err().contains("cannot read"));
    let error = run("text", "--loss 101").unwrap_err();
    assert!(error.contains("from 0 to 100"));
}

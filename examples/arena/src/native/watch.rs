//! `--watch`: a replay in a window, or else played through at once for a report.

use std::{collections::BTreeSet, path::Path, time::Duration};

use arena::game::{Arena, Effect};
use serde_json::json;
use tickwire::{prelude::*, replay::Replay};

use super::{in_window, options::Options};
use crate::{Error, window};

const FRAME: Duration = Duration::from_millis(16);

pub fn run(path: &Path, options: &Options) -> Result<(), Error> {
    let replay = Replay::read(path)?;
    if let Some(cut) = replay.cut() {
        eprintln!("note: {} ends early, because {cut}", path.display());
    }
    let shown = match options.has_window() {
        true => in_window(window::watch(
            Session::watch(replay.clone())?,
            options.seconds,
        )),
        false => Some(Ok(())),
    };
    shown.unwrap_or_else(|| {
        eprintln!("There is no display that can open an OpenGL window, so the replay is only played through.");
        Ok(())
    })?;
    report(replay, options)
}

fn report(replay: Replay, options: &Options) -> Result<(), Error> {
    let (end, is_cut) = (
        replay
            .duration()
            .min(options.seconds.unwrap_or(Duration::MAX)),
        replay.cut().is_some(),
    );
    let mut net = Session::<Arena>::watch(replay)?;
    let (mut players, mut entities, mut shots, mut now) = (BTreeSet::new(), 0, 0, Duration::ZERO);
    while now < end + FRAME {
        net.update_at(now.min(end));
        now += FRAME;
        for event in net.events() {
            match event {
                Event::PeerJoined(peer) => _ = players.insert(peer),
                Event::Spawned(_) => entities += 1,
                Event::Disconnected(reason) => {
                    return Err(format!("the replay cannot go on: {reason}").into());
                }
                _ => {}
            }
        }
        shots += net
            .drain::<Effect>()
            .filter(|it| matches!(it, Effect::Tracer(..)))
            .count();
    }
    let (seconds, players) = (end.as_secs_f64(), players.len());
    println!(
        "The replay has {seconds:.1} s, with {players} players, {entities} entities and {shots} shots"
    );
    if options.json {
        println!(
            "{}",
            json!({ "seconds": seconds, "clients": players, "entities": entities, "shots": shots, "cut_short": is_cut })
        );
    }
    Ok(())
}

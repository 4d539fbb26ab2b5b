//! The main loops of the window: one to play, and one to watch a replay.

use macroquad::{
    input::{KeyCode, is_key_down, is_key_pressed, is_quit_requested, prevent_quit},
    time::get_frame_time,
    window::{Conf, next_frame},
};
use tickwire::{
    prelude::*,
    rollback::{MatchInfo, Phase, Replay},
};

use crate::{
    Error, Options,
    draw::{self, Effects},
    duel::{Duel, Pad, Stride},
    fighter::Character,
    headless::{open_replay, record},
    lobby::{Dojo, Playback},
};

pub fn run(options: Options) -> Result<(), Error> {
    let (window_width, window_height) = draw::WINDOW;
    let conf = Conf {
        window_title: "Fighter".to_owned(),
        window_width,
        window_height,
        ..Conf::default()
    };
    if let Some(path) = &options.replay {
        macroquad::Window::from_config(conf, watch(open_replay(path)?));
        return Ok(());
    }
    let config = Config::default().max_clients(2);
    let net = match (&options.host, &options.join) {
        (Some(address), _) => {
            Session::host(Dojo::default(), config.listen(address).link(options.link()))?
        }
        (_, Some(address)) => Session::join(address, config.link(options.link()))?,
        _ => Session::offline(Dojo::against_a_bot(), config),
    };
    macroquad::Window::from_config(conf, play(net, options));
    Ok(())
}

fn is_closing() -> bool {
    is_quit_requested() || is_key_pressed(KeyCode::Escape)
}

fn read_pad() -> Pad {
    let is_down = |keys: [KeyCode; 2]| {
        keys.into_iter()
            .any(|key| is_key_down(key) || is_key_pressed(key))
    };
    let (left, right) = (
        is_down([KeyCode::A, KeyCode::Left]),
        is_down([KeyCode::D, KeyCode::Right]),
    );
    Pad {
        stride: match (left, right) {
            (true, false) => Stride::Left,
            (false, true) => Stride::Right,
            _ => Stride::Stand,
        },
        block: is_down([KeyCode::S, KeyCode::Down]),
        jump: is_down([KeyCode::W, KeyCode::Up]).into(),
        punch: is_down([KeyCode::J, KeyCode::Z]).into(),
        kick: is_down([KeyCode::K, KeyCode::X]).into(),
        special: is_down([KeyCode::L, KeyCode::C]).into(),
    }
}

async fn play(mut net: Session<Dojo>, options: Options) {
    // Leaving the loop drops the session, which says goodbye and completes any recording.
    prevent_quit();
    let (mut effects, mut cursor, mut paused_at) = (Effects::default(), 0, Frame(0));
    while !is_closing() {
        net.set_match_input(read_pad());
        net.update();
        for (_, event) in net.match_events() {
            match (event, &options.record) {
                (MatchEvent::Started, Some(path)) => {
                    record(&mut net, path).unwrap_or_else(|error| eprintln!("error: {error}"));
                }
                (MatchEvent::RecordingFailed(cause), _) => {
                    eprintln!("error: cannot record: {cause}")
                }
                (MatchEvent::Desync(desync), _) => eprintln!("desync at {desync}"),
                _ => {}
            }
        }
        effects.add(net.drain(), net.drain());

        match (net.status(), net.match_info()) {
            (Status::Refused(reason) | Status::Disconnected(reason), _) => {
                draw::notice(&reason.to_string())
            }
            (Status::Connecting, _) => draw::notice("Connecting"),
            (_, None) => select(&mut net, &mut cursor),
            (_, Some(info)) => {
                if let Some(duel) = net.match_view() {
                    draw::duel(duel, info.slot, &mut effects);
                }
                match info.phase {
                    Phase::Ended(outcome) => offer_rematch(&mut net, cursor, &info, outcome),
                    _ => control(&mut net, &info, &mut paused_at),
                }
            }
        }
        next_frame().await;
    }
}

fn is_ready(net: &Session<Dojo>) -> bool {
    let mut picks = net.game().into_iter().flat_map(|dojo| &dojo.picks);
    picks.any(|pick| Some(pick.0) == net.local_peer())
}

fn select(net: &mut Session<Dojo>, cursor: &mut usize) {
    if !is_ready(net) {
        let is_pressed = |keys: [KeyCode; 2]| usize::from(keys.into_iter().any(is_key_pressed));
        *cursor += is_pressed([KeyCode::D, KeyCode::Right]);
        *cursor += is_pressed([KeyCode::A, KeyCode::Left]) * (Character::ALL.len() - 1);
    }
    if is_key_pressed(KeyCode::Enter) {
        net.with_client(|dojo, cx| dojo.choose(cx, Character::nth(*cursor)));
    }
    draw::select(Character::nth(*cursor), is_ready(net));
}

fn offer_rematch(net: &mut Session<Dojo>, cursor: usize, info: &MatchInfo, outcome: Outcome) {
    draw::banner(match outcome {
        Outcome::Winner(slot) if Some(slot) == info.slot => "You win",
        Outcome::Winner(_) => "You lose",
        _ => "Draw",
    });
    if is_ready(net) {
        return draw::footer("Waiting for the other player");
    }
    draw::footer("Enter: rematch    Backspace: character select");
    if is_key_pressed(KeyCode::Enter) {
        net.with_client(|dojo, cx| dojo.choose(cx, Character::nth(cursor)));
    } else if is_key_pressed(KeyCode::Backspace) {
        net.leave_match();
    }
}

/// Pausing and stepping. Looking back is local; a frame beyond the pause is run by everyone.
fn control(net: &mut Session<Dojo>, info: &MatchInfo, paused_at: &mut Frame) {
    let is_paused = info.phase == Phase::Paused;
    *paused_at = if is_paused {
        info.frame.max(*paused_at)
    } else {
        Frame(0)
    };
    let mut playback = None;
    if is_key_pressed(KeyCode::P) {
        playback = Some(if is_paused {
            Playback::Resume
        } else {
            Playback::Pause
        });
    } else if is_key_pressed(KeyCode::Comma) {
        net.seek_match(Frame(info.frame.0.saturating_sub(1)));
    } else if is_key_pressed(KeyCode::Period) && info.frame < *paused_at {
        net.seek_match(info.frame + 1);
    } else if is_key_pressed(KeyCode::Period) && is_paused {
        playback = Some(Playback::Step);
    }
    if let Some(playback) = playback {
        net.with_client(|dojo, cx| dojo.control(cx, playback));
    }
    let MatchInfo {
        frame, rollbacks, ..
    } = info;
    draw::footer(&match info.phase {
        Phase::Paused => format!("Paused at frame {frame}    Comma, period: step    P: resume"),
        Phase::Stalled => "Waiting for the other player".to_owned(),
        _ => format!(
            "WASD: move, block   J: punch   K: kick   L: fireball   P: pause   {rollbacks} rollbacks"
        ),
    });
}

async fn watch(mut replay: Replay<Duel>) {
    let (mut effects, mut is_paused, mut owed) = (Effects::default(), false, 0.0);
    while !is_closing() {
        is_paused ^= is_key_pressed(KeyCode::P);
        let jumps = [
            (KeyCode::Comma, -1),
            (KeyCode::Period, 1),
            (KeyCode::Left, -300),
            (KeyCode::Right, 300),
        ];
        let jump = jumps
            .into_iter()
            .filter(|&(key, _)| is_key_pressed(key))
            .map(|it| it.1)
            .sum();
        let mut played = replay.seek(Frame(replay.frame().0.saturating_add_signed(jump)));
        owed += if is_paused {
            0.0
        } else {
            get_frame_time().min(0.25)
        };
        while owed >= replay.frame_time().as_secs_f32() {
            owed -= replay.frame_time().as_secs_f32();
            played = played.and(replay.step().map(drop));
            effects.add(replay.drain(), replay.drain());
        }
        played.unwrap_or_else(|error| eprintln!("error: {error}"));
        draw::duel(replay.state(), None, &mut effects);
        let (frame, last) = (replay.frame(), replay.last_frame());
        draw::footer(&format!(
            "Frame {frame} of {last}    P: pause    Comma, period: step    Arrows: seek"
        ));
        next_frame().await;
    }
}

//! Packets to a server, and to a client.
//!
//! An input names a scene and a frame. The scene plays until then, and the input's records then speak
//! in place of one end of the first client's line. Each has a wait, a stream and a packet.
//!
//! For speed, only the end that is spoken to is a session. It hears a recording of the others.

use std::{
    sync::{LazyLock, mpsc},
    time::Duration,
};

use tickwire::{
    prelude::*,
    testing::{Direction, Packet, PacketKind, Verdict},
};

use crate::{
    play::{Cast, FRAMES, Play, SCENES},
    record, records,
};

/// In place of a stream, this and all above it. It must be past every stream that the game has.
const DATAGRAM: u8 = 16;
/// Waits up to this count frames. It is also the most frames of a seed.
const LONGEST_WAIT: u8 = 6;
/// In place of a wait, an update that comes two seconds late.
const STALL: u8 = 255;
/// The most updates that an input may ask for.
const MAX_UPDATES: usize = 24;
/// The simulated transport cuts a message into parts of this length.
const SEGMENT_BYTES: usize = 1100;

/// The whole packets that are heard in each frame of a scene, each with its line.
type Recording = Vec<Vec<(usize, Packet)>>;

static RECORDINGS: LazyLock<Vec<Recording>> =
    LazyLock::new(|| (0..SCENES.len()).map(listen).collect());

/// Has the input speak in `direction`.
pub fn run(direction: Direction, input: &[u8]) {
    if let Some(mut play) = speak(direction, alone(direction), input) {
        (0..2).for_each(|_| play.step());
    }
}

/// Has the input speak to a server whose second client is a session too. Whatever it says, that one must play on.
///
/// # Panics
///
/// If it does not.
pub fn run_with_bystander(input: &[u8]) {
    let (server, clients) = (true, &[false, true]);
    let Some(mut play) = speak(Direction::Up, Cast { server, clients }, input) else {
        return;
    };
    (0..2).for_each(|_| play.step());
    let has_arrived = (0..40).any(|_| {
        let client = play.clients[1].as_mut().expect("it is in the cast");
        let day = client.game().map(|game| game.day);
        if day != Some(77) {
            client.with_client(|game, cx| game.set_day(cx, 77));
        }
        play.step();
        day == Some(77)
    });
    let status = play.clients[1].as_ref().map(Session::status);
    assert_eq!(status, Some(Status::Joined));
    assert!(has_arrived, "the other client's call had no effect");
}

fn alone(hearing: Direction) -> Cast {
    let server = hearing == Direction::Up;
    let clients: &[_] = if server { &[false, false] } else { &[true] };
    Cast { server, clients }
}

fn speak(direction: Direction, cast: Cast, input: &[u8]) -> Option<Play> {
    let (&[scene, start], input) = input.split_first_chunk()?;
    let scene = usize::from(scene) % SCENES.len();
    let mut play = Play::with(scene, cast);
    let start = start % FRAMES;
    let step = |play: &mut Play| {
        let packets = RECORDINGS[scene].get(usize::from(play.frame));
        for (line, packet) in packets.into_iter().flatten() {
            let is_recorded = match line {
                0 => play.frame < start,
                _ => cast.clients.get(*line) == Some(&false),
            };
            if packet.direction == direction && is_recorded {
                play.lines[*line].inject(packet);
            }
        }
        play.step();
    };
    (0..start).for_each(|_| step(&mut play));
    let (mut updates, mut may_stall) = (0, true);
    for ([wait, stream], bytes) in records(input) {
        if wait == STALL && std::mem::take(&mut may_stall) {
            play.update(Duration::from_secs(2));
        }
        for _ in 0..wait % (LONGEST_WAIT + 1) {
            updates += 1;
            if updates > MAX_UPDATES || play.has_lost_a_client() {
                return Some(play);
            }
            step(&mut play);
        }
        play.lines[0].inject(&match stream {
            DATAGRAM.. => Packet::datagram(direction, bytes),
            _ => Packet::message(direction, stream, bytes),
        });
    }
    step(&mut play);
    Some(play)
}

/// What that end really says, from each frame of each scene on.
///
/// # Panics
///
/// If a seed is not taken for real traffic, so that the recording has gone out of step with its hearer.
pub fn seeds(direction: Direction) -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for (scene, frames) in RECORDINGS.iter().enumerate() {
        for start in 0..frames.len() {
            let (mut seed, mut last) = (vec![scene as u8, start as u8], 0);
            for (frame, packets) in (0..LONGEST_WAIT).zip(&frames[start..]) {
                for (_, packet) in
                    (packets.iter()).filter(|it| (it.0, it.1.direction) == (0, direction))
                {
                    let wait = frame - std::mem::replace(&mut last, frame);
                    let stream = packet.stream.unwrap_or(DATAGRAM);
                    seed.extend(record([wait, stream], &packet.bytes));
                }
            }
            let play = speak(direction, alone(direction), &seed).expect("a seed has its heading");
            let mut real = Play::new(scene);
            (0..play.frame).for_each(|_| real.step());
            let [heard, real] = [play, real].map(|it| standing(direction, &it));
            // A recording has no disconnect messages.
            assert!(
                heard == real || (real.contains("Kicked") && heard.contains("Joined")),
                "scene {scene} from frame {start} ends as {heard}, not {real}"
            );
            seeds.push(seed);
        }
    }
    seeds
}

/// Who is connected, to the end that hears.
fn standing(direction: Direction, play: &Play) -> String {
    let end = match direction {
        Direction::Up => &play.server,
        Direction::Down => &play.clients[0],
    };
    let standing = end.as_ref().map(|it| {
        let mut peers = it.world().peers();
        peers.retain(|&peer| !it.world().is_away(peer));
        (it.status(), peers)
    });
    format!("{standing:?}")
}

fn listen(scene: usize) -> Recording {
    let (mut play, (sender, heard)) = (Play::new(scene), mpsc::channel());
    for (number, line) in play.lines.iter().enumerate() {
        let sender = sender.clone();
        line.filter(move |packet| {
            if !matches!(packet.kind, PacketKind::Transport | PacketKind::Farewell) {
                let _ = sender.send((number, packet.clone()));
            }
            Verdict::Pass
        });
    }
    let mut frames: Recording = vec![Vec::new(); usize::from(FRAMES) + 1];
    for frame in 0..usize::from(FRAMES) {
        play.step();
        for (line, part) in heard.try_iter() {
            // The server is updated first, so it hears a client one frame later.
            let packets = &mut frames[frame + usize::from(part.direction == Direction::Up)];
            let key = |line, it: &Packet| Some((line, it.direction, it.stream?));
            let is_its_stream = |it: &&mut (usize, Packet)| {
                part.stream.is_some() && key(it.0, &it.1) == key(line, &part)
            };
            match packets.iter_mut().rfind(is_its_stream) {
                Some((_, last)) if last.bytes.len().is_multiple_of(SEGMENT_BYTES) => {
                    last.bytes.extend(part.bytes);
                }
                _ => packets.push((line, part)),
            }
        }
    }
    frames.truncate(FRAMES.into());
    frames
}

//! Packets to a server, and to a client.
//!
//! An input names a scene and a frame. The scene plays until then, and the input's records then speak
//! in place of one end of the first client's line. Each has a wait, a stream and a packet.

use std::{sync::mpsc, time::Duration};

use tickwire::{
    prelude::*,
    testing::{Direction, Packet, PacketKind, Verdict},
};

use crate::{
    play::{FRAMES, Play, SCENES},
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

/// Has the input speak in `direction`. Whatever a client says, the other must play on.
pub fn run(direction: Direction, input: &[u8]) {
    let Some(mut play) = speak(direction, input) else {
        return;
    };
    (0..3).for_each(|_| play.step());
    if direction == Direction::Up {
        play.sim.clients[1].with_client(|game, cx| game.set_day(cx, 77));
        let has_arrived = (0..40).any(|_| {
            play.step();
            let day = play.sim.clients[1].game().map(|game| game.day);
            if day.is_some_and(|day| day != 77) {
                play.sim.clients[1].with_client(|game, cx| game.set_day(cx, 77));
            }
            day == Some(77)
        });
        assert_eq!(play.sim.clients[1].status(), Status::Joined);
        assert!(has_arrived, "the other client's call had no effect");
    }
}

fn speak(direction: Direction, input: &[u8]) -> Option<Play> {
    let (&[scene, start], input) = input.split_first_chunk()?;
    let mut play = Play::new(scene.into());
    (0..start % FRAMES).for_each(|_| play.step());
    play.taken_over = Some(direction);
    let (mut updates, mut may_stall) = (0, true);
    for ([wait, stream], bytes) in records(input) {
        if wait == STALL && std::mem::take(&mut may_stall) {
            play.update(Duration::from_secs(2));
        }
        for _ in 0..wait % (LONGEST_WAIT + 1) {
            updates += 1;
            if updates > MAX_UPDATES {
                return Some(play);
            }
            play.step();
        }
        play.sim.lines[0].inject(&match stream {
            DATAGRAM.. => Packet::datagram(direction, bytes),
            _ => Packet::message(direction, stream, bytes),
        });
    }
    Some(play)
}

/// What that end really says, from each frame of each scene on.
///
/// # Panics
///
/// If a seed gets its sender dropped, as real traffic does not.
pub fn seeds(direction: Direction) -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for scene in 0..SCENES.len() {
        let frames = listen(direction, scene);
        for start in 0..frames.len() {
            let (mut seed, mut last) = (vec![scene as u8, start as u8], 0);
            // The server is updated first, so it hears a client one frame later.
            let delay = u8::from(direction == Direction::Up);
            for (frame, packets) in (delay..LONGEST_WAIT).zip(&frames[start..]) {
                for packet in packets {
                    let wait = frame - std::mem::replace(&mut last, frame);
                    let stream = packet.stream.unwrap_or(DATAGRAM);
                    seed.extend(record([wait, stream], &packet.bytes));
                }
            }
            let mut play = speak(direction, &seed).expect("a seed has its heading");
            play.step();
            let now = play.sim.network().now();
            play.sim.clients[0].update_at(now);
            let status = play.sim.clients[0].status();
            assert!(
                !format!("{status:?}").contains("Malformed"),
                "scene {scene} from frame {start} ends as {status:?}"
            );
            seeds.push(seed);
        }
    }
    seeds
}

/// The whole packets of each frame.
fn listen(direction: Direction, scene: usize) -> Vec<Vec<Packet>> {
    let (mut play, (sender, heard)) = (Play::new(scene), mpsc::channel());
    play.sim.lines[0].filter(move |packet| {
        let is_sessions = !matches!(packet.kind, PacketKind::Transport | PacketKind::Farewell);
        if is_sessions && packet.direction == direction {
            let _ = sender.send(packet.clone());
        }
        Verdict::Pass
    });
    let mut listen_to_a_frame = || {
        play.step();
        let mut packets: Vec<Packet> = Vec::new();
        for part in heard.try_iter() {
            let is_its_stream = |it: &&mut Packet| it.stream.is_some() && it.stream == part.stream;
            match packets.iter_mut().rfind(is_its_stream) {
                Some(last) if last.bytes.len().is_multiple_of(SEGMENT_BYTES) => {
                    last.bytes.extend(part.bytes);
                }
                _ => packets.push(part),
            }
        }
        packets
    };
    (0..FRAMES).map(|_| listen_to_a_frame()).collect()
}

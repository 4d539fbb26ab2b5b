//! Frames to a relay, whose parser is also that of its members.
//!
//! Each record has a sender, a wait and a frame. No socket is opened.

use std::{
    collections::BTreeMap,
    net::{Ipv6Addr, SocketAddr},
    ops::Range,
    time::Duration,
};

use tickwire::{
    relay::RelayConfig,
    testing::parsers::{Switch, relay_notes},
};

use crate::{record, records};

const REQUEST: u8 = 1;
const CHALLENGE: u8 = 2;
const ACCEPTED: u8 = 3;
const DATA: u8 = 5;
const LEAVE: u8 = 6;
const INTRODUCTION: u8 = 8;
/// A kind and a ticket.
const HEADER: usize = 9;
const COOKIE: Range<usize> = HEADER..HEADER + 16;
const CODE: Range<usize> = 42..47;

// Nobody guesses a cookie or a code, so these bits of a sender put the relay's latest in a request.
const WITH_COOKIE: u8 = 0x10;
const WITH_CODE: u8 = 0x20;
/// Nor does anybody guess the relay's public key, so this one adds a deed that is sealed to it.
const WITH_DEED: u8 = 0x40;

const LOBBIES: usize = 3;
const GUESTS: usize = 2;

/// A relay must stay within its limits, and never amplify what an unproven address sends.
pub fn run(input: &[u8]) {
    let Some((&has_key, input)) = input.split_first() else {
        return;
    };
    let config = (RelayConfig::default().max_lobbies(LOBBIES))
        .lobbies_per_address(2)
        .guests_per_lobby(GUESTS)
        .guesses_per_minute(3)
        .guest_bandwidth(8_000)
        .lobby_bandwidth(12_000);
    let mut switch = Switch::new(match has_key {
        255 => config.key("key"),
        _ => config,
    });
    let (mut now, mut cookies, mut code) = (Duration::ZERO, BTreeMap::new(), None);
    let mut accepted = Vec::new();
    for ([sender, wait], frame) in records(input) {
        let (from, mut frame) = (address(sender), frame.to_vec());
        let mut patch = |flag: u8, place, bytes: Option<&Vec<u8>>| {
            if let Some((place, bytes)) = frame.get_mut(place).zip(bytes)
                && sender & flag != 0
            {
                <[u8]>::copy_from_slice(place, bytes);
            }
        };
        patch(WITH_COOKIE, COOKIE, cookies.get(&from));
        patch(WITH_CODE, CODE, code.as_ref());
        if sender & WITH_DEED != 0 {
            frame.extend(&relay_notes(&std::mem::take(&mut accepted))[0]);
        }
        now += Duration::from_millis(u64::from(wait).pow(2));

        if let Some((to, out)) = switch.handle(now, from, &frame) {
            match out[0] {
                CHALLENGE => {
                    assert!(to == from && out.len() <= frame.len());
                    cookies.insert(from, out[HEADER..].to_vec());
                }
                DATA => assert_eq!(out[HEADER + 4..], frame[HEADER + 4..]),
                ACCEPTED => (code, accepted) = (Some(out[HEADER..][..CODE.len()].to_vec()), out),
                INTRODUCTION => assert_eq!(frame[0], INTRODUCTION),
                _ => assert_eq!(to, from),
            }
            assert!(cookies.contains_key(&to), "{to} has proved nothing");
        }
        let stats = switch.stats(now);
        assert!(stats.lobbies <= LOBBIES && stats.guests <= stats.lobbies * GUESTS);
    }
}

/// One of four ports at one of four addresses. Two of those are the same machine's.
fn address(sender: u8) -> SocketAddr {
    let port = 5000 + u16::from(sender & 3);
    match sender >> 2 & 3 {
        0 => ([127, 0, 0, 1], port).into(),
        1 => ([127, 0, 0, 2], port).into(),
        2 => (Ipv6Addr::LOCALHOST, port).into(),
        _ => (Ipv6Addr::from_bits(0xffff_7f00_0001), port).into(),
    }
}

/// A host and a guest meet, talk and leave. Or the host lists its lobby, and hands it over.
pub fn seeds() -> Vec<Vec<u8>> {
    let frame = |kind: u8, ticket: u8, rest: &[u8]| [&[kind][..], &[ticket; 8], rest].concat();
    let request = [&[0; 16][..], &[2], &[0; 41]].concat();
    let (host, guest) = (0, 4);
    let script = [
        (host, frame(REQUEST, 1, &request)),
        (host | WITH_COOKIE, frame(REQUEST, 1, &request)),
        (guest, frame(REQUEST, 2, &request)),
        (guest | WITH_COOKIE | WITH_CODE, frame(REQUEST, 2, &request)),
        (guest, frame(DATA, 2, b"\0\0\0\0 from the guest")),
        (host, frame(DATA, 1, b"\x01\0\0\0 from the host")),
        (guest, frame(LEAVE, 2, &[])),
        (host, frame(LEAVE, 1, &[])),
    ];
    let [deed, bid, query, resignation, introduction] = relay_notes(&[]);
    let noted = |ticket, note: &[u8]| frame(REQUEST, ticket, &[&request, note].concat());
    let handover = [
        (host | WITH_COOKIE, noted(1, &deed)),
        (host | WITH_COOKIE | WITH_DEED, noted(1, &[])),
        (guest | WITH_COOKIE, noted(3, &query)),
        (
            guest,
            frame(INTRODUCTION, 2, &[&[0; 4], &introduction[..]].concat()),
        ),
        (guest | WITH_COOKIE, noted(2, &bid)),
        (host, frame(LEAVE, 1, &resignation)),
        (guest | WITH_COOKIE, noted(2, &bid)),
    ];
    let seed = |has_key, script: &[(u8, Vec<u8>)]| {
        let records = script
            .iter()
            .flat_map(|(sender, frame)| record([*sender, 3], frame));
        [has_key].into_iter().chain(records).collect()
    };
    vec![
        seed(0, &script),
        seed(255, &script),
        seed(0, &[&script[..4], &handover].concat()),
    ]
}

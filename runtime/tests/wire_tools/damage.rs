//! Captures that are cut short or damaged.

use std::fs;

use tickwire::__private::decode::Capture;

use crate::{lines, stored, summary, tickwire, written};

fn whole() -> Vec<u8> {
    fs::read(stored("version_1.capture")).unwrap()
}

#[test]
fn a_capture_that_is_cut_short_reads_up_to_the_cut() {
    let (bytes, all) = (whole(), lines(&stored("version_1.capture"), ""));
    let mut counts = Vec::new();
    for missing in [1, 2, 3, 50, 1000, 2001] {
        let path = written("cut.capture", &bytes[..bytes.len() - missing]);
        let some = lines(&path, "");
        assert!(all.starts_with(&some));
        counts.push(all.len() - some.len());
        assert_eq!(summary(&path, "")["cut_short"], true);
        assert!(
            tickwire("inspect", &[&path], "")
                .errors
                .contains("cut short")
        );
    }
    assert!(
        counts[0] == 0 && counts[1] <= 2 && counts[5] < all.len() / 2,
        "{counts:?}"
    );
}

#[test]
fn what_is_no_capture_is_named() {
    let later = [&[2], &whole()[1..]].concat();
    for (bytes, cause) in [
        (&[][..], "it is empty"),
        (b"[protocol]", "it is not a capture"),
        (&whole()[..100], "it ends before the end of its header"),
        (&later, "it is from a later version of Tickwire"),
    ] {
        let ran = tickwire("inspect", &[&written("foreign.capture", bytes)], "");
        assert!(ran.code == 1 && ran.errors.contains(cause), "{ran:?}");
    }
}

#[test]
fn with_any_bytes_changed_every_bit_that_is_read_is_still_accounted_for() {
    let (whole, mut random, mut faults) = (whole(), fastrand::Rng::with_seed(1), 0);
    for _ in 0..300 {
        let mut bytes = whole.clone();
        for _ in 0..random.usize(1..4) {
            bytes[random.usize(..whole.len())] ^= 1 << random.u8(..8);
        }
        for packet in Capture::open(&*bytes).into_iter().flatten() {
            assert_eq!(
                packet.bits.iter().map(|it| it.1).sum::<usize>(),
                packet.bytes * 8
            );
            faults += usize::from(packet.fault.is_some());
        }
    }
    assert!(faults > 30, "{faults}");
}

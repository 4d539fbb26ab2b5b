//! Acknowledgements of the server's state datagrams, as runs of consecutive numbers.

use std::{collections::VecDeque, time::Duration};

use super::packet::{NUMBER_BITS, read_time, write_time};
use crate::{
    clock::{RoundTrip, widen},
    wire::{BitReader, BitWriter, Malformed},
};

/// How many reports name each datagram.
const REPEATS: u8 = 3;
/// The most runs in one report.
const MAX_RUNS: usize = 64;
/// The most datagrams that either side keeps track of.
const MAX_TRACKED: usize = 4096;
/// How long the server waits to hear of a datagram.
const MAX_WAIT: Duration = Duration::from_secs(4);
/// A datagram is given up as lost once one that was sent this much later has been acknowledged.
const OVERTAKEN: Duration = Duration::from_millis(250);
/// The datagrams that a [`SentPackets`] has room for from the start.
const USUAL_TRACKED: usize = 64;
const DELAY_ORDER: u32 = 4;
/// What a datagram of state takes beyond its chunks: its header, and those of QUIC, UDP and IP.
pub(crate) const DATAGRAM_OVERHEAD: usize = 70;

/// The datagrams that a client has decoded and stored.
#[derive(Debug, Default)]
pub(crate) struct ReceivedPackets {
    /// In order of number, each with the count of reports that have named it.
    recent: VecDeque<(u64, u8)>,
    newest: u64,
    newest_at: Duration,
}

impl ReceivedPackets {
    pub(crate) fn after(newest: u64) -> Self {
        Self {
            newest,
            ..Self::default()
        }
    }

    pub(crate) fn newest(&self) -> u64 {
        self.newest
    }

    /// Returns whether the number is new.
    pub(crate) fn insert(&mut self, number: u64, arrived: Duration) -> bool {
        let Err(index) = self.recent.binary_search_by_key(&number, |entry| entry.0) else {
            return false;
        };
        self.recent.insert(index, (number, 0));
        if self.recent.len() > MAX_TRACKED {
            self.recent.pop_front();
        }
        if number > self.newest {
            (self.newest, self.newest_at) = (number, arrived);
        }
        true
    }

    pub(crate) fn has_news(&self) -> bool {
        self.recent.iter().any(|entry| entry.1 == 0)
    }

    /// Writes the newest number, how long ago it came, and then runs and gaps going back.
    pub(crate) fn write(&mut self, now: Duration, out: &mut BitWriter) {
        out.bit(!self.recent.is_empty());
        if self.recent.is_empty() {
            return;
        }
        out.bits(self.newest, NUMBER_BITS);
        write_time(now.saturating_sub(self.newest_at), DELAY_ORDER, out);
        let (mut lowest, mut length, mut runs) = (self.newest, 1, 1);
        let older = self.recent.iter().filter(|entry| entry.0 < self.newest);
        for &(number, _) in older.rev() {
            let gap = lowest - number - 1;
            if gap > 0 {
                if runs == MAX_RUNS || gap > MAX_TRACKED as u64 {
                    break;
                }
                out.golomb(length - 1, 1);
                out.bit(true);
                out.golomb(gap - 1, 0);
                (length, runs) = (0, runs + 1);
            }
            (lowest, length) = (number, length + 1);
        }
        out.golomb(length - 1, 1);
        out.bit(false);
        self.recent.retain_mut(|entry| {
            entry.1 += 1;
            entry.1 < REPEATS
        });
    }
}

/// A datagram that has been sent.
#[derive(Debug)]
struct Issued {
    at: Duration,
    bits: usize,
    is_acked: bool,
}

/// An acknowledgement: a datagram has been decoded and stored, and has not merely arrived.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ack {
    pub(crate) number: u64,
    pub(crate) bytes: usize,
    /// If it was timed: its round trip, and when it was sent.
    pub(crate) timing: Option<(Duration, Duration)>,
}

/// The datagrams that the server has sent to one client, numbered in order.
#[derive(Debug, Default)]
pub(crate) struct SentPackets {
    recent: VecDeque<Issued>,
    newest: u64,
    newest_acked: u64,
    pub(crate) round_trip: RoundTrip,
    /// When the newest that has been acknowledged was sent.
    pub(crate) acked_sent_at: Option<Duration>,
}

impl SentPackets {
    pub(crate) fn after(newest: u64) -> Self {
        Self {
            newest,
            newest_acked: newest,
            recent: VecDeque::with_capacity(USUAL_TRACKED),
            ..Self::default()
        }
    }

    pub(crate) fn newest(&self) -> u64 {
        self.newest
    }

    /// When the newest was sent.
    pub(crate) fn sent_at(&self) -> Option<Duration> {
        self.recent.back().map(|entry| entry.at)
    }

    /// When the oldest was sent of those that are newer than any acknowledged.
    pub(crate) fn unanswered_since(&self) -> Option<Duration> {
        let count = usize::try_from(self.newest - self.newest_acked).unwrap_or(usize::MAX);
        let oldest = self.recent.get(self.recent.len().saturating_sub(count));
        oldest.map(|entry| entry.at)
    }

    /// Adds to the size of the newest.
    pub(crate) fn grow(&mut self, bits: usize) {
        if let Some(newest) = self.recent.back_mut() {
            newest.bits += bits;
        }
    }

    /// Numbers a datagram that is sent at `now`.
    pub(super) fn issue(&mut self, now: Duration) -> u64 {
        let is_over = |entry: &Issued| {
            let is_overtaken = Some(entry.at + OVERTAKEN) < self.acked_sent_at;
            entry.is_acked || is_overtaken || entry.at + MAX_WAIT < now
        };
        while self.recent.len() >= MAX_TRACKED || self.recent.front().is_some_and(is_over) {
            self.recent.pop_front();
        }
        self.recent.push_back(Issued {
            at: now,
            bits: DATAGRAM_OVERHEAD * 8,
            is_acked: false,
        });
        self.newest += 1;
        self.newest
    }

    /// Takes the acknowledgements that came at `arrived`, and passes on each number that is news.
    pub(crate) fn handle_acks(
        &mut self,
        acks: &AckRanges,
        arrived: Duration,
        mut on_ack: impl FnMut(Ack),
    ) -> Result<(), Malformed> {
        if acks.ranges.is_empty() {
            return Ok(());
        }
        // Nothing later than the newest can be meant, so the whole range of the number looks back.
        let middle = self.newest.saturating_sub((1 << (NUMBER_BITS - 1)) - 1);
        let newest = widen(acks.newest, NUMBER_BITS, middle);
        if newest > self.newest {
            return Err(Malformed("a datagram that was never sent is acknowledged"));
        }
        let oldest = self.newest + 1 - self.recent.len() as u64;
        let mut start = newest + 1;
        for &(gap, length) in &acks.ranges {
            let end = start.saturating_sub(gap);
            start = end.saturating_sub(length);
            for number in start.max(oldest)..end {
                let sent = &mut self.recent[(number - oldest) as usize];
                if std::mem::replace(&mut sent.is_acked, true) {
                    continue;
                }
                let round_trip = arrived.saturating_sub(sent.at + acks.delay);
                // One that is older was sent before a suspension, and says nothing of the link.
                let is_timed = number == newest && arrived <= sent.at + MAX_WAIT;
                let timing = is_timed.then_some((round_trip, sent.at));
                if is_timed {
                    self.round_trip.observe(round_trip);
                }
                self.acked_sent_at = self.acked_sent_at.max(Some(sent.at));
                self.newest_acked = self.newest_acked.max(number);
                let bytes = sent.bits / 8;
                on_ack(Ack {
                    number,
                    bytes,
                    timing,
                });
            }
        }
        Ok(())
    }
}

/// A report's acknowledgements, laid out as those of a QUIC ACK frame are (RFC 9000, 19.3).
#[derive(Debug, Default)]
pub(crate) struct AckRanges {
    /// The low bits of the newest number, and how long the client held it.
    newest: u64,
    delay: Duration,
    /// Going back: each run's gap from the one before, and its length.
    ranges: Vec<(u64, u64)>,
}

impl AckRanges {
    pub(crate) fn read(&mut self, input: &mut BitReader<'_>) -> Result<(), Malformed> {
        self.ranges.clear();
        while input.bit()? {
            let gap = match self.ranges.len() {
                0 => {
                    self.newest = input.bits(NUMBER_BITS)?;
                    self.delay = read_time(DELAY_ORDER, input)?;
                    0
                }
                MAX_RUNS => return Err(Malformed("a report has too many runs")),
                _ => input.golomb(0)?.saturating_add(1),
            };
            self.ranges.push((gap, input.golomb(1)?.saturating_add(1)));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_what_arrived_is_acknowledged_as_the_numbers_wrap() {
        let mut random = fastrand::Rng::with_seed(7);
        let (mut sent_packets, mut received_packets) =
            (SentPackets::default(), ReceivedPackets::default());
        let (mut arrived, mut acked) = (Vec::new(), Vec::new());
        for round in 0..5000 {
            let now = Duration::from_millis(round);
            let mut burst: Vec<u64> = (0..30).map(|_| sent_packets.issue(now)).collect();
            burst.retain(|_| random.u8(..10) > 2);
            random.shuffle(&mut burst);
            assert!(
                burst
                    .iter()
                    .all(|&number| received_packets.insert(number, now))
            );
            arrived.extend(burst);

            let mut out = BitWriter::default();
            received_packets.write(now, &mut out);
            let mut acks = AckRanges::default();
            acks.read(&mut BitReader::new(out.finish())).unwrap();
            sent_packets
                .handle_acks(&acks, now, |ack| acked.push(ack.number))
                .unwrap();
        }
        arrived.sort_unstable();
        acked.sort_unstable();
        assert!(arrived == acked && sent_packets.newest() > 2 << NUMBER_BITS);
    }
}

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
const DELAY_ORDER: u32 = 4;

/// The datagrams that a client has decoded and stored.
#[derive(Debug, Default)]
pub(super) struct Receipts {
    /// In order of number, each with the count of reports that have named it.
    recent: VecDeque<(u64, u8)>,
    newest: u64,
    newest_at: Duration,
}

impl Receipts {
    pub(super) fn newest(&self) -> u64 {
        self.newest
    }

    /// Returns whether the number is new.
    pub(super) fn insert(&mut self, number: u64, arrived: Duration) -> bool {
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

    pub(super) fn has_news(&self) -> bool {
        self.recent.iter().any(|entry| entry.1 == 0)
    }

    /// Writes the newest number, how long ago it came, and then runs and gaps going back.
    pub(super) fn write(&mut self, now: Duration, out: &mut BitWriter) {
        out.bit(!self.recent.is_empty());
        if self.recent.is_empty() {
            return;
        }
        out.bits(self.newest, NUMBER_BITS);
        write_time(now.saturating_sub(self.newest_at), DELAY_ORDER, out);
        let (mut lowest, mut length, mut runs) = (self.newest, 1, 1);
        for &(number, _) in self
            .recent
            .iter()
            .rev()
            .filter(|entry| entry.0 < self.newest)
        {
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

/// The datagrams that the server has sent to one client, numbered from 1.
#[derive(Debug, Default)]
pub(super) struct Ledger {
    /// When each of the latest was sent, and whether it has been acknowledged.
    recent: VecDeque<(Duration, bool)>,
    newest: u64,
    pub(super) round_trip: RoundTrip,
    /// When the newest that has been acknowledged was sent.
    pub(super) acked_sent_at: Option<Duration>,
}

impl Ledger {
    pub(super) fn newest(&self) -> u64 {
        self.newest
    }

    /// When the newest was sent.
    pub(super) fn sent_at(&self) -> Option<Duration> {
        self.recent.back().map(|entry| entry.0)
    }

    /// Numbers a datagram that is sent at `now`.
    pub(super) fn issue(&mut self, now: Duration) -> u64 {
        while self.recent.len() >= MAX_TRACKED
            || self
                .recent
                .front()
                .is_some_and(|entry| entry.0 + MAX_WAIT < now)
        {
            self.recent.pop_front();
        }
        self.recent.push_back((now, false));
        self.newest += 1;
        self.newest
    }

    /// Reads a report that came at `arrived`, and passes on each number that is news.
    pub(super) fn read(
        &mut self,
        arrived: Duration,
        input: &mut BitReader<'_>,
        mut on_ack: impl FnMut(u64),
    ) -> Result<(), Malformed> {
        if !input.bit()? {
            return Ok(());
        }
        // Nothing later than the newest can be meant, so the whole range of the number looks back.
        let middle = self.newest.saturating_sub((1 << (NUMBER_BITS - 1)) - 1);
        let newest = widen(input.bits(NUMBER_BITS)?, NUMBER_BITS, middle);
        if newest > self.newest {
            return Err(Malformed("a datagram that was never sent is acknowledged"));
        }
        let delay = read_time(DELAY_ORDER, input)?;
        let oldest = self.newest + 1 - self.recent.len() as u64;
        let mut end = newest + 1;
        for _ in 0..MAX_RUNS {
            let start = end.saturating_sub(input.golomb(1)?.saturating_add(1));
            for number in start.max(oldest)..end {
                let (sent, is_acked) = &mut self.recent[(number - oldest) as usize];
                if !std::mem::replace(is_acked, true) {
                    if number == newest {
                        self.round_trip
                            .observe(arrived.saturating_sub(*sent + delay));
                    }
                    self.acked_sent_at = self.acked_sent_at.max(Some(*sent));
                    on_ack(number);
                }
            }
            if !input.bit()? {
                return Ok(());
            }
            end = start.saturating_sub(input.golomb(0)?.saturating_add(1));
        }
        Err(Malformed("a report has too many runs"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_what_arrived_is_acknowledged_as_the_numbers_wrap() {
        let mut random = fastrand::Rng::with_seed(7);
        let (mut ledger, mut receipts) = (Ledger::default(), Receipts::default());
        let (mut arrived, mut acked) = (Vec::new(), Vec::new());
        for round in 0..5000 {
            let now = Duration::from_millis(round);
            let mut burst: Vec<u64> = (0..30).map(|_| ledger.issue(now)).collect();
            burst.retain(|_| random.u8(..10) > 2);
            random.shuffle(&mut burst);
            assert!(burst.iter().all(|&number| receipts.insert(number, now)));
            arrived.extend(burst);

            let mut out = BitWriter::default();
            receipts.write(now, &mut out);
            let mut input = BitReader::new(out.finish());
            ledger
                .read(now, &mut input, |number| acked.push(number))
                .unwrap();
        }
        arrived.sort_unstable();
        acked.sort_unstable();
        assert!(arrived == acked && ledger.newest() > 2 << NUMBER_BITS);
    }
}

//! Skips packets while a link is stalled, where it would queue them and not lose them.
//!
//! Each packet starts with its number and that of the newest to have arrived, in 16 bits each. A packet
//! of only the second is a bare ack.

use std::{collections::VecDeque, time::Duration};

pub(in crate::transport) const HEADER: usize = 4;

/// The longest that an ack waits for a packet to ride on.
const ACK_DELAY: Duration = Duration::from_millis(40);
/// A link has stalled once a packet has had no ack for two round trips and this long.
const MARGIN: Duration = Duration::from_millis(120);
/// How often one packet is let through a stall, in case the last was lost.
const PROBE_INTERVAL: Duration = Duration::from_millis(250);
const INITIAL_ROUND_TRIP: Duration = Duration::from_millis(300);
/// Fewer than half of the numbers may be in flight, or their order would be unclear.
const MAX_IN_FLIGHT: usize = 1 << 14;

#[derive(Debug, Default)]
pub(in crate::transport) struct Skipper {
    /// The number of the last packet sent, and when each of those after the newest ack was.
    sent: u16,
    unacked: VecDeque<Duration>,
    round_trip: Option<Duration>,
    received: u16,
    ack_due: Option<Duration>,
}

impl Skipper {
    /// The header for a packet, or `None` if it is to be skipped.
    pub(in crate::transport) fn admit(&mut self, now: Duration) -> Option<[u8; HEADER]> {
        if let Some((&first, &last)) = self.unacked.front().zip(self.unacked.back())
            && (now > first + self.patience() || self.unacked.len() == MAX_IN_FLIGHT)
            && now < last + PROBE_INTERVAL
        {
            return None;
        }
        if self.unacked.len() == MAX_IN_FLIGHT {
            self.unacked.pop_front();
        }
        self.unacked.push_back(now);
        (self.sent, self.ack_due) = (self.sent.wrapping_add(1), None);
        Some((u32::from(self.sent) << 16 | u32::from(self.received)).to_le_bytes())
    }

    /// Reads the header of a packet that has arrived. Returns the rest, unless it is a bare ack.
    pub(in crate::transport) fn receive<'a>(
        &mut self,
        now: Duration,
        packet: &'a [u8],
    ) -> Option<&'a [u8]> {
        let (&ack, rest) = packet.split_first_chunk()?;
        let later = usize::from(self.sent.wrapping_sub(u16::from_le_bytes(ack)));
        let acked = self.unacked.len().saturating_sub(later);
        let newest = self.unacked.drain(..acked).next_back();
        if let Some(sent) = newest {
            // A stall says nothing of the path.
            let sample = now.saturating_sub(sent).min(self.patience());
            self.round_trip = Some(self.round_trip.map_or(sample, |it| (it * 7 + sample) / 8));
        }
        let (&number, rest) = rest.split_first_chunk()?;
        let number = u16::from_le_bytes(number);
        if number.wrapping_sub(self.received).cast_signed() > 0 {
            self.received = number;
        }
        self.ack_due.get_or_insert(now + ACK_DELAY);
        Some(rest)
    }

    /// A bare ack, if one is due.
    pub(in crate::transport) fn poll_ack(&mut self, now: Duration) -> Option<[u8; 2]> {
        self.ack_due.take_if(|due| *due <= now)?;
        Some(self.received.to_le_bytes())
    }

    #[cfg(web)]
    pub(in crate::transport) fn next_due(&self) -> Option<Duration> {
        self.ack_due
    }

    fn patience(&self) -> Duration {
        2 * self.round_trip.unwrap_or(INITIAL_ROUND_TRIP) + MARGIN
    }
}

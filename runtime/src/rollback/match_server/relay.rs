//! Takes each player's inputs and orders into the log, and passes them on.

use std::time::Duration;

use super::{MatchServer, Member, Post};
use crate::{
    protocol::PeerId,
    rollback::{
        Slot,
        datagram::{self, Part, Said},
        log::Carry,
        message::{Down, OUT_OF_PLACE, Out},
    },
    wire::{BitWriter, Malformed},
};

/// A member that lacks more entries of a track than this is sent them on the stream.
const MAX_UNACKED: u64 = 1024;
/// The size at which one message of the log is closed.
const LOG_MESSAGE_BITS: usize = 64 * 1024 * 8;

impl MatchServer {
    pub(super) fn handle_inputs(
        &mut self,
        peer: PeerId,
        bytes: &[u8],
        now: Duration,
    ) -> Result<(), Malformed> {
        let member = self.members.get_mut(&peer);
        let Some((epoch, member)) = member.and_then(|it| Some((it.epoch?, it))) else {
            return Ok(());
        };
        let (slots, near) = (self.config.players, self.log.complete());
        let Some((header, said)) = datagram::read(&self.kind, bytes, epoch, slots, near)? else {
            return Ok(());
        };
        (member.heard_at, member.lag) = (now, header.lag);
        member.cadence.handle_header(header, now);
        for (index, (track, said)) in self.log.tracks.iter_mut().zip(said).enumerate() {
            match said {
                Said::Nothing => {}
                Said::Ack(frame) => member.feeds[index].handle_ack(frame, track),
                Said::Entries(run) => {
                    let is_own = member.standing.playing() == Some(Slot::at(index));
                    if !is_own || run.entries.iter().any(|(entry, _)| entry.input.is_none()) {
                        return Err(Malformed(
                            "a client sent inputs for a slot that it does not play",
                        ));
                    }
                    let ceiling = self.ceiling as u64;
                    self.refused_inputs += u64::from(run.end() > ceiling);
                    member.cadence.owes_ack = true;
                    member.cadence.saw_gap |= track.accept(&self.kind, run, ceiling);
                }
            }
        }
        Ok(())
    }

    /// Datagrams may be lost in both directions, so the answer goes on the stream too.
    pub(super) fn handle_streamed_inputs(
        &mut self,
        peer: PeerId,
        bytes: &[u8],
        post: &mut Post,
    ) -> Result<(), Malformed> {
        self.handle_inputs(peer, bytes, post.now)?;
        let slot = self.members[&peer].standing.playing().ok_or(OUT_OF_PLACE)?;
        post.send(peer, Down::Ack(self.log[slot].end()));
        Ok(())
    }

    pub(super) fn handle_orders(
        &mut self,
        peer: PeerId,
        frame: u64,
        batch: Vec<u8>,
        post: &mut Post,
    ) -> Result<(), Malformed> {
        let slot = self.members[&peer].standing.playing().ok_or(OUT_OF_PLACE)?;
        let config = &self.config;
        self.kind.check_batch(&batch, config.order_limits())?;
        let end = self.log.complete() + u64::from(config.max_input_lead + config.order_frames());
        let track = &mut self.log.tracks[slot.index()];
        if !(track.end()..end).contains(&frame) || track.early.contains_key(&frame) {
            return Err(Malformed(
                "orders are for a frame that is closed, or too far ahead",
            ));
        }
        track.early.insert(frame, batch.as_slice().into());
        for (&other, member) in &self.members {
            if other != peer && member.epoch.is_some() {
                let batch = batch.clone();
                post.send(other, Down::Orders { slot, frame, batch });
            }
        }
        Ok(())
    }

    /// Sends each member what it lacks of the other slots' tracks.
    pub(super) fn relay(&mut self, post: &mut Post) {
        let lag = |member: &Member| member.standing.playing().and(member.lag);
        let (lag_sum, lag_count) = (self.members.values().filter_map(lag))
            .fold((0.0, 0.0), |(sum, count), lag| (sum + lag, count + 1.0));
        let (now, complete, mut overdue) = (post.now, self.log.complete(), Vec::new());
        for (&peer, member) in &mut self.members {
            let Some(epoch) = member.epoch else { continue };
            let own = member.standing.playing().map(Slot::index);
            let (mut has_news, mut is_waiting, mut is_overdue) = (false, false, false);
            for (index, (feed, track)) in member.feeds.iter_mut().zip(&self.log.tracks).enumerate()
            {
                if Some(index) != own {
                    has_news |= feed.has_news(track);
                    is_waiting |= feed.is_waiting(track);
                    is_overdue |= feed.poll_overdue(track, now, self.config.resync_after)
                        || track.end() > feed.acked + MAX_UNACKED;
                }
            }
            if is_overdue {
                overdue.push(peer);
                continue;
            }
            let cadence = &mut member.cadence;
            let Some(repeats_all) = cadence.poll(now, self.frame_time, has_news, is_waiting) else {
                continue;
            };
            let own_lag = own.and(member.lag);
            let others = lag_count - f32::from(own_lag.is_some());
            let lag = (others > 0.0).then(|| (lag_sum - own_lag.unwrap_or(0.0)) / others);
            let header = cadence.header(lag);
            let tracks = member.feeds.iter_mut().zip(&self.log.tracks).enumerate();
            let parts = tracks.map(|(index, (feed, track))| match Some(index) == own {
                true => Part::Ack(track.end()),
                false => Part::Entries(track, feed.take(track, repeats_all)),
            });
            let base = (complete, own.is_some());
            let (bytes, is_whole) = datagram::write(&self.kind, epoch, header, base, parts);
            if !is_whole {
                overdue.push(peer);
            }
            post.packets.push((peer, Out::Datagram(bytes)));
        }
        for peer in overdue {
            self.send_log(peer, post);
        }
    }

    /// Sends a member all that it has not acknowledged, on the stream.
    pub(super) fn send_log(&mut self, peer: PeerId, post: &mut Post) {
        let Some(member) = self.members.get_mut(&peer) else {
            return;
        };
        let own = member.standing.playing();
        for (index, (feed, track)) in member.feeds.iter_mut().zip(&self.log.tracks).enumerate() {
            let (slot, carry) = (Slot::at(index), Carry::Whole(self.config.order_limits()));
            while Some(slot) != own && track.get(feed.acked).is_some() {
                let (start, mut out) = (feed.acked, BitWriter::default());
                let frames = start..track.end();
                let end = track.write(&self.kind, frames, carry, LOG_MESSAGE_BITS, &mut out);
                feed.handle_ack(end, track);
                let run = out.finish().to_vec();
                post.send(peer, Down::Log { slot, start, run });
            }
        }
    }
}

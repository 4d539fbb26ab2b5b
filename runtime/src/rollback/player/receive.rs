//! Reads what the match server sends. It stores and answers, and runs none of the match's rules.

use std::time::Duration;

use super::{Outbox, Player};
use crate::{
    protocol::PeerId,
    rollback::{
        MatchEvent, Slot,
        datagram::{self, Said},
        desync::tidy,
        feed::Feed,
        log::{Carry, Run, Track},
        message::{Down, Note, OUT_OF_PLACE, Snapshot, Standing, plausible},
    },
    wire::{BitReader, Malformed},
};

/// The most frames of one slot whose orders may wait for their inputs.
const MAX_EARLY_ORDERS: usize = 2048;
/// The most requests for a state that wait. One is answered in each update.
const MAX_ASKED: usize = 8;
/// How far the tracks may be ahead of the complete part of the log.
const MAX_TRACK_LEAD: u64 = 4096;

impl Player {
    pub fn handle_datagram(&mut self, bytes: &[u8], now: Duration) -> Result<(), Malformed> {
        let (slots, near) = (self.config.players, self.log.complete());
        let Some((header, said)) = datagram::read(&self.kind, bytes, self.epoch, slots, near)?
        else {
            return Ok(());
        };
        self.cadence.handle_header(header, now);
        self.pace.others_lag = header.lag;
        let (own, ceiling) = (self.standing.playing(), self.ceiling());
        for (index, (track, said)) in self.log.tracks.iter_mut().zip(said).enumerate() {
            // Around a return, the two sides may disagree for a moment on whether this is a player.
            match (said, own == Some(Slot::at(index))) {
                (Said::Ack(frame), true) => self.feed.handle_ack(frame, track),
                (Said::Entries(run), false) => {
                    self.cadence.owes_ack = true;
                    self.cadence.saw_gap |= track.accept(&self.kind, run, ceiling);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Takes any message but those that say which match this client is in.
    pub fn handle_message(
        &mut self,
        message: Down,
        me: Option<PeerId>,
        out: &mut Outbox,
    ) -> Result<(), Malformed> {
        match message {
            Down::Start(_) | Down::Dismiss | Down::ReturnRefused(_) => return Err(OUT_OF_PLACE),
            Down::Log { slot, start, run } => self.read_log(slot, start, &run)?,
            Down::Orders { slot, frame, batch } => self.read_orders(slot, frame, batch)?,
            Down::Presence { slot, peer, frame } => {
                *self.players.get_mut(slot.index()).ok_or(OUT_OF_PLACE)? = peer;
                self.report(MatchEvent::presence(slot, peer, frame), out);
            }
            Down::Ack(frame) => {
                let slot = self.standing.playing().ok_or(OUT_OF_PLACE)?;
                self.feed.handle_ack(frame, &self.log[slot]);
            }
            Down::Resume => self.resume()?,
            Down::FrameTime(time) => self.pace.set_frame_time(time)?,
            Down::Limit(limit) => (self.limit, self.recalled) = (limit, None),
            Down::RequestSnapshot(frame) => {
                if self.asked.len() < MAX_ASKED && !self.asked.contains(&frame) {
                    self.asked.push_back(frame);
                }
            }
            Down::Examine(Snapshot { frame, bytes }) => {
                // It may be another player's, so bytes that do not load are no fault of the server.
                let differences = (self.timeline.history.hashed(frame))
                    .and_then(|own| Some(own.diff(&*(self.kind.inspect)(&bytes).ok()?)));
                self.tell(Note::Findings(differences.unwrap_or_default()), out);
            }
            Down::Desync(mut desync) => {
                tidy(&mut desync.differences);
                self.is_diverged |= desync.peer == me;
                self.report(MatchEvent::Desync(desync), out);
            }
            Down::Restore(Snapshot { frame, bytes }) => {
                self.replacement = Some((plausible(frame)?, (self.kind.load)(&bytes)?));
            }
            Down::End(end) if end.id == self.id => _ = self.end.get_or_insert(end),
            Down::End(_) => {}
        }
        Ok(())
    }

    /// The first frame that there is no room for.
    fn ceiling(&self) -> u64 {
        self.timeline.frame + 2 * u64::from(self.config.log_frames) + MAX_TRACK_LEAD
    }

    /// The track of a slot that this client does not play.
    fn foreign_track(&mut self, slot: Slot) -> Result<&mut Track, Malformed> {
        if self.standing.playing() == Some(slot) {
            return Err(OUT_OF_PLACE);
        }
        self.log.track_mut(slot)
    }

    fn read_log(&mut self, slot: Slot, start: u64, bytes: &[u8]) -> Result<(), Malformed> {
        let (kind, ceiling) = (self.kind.clone(), self.ceiling());
        let carry = Carry::Whole(self.config.order_limits());
        let input = &mut BitReader::new(bytes);
        let run = Run::read(&kind, plausible(start)?, carry, input)?;
        input.finish()?;
        if run.end() > ceiling || self.foreign_track(slot)?.accept(&kind, run, ceiling) {
            return Err(Malformed("a match's log does not continue what is held"));
        }
        self.cadence.owes_ack = true;
        Ok(())
    }

    fn read_orders(&mut self, slot: Slot, frame: u64, batch: Vec<u8>) -> Result<(), Malformed> {
        self.kind.check_batch(&batch, self.config.order_limits())?;
        let track = self.foreign_track(slot)?;
        if track.early.len() >= MAX_EARLY_ORDERS {
            return Err(Malformed("too many orders are ahead of their frames"));
        }
        if frame >= track.end() {
            track.early.insert(frame, batch.into());
        }
        Ok(())
    }

    fn resume(&mut self) -> Result<(), Malformed> {
        let Standing::Returning(slot) = self.standing else {
            return Err(OUT_OF_PLACE);
        };
        self.standing = Standing::Playing(slot);
        self.feed = Feed::new(self.log[slot].end());
        if let Some(end) = self.others_end() {
            let lag = (self.pace.others_lag).unwrap_or(-(self.config.input_delay as f32));
            let present = (end + f64::from(lag)) as u64;
            self.pace.jump(present.max(self.timeline.frame));
        }
        Ok(())
    }
}

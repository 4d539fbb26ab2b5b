//! Places an owner's writes among its calls and presses.
//!
//! What was written before one of those goes ahead of it, on the main stream. What was written after it
//! goes in the datagram of a later tick, which names what the server must wait for.

use super::{Before, Client, Deed};
use crate::{
    clock::Tick,
    protocol::{After, AnyId, LoggedSink, MAIN_STREAM, Options, Tag, write_tick},
    rpc::Snapshot,
    wire::{BitWriter, Malformed},
    world::RowPacker,
};

impl Client {
    /// What is missing of an entity is packed as it is now.
    pub(super) fn enqueue_writes(&mut self, entities: Vec<(AnyId, Snapshot)>, before: Before) {
        let world = &mut self.world;
        let packed = entities.into_iter().filter_map(|(id, fields)| {
            Some((id, world.is_at_rest().then(|| fields.complete(world, id))??))
        });
        let packed: Vec<_> = packed.collect();
        if !packed.is_empty() {
            self.enqueue(Deed::Writes(packed, before), self.pacing.view);
        }
    }

    pub(super) fn enqueue_all_writes(&mut self, before: Before) {
        let owned = self.writes.find_owned(&self.world).iter();
        let entities = owned.map(|&id| (id, Snapshot::Missing)).collect();
        self.enqueue_writes(entities, before);
    }

    pub(super) fn send_writes_reliably(
        &mut self,
        entities: Vec<(AnyId, RowPacker)>,
        before: Before,
    ) {
        let (tick, options) = (self.world.tick, self.options_for(MAIN_STREAM));
        for (id, fields) in &entities {
            // A press takes steady motion as it is on its tick, which keeps that even.
            if before == Before::Press
                && self
                    .writes
                    .only_glides(&self.world, &self.replica, *id, fields)
            {
                continue;
            }
            if let Some(write) =
                (self.writes).write(&mut self.world, &self.replica, *id, fields, true)
            {
                let header = |out: &mut BitWriter| write_header(&options, tick, out);
                self.written.push(write.len(), header).append(write);
            }
        }
        let spare = match before {
            Before::Press => std::mem::replace(&mut self.deeds.before_press, entities),
            _ => entities,
        };
        self.world
            .spare_packers
            .extend(spare.into_iter().map(|it| it.1));
        if !self.written.is_empty() {
            self.flush_calls();
            let mut sink = sink!(self);
            self.stats.bytes_sent += self.written.drain(|it| sink.send_message(MAIN_STREAM, it));
            self.deeds.last_writes = self.main_packets().end;
        }
    }

    /// Whether this frame's calls should come after its ticks, over which its writes are spread. Not if
    /// that would hold up an input, or let a write pass a call.
    pub(in crate::session::client) fn calls_follow_the_frame(&mut self) -> bool {
        self.writes.is_resampling()
            && self.deeds.waiting.iter().all(|done| match &done.deed {
                Deed::Call(_) | Deed::Bulk(_) => true,
                Deed::Input(words) => self.inputs.holds(words),
                Deed::Writes(entities, Before::Call) => (self.writes)
                    .written_since(&mut self.world, entities)
                    .is_empty(),
                Deed::InputCall(_) | Deed::Writes(..) => false,
            })
    }

    /// Runs `work` on a tick that `has_press`, with the owner's fields as they were when that was made.
    pub(in crate::session::client) fn as_pressed(
        &mut self,
        has_press: bool,
        work: impl FnOnce(&mut Self) -> Result<(), Malformed>,
    ) -> Result<(), Malformed> {
        if !has_press {
            return work(self);
        }
        let later = (self.writes).written_since(&mut self.world, &self.deeds.before_press);
        later.undo(&mut self.world, &self.deeds.before_press)?;
        work(self)?;
        later.redo(&mut self.world)
    }

    /// Sends the owner's writes for the world's tick. Those made after a call that waits here wait too,
    /// unless the calls `follow_the_frame`.
    pub(in crate::session::client) fn send_writes(
        &mut self,
        follow_the_frame: bool,
        has_press: bool,
    ) {
        let tick = self.world.tick;
        let options = Options {
            after: (self.inputs.unacked_event(tick)).map(|tick| After {
                tick,
                has_input: true,
            }),
            uncopied: self.unacked_from(self.main_packets().start),
            ..Options::default()
        };
        let first = self.deeds.waiting.front().filter(|_| !follow_the_frame);
        let held = first.map(|done| match &done.deed {
            Deed::Writes(entities, _) if !has_press => &**entities,
            _ => &[],
        });
        self.writes
            .poll(&mut self.world, &self.replica, held, |write| {
                let header = |out: &mut BitWriter| write_header(&options, tick, out);
                self.written.push(write.len(), header).append(write);
            });
        let mut sink = sink!(self);
        self.stats.bytes_sent += self.written.drain(|packet| sink.send_datagram(packet));
    }
}

fn write_header(options: &Options, tick: Tick, out: &mut BitWriter) {
    options.write(Tag::Writes, out);
    write_tick(tick, out);
}

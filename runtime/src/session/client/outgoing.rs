//! Moves the calls that a client's game has made to where they wait to be sent.
//!
//! A call that is on a provisional entity, or names one, would mean nothing to the server. It is held
//! until that entity is confirmed or rejected, and so are the later calls of its channel.

use tickwire_schema::Delivery;

use super::Client;
use crate::{
    protocol::{MAIN_STREAM, TypeRegistry},
    world::Outgoing,
};

impl Client {
    pub(super) fn collect_calls(&mut self) {
        let (view, mut outbox) = (self.pacing.view, std::mem::take(&mut self.world.outbox));
        let held = std::mem::take(&mut self.held_calls).into_iter();
        let mut blocked = 0;
        for (view, mut item) in held.chain(outbox.drain(..).map(|item| (view, item))) {
            let channel = ordered_channel(&self.world.registry, &item);
            let must_wait = match &mut item {
                Outgoing::Call(call, _) => self.world.translate_call(call),
                _ => false,
            };
            if must_wait || blocked & channel != 0 {
                blocked |= channel;
                self.held_calls.push((view, item));
            } else {
                self.queue(view, item);
            }
        }
        self.world.outbox = outbox;
    }

    /// Gives up waiting, so that the calls behind a held one are not lost when the connection closes.
    pub(super) fn release_held_calls(&mut self) {
        self.collect_calls();
        for (view, item) in std::mem::take(&mut self.held_calls) {
            self.queue(view, item);
        }
    }

    fn queue(&mut self, view: f64, item: Outgoing) {
        let registry = &self.world.registry;
        match item {
            Outgoing::Call(call, _) if call.info(registry).spec.with_input => {
                self.inputs.activate(&self.world.code);
                self.input_calls.push(view, call);
            }
            Outgoing::Call(call, _) => self.calls.push(registry, &call, None),
            Outgoing::Bulk(queued) => {
                self.calls.push_marker();
                self.outbound.push(queued);
            }
            _ => {}
        }
    }
}

/// A bit for the channel in whose order `item` travels, or none if it keeps no order.
fn ordered_channel(registry: &TypeRegistry, item: &Outgoing) -> u64 {
    match item {
        Outgoing::Call(call, _) => match call.info(registry) {
            // A shot that waited for another call would be too old to rewind to.
            info if info.spec.with_input || info.delivery == Delivery::Unreliable => 0,
            info => 1 << info.channel,
        },
        Outgoing::Bulk(_) => 1 << MAIN_STREAM,
        _ => 0,
    }
}

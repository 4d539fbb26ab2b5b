//! Moves the calls that a client's game has made to where they wait to be sent.
//!
//! A call that is on a provisional entity, or names one, would mean nothing to the server. It is held
//! until that entity is confirmed or rejected, and so are the later calls of its channel.

use tickwire_schema::Delivery;

use super::Client;
use crate::{
    protocol::{MAIN_STREAM, TypeRegistry},
    rpc::OutgoingCall,
    world::{Erased, Outgoing},
};

impl Client {
    pub(super) fn collect_calls(&mut self) {
        let (view, mut outbox) = (self.pacing.view, std::mem::take(&mut self.world.outbox));
        let held = std::mem::take(&mut self.held_calls).into_iter();
        let made = |item| match item {
            Outgoing::Other(item) => Some((view, item)),
            _ => None,
        };
        let mut blocked = 0;
        for (view, mut item) in held.chain(outbox.drain(..).filter_map(made)) {
            let channel = ordered_channel(&self.world.registry, &item);
            let must_wait = (item.downcast_mut())
                .is_some_and(|OutgoingCall(call, _)| self.world.translate_call(call));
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

    fn queue(&mut self, view: f64, item: Erased) {
        let registry = &self.world.registry;
        match item.downcast::<OutgoingCall>().map(|it| it.0) {
            Ok(call) if call.info(registry).spec.with_input => {
                self.inputs.activate(&self.world.code);
                self.input_calls.push(view, call);
            }
            Ok(call) => self.calls.push(registry, &call, None),
            Err(item) => {
                let bulk = item
                    .downcast()
                    .expect("a client orders only calls and bulk messages");
                self.calls.push_marker();
                self.outbound.push(*bulk);
            }
        }
    }
}

/// A bit for the channel in whose order a call or bulk message travels, or none if it keeps no order.
fn ordered_channel(registry: &TypeRegistry, item: &Erased) -> u64 {
    let call = item.downcast_ref::<OutgoingCall>();
    match call.map(|it| it.0.info(registry)) {
        // A shot that waited for another call would be too old to rewind to.
        Some(info) if info.spec.with_input || info.delivery == Delivery::Unreliable => 0,
        Some(info) => 1 << info.channel,
        None => 1 << MAIN_STREAM,
    }
}

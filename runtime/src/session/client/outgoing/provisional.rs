//! Takes a client's calls from its world's outbox.
//!
//! A call that is on a provisional entity, or names one, would mean nothing to the server. It is held
//! until that entity is confirmed or rejected, and so are the later calls of its channel.

use tickwire_schema::Delivery;

use super::{Before, Client, Deed};
use crate::{
    protocol::{MAIN_STREAM, Options, TypeRegistry},
    replication::Overruled,
    rpc::{OutgoingCall, WritesSoFar},
    world::{Erased, Outgoing},
};

impl Client {
    pub(in crate::session::client) fn collect_calls(&mut self) {
        let (view, mut outbox) = (self.pacing.view, std::mem::take(&mut self.world.outbox));
        let held = std::mem::take(&mut self.deeds.provisional).into_iter();
        let made = |item| match item {
            Outgoing::Other(item) => Some((view, item)),
            _ => None,
        };
        let (mut blocked, mut items) =
            (0, held.chain(outbox.drain(..).filter_map(made)).peekable());
        while let Some((view, mut item)) = items.next() {
            let registry = &self.world.registry;
            if let Some(WritesSoFar(entities)) = item.downcast_mut() {
                let call = items
                    .peek()
                    .and_then(|it| it.1.downcast_ref::<OutgoingCall>());
                let with_input = call.is_some_and(|it| it.0.info(registry).spec.with_input);
                let before = if with_input {
                    Before::InputCall
                } else {
                    Before::Call
                };
                self.enqueue_writes(std::mem::take(entities), before);
                continue;
            }
            if let Some(&Overruled(id)) = item.downcast_ref() {
                self.deeds.before_press.retain(|it| it.0 != id);
                for done in &mut self.deeds.waiting {
                    if let Deed::Writes(entities, _) = &mut done.deed {
                        entities.retain(|it| it.0 != id);
                    }
                }
                continue;
            }
            let channel = ordered_channel(registry, &item);
            let must_wait = (item.downcast_mut())
                .is_some_and(|OutgoingCall(call, _)| self.world.translate_call(call));
            if must_wait || blocked & channel != 0 {
                blocked |= channel;
                self.deeds.provisional.push((view, item));
            } else {
                self.enqueue_call(view, item);
            }
        }
        drop(items);
        self.world.outbox = outbox;
    }

    /// Gives up waiting, so that the calls behind a held one are not lost when the connection closes.
    pub(in crate::session::client) fn release_provisional_calls(&mut self) {
        self.collect_calls();
        for (view, item) in std::mem::take(&mut self.deeds.provisional) {
            self.enqueue_call(view, item);
        }
    }

    fn enqueue_call(&mut self, view: f64, item: Erased) {
        let registry = &self.world.registry;
        let deed = match item.downcast::<OutgoingCall>().map(|it| it.0) {
            Ok(call) if call.info(registry).spec.with_input => Deed::InputCall(call),
            Ok(call) if call.info(registry).delivery == Delivery::Reliable => Deed::Call(call),
            Ok(call) => return self.calls.push(registry, &call, None, &Options::default()),
            Err(item) => {
                let bulk = item.downcast();
                Deed::Bulk(*bulk.expect("a client orders only calls, writes and bulk messages"))
            }
        };
        self.enqueue(deed, view);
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

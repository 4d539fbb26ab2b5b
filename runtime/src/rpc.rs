//! Calls on the wire, and the checks that the receiver makes before it runs one.

use tickwire_schema::{Delivery, Target};

use crate::{
    clock::widen,
    protocol::{NUMBER_BITS, PeerId, Stats, TypeRegistry, bits_to_choose},
    wire::{BitReader, BitWriter, Malformed},
    world::{Call, World},
};

/// How far behind the newest datagram of calls another may be, and still be told from a duplicate.
const DUPLICATE_WINDOW: u64 = 128;

/// Writes a call. An RPC travels as the rank of its id among those of its entity type.
pub(crate) fn write(registry: &TypeRegistry, call: &Call, out: &mut BitWriter) {
    registry.write_id(call.entity, out);
    let rpcs = &registry.kind(call.entity.kind).rpcs;
    out.bits(call.rpc as u64, bits_to_choose(rpcs.len()));
    out.append(&call.encoded);
}

/// How a call travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    Stream(u8),
    Datagram,
    Input,
}

impl From<Option<u8>> for Route {
    fn from(stream: Option<u8>) -> Self {
        stream.map_or(Self::Datagram, Self::Stream)
    }
}

/// Reads a call that came by `route`.
pub(crate) fn read(
    registry: &TypeRegistry,
    from_client: bool,
    route: Route,
    input: &mut BitReader<'_>,
) -> Result<Call, Malformed> {
    let entity = registry.read_id(input)?;
    let rpcs = &registry.kind(entity.kind).rpcs;
    let rpc = input.bits(bits_to_choose(rpcs.len()))? as usize;
    let info = rpcs.get(rpc).ok_or(Malformed("an RPC does not exist"))?;
    if (info.spec.target == Target::Server) != from_client {
        return Err(Malformed("an RPC was sent in the wrong direction"));
    }
    let expected = match info.delivery {
        _ if info.spec.with_input => Route::Input,
        Delivery::Reliable => Route::Stream(info.channel),
        _ => Route::Datagram,
    };
    if route != expected {
        return Err(Malformed("an RPC came on the wrong channel"));
    }
    let mut words = Vec::new();
    for (_, form) in &info.arguments {
        form.read(None, input, registry.call_rules(from_client), &mut words)?;
    }
    Ok(Call {
        entity,
        rpc,
        words,
        encoded: BitWriter::default(),
    })
}

/// Runs a call that `sender` made, or the server if that is `None`. Counts it if it cannot run.
pub(crate) fn run(
    world: &mut World,
    call: &Call,
    sender: Option<PeerId>,
    stats: &mut Stats,
) -> Result<(), Malformed> {
    let needs_owner = sender.is_some() && call.info(&world.registry).spec.require_owner;
    if needs_owner && world.contains(call.entity) && world.owner_of(call.entity) != sender {
        stats.calls_refused += 1;
    } else if !world.run_call(call, sender)? {
        stats.calls_dropped += 1;
    }
    Ok(())
}

/// Weeds out repeated datagrams of calls, and calls that a sequenced channel has moved past.
#[derive(Debug, Default)]
pub(crate) struct Sequencer {
    newest: u64,
    /// Bit `n` is set if the datagram `n` before the newest has come.
    seen: u128,
    /// For each sequenced channel, the newest datagram that carried one of its calls.
    newest_by_channel: Vec<u64>,
}

impl Sequencer {
    pub(crate) fn after(newest: u64) -> Self {
        Self {
            newest,
            ..Self::default()
        }
    }

    /// Reads the number of a packet of calls, which only a datagram has. `None` for a repeat.
    pub(crate) fn read_number(
        &mut self,
        stream: Option<u8>,
        input: &mut BitReader<'_>,
    ) -> Result<Option<u64>, Malformed> {
        if stream.is_some() {
            return Ok(Some(0));
        }
        let number = widen(input.bits(NUMBER_BITS)?, NUMBER_BITS, self.newest);
        if number > self.newest {
            let ahead = u32::try_from(number - self.newest).unwrap_or(u32::MAX);
            (self.newest, self.seen) = (number, self.seen.checked_shl(ahead).unwrap_or(0));
        }
        let behind = self.newest - number;
        if behind >= DUPLICATE_WINDOW || self.seen >> behind & 1 == 1 {
            return Ok(None);
        }
        self.seen |= 1 << behind;
        Ok(Some(number))
    }

    /// Whether a call may run, given its packet's number. Counts one that has been overtaken.
    pub(crate) fn admit(
        &mut self,
        registry: &TypeRegistry,
        call: &Call,
        number: Option<u64>,
        stats: &mut Stats,
    ) -> bool {
        let (info, Some(number)) = (call.info(registry), number) else {
            return false;
        };
        if info.delivery != Delivery::UnreliableSequenced {
            return true;
        }
        self.newest_by_channel
            .resize(registry.protocol.channels.len(), 0);
        let newest = &mut self.newest_by_channel[usize::from(info.channel)];
        *newest = number.max(*newest);
        stats.calls_dropped += u64::from(*newest != number);
        *newest == number
    }
}

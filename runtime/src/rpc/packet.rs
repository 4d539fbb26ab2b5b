//! Calls on the wire.

use tickwire_schema::{Delivery, Target};

use super::Call;
use crate::{
    clock::Tick,
    protocol::{
        COUNT_ORDER, Causes, Options, Sequencer, Stats, TypeRegistry, bits_to_choose,
        read_whole_tick,
    },
    wire::{BitReader, BitWriter, Malformed},
};

/// Writes a call. An RPC travels as the rank of its id among those of its entity type.
pub(crate) fn write_call(registry: &TypeRegistry, call: &Call, out: &mut BitWriter) {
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
pub(crate) fn read_call(
    registry: &TypeRegistry,
    from_client: bool,
    route: Route,
    input: &mut BitReader<'_>,
) -> Result<Call, Malformed> {
    let entity = registry.read_id(input)?;
    let rpcs = &registry.kind(entity.kind).rpcs;
    let rpc = input.bits(bits_to_choose(rpcs.len()))? as usize;
    let info = rpcs.get(rpc).ok_or(Malformed("an RPC does not exist"))?;
    let is_reply = !from_client && info.reply.is_some();
    let info = registry.kind(entity.kind).rpc(rpc, is_reply);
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
        is_reply,
        follows: Vec::new(),
        words,
        encoded: BitWriter::default(),
    })
}

/// Where a call of the server's belongs on a client's timeline.
#[derive(Debug)]
pub(crate) struct CallPlace {
    pub(crate) tick: Tick,
    /// How many events went on the main stream before it.
    pub(crate) after: u64,
    pub(crate) causes: Causes,
}

/// One call of a `Calls` packet.
pub(crate) struct ReceivedCall {
    pub(crate) call: Call,
    /// The server's calls have one.
    pub(crate) place: Option<CallPlace>,
    /// `None` if its datagram has come before, and `false` if its sequenced channel has moved past it.
    pub(crate) is_current: Option<bool>,
    #[cfg_attr(
        not(feature = "cli"),
        expect(dead_code, reason = "only the command counts bits")
    )]
    pub(crate) bits: usize,
}

impl ReceivedCall {
    /// Whether it may run. Counts one that has been overtaken.
    pub(crate) fn is_admitted(&self, stats: &mut Stats) -> bool {
        stats.calls_dropped += u64::from(self.is_current == Some(false));
        self.is_current == Some(true)
    }
}

/// The parser of one direction's `Calls` packets.
#[derive(Debug, Default)]
pub(crate) struct CallReader {
    is_from_client: bool,
    sequencer: Sequencer,
    /// For each sequenced channel, the newest datagram that carried one of its calls.
    newest_by_channel: Vec<u64>,
    /// The route, number and tick of the packet that is being read.
    packet: (Option<u8>, Option<u64>, Option<Tick>),
    has_causes: bool,
}

impl CallReader {
    pub(crate) fn new(is_from_client: bool, datagram_count: u64) -> Self {
        Self {
            is_from_client,
            sequencer: Sequencer::after(datagram_count),
            ..Self::default()
        }
    }

    /// Reads a packet's header. Call [`next`](Self::next) for each of its calls.
    pub(crate) fn begin(
        &mut self,
        stream: Option<u8>,
        options: &Options,
        input: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        self.has_causes = options.has_causes;
        let number = self.sequencer.read_number(stream, input)?;
        let tick = (!self.is_from_client).then(|| read_whole_tick(input));
        self.packet = (stream, number, tick.transpose()?);
        Ok(())
    }

    pub(crate) fn next(
        &mut self,
        registry: &TypeRegistry,
        input: &mut BitReader<'_>,
    ) -> Result<Option<ReceivedCall>, Malformed> {
        if !input.bit()? {
            return Ok(None);
        }
        let (stream, number, tick) = self.packet;
        let mut place = None;
        if let Some(tick) = tick {
            let after = input.golomb(COUNT_ORDER)?;
            let causes = self
                .has_causes
                .then(|| Causes::read(registry, tick, after, input));
            let causes = causes.transpose()?.unwrap_or_default();
            place = Some(CallPlace {
                tick,
                after,
                causes,
            });
        }
        let before = input.remaining();
        let call = read_call(registry, self.is_from_client, stream.into(), input)?;
        let info = call.info(registry);
        let is_current = number.map(|number| {
            self.newest_by_channel
                .resize(registry.protocol.channels.len(), 0);
            let newest = &mut self.newest_by_channel[usize::from(info.channel)];
            *newest = number.max(*newest);
            info.delivery != Delivery::UnreliableSequenced || *newest == number
        });
        let bits = before - input.remaining();
        Ok(Some(ReceivedCall {
            call,
            place,
            is_current,
            bits,
        }))
    }
}

//! A game's protocol, compiled: the layout of each type's rows and of each call's arguments.

use tickwire_schema::{Audience, Delivery, Limits, Protocol, Rpc, Shape, Target};

use super::{
    AnyId, FieldEntry, Layout, MAIN_STREAM, MAX_ENTITIES, PROTOCOL_VERSION, RowRef, Sites, Timing,
};
use crate::{
    clock::Rate,
    wire::{BitReader, BitWriter, Form, IdType, Malformed, Rules, ValueLimits},
};

/// The Exp-Golomb order of an entity's index.
const INDEX_ORDER: u32 = 4;

/// The type registry: every entity type and RPC of a game, by number. A session's worlds share one.
pub(crate) struct TypeRegistry {
    pub(crate) protocol: Protocol,
    /// The version of the packets. Only a capture's is ever an earlier one.
    pub(crate) version: u16,
    /// The rates in use. Those in `protocol` are only the defaults.
    pub(crate) timing: Timing,
    pub(crate) rate: Rate,
    /// Ticks from one sending of state to the next.
    pub(crate) send_interval: u64,
    pub(crate) input: Form,
    /// Whether any entity type has a predicted field or step.
    pub(crate) predicts: bool,
    /// Whether any RPC is `with_input`.
    pub(crate) has_input_calls: bool,
    /// Whether any entity type has a field that its owner writes, or one with an `interval`.
    pub(crate) has_writes: bool,
    pub(crate) has_intervals: bool,
    /// Whether any of the server's RPCs is on another channel than `Reliable`.
    pub(crate) has_side_calls: bool,
    pub(crate) kinds: Vec<EntityType>,
    /// Empty where there is only the protocol, as for a capture.
    pub(crate) sites: Sites,
}

impl TypeRegistry {
    /// `options` has an entry for each of the protocol's entity types.
    pub(crate) fn new(protocol: Protocol, options: Vec<TypeOptions>, timing: Timing) -> Self {
        let kinds: Vec<_> = (protocol.entities.iter().zip(options))
            .map(|(entity, options)| EntityType::new(&protocol, entity, options, timing))
            .collect();
        let fields = || kinds.iter().flat_map(|kind| &kind.view(true).fields);
        let rpcs = || kinds.iter().flat_map(|kind| &kind.rpcs);
        Self {
            version: PROTOCOL_VERSION,
            timing,
            rate: Rate(timing.tick_rate),
            send_interval: timing.send_interval(),
            input: Form::new(&protocol.input, &protocol.types),
            predicts: kinds.iter().any(|kind| kind.is_predicted),
            has_input_calls: rpcs().any(|rpc| rpc.spec.with_input),
            has_writes: fields().any(|field| field.is_written),
            has_intervals: fields().any(|field| field.interval > 0),
            has_side_calls: rpcs()
                .any(|rpc| rpc.spec.target != Target::Server && rpc.channel != MAIN_STREAM),
            protocol,
            kinds,
            sites: Sites::default(),
        }
    }

    /// The timing, if a peer that has only the schema must be told of it.
    pub(crate) fn own_timing(&self) -> Option<Timing> {
        Some(self.timing).filter(|&it| it != Timing::of(&self.protocol))
    }

    pub(crate) fn kind(&self, kind: u16) -> &EntityType {
        &self.kinds[usize::from(kind)]
    }

    /// Whether the server may rewind, so that inputs must say what the player saw.
    pub(crate) fn stamps_views(&self) -> bool {
        self.predicts || self.has_input_calls
    }

    /// The rules for a replicated field.
    pub(crate) fn field_rules(&self) -> Rules {
        let limits = self.protocol.limits;
        rules(limits.field_bytes, limits, false)
    }

    /// The rules for an argument or an input. Only the server may send non-finite numbers.
    pub(crate) fn call_rules(&self, from_client: bool) -> Rules {
        let limits = self.protocol.limits;
        rules(limits.rpc_bytes, limits, from_client)
    }

    /// Takes one value from the front of `words`, and adds the entities that it names to `ids`.
    pub(crate) fn find_ids(&self, form: &Form, words: &mut &[u32], ids: &mut Vec<AnyId>) {
        let entities = &self.protocol.entities;
        form.each_id(words, |entity, [index, generation]| {
            let kind = match entity {
                IdType::Named(name) => entities.iter().position(|it| it.name == name),
                IdType::Kind(kind) => Some(kind as usize).filter(|&it| it < entities.len()),
            };
            ids.extend(kind.map(|kind| AnyId {
                kind: kind as u16,
                index,
                generation,
            }));
        });
    }

    /// Adds the entities that these `fields` of a row name to `ids`.
    pub(crate) fn find_ids_in<'a>(
        &self,
        (layout, row): (&Layout, RowRef<'_>),
        fields: impl IntoIterator<Item = &'a usize>,
        ids: &mut Vec<AnyId>,
    ) {
        for &field in fields {
            let words = &mut layout.field(row, field);
            self.find_ids(&layout.fields[field].form, words, ids);
        }
    }

    pub(crate) fn write_kind(&self, kind: u16, out: &mut BitWriter) {
        out.bits(kind.into(), bits_to_choose(self.kinds.len()));
    }

    pub(crate) fn read_kind(&self, input: &mut BitReader<'_>) -> Result<u16, Malformed> {
        let kind = input.bits(bits_to_choose(self.kinds.len()))?;
        if kind >= self.kinds.len() as u64 {
            return Err(Malformed("an entity type does not exist"));
        }
        Ok(kind as u16)
    }

    pub(crate) fn write_id(&self, id: AnyId, out: &mut BitWriter) {
        self.write_kind(id.kind, out);
        out.golomb(id.index.into(), INDEX_ORDER);
        out.golomb(id.generation.into(), 1);
    }

    pub(crate) fn read_id(&self, input: &mut BitReader<'_>) -> Result<AnyId, Malformed> {
        Ok(AnyId {
            kind: self.read_kind(input)?,
            index: input.golomb_u32(INDEX_ORDER)?,
            generation: input.golomb_u32(1)?,
        })
    }

    /// Reads the id of one of the server's entities, which a client is about to make room for.
    pub(crate) fn read_server_id(&self, input: &mut BitReader<'_>) -> Result<AnyId, Malformed> {
        let id = self.read_id(input)?;
        if id.index as usize >= MAX_ENTITIES || id.generation == 0 {
            return Err(Malformed("an entity's id is out of range"));
        }
        Ok(id)
    }
}

pub(crate) fn rules(bytes: usize, limits: Limits, finite: bool) -> Rules {
    let depth = limits.depth;
    Rules {
        limits: ValueLimits { bytes, depth },
        finite,
    }
}

/// The width of a number that picks one of `count` things.
pub(crate) fn bits_to_choose(count: usize) -> u32 {
    count.next_power_of_two().trailing_zeros()
}

/// An entity type.
pub(crate) struct EntityType {
    pub(crate) name: &'static str,
    /// Whether it has a predicted field.
    pub(crate) is_predicted: bool,
    pub(crate) has_step: bool,
    pub(crate) is_always_relevant: bool,
    /// Whether its struct has a `visible_if`.
    pub(crate) is_conditional: bool,
    pub(crate) priority: f32,
    pub(crate) observer_view: Layout,
    /// What the owner is sent, where that differs from what observers are.
    pub(crate) owner_view: Option<Layout>,
    /// In the order of their ids.
    pub(crate) rpcs: Vec<RpcInfo>,
}

impl EntityType {
    fn new(
        protocol: &Protocol,
        entity: &tickwire_schema::EntityType,
        options: TypeOptions,
        timing: Timing,
    ) -> Self {
        let (fields, has_step) = (&entity.fields, entity.has_step);
        let layout = |audience| Layout::new(&options.fields, audience, protocol, timing);
        let is_predicted = has_step || fields.iter().any(|it| it.predicted.is_some());
        let has_owner_view = is_predicted
            || (fields.iter()).any(|it| it.audience == Audience::Owner || it.is_owner_written);
        let rpcs = entity.rpcs.iter().map(|rpc| RpcInfo::new(protocol, rpc));
        Self {
            name: options.name,
            is_predicted,
            has_step,
            is_always_relevant: options.is_always_relevant,
            is_conditional: options.is_conditional,
            priority: options.priority,
            observer_view: layout(Audience::Observers),
            owner_view: has_owner_view.then(|| layout(Audience::Owner)),
            rpcs: rpcs.collect(),
        }
    }

    /// The count of teleports to pack, if the type has a field for it.
    pub(crate) fn teleports(&self, count: u32) -> Option<u32> {
        self.observer_view.teleports.map(|_| count)
    }

    /// An RPC, or the reply to it.
    pub(crate) fn rpc(&self, index: usize, is_reply: bool) -> &RpcInfo {
        let info = &self.rpcs[index];
        info.reply.as_deref().filter(|_| is_reply).unwrap_or(info)
    }

    pub(crate) fn view(&self, as_owner: bool) -> &Layout {
        (self.owner_view.as_ref().filter(|_| as_owner)).unwrap_or(&self.observer_view)
    }
}

/// An RPC, with the forms of its arguments.
pub(crate) struct RpcInfo {
    pub(crate) spec: Rpc,
    /// The channel's position in the protocol. A reliable channel uses the stream of this number.
    pub(crate) channel: u8,
    pub(crate) delivery: Delivery,
    pub(crate) arguments: Vec<(String, Form)>,
    /// If it returns a value: the call that takes that back. Its own last argument is then the number
    /// of the request.
    pub(crate) reply: Option<Box<RpcInfo>>,
}

impl RpcInfo {
    fn new(protocol: &Protocol, rpc: &Rpc) -> Self {
        let channel = (protocol.channels.iter())
            .position(|it| it.name == rpc.channel)
            .expect("the macro, and the reader of a lock file, check that the channel exists");
        let mut spec = rpc.clone();
        let reply = spec.reply.take().map(|value| {
            let request = ("(request)".to_owned(), Shape::Unsigned(32));
            spec.arguments.push(request.clone());
            let failure = ("(failure)".to_owned(), Shape::Unsigned(8));
            let value = ("(reply)".to_owned(), Shape::Option(Box::new(value)));
            let reply = Rpc {
                target: Target::Peers,
                with_input: false,
                channel: protocol.channels[usize::from(MAIN_STREAM)].name.clone(),
                arguments: vec![request, failure, value],
                ..spec.clone()
            };
            Box::new(Self::new(protocol, &reply))
        });
        let arguments = spec.arguments.iter();
        Self {
            channel: channel as u8,
            delivery: protocol.channels[channel].delivery,
            arguments: arguments
                .map(|(name, shape)| (name.clone(), Form::new(shape, &protocol.types)))
                .collect(),
            spec,
            reply,
        }
    }
}

/// What only a type's code says of it. A capture, which has just the protocol, decodes without it.
#[derive(Default)]
pub(crate) struct TypeOptions {
    pub(crate) name: &'static str,
    pub(crate) is_always_relevant: bool,
    /// Whether its struct has a `visible_if`.
    pub(crate) is_conditional: bool,
    pub(crate) priority: f32,
    pub(crate) fields: Vec<FieldEntry>,
}

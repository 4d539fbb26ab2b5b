//! The sending half of an RPC: checks a call, and leaves it in the outbox.

use rustc_hash::FxHashMap;
use tickwire_schema::{Delivery, Target};

use super::{Call, OutgoingCall, OwnCalls, Recipients};
use crate::{
    protocol::{AnyId, PeerId, SLOTS, each_slot},
    wire::BitWriter,
    world::{Checks, Cx, Entity, Outgoing, RowPacker, ServerCx, Warning, World, check_value},
};

/// The most that the arguments of an unreliable call may take, so that it fits one datagram.
const MAX_UNRELIABLE_BYTES: usize = 1000;

/// The same for a `with_input` call, which shares its datagram with inputs.
pub(crate) const MAX_INPUT_CALL_BYTES: usize = 128;

/// In a client's outbox: the entities that it may have written to since its last call, as they were
/// when it made the next. One whose handler was further up the stack could not be packed.
pub(crate) struct WritesSoFar(pub(crate) Vec<(AnyId, Option<RowPacker>)>);

/// On the server: the entities that have fields for their owner alone, as they were at the last call
/// that each owner is to be sent. The entity may have changed hands by the time that the call is.
#[derive(Default)]
pub(crate) struct OwnersViews(pub(crate) FxHashMap<(AnyId, PeerId), RowPacker>);

/// What the output for an `impl` block asks of its type.
///
/// Generated code reaches all of these as `<Type as Networked>::..`. So for a type that is no entity
/// the errors are all the same, and the compiler shows one. `Entity` as a supertrait would make them
/// differ.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an entity of any game",
    note = "put `#[net_entity]` on its struct, and add it to `entities` in the schema file"
)]
pub trait Networked: Sized {
    /// The checks of a method against the struct and the schema file.
    const CHECK: Checks;

    /// Sends an RPC with `to = Server`.
    fn call_server(&self, cx: &mut Cx<'_, Self>, rpc: u32, arguments: impl FnOnce(&mut RowPacker));

    /// Sends an RPC with `to = Observers` or `to = Owner`.
    fn call_clients(
        &self,
        cx: &mut ServerCx<'_, Self>,
        rpc: u32,
        arguments: impl FnOnce(&mut RowPacker),
    );

    /// Sends an RPC with `to = Peers`.
    fn call_peers(
        &self,
        cx: &mut ServerCx<'_, Self>,
        rpc: u32,
        peers: impl IntoIterator<Item = PeerId>,
        arguments: impl FnOnce(&mut RowPacker),
    );
}

#[diagnostic::do_not_recommend]
impl<T: Entity> Networked for T {
    const CHECK: Checks = Checks::of::<Self>();

    fn call_server(&self, cx: &mut Cx<'_, Self>, rpc: u32, arguments: impl FnOnce(&mut RowPacker)) {
        if let Some(call) = prepare(cx, self, rpc, arguments) {
            let info = call.info(&cx.world.registry);
            let keeps_order = info.spec.with_input || info.delivery == Delivery::Reliable;
            if keeps_order && cx.world.registry.has_writes && !cx.world.is_server() {
                cx.world.note_writes(self, call.entity);
            }
            cx.world.send_to_server(call);
        }
    }

    fn call_clients(
        &self,
        cx: &mut ServerCx<'_, Self>,
        rpc: u32,
        arguments: impl FnOnce(&mut RowPacker),
    ) {
        if let Some(call) = prepare(cx, self, rpc, arguments) {
            cx.world.send_to_clients(self, call, None);
        }
    }

    fn call_peers(
        &self,
        cx: &mut ServerCx<'_, Self>,
        rpc: u32,
        peers: impl IntoIterator<Item = PeerId>,
        arguments: impl FnOnce(&mut RowPacker),
    ) {
        if let Some(call) = prepare(cx, self, rpc, arguments) {
            let peers = peers.into_iter().collect();
            cx.world.send_to_clients(self, call, Some(peers));
        }
    }
}

fn prepare<T: Entity>(
    cx: &mut Cx<'_, T>,
    entity: &T,
    rpc: u32,
    arguments: impl FnOnce(&mut RowPacker),
) -> Option<Call> {
    if cx.world.handlers.is_replaying {
        return None;
    }
    let mut packed = RowPacker::new(cx.world.registry.call_rules(false).limits);
    arguments(&mut packed);
    let (id, is_running) = (cx.id().into(), cx.is_running(entity));
    let call = cx.world.check_call(id, is_running, rpc, &packed);
    call.map_err(|warning| cx.world.warn(warning)).ok()
}

impl World {
    fn check_call(
        &mut self,
        entity: AnyId,
        is_running: bool,
        id: u32,
        packed: &RowPacker,
    ) -> Result<Call, Warning> {
        let registry = self.registry.clone();
        let kind = registry.kind(entity.kind);
        let rpc = (kind.rpcs.binary_search_by_key(&id, |rpc| rpc.spec.id))
            .expect("a stub and its entry in the method table are generated together");
        let info = &kind.rpcs[rpc];
        let method = || format!("{}.{}", kind.name, info.spec.name);
        if !is_running {
            return Err(Warning::WrongContext { item: method() });
        }

        let mut rules = registry.call_rules(!self.is_server());
        if info.spec.with_input {
            rules.limits.bytes = rules.limits.bytes.min(MAX_INPUT_CALL_BYTES);
        } else if info.delivery != Delivery::Reliable {
            rules.limits.bytes = rules.limits.bytes.min(MAX_UNRELIABLE_BYTES);
        }
        let mut encoded = BitWriter::default();
        for (index, (name, form)) in info.arguments.iter().enumerate() {
            let item = || format!("{}({name})", method());
            check_value(self, packed, index, form, rules, item)?;
            form.write(packed.words_of(index), None, &mut encoded);
        }
        let bytes = encoded.len().div_ceil(8);
        if bytes > rules.limits.bytes {
            let (item, limit) = (method(), rules.limits.bytes);
            return Err(Warning::TooLarge { item, bytes, limit });
        }
        Ok(Call {
            entity,
            rpc,
            words: packed.words().to_vec(),
            encoded,
        })
    }

    /// Puts the owner's writes in the outbox, ahead of a call that the `running` entity is making.
    fn note_writes<T: Entity>(&mut self, running: &T, running_id: AnyId) {
        let (code, mut touched, mut writes) = (self.code.clone(), Vec::new(), Vec::new());
        let kinds = (0..).zip(&code.registry.kinds);
        for (kind, info) in kinds.filter(|(_, it)| !it.view(true).written.is_empty()) {
            self.table_mut(kind).take_touched(&mut touched);
            let slots = |&(block, slots)| each_slot(slots).map(move |slot| block * SLOTS + slot);
            for slot in touched.iter().flat_map(slots) {
                let entry = &self.table(kind).slots[slot];
                let (id, teleports) = (entry.id, entry.teleports);
                if !self.owns(id) {
                    continue;
                }
                if !code.vtable(kind).is_busy(self.table(kind), slot) {
                    writes.push((id, Some(self.packed_exactly(kind, slot))));
                    continue;
                }
                // Its handler may write again after the call.
                self.table_mut(kind).touch(slot);
                let fields = (id == running_id).then(|| {
                    let mut fields = self.take_packer();
                    fields.pack_entity(running, true, info.teleports(teleports));
                    self.translate_row(kind, true, &mut fields);
                    fields
                });
                writes.push((id, fields));
            }
        }
        if !writes.is_empty() {
            self.outbox.push(Outgoing::other(WritesSoFar(writes)));
        }
    }

    fn send_to_server(&mut self, call: Call) {
        let spec = &call.info(&self.registry).spec;
        if self.is_server() {
            let cause = self.panics.cause;
            self.state_mut::<OwnCalls>().0.push((call, cause));
        } else if spec.require_owner && !self.owns(call.entity) {
            let entity = self.registry.kind(call.entity.kind).name;
            let item = format!("{entity}.{}", spec.name);
            self.warn(Warning::NotOwner { item });
        } else {
            self.outbox
                .push(Outgoing::other(OutgoingCall(call, Recipients::Server)));
        }
    }

    fn send_to_clients(&mut self, running: &impl Entity, call: Call, named: Option<Vec<PeerId>>) {
        let spec = &call.info(&self.registry).spec;
        let owner = self.owner_of(call.entity);
        let except = owner.filter(|_| spec.exclude_owner);
        let recipients = match (named, self.peers.keys().next_back()) {
            (_, None) => return,
            (Some(mut peers), _) => {
                peers.retain(|&peer| Some(peer) != except);
                Recipients::Named(peers)
            }
            _ if spec.target == Target::Owner => Recipients::Named(owner.into_iter().collect()),
            (None, Some(&newest)) => Recipients::Roster { newest, except },
        };
        let fields = &self.registry.kind(call.entity.kind).view(true).fields;
        if let Some(owner) = owner.filter(|&it| recipients.include(it))
            && fields.iter().any(|it| it.default.is_some())
        {
            let mut view = self.take_packer();
            view.pack_entity(running, true, None);
            let views = &mut self.state_mut::<OwnersViews>().0;
            let older = views.insert((call.entity, owner), view);
            self.spare_packers.extend(older);
        }
        self.outbox
            .push(Outgoing::other(OutgoingCall(call, recipients)));
    }
}

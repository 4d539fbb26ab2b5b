//! The sending half of an RPC: checks a call, and leaves it in the outbox.

use rustc_hash::FxHashMap;
use tickwire_schema::{Delivery, Target};

use super::{Call, NoReply, OutgoingCall, OwnCalls, Pending, Recipients, pending::Unpack, replies};
use crate::{
    protocol::{AnyId, PeerId, SLOTS, Site, each_slot},
    wire::{BitWriter, Plain},
    world::{
        Checks, Cx, Fields, Networked, Outgoing, RowPacker, ServerCx, Warning, World, check_value,
    },
};

/// The most that the arguments of an unreliable call may take, so that it fits one datagram.
const MAX_UNRELIABLE_BYTES: usize = 1000;

/// The same for a `with_input` call, which shares its datagram with inputs.
pub(crate) const MAX_INPUT_CALL_BYTES: usize = 128;

/// The fields of the running entity, or of its part that is making a call, and the position of the first.
pub(crate) struct Running(usize, RowPacker);

impl Running {
    /// Puts them over those of the `whole` entity, as it was packed once its handler had returned.
    pub(crate) fn over(&self, mut whole: RowPacker) -> RowPacker {
        if !(whole.is_refused() || self.1.is_refused()) {
            (0..self.1.field_count())
                .for_each(|it| whole.replace_field(self.0 + it, self.1.words_of(it)));
        }
        whole
    }
}

/// An entity as it was when a call was made.
pub(crate) enum Snapshot {
    Whole(RowPacker),
    Part(Running),
    /// Its handler was further up the stack.
    Missing,
}

impl Snapshot {
    /// Takes what is missing from the entity as it is now, while no handler runs.
    pub(crate) fn complete(self, world: &mut World, id: AnyId) -> Option<RowPacker> {
        let slot = world.find(id)?;
        Some(match self {
            Self::Whole(fields) => fields,
            Self::Missing => world.packed_exactly(id.kind, slot),
            Self::Part(part) => {
                let mut fields = part.over(world.packed_exactly(id.kind, slot));
                world.translate_row(id.kind, true, &mut fields);
                fields
            }
        })
    }
}

/// In a client's outbox: the entities that it may have written to since its last call.
pub(crate) struct WritesSoFar(pub(crate) Vec<(AnyId, Snapshot)>);

/// On the server: the entities that have fields for their owner alone, as they were at the last call
/// that each owner is to be sent, or else the part of them that made it. The entity may have changed hands by the time that the call is.
#[derive(Default)]
pub(crate) struct OwnersViews(pub(crate) FxHashMap<(AnyId, PeerId), Vec<(Site, RowPacker)>>);

/// What the output for an `impl` block asks of its type.
///
/// Generated code reaches all of these as `<Type as Annotated>::..`. So for a type that is no entity
/// the errors are all the same, and the compiler shows one. `Networked` as a supertrait would make them
/// differ.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an entity of any game",
    note = "put `#[net_entity]` on its struct, and add it to `entities` in the schema file",
    note = "in a crate that knows no game, write `#[net_entity(library)]`; for a part, `#[net_part]`"
)]
pub trait Annotated: Sized {
    /// The checks of a method against the struct and the schema file.
    const CHECK: Checks;

    /// Sends an RPC with `to = Server`.
    fn call_server(&self, cx: &mut Cx<'_, Self>, rpc: u32, arguments: impl FnOnce(&mut RowPacker));

    /// Sends one that returns a value.
    fn request<R: Send + 'static>(
        &self,
        cx: &mut Cx<'_, Self>,
        rpc: u32,
        arguments: impl FnOnce(&mut RowPacker),
        unpack: Unpack<R>,
    ) -> Pending<R>;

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
impl<T: Networked> Annotated for T {
    const CHECK: Checks = Checks::of::<Self>();

    fn call_server(&self, cx: &mut Cx<'_, Self>, rpc: u32, arguments: impl FnOnce(&mut RowPacker)) {
        if let Some((call, site)) = prepare(cx, self, rpc, arguments) {
            cx.world.send_to_server(Some((self, site)), call);
        }
    }

    fn request<R: Send + 'static>(
        &self,
        cx: &mut Cx<'_, Self>,
        rpc: u32,
        arguments: impl FnOnce(&mut RowPacker),
        unpack: Unpack<R>,
    ) -> Pending<R> {
        let sent = replies::next_request(cx.world).and_then(|number| {
            let numbered = |packed: &mut RowPacker| {
                arguments(packed);
                packed.field(&number, &Plain);
            };
            let (call, site) = prepare(cx, self, rpc, numbered).ok_or(NoReply::NotSent)?;
            cx.world.send_request(Some((self, site)), call, unpack)
        });
        sent.unwrap_or_else(Pending::failed)
    }

    fn call_clients(
        &self,
        cx: &mut ServerCx<'_, Self>,
        rpc: u32,
        arguments: impl FnOnce(&mut RowPacker),
    ) {
        if let Some((call, site)) = prepare(cx, self, rpc, arguments) {
            cx.world.send_to_clients((self, site), call, None);
        }
    }

    fn call_peers(
        &self,
        cx: &mut ServerCx<'_, Self>,
        rpc: u32,
        peers: impl IntoIterator<Item = PeerId>,
        arguments: impl FnOnce(&mut RowPacker),
    ) {
        if let Some((call, site)) = prepare(cx, self, rpc, arguments) {
            let peers = peers.into_iter().collect();
            cx.world.send_to_clients((self, site), call, Some(peers));
        }
    }
}

fn prepare<T: Networked>(
    cx: &mut Cx<'_, T>,
    value: &T,
    rpc: u32,
    arguments: impl FnOnce(&mut RowPacker),
) -> Option<(Call, Site)> {
    if cx.world.handlers.are_muted() {
        return None;
    }
    let mut packed = RowPacker::new(cx.world.registry.call_rules(false).limits);
    arguments(&mut packed);
    let (id, is_running) = (cx.id(), cx.is_running(value));
    let sites = &cx.world.registry.sites;
    // A part that is not in the running entity is named by the first place that its type has.
    let site = cx
        .world
        .registry
        .site_of(id)
        .or(sites.of::<T>().first())
        .copied();
    let call = match site {
        Some(site) => cx
            .world
            .check_call((id.into(), site), is_running, rpc, &packed),
        None => Err(Warning::WrongContext {
            item: T::NAME.to_owned(),
        }),
    };
    call.map_err(|warning| cx.world.warn(warning))
        .ok()
        .zip(site)
}

impl World {
    fn check_call(
        &mut self,
        (entity, site): (AnyId, Site),
        is_running: bool,
        id: u32,
        packed: &RowPacker,
    ) -> Result<Call, Warning> {
        let kind = self.registry.kind(site.kind);
        let rpc = (kind
            .rpcs
            .binary_search_by_key(&(id ^ site.salt), |rpc| rpc.spec.id))
        .expect("a stub and its entry in the method table are generated together");
        if !is_running {
            let item = format!("{}.{}", kind.name, kind.rpcs[rpc].spec.name);
            return Err(Warning::WrongContext { item });
        }
        self.check_arguments(entity, (rpc, false), packed)
    }

    /// Makes a call of an RPC, or of its reply, if these arguments break no limit.
    pub(crate) fn check_arguments(
        &mut self,
        entity: AnyId,
        (rpc, is_reply): (usize, bool),
        packed: &RowPacker,
    ) -> Result<Call, Warning> {
        let registry = self.registry.clone();
        let kind = registry.kind(entity.kind);
        let info = kind.rpc(rpc, is_reply);
        let method = || format!("{}.{}", kind.name, info.spec.name);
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
            is_reply,
            follows: Vec::new(),
            words: packed.words().to_vec(),
            encoded,
        })
    }

    /// Puts the owner's writes in the outbox, ahead of a call that the `running` entity or part is making.
    fn note_writes(&mut self, running: Option<(&impl Fields, Site)>, running_id: AnyId) {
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
                    writes.push((id, Snapshot::Whole(self.packed_exactly(kind, slot))));
                    continue;
                }
                // Its handler may write again after the call.
                self.table_mut(kind).touch(slot);
                let snapshot = match running.filter(|_| id == running_id) {
                    None => Snapshot::Missing,
                    Some((running, Site { part: 0, .. })) => {
                        let mut fields =
                            self.packed_value(kind, running, info.teleports(teleports));
                        self.translate_row(kind, true, &mut fields);
                        Snapshot::Whole(fields)
                    }
                    Some((running, site)) => Snapshot::Part(Running(
                        site.first_field,
                        self.packed_value(kind, running, None),
                    )),
                };
                writes.push((id, snapshot));
            }
        }
        if writes.iter().any(|it| !matches!(it.1, Snapshot::Whole(_))) {
            self.defer(Self::complete_snapshots);
        }
        if !writes.is_empty() {
            self.outbox.push(Outgoing::other(WritesSoFar(writes)));
        }
    }

    /// It runs as soon as the handlers have returned, before a later one can write.
    fn complete_snapshots(&mut self) {
        let mut outbox = std::mem::take(&mut self.outbox);
        for WritesSoFar(writes) in outbox.iter_mut().filter_map(Outgoing::downcast_mut) {
            let whole =
                |(id, it): (_, Snapshot)| Some((id, Snapshot::Whole(it.complete(self, id)?)));
            *writes = writes.drain(..).filter_map(whole).collect();
        }
        self.outbox = outbox;
    }

    /// Sends a call whose last argument is the [`next_request`](replies::next_request).
    pub(crate) fn send_request<R: Send + 'static>(
        &mut self,
        running: Option<(&impl Fields, Site)>,
        call: Call,
        unpack: Unpack<R>,
    ) -> Result<Pending<R>, NoReply> {
        let with_input = call.info(&self.registry).spec.with_input;
        if !self.send_to_server(running, call) {
            return Err(NoReply::Refused);
        }
        let (resolver, pending) = Pending::channel(unpack);
        replies::wait(self, resolver, with_input);
        Ok(pending)
    }

    /// Sends a call that is made by the `running` entity or part, or else from the main loop. Returns
    /// `false` if the server would refuse it.
    pub(crate) fn send_to_server(
        &mut self,
        running: Option<(&impl Fields, Site)>,
        call: Call,
    ) -> bool {
        let info = call.info(&self.registry);
        if self.is_server() {
            let cause = self.panics.cause;
            self.state_mut::<OwnCalls>().0.push((call, cause));
            return true;
        }
        if info.spec.require_owner && !self.owns(call.entity) {
            let entity = self.registry.kind(call.entity.kind).name;
            let item = format!("{entity}.{}", info.spec.name);
            self.warn(Warning::NotOwner { item });
            return false;
        }
        if self.registry.has_writes && (info.spec.with_input || info.delivery == Delivery::Reliable)
        {
            self.note_writes(running, call.entity);
        }
        self.outbox
            .push(Outgoing::other(OutgoingCall(call, Recipients::Server)));
        true
    }

    fn send_to_clients(
        &mut self,
        (running, site): (&impl Fields, Site),
        call: Call,
        named: Option<Vec<PeerId>>,
    ) {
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
            let view = self.packed_value(call.entity.kind, running, None);
            let views = self
                .state_mut::<OwnersViews>()
                .0
                .entry((call.entity, owner))
                .or_default();
            let older = views.extract_if(.., |it| it.0.part == site.part).next();
            views.push((site, view));
            self.spare_packers.extend(older.map(|it| it.1));
        }
        self.outbox
            .push(Outgoing::other(OutgoingCall(call, recipients)));
    }
}

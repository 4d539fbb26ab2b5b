//! The sending half of an RPC: checks a call, and leaves it in the outbox.

use tickwire_schema::{Delivery, Target};

use super::{Call, OutgoingCall, OwnCalls, Recipients};
use crate::{
    protocol::{AnyId, PeerId},
    wire::{BitWriter, Violation},
    world::{Cx, Entity, Outgoing, RowPacker, ServerCx, Warning, World, check_value},
};

/// The most that the arguments of an unreliable call may take, so that it fits one datagram.
const MAX_UNRELIABLE_BYTES: usize = 1000;

/// The same for a `with_input` call, which shares its datagram with inputs.
pub(crate) const MAX_INPUT_CALL_BYTES: usize = 128;

/// Sends an RPC with `to = Server`.
pub(super) fn call_server<T: Entity>(
    cx: &mut Cx<'_, T>,
    entity: &T,
    rpc: u32,
    arguments: impl FnOnce(&mut RowPacker),
) {
    let Some(call) = prepare(cx, entity, rpc, arguments) else {
        return;
    };
    let world = &mut *cx.world;
    let spec = &call.info(&world.registry).spec;
    if world.is_server() {
        let cause = world.panics.cause;
        world.state_mut::<OwnCalls>().0.push((call, cause));
    } else if spec.require_owner && !world.is_owner(world.owner_of(call.entity)) {
        let item = format!("{}.{}", T::NAME, spec.name);
        world.warn(Warning::NotOwner { item });
    } else {
        world.outbox.push(Outgoing::Other(Box::new(OutgoingCall(
            call,
            Recipients::Server,
        ))));
    }
}

/// Sends an RPC with `to = Observers` or `to = Owner`.
pub(super) fn call_clients<T: Entity>(
    cx: &mut ServerCx<'_, T>,
    entity: &T,
    rpc: u32,
    arguments: impl FnOnce(&mut RowPacker),
) {
    if let Some(call) = prepare(cx, entity, rpc, arguments) {
        cx.0.world.send_to_clients(call, None);
    }
}

/// Sends an RPC with `to = Peers`.
pub(super) fn call_peers<T: Entity>(
    cx: &mut ServerCx<'_, T>,
    entity: &T,
    rpc: u32,
    peers: impl IntoIterator<Item = PeerId>,
    arguments: impl FnOnce(&mut RowPacker),
) {
    if let Some(call) = prepare(cx, entity, rpc, arguments) {
        cx.0.world
            .send_to_clients(call, Some(peers.into_iter().collect()));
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
            check_value(self, packed, index, form, rules, || {
                format!("{}({name})", method())
            })?;
            form.write(packed.words_of(index), None, &mut encoded);
        }
        let bytes = encoded.len().div_ceil(8);
        if bytes > rules.limits.bytes {
            return Err(Warning::refused(
                method(),
                Violation::TooLarge { bytes },
                rules,
            ));
        }
        Ok(Call {
            entity,
            rpc,
            words: packed.words().to_vec(),
            encoded,
        })
    }

    fn send_to_clients(&mut self, call: Call, named: Option<Vec<PeerId>>) {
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
        self.outbox
            .push(Outgoing::Other(Box::new(OutgoingCall(call, recipients))));
    }
}

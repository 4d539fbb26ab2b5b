//! Remote procedure calls: from the stub that a macro writes, over the wire, to the method's body.

mod batches;
mod packet;
mod pending;
mod replies;
mod stub;

#[cfg(feature = "cli")]
pub(crate) use self::packet::ReceivedCall;
pub(crate) use self::{
    batches::CallBatches,
    packet::{CallPlace, CallReader, Route, read_call, write_call},
    replies::{expire, give_up, install, interrupt, next_request},
    stub::{MAX_INPUT_CALL_BYTES, OwnersViews, Snapshot, WritesSoFar},
};
pub use self::{
    pending::{NoReply, Pending},
    stub::Annotated,
};
use crate::{
    protocol::{AnyId, PeerId, RpcInfo, Stats, TypeRegistry},
    wire::{BitWriter, Malformed, Unpacker},
    world::{Arguments, RowPacker, World},
};

/// One call of an RPC.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub(crate) entity: AnyId,
    /// The RPC's position among those of its entity type.
    pub(crate) rpc: usize,
    /// Whether it is the reply to a call of that RPC. It needs no entity then.
    pub(crate) is_reply: bool,
    /// For a reply on its way out: the entities that the handler reached.
    pub(crate) follows: Vec<AnyId>,
    /// The packed arguments, end to end.
    pub(crate) words: Vec<u32>,
    /// The encoded arguments of a call that is on its way out.
    pub(crate) encoded: BitWriter,
}

impl Call {
    /// One that another server had, and did not run.
    pub(crate) fn stored(entity: AnyId, rpc: usize, words: Vec<u32>) -> Self {
        Self {
            entity,
            rpc,
            is_reply: false,
            follows: Vec::new(),
            words,
            encoded: BitWriter::default(),
        }
    }

    pub(crate) fn info<'a>(&self, registry: &'a TypeRegistry) -> &'a RpcInfo {
        registry.kind(self.entity.kind).rpc(self.rpc, self.is_reply)
    }

    /// The entities whose state it must find: its own, the game, and those in its arguments.
    pub(crate) fn entities(&self, registry: &TypeRegistry) -> Vec<AnyId> {
        let (mut ids, arguments) = (
            vec![self.entity, AnyId::GAME],
            &self.info(registry).arguments,
        );
        if arguments.iter().any(|(_, form)| form.has_ids()) {
            let words = &mut &*self.words;
            (arguments.iter()).for_each(|(_, form)| registry.find_ids(form, words, &mut ids));
        }
        ids.extend(&self.follows);
        ids
    }

    /// About how much memory it takes.
    pub(crate) fn size(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.words) + self.encoded.len() / 8
    }
}

/// Who is sent a call, as settled when it was made.
pub(crate) enum Recipients {
    Server,
    /// Every peer that had joined, but for one.
    Roster {
        newest: PeerId,
        except: Option<PeerId>,
    },
    Named(Vec<PeerId>),
}

impl Recipients {
    pub(crate) fn include(&self, peer: PeerId) -> bool {
        match self {
            Self::Server => false,
            Self::Roster { newest, except } => peer <= *newest && Some(peer) != *except,
            Self::Named(peers) => peers.contains(&peer),
        }
    }
}

/// A call in a world's outbox.
pub(crate) struct OutgoingCall(pub(crate) Call, pub(crate) Recipients);

/// The server RPCs that the server's own code has called, each with the peer that it was running for.
#[derive(Default)]
pub(crate) struct OwnCalls(pub(crate) Vec<(Call, Option<PeerId>)>);

/// The calls that a client has run since they were last taken. Only a world whose engine asks has it.
#[derive(Default)]
pub(crate) struct CallLog(pub(crate) Vec<(AnyId, usize, Vec<u32>)>);

/// Runs a call that `sender` made, or the server if that is `None`. Counts it if it cannot run.
pub(crate) fn run(
    world: &mut World,
    call: &Call,
    sender: Option<PeerId>,
    stats: &mut Stats,
) -> Result<(), Malformed> {
    if call.is_reply {
        return replies::resolve(world, call);
    }
    let info = call.info(&world.registry);
    let (spec, owes_reply) = (&info.spec, info.reply.is_some());
    let needs_owner = sender.is_some() && spec.require_owner;
    let mut entered = Vec::new();
    let outcome = if world.find(call.entity).is_none() {
        stats.calls_dropped += 1;
        Err(NoReply::Gone)
    } else if needs_owner && world.owner_of(call.entity) != sender {
        tracing::debug!(
            peer = sender.map(PeerId::get),
            rpc = &spec.name,
            "a call was refused: its sender does not own the entity"
        );
        stats.calls_refused += 1;
        // A refusal would tell the caller that an entity which is hidden from it still exists.
        let is_seen = sender.is_none_or(|peer| world.sees(peer, call.entity));
        Err(if is_seen {
            NoReply::Refused
        } else {
            NoReply::Gone
        })
    } else if owes_reply {
        let mut reply = replies::begin(world, call, None);
        world.handlers.entered = Some(Vec::new());
        let ran = world.run_call(call, sender, Some(&mut reply));
        entered = world.handlers.entered.take().unwrap_or_default();
        // A panic in what the handler deferred does not undo its answer.
        ran.map(|()| {
            (reply.field_count() == 3)
                .then_some(reply)
                .ok_or(NoReply::Failed)
        })?
    } else {
        world.show_tap(call);
        if let Some(CallLog(log)) = world.features.get_mut() {
            log.push((call.entity, call.rpc, call.words.clone()));
        }
        return world.run_call(call, sender, None);
    };
    match owes_reply {
        true => replies::send(world, (call, sender), outcome, entered),
        false => Ok(()),
    }
}

impl World {
    /// Runs a call's body, which packs what it returns after the start of its `reply`.
    fn run_call(
        &mut self,
        call: &Call,
        sender: Option<PeerId>,
        reply: Option<&mut RowPacker>,
    ) -> Result<(), Malformed> {
        let Some(slot) = self.find(call.entity) else {
            return Ok(());
        };
        let code = self.code.clone();
        let (registry, vtable) = (&code.registry, code.vtable(call.entity.kind));
        let words = Unpacker::new(&call.words, registry.call_rules(sender.is_some()));
        let arguments = &mut Arguments(words.checking(sender.map(|_| &registry.sites as _)), reply);

        let item = || {
            let entity = &registry.kind(call.entity.kind).name;
            format!("{entity}.{}", call.info(registry).spec.name)
        };
        let run = |world: &mut World| vtable.run_rpc(world, slot, call.rpc, sender, arguments);
        self.contain(item, run).unwrap_or(Ok(()))
    }
}

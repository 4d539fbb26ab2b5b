//! What a connection hands on to the next host, so that nothing which its client sent reliably is lost or run twice.

use super::{ClientConnection, actions::Action};
use crate::{
    migration::Leftovers,
    protocol::{MAIN_STREAM, OUT_OF_PLACE, Options, Reason},
    rpc::Call,
    world::World,
};

impl ClientConnection {
    pub(crate) fn leftovers(&self) -> Leftovers {
        let waiting = self.actions.waiting().filter_map(|action| match action {
            Action::Call(call) => Some(Some((call.entity, call.rpc, call.words.clone()))),
            Action::Bulk(_) => Some(None),
            Action::Write(_) => None,
        });
        Leftovers {
            received: self.log.received.clone(),
            messages: self.inbound.unfinished(&self.actions.messages),
            waiting: waiting.collect(),
        }
    }

    pub(crate) fn take_up(&mut self, world: &World, leftovers: Leftovers) -> Result<(), Reason> {
        self.actions.messages = self.inbound.take_up(leftovers.messages)?;
        for waiting in leftovers.waiting {
            let action = match waiting {
                Some((entity, rpc, words)) => {
                    let kind = world.registry.kinds.get(usize::from(entity.kind));
                    kind.filter(|it| rpc < it.rpcs.len()).ok_or(OUT_OF_PLACE)?;
                    Action::Call(Call::stored(entity, rpc, words))
                }
                None => Action::Bulk(None),
            };
            self.actions
                .push(world, MAIN_STREAM, &Options::default(), action)?;
        }
        self.log.received = leftovers.received;
        Ok(())
    }
}

//! A client's part in host migration: it follows each new host, and as an heir keeps a copy of the world.

use super::Client;
use crate::{
    protocol::{MAIN_STREAM, Sink, Term},
    rpc,
    wire::{BitReader, Malformed},
    world::Event,
};

impl Client {
    pub(super) fn read_term(&mut self, input: &mut BitReader<'_>) -> Result<(), Malformed> {
        let Term {
            id,
            host,
            start,
            keeps_streams,
        } = Term::read(input)?;
        let credentials = &mut self.config.online.credentials;
        let (last, was_afresh) = (
            credentials.term.replace(id),
            std::mem::take(&mut credentials.is_afresh),
        );
        if !keeps_streams {
            self.forget_sent();
        } else if was_afresh && !self.resume.was_handed_over {
            rpc::give_up(&mut self.world);
        }
        if last.is_some_and(|it| it != id) {
            let lost = self
                .world
                .registry
                .rate
                .time(self.resume.last_tick.since(start) as f64);
            self.world
                .mailbox
                .events
                .push(Event::HostChanged { host, lost });
        }
        self.answer_term(0);
        Ok(())
    }

    #[cfg(quic)]
    pub(super) fn read_copy(&mut self, packet: &[u8]) -> Result<(), Malformed> {
        let stored = self
            .world
            .state_mut::<crate::migration::Inheritance>()
            .handle_packet(packet)?;
        stored.inspect(|&number| self.answer_term(number));
        Ok(())
    }

    /// A host's own player gets these in memory, and has no use for them until it is deposed.
    #[cfg(quic)]
    pub(in crate::session) fn hold_ticket(
        &mut self,
        ticket: crate::auth::Ticket,
        grace: std::time::Duration,
        term: u64,
    ) {
        let credentials = &mut self.config.online.credentials;
        (credentials.ticket, credentials.term, self.resume.grace) =
            (Some(ticket), Some(term), grace);
    }

    fn answer_term(&mut self, copy: u64) {
        let Some(to) = self.connection else { return };
        self.scratch.clear();
        Term::write_answer(self.config.online.is_heir, copy, &mut self.scratch);
        Sink {
            transport: &mut *self.transport,
            to,
            stats: &mut self.stats,
        }
        .send(Some(MAIN_STREAM), self.scratch.finish());
    }
}

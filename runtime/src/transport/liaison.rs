//! What a session has to tell its relay, and what it has heard. The game's thread and the network's share it.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use super::{
    code::Letters,
    listing::Advert,
    lock,
    relay_notes::{Appointment, Bid, Deed, Keys, LEASE, Note, Notice, Query, Resignation, SealKey},
    relay_packet::{KEEP_ALIVE, OTHER_HOST, Packet, Pass, REFUSAL_PAUSE, RETRY, Ticket},
    sealed_box::{KeyPair, PublicKey, SealedBox},
};
use crate::wire::{decode, encode};

/// A host whose game has not been updated for this long lets its lease run out.
const HANG: Duration = Duration::from_secs(10);

/// Whether a host may run its world.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    Host,
    /// It has had no lease for this long, so another may have been appointed.
    InDoubt(Duration),
    Deposed,
}

/// One member's side of listing, direct links and host migration. It has no I/O.
#[derive(Clone)]
pub(crate) struct Liaison {
    state: Arc<Mutex<State>>,
    /// A lease must run out in the network's time, whatever the game passes to its updates.
    clock: Arc<dyn Fn() -> Duration + Send + Sync>,
}

#[derive(Default)]
struct State {
    note: Note,
    lobby: Option<(Letters, Pass)>,
    ticket: Option<Ticket>,
    /// A host's.
    keys: Option<Keys>,
    /// An heir's, which opens its appointment.
    key_pair: Option<KeyPair>,
    appointment: Option<Appointment>,
    leased_until: Duration,
    /// Whether the relay may know of an heir, and since when the deed has named none.
    is_contested: bool,
    heirless_since: Duration,
    is_deposed: bool,
    updated_at: Duration,
    parting: Parting,
}

impl State {
    /// Puts a host's keys in its deed, if the relay has asked for them.
    fn seal_keys(&mut self, to: Option<PublicKey>) {
        if let (Some(deed), Some(keys), Some(to)) = (&mut self.note.deed, &self.keys, to)
            && deed.keys.as_ref().is_none_or(|it| it.to != to)
        {
            deed.keys = Some(SealedBox::new(to, keys));
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Parting {
    #[default]
    Unplanned,
    Ending,
    /// With the number of the last copy.
    Handover(u64),
}

/// The game's side.
impl Liaison {
    pub(crate) fn new(
        is_direct: bool,
        clock: impl Fn() -> Duration + Send + Sync + 'static,
    ) -> Self {
        let (note, now) = (
            Note {
                is_direct,
                ..Note::default()
            },
            clock(),
        );
        let state = State {
            note,
            leased_until: now,
            updated_at: now,
            ..State::default()
        };
        Self {
            state: Arc::new(Mutex::new(state)),
            clock: Arc::new(clock),
        }
    }

    /// For a guest who has been in this lobby before.
    pub(crate) fn returning_to(self, lobby: (Letters, Pass)) -> Self {
        self.state().lobby = Some(lobby);
        self
    }

    /// For a host that may be succeeded, and that has opened its lobby or else been appointed to one.
    pub(crate) fn with_deed(self, key: SealKey, appointment: Option<&Appointment>) -> Self {
        let mut state = self.state();
        state.note.deed = Some(Deed {
            lobby: state.lobby,
            term: appointment.map_or(0, |it| it.term),
            heirs: appointment.map(|it| it.heirs.clone()).unwrap_or_default(),
            ..Deed::default()
        });
        state.keys = Some(Keys {
            own: key,
            inherited: appointment.map(|it| it.key),
        });
        state.seal_keys(appointment.and_then(|it| it.wants_keys));
        (state.ticket, state.is_contested) =
            (appointment.map(|it| it.ticket), appointment.is_some());
        drop(state);
        self
    }

    pub(crate) fn lobby(&self) -> Option<(Letters, Pass)> {
        self.state().lobby
    }

    pub(crate) fn advertise(&self, advert: Option<Advert>) {
        self.state().note.advert = advert;
    }

    pub(crate) fn name_heirs(&self, heirs: Vec<u32>) {
        let (now, state) = ((self.clock)(), &mut *self.state());
        if let Some(deed) = state.note.deed.as_mut().filter(|it| it.heirs != heirs) {
            if !state.is_contested {
                // It has needed no lease so far, and its doubt starts only now.
                state.leased_until = state.leased_until.max(now);
            }
            (deed.heirs, state.is_contested, state.heirless_since) = (heirs, true, now);
        }
    }

    /// With none, it also turns an appointment down.
    pub(crate) fn set_bid(&self, bid: Option<Bid>) {
        let state = &mut *self.state();
        state.key_pair.take_if(|it| it.public().is_none());
        state.note.bid = bid.and_then(|bid| {
            Some((
                bid,
                state.key_pair.get_or_insert_with(KeyPair::new).public()?,
            ))
        });
        state.appointment.take_if(|_| bid.is_none());
    }

    pub(crate) fn appointment(&self) -> Option<Appointment> {
        self.state().appointment.clone()
    }

    /// Call it before each update of a host's world.
    pub(crate) fn standing(&self) -> Standing {
        let (now, mut state) = ((self.clock)(), self.state());
        state.updated_at = now;
        match now.checked_sub(state.leased_until) {
            _ if state.is_deposed => Standing::Deposed,
            Some(time) if state.is_contested => Standing::InDoubt(time),
            _ => Standing::Host,
        }
    }

    /// Has the lobby go to an heir once the transport is dropped, or with no `last_copy` has it end.
    pub(crate) fn resign(&self, last_copy: Option<u64>) {
        self.state().parting = last_copy.map_or(Parting::Ending, Parting::Handover);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

/// The network's side.
impl Liaison {
    /// The one that a host was appointed with.
    pub(super) fn ticket(&self) -> Option<Ticket> {
        self.state().ticket
    }

    pub(super) fn is_direct(&self) -> bool {
        self.state().note.is_direct
    }

    pub(super) fn set_query(&self, query: Query) {
        self.state().note.query = Some(query);
    }

    /// What follows a request that is sent now.
    pub(super) fn note(&self) -> Vec<u8> {
        let (now, state) = ((self.clock)(), &mut *self.state());
        if let Some(deed) = &mut state.note.deed {
            (deed.stamp, deed.is_running) = (
                now.as_millis() as u64,
                state.parting != Parting::Unplanned || now.saturating_sub(state.updated_at) < HANG,
            );
        }
        encode(&state.note)
    }

    /// How long to wait for the next request, after an acceptance and after a refusal.
    pub(super) fn pauses(&self) -> [Duration; 2] {
        let note = &self.state().note;
        match note.deed.is_some() || note.bid.is_some() {
            true => [RETRY, KEEP_ALIVE],
            false => [KEEP_ALIVE, REFUSAL_PAUSE],
        }
    }

    pub(super) fn handle_answer(&self, answer: &Packet<'_>) {
        let (now, state) = ((self.clock)(), &mut *self.state());
        match (answer, &mut state.note.deed) {
            (&Packet::Accepted(letters, pass, _, notice), deed) => {
                state.lobby = Some((letters, pass));
                deed.iter_mut().for_each(|it| it.lobby = state.lobby);
                match (decode(notice), deed) {
                    (Some(Notice::Renewal { lease, wants_keys }), Some(deed)) => {
                        if let Some(stamp) = lease {
                            let asked_at = Duration::from_millis(stamp).min(now);
                            state.leased_until = state.leased_until.max(asked_at + LEASE);
                            state.is_contested &=
                                !deed.heirs.is_empty() || asked_at <= state.heirless_since;
                        }
                        state.seal_keys(wants_keys);
                    }
                    (Some(Notice::Appointment(sealed)), None) if state.note.bid.is_some() => {
                        let opened = state.key_pair.as_mut().and_then(|it| it.open(&sealed));
                        state.appointment = opened.or(state.appointment.take());
                    }
                    _ => {}
                }
            }
            (&Packet::Refused(text), Some(_)) if state.is_contested => {
                state.is_deposed |= text == OTHER_HOST
            }
            // Nobody else can have this world, so any code will do.
            (Packet::Refused(_), Some(deed)) => deed.lobby = None,
            _ => {}
        }
    }

    /// Whether the member's part in the lobby is over: it was the host, or it is to be.
    pub(super) fn has_new_role(&self) -> bool {
        let state = self.state();
        state.is_deposed || state.appointment.is_some()
    }

    pub(super) fn is_handing_over(&self) -> bool {
        matches!(self.state().parting, Parting::Handover(_))
    }

    /// What follows a leave. `None` if none is to be sent, as by a host that has failed: its lease then runs out.
    pub(super) fn leave(&self) -> Option<Vec<u8>> {
        let state = self.state();
        match (&state.note.deed, state.parting) {
            (Some(deed), Parting::Handover(last_copy)) => Some(encode(&Resignation {
                deed: deed.clone(),
                last_copy,
            })),
            (Some(_), Parting::Unplanned) => None,
            _ => state.note.query.is_none().then(Vec::new),
        }
    }
}

impl std::fmt::Debug for Liaison {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Liaison(..)")
    }
}

//! Identity and admission: who a player is, whether they may join, and the ticket with which they resume.

mod admission;
mod credentials;
mod identity;
mod saved;
#[cfg(feature = "tokens")]
pub mod token;

#[cfg(quic)]
pub(crate) use self::admission::InheritedRules;
pub use self::{
    admission::{Admission, Applicant, Requirement},
    identity::Identity,
};
pub(crate) use self::{
    credentials::{Credentials, Ticket},
    identity::Identities,
    saved::SavedRoster,
};
use crate::world::World;

/// A resumed client starts afresh.
pub(crate) fn install(world: &mut World) {
    world.features.insert(Identities::default());
}

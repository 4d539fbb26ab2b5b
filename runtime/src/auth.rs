//! Identity and admission: who a player is, whether they may join, and the ticket with which they resume.

mod admission;
mod credentials;
mod identity;
#[cfg(feature = "tokens")]
pub mod token;

pub(crate) use self::credentials::{Credentials, Ticket};
use self::identity::Identities;
pub use self::{
    admission::{Admission, Applicant, Requirement},
    identity::Identity,
};
use crate::world::World;

/// A resumed client starts afresh.
pub(crate) fn install(world: &mut World) {
    world.features.insert(Identities::default());
}

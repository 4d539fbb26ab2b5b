//! Whom a server lets in.

use std::{
    collections::BTreeSet,
    fmt,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::Arc,
};

#[cfg(feature = "tokens")]
use super::token::VerifyingKey;
use super::{Credentials, Identity};
use crate::{
    protocol::{Denial, Reason},
    world::{Game, Session, World, panic_message},
};

type Hook = dyn Fn(&Applicant<'_>) -> Result<(), String> + Send + Sync;

/// The least that a player must show of who they are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Requirement {
    /// Nothing.
    #[default]
    Anyone,
    /// An id, claimed or verified.
    Claimed,
    /// A good token.
    Verified,
}

/// A player who has passed a server's other checks, for [`Admission::decide`].
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Applicant<'a> {
    /// Who they are.
    pub identity: &'a Identity,
    /// Their token as they sent it, for a game that has tokens of another kind.
    pub token: Option<&'a str>,
    /// The server's world, which they have not joined.
    pub world: &'a World,
}

impl fmt::Debug for Applicant<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Applicant")
            .field("identity", self.identity)
            .finish_non_exhaustive()
    }
}

/// A server's rules for who may join, for [`Config::admission`](crate::Config::admission). The
/// default admits everyone.
///
/// They apply in this order: the token, the requirement, the deny list, the allow list and the
/// hook. A host's own player is never refused.
///
/// ```
/// # use tickwire::{Admission, Bare, Denial, prelude::*, testing::Sim};
/// let admission = Admission::default().allow(["ada"]);
/// let mut sim = Sim::dedicated(Bare, Config::default().admission(admission));
/// sim.connect(Config::default().claim("mallory"));
/// sim.run_until(|sim| sim.clients[0].status() != Status::Connecting);
/// assert_eq!(sim.clients[0].status(), Status::Refused(Reason::Denied(Denial::NotListed)));
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Admission {
    pub(crate) requirement: Option<Requirement>,
    /// The key, and this server's name.
    #[cfg(feature = "tokens")]
    pub(crate) tokens: Option<(VerifyingKey, String)>,
    pub(crate) allowed: Option<BTreeSet<String>>,
    pub(crate) denied: BTreeSet<String>,
    hook: Option<Arc<Hook>>,
}

impl Admission {
    /// Checks tokens with `key`, as the server named `name`. A player with a bad token is refused,
    /// even where none is required. Without this, tokens count for nothing.
    #[cfg(feature = "tokens")]
    pub fn tokens(mut self, key: VerifyingKey, name: impl Into<String>) -> Self {
        self.tokens = Some((key, name.into()));
        self
    }

    /// Refuses players who show less than this. The default is [`Anyone`](Requirement::Anyone), but see [`deny`](Self::deny).
    pub fn require(mut self, requirement: Requirement) -> Self {
        self.requirement = Some(requirement);
        self
    }

    /// Admits only these ids, and those of earlier calls, so an empty list admits nobody. On a server
    /// that checks tokens, a claimed id does not count. On any other, whoever knows a listed id can
    /// claim it.
    pub fn allow(mut self, ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        (self.allowed.get_or_insert_default()).extend(ids.into_iter().map(Into::into));
        self
    }

    /// Refuses these ids, and those of earlier calls. They could leave their token out, so a server
    /// that checks tokens then needs one from everybody, unless it [`require`](Self::require)s less.
    /// On any other, whoever is listed can claim another id.
    pub fn deny(mut self, ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.denied.extend(ids.into_iter().map(Into::into));
        self
    }

    /// Gives `hook` the last word. Its error is shown to the player, as [`Denial::Other`].
    pub fn decide(
        mut self,
        hook: impl Fn(&Applicant<'_>) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        self.hook = Some(Arc::new(hook));
        self
    }

    pub(crate) fn checks_tokens(&self) -> bool {
        #[cfg(feature = "tokens")]
        return self.tokens.is_some();
        #[cfg(not(feature = "tokens"))]
        false
    }

    fn requirement(&self) -> Requirement {
        let by_default = match self.checks_tokens() && !self.denied.is_empty() {
            true => Requirement::Verified,
            false => Requirement::Anyone,
        };
        self.requirement.unwrap_or(by_default)
    }

    fn identify(&self, credentials: &Credentials) -> Result<Identity, Denial> {
        #[cfg(feature = "tokens")]
        if let (Some((key, name)), Some(token)) = (&self.tokens, &credentials.token) {
            return key.verify(&token.0, name).map(Identity::Verified);
        }
        Ok(match &credentials.claim {
            Some(id) => Identity::Unverified(Identity::check(id)?.to_owned()),
            None => Identity::Anonymous,
        })
    }

    /// Applies the rules. A host's own player, who `is_local`, is never refused.
    pub(crate) fn admit(
        &self,
        credentials: &Credentials,
        is_local: bool,
        world: &mut World,
    ) -> Result<Identity, Reason> {
        if is_local {
            return Ok(self.identify(credentials).unwrap_or_default());
        }
        // The game's `decide` hook reads a stranger's words, and changes nothing.
        match catch_unwind(AssertUnwindSafe(|| self.judge(credentials, world))) {
            Ok(verdict) => verdict.map_err(Reason::Denied),
            Err(payload) if world.panics.are_contained => {
                let cause = panic_message(&*payload);
                world.record_panic(None, "Admission.decide".to_owned(), cause);
                Err(Reason::HandlerPanicked)
            }
            Err(payload) => resume_unwind(payload),
        }
    }

    /// Applies the requirement and the lists.
    pub(crate) fn check(&self, identity: &Identity) -> Result<(), Denial> {
        let (id, is_verified) = (identity.id(), identity.is_verified());
        match self.requirement() {
            Requirement::Claimed if id.is_none() => return Err(Denial::IdRequired),
            Requirement::Verified if !is_verified => return Err(Denial::TokenRequired),
            _ => {}
        }
        if id.is_some_and(|id| self.denied.contains(id)) {
            return Err(Denial::Banned);
        }
        if let Some(allowed) = &self.allowed {
            let believed = id.filter(|_| is_verified || !self.checks_tokens());
            if !believed.is_some_and(|id| allowed.contains(id)) {
                return Err(Denial::NotListed);
            }
        }
        Ok(())
    }

    fn judge(&self, credentials: &Credentials, world: &World) -> Result<Identity, Denial> {
        let identity = self.identify(credentials)?;
        self.check(&identity)?;
        if let Some(hook) = &self.hook {
            let applicant = Applicant {
                identity: &identity,
                token: credentials.token.as_ref().map(|token| &*token.0),
                world,
            };
            hook(&applicant).map_err(Denial::Other)?;
        }
        Ok(identity)
    }
}

/// What of an [`Admission`] passes to the next host. Its code and its keys cannot.
#[cfg(quic)]
#[derive(crate::Wire)]
pub(crate) struct InheritedRules {
    needs_id: bool,
    needs_token: bool,
    allowed: Option<BTreeSet<String>>,
    denied: BTreeSet<String>,
    checks_tokens: bool,
    has_hook: bool,
}

#[cfg(quic)]
impl InheritedRules {
    pub(crate) fn of(admission: &Admission) -> Self {
        Self {
            needs_id: admission.requirement() == Requirement::Claimed,
            needs_token: admission.requirement() == Requirement::Verified,
            allowed: admission.allowed.clone(),
            denied: admission.denied.clone(),
            checks_tokens: admission.checks_tokens(),
            has_hook: admission.hook.is_some(),
        }
    }

    /// An heir that lacks a check which the last host made lets nobody new in.
    pub(crate) fn apply(self, own: &mut Admission) {
        if (self.checks_tokens && !own.checks_tokens()) || (self.has_hook && own.hook.is_none()) {
            own.hook = Some(Arc::new(|_| {
                Err("the new host cannot check who joins".to_owned())
            }));
        }
        own.requirement = Some(match (self.needs_token, self.needs_id) {
            (true, _) => Requirement::Verified,
            (_, true) => Requirement::Claimed,
            _ => Requirement::Anyone,
        });
        (own.allowed, own.denied) = (self.allowed, self.denied);
    }
}

impl fmt::Debug for Admission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Admission")
            .field("requirement", &self.requirement())
            .field("checks_tokens", &self.checks_tokens())
            .field("allowed", &self.allowed)
            .field("denied", &self.denied)
            .finish_non_exhaustive()
    }
}

impl<G: Game> Session<G> {
    /// Replaces the rules for who may join, from now on. It drops nobody: that takes a
    /// [`kick`](crate::ServerCx::kick). A client has no rules.
    pub fn set_admission(&mut self, admission: Admission) {
        if let [Some(server), _] = self.driver.worlds_mut() {
            server.features.insert(Arc::new(admission));
        }
    }
}

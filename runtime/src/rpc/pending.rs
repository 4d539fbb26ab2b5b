//! What the caller of an RPC that returns a value holds until the reply comes.

use std::{
    fmt,
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::{Context, Poll, Waker},
};

use thiserror::Error;

use crate::wire::{Malformed, Unpacker};

/// Why a call has no reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum NoReply {
    /// The RPC needs the entity's owner, and the caller was not that. It did not run.
    #[error("the call was refused: its caller does not own the entity")]
    Refused,
    /// The entity had despawned, or was no longer relevant to the caller. It did not run.
    #[error("the entity has gone")]
    Gone,
    /// The handler panicked, or what it returned broke a limit, as a warning on the server says.
    #[error("the call failed on the server")]
    Failed,
    /// The session ended, or a `with_input` call was lost in an outage. It may have run.
    #[error("the link was lost before the reply came")]
    LinkLost,
    /// [`Pending::LIMIT`] calls of this world were waiting already. It was not sent.
    #[error("too many calls are waiting for replies")]
    TooMany,
    /// An argument broke a limit or the context was the wrong one, as a warning says, or a step was
    /// being [replayed](crate::Cx::is_replaying).
    #[error("the call was not sent")]
    NotSent,
}

enum State<T> {
    Waiting(Option<Waker>),
    Ready(Result<T, NoReply>),
    Taken,
}

/// The reply to a call, once it has come: a future, which a game can also poll on each frame.
///
/// It resolves exactly once, inside [`Session::update`](crate::Session::update). By then the caller's
/// world holds what the handler did. Dropping it does not take the call back.
///
/// ```
/// # use tickwire::{prelude::*, testing::Sim};
/// # #[net_game(schema = "doc-examples/door.toml")] struct House;
/// # #[net_entity] struct Door { #[replicated] open: bool }
/// #[net_entity]
/// impl Door {
///     #[rpc(to = Server, require_owner = false)]
///     fn unlock(&mut self, cx: &mut ServerCx<Self>, code: u16) -> bool {
///         self.open |= code == 1234;
///         self.open
///     }
/// }
/// # fn main() {
/// # let mut sim = Sim::new(House, 1, Link::perfect());
/// # let door = sim.server.with_server(|_, cx| cx.spawn(Door { open: false })).unwrap();
/// # sim.converge();
/// let mut reply = sim.clients[0].with(door, |door, cx| door.unlock(cx, 1234)).unwrap();
/// sim.run_until(|_| reply.is_ready());
/// assert_eq!(reply.poll(), Some(Ok(true)));
/// assert!(sim.clients[0].get(door).unwrap().open);
/// # }
/// ```
pub struct Pending<T>(Arc<Mutex<State<T>>>);

impl Pending<()> {
    /// The most calls of one world that may wait for replies.
    pub const LIMIT: usize = 1024;
}

impl<T> Pending<T> {
    /// Takes the outcome, if it has come. It is given once: before and after that, this is `None`.
    pub fn poll(&mut self) -> Option<Result<T, NoReply>> {
        let mut state = lock(&self.0);
        match std::mem::replace(&mut *state, State::Taken) {
            State::Ready(outcome) => Some(outcome),
            other => {
                *state = other;
                None
            }
        }
    }

    /// Whether [`poll`](Self::poll) would give the outcome.
    pub fn is_ready(&self) -> bool {
        matches!(*lock(&self.0), State::Ready(_))
    }

    pub(crate) fn failed(why: NoReply) -> Self {
        Self(Arc::new(Mutex::new(State::Ready(Err(why)))))
    }
}

impl<T: Send + 'static> Pending<T> {
    /// The two ends of a one-shot channel.
    pub(super) fn channel(unpack: Unpack<T>) -> (Box<dyn Resolver>, Self) {
        let state = Arc::new(Mutex::new(State::Waiting(None)));
        (Box::new(Promise(state.clone(), unpack)), Self(state))
    }
}

/// # Panics
///
/// If the outcome has been taken already.
impl<T> Future for Pending<T> {
    type Output = Result<T, NoReply>;

    fn poll(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Self::Output> {
        if let State::Waiting(waker) = &mut *lock(&self.0) {
            *waker = Some(task.waker().clone());
            return Poll::Pending;
        }
        Poll::Ready(Pending::poll(self.get_mut()).expect("a reply is taken once"))
    }
}

impl<T> fmt::Debug for Pending<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = match *lock(&self.0) {
            State::Waiting(_) => "Waiting",
            State::Ready(_) => "Ready",
            State::Taken => "Taken",
        };
        write!(f, "Pending({state})")
    }
}

pub(crate) type Unpack<T> = fn(&mut Unpacker<'_>) -> Result<T, Malformed>;

/// The end that the world keeps, with its type erased. Dropped unused, it says that the link is lost.
pub(super) trait Resolver: Send + Sync {
    fn resolve(
        self: Box<Self>,
        outcome: Result<&mut Unpacker<'_>, NoReply>,
    ) -> Result<(), Malformed>;
}

struct Promise<T>(Arc<Mutex<State<T>>>, Unpack<T>);

impl<T> Promise<T> {
    fn settle(&self, outcome: Result<T, NoReply>) {
        let mut state = lock(&self.0);
        if let State::Waiting(waker) = &mut *state {
            let waker = waker.take();
            *state = State::Ready(outcome);
            // An executor may poll at once, on this thread.
            drop(state);
            waker.into_iter().for_each(Waker::wake);
        }
    }
}

impl<T: Send> Resolver for Promise<T> {
    fn resolve(
        self: Box<Self>,
        outcome: Result<&mut Unpacker<'_>, NoReply>,
    ) -> Result<(), Malformed> {
        self.settle(match outcome {
            Ok(words) => Ok(self.1(words)?),
            Err(why) => Err(why),
        });
        Ok(())
    }
}

impl<T> Drop for Promise<T> {
    fn drop(&mut self) {
        self.settle(Err(NoReply::LinkLost));
    }
}

fn lock<T>(state: &Mutex<T>) -> MutexGuard<'_, T> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

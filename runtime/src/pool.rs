//! The threads among which a server with many clients shares its work for each.

#![cfg_attr(
    target_family = "wasm",
    expect(unused, reason = "a page has one thread")
)]

use std::{
    fmt,
    num::NonZero,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

/// A thread is worth waking for this many clients.
const CLIENTS_PER_THREAD: usize = 32;
/// By default no more cores than this are used, since a large machine often runs many servers.
const USUAL_THREADS: usize = 8;

/// A thread pool that starts when it is first needed. Its clones share it.
#[derive(Clone, Default)]
pub(crate) struct Pool {
    /// The most threads, the caller's included. Zero follows the machine.
    pub(crate) threads: usize,
    #[cfg(not(target_family = "wasm"))]
    helpers: Arc<OnceLock<Option<rayon_core::ThreadPool>>>,
}

impl Pool {
    pub(crate) fn new(threads: usize) -> Self {
        Self {
            threads,
            #[cfg(not(target_family = "wasm"))]
            helpers: Arc::default(),
        }
    }

    /// Runs `work` on each of so many `clients`, in no order. Each thread has one of `scratch` to itself.
    pub(crate) fn each<C, S: Default + Send>(
        &self,
        (clients, count): (impl Iterator<Item = C> + Send, usize),
        scratch: &mut Vec<S>,
        work: impl Fn(&mut S, C) + Sync,
    ) {
        scratch.resize_with(scratch.len().max(1), S::default);
        #[cfg(not(target_family = "wasm"))]
        if count >= 2 * CLIENTS_PER_THREAD
            && let Some(helpers) = self.helpers()
        {
            let threads = (count / CLIENTS_PER_THREAD).min(helpers.current_num_threads() + 1);
            scratch.resize_with(scratch.len().max(threads), S::default);
            let clients = Mutex::new(clients);
            let next = || {
                clients
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .next()
            };
            let drain = |scratch: &mut S| std::iter::from_fn(next).for_each(|it| work(scratch, it));
            let (own, others) = scratch[..threads].split_at_mut(1);
            return helpers.in_place_scope(|scope| {
                others.iter_mut().for_each(|it| scope.spawn(|_| drain(it)));
                drain(&mut own[0]);
            });
        }
        clients.for_each(|client| work(&mut scratch[0], client));
    }

    #[cfg(not(target_family = "wasm"))]
    fn helpers(&self) -> Option<&rayon_core::ThreadPool> {
        let start = || {
            let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
            let threads = NonZero::new(self.threads).map_or(cores.min(USUAL_THREADS), NonZero::get);
            let builder = rayon_core::ThreadPoolBuilder::new()
                .num_threads(NonZero::new(threads - 1)?.get())
                .thread_name(|_| "tickwire-send".to_owned());
            let refused = |error: &_| tracing::warn!(%error, "the server has only its own thread");
            builder.build().inspect_err(refused).ok()
        };
        self.helpers.get_or_init(start).as_ref()
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pool").field(&self.threads).finish()
    }
}

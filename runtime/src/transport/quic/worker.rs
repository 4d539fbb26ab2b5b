//! The thread that runs quinn, and what its tasks share.

use std::{
    io,
    sync::Arc,
    thread::{self, JoinHandle},
    time::Duration,
};

use tokio::{
    runtime::{self, Runtime},
    sync::{mpsc, watch},
};

use super::mailbox::Mailbox;
use crate::transport::{Direction, TransportLimits, link::LinkControl};

/// How long quinn's tasks get to send their last packets before the thread ends.
const LAST_PACKETS: Duration = Duration::from_millis(1);

/// What every task of one transport needs.
#[derive(Clone)]
pub(super) struct Shared {
    pub(super) limits: TransportLimits,
    pub(super) link: LinkControl,
    /// The direction of the simulated link in which this end sends, and the seed of its faults.
    pub(super) outward: Direction,
    pub(super) seed: u64,
    /// Tells the game's thread that a mailbox has events.
    pub(super) announce: mpsc::UnboundedSender<Arc<Mailbox>>,
    pub(super) stop: StopSignal,
}

#[derive(Clone)]
pub(crate) struct StopSignal(watch::Receiver<bool>);

impl StopSignal {
    /// Completes once the transport is being dropped.
    pub(crate) async fn wait(&self) {
        let _ = self.0.clone().wait_for(|&stop| stop).await;
    }
}

/// A tokio runtime on a thread of its own. Dropping it raises the [`StopSignal`] and waits for the
/// thread.
#[derive(Debug)]
pub(crate) struct Worker {
    /// Held from `new` until `start`.
    runtime: Option<DetachingRuntime>,
    thread: Option<JoinHandle<()>>,
    stop: watch::Sender<bool>,
}

impl Worker {
    pub(crate) fn new() -> io::Result<Self> {
        let runtime = runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        Ok(Self {
            runtime: Some(DetachingRuntime(Some(runtime))),
            thread: None,
            stop: watch::Sender::new(false),
        })
    }

    pub(crate) fn stop_signal(&self) -> StopSignal {
        StopSignal(self.stop.subscribe())
    }

    /// Calls `set_up` with the runtime current, so that its errors reach the caller. Call it
    /// before [`start`](Self::start).
    pub(crate) fn enter<T>(&self, set_up: impl FnOnce() -> T) -> T {
        let _current = self.runtime.as_ref().map(|runtime| runtime.get().enter());
        set_up()
    }

    /// Runs `main` on the thread. It must return soon after the stop signal.
    pub(crate) fn start(
        &mut self,
        main: impl Future<Output = ()> + Send + 'static,
    ) -> io::Result<()> {
        self.start_as("tickwire-net", main)
    }

    /// Like [`start`](Self::start), on a thread of this name.
    pub(crate) fn start_as(
        &mut self,
        name: &str,
        main: impl Future<Output = ()> + Send + 'static,
    ) -> io::Result<()> {
        let runtime = self.runtime.take().expect("a worker starts once");
        let run = move || {
            runtime.get().block_on(async {
                main.await;
                tokio::time::sleep(LAST_PACKETS).await;
            });
        };
        self.thread = Some(thread::Builder::new().name(name.into()).spawn(run)?);
        Ok(())
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop.send_replace(true);
        if let Some(thread) = self.thread.take()
            && thread.join().is_err()
        {
            tracing::error!("a network thread panicked");
        }
    }
}

/// A runtime whose drop does not wait for blocking tasks. So a slow name lookup cannot hold it up,
/// and it may be dropped inside another runtime.
#[derive(Debug)]
struct DetachingRuntime(Option<Runtime>);

impl DetachingRuntime {
    fn get(&self) -> &Runtime {
        self.0.as_ref().expect("only the drop takes it")
    }
}

impl Drop for DetachingRuntime {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

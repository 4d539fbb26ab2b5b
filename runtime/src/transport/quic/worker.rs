//! The thread that runs quinn, and what its tasks share.

use std::{
    io,
    pin::Pin,
    sync::{Arc, Mutex, Weak},
    thread::{self, JoinHandle},
    time::Duration,
};

use tokio::{
    runtime::{self, Handle, Runtime},
    sync::{mpsc, watch},
    task::JoinSet,
};

use super::{mailbox::Mailbox, shortcuts::Shortcuts};
use crate::transport::{Direction, Liaison, TransportLimits, link::LinkControl, lock};

/// How long quinn's tasks get to send their last packets before the thread ends.
const LAST_PACKETS: Duration = Duration::from_millis(1);

/// A thread with this many connections naps this long before it waits for its sockets, as a network card
/// moderates its interrupts. It then reads many packets for each time that it wakes.
const CROWD: usize = 32;
const NAP: Duration = Duration::from_millis(2);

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
    /// Each open connection holds this, so that the thread can count them.
    pub(super) census: Weak<()>,
    pub(super) liaison: Liaison,
    /// Absent unless it takes direct links.
    pub(super) shortcuts: Option<Arc<Shortcuts>>,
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
    /// In place of those, for the guest of a [`SharedWorker`].
    host: Option<Arc<Host>>,
    handle: Handle,
    stop: watch::Sender<bool>,
    pub(super) census: Weak<()>,
}

impl Worker {
    pub(crate) fn new() -> io::Result<Self> {
        let counted = Arc::new(());
        let census = Arc::downgrade(&counted);
        let runtime = runtime::Builder::new_current_thread()
            .enable_all()
            .on_thread_park(move || {
                if Arc::strong_count(&counted) > CROWD {
                    thread::sleep(NAP);
                }
            })
            .build()?;
        Ok(Self {
            handle: runtime.handle().clone(),
            runtime: Some(DetachingRuntime(Some(runtime))),
            thread: None,
            host: None,
            census,
            stop: watch::Sender::new(false),
        })
    }

    pub(crate) fn stop_signal(&self) -> StopSignal {
        StopSignal(self.stop.subscribe())
    }

    /// Calls `work` with the runtime current.
    pub(crate) fn enter<T>(&self, work: impl FnOnce() -> T) -> T {
        let _current = self.handle.enter();
        work()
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
        if let Some(host) = &self.host {
            let sent = host.guests.send(Box::pin(main));
            return sent.map_err(|_| io::Error::other("the network thread has ended"));
        }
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

/// One thread for many clients. It starts with the first, and the last to be dropped waits for all to close.
#[derive(Clone, Debug, Default)]
pub(crate) struct SharedWorker(Arc<Mutex<Weak<Host>>>);

#[derive(Debug)]
struct Host {
    /// It is dropped first, which ends the thread's wait for more.
    guests: mpsc::UnboundedSender<Pin<Box<dyn Future<Output = ()> + Send>>>,
    worker: Worker,
}

impl SharedWorker {
    pub(crate) fn guest(&self) -> io::Result<Worker> {
        let mut running = lock(&self.0);
        let host = running.upgrade().map_or_else(Host::start, Ok)?;
        *running = Arc::downgrade(&host);
        Ok(Worker {
            runtime: None,
            thread: None,
            handle: host.worker.handle.clone(),
            stop: watch::Sender::new(false),
            census: host.worker.census.clone(),
            host: Some(host),
        })
    }
}

impl Host {
    fn start() -> io::Result<Arc<Self>> {
        let ((guests, mut arrivals), mut worker) = (mpsc::unbounded_channel(), Worker::new()?);
        worker.start(async move {
            let mut running = JoinSet::new();
            while let Some(guest) = arrivals.recv().await {
                running.spawn(guest);
                while running.try_join_next().is_some() {}
            }
            while running.join_next().await.is_some() {}
        })?;
        Ok(Arc::new(Self { guests, worker }))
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

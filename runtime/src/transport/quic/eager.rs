//! Lets the thread that sends run a connection's tasks itself.
//!
//! Waking the network thread takes longer than sealing and sending a packet does. And since any thread
//! can run these tasks, a server's pool sends for many connections at once, from one socket.

use std::{
    cell::RefCell,
    collections::VecDeque,
    mem,
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll, Wake, Waker},
};

use crate::transport::lock;

/// The most tasks that one call of [`run_woken`] polls. The network thread takes any more, such as
/// those of a long transfer.
const MAX_POLLS: usize = 8;

thread_local! {
    /// The tasks that this thread has woken, and whether it is going to poll them.
    static WOKEN: RefCell<(VecDeque<Arc<dyn Runnable>>, bool)> = const { RefCell::new((VecDeque::new(), false)) };
}

/// Calls `wake`, and then polls the [eager](Eager) tasks that it woke, and those that they woke.
/// Their runtime must be current.
pub(super) fn run_woken(wake: impl FnOnce()) {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            WOKEN.with_borrow_mut(|it| it.1 = false);
            std::iter::from_fn(next).for_each(|task| task.wake_host());
        }
    }
    fn next() -> Option<Arc<dyn Runnable>> {
        WOKEN.with_borrow_mut(|it| it.0.pop_front())
    }

    // A session may be dropped along with its thread's own variables.
    if WOKEN.try_with(|it| it.borrow_mut().1 = true).is_err() {
        return wake();
    }
    let _leave = Leave;
    wake();
    std::iter::from_fn(next)
        .take(MAX_POLLS)
        .for_each(Runnable::run);
}

/// A future that its own task polls as usual, unless it is woken within [`run_woken`].
pub(super) struct Eager<T>(Arc<Task<T>>);

impl<T: Send + 'static> Eager<T> {
    pub(super) fn new(future: Pin<Box<dyn Future<Output = T> + Send>>) -> Self {
        Self(Arc::new(Task {
            stage: Mutex::new(Stage::Running(future)),
            host: Mutex::new(Waker::noop().clone()),
        }))
    }
}

impl<T: Send + 'static> Future for Eager<T> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        lock(&self.0.host).clone_from(cx.waker());
        let mut stage = lock(&self.0.stage);
        if self.0.advance(&mut stage)
            && let Stage::Done(output) = mem::replace(&mut *stage, Stage::Gone)
        {
            return Poll::Ready(output);
        }
        Poll::Pending
    }
}

impl<T> Drop for Eager<T> {
    /// The future holds wakers of its own task, which would keep it for ever.
    fn drop(&mut self) {
        *lock(&self.0.stage) = Stage::Gone;
    }
}

struct Task<T> {
    stage: Mutex<Stage<T>>,
    /// Wakes the runtime's task that holds the [`Eager`].
    host: Mutex<Waker>,
}

enum Stage<T> {
    Running(Pin<Box<dyn Future<Output = T> + Send>>),
    Done(T),
    Gone,
}

impl<T: Send + 'static> Task<T> {
    /// Polls the future, and returns whether it is over.
    fn advance(self: &Arc<Self>, stage: &mut Stage<T>) -> bool {
        if let Stage::Running(future) = stage {
            let waker = Waker::from(self.clone());
            match future.as_mut().poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(output) => *stage = Stage::Done(output),
                Poll::Pending => return false,
            }
        }
        true
    }
}

impl<T: Send + 'static> Wake for Task<T> {
    fn wake(self: Arc<Self>) {
        match WOKEN.try_with(|it| it.borrow().1) {
            Ok(true) => WOKEN.with_borrow_mut(|it| it.0.push_back(self)),
            _ => self.wake_host(),
        }
    }
}

trait Runnable {
    fn run(self: Arc<Self>);
    fn wake_host(&self);
}

impl<T: Send + 'static> Runnable for Task<T> {
    fn run(self: Arc<Self>) {
        // If the network thread is polling it now, it may have missed the cause of this wake.
        if (self.stage.try_lock()).map_or(true, |mut stage| self.advance(&mut stage)) {
            self.wake_host();
        }
    }

    fn wake_host(&self) {
        lock(&self.host).wake_by_ref();
    }
}

//! The ways in which a system tells a process to stop.

use std::io;

/// Takes over the signals, and gives a future for the name of the first that comes. Call it inside
/// a runtime.
#[cfg(unix)]
pub(super) fn listen() -> io::Result<impl Future<Output = &'static str> + Send> {
    use tokio::signal::unix::{SignalKind, signal};

    // SIGHUP is left alone: a handler for it would undo `nohup`.
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => "SIGTERM",
            _ = interrupt.recv() => "SIGINT",
        }
    })
}

/// Takes over the console's events, and gives a future for the name of the first that comes. Call it
/// inside a runtime.
///
/// Windows ends a process as soon as its handler returns from a close or a shutdown. tokio's does
/// not return from those, which leaves the five seconds that Windows allows for the
/// disconnect messages.
#[cfg(windows)]
pub(super) fn listen() -> io::Result<impl Future<Output = &'static str> + Send> {
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};

    let (mut interrupt, mut abort) = (ctrl_c()?, ctrl_break()?);
    let (mut close, mut shutdown) = (ctrl_close()?, ctrl_shutdown()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => "Ctrl-C",
            _ = abort.recv() => "Ctrl-Break",
            _ = close.recv() => "its console was closed",
            _ = shutdown.recv() => "the system is shutting down",
        }
    })
}

//! Writes a running world to its file: now and then, soon after a player joins or leaves, and at the end.

use std::{
    sync::Arc,
    thread::{self, JoinHandle},
    time::Duration,
};

use super::{
    Save, SaveError, Tickets,
    file::{Damaged, SaveFile},
};
use crate::{
    auth::Identities,
    world::{Event, Warning, World},
};

/// A change of the roster waits this long after the last save began, and a second more for each megabyte of that.
const MIN_GAP: Duration = Duration::from_secs(1);
const BYTES_PER_SECOND: u64 = 1_000_000;

/// A session's save file, and the thread that is writing it.
pub(crate) struct Autosave {
    /// Until the last save.
    file: Option<Arc<SaveFile>>,
    snapshot: fn(&mut World, Tickets) -> Result<Save, SaveError>,
    /// Zero is never.
    pub(super) interval: Duration,
    /// When the last save began, or else the first update, and how many changes the roster had had.
    last: Option<(Duration, u64)>,
    gap: Duration,
    pub(crate) is_wanted: bool,
    /// It gives the size.
    writer: Option<JoinHandle<Result<usize, SaveError>>>,
    outcome: Result<(), SaveError>,
}

impl Autosave {
    pub(super) fn new(
        file: SaveFile,
        snapshot: fn(&mut World, Tickets) -> Result<Save, SaveError>,
        interval: Duration,
    ) -> Self {
        let file = Some(Arc::new(file));
        Self {
            file,
            snapshot,
            interval,
            last: None,
            gap: MIN_GAP,
            is_wanted: false,
            writer: None,
            outcome: Ok(()),
        }
    }

    #[cfg(quic)]
    pub(super) fn file(&self) -> Option<&SaveFile> {
        self.file.as_deref()
    }

    /// Call it at the end of each update.
    #[expect(
        clippy::disallowed_methods,
        reason = "a tick must not wait for the disk"
    )]
    pub(crate) fn poll(&mut self, world: &mut World, now: Duration) {
        if self.writer.as_ref().is_some_and(|it| !it.is_finished()) {
            return;
        }
        self.wait(world);
        let changes = world.state::<Identities>().changes;
        let (began, seen) = *self.last.get_or_insert((now, 0));
        let pause = if changes == seen {
            self.interval
        } else {
            self.gap.min(self.interval)
        };
        let is_due = std::mem::take(&mut self.is_wanted)
            || (!self.interval.is_zero() && now - began >= pause);
        let Some(file) = self.file.clone().filter(|_| is_due) else {
            return;
        };
        self.last = Some((now, changes));
        let started = (self.snapshot)(world, Tickets::Kept).and_then(|save| {
            let (builder, own) = (
                thread::Builder::new().name("tickwire-save".to_owned()),
                file.clone(),
            );
            builder
                .spawn(move || write(&save, &own))
                .map_err(SaveError::file("start a thread for", &file.path))
        });
        match started {
            Ok(writer) => self.writer = Some(writer),
            Err(error) => self.report(world, Err(error)),
        }
    }

    /// Saves on this thread. After [`close`](Self::close), it tells how that went.
    pub(crate) fn save_now(
        &mut self,
        world: &mut World,
        tickets: Tickets,
    ) -> Result<(), SaveError> {
        self.wait(world);
        if let Some(file) = self.file.clone() {
            let written = (self.snapshot)(world, tickets).and_then(|save| write(&save, &file));
            self.report(world, written);
        }
        self.outcome.clone()
    }

    /// Saves for the last time, unless the game has never run, and lets go of the file.
    pub(crate) fn close(&mut self, world: &mut World, tickets: Tickets) {
        if world.has_begun() {
            let _ = self.save_now(world, tickets);
        }
        self.file = None;
    }

    fn wait(&mut self, world: &mut World) {
        if let Some(writer) = self.writer.take() {
            self.report(
                world,
                writer
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            );
        }
    }

    fn report(&mut self, world: &mut World, written: Result<usize, SaveError>) {
        let event = match &written {
            &Ok(bytes) => {
                tracing::debug!(bytes, "the world has been saved");
                self.gap = MIN_GAP + Duration::from_secs(bytes as u64 / BYTES_PER_SECOND);
                Event::Saved
            }
            Err(error) => {
                tracing::error!(%error, "the world was not saved");
                Event::Warning(Warning::SaveFailed {
                    cause: error.to_string(),
                })
            }
        };
        world.mailbox.events.push(event);
        self.outcome = written.map(drop);
    }
}

/// After a panic nothing more is saved, but a save of the sound world that is under way is worth the wait.
impl Drop for Autosave {
    fn drop(&mut self) {
        self.writer.take().map(JoinHandle::join);
    }
}

fn write(save: &Save, file: &SaveFile) -> Result<usize, SaveError> {
    let bytes = save.to_bytes()?;
    file.write(&bytes, Damaged::SetAside).map(|()| bytes.len())
}

//! A save on the disk. A kill or a full disk at any moment leaves a whole one.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind, Read, Write},
    path::{Path, PathBuf},
};

use super::{Save, SaveError, format};

/// What is added to a save's name for the one before it.
const PREVIOUS: &str = "previous";

impl Save {
    /// Reads a file.
    ///
    /// # Errors
    ///
    /// If it cannot be read, or is no whole save.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, SaveError> {
        let path = path.as_ref();
        Self::from_bytes(&read(path).map_err(SaveError::file("read", path))?)
            .map_err(|it| it.about(path))
    }

    /// Writes a file, atomically and synced. The save that was there becomes `PATH.previous`. On Unix only the
    /// file's owner may read it. It takes as long as the disk does, so call it on another thread.
    ///
    /// # Errors
    ///
    /// If the system refuses, a session has the file open, or the file is there and is no whole save. It then stays as it was.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), SaveError> {
        SaveFile::open(path.as_ref())?.write(&self.to_bytes()?, Damaged::Refuse)
    }
}

impl SaveError {
    pub(super) fn about(self, file: &Path) -> Self {
        let Self::Damaged { mut cause, .. } = self else {
            return self;
        };
        let previous = beside(file, PREVIOUS);
        if read(&previous).is_ok_and(|it| format::body(&it).is_ok()) {
            cause += &format!("; the save before it is whole, in {}", previous.display());
        }
        Self::Damaged {
            path: Some(file.to_owned()),
            cause,
        }
    }
}

/// What a write does about a file that is no whole save.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Damaged {
    Refuse,
    /// For a session whose file has gone bad under it, and whose world is now the only copy.
    SetAside,
}

/// The sole right to write a save, which the system takes back when its process ends.
#[derive(Debug)]
pub(super) struct SaveFile {
    pub(super) path: PathBuf,
    _lock: File,
}

impl SaveFile {
    pub(super) fn open(given: &Path) -> Result<Self, SaveError> {
        // A link stays one, and a change of the working directory does not matter.
        let path = given
            .canonicalize()
            .or_else(|_| std::path::absolute(given))
            .map_err(SaveError::file("find", given))?;
        if path.exists() && !path.is_file() {
            return Err(SaveError::file("use", given)(io::Error::other(
                "it is not a file",
            )));
        }
        let lock = private()
            .create(true)
            .open(beside(&path, "lock"))
            .map_err(SaveError::file("write beside", given))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path, _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(SaveError::InUse(given.to_owned())),
            Err(TryLockError::Error(cause)) => Err(SaveError::file("lock", given)(cause)),
        }
    }

    /// `None` if there is no file. A link to nothing is an error, since its disk may only be missing.
    pub(super) fn load(&self) -> Result<Option<Save>, SaveError> {
        match self.path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            _ => Save::read(&self.path).map(Some),
        }
    }

    pub(super) fn write(&self, bytes: &[u8], damaged: Damaged) -> Result<(), SaveError> {
        let (path, previous) = (&*self.path, beside(&self.path, PREVIOUS));
        let old = match read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            other => Some(other.map_err(SaveError::file("read", path))?),
        };
        let flaw = old.as_deref().and_then(|it| format::body(it).err());
        if let Some(flaw) = flaw.clone().filter(|_| damaged == Damaged::Refuse) {
            return Err(flaw.about(path));
        }
        let new = Staged::new(path, bytes).map_err(SaveError::file("write", path))?;
        let kept = match (old, flaw) {
            (Some(old), None) => Staged::new(&previous, &old).and_then(Staged::commit),
            (Some(_), Some(_)) => set_aside(path),
            // It is the last copy of another world, which the next save would replace.
            (None, _) if previous.exists() => set_aside(&previous),
            (None, _) => Ok(()),
        };
        kept.map_err(SaveError::file("keep the save before", path))?;
        new.commit().map_err(SaveError::file("write", path))
    }

    /// The contents of a small file beside the save, which `make` gives the first time.
    #[cfg(quic)]
    pub(super) fn companion(
        &self,
        extension: &str,
        make: impl FnOnce() -> io::Result<Vec<u8>>,
    ) -> io::Result<(Vec<u8>, PathBuf)> {
        let path = beside(&self.path, extension);
        if !path.try_exists()? {
            Staged::new(&path, &make()?)?.commit()?;
        }
        Ok((read(&path)?, path))
    }
}

/// A file that has been written and synced under another name. Dropping it removes that.
struct Staged<'a> {
    temporary: PathBuf,
    path: &'a Path,
}

impl<'a> Staged<'a> {
    fn new(path: &'a Path, bytes: &[u8]) -> io::Result<Self> {
        let staged = Self {
            temporary: beside(path, "writing"),
            path,
        };
        // A kill may have left one, and whatever has its name must not be written through.
        let _ = fs::remove_file(&staged.temporary);
        let mut file = private().create_new(true).open(&staged.temporary)?;
        file.write_all(bytes)?;
        if let Ok(old) = path.metadata() {
            file.set_permissions(old.permissions())?;
        }
        file.sync_all().map(|()| staged)
    }

    fn commit(self) -> io::Result<()> {
        fs::rename(&self.temporary, self.path)?;
        #[cfg(unix)]
        File::open(self.path.parent().unwrap_or(self.path))?.sync_all()?;
        Ok(())
    }
}

impl Drop for Staged<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.temporary);
    }
}

/// Moves a file to the first free name of `PATH.kept`, `PATH.2.kept` and so on.
fn set_aside(path: &Path) -> io::Result<()> {
    let (_, free) = crate::capture::create_recording(beside(path, "kept"))?;
    tracing::warn!(from = ?path, to = ?free, "a file that a save would have replaced has been moved");
    fs::rename(path, free)
}

fn beside(path: &Path, extension: &str) -> PathBuf {
    path.with_added_extension(extension)
}

fn private() -> fs::OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).clone()
}

/// Stops early in what is no save, and a byte past the limit in any other.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    (&mut file).take(4096).read_to_end(&mut bytes)?;
    if Save::is_save(&bytes) {
        file.take(Save::MAX_BYTES as u64).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

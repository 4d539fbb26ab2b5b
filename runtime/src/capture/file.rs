//! Makes the file for a recording.

use std::{
    fs::{File, Metadata},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

/// Creates a file for a [capture](crate::Session::capture) or a replay, of a
/// [session](crate::Session::record) or a [match](crate::Session::record_match), and gives its path. It never writes over a file: if
/// `match.capture` exists it makes `match.2.capture`, and so on, so a program that is restarted
/// keeps the recording of its crash.
///
/// A recording holds what players said, so on Unix only its owner may read it. A pipe, a device
/// or a link to an empty file, such as `/dev/fd/3`, is opened as it is.
///
/// # Errors
///
/// If the file cannot be made.
pub fn create_recording(path: impl AsRef<Path>) -> io::Result<(File, PathBuf)> {
    let wanted = path.as_ref();
    let mut options = File::options();
    options.write(true);
    let is_open_already = |it: &Metadata| it.len() == 0 && wanted.is_symlink();
    if (wanted.metadata()).is_ok_and(|it| !it.is_file() || is_open_already(&it)) {
        return Ok((options.open(wanted)?, wanted.to_owned()));
    }
    // The system checks and creates in one step, so servers that start together get a file each.
    options.create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let (mut path, mut number) = (wanted.to_owned(), 1_u64);
    loop {
        match options.open(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            opened => return Ok((opened?, path)),
        }
        path = wanted.with_extension(number.to_string());
        path.add_extension(wanted.extension().unwrap_or_default());
    }
}

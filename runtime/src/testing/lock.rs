//! Keeps a game's `net.lock` equal to its protocol.

use std::{env, fs, io::ErrorKind, path::Path};

use tickwire_schema::Lock;

use crate::{Game, protocol::PROTOCOL_VERSION};

/// The environment variable that has [`check_lock`] write the file.
const UPDATE: &str = "TICKWIRE_UPDATE_LOCK";

/// The text of a game's lock file: all that two builds must share to play together.
pub fn lock_file<G: Game>() -> String {
    lock_of::<G>().to_string()
}

fn lock_of<G: Game>() -> Lock {
    Lock {
        wire: PROTOCOL_VERSION,
        description: G::register().protocol.description(),
    }
}

/// Checks that the lock file at `path` describes the game, so that no change to its protocol goes
/// unnoticed. In a test, a relative path starts beside `Cargo.toml`.
///
/// With `TICKWIRE_UPDATE_LOCK=1` in the environment it writes the file instead.
///
/// ```no_run
/// # use tickwire::Bare as MyGame;
/// tickwire::testing::check_lock::<MyGame>("net.lock");
/// ```
///
/// # Panics
///
/// If the file is missing or out of date. The message lists the changes, and says how to update it.
#[track_caller]
pub fn check_lock<G: Game>(path: impl AsRef<Path>) {
    let (path, current) = (path.as_ref(), lock_of::<G>());
    let stored = match fs::File::open(path) {
        Ok(file) => Lock::load(file),
        Err(error) if error.kind() == ErrorKind::NotFound => Err("it does not exist".to_owned()),
        Err(error) => Err(error.to_string()),
    };
    let name = path.display();
    let problem = match stored {
        Ok(stored) if stored == current => return,
        Ok(stored) => {
            let changes: String = (stored.changes(&current).iter())
                .map(|it| format!("  {it}\n"))
                .collect();
            format!(
                "{name} is out of date:\n{changes}Builds from before and after this change cannot play together."
            )
        }
        Err(cause) => format!("{name} cannot be used: {cause}."),
    };
    if env::var_os(UPDATE).is_none_or(|it| it.is_empty() || it == "0") {
        panic!("{problem}\nTo write it, run `{UPDATE}=1 cargo test`, and commit the file.");
    }
    if let Err(error) = fs::write(path, current.to_string()) {
        panic!("cannot write {name}: {error}");
    }
}

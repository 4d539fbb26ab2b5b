//! Files for the parsers that take a path, and the repository's own files as seeds.

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process,
    sync::{Arc, Mutex},
};

/// Writes a temporary file, in place of this process's last of that name.
pub fn scratch(name: &str, bytes: &[u8]) -> String {
    let path = env::temp_dir().join(format!("tickwire-fuzz-{}-{name}", process::id()));
    // Some file systems flush a file that is overwritten, which is slow.
    let _ = fs::remove_file(&path);
    fs::write(&path, bytes).expect("the temporary folder is writable");
    path.display().to_string()
}

/// The contents of the repository's files whose paths are wanted.
pub fn in_repository(is_wanted: impl Fn(&Path) -> bool) -> Vec<Vec<u8>> {
    let mut paths = vec![PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))];
    let mut found = Vec::new();
    while let Some(path) = paths.pop() {
        if path.ends_with("target") || path.ends_with(".git") {
            continue;
        }
        match fs::read_dir(&path) {
            Ok(entries) => paths.extend(entries.flatten().map(|entry| entry.path())),
            Err(_) if is_wanted(&path) => found.extend(fs::read(&path)),
            Err(_) => {}
        }
    }
    found.sort();
    found
}

/// The contents of checksummed blocks.
pub fn without_blocks(mut blocks: &[u8]) -> Vec<u8> {
    let mut contents = Vec::new();
    while let [low, high, _, _, block @ ..] = blocks {
        let length = usize::from(u16::from_le_bytes([*low, *high]));
        contents.extend(&block[..length]);
        blocks = &block[length + size_of::<u32>()..];
    }
    contents
}

/// A writer whose bytes can be taken after it has been given away.
#[derive(Clone, Default)]
pub struct Tape(Arc<Mutex<Vec<u8>>>);

impl Tape {
    pub fn bytes(&self) -> Vec<u8> {
        self.0.lock().unwrap().clone()
    }
}

impl Write for Tape {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

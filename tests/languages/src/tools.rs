//! Paths, and other programs.

use std::{
    env, io,
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
};

use page::Error;

/// A path in the repository.
pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .expect("this package is two folders down")
        .join(path)
}

/// A path in the folder of what cargo built.
pub fn built(name: &str) -> PathBuf {
    env::current_exe()
        .expect("a program has a path")
        .with_file_name(name)
}

/// A command that runs in a folder of the repository. Its words are split at spaces.
pub fn command(folder: &str, words: &str) -> Command {
    let mut words = words.split(' ');
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words).current_dir(source(folder));
    command
}

/// Runs a command to its end. What it prints is shown only if it fails.
pub fn run(command: &mut Command) -> Result<(), Error> {
    let output = command
        .output()
        .map_err(|cause| cannot_start(command, &cause))?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    output
        .status
        .success()
        .then_some(())
        .ok_or_else(|| format!("{command:?} failed:\n{printed}").into())
}

fn cannot_start(command: &Command, cause: &io::Error) -> String {
    format!("cannot start {}: {cause}", command.get_program().display())
}

/// A program that ends when this is dropped.
pub struct Process(Child);

impl Process {
    /// Starts it, and gives the lines of its standard output.
    pub fn start(command: &mut Command) -> Result<(Self, Receiver<String>), Error> {
        let mut child = command
            .stdout(Stdio::piped())
            .spawn()
            .map_err(|cause| cannot_start(command, &cause))?;
        let lines = lines_of(child.stdout.take().ok_or("there is no output")?);
        Ok((Self(child), lines))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn lines_of(output: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || {
        BufReader::new(output)
            .lines()
            .map_while(Result::ok)
            .try_for_each(|it| sender.send(it))
    });
    lines
}

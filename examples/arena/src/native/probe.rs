//! Finds out whether a window can be opened, by having another process try.
//!
//! With no display, X11 or OpenGL, macroquad panics. With no driver, Xlib ends the process.

use std::{
    env,
    io::{self, BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use macroquad::{Window, window::Conf};

const IS_OPEN: &str = "open";

/// A process that has a tiny window open, until this is dropped.
///
/// Keep it until the real window is open: an X server may reset when its last client leaves.
pub struct Probe(Child);

impl Probe {
    /// Returns `None` if the window did not open.
    pub fn start() -> Option<Self> {
        let child = Command::new(env::current_exe().ok()?)
            .arg("--probe-display")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn();
        let mut probe = Self(child.ok()?);
        let printed = BufReader::new(probe.0.stdout.take()?).lines();
        let is_open = printed.map_while(Result::ok).any(|line| line == IS_OPEN);
        is_open.then_some(probe)
    }

    /// What the other process does.
    pub fn answer() {
        let conf = Conf {
            window_width: 1,
            window_height: 1,
            ..Conf::default()
        };
        Window::from_config(conf, async {
            println!("{IS_OPEN}");
            let _ = io::stdin().read_line(&mut String::new());
        });
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

//! A server or relay in a process of its own, and what Linux says that it holds.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use crate::Error;

/// What a process prints before the address or code that reaches it.
pub const READY: &str = "Ready: ";

pub struct Process {
    pub name: &'static str,
    pub target: String,
    child: Child,
    /// Kilobytes of memory, threads and open files, at each sample.
    samples: Vec<[u64; 3]>,
}

impl Process {
    /// Runs this program again with `arguments`.
    pub fn start(name: &'static str, arguments: &[&str]) -> Result<Self, Error> {
        let mut command = Command::new(env::current_exe()?);
        let mut process = Self {
            name,
            target: String::new(),
            child: command.args(arguments).stdout(Stdio::piped()).spawn()?,
            samples: Vec::new(),
        };
        let output = BufReader::new(process.child.stdout.as_mut().ok_or("it has no output")?);
        let mut lines = output.lines().map_while(Result::ok);
        let target = lines.find_map(|it| it.strip_prefix(READY).map(str::to_owned));
        process.target = target.ok_or(format!("the {name} did not start"))?;
        Ok(process)
    }

    pub fn sample(&mut self) -> Result<[u64; 3], Error> {
        if let Some(status) = self.child.try_wait()? {
            return Err(format!("the {} ended: {status}", self.name).into());
        }
        let folder = format!("/proc/{}", self.child.id());
        let status = fs::read_to_string(format!("{folder}/status"))?;
        let number = |key| {
            let line = status.lines().find_map(|it| it.strip_prefix(key));
            (line.and_then(|it| it.split_whitespace().next()?.parse().ok())).ok_or(key)
        };
        let files = fs::read_dir(format!("{folder}/fd"))?.count() as u64;
        let sample = [number("RssAnon:")?, number("Threads:")?, files];
        self.samples.push(sample);
        Ok(sample)
    }

    /// The median of each measure in the second quarter of the samples, and in the last.
    pub fn trend(&self) -> [[u64; 2]; 3] {
        let quarter = self.samples.len() / 4;
        [0, 1, 2].map(|measure| {
            [quarter, self.samples.len() - quarter].map(|start| {
                let mut values = Vec::from_iter(
                    self.samples[start..][..quarter]
                        .iter()
                        .map(|it| it[measure]),
                );
                values.sort_unstable();
                values[quarter / 2]
            })
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

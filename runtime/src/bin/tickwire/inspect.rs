//! `tickwire inspect`.

mod chart;
mod filter;
mod listing;
mod page;
pub mod save;
mod summary;

use std::{
    fs::{self, File},
    io::{self, BufReader, BufWriter, ErrorKind, Read, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use tickwire::{__private::decode::Capture, save::Save};

use self::{filter::Filter, summary::Summary};
use crate::Error;

#[derive(clap::Args)]
pub struct Args {
    /// A capture, or a save
    file: PathBuf,
    /// Add up the bytes of each field, RPC and overhead, and list nothing
    #[arg(long)]
    summary: bool,
    /// Print JSON: an object on each line, or one for the summary
    #[arg(long)]
    json: bool,
    /// Write a page with bandwidth over time, and by entity type, field and RPC
    #[arg(long, value_name = "OUT")]
    html: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Filters")]
    filter: Filter,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Error> {
        let name = self.file.display();
        let unreadable = |cause| format!("cannot read {name}: {cause}");
        let (mut file, mut start) = (File::open(&self.file).map_err(unreadable)?, Vec::new());
        (&mut file)
            .take(32)
            .read_to_end(&mut start)
            .map_err(unreadable)?;
        if Save::is_save(&start) {
            return self.print_save(start, file);
        }
        let mut capture = Capture::open(BufReader::new(io::Cursor::new(start).chain(file)))
            .map_err(unreadable)?;
        let protocol = capture.protocol().clone();
        let is_listing = !self.summary && (self.json || self.html.is_none());
        self.filter
            .check(&protocol, self.summary || self.html.is_some())?;
        if let Some(path) = self.html.as_deref().filter(|it| !may_replace(it)) {
            let path = path.display();
            return Err(format!("--html would write over {path}, which is not a page").into());
        }

        let out = &mut BufWriter::new(io::stdout().lock());
        let mut summary = Summary::new(&protocol, capture.is_servers());
        for mut packet in capture.by_ref() {
            if !self.filter.narrow(&mut packet, &protocol) {
                continue;
            }
            summary.add(&packet, self.filter.covers(packet.tick));
            if is_listing {
                listing::write(&packet, &protocol, &self.filter, self.json, out)?;
            }
        }
        summary.is_cut_short = capture.cut().is_some();
        if let Some(path) = &self.html {
            let written = fs::write(path, page::render(&summary).into_string());
            written.map_err(|cause| format!("cannot write {}: {cause}", path.display()))?;
        }
        match (self.summary, self.json) {
            (true, true) => writeln!(out, "{}", summary.to_json())?,
            (true, false) => summary.write(out)?,
            (false, _) => {}
        }
        out.flush()?;
        match capture.cut() {
            None => {}
            Some(cut) if cut.kind() == ErrorKind::UnexpectedEof => {
                eprintln!("note: {name} is cut short, and was read up to the cut");
            }
            Some(cause) => return Err(format!("{name} was read only in part: {cause}").into()),
        }
        Ok(ExitCode::SUCCESS)
    }

    fn print_save(&self, mut bytes: Vec<u8>, rest: File) -> Result<ExitCode, Error> {
        if self.html.is_some() || self.filter != Filter::default() {
            return Err("--html and the filters are for a capture, and this is a save".into());
        }
        rest.take(Save::MAX_BYTES as u64).read_to_end(&mut bytes)?;
        let save =
            Save::from_bytes(&bytes).map_err(|it| format!("{}: {it}", self.file.display()))?;
        let out = &mut BufWriter::new(io::stdout().lock());
        save::write(&save, self.summary, self.json, out)?;
        out.flush()?;
        Ok(ExitCode::SUCCESS)
    }
}

/// With its arguments in the wrong order, `--html` would name a capture.
fn may_replace(path: &Path) -> bool {
    const START: &[u8] = b"<!DOCTYPE html";
    if !path.is_file() {
        return true;
    }
    let mut start = Vec::new();
    let read = File::open(path).and_then(|it| it.take(START.len() as u64).read_to_end(&mut start));
    read.is_ok() && (start.is_empty() || start.eq_ignore_ascii_case(START))
}

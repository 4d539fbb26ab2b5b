//! `tickwire schema`.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use tickwire::__private::decode::{self, Capture};
use tickwire_schema::{
    Audience, Lock, Protocol, Shape, TELEPORTS,
    file::Schema,
    text::{self, FileKind},
};

use crate::{Error, table};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a protocol, with each field's cost in bits
    Show {
        /// A lock file or a capture
        #[arg(default_value = "net.lock")]
        file: PathBuf,
    },
    /// Say what changed, and exit with 1 if the two builds could not play together
    Diff {
        /// A lock file or a capture
        old: PathBuf,
        /// Another
        new: PathBuf,
    },
    /// Give a schema file's mistakes without compiling, and exit with 1 if it has any
    Check {
        /// The schema file
        #[arg(default_value = "net.toml")]
        file: PathBuf,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode, Error> {
        let out = &mut io::stdout().lock();
        let is_good = match self {
            Self::Show { file } => show(&load(&file)?.1, out).map(|()| true)?,
            Self::Diff { old, new } => diff(&load(&old)?.0, &load(&new)?.0, out),
            Self::Check { file } => check(&file, out)?,
        };
        Ok(ExitCode::from(if is_good { 0 } else { 1 }))
    }
}

fn load(path: &Path) -> Result<(Lock, Protocol), Error> {
    let read = || -> Result<_, Error> {
        let mut file = BufReader::new(File::open(path)?);
        if Lock::is_lock(file.fill_buf()?) {
            let lock = Lock::load(file)?;
            return Ok((lock.clone(), lock.protocol()?));
        }
        if !decode::is_capture(file.fill_buf()?) {
            text::decode(&FileKind::LOCK.read_from(file)?)
                .map_err(|flaw| format!("it is neither a lock file nor a capture; {flaw}"))?;
            return Err(
                "it is neither a lock file nor a capture. A schema file has no fields in \
                it: make `net.lock` with a test that calls `tickwire::testing::check_lock`"
                    .into(),
            );
        }
        let capture = Capture::open(file)?;
        Ok((capture.lock().clone(), capture.protocol().clone()))
    };
    read().map_err(|cause| format!("cannot read {}: {cause}", path.display()).into())
}

/// The answer stands even if nobody reads to the end of the reasons.
fn diff(old: &Lock, new: &Lock, out: &mut impl Write) -> bool {
    let verdict = match old == new {
        true => "The protocol is the same: these builds play together.",
        false => "These builds cannot play together.",
    };
    let changes: String = old.changes(new).iter().flat_map(|it| [it, "\n"]).collect();
    let _ = writeln!(out, "{changes}{verdict}");
    old == new
}

fn check(path: &Path, out: &mut impl Write) -> Result<bool, Error> {
    let name = path.display().to_string();
    let bytes = FileKind::SCHEMA
        .read(path)
        .map_err(|cause| format!("cannot read {name}: {cause}"))?;
    let (_, mistakes) = Schema::read(&bytes);
    for mistake in &mistakes {
        eprintln!("error: {}", mistake.render(&name));
    }
    if mistakes.is_empty() {
        writeln!(
            out,
            "{name} has no mistakes. Only the compiler can check the types that it names."
        )?;
    }
    Ok(mistakes.is_empty())
}

fn show(protocol: &Protocol, out: &mut impl Write) -> io::Result<()> {
    let (name, limits) = (&protocol.name, protocol.limits);
    let (tick_rate, send_rate) = (protocol.tick_rate, protocol.send_rate);
    writeln!(out, "{name}, fingerprint {:#018x}", protocol.fingerprint())?;
    writeln!(out, "{tick_rate} ticks and {send_rate} sends a second")?;
    let (field, call, depth) = (limits.field_bytes, limits.rpc_bytes, limits.depth);
    writeln!(
        out,
        "At most {field} bytes in a field, {call} in a call, and {depth} levels deep"
    )?;
    let channels =
        (protocol.channels.iter()).map(|it| format!("{} ({})", it.name, it.delivery.keyword()));
    let channels = channels.collect::<Vec<_>>().join(", ");
    writeln!(out, "Channels: {channels}\n")?;

    let row = |name: String, shape: &Shape, notes: &str| {
        [name, bits(shape, protocol), format!("{shape}{notes}")]
    };
    // A blank row, and then the text.
    let heading = |text: &str| [["", "", ""], [text, "", ""]].map(|row| row.map(str::to_owned));
    let mut rows = vec![
        ["", "bits", "type"].map(str::to_owned),
        row("input".to_owned(), &protocol.input, ""),
    ];
    for entity in &protocol.entities {
        rows.extend(heading(&entity.name));
        for field in entity.fields.iter().filter(|it| it.name != TELEPORTS) {
            let interval = format!(", every {} ms", field.interval_ms);
            let notes = [
                (field.audience == Audience::Owner, ", to Owner"),
                (field.is_owner_written, ", from Owner"),
                (field.interval_ms != 0, &interval),
                (field.predicted.is_some(), ", predicted"),
                (field.is_interpolated, ", interpolated"),
            ];
            let notes: String = notes.into_iter().filter(|it| it.0).map(|it| it.1).collect();
            rows.push(row(format!("  {}", field.name), &field.shape, &notes));
            let exact = field.predicted.as_ref().filter(|&it| *it != field.shape);
            rows.extend(exact.map(|it| row("    to its owner".to_owned(), it, "")));
        }
        let mut rpcs: Vec<_> = entity.rpcs.iter().collect();
        rpcs.sort_by_key(|it| &it.name);
        for rpc in rpcs {
            let all = Shape::Tuple(rpc.arguments.iter().map(|it| it.1.clone()).collect());
            let route = if rpc.with_input {
                "with input".to_owned()
            } else {
                format!("on {}", rpc.channel)
            };
            let what = format!("rpc to {:?}, {route}", rpc.target);
            rows.push([format!("  {}()", rpc.name), bits(&all, protocol), what]);
            for (name, shape) in &rpc.arguments {
                rows.push(row(format!("    {name}"), shape, ""));
            }
            rows.extend(
                rpc.reply
                    .iter()
                    .map(|it| row("    its reply".to_owned(), it, "")),
            );
        }
    }
    for kind in &protocol.matches {
        rows.extend(heading(&format!("match {}", kind.name)));
        rows.push(row("  input".to_owned(), &kind.input, ""));
        rows.push(row("  order".to_owned(), &kind.order, ""));
    }
    table::write(&rows, &[1], out)?;

    let types = protocol.types.lines();
    if !types.is_empty() {
        writeln!(out)?;
    }
    for (key, value) in types {
        writeln!(out, "{key} = {value}")?;
    }
    writeln!(
        out,
        "\nBits are for a whole value. A field is sent only when it changes, as a difference:"
    )?;
    writeln!(out, "`tickwire inspect` shows what each cost in play.")
}

/// `12`, `5-17`, or `3+` if only the limits bound it.
fn bits(shape: &Shape, protocol: &Protocol) -> String {
    match decode::cost(shape, protocol) {
        (least, Some(most)) if least == most => least.to_string(),
        (least, Some(most)) => format!("{least}-{most}"),
        (least, None) => format!("{least}+"),
    }
}

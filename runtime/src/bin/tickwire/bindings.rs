//! `tickwire bindings`.

/// Appends a formatted line to a `String`.
macro_rules! line {
    ($out:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $out.extend([&line, "\n"]);
    }};
}

mod c;
mod csharp;
mod names;
mod types;
mod typescript;

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use tickwire::reflect::Schema;
use tickwire_schema::text;

use crate::Error;

/// Each file starts with this. One that does not is somebody's own, and is never replaced.
const MARK: &str = "// Written by `tickwire bindings`. Do not edit it.";

#[derive(clap::Args)]
pub struct Args {
    /// The language to write
    #[arg(long, ignore_case = true)]
    lang: Language,
    /// The game's lock file
    #[arg(default_value = "net.lock")]
    lock: PathBuf,
    /// The folder to write into
    #[arg(long, short, default_value = "bindings")]
    out: PathBuf,
    /// For C#: the name of the game's library, without `lib` or an extension [default: the game's name]
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    library: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    C,
    #[value(alias = "c#", alias = "cs")]
    Csharp,
    #[value(alias = "ts")]
    Typescript,
}

/// Each file's name and text.
type Files = Vec<(String, String)>;

impl Args {
    pub fn run(self) -> Result<ExitCode, Error> {
        let schema = (File::open(&self.lock).map_err(|it| it.to_string()).and_then(Schema::from_lock)).map_err(|cause| {
            format!(
                "cannot read {}: {cause}. Bindings are made from `net.lock`, which a test writes with `tickwire::testing::check_lock`",
                self.lock.display()
            )
        })?;
        let files = match self.lang {
            Language::C => c::files(&schema),
            // Cargo names a library so.
            Language::Csharp => csharp::files(
                &schema,
                &self
                    .library
                    .unwrap_or_else(|| schema.name.replace(['-', ' '], "_")),
            ),
            Language::Typescript => typescript::files(&schema),
        };
        let files = Vec::from_iter(
            files
                .into_iter()
                .map(|(name, text)| (self.out.join(name), text)),
        );
        let cannot_write =
            |path: &Path, cause: io::Error| format!("cannot write {}: {cause}", path.display());
        for (path, _) in &files {
            check_is_ours(path).map_err(|cause| cannot_write(path, cause))?;
        }
        fs::create_dir_all(&self.out).map_err(|cause| cannot_write(&self.out, cause))?;
        // An engine rebuilds its project when a file is touched.
        for (path, text) in files
            .iter()
            .filter(|(path, text)| !fs::read(path).is_ok_and(|old| old == text.as_bytes()))
        {
            fs::write(path, text).map_err(|cause| cannot_write(path, cause))?;
        }
        for (path, _) in &files {
            writeln!(io::stdout(), "{}", path.display())?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn check_is_ours(path: &Path) -> io::Result<()> {
    match fs::read(path) {
        Ok(old) if old.is_empty() || text::decode_lossy(&old).starts_with(MARK) => Ok(()),
        Ok(_) => Err(io::Error::other(
            "a file of yours has that name; move it, or choose another folder with `--out`",
        )),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    }
}

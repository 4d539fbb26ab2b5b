//! `tickwire token`.

use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
    process::ExitCode,
    time::{Duration, SystemTime},
};

use tickwire::token::{SigningKey, VerifyingKey};
use tickwire_schema::text::FileKind;

use crate::Error;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a pair of keys: NAME.key signs tokens, and NAME.pub checks them
    Keys {
        /// The path of the two files, without their endings
        #[arg(default_value = "tokens")]
        name: PathBuf,
    },
    /// Print a token that lets one player into one server
    Sign {
        /// The private key
        #[arg(long, value_name = "PATH", default_value = "tokens.key")]
        key: PathBuf,
        /// The player's id
        #[arg(long, value_name = "ID")]
        player: String,
        /// The server's name
        #[arg(long, value_name = "NAME")]
        server: String,
        /// How long it lasts. A negative number makes one that has expired
        #[arg(
            long,
            value_name = "S",
            default_value_t = 3600,
            allow_negative_numbers = true
        )]
        seconds: i32,
    },
    /// Check a token as a server would, and print its player's id
    Check {
        /// The public keys, in PEM or as a JWKS
        #[arg(long, value_name = "PATH", default_value = "tokens.pub")]
        key: PathBuf,
        /// The server's name
        #[arg(long, value_name = "NAME")]
        server: String,
        /// The issuer that it must name
        #[arg(long, value_name = "NAME")]
        issuer: Option<String>,
        token: String,
    },
}

impl Command {
    #[expect(clippy::disallowed_methods, reason = "a token expires by the calendar")]
    pub fn run(self) -> Result<ExitCode, Error> {
        match self {
            Self::Keys { name } => make_keys(&name)?,
            Self::Sign {
                key,
                player,
                server,
                seconds,
            } => {
                let time = Duration::from_secs(seconds.unsigned_abs().into());
                let now = SystemTime::now();
                let expiry = if seconds < 0 { now - time } else { now + time };
                let key = SigningKey::from_pem(read(&key)?)?;
                println!("{}", key.sign(&player, &server, expiry)?);
            }
            Self::Check {
                key,
                server,
                issuer,
                token,
            } => {
                let mut key = VerifyingKey::load(key)?;
                if let Some(issuer) = issuer {
                    key = key.issuer(issuer);
                }
                println!("{}", key.verify(&token, &server)?);
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn make_keys(name: &Path) -> Result<(), Error> {
    let [private, public] = ["key", "pub"].map(|ending| name.with_added_extension(ending));
    if let Some(path) = [&private, &public].into_iter().find(|path| path.exists()) {
        return Err(format!("{} exists already", path.display()).into());
    }
    let key = SigningKey::generate()?;
    create(&private, &key.to_pem(), 0o600)?;
    create(&public, &key.public_pem(), 0o644)?;
    println!("Wrote {} and {}", private.display(), public.display());
    Ok(())
}

#[cfg_attr(not(unix), expect(unused_variables))]
fn create(path: &Path, text: &str, mode: u32) -> Result<(), Error> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    let file = options.write(true).create_new(true).open(path);
    let written = file.and_then(|mut file| file.write_all(text.as_bytes()));
    Ok(written.map_err(|error| format!("cannot write {}: {error}", path.display()))?)
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let bytes = FileKind::KEYS.read(path);
    Ok(bytes.map_err(|error| format!("cannot read {}: {error}", path.display()))?)
}

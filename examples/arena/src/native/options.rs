//! The command line.

use std::{path::PathBuf, time::Duration};

use arena::game::{self, Arena};
use clap::Parser;
use tickwire::{Config, Link, Session, TraceError, discovery::Listing};

use crate::client::{MAX_RTT, impair};

const DEFAULT_BOTS: u16 = 8;
const DEFAULT_HEADLESS_TIME: Duration = Duration::from_secs(10);

/// A small shooter against bots, over real QUIC and a simulated link.
#[derive(Clone, Debug, Parser)]
#[command(allow_negative_numbers = true)]
pub struct Options {
    /// Open no window
    #[arg(long)]
    pub headless: bool,
    /// Play, and let others join
    #[arg(long, group = "role")]
    pub host: bool,
    /// Run a dedicated server, with no window. `--server --help` lists its own flags
    #[arg(long, group = "role")]
    server: bool,
    /// Join HOST:PORT, relay://HOST:PORT/CODE, an invite, or with --relay a code
    #[arg(long, group = "role", value_name = "ADDRESS")]
    pub join: Option<String>,
    /// Build the game for a browser, serve it, and print a link to join by; with --host, to other machines too
    #[cfg(feature = "page")]
    #[arg(long, conflicts_with = "join")]
    pub page: bool,
    /// Where that is being served.
    #[cfg(feature = "page")]
    #[arg(skip)]
    pub site: Option<std::net::SocketAddr>,
    /// Where to listen [default: [::]:7777 with --host, else 127.0.0.1:0]
    #[arg(long, value_name = "ADDRESS", conflicts_with = "join")]
    listen: Option<String>,
    /// Host through the relay at HOST:PORT, and print the lobby's code
    #[arg(long, value_name = "ADDRESS", conflicts_with = "listen")]
    pub relay: Option<String>,
    /// Let a guest take over if this host leaves or is killed. A guest is always willing to
    #[arg(long)]
    pub migrate: bool,
    /// Go past the relay to players who also ask for that, which shows them your address
    #[arg(long)]
    direct: bool,
    /// List the game under this name, on the relay or else on the local network
    #[arg(long, value_name = "NAME", value_parser = Listing::new, conflicts_with_all = ["join", "find"])]
    name: Option<Listing>,
    /// Pick a game from those on the local network and, with --relay, on the relay; if headless, print them
    #[arg(long, group = "role")]
    pub find: bool,
    /// The key that the relay requires
    #[arg(long, value_name = "KEY")]
    relay_key: Option<String>,
    /// Claim this id
    #[arg(long, value_name = "ID")]
    id: Option<String>,
    /// Present this token, as `tickwire token sign` prints it
    #[arg(long, value_name = "JWT")]
    token: Option<String>,
    /// How many bots to run [default: 8; with --join, 1 if headless, else 0]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(0..=1000))]
    bots: Option<u16>,
    /// How long to play [default: until stopped; 10 if headless without --host]
    #[arg(long, value_name = "S", value_parser = seconds)]
    pub seconds: Option<Duration>,
    /// The simulated round trip, in milliseconds
    #[arg(long, value_name = "MS", default_value_t = 0.0, value_parser = up_to(MAX_RTT))]
    pub rtt: f64,
    /// The share of packets lost, each way
    #[arg(long, value_name = "PERCENT", default_value_t = 0.0, value_parser = up_to(100.0))]
    pub loss: f64,
    /// Limit the link's capacity by the traces PREFIX.down and PREFIX.up
    #[arg(long, value_name = "PREFIX")]
    link_trace: Option<PathBuf>,
    /// Let nothing push, hurt or block a player but the static level
    #[arg(long, conflicts_with = "join")]
    pub no_contact: bool,
    /// Record the server's traffic for `tickwire inspect`; with --join, one player's
    #[arg(long, value_name = "FILE")]
    capture: Option<PathBuf>,
    /// Record a replay of the whole match; with --join, of one player's view
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,

    /// Watch a replay
    #[arg(long, group = "role", value_name = "FILE", conflicts_with_all = ["record", "capture", "bots", "listen", "relay"])]
    pub watch: Option<PathBuf>,

    /// End the report with a line of JSON
    #[arg(long)]
    pub json: bool,
    /// Only try to open a window, for the process that started this one
    #[arg(long, hide = true)]
    pub probe_display: bool,
}

impl Options {
    pub fn has_window(&self) -> bool {
        !self.headless
    }

    /// Whether the server is meant for other processes to join.
    pub fn is_public(&self) -> bool {
        self.host || self.name.is_some() || (self.relay.is_some() && self.join.is_none())
    }

    /// The settings of every session in this process, but for its link.
    pub fn config(&self) -> Config {
        let mut config = game::config().direct_links(self.direct);
        if let Some(address) = &self.relay {
            config = config.relay(address);
        }
        if let Some(key) = &self.relay_key {
            config = config.relay_key(key);
        }
        if let Some(id) = &self.id {
            config = config.claim(id);
        }
        if let Some(token) = &self.token {
            config = config.token(token);
        }
        config
    }

    /// Those of its server.
    pub fn server_config(&self) -> Config {
        let config = self
            .name
            .iter()
            .cloned()
            .fold(self.config().listen(self.listen()), Config::listing);
        if self.migrate {
            game::with_migration(config)
        } else {
            config
        }
    }

    /// Those of the one player who may take over a match that is elsewhere. Any other would go down with it.
    pub fn first_players_config(&self) -> Config {
        self.join
            .iter()
            .fold(self.config(), |config, _| game::with_migration(config))
    }

    fn listen(&self) -> &str {
        let default = if self.is_public() {
            "[::]:7777"
        } else {
            "127.0.0.1:0"
        };
        self.listen.as_deref().unwrap_or(default)
    }

    pub fn bots(&self) -> u16 {
        self.bots.unwrap_or(match self.join {
            Some(_) => u16::from(self.headless),
            None => DEFAULT_BOTS,
        })
    }

    /// How long to play. `None` is until stopped.
    pub fn play_time(&self) -> Option<Duration> {
        let ends_by_itself = !self.has_window() && !self.is_public();
        #[cfg(feature = "page")]
        let ends_by_itself = ends_by_itself && !self.page;
        (self.seconds).or(ends_by_itself.then_some(DEFAULT_HEADLESS_TIME))
    }

    /// Has `net` record its traffic and a replay, if those were asked for.
    pub fn record(&self, net: &mut Session<Arena>) -> Result<(), String> {
        let create = |path: &PathBuf| {
            let (file, path) = tickwire::create_recording(path)
                .map_err(|cause| format!("cannot write {}: {cause}", path.display()))?;
            eprintln!("Recording to {}", path.display());
            Ok::<_, String>(file)
        };
        if let Some(path) = &self.capture {
            net.capture(create(path)?);
        }
        if let Some(path) = &self.record {
            net.record(create(path)?);
        }
        Ok(())
    }

    pub fn link(&self) -> Result<Link, TraceError> {
        let link = impair(Link::perfect(), self.rtt, self.loss);
        match &self.link_trace {
            Some(prefix) => link.with_trace_files(prefix),
            None => Ok(link),
        }
    }
}

fn up_to(max: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.parse().ok().filter(|n| (0.0..=max).contains(n));
        number.ok_or_else(|| format!("expected a number from 0 to {max}"))
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok();
    time.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .filter(|time| !time.is_zero())
        .ok_or("expected a number of seconds above 0")
}

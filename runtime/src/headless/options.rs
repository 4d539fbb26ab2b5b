//! Declares a dedicated server's settings.

use std::{env, ffi::OsString, process::ExitCode};

use super::{Error, Server, Setting, Settings, layers::Program, relay, service, standard};
use crate::{Config, Game};

/// The variable in which Agones gives the port of its sidecar.
const AGONES_PORT: &str = "AGONES_SDK_HTTP_PORT";
/// The flags that every program has beside its settings.
const RESERVED: [&str; 3] = ["config", "help", "print_settings"];

/// The settings that a server program takes: Tickwire's, and any of the game's own.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    name: String,
    config: Config,
    declared: Vec<Setting>,
    /// Tickwire's that have given way to the game's.
    displaced: Vec<Setting>,
    /// The names that give way to nothing.
    taken: Vec<&'static str>,
}

impl Options {
    /// `name` is the program's, for its help. `config` gives Tickwire's settings their defaults.
    pub fn new(name: impl Into<String>, config: Config) -> Self {
        Self {
            name: name.into(),
            declared: [standard::declare(&config), service::declare()].concat(),
            displaced: Vec::new(),
            taken: RESERVED.to_vec(),
            config,
        }
    }

    /// Gives the `save` setting a default, so that the server keeps its world unless it is told not to.
    pub fn save(mut self, path: &str) -> Self {
        if let Some(save) = self.tickwires("save") {
            *save = save.clone().or_text(Some(path));
        }
        self
    }

    fn tickwires(&mut self, name: &str) -> Option<&mut Setting> {
        let mut all = self.displaced.iter_mut().chain(&mut self.declared);
        all.find(|it| it.name == name)
    }

    /// Serves `game` until the process is told to stop, with this process's flags and environment.
    pub fn run<G: Game>(self, game: G) -> ExitCode {
        let outcome = self
            .parse()
            .and_then(|settings| Server::start(game, &settings))
            .and_then(|mut server| {
                while server.tick() {}
                server.stop()
            });
        outcome.map_or_else(|error| error.report(), |()| ExitCode::SUCCESS)
    }

    /// Adds a setting of the game's own. One of Tickwire's with the same name gives way to it and stays at its
    /// default, so a later release cannot take a game's name.
    ///
    /// # Panics
    ///
    /// If the game has used its name already, or that is `config`, `help` or `print_settings`.
    #[track_caller]
    pub fn with(mut self, setting: Setting) -> Self {
        let name = setting.name;
        assert!(
            !self.taken.contains(&name),
            "two settings are named `{name}`"
        );
        self.taken.push(name);
        (self.displaced).extend(self.declared.extract_if(.., |it| it.name == name));
        self.declared.push(setting);
        self
    }

    /// Reads this process's flags and environment, and the file that they name.
    ///
    /// # Errors
    ///
    /// If a setting is unknown or wrong, or the flags ask for help.
    pub fn parse(self) -> Result<Settings, Error> {
        self.parse_from(env::args_os().skip(1), env::vars_os())
    }

    /// Like [`parse`](Self::parse), with flags that leave out the program's name, and an environment.
    ///
    /// # Errors
    ///
    /// If a setting is unknown or wrong, or the flags ask for help.
    pub fn parse_from(
        mut self,
        flags: impl IntoIterator<Item = impl Into<OsString>>,
        environment: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Result<Settings, Error> {
        let name = std::mem::take(&mut self.name);
        let program = Program {
            name: &name,
            about: "A dedicated game server",
            prefix: "TICKWIRE_",
        };
        let flags = flags.into_iter().map(Into::into).collect();
        let mut environment = as_text(environment);
        // A relay on the same machine has variables that start as a server's do.
        environment.retain(|(variable, _)| {
            let is_own = |it: &Setting| it.variable(program.prefix) == *variable;
            self.declared.iter().any(is_own) || !relay::reads(variable)
        });
        let agones_port = environment.iter().find(|(name, _)| name == AGONES_PORT);
        if let Some(exit) = (self.tickwires("exit_when_empty")).filter(|_| agones_port.is_some()) {
            *exit = exit.clone().or_time(standard::EXIT_ON_AGONES);
        }
        Settings::read(&program, self.declared, flags, &environment, |settings| {
            settings.displaced = self.displaced;
            let own = settings.of_tickwire();
            service::check(&own)?;
            settings.config = standard::apply(&own, self.config)?;
            if let Some((_, text)) = agones_port {
                let wrong = format!("{AGONES_PORT}: `{text}` is not a port from 1 to 65535");
                let port = text.trim().parse().ok().filter(|&port| port != 0);
                settings.agones_port = Some(port.ok_or(Error::Settings(vec![wrong]))?);
            }
            Ok(())
        })
    }
}

pub(super) fn as_text(
    environment: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
) -> Vec<(String, String)> {
    let text = |text: OsString| text.to_string_lossy().into_owned();
    let pairs = environment.into_iter();
    pairs
        .map(|(name, value)| (text(name.into()), text(value.into())))
        .collect()
}

//! How to build, check and start the client of each engine.

use std::{
    any::Any,
    fmt, fs,
    process::Command,
    sync::mpsc::{self, Receiver},
    time::Duration,
};

use page::{Browser, Error, Site};

use crate::tools::{Process, built, command, run, source};

const WARNINGS: &str = "-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror";
const NODE_TOOLS: &str = "examples/everywhere/typescript/node_modules/.bin";
const PAGE_DEADLINE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Engine {
    Bevy,
    Godot,
    C,
    Csharp,
    Typescript,
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A running client, and what it reports.
pub struct Client {
    pub lines: Receiver<String>,
    _running: Box<dyn Any>,
}

/// One engine's program for one game.
struct Program {
    engine: Engine,
    /// The game's package and library, and its folder.
    game: &'static str,
    home: &'static str,
    folder: String,
}

impl Engine {
    fn client(self) -> Program {
        Program {
            engine: self,
            game: "everywhere",
            home: "examples/everywhere",
            folder: format!("examples/everywhere/{self}"),
        }
    }

    fn test(self) -> Program {
        Program {
            engine: self,
            game: "awkward",
            home: "tests/languages/game",
            folder: format!("tests/languages/{self}"),
        }
    }

    pub fn build(self) -> Result<(), Error> {
        if self == Self::Typescript {
            run(&mut command(
                &self.client().folder,
                "npm ci --no-audit --no-fund",
            ))?;
        }
        self.client().build()
    }

    pub fn check(self) -> Result<(), Error> {
        let (client, test) = (self.client(), self.test());
        if self == Self::Bevy {
            // The plugin's own tests are in the repository's workspace.
            return run(&mut cargo("test", "tickwire-bevy-monitor"));
        }
        test.build()?;
        client.lint()?;
        test.lint()?;
        match self {
            Self::Godot => run(test.command().args(["--script", "test.gd"])),
            Self::Typescript => match test.open("")?.lines.recv_timeout(PAGE_DEADLINE)?.as_str() {
                "passed" => Ok(()),
                failure => Err(failure.into()),
            },
            Self::Csharp => run(&mut dotnet("tests/languages/csharp/unity", "unity"))
                .and_then(|()| run(&mut test.command())),
            _ => run(&mut test.command()),
        }
    }

    /// Starts a bot that waits to see so many `others` move.
    pub fn start(self, invite: &str, others: usize) -> Result<Client, Error> {
        if self == Self::Typescript {
            let escaped: String = invite.bytes().map(|it| format!("%{it:02x}")).collect();
            return self
                .client()
                .open(&format!("?join={escaped}&others={others}"));
        }
        let mut command = self.client().command();
        let (process, lines) = Process::start(
            command
                .args((self == Self::Godot).then_some("--"))
                .arg(invite)
                .arg(others.to_string()),
        )?;
        Ok(Client {
            lines,
            _running: Box::new(process),
        })
    }
}

impl Program {
    fn build(&self) -> Result<(), Error> {
        let (Self { game, folder, .. }, output) = (self, self.output());
        match self.engine {
            Engine::Bevy => run(cargo("build", "everywhere-bevy").arg("--no-default-features")),
            Engine::Godot => {
                run(&mut cargo("build", &format!("{game}-godot")))?;
                // The editor writes this list when it first opens a project.
                fs::create_dir_all(source(folder).join(".godot"))?;
                Ok(fs::write(
                    source(folder).join(".godot/extension_list.cfg"),
                    format!("res://{game}.gdextension\n"),
                )?)
            }
            Engine::C => {
                self.write_bindings()?;
                let sanitizers = if *game == "awkward" {
                    "address,undefined"
                } else {
                    "undefined"
                };
                let words = format!(
                    "cc -std=c11 {WARNINGS} -fsanitize={sanitizers} -fno-sanitize-recover=all {} -l{game} -lm -o",
                    self.c_file()
                );
                run(command(folder, &words)
                    .arg(built(&output))
                    .arg("-L")
                    .arg(built("")))
            }
            Engine::Csharp => self
                .write_bindings()
                .and_then(|()| run(&mut dotnet(folder, &output))),
            Engine::Typescript => {
                self.write_bindings()?;
                let (wasm, site) = (
                    crate::web_build::build(game, "--lib")?,
                    source(folder).join("site"),
                );
                fs::create_dir_all(&site)?;
                for name in ["game.js", "game.d.ts", "game_bg.wasm"] {
                    fs::copy(wasm.folder.join(name), site.join(name))?;
                }
                fs::copy(source(folder).join("index.html"), site.join("index.html"))?;
                run(Command::new(source(NODE_TOOLS).join("tsc")).current_dir(source(folder)))
            }
        }
    }

    /// For C# the build does that, and for GDScript `.ci/lint`.
    fn lint(&self) -> Result<(), Error> {
        match self.engine {
            Engine::C => {
                for compiler in ["cc -x c -std=c99", "c++ -x c++ -std=c++11"] {
                    let header = if self.game == "awkward" {
                        "game"
                    } else {
                        self.game
                    };
                    run(&mut command(
                        &self.folder,
                        &format!("{compiler} {WARNINGS} -fsyntax-only bindings/{header}_net.h"),
                    ))?;
                }
                run(&mut command(
                    &self.folder,
                    &format!("clang-tidy --quiet {} -- -std=c11", self.c_file()),
                ))
            }
            Engine::Typescript => {
                let mut eslint = Command::new(source(NODE_TOOLS).join("eslint"));
                eslint
                    .arg("--config")
                    .arg(source("examples/everywhere/typescript/eslint.config.js"));
                run(eslint
                    .args(["*.ts", "bindings"])
                    .current_dir(source(&self.folder)))
            }
            _ => Ok(()),
        }
    }

    /// The command that runs it, with the game's library where it will look.
    fn command(&self) -> Command {
        let mut program = match self.engine {
            Engine::Bevy => Command::new(source("runtime/adapters/target/debug/everywhere-bevy")),
            Engine::Godot => command(&self.folder, "godot --headless"),
            Engine::Csharp => {
                let mut dotnet = Command::new("dotnet");
                dotnet.arg(built(&self.output()).join(if self.game == "awkward" {
                    "Test.dll"
                } else {
                    "Client.dll"
                }));
                dotnet
            }
            _ => Command::new(built(&self.output())),
        };
        program.env(
            if cfg!(target_os = "macos") {
                "DYLD_LIBRARY_PATH"
            } else {
                "LD_LIBRARY_PATH"
            },
            built(""),
        );
        program
    }

    fn open(&self, query: &str) -> Result<Client, Error> {
        let (sender, lines) = mpsc::channel();
        let address = Site::at(source(&self.folder).join("site"))
            .serve("127.0.0.1:0", move |line| _ = sender.send(line))?;
        let browser = Browser::open("chromium", &format!("http://{address}/{query}"), &[])?;
        Ok(Client {
            lines,
            _running: Box::new(browser),
        })
    }

    fn write_bindings(&self) -> Result<(), Error> {
        let mut tickwire = Command::new(built("tickwire"));
        tickwire.args([
            "bindings",
            "--lang",
            &self.engine.to_string(),
            "--library",
            self.game,
        ]);
        run(tickwire
            .arg(source(self.home).join("net.lock"))
            .current_dir(source(&self.folder)))
    }

    fn output(&self) -> String {
        format!("{}-{}", self.game, self.engine)
    }

    fn c_file(&self) -> &str {
        if self.game == "awkward" {
            "test.c"
        } else {
            "client.c"
        }
    }
}

/// Cargo in the engines' own workspace, whose folder of builds Godot's projects name.
fn cargo(verb: &str, package: &str) -> Command {
    command(
        "runtime/adapters",
        &format!("cargo {verb} --locked --target-dir target --package {package}"),
    )
}

/// Builds a project with no source of packages, since none needs any.
fn dotnet(folder: &str, output: &str) -> Command {
    let mut dotnet = command(
        folder,
        "dotnet build --nologo --disable-build-servers --configuration Release --source . --output",
    );
    dotnet.arg(built(output));
    for switch in [
        "DOTNET_CLI_TELEMETRY_OPTOUT",
        "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT",
    ] {
        dotnet.env(switch, "true");
    }
    dotnet.env("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false");
    dotnet
}

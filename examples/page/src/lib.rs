//! Builds a game of this workspace for a browser, and serves it, with no tool but cargo and rustup.

mod browser;

use std::{
    collections::BTreeMap,
    fs,
    net::SocketAddr,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::Value;
use tiny_http::{Header, Method, Request, Response, Server};
use wasm_bindgen_cli_support::Bindgen;

pub use self::browser::Browser;

/// Why a build or a server failed.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

const TARGET: &str = "wasm32-unknown-unknown";

/// A folder with `game.js` and `game_bg.wasm`, and whatever else is added.
pub struct Site {
    /// Any host of static files can serve it.
    pub folder: PathBuf,
    /// What cargo said of each crate that it built.
    artifacts: Vec<Value>,
}

impl Site {
    /// Runs `cargo build` with these arguments, and takes the program or the `cdylib` of this `name`.
    ///
    /// # Errors
    ///
    /// If it does not build.
    pub fn build(name: &str, arguments: &[&str]) -> Result<Self, Error> {
        // Without rustup the target may be there already, and cargo says so if it is not.
        let _ = Command::new("rustup")
            .args(["--quiet", "target", "add", TARGET])
            .status();
        let output = Command::new(env!("CARGO"))
            .args([
                "build",
                "--profile",
                "web",
                "--target",
                TARGET,
                "--message-format",
                "json-render-diagnostics",
            ])
            .args(arguments)
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .stderr(Stdio::inherit())
            .output()?;
        let artifacts: Vec<Value> = serde_json::Deserializer::from_slice(&output.stdout)
            .into_iter()
            .collect::<Result<_, _>>()?;
        let mut files = artifacts
            .iter()
            .filter(|it| it["target"]["name"] == name)
            .flat_map(|it| it["filenames"].as_array())
            .flatten();
        let program = files
            .find(|it| it.as_str().is_some_and(|it| it.ends_with(".wasm")))
            .and_then(Value::as_str);
        let program = Path::new(
            program
                .filter(|_| output.status.success())
                .ok_or("the build for the web failed")?,
        );
        let folder = program.with_extension("site");
        Bindgen::new()
            .input_path(program)
            .out_name("game")
            .web(true)?
            .omit_default_module_path(false)
            .remove_name_section(true)
            .typescript(true)
            .generate(&folder)?;
        Ok(Self { folder, artifacts })
    }

    /// A folder that has been put together already.
    pub fn at(folder: PathBuf) -> Self {
        Self {
            folder,
            artifacts: Vec::new(),
        }
    }

    /// Adds a file.
    ///
    /// # Errors
    ///
    /// If it cannot be written.
    pub fn add(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<(), Error> {
        Ok(fs::write(self.folder.join(name), contents)?)
    }

    /// Adds miniquad's `gl.js`, which a page must load first, and joins `game.js` to it.
    ///
    /// # Errors
    ///
    /// If the game has no miniquad in it.
    pub fn add_miniquad(&self) -> Result<(), Error> {
        let miniquad = self
            .artifacts
            .iter()
            .find(|it| it["target"]["name"] == "miniquad");
        let manifest = miniquad
            .and_then(|it| it["manifest_path"].as_str())
            .ok_or("the game has no miniquad")?;
        self.add(
            "gl.js",
            fs::read(Path::new(manifest).with_file_name("js/gl.js"))?,
        )?;
        // It provides the imports of the module `env`, and must have the exports before `main` runs.
        let script = fs::read_to_string(self.folder.join("game.js"))?;
        let lines =
            script.lines().map(|line| {
                match line
                    .strip_prefix("import * as ")
                    .and_then(|it| it.split_once(" from \"env\""))
                {
                    Some((name, _)) => format!("const {name} = importObject.env;\n"),
                    None => line.replace(
                        "wasm.__wbindgen_start();",
                        "wasm_memory = wasm.memory; wasm_exports = wasm; wasm.__wbindgen_start();",
                    ) + "\n",
                }
            });
        self.add("game.js", lines.collect::<String>())
    }

    /// Serves the folder as it is now, on a thread that lasts as long as the process. What is posted goes to `on_post`.
    ///
    /// # Errors
    ///
    /// If the port cannot be opened.
    #[expect(clippy::disallowed_methods, reason = "this is a real server")]
    pub fn serve(
        &self,
        address: &str,
        on_post: impl Fn(String) + Send + 'static,
    ) -> Result<SocketAddr, Error> {
        let mut files = BTreeMap::new();
        read_folder(&self.folder, "", &mut files)?;
        let server = Server::http(address)
            .map_err(|cause| format!("cannot serve the page at {address}: {cause}"))?;
        let address = server
            .server_addr()
            .to_ip()
            .ok_or("the page has no address")?;
        std::thread::spawn(move || {
            server
                .incoming_requests()
                .for_each(|it| drop(answer(it, &files, &on_post)))
        });
        Ok(address)
    }
}

fn read_folder(
    folder: &Path,
    url: &str,
    files: &mut BTreeMap<String, Vec<u8>>,
) -> Result<(), Error> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let url = format!("{url}/{}", entry.file_name().display());
        if entry.file_type()?.is_dir() {
            read_folder(&entry.path(), &url, files)?;
        } else {
            files.insert(url, fs::read(entry.path())?);
        }
    }
    Ok(())
}

fn answer(
    mut request: Request,
    files: &BTreeMap<String, Vec<u8>>,
    on_post: &impl Fn(String),
) -> std::io::Result<()> {
    if *request.method() == Method::Post {
        on_post(std::io::read_to_string(std::io::Read::take(
            request.as_reader(),
            1 << 16,
        ))?);
        return request.respond(Response::empty(204));
    }
    let path = request
        .url()
        .split('?')
        .next()
        .filter(|&it| it != "/")
        .unwrap_or("/index.html");
    let kind = match Path::new(path).extension().and_then(|it| it.to_str()) {
        Some("wasm") => "application/wasm",
        Some("js") => "text/javascript",
        _ => "text/html; charset=utf-8",
    };
    match files
        .get(path)
        .zip(Header::from_bytes("content-type", kind).ok())
    {
        Some((bytes, kind)) => request.respond(Response::from_data(&bytes[..]).with_header(kind)),
        None => request.respond(Response::empty(404)),
    }
}

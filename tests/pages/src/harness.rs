//! Builds the page, and plays each case in a browser against a native side.

#![expect(clippy::disallowed_methods, reason = "browsers run in real time")]

mod cases;
mod web_build;

use std::{
    fs,
    io::Write,
    process::ExitCode,
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use clap::Parser;
use flate2::{Compression, write::GzEncoder};
use page::{Browser, Error, Site};
use serde_json::json;

use self::cases::CASES;
use crate::side::{Orders, Report, Side, Stage};

const DEADLINE: Duration = Duration::from_secs(120);
const FRAME: Duration = Duration::from_millis(8);
/// How many ticks a guest may draw behind its host, once it has caught up.
const MAX_LAG: f32 = 30.0;
const MAX_DOOR_BYTES: usize = 400_000;

/// Plays in headless browsers against native programs, on loopback.
#[derive(Parser)]
#[command(name = "tests/browser")]
struct Options {
    /// Print each game as a line of JSON
    #[arg(long)]
    json: bool,
    /// Run only these, as in chromium/webtransport, or `door` for the size of that
    names: Vec<String>,
}

/// What a case needs in order to run.
pub struct Stand<'a> {
    site: &'a Site,
    browser: &'static str,
    flags: Vec<String>,
}

/// A game that a page has played.
pub struct Played {
    transport: String,
    guest: Report,
    /// Why it did not converge, if it did not.
    failure: Option<Error>,
}

pub fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<bool, Error> {
    let names = Vec::from_iter(CASES.iter().map(|it| format!("{}/{}", it.browser, it.name)));
    if let Some(unknown) = options
        .names
        .iter()
        .find(|it| *it != "door" && !names.contains(it))
    {
        return Err(format!(
            "there is no `{unknown}`; there are door, {}",
            names.join(", ")
        )
        .into());
    }
    let is_wanted =
        |name: &str| options.names.is_empty() || options.names.iter().any(|it| it == name);
    let mut has_passed = !is_wanted("door") || is_door_small()?;
    if !names.iter().any(|it| is_wanted(it)) {
        return Ok(has_passed);
    }
    let site = build(env!("CARGO_PKG_NAME"))?;
    site.add("index.html", include_str!("../index.html"))?;
    for (case, name) in CASES.iter().zip(names).filter(|it| is_wanted(&it.1)) {
        let outcome = (case.run)(&mut Stand {
            site: &site,
            browser: case.browser,
            flags: Vec::new(),
        });
        if let Ok(Some(Played {
            transport,
            guest,
            failure,
        })) = &outcome
        {
            let (joined, converged, calls_run) = (
                guest.stage != Stage::Joining,
                failure.is_none(),
                guest.calls_run,
            );
            match options.json {
                true => println!(
                    "{}",
                    json!({ "browser": case.browser, "transport": transport, "case": case.name, "joined": joined, "converged": converged, "calls_run": calls_run })
                ),
                false => println!(
                    "{name}: {transport}, joined {joined}, converged {converged}, {calls_run} calls run"
                ),
            }
        }
        if let Err(error)
        | Ok(Some(Played {
            failure: Some(error),
            ..
        })) = outcome
        {
            eprintln!("{name} FAILED: {error}");
            has_passed = false;
        }
    }
    Ok(has_passed)
}

fn build(program: &str) -> Result<Site, Error> {
    web_build::build(program, &format!("--bin={program}"))
}

/// The door's own program hosts too, and so has a whole server in it.
fn is_door_small() -> Result<bool, Error> {
    let weigh = |program| {
        let mut zipped = GzEncoder::new(Vec::new(), Compression::best());
        zipped.write_all(&fs::read(build(program)?.folder.join("game_bg.wasm"))?)?;
        Ok::<_, Error>(zipped.finish()?.len())
    };
    let guest = weigh("door-guest")?;
    let host = weigh("door")?;
    eprintln!(
        "door: gzipped, its wasm has {guest} bytes if it joins, and {host} if it can host too"
    );
    Ok(guest <= MAX_DOOR_BYTES)
}

/// Runs frames until one gives something.
fn wait<T>(mut frame: impl FnMut() -> Result<Option<T>, Error>) -> Result<T, Error> {
    let start = Instant::now();
    while start.elapsed() < DEADLINE {
        if let Some(outcome) = frame()? {
            return Ok(outcome);
        }
        thread::sleep(FRAME);
    }
    Err("it did not happen in time".into())
}

impl Stand<'_> {
    /// Gives the page's latest report too.
    fn open(&self, orders: &Orders) -> Result<(Browser, impl Fn() -> Report + use<>), Error> {
        let latest = Arc::<Mutex<Report>>::default();
        let posted = latest.clone();
        let address = self.site.serve("127.0.0.1:0", move |body| {
            serde_json::from_str(&body)
                .into_iter()
                .for_each(|report| *posted.lock().unwrap() = report);
        })?;
        let escaped = String::from_iter(
            serde_json::to_string(orders)?
                .bytes()
                .map(|it| format!("%{it:02X}")),
        );
        let browser = Browser::open(
            self.browser,
            &format!("http://{address}/#{escaped}"),
            &self.flags,
        )?;
        Ok((browser, move || latest.lock().unwrap().clone()))
    }

    /// With no `native` host, the page hosts a native guest. The guest must be on the `expected` transport.
    fn play(
        &self,
        orders: &Orders,
        mut native: Option<Side>,
        expected: &str,
    ) -> Result<Played, Error> {
        let ((_browser, latest), mut guest) = (self.open(orders)?, Report::default());
        let outcome = wait(|| {
            let page = latest();
            if let (None, Some(invite)) = (&native, &page.invite) {
                let orders = Orders {
                    join: Some(invite.replace(cases::NAME, "127.0.0.1")),
                    ..Orders::default()
                };
                native = Some(Side::start(&orders, orders.config())?);
            }
            native.iter_mut().for_each(Side::frame);
            let other = native
                .as_ref()
                .map(|it| it.report.clone())
                .unwrap_or_default();
            if let Some(failure) = page.failure.as_ref().or(other.failure.as_ref()) {
                return Err(failure.clone().into());
            }
            let is_back = page.was_hidden_for >= orders.hides_for;
            let host;
            (guest, host) = if orders.join.is_some() {
                (page, other)
            } else {
                (other, page)
            };
            let has_converged =
                guest.state == host.state && (host.cloud - guest.cloud).abs() < MAX_LAG;
            Ok((guest.stage == Stage::Done && is_back && has_converged).then_some(()))
        });
        let transport = guest.transport.clone().unwrap_or_default();
        // Each guest drops its link once, on purpose.
        let is_right = transport == expected
            && guest.calls_run == 3
            && guest.is_verified == orders.token.is_some()
            && (guest.resumes == 1 || orders.hides_for == 0.0);
        let failure = outcome.and_then(|()| {
            if is_right {
                Ok(())
            } else {
                Err(format!("it is not as {expected} should be").into())
            }
        });
        Ok(Played {
            transport: if orders.relay.is_some() {
                "relay".to_owned()
            } else {
                transport
            },
            failure: failure
                .err()
                .map(|error| format!("{error}: {guest:?}, and the page has {:?}", latest()).into()),
            guest,
        })
    }

    fn refuse(
        &self,
        orders: &Orders,
        mut native: Side,
        advice: &str,
    ) -> Result<Option<Played>, Error> {
        let (_browser, latest) = self.open(orders)?;
        let failure = wait(|| {
            native.frame();
            match latest() {
                page if page.stage != Stage::Joining => Err("it was let in".into()),
                page => Ok(page.failure),
            }
        })?;
        eprintln!("{} was told: {failure}", self.browser);
        if failure.contains(advice) {
            Ok(None)
        } else {
            Err(format!("that does not say `{advice}`").into())
        }
    }
}

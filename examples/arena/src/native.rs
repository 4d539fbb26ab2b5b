//! The program outside a page: a server and bots in real time, with or without a window.

pub mod find;
mod meter;
mod options;
mod probe;
mod report;
mod runner;
mod server;
#[cfg(feature = "page")]
mod site;
mod watch;

use std::{cell::Cell, ffi::OsString, process::ExitCode, rc::Rc, thread};

use clap::Parser;
use macroquad::Window;
use tickwire::Session;

use self::{options::Options, probe::Probe, report::Report, runner::Runner};
use crate::{Error, client::Client, parting::Parting, window};

pub fn main() -> ExitCode {
    let (is_json, outcome) = match dedicated_flags().map(server::dedicated_settings) {
        Some(Ok(settings)) => {
            let outcome = Runner::dedicated(&settings).and_then(Runner::run);
            (settings.switch("json"), outcome)
        }
        Some(Err(error)) => return error.report(),
        None => {
            let options = Options::parse();
            if options.probe_display {
                Probe::answer();
                return ExitCode::SUCCESS;
            }
            if let Some(path) = &options.watch {
                return watch::run(path, &options)
                    .map_or_else(|error| fail(&error, options.json), |()| ExitCode::SUCCESS);
            }
            if options.find {
                return find_and_play(options);
            }
            (options.json, play(options))
        }
    };
    conclude(outcome, is_json)
}

fn conclude(outcome: Result<Report, Error>, is_json: bool) -> ExitCode {
    match outcome {
        Ok(report) => {
            print!("{report}");
            if is_json {
                println!("{}", report.to_json());
            }
            ExitCode::SUCCESS
        }
        Err(error) => fail(&error, is_json),
    }
}

fn fail(error: &Error, is_json: bool) -> ExitCode {
    eprintln!("error: {error}");
    if let Some(parting) = error.downcast_ref::<Parting>().filter(|_| is_json) {
        println!("{}", parting.to_json());
    }
    ExitCode::FAILURE
}

/// The other flags, if the role is `--server` and no other.
fn dedicated_flags() -> Option<Vec<OsString>> {
    let mut flags: Vec<_> = std::env::args_os().skip(1).collect();
    let has = |wanted: &str| flags.iter().any(|flag| flag == wanted);
    let is_dedicated = has("--server") && !has("--host") && !has("--join");
    flags.retain(|flag| flag != "--server" && flag != "--headless");
    is_dedicated.then_some(flags)
}

fn play(mut options: Options) -> Result<Report, Error> {
    #[cfg(feature = "page")]
    if options.page {
        options.site = Some(site::serve(options.host)?);
    }
    if options.has_window() {
        let own = options.clone();
        if let Some(outcome) = in_window(async move { play_match(&own).await }) {
            return outcome;
        }
        eprintln!("There is no display that can open an OpenGL window, so this match is headless.");
        options.headless = true;
    }
    if options.join.is_some() && options.bots() == 0 {
        return Err("with no window and no bots, --join has nobody to play".into());
    }
    Runner::start(&options)?.run()
}

fn find_and_play(options: Options) -> ExitCode {
    let mut own = options.clone();
    let picking = async move {
        own.join = window::pick(find::Finder::start(&own)?).await;
        match own.join {
            Some(_) => play_match(&own).await.map(Some),
            None => Ok(None),
        }
    };
    let shown = options.has_window().then(|| in_window(picking)).flatten();
    let outcome = shown.unwrap_or_else(|| find::print(&options).map(|()| None));
    outcome
        .transpose()
        .map_or(ExitCode::SUCCESS, |it| conclude(it, options.json))
}

/// Returns `None`, with nothing started, if no window can be opened.
fn in_window<T: 'static>(
    show: impl Future<Output = Result<T, Error>> + 'static,
) -> Option<Result<T, Error>> {
    let probe = Probe::start()?;
    let outcome = Rc::new(Cell::new(None));
    let result = outcome.clone();
    Window::from_config(window::settings(), async move {
        drop(probe);
        result.set(Some(show.await));
    });
    Some(outcome.take().unwrap_or(Err("the window closed".into())))
}

/// The server and the bots run on another thread, so that a slow frame delays only the player.
#[expect(clippy::disallowed_methods, reason = "this is a real-time program")]
async fn play_match(options: &Options) -> Result<Report, Error> {
    let mut runner = Runner::start(options)?;
    let (notes, link) = (runner.follow_player(), options.link()?);
    let mut net = Session::join(
        &runner.address,
        options.first_players_config().link(link.clone()),
    )?;
    if options.join.is_some() {
        options.record(&mut net)?;
    }
    let client = Client::new(
        net,
        &runner.address,
        (link, options.rtt, options.loss),
        notes,
    );
    let runner = thread::spawn(|| runner.run());
    let shown = window::show(client, || runner.is_finished()).await;
    let report = runner.join().map_err(|_| "the server or a bot failed")?;
    shown.and(report)
}

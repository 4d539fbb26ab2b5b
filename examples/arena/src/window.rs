//! The window and its main loop. The server and the bots run on another thread, so that a slow
//! frame delays only the player.

mod feed;
mod hud;
mod input;
mod overlay;
mod paint;
mod probe;
mod scene;
#[cfg(feature = "voice")]
mod voice;

use std::{cell::Cell, rc::Rc, thread};

use macroquad::{
    Window,
    input::{is_quit_requested, prevent_quit},
    window::{Conf, next_frame},
};

pub use self::probe::Probe;
use self::{feed::Feed, input::Input, overlay::Overlay};
use crate::{Error, client::Client, options::Options, report::Report, runner::Runner};

/// Plays a match in a window. Returns `None`, with nothing started, if no window can be opened.
pub fn play(options: &Options) -> Option<Result<Report, Error>> {
    let probe = Probe::start()?;
    let conf = Conf {
        window_title: "Tickwire arena".to_owned(),
        window_width: 1280,
        window_height: 720,
        ..Conf::default()
    };
    let outcome = Rc::new(Cell::new(None));
    let (options, result) = (options.clone(), outcome.clone());
    Window::from_config(conf, async move {
        drop(probe);
        result.set(Some(play_match(&options).await));
    });
    Some(outcome.take().unwrap_or(Err("the window closed".into())))
}

#[expect(clippy::disallowed_methods, reason = "this is a real-time program")]
async fn play_match(options: &Options) -> Result<Report, Error> {
    let mut runner = Runner::start(options)?;
    let notes = runner.follow_player();
    let client = Client::join(&runner.address, options, notes)?;
    let runner = thread::spawn(|| runner.run());
    let shown = show(client, || runner.is_finished()).await;
    let report = runner.join().map_err(|_| "the server or a bot failed")?;
    shown.and(report)
}

/// Runs frames until the player quits or the match is over.
async fn show(mut client: Client, is_over: impl Fn() -> bool) -> Result<(), Error> {
    let (mut input, mut feed, mut overlay) = (Input::new(), Feed::default(), Overlay::default());
    prevent_quit();
    #[cfg(feature = "voice")]
    voice::start(&mut client.net);
    while !is_quit_requested() && !input.has_quit && !is_over() {
        if client.obey(input.read(client.me())) {
            feed.note_hit();
        }
        #[cfg(feature = "voice")]
        voice::update(&mut client.net, &input);
        if !client.update()? {
            break;
        }
        feed.update(&mut client.net);
        overlay.update(&client.net);

        scene::draw(&client, &input, &feed);
        hud::draw(&client, &input, &feed);
        #[cfg(feature = "voice")]
        voice::draw(&client.net);
        if input.shows_overlay {
            overlay.draw(&client);
        }
        next_frame().await;
    }
    Ok(())
}

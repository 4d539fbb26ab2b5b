//! The window and its main loop.

mod feed;
#[cfg(not(target_family = "wasm"))]
mod finder;
mod hud;
mod input;
mod overlay;
mod paint;
#[cfg(not(target_family = "wasm"))]
mod replay;
mod scene;
#[cfg(feature = "voice")]
mod voice;

use macroquad::{
    input::{is_quit_requested, prevent_quit},
    window::{Conf, next_frame},
};

use self::{feed::Feed, input::Input, overlay::Overlay};
#[cfg(not(target_family = "wasm"))]
pub use self::{finder::pick, replay::watch};
use crate::{Error, client::Client};

pub fn settings() -> Conf {
    Conf {
        window_title: "Tickwire arena".to_owned(),
        window_width: 1280,
        window_height: 720,
        ..Conf::default()
    }
}

/// Runs frames until the player quits or the match is over.
pub async fn show(mut client: Client, is_over: impl Fn() -> bool) -> Result<(), Error> {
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
        client.time_migration(std::mem::take(&mut feed.has_new_host));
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

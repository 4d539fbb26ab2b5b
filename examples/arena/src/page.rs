//! The program in a page. It joins the invite that follows the `#` of its link.

use std::sync::mpsc;

use arena::game;
use macroquad::Window;
use tickwire::{Link, Session};

use crate::{Error, client::Client, window};

pub fn main() {
    Window::from_config(window::settings(), async {
        let outcome = play().await;
        let text = outcome.map_or_else(
            |error| error.to_string(),
            |()| "The match is over.".to_owned(),
        );
        let body = web_sys::window().and_then(|it| it.document()?.body());
        body.inspect(|it| it.set_text_content(Some(&text)));
    });
}

async fn play() -> Result<(), Error> {
    let address = invite().ok_or("Open the whole link that the host was given.")?;
    let net = Session::join(&address, game::config())?;
    let place = address.split('#').next().unwrap_or_default();
    window::show(
        Client::new(net, place, (Link::perfect(), 0.0, 0.0), mpsc::channel().0),
        || false,
    )
    .await
}

fn invite() -> Option<String> {
    let location = web_sys::window()?.location();
    let invite =
        String::from(js_sys::decode_uri_component(location.hash().ok()?.strip_prefix('#')?).ok()?);
    // A server that listens on every address is on the machine that served this page.
    Some(
        match invite
            .strip_prefix("[::]")
            .or(invite.strip_prefix("0.0.0.0"))
        {
            Some(rest) => location.hostname().ok()? + rest,
            None => invite,
        },
    )
}

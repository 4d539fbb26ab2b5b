//! Builds the arena for a browser, and serves it.

use std::net::SocketAddr;

use page::Site;

use crate::Error;

const PORT: u16 = 8080;

/// Serves it to this machine, or to all if it `is_public`.
pub fn serve(is_public: bool) -> Result<SocketAddr, Error> {
    let site = Site::build("arena", &["--package", "arena", "--bin", "arena"])?;
    site.add_miniquad()?;
    site.add("index.html", include_str!("../../index.html"))?;
    println!("The page's files are in {}", site.folder.display());
    let host = if is_public { "0.0.0.0" } else { "127.0.0.1" };
    (site.serve(&format!("{host}:{PORT}"), drop))
        .or_else(|_| site.serve(&format!("{host}:0"), drop))
}

pub fn announce(site: SocketAddr, invite: &str) {
    let invite = invite.replace('#', "%23");
    println!("Play at http://127.0.0.1:{}/#{invite}", site.port());
    if site.ip().is_unspecified() {
        println!("For others, put this machine's address in place of 127.0.0.1.");
    }
}

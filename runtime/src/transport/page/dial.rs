//! Races the browser's ways to one address, WebTransport first.

use std::{net::SocketAddr, time::Duration};

use super::{
    PageSettings,
    socket::{Socket, State, has_webtransport},
};
use crate::transport::{
    CloseReason, TransportKind,
    address::{check_form, reachable},
    invite::CertificateHash,
    tunnel::URL_PATH,
};

/// The head start that WebTransport has.
const FALLBACK_DELAY: Duration = Duration::from_secs(2);

/// A server or a relay.
#[derive(Clone)]
pub(super) struct Target {
    address: String,
    pub(super) hashes: Vec<CertificateHash>,
    pub(super) query: String,
    /// Whether only a certificate that the browser believes will do.
    pub(super) needs_certificate: bool,
}

impl Target {
    pub(super) fn new(address: &str) -> Result<Self, CloseReason> {
        let is_odd = |c: char| c.is_whitespace() || "/\\@?".contains(c);
        // One that ends its host early would be checked as one machine, and dialled as another.
        let plain = if address.contains(is_odd) {
            ""
        } else {
            address
        };
        check_form(plain).map_err(|advice| {
            CloseReason::Unresolved(format!("cannot resolve `{address}`: {advice}"))
        })?;
        Ok(Self {
            address: address
                .parse()
                .map_or_else(|_| address.to_owned(), |it| reachable(it).to_string()),
            hashes: Vec::new(),
            query: String::new(),
            needs_certificate: false,
        })
    }

    pub(super) fn is_loopback(&self) -> bool {
        let is_named = self
            .address
            .rsplit_once(':')
            .is_some_and(|it| it.0.eq_ignore_ascii_case("localhost"));
        is_named
            || self
                .address
                .parse::<SocketAddr>()
                .is_ok_and(|it| it.ip().is_loopback())
    }

    fn url(&self, scheme: &str) -> String {
        format!("{scheme}://{}{URL_PATH}?{}", self.address, self.query)
    }
}

pub(super) struct Dial {
    target: Target,
    sockets: Vec<Socket>,
    /// When WebSockets start, unless they have or may not.
    fallback: Option<Duration>,
    tries_webtransport: bool,
    tries_websocket: bool,
    /// Whether the browser has refused one with no TLS, as it does on a page that has that.
    is_strict: bool,
    deadline: Duration,
}

impl Dial {
    pub(super) fn start(target: Target, settings: &PageSettings, now: Duration) -> Self {
        let [tries_webtransport, tries_websocket] =
            [TransportKind::WebTransport, TransportKind::WebSocket]
                .map(|it| settings.transports.contains(&it));
        let (url, mut sockets) = (target.url("https"), Vec::new());
        if tries_webtransport {
            let has_hashes = !target.hashes.is_empty() && !target.needs_certificate;
            if has_hashes {
                sockets.extend(Socket::webtransport(&url, &target.hashes));
            }
            // A server shows its real certificate to those who know it by name.
            if !has_hashes || target.address.parse::<SocketAddr>().is_err() {
                sockets.extend(Socket::webtransport(&url, &[]));
            }
        }
        Self {
            target,
            sockets,
            fallback: tries_websocket.then_some(now + FALLBACK_DELAY),
            tries_webtransport,
            tries_websocket,
            is_strict: false,
            deadline: now.saturating_add(settings.patience),
        }
    }

    /// The first to open, or else advice.
    pub(super) fn poll(&mut self, now: Duration) -> Option<Result<Socket, String>> {
        self.sockets.retain(|it| it.state() != State::Closed);
        if let Some(open) = self.sockets.iter().position(|it| it.state() == State::Open) {
            return Some(Ok(self.sockets.remove(open)));
        }
        if self
            .fallback
            .take_if(|due| *due <= now || self.sockets.is_empty())
            .is_some()
        {
            if !self.target.needs_certificate {
                let plain = Socket::websocket(&self.target.url("ws"));
                self.is_strict = plain.is_err();
                self.sockets.extend(plain);
            }
            self.sockets
                .extend(Socket::websocket(&self.target.url("wss")));
        }
        (self.sockets.is_empty() || now > self.deadline).then(|| Err(self.advice()))
    }

    /// A browser does not tell a page why a connection failed, so this names all that may have.
    fn advice(&self) -> String {
        let Target {
            address,
            hashes,
            needs_certificate,
            ..
        } = &self.target;
        let mut advice = vec![format!(
            "{address} did not answer. Check that it is running with the `web` feature, and that neither a firewall nor the browser blocks its port."
        )];
        let mut add = |applies: bool, text: &str| advice.extend(applies.then(|| text.to_owned()));
        let can_use_hashes = self.tries_webtransport && has_webtransport();
        add(
            self.tries_webtransport && !has_webtransport(),
            "This page has no WebTransport, which needs a newer browser, and HTTPS or localhost.",
        );
        add(
            can_use_hashes && !hashes.is_empty(),
            "An invite's certificate hash expires after ten days or when the server restarts, so ask for a new invite.",
        );
        add(
            *needs_certificate || (can_use_hashes && hashes.is_empty()),
            "Join by its whole invite, unless it has a real certificate for that name.",
        );
        add(
            self.is_strict,
            "A WebSocket from an HTTPS page needs a real certificate.",
        );
        add(
            !self.tries_webtransport && !self.tries_websocket,
            "`Config::transports` leaves none that a page has.",
        );
        advice.join(" ")
    }
}

//! The games that are played, and the attempts that must fail with advice.

use std::{
    net::SocketAddr,
    time::{Duration, SystemTime},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use page::Error;
use tickwire::{
    Admission, Certificate, Config,
    TransportKind::{Quic, WebSocket},
    relay::{Relay, RelayConfig},
    token::SigningKey,
};

use super::{Played, Stand};
use crate::side::{Orders, RELAY_KEY, Side};

/// Only Chromium knows it, as loopback.
pub const NAME: &str = "game.test";

pub struct Case {
    pub browser: &'static str,
    pub name: &'static str,
    /// `None` is for an attempt that has failed as it should.
    pub run: fn(&mut Stand) -> Result<Option<Played>, Error>,
}

const fn case(
    browser: &'static str,
    name: &'static str,
    run: fn(&mut Stand) -> Result<Option<Played>, Error>,
) -> Case {
    Case { browser, name, run }
}

pub const CASES: [Case; 16] = [
    case("chromium", "webtransport", |it| {
        direct(it, |it| it, 0.0, "webtransport")
    }),
    case("chromium", "websocket", |it| {
        direct(it, without_webtransport, 0.0, "websocket")
    }),
    case("chromium", "relay", |it| guest_of_lobby(it, false)),
    case("chromium", "relay-invite", |it| guest_of_lobby(it, true)),
    case("chromium", "relay-hidden-host", |it| {
        host_of_lobby(it, 20.0)
    }),
    case("chromium", "hidden", |it| {
        direct(it, |it| it, 60.0, "webtransport")
    }),
    case("chromium", "certificate", |it| {
        real_certificate(it, |it| it, "webtransport")
    }),
    case("chromium", "certificate-websocket", |it| {
        real_certificate(it, without_webtransport, "websocket")
    }),
    case("chromium", "relay-certificate", relay_with_certificate),
    case("firefox", "webtransport", |it| {
        direct(it, |it| it, 0.0, "webtransport")
    }),
    case("firefox", "websocket", |it| {
        direct(it, without_webtransport, 0.0, "websocket")
    }),
    case("firefox", "relay-host", |it| host_of_lobby(it, 0.0)),
    case("chromium", "expired-hash", expired_hash),
    case("chromium", "old-browser", old_browser),
    case("chromium", "origin", other_origin),
    case("chromium", "impostor", impostor),
];

fn without_webtransport(config: Config) -> Config {
    config.transports([Quic, WebSocket])
}

fn host(orders: &Orders, change: impl FnOnce(Config) -> Config) -> Result<(Side, String), Error> {
    let mut side = Side::start(orders, change(orders.config()))?;
    let invite = super::wait(|| {
        side.frame();
        Ok(side.report.invite.clone())
    })?;
    Ok((side, invite))
}

fn joining(address: impl ToString) -> Orders {
    Orders {
        join: Some(address.to_string()),
        ..Orders::default()
    }
}

/// A host's rules, and a token that passes them.
fn tokens() -> Result<(Admission, Option<String>), Error> {
    let key = SigningKey::generate()?;
    let token = key.sign(
        "guest",
        "fete",
        SystemTime::now() + Duration::from_secs(600),
    )?;
    Ok((
        Admission::default().tokens(key.verifying_key(), "fete"),
        Some(token),
    ))
}

fn direct(
    stand: &mut Stand,
    change: fn(Config) -> Config,
    hides_for: f64,
    expected: &str,
) -> Result<Option<Played>, Error> {
    let (admission, token) = tokens()?;
    let (native, invite) = host(&Orders::default(), |it| change(it).admission(admission))?;
    stand
        .play(
            &Orders {
                token,
                hides_for,
                ..joining(invite)
            },
            Some(native),
            expected,
        )
        .map(Some)
}

fn relay() -> Result<(Relay, Orders), Error> {
    let relay = Relay::start(RelayConfig::default().listen("127.0.0.1:0").key(RELAY_KEY))?;
    let orders = Orders {
        relay: Some(relay.local_address().to_string()),
        ..Orders::default()
    };
    Ok((relay, orders))
}

/// Only an invite has the hash that WebTransport needs.
fn guest_of_lobby(stand: &mut Stand, has_invite: bool) -> Result<Option<Played>, Error> {
    let (_relay, orders) = relay()?;
    let (native, invite) = host(&orders, |it| it)?;
    let code = native
        .net
        .lobby_code()
        .ok_or("there is no code")?
        .to_string();
    let (join, expected) = if has_invite {
        (invite, "webtransport")
    } else {
        (code, "websocket")
    };
    stand
        .play(
            &Orders {
                join: Some(join),
                ..orders
            },
            Some(native),
            expected,
        )
        .map(Some)
}

fn host_of_lobby(stand: &mut Stand, hides_for: f64) -> Result<Option<Played>, Error> {
    let (_relay, orders) = relay()?;
    stand
        .play(
            &Orders {
                hides_for,
                ..orders
            },
            None,
            "relay",
        )
        .map(Some)
}

/// The browser is told to believe its key, as it would an authority's.
fn believed_certificate(stand: &mut Stand) -> Result<Certificate, Error> {
    let made = rcgen::generate_simple_self_signed([NAME.to_owned()])?;
    let certificate = Certificate::from_pem(made.cert.pem(), made.signing_key.serialize_pem())?;
    let key = STANDARD.encode(hex::decode(certificate.fingerprint().to_string())?);
    stand
        .flags
        .push(format!("--ignore-certificate-errors-spki-list={key}"));
    Ok(certificate)
}

/// Chromium runs QUIC with a server of no public authority only where it is told to.
fn by_name(stand: &mut Stand, address: SocketAddr) -> String {
    let address = format!("{NAME}:{}", address.port());
    stand
        .flags
        .push(format!("--origin-to-force-quic-on={address}"));
    address
}

/// The token goes only to a verified server.
fn real_certificate(
    stand: &mut Stand,
    change: fn(Config) -> Config,
    expected: &str,
) -> Result<Option<Played>, Error> {
    let (certificate, (admission, token)) = (believed_certificate(stand)?, tokens()?);
    let (native, _) = host(&Orders::default(), |it| {
        change(it).admission(admission).certificate(certificate)
    })?;
    let address = by_name(stand, native.net.local_address().ok_or("there is no port")?);
    stand
        .play(
            &Orders {
                token,
                ..joining(address)
            },
            Some(native),
            expected,
        )
        .map(Some)
}

/// The page hosts over WebTransport.
fn relay_with_certificate(stand: &mut Stand) -> Result<Option<Played>, Error> {
    let relay = Relay::start(
        RelayConfig::default()
            .listen("127.0.0.1:0")
            .certificate(believed_certificate(stand)?),
    )?;
    let orders = Orders {
        relay: Some(by_name(stand, relay.local_address())),
        only_webtransport: true,
        ..Orders::default()
    };
    stand.play(&orders, None, "relay").map(Some)
}

fn expired_hash(stand: &mut Stand) -> Result<Option<Played>, Error> {
    let (native, invite) = host(&Orders::default(), |it| it)?;
    let stale = format!(
        "{}-{}",
        invite.split('-').next().unwrap_or_default(),
        "ab".repeat(32)
    );
    stand.refuse(
        &Orders {
            only_webtransport: true,
            ..joining(stale)
        },
        native,
        "ask for a new invite",
    )
}

fn old_browser(stand: &mut Stand) -> Result<Option<Played>, Error> {
    let (native, invite) = host(&Orders::default(), |it| {
        it.transports([Quic, tickwire::TransportKind::WebTransport])
    })?;
    let advice = "blocks its port. This page has no WebTransport";
    stand.refuse(
        &Orders {
            is_old_browser: true,
            ..joining(invite)
        },
        native,
        advice,
    )
}

fn other_origin(stand: &mut Stand) -> Result<Option<Played>, Error> {
    let (native, invite) = host(&Orders::default(), |it| it.origins(["https://example.com"]))?;
    stand.refuse(&joining(invite), native, "this page is not allowed")
}

/// A relay has put another host under the invite's code.
fn impostor(stand: &mut Stand) -> Result<Option<Played>, Error> {
    let (_relay, orders) = relay()?;
    let ((native, invite), (_, real)) = (host(&orders, |it| it)?, host(&orders, |it| it)?);
    let ((place, _), (_, pins)) = invite
        .split_once('#')
        .zip(real.split_once('#'))
        .ok_or("there are no pins")?;
    stand.refuse(
        &joining(format!("{place}#{pins}")),
        native,
        "its key is not the one in the invite",
    )
}

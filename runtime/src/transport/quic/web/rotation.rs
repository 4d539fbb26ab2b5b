//! The short-lived certificates that a browser accepts by their hashes.
//!
//! An invite has the hashes of the one in use and of the next, so it is good for a whole turn at least.

use std::{
    io,
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use ring::digest::{SHA256, digest};
use rustls::{
    client::verify_server_name,
    pki_types::{PrivatePkcs8KeyDer, ServerName},
    server::{ClientHello, ParsedCertificate, ResolvesServerCert},
    sign::CertifiedKey,
};

use super::webtransport::ALPN;
use crate::transport::{
    invite::CertificateHash,
    lock,
    quic::config::{SERVER_NAME, provider},
};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// How long each is used. It is valid for a margin longer at each end, in case a player's clock is
/// wrong. Browsers take none that is valid for over 14 days.
const TURN: Duration = DAY.saturating_mul(10);
const MARGIN: Duration = DAY
    .saturating_mul(2)
    .saturating_sub(Duration::from_secs(60));

#[derive(Clone, Debug)]
struct Issued {
    key: Arc<CertifiedKey>,
    hash: CertificateHash,
    /// When its turn starts, since 1970.
    start: Duration,
}

impl Issued {
    fn new(start: Duration) -> io::Result<Self> {
        let mut params =
            rcgen::CertificateParams::new([SERVER_NAME.to_owned()]).map_err(io::Error::other)?;
        let epoch = rcgen::date_time_ymd(1970, 1, 1);
        (params.not_before, params.not_after) =
            (epoch + start - MARGIN, epoch + start + TURN + MARGIN);
        let pair = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
            .map_err(io::Error::other)?;
        let certificate = params.self_signed(&pair).map_err(io::Error::other)?;
        let hash = digest(&SHA256, certificate.der());
        let private = PrivatePkcs8KeyDer::from(pair.serialize_der());
        let key =
            CertifiedKey::from_der(vec![certificate.der().clone()], private.into(), &provider());
        Ok(Self {
            key: Arc::new(key.map_err(io::Error::other)?),
            hash: std::array::from_fn(|index| hash.as_ref()[index]),
            start,
        })
    }
}

/// Picks the certificate for each handshake.
#[derive(Debug)]
pub(super) struct Rotation {
    own: Arc<CertifiedKey>,
    issued: Mutex<[Issued; 2]>,
}

impl Rotation {
    pub(super) fn new(own: Arc<CertifiedKey>) -> io::Result<Self> {
        let issued = Mutex::new([Issued::new(now())?, Issued::new(now() + TURN)?]);
        Ok(Self { own, issued })
    }

    pub(super) fn hashes(&self) -> [CertificateHash; 2] {
        self.at(now()).map(|it| it.hash)
    }

    /// The one in use, and the next.
    fn at(&self, now: Duration) -> [Issued; 2] {
        let mut issued = lock(&self.issued);
        let is_on = |it: &Issued| it.start < now + MARGIN / 2 && now < it.start + TURN;
        if !is_on(&issued[0]) {
            // Neither is on if the clock has jumped, or nothing has asked for long.
            let first = if is_on(&issued[1]) {
                Ok(issued[1].clone())
            } else {
                Issued::new(now)
            };
            match first.and_then(|first| Ok([first.clone(), Issued::new(first.start + TURN)?])) {
                Ok(renewed) => *issued = renewed,
                Err(error) => tracing::error!(%error, "cannot renew the certificate for browsers"),
            }
        }
        issued.clone()
    }

    fn is_own_for(&self, name: &str) -> Option<()> {
        let certificate = ParsedCertificate::try_from(self.own.cert.first()?).ok()?;
        verify_server_name(&certificate, &ServerName::try_from(name).ok()?).ok()
    }
}

impl ResolvesServerCert for Rotation {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let is_browser = hello.alpn().is_some_and(|mut it| it.any(|it| it == ALPN));
        match is_browser
            && hello
                .server_name()
                .and_then(|it| self.is_own_for(it))
                .is_none()
        {
            true => Some(self.at(now())[0].key.clone()),
            false => Some(self.own.clone()),
        }
    }
}

fn now() -> Duration {
    let since = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH);
    since.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_invite_has_the_certificate_of_ten_days_later_and_each_is_valid_while_in_use() {
        let rotation = Rotation::new(Issued::new(now()).unwrap().key).unwrap();
        let days =
            Vec::from_iter((0..45).map(|day| (now() + DAY * day, rotation.at(now() + DAY * day))));
        for (day, (time, [used, _])) in days.iter().enumerate() {
            assert!(used.start <= *time && *time < used.start + TURN);
            let invite = &days[day.saturating_sub(10)].1;
            assert!(invite.iter().any(|it| it.hash == used.hash), "day {day}");
        }
        assert_ne!(days[0].1[1].hash, days[20].1[0].hash);
        for time in [now() + DAY * 400, now()] {
            assert_eq!(rotation.at(time)[0].start, time);
        }
    }
}

//! A native client's tunnels: over a WebSocket if QUIC gets no answer, and to a host that is a page.

use std::{
    net::SocketAddr,
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures_util::future::select_ok;
use tokio::time::{Instant, sleep, timeout};

use super::{Dialed, Dialer, HANDSHAKE_TIMEOUT, STAGGER};
use crate::transport::{
    CloseReason, Fingerprint, TransportKind,
    invite::WRONG_KEY,
    quic::{
        trust::Trust,
        web::{self, CarriedTunnel, Carrier},
    },
};

/// The head start that UDP has over a WebSocket, and the pause between two tries of that.
pub(in crate::transport::quic) const FALLBACK_DELAY: Duration = Duration::from_secs(2);

/// When to try a WebSocket, if ever.
pub(in crate::transport::quic) fn fallback_delay(transports: &[TransportKind]) -> Option<Duration> {
    let has = |kind| transports.contains(&kind);
    has(TransportKind::WebSocket).then(|| FALLBACK_DELAY * u32::from(has(TransportKind::Quic)))
}

impl Dialer {
    /// Races an attempt at `quic` with WebSockets to the same `servers`.
    pub(super) async fn with_fallback(
        &self,
        quic: impl Future<Output = Result<Dialed, CloseReason>>,
        address: &str,
        servers: &[SocketAddr],
    ) -> Result<Dialed, CloseReason> {
        let Some(delay) = fallback_delay(&self.transports) else {
            return quic.await;
        };
        let start = Instant::now();
        let racers = (0..).zip(servers).map(|(place, &server)| {
            Box::pin(async move {
                sleep(delay + STAGGER * place).await;
                let outcome = self.keep_calling(server, address).await;
                // What answers on TCP may be a proxy or a captive portal, so QUIC gets all its time.
                if !delay.is_zero()
                    && matches!(
                        outcome,
                        Err(CloseReason::Untrusted(_) | CloseReason::OtherServer)
                    )
                {
                    match self.memory.server.get() {
                        Some(_) => std::future::pending().await,
                        None => sleep(self.patience.saturating_sub(start.elapsed())).await,
                    }
                }
                Ok::<_, ()>(outcome)
            })
        });
        tokio::select! {
            biased;
            outcome = quic, if !delay.is_zero() => outcome,
            Ok((outcome, _)) = select_ok(racers) => outcome,
        }
    }

    async fn keep_calling(&self, server: SocketAddr, address: &str) -> Result<Dialed, CloseReason> {
        loop {
            let dialing = web::dial(
                server,
                address,
                (self.route.trust.clone(), &self.route.name),
            );
            match timeout(HANDSHAKE_TIMEOUT, dialing).await {
                Ok(Ok((carrier, certificate))) => {
                    // TLS has shown who the server is.
                    match CarriedTunnel::connect(carrier, Box::new(|_| Ok(())), self.shared.clone())
                        .await
                    {
                        Ok(it) => {
                            return Ok(Dialed::Tunnel(
                                Box::new(it),
                                certificate.and_then(|it| Fingerprint::of(&it).ok()),
                            ));
                        }
                        Err(CloseReason::Lost(_)) => {}
                        Err(reason) => return Err(reason),
                    }
                }
                Ok(Err(error)) => {
                    if let Some(rustls::Error::InvalidCertificate(_)) =
                        error.get_ref().and_then(|it| it.downcast_ref())
                    {
                        return Err(self.distrust(&error));
                    }
                }
                Err(_) => {}
            }
            sleep(FALLBACK_DELAY).await;
        }
    }

    pub(super) async fn reach_page(&self, carrier: Carrier) -> Result<Dialed, CloseReason> {
        let (trust, found) = (self.route.trust.clone(), Arc::new(OnceLock::new()));
        let note = found.clone();
        let judge = move |key| match &trust {
            Trust::Pinned(pin) if *pin != key => Err(CloseReason::Untrusted(WRONG_KEY.into())),
            Trust::Remembered(known) if *known != key => Err(CloseReason::OtherServer),
            Trust::Authorities(_) | Trust::Loopback => Err(CloseReason::Untrusted(
                "it is a page, and has no certificate; join by its invite".into(),
            )),
            Trust::Pinned(_) | Trust::Remembered(_) | Trust::Anyone => {
                note.get_or_init(|| key);
                Ok(())
            }
        };
        let tunnel = CarriedTunnel::connect(carrier, Box::new(judge), self.shared.clone()).await?;
        Ok(Dialed::Tunnel(Box::new(tunnel), found.get().copied()))
    }
}

//! Reports to the Agones sidecar, over its REST API.

use std::{collections::BTreeSet, error::Error, net::Ipv4Addr, time::Duration};

use hyper::{
    Request, StatusCode,
    client::conn::http1,
    header::{CONNECTION, CONTENT_TYPE, HOST},
};
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio::{
    net::TcpStream,
    sync::watch,
    time::{sleep, timeout},
};

use super::service::Pulse;

/// Well within Agones' default period of five seconds.
const HEALTH_INTERVAL: Duration = Duration::from_secs(1);
const RETRY_INTERVAL: Duration = Duration::from_millis(250);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(2);
/// With the second that farewells may take, a server still exits within two.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(600);

/// The list that the `GameServer` declares for its players.
const PLAYERS: &str = "/v1beta1/lists/players";

pub(super) type Players = BTreeSet<String>;

/// The sidecar's port, on loopback.
#[derive(Clone, Copy)]
pub(super) struct Sidecar(pub(super) u16);

impl Sidecar {
    /// Runs until it is dropped.
    pub(super) async fn report(self, pulse: Pulse, players: watch::Receiver<Players>) {
        let health = async {
            loop {
                if pulse.is_healthy() {
                    let _ = self.post("/health", "{}").await;
                }
                sleep(HEALTH_INTERVAL).await;
            }
        };
        let rest = async {
            while !pulse.is_healthy() {
                sleep(RETRY_INTERVAL).await;
            }
            while !self.deliver("/ready", "{}").await.is_success() {
                sleep(HEALTH_INTERVAL).await;
            }
            tracing::info!("Agones knows that the server is ready");
            self.follow(players).await;
        };
        tokio::join!(health, rest);
    }

    pub(super) async fn shut_down(self) {
        if timeout(SHUTDOWN_TIMEOUT, self.deliver("/shutdown", "{}"))
            .await
            .is_err()
        {
            tracing::warn!("Agones could not be told of the shutdown");
        }
    }

    /// Adds and removes single values, so that those that a matchmaker put in the list stay.
    async fn follow(self, mut players: watch::Receiver<Players>) {
        let mut reported = Players::new();
        loop {
            let present = players.borrow_and_update().clone();
            let left = reported.difference(&present).map(|id| ("removeValue", id));
            let joined = present.difference(&reported).map(|id| ("addValue", id));
            for (verb, id) in left.chain(joined).collect::<Vec<_>>() {
                let body = json!({ "value": id }).to_string();
                self.deliver(&format!("{PLAYERS}:{verb}"), &body).await;
            }
            reported = present;
            if players.changed().await.is_err() {
                return;
            }
        }
    }

    /// Repeats a request until the sidecar takes it, or finds fault with it.
    async fn deliver(self, path: &str, body: &str) -> StatusCode {
        let mut is_first = true;
        loop {
            let failure = match self.post(path, body).await {
                Ok(status) if status.is_server_error() => status.to_string(),
                Ok(status) => {
                    if !status.is_success() {
                        tracing::warn!(path, %status, "Agones refused a request");
                    }
                    return status;
                }
                Err(error) => error.to_string(),
            };
            if std::mem::take(&mut is_first) {
                tracing::info!(path, failure, "waiting for the Agones sidecar");
            }
            sleep(RETRY_INTERVAL).await;
        }
    }

    async fn post(
        self,
        path: &str,
        body: &str,
    ) -> Result<StatusCode, Box<dyn Error + Send + Sync>> {
        let request = Request::post(path)
            .header(HOST, format!("localhost:{}", self.0))
            .header(CONTENT_TYPE, "application/json")
            .header(CONNECTION, "close")
            .body(body.to_owned())?;
        let exchange = async {
            let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.0)).await?;
            let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
            // Only the status is read. Dropping the rest ends the connection.
            let status = async move { sender.send_request(request).await.map(|it| it.status()) };
            Ok(tokio::join!(status, connection).0?)
        };
        timeout(REQUEST_TIMEOUT, exchange).await?
    }
}

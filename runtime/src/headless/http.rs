//! Answers `/metrics` and `/health`.

use std::{convert::Infallible, future::ready, sync::Arc, time::Duration};

use hyper::{
    Method, Response, StatusCode,
    header::{CONTENT_TYPE, HeaderValue},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use prometheus_client::{encoding::text::encode, registry::Registry};
use tokio::{
    net::TcpListener,
    task::JoinSet,
    time::{sleep, timeout},
};

use super::service::Pulse;

/// How many requests are served at once. Others wait in the system's queue.
const MAX_CONNECTIONS: usize = 64;
/// How long one may take, and the most of it that is read.
const MAX_TIME: Duration = Duration::from_secs(2);
const MAX_BYTES: usize = 16 * 1024;
/// How long to wait when the process is out of files.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const PLAIN: &str = "text/plain; charset=utf-8";

pub(super) async fn serve(listener: TcpListener, registry: Registry, pulse: Pulse) {
    let (registry, mut connections) = (Arc::new(registry), JoinSet::new());
    loop {
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        let Ok((stream, _)) = listener.accept().await else {
            sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let (registry, pulse) = (registry.clone(), pulse.clone());
        let service = service_fn(move |request: hyper::Request<_>| {
            let response = answer(request.method(), request.uri().path(), &registry, &pulse);
            ready(Ok::<_, Infallible>(response))
        });
        let connection = http1::Builder::new()
            .keep_alive(false)
            .max_buf_size(MAX_BYTES)
            .serve_connection(TokioIo::new(stream), service);
        connections.spawn(timeout(MAX_TIME, connection));
    }
}

fn answer(method: &Method, path: &str, registry: &Registry, pulse: &Pulse) -> Response<String> {
    let plain = |status, text: &str| (status, PLAIN, format!("{text}\n"));
    let (status, kind, body) = match path {
        _ if ![Method::GET, Method::HEAD].contains(method) => {
            plain(StatusCode::METHOD_NOT_ALLOWED, "use GET")
        }
        "/metrics" => {
            let mut text = String::new();
            // Writing to a string cannot fail.
            let _ = encode(&mut text, registry);
            (StatusCode::OK, OPEN_METRICS, text)
        }
        "/health" if pulse.is_healthy() => plain(StatusCode::OK, "ok"),
        "/health" => plain(
            StatusCode::SERVICE_UNAVAILABLE,
            "the main loop is not running",
        ),
        _ => plain(StatusCode::NOT_FOUND, "try /metrics or /health"),
    };
    let mut response = Response::new(body);
    *response.status_mut() = status;
    (response.headers_mut()).insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    response
}

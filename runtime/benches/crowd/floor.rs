//! Bare quinn with its default settings, sending datagrams of the same sizes and doing nothing else.

use std::{
    sync::{Arc, Mutex},
    thread,
    time::Instant,
};

use bytes::Bytes;
use quinn::{ClientConfig, Connection, Endpoint, ServerConfig};
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio::{
    runtime::{Builder, Runtime},
    time,
};

use crate::{Case, Server, TICK};

pub struct Floor {
    runtime: Runtime,
    connections: Arc<Mutex<Vec<Connection>>>,
    payload: Bytes,
}

impl Floor {
    /// Also gives what its clients need to know: its address, and its certificate in hex.
    pub fn start(payload: usize) -> (Self, String) {
        let made = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
        let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
        let config = ServerConfig::with_single_cert(vec![made.cert.der().clone()], key.into());
        let socket = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
        socket2::SockRef::from(&socket)
            .set_recv_buffer_size(2 << 20)
            .unwrap();
        let invite = format!(
            "{} {}",
            socket.local_addr().unwrap(),
            hex::encode(made.cert.der())
        );
        let floor = Self {
            runtime: runtime(),
            connections: Arc::default(),
            payload: vec![0; payload].into(),
        };
        let connections = floor.connections.clone();
        floor.runtime.spawn(async move {
            let tokio = Arc::new(quinn::TokioRuntime);
            let endpoint = Endpoint::new(Default::default(), config.ok(), socket, tokio).unwrap();
            while let Some(incoming) = endpoint.accept().await {
                let connections = connections.clone();
                tokio::spawn(async move {
                    let Ok(connection) = incoming.await else {
                        return;
                    };
                    connections.lock().unwrap().push(connection.clone());
                    while connection.read_datagram().await.is_ok() {}
                });
            }
        });
        (floor, invite)
    }
}

impl Server for Floor {
    fn wait(&mut self, due: Instant) {
        self.runtime
            .block_on(async { time::sleep_until(due.into()).await });
    }

    fn tick(&mut self) -> usize {
        let connections = self.connections.lock().unwrap();
        let sent = connections
            .iter()
            .map(|it| it.send_datagram(self.payload.clone()));
        sent.filter(Result::is_ok).count()
    }
}

/// As in Tickwire, each whole client has a thread, and the bots share one.
pub fn start_clients(case: Case, invite: &str, payload: usize) {
    let (address, certificate) = invite.split_once(' ').unwrap();
    let mut roots = rustls::RootCertStore::empty();
    roots.add(hex::decode(certificate).unwrap().into()).unwrap();
    let config = ClientConfig::with_root_certificates(roots.into()).unwrap();
    let (address, start, shared) = (address.parse().unwrap(), Instant::now(), runtime());
    for number in 0..case.players {
        let (config, phase) = (config.clone(), TICK * number as u32 / case.players as u32);
        let client = async move {
            let endpoint = Endpoint::client(([127, 0, 0, 1], 0).into()).unwrap();
            let connecting = endpoint.connect_with(config, address, "localhost");
            let connection = connecting.unwrap().await.unwrap();
            let mut frames = time::interval_at((start + phase).into(), TICK);
            frames.set_missed_tick_behavior(time::MissedTickBehavior::Skip);
            loop {
                tokio::select! {
                    _ = frames.tick() => drop(connection.send_datagram(vec![0; payload].into())),
                    Ok(_) = connection.read_datagram() => {}
                }
            }
        };
        match case.is_whole(number) {
            true => drop(thread::spawn(|| runtime().block_on(client))),
            false => drop(shared.spawn(client)),
        }
    }
    thread::spawn(move || shared.block_on(std::future::pending::<()>()));
}

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

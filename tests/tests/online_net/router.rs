//! Stands between one player and a server or relay, as a home router does.

use std::{
    net::{SocketAddr, UdpSocket},
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use crate::ANY_PORT;

pub struct State {
    /// Where the other side sees the player.
    outside: UdpSocket,
    pub is_cut: bool,
    /// Every packet that has passed, either way.
    pub seen: Vec<Vec<u8>>,
}

pub struct Router {
    /// What the player dials.
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
}

fn socket() -> UdpSocket {
    let socket = UdpSocket::bind(ANY_PORT).unwrap();
    socket.set_nonblocking(true).unwrap();
    socket
}

impl Router {
    pub fn to(target: SocketAddr) -> Self {
        let (inside, outside) = (socket(), socket());
        let address = inside.local_addr().unwrap();
        let (is_cut, seen) = Default::default();
        let state = Arc::new(Mutex::new(State {
            outside,
            is_cut,
            seen,
        }));
        let weak = Arc::downgrade(&state);
        std::thread::spawn(move || {
            let (mut player, mut bytes) = (None, [0; 2048]);
            while let Some(state) = weak.upgrade() {
                let mut state = state.lock().unwrap();
                while let Ok((length, from)) = inside.recv_from(&mut bytes) {
                    // A new socket of the player's gets a new address outside.
                    if player.is_none_or(|newest| newest != from) && !state.is_cut {
                        (player, state.outside) = (Some(from), socket());
                    }
                    if !state.is_cut {
                        let _ = state.outside.send_to(&bytes[..length], target);
                        state.seen.push(bytes[..length].to_vec());
                    }
                }
                while let Ok(length) = state.outside.recv(&mut bytes) {
                    if let Some(player) = player.filter(|_| !state.is_cut) {
                        let _ = inside.send_to(&bytes[..length], player);
                        state.seen.push(bytes[..length].to_vec());
                    }
                }
                drop(state);
                std::thread::sleep(Duration::from_millis(1));
            }
        });
        Self { address, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Gives the player another address, as the other side sees it.
    pub fn renumber(&self) {
        self.state().outside = socket();
    }

    pub fn has_seen(&self, bytes: &[u8]) -> bool {
        let has = |packet: &Vec<u8>| packet.windows(bytes.len()).any(|part| part == bytes);
        self.state().seen.iter().any(has)
    }
}

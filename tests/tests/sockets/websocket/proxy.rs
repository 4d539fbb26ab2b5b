//! Stands between one TCP client at a time and a server.

use std::{
    io::{Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use crate::ANY_PORT;

#[derive(Default)]
pub struct State {
    /// The server's bytes are `held` meanwhile, as in a network's buffers.
    pub is_stalled: bool,
    pub held: Vec<u8>,
    /// Closes the connection, once.
    pub cuts: bool,
    pub seen: Vec<u8>,
}

pub struct Proxy {
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl Proxy {
    pub fn to(target: SocketAddr) -> Self {
        let listener = TcpListener::bind(ANY_PORT).unwrap();
        listener.set_nonblocking(true).unwrap();
        let (address, state) = (
            listener.local_addr().unwrap(),
            Arc::<Mutex<State>>::default(),
        );
        let weak = Arc::downgrade(&state);
        std::thread::spawn(move || {
            let mut ends = None;
            while let Some(state) = weak.upgrade() {
                if let Ok((client, _)) = listener.accept() {
                    let both = [client, TcpStream::connect(target).unwrap()];
                    both.iter().for_each(|it| it.set_nonblocking(true).unwrap());
                    ends = Some(both);
                }
                let mut state = state.lock().unwrap();
                ends.take_if(|_| std::mem::take(&mut state.cuts));
                ends.iter_mut().for_each(|it| state.pass_on(it));
                drop(state);
                std::thread::sleep(Duration::from_millis(1));
            }
        });
        Self { address, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl State {
    fn pass_on(&mut self, [client, server]: &mut [TcpStream; 2]) {
        let (mut up, before) = (Vec::new(), self.held.len());
        let _ = (
            client.read_to_end(&mut up),
            server.read_to_end(&mut self.held),
        );
        let _ = server.write_all(&up);
        self.seen.extend(up.iter().chain(&self.held[before..]));
        if !self.is_stalled {
            let _ = client.write_all(&std::mem::take(&mut self.held));
        }
    }
}

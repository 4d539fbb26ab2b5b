//! One of the browser's connections, as a queue of packets.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    rc::Rc,
};

use js_sys::{Array, Object, Promise, Reflect, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{
    BinaryType, MessageEvent, ReadableStream, ReadableStreamDefaultReader, WebSocket,
    WritableStream, WritableStreamDefaultWriter,
};

use super::heartbeat;
use crate::transport::{TransportKind, invite::CertificateHash, relay_packet::MAX_PACKET};

/// How many datagrams the browser keeps in each direction. Chromium's default for those that come is one.
const MAX_WAITING: f64 = 512.0;

// web-sys has these only behind a flag that every game would have to pass to the compiler.
#[wasm_bindgen]
extern "C" {
    type WebTransport;
    #[wasm_bindgen(constructor, catch)]
    fn new(url: &str, options: &Object) -> Result<WebTransport, JsValue>;
    #[wasm_bindgen(method, getter)]
    fn ready(this: &WebTransport) -> Promise;
    #[wasm_bindgen(method, getter)]
    fn closed(this: &WebTransport) -> Promise;
    #[wasm_bindgen(method, getter)]
    fn datagrams(this: &WebTransport) -> DatagramStreams;
    #[wasm_bindgen(method, catch)]
    fn close(this: &WebTransport) -> Result<(), JsValue>;

    #[wasm_bindgen(extends = Object)]
    type DatagramStreams;
    #[wasm_bindgen(method, getter)]
    fn readable(this: &DatagramStreams) -> ReadableStream;
    #[wasm_bindgen(method, getter)]
    fn writable(this: &DatagramStreams) -> Option<WritableStream>;
    /// The standard's newer name for that.
    #[wasm_bindgen(method, catch, js_name = createWritable)]
    fn create_writable(this: &DatagramStreams) -> Result<WritableStream, JsValue>;
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum State {
    #[default]
    Opening,
    Open,
    Closed,
}

/// What the browser's callbacks fill in.
#[derive(Default)]
struct News {
    state: Cell<State>,
    packets: RefCell<VecDeque<Vec<u8>>>,
}

impl News {
    fn set(&self, state: State) {
        if self.state.get() != State::Closed {
            self.state.set(state);
            heartbeat::pump();
        }
    }

    fn push(&self, packet: &JsValue) {
        // A WebSocket's message may be text, which the constructor would take for a length.
        let bytes = packet.is_object().then(|| Uint8Array::new(packet));
        if let Some(bytes) = bytes.filter(|it| it.length() as usize <= MAX_PACKET) {
            self.packets.borrow_mut().push_back(bytes.to_vec());
            heartbeat::pump();
        }
    }
}

type Callback = Closure<dyn FnMut(JsValue)>;

enum Kind {
    WebSocket {
        socket: WebSocket,
        _callbacks: [Callback; 3],
    },
    WebTransport {
        session: WebTransport,
        writer: WritableStreamDefaultWriter,
    },
}

/// Dropping it closes it.
pub(super) struct Socket {
    kind: Kind,
    news: Rc<News>,
}

pub(super) fn has_webtransport() -> bool {
    Reflect::has(&js_sys::global(), &"WebTransport".into()).unwrap_or(false)
}

impl Socket {
    pub(super) fn websocket(url: &str) -> Result<Self, JsValue> {
        let (socket, news) = (WebSocket::new(url)?, Rc::<News>::default());
        let on = |work: fn(&News, JsValue)| {
            let news = news.clone();
            Callback::new(move |event| work(&news, event))
        };
        let [open, close, message] = [
            on(|news, _| news.set(State::Open)),
            on(|news, _| news.set(State::Closed)),
            on(|news, event| news.push(&event.unchecked_into::<MessageEvent>().data())),
        ];
        socket.set_binary_type(BinaryType::Arraybuffer);
        socket.set_onopen(Some(open.as_ref().unchecked_ref()));
        socket.set_onclose(Some(close.as_ref().unchecked_ref()));
        socket.set_onmessage(Some(message.as_ref().unchecked_ref()));
        let kind = Kind::WebSocket {
            socket,
            _callbacks: [open, close, message],
        };
        Ok(Self { kind, news })
    }

    /// With `hashes`, the browser accepts those certificates and no others.
    pub(super) fn webtransport(url: &str, hashes: &[CertificateHash]) -> Result<Self, JsValue> {
        let (options, list) = (Object::new(), Array::new());
        for hash in hashes {
            let entry = Object::new();
            Reflect::set(&entry, &"algorithm".into(), &"sha-256".into())?;
            Reflect::set(&entry, &"value".into(), &Uint8Array::from(&hash[..]))?;
            list.push(&entry);
            Reflect::set(&options, &"serverCertificateHashes".into(), &list)?;
        }
        let (session, news) = (WebTransport::new(url, &options)?, Rc::<News>::default());
        let streams = session.datagrams();
        for name in ["incomingHighWaterMark", "outgoingHighWaterMark"] {
            Reflect::set(&streams, &name.into(), &MAX_WAITING.into())?;
        }
        let writer = streams
            .writable()
            .map_or_else(|| streams.create_writable(), Ok)?
            .get_writer()?;
        let reader = ReadableStreamDefaultReader::new(&streams.readable())?;
        let (ready, closed, shared) = (
            JsFuture::from(session.ready()),
            JsFuture::from(session.closed()),
            news.clone(),
        );
        spawn_local(async move {
            let _: Result<(), JsValue> = async {
                ready.await?;
                shared.set(State::Open);
                loop {
                    let packet =
                        Reflect::get(&JsFuture::from(reader.read()).await?, &"value".into())?;
                    if packet.is_undefined() {
                        return Ok(());
                    }
                    shared.push(&packet);
                }
            }
            .await;
            shared.set(State::Closed);
        });
        let shared = news.clone();
        spawn_local(async move {
            let _ = closed.await;
            shared.set(State::Closed);
        });
        Ok(Self {
            kind: Kind::WebTransport { session, writer },
            news,
        })
    }

    pub(super) fn kind(&self) -> TransportKind {
        match self.kind {
            Kind::WebSocket { .. } => TransportKind::WebSocket,
            Kind::WebTransport { .. } => TransportKind::WebTransport,
        }
    }

    pub(super) fn state(&self) -> State {
        self.news.state.get()
    }

    pub(super) fn receive(&self) -> Option<Vec<u8>> {
        self.news.packets.borrow_mut().pop_front()
    }

    pub(super) fn send(&self, packet: &[u8]) {
        thread_local!(static IGNORE: Callback = Callback::new(drop));
        match &self.kind {
            _ if self.state() != State::Open => {}
            Kind::WebSocket { socket, .. } => drop(socket.send_with_u8_array(packet)),
            Kind::WebTransport { writer, .. } => {
                let written = writer.write_with_chunk(&Uint8Array::from(packet));
                IGNORE.with(|it| drop(written.catch(it)));
            }
        }
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        match &self.kind {
            Kind::WebSocket { socket, .. } => {
                socket.set_onopen(None);
                socket.set_onclose(None);
                socket.set_onmessage(None);
                let _ = socket.close();
            }
            Kind::WebTransport { session, .. } => drop(session.close()),
        }
    }
}

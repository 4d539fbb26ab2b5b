//! Gives quinn the delay-based [`Window`] as its congestion controller.

use std::{
    any::Any,
    sync::Arc,
    time::{Duration, Instant},
};

use quinn::congestion::{Controller, ControllerFactory};
use quinn_proto::RttEstimator;

use super::config::PACKET_BYTES;
use crate::transport::congestion::{INITIAL_WINDOW, Window};

/// While no acks come, one more packet may be sent this often. QUIC's own probes back off
/// exponentially, which can double the length of an outage.
const TRICKLE_INTERVAL: Duration = Duration::from_millis(250);

/// The trickle starts after this many times the last gap between acks, within these bounds. When a
/// full queue has dropped the end of a flight, the link is idle until then.
const SILENT_GAPS: u32 = 3;
const MIN_SILENCE: Duration = Duration::from_millis(100);
const MAX_SILENCE: Duration = Duration::from_millis(500);

pub(super) struct DelayControllerFactory;

impl ControllerFactory for DelayControllerFactory {
    fn build(self: Arc<Self>, now: Instant, _mtu: u16) -> Box<dyn Controller> {
        Box::new(DelayController {
            window: Window::default(),
            created: now,
            ack: None,
            last_ack: now,
            silence: MAX_SILENCE,
            flight: 0,
        })
    }
}

/// A [`Window`] as a quinn controller, with a trickle of probes while no acks come.
#[derive(Clone)]
struct DelayController {
    window: Window,
    created: Instant,
    /// The ack being processed: when its newest packet was sent, and the bytes that it covers.
    ack: Option<(Instant, u64)>,
    last_ack: Instant,
    /// How long after it the trickle starts.
    silence: Duration,
    /// The bytes in flight after the last ack.
    flight: u64,
}

impl Controller for DelayController {
    fn on_ack(&mut self, _now: Instant, sent: Instant, bytes: u64, _: bool, _: &RttEstimator) {
        let (newest, total) = self.ack.unwrap_or((sent, 0));
        self.ack = Some((newest.max(sent), total + bytes));
    }

    fn on_end_acks(&mut self, now: Instant, in_flight: u64, _app_limited: bool, _: Option<u64>) {
        if let Some((sent, acked)) = self.ack.take() {
            let since = |time: Instant| time.saturating_duration_since(self.created);
            self.window
                .handle_ack(since(now), since(sent), acked, in_flight + acked);
            let gap = now.saturating_duration_since(self.last_ack);
            self.silence = (SILENT_GAPS * gap).clamp(MIN_SILENCE, MAX_SILENCE);
            (self.last_ack, self.flight) = (now, in_flight);
        }
    }

    /// Loss says little on a wireless link, and congestion shows as delay first.
    fn on_congestion_event(&mut self, _: Instant, _: Instant, _persistent: bool, _lost: u64) {}

    fn on_mtu_update(&mut self, _mtu: u16) {}

    fn window(&self) -> u64 {
        let Some(trickling) = self.last_ack.elapsed().checked_sub(self.silence) else {
            return self.window.bytes();
        };
        let packets = 1 + trickling.div_duration_f64(TRICKLE_INTERVAL) as u64;
        // quinn keeps the last packet's worth of the window unused.
        self.window.bytes().max(self.flight + PACKET_BYTES) + packets * PACKET_BYTES
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(self.clone())
    }

    fn initial_window(&self) -> u64 {
        INITIAL_WINDOW
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}

//! Filters for a simulated connection. Each replaces the line's earlier filter.

use std::sync::mpsc::{Receiver, channel};

use tickwire::testing::{Line, Packet, Verdict};

/// The packets that a filter has picked out.
#[derive(Debug)]
pub struct Recording(Receiver<Packet>);

impl Recording {
    /// Takes the packets so far, in the order sent.
    pub fn take(&self) -> Vec<Packet> {
        self.0.try_iter().collect()
    }
}

/// Copies the packets that match, and lets them pass.
pub fn record(line: &Line, matches: impl Fn(&Packet) -> bool + Send + 'static) -> Recording {
    intercept(line, move |packet| matches(packet).then_some(Verdict::Pass))
}

/// Holds the packets that match, until [`Line::release`].
pub fn hold(line: &Line, matches: impl Fn(&Packet) -> bool + Send + 'static) -> Recording {
    intercept(line, move |packet| matches(packet).then_some(Verdict::Hold))
}

/// Loses the first packet that matches.
pub fn lose_first(line: &Line, matches: impl Fn(&Packet) -> bool + Send + 'static) -> Recording {
    let mut verdict = Some(Verdict::Drop);
    intercept(line, move |packet| verdict.take_if(|_| matches(packet)))
}

fn intercept(
    line: &Line,
    mut judge: impl FnMut(&Packet) -> Option<Verdict> + Send + 'static,
) -> Recording {
    let (sender, receiver) = channel();
    line.filter(move |packet| {
        let Some(verdict) = judge(packet) else {
            return Verdict::Pass;
        };
        // A test that has no use for the copies has dropped its end.
        let _ = sender.send(packet.clone());
        verdict
    });
    Recording(receiver)
}

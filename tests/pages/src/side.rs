//! A host or a guest, which is the same code in a page and out of one.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tickwire::{TransportKind, prelude::*};

use crate::game::{Cloud, Echo, Fete, Rung, Stride, Walker, letter};

pub const RELAY_KEY: &str =
    "a key that is longer than the sixty-four bytes of one block of its hash";

/// What a side is to do.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Orders {
    /// With none it hosts.
    pub join: Option<String>,
    pub relay: Option<String>,
    pub token: Option<String>,
    pub only_webtransport: bool,
    /// For a page: how many seconds it spends behind another tab, and whether it is to lack WebTransport.
    pub hides_for: f64,
    pub is_old_browser: bool,
}

impl Orders {
    pub fn config(&self) -> Config {
        let mut config = (Config::default().listen("127.0.0.1:0").relay_key(RELAY_KEY))
            .timeout(Duration::from_secs(3))
            .resume_grace(Duration::from_secs(30));
        if let Some(relay) = &self.relay {
            config = config.relay(relay);
        }
        if let Some(token) = &self.token {
            config = config.token(token);
        }
        if self.only_webtransport {
            config = config.transports([TransportKind::WebTransport]);
        }
        config
    }
}

/// What a guest tries, in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    #[default]
    Joining,
    Predicting,
    Interpolating,
    Calling,
    Messaging,
    Matching,
    Dropping,
    Resuming,
    Done,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub stage: Stage,
    pub failure: Option<String>,
    pub invite: Option<String>,
    pub transport: Option<String>,
    /// The rings, and each walker's steps.
    pub state: Vec<u32>,
    pub cloud: f32,
    pub is_verified: bool,
    pub calls_run: u32,
    pub resumes: u32,
    /// For how many seconds a page was hidden, once it is back.
    pub was_hidden_for: f64,
}

pub struct Side {
    pub net: Session<Fete>,
    pub report: Report,
    is_guest: bool,
    reply: Option<Pending<u32>>,
    frames: u32,
}

/// A prediction must be ahead for long enough to be seen.
fn link() -> Link {
    Link::perfect().round_trip(Duration::from_millis(40))
}

impl Side {
    pub fn start(orders: &Orders, config: Config) -> Result<Self, tickwire::StartError> {
        let net = match &orders.join {
            Some(address) => Session::join(address, config.link(link()))?,
            None => Session::host(Fete::default(), config)?,
        };
        Ok(Self {
            net,
            report: Report::default(),
            is_guest: orders.join.is_some(),
            reply: None,
            frames: 0,
        })
    }

    pub fn frame(&mut self) {
        self.frames += 1;
        self.net
            .set_match_input(Stride((self.frames / 7 % 3) as u8));
        self.net.update();
        let (net, report) = (&mut self.net, &mut self.report);
        for event in net.events() {
            match event {
                Event::Resumed => report.resumes += 1,
                Event::Disconnected(reason) | Event::LobbyClosed(reason) => {
                    report.failure = Some(reason.to_string())
                }
                _ => {}
            }
        }
        report.calls_run += net.drain::<Rung>().count() as u32;
        (report.invite, report.transport) =
            (net.invite(), net.transport().map(|it| it.to_string()));
        let steps = net.view::<Walker>().map(|it| it.1.steps);
        report.state = net
            .game()
            .map(|it| it.rings)
            .into_iter()
            .chain(steps)
            .collect();
        report.state.sort_unstable();
        report.cloud = net.view::<Cloud>().next().map_or(0.0, |it| it.1.x);
        if self.is_guest
            && let Some(stage) = self.next_stage()
        {
            self.report.stage = stage;
        }
    }

    /// Starts the next, if this one has shown what it should.
    fn next_stage(&mut self) -> Option<Stage> {
        let (net, report) = (&mut self.net, &mut self.report);
        match report.stage {
            Stage::Joining => {
                report.is_verified = net.get(net.mine::<Walker>()?)?.is_verified;
                net.set_input(Stride(1));
                Some(Stage::Predicting)
            }
            Stage::Predicting => {
                let me = net.mine::<Walker>()?;
                let (own, servers) = (net.get(me)?.steps, net.latest(me)?.steps);
                (servers > 20 && own > servers).then(|| net.set_input(Stride(0)))?;
                Some(Stage::Interpolating)
            }
            Stage::Interpolating => {
                self.reply = Some(
                    (report.cloud.fract() != 0.0)
                        .then(|| net.with_client(|fete, cx| fete.ring(cx)))??,
                );
                Some(Stage::Calling)
            }
            Stage::Calling => {
                if self.reply.as_mut()?.poll()?.ok()? < 3 {
                    return Some(Stage::Interpolating);
                }
                net.send(To::Server, MessageKind::Bulk, letter()).ok()?;
                Some(Stage::Messaging)
            }
            Stage::Messaging => {
                net.drain::<Echo>().find(|it| it.0)?;
                net.with_client(|fete, cx| fete.challenge(cx))?;
                Some(Stage::Matching)
            }
            Stage::Matching => {
                let events = Vec::from_iter(net.match_events().map(|it| it.1));
                if let Some(desync) = events.iter().find(|it| matches!(it, MatchEvent::Desync(_))) {
                    report.failure = Some(format!("{desync:?}"));
                }
                events
                    .iter()
                    .find(|it| matches!(it, MatchEvent::Ended { .. }))?;
                net.set_link(link().loss(1.0));
                Some(Stage::Dropping)
            }
            Stage::Dropping => {
                (net.status() == Status::Resuming).then(|| net.set_link(link()))?;
                Some(Stage::Resuming)
            }
            Stage::Resuming => (net.status() == Status::Joined).then_some(Stage::Done),
            Stage::Done => None,
        }
    }
}

//! A player on a bad link, who stays for a while, may lose the link and resume, and then leaves or vanishes.

use std::{collections::BTreeMap, time::Duration};

use tickwire::{StartError, TransportKind, prelude::*};

use crate::game::{Commons, Stride, Walker};

/// How long either side may be silent.
pub const TIMEOUT: Duration = Duration::from_secs(3);

/// How many times each thing has happened on each route.
pub type Counts = BTreeMap<(&'static str, String), u64>;

/// One way to a server.
pub struct Route {
    pub name: &'static str,
    /// An address, or a lobby's code.
    pub target: String,
    pub config: Config,
}

impl Route {
    pub fn over(name: &'static str, target: &str, config: &Config, kind: TransportKind) -> Self {
        let config = config.clone().timeout(TIMEOUT).transports([kind]);
        let target = target.to_owned();
        Self {
            name,
            target,
            config,
        }
    }
}

pub struct Bot {
    session: Session<Commons>,
    route: &'static str,
    link: Link,
    /// On its session's clock. The outage and the stay count from then, since a join is not meant to outlast an outage.
    joined_at: Option<Duration>,
    outage: std::ops::Range<Duration>,
    is_cut: bool,
    stays_for: Duration,
}

impl Bot {
    pub fn join(route: &Route) -> Result<Self, StartError> {
        let millis = |range| Duration::from_millis(fastrand::u64(range));
        let link = (Link::perfect()
            .round_trip(millis(20..250))
            .jitter(millis(0..30)))
        .loss(fastrand::f64() / 10.0)
        .duplicates(0.01);
        let (start, config) = (
            millis(3000..40_000),
            route.config.clone().link(link.clone()),
        );
        Ok(Self {
            session: Session::join(&route.target, config)?,
            route: route.name,
            link,
            joined_at: None,
            outage: start..start + millis(1000..6000),
            is_cut: false,
            stays_for: millis(5000..45_000),
        })
    }

    /// Returns whether it is still playing.
    pub fn update(&mut self, counts: &mut Counts) -> bool {
        let net = &mut self.session;
        let stay = self.joined_at.map_or(Duration::ZERO, |it| net.now() - it);
        let is_cut = self.outage.contains(&stay);
        if std::mem::replace(&mut self.is_cut, is_cut) != is_cut {
            net.set_link(if is_cut {
                Link::perfect().loss(1.0)
            } else {
                self.link.clone()
            });
        }
        match (fastrand::u32(..300), net.mine::<Walker>()) {
            (0, _) => _ = net.send(To::Server, MessageKind::Bulk, vec![7; 50_000]),
            (1..10, _) => net.set_input(Stride(Vec2::from_angle(fastrand::f32() * 7.0))),
            (10..25, Some(me)) => _ = net.with(me, |me, cx| me.drop_pebble(cx)),
            _ => {}
        }
        net.update();
        let mut count = |what: &str| *counts.entry((self.route, what.to_owned())).or_default() += 1;
        net.messages().for_each(|_| count("echoes"));
        let now = net.now();
        for event in net.events() {
            match event {
                Event::Joined => {
                    self.joined_at = Some(now);
                    count(&format!("joins in under {} s", now.as_secs() + 1));
                }
                Event::Resumed => count("resumes"),
                Event::Disconnected(reason) => count(&format!("ended as {reason:?}")),
                _ => {}
            }
        }
        let is_over = stay > self.stays_for;
        if is_over {
            count(if is_cut { "vanishings" } else { "leaves" });
        }
        !is_over && !matches!(net.status(), Status::Disconnected(_) | Status::Refused(_))
    }
}

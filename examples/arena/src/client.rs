//! The player at the keyboard: a real client, behind its own simulated link.

use std::{sync::mpsc::Sender, time::Duration};

use arena::game::{Arena, Controls, Door, Player, Rifle, Shot};
use tickwire::{Stats, prelude::*};

use crate::{Error, parting::Parting};

/// The longest simulated round trip, in milliseconds.
pub const MAX_RTT: f64 = 5000.0;

/// What a player on another thread adds to the report.
#[expect(
    clippy::large_enum_variant,
    reason = "nearly every note is the large one"
)]
#[cfg_attr(
    target_family = "wasm",
    expect(dead_code, reason = "a page makes no report")
)]
pub enum Note {
    Shot(Shot),
    Stats(PeerId, Stats),
    Migration(PeerId, Duration),
}

/// Times each change of host, from the last state of the old one to the first of the new.
#[derive(Default)]
pub struct MigrationTimer {
    heard_at: Duration,
    is_migrating: bool,
}

impl MigrationTimer {
    /// Call it after each update. It gives the time when a change is over.
    pub fn update(&mut self, net: &Session<Arena>, has_new_host: bool) -> Option<Duration> {
        self.is_migrating |= has_new_host;
        let arrival = net
            .arrivals()
            .last()
            .filter(|_| net.status() == Status::Joined)?;
        let last = std::mem::replace(&mut self.heard_at, net.now().saturating_sub(arrival.age));
        std::mem::take(&mut self.is_migrating).then(|| self.heard_at.saturating_sub(last))
    }
}

/// What the player asks for in one frame.
#[derive(Debug, Default)]
pub struct Orders {
    pub controls: Controls,
    pub fires: bool,
    pub uses_door: bool,
    pub says: Option<String>,
    /// Milliseconds to add to the link's round trip.
    pub more_rtt: f64,
    /// Percent to add to the link's loss.
    pub more_loss: f64,
}

pub struct Client {
    pub net: Session<Arena>,
    /// The link's round trip, in milliseconds.
    pub rtt: f64,
    /// The link's loss, in percent.
    pub loss: f64,
    link: Link,
    address: String,
    rifle: Rifle,
    notes: Sender<Note>,
    timer: MigrationTimer,
}

impl Client {
    /// Its session has this `link`, with so many milliseconds of round trip and percent of loss.
    pub fn new(
        net: Session<Arena>,
        address: &str,
        (link, rtt, loss): (Link, f64, f64),
        notes: Sender<Note>,
    ) -> Self {
        Self {
            net,
            rtt,
            loss,
            link,
            address: address.to_owned(),
            rifle: Rifle::default(),
            notes,
            timer: MigrationTimer::default(),
        }
    }

    /// The player's own fighter, as it should be drawn.
    pub fn me(&self) -> Option<&Player> {
        self.net.get(self.net.mine()?)
    }

    /// Acts on the world as it was last drawn. Returns whether a shot hit a player there.
    pub fn obey(&mut self, orders: Orders) -> bool {
        let net = &mut self.net;
        if orders.more_rtt != 0.0 || orders.more_loss != 0.0 {
            self.rtt = (self.rtt + orders.more_rtt).clamp(0.0, MAX_RTT);
            self.loss = (self.loss + orders.more_loss).clamp(0.0, 100.0);
            net.set_link(impair(self.link.clone(), self.rtt, self.loss));
        }
        let Some(me) = net.mine::<Player>() else {
            return false;
        };
        net.set_input(orders.controls);
        if let Some(text) = orders.says {
            let _ = net.with(me, |player, cx| player.say(cx, text));
        }
        if orders.uses_door {
            for door in net.world().ids::<Door>() {
                let _ = net.with(door, |door, cx| door.toggle(cx));
            }
        }
        let aim = orders.fires.then(|| orders.controls.aim());
        let Some(shot) = aim.and_then(|aim| self.rifle.fire(net, aim)) else {
            return false;
        };
        let _ = self.notes.send(Note::Shot(shot));
        shot.target.is_some()
    }

    /// Call it once the events of an update have been read.
    pub fn time_migration(&mut self, has_new_host: bool) {
        if let Some((time, peer)) = self
            .timer
            .update(&self.net, has_new_host)
            .zip(self.net.local_peer())
        {
            let _ = self.notes.send(Note::Migration(peer, time));
        }
    }

    /// Receives, predicts and sends. Returns whether the match goes on.
    pub fn update(&mut self) -> Result<bool, Error> {
        self.net.update();
        let goes_on = Parting::check(self.net.status(), &self.address)?;
        if let Some((peer, stats)) = self.net.local_peer().zip(self.net.stats()) {
            let _ = self.notes.send(Note::Stats(peer, stats.clone()));
        }
        Ok(goes_on)
    }
}

/// Sets a link's round trip in milliseconds, and its loss in percent.
pub fn impair(link: Link, rtt: f64, loss: f64) -> Link {
    link.round_trip(Duration::from_secs_f64(rtt / 1000.0))
        .loss(loss / 100.0)
}

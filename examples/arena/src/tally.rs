//! Pairs the hits that shooters saw with the server's verdicts on the same shots.

use std::collections::BTreeMap;

use tickwire::prelude::*;

use crate::game::{Player, Shot};

/// A count of rifle hits. A shot that the server never judges stays unconfirmed.
#[derive(Debug, Default)]
pub struct Tally {
    /// The shots that hit a player on the shooter's own view.
    pub seen: u64,
    /// Those of them whose rewound ray hit the same player on the server.
    pub confirmed: u64,
    waiting: BTreeMap<(PeerId, u32), Id<Player>>,
}

impl Tally {
    /// Takes a shooter's account of a shot.
    pub fn claim(&mut self, shot: Shot) {
        if let Some(target) = shot.target {
            self.seen += 1;
            self.waiting.insert((shot.shooter, shot.number), target);
        }
    }

    /// Takes the server's account of a shot.
    pub fn judge(&mut self, shot: Shot) {
        if let Some(claimed) = self.waiting.remove(&(shot.shooter, shot.number)) {
            self.confirmed += u64::from(shot.target == Some(claimed));
        }
    }
}

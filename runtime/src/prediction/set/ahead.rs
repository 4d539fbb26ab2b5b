//! What the server knows of where a client draws the members of its set, which a rewind must follow.

use std::{collections::BTreeMap, sync::Arc};

use crate::{clock::Tick, protocol::AnyId};

/// An entity's last change of timeline.
#[derive(Clone, Copy, Debug)]
struct Crossing {
    is_member: bool,
    /// The client's own tick when it learned of that.
    since: Tick,
}

/// On the server, for each peer: the entities of others that it draws ahead of its view.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ahead(Arc<BTreeMap<AnyId, Crossing>>);

impl Ahead {
    /// The client has these `members` from its tick `now`. No glide takes as long as `memory` ticks.
    pub(super) fn follow(&mut self, members: &[AnyId], now: Tick, memory: u64) {
        let is_member = |id: &AnyId| members.contains(id);
        let is_over = |it: &Crossing| !it.is_member && now.since(it.since) > memory;
        let mut known = self.0.iter();
        if members.iter().all(|id| self.0.contains_key(id))
            && known.all(|(id, it)| it.is_member == is_member(id) && !is_over(it))
        {
            return;
        }
        let crossings = Arc::make_mut(&mut self.0);
        let crossing = |is_member| Crossing {
            is_member,
            since: now,
        };
        for (id, known) in crossings
            .iter_mut()
            .filter(|it| it.1.is_member != is_member(it.0))
        {
            *known = crossing(is_member(id));
        }
        for &id in members {
            crossings.entry(id).or_insert(crossing(true));
        }
        crossings.retain(|_, it| !is_over(it));
    }

    /// Each entity that is ahead of the `view` on the tick `now`, and by what share of the way to that.
    /// The curve is that of a client's fades.
    pub(crate) fn shares(&self, view: f64, now: Tick) -> impl Iterator<Item = (AnyId, f64)> {
        let length = 2.0 * (now.position() - view).max(1.0);
        self.0.iter().filter_map(move |(&id, it)| {
            let left = (1.0 - now.since(it.since) as f64 / length).max(0.0).powi(2);
            let share = if it.is_member { 1.0 - left } else { left };
            (share > 0.0).then_some((id, share))
        })
    }
}

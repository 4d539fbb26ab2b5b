//! Holds what takes effect on the server to the order in which each player did it.

use std::time::Duration;

use tickwire::PeerId;

use crate::{
    game::{
        Fair,
        note::Found,
        props::{REFUSED, Route},
    },
    model::post::Way,
    play::Soak,
    tally::{Verdict, check},
};

/// Nothing waits for what is this late.
const MAX_WAIT: Duration = Duration::from_secs(1);

impl<G: Fair> Soak<'_, G> {
    /// An input, a `with_input` call or a write has taken effect. If it `is_event`, that is for the first time.
    pub(super) fn check_timed(
        &mut self,
        sender: Option<PeerId>,
        number: u32,
        is_event: bool,
    ) -> Verdict {
        let Some(peer) = sender.filter(|it| !self.rogues.contains(it)) else {
            return Ok(());
        };
        let is_overdue = self.is_overdue(number);
        let player = self.model.player(peer);
        player.newest_timed = player.newest_timed.max(number);
        let newest = player.newest_call;
        check!(
            self.tally,
            OwnOrder,
            !is_event || number > newest || is_overdue,
            "{peer}'s {number} took effect after its call {newest}"
        );
        Ok(())
    }

    /// A player's call has run, and `found` this.
    pub(super) fn check_call_order(&mut self, number: u32, found: &Found) -> Verdict {
        let item = &self.model.post.items[&number];
        let (Some(peer), Way::Call(route, id)) = (item.from, item.way) else {
            return Ok(());
        };
        let is_excused = item.follows_bulk || self.is_overdue(number);
        let is_kept = |&(value, overrules): &(u32, u32)| {
            !value.is_multiple_of(REFUSED) && overrules == self.model.things[&id].overrules
        };
        if let Some((value, _)) = item.floor.write.filter(is_kept)
            && matches!(route, Route::Server | Route::ServerSide | Route::WithInput)
        {
            check!(
                self.tally,
                WriteFirst,
                found.scrawl >= value || is_excused,
                "{route:?} {number} of {peer} found {}, and not its write of {value}",
                found.scrawl
            );
        }
        match route {
            Route::WithInput => return self.check_timed(Some(peer), number, true),
            Route::Server => {}
            _ => return Ok(()),
        }
        let player = self.model.player(peer);
        player.newest_call = number;
        let newest = player.newest_timed;
        check!(
            self.tally,
            OwnOrder,
            number > newest || is_excused,
            "{peer}'s call {number} ran after its {newest} took effect"
        );
        Ok(())
    }

    fn is_overdue(&self, number: u32) -> bool {
        let done_at = self.model.done_at.get(&number);
        done_at.is_none_or(|&time| self.network.now() - time >= MAX_WAIT)
    }
}

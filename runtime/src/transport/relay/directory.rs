//! The lobbies that are listed, and the pages of them that searches get.

use std::{collections::BTreeMap, time::Duration};

use crate::{
    transport::{
        code::Letters,
        listing::Advert,
        relay_notes::{Page, Query},
        relay_packet::MAX_PACKET,
    },
    wire::encode,
};

/// A lobby whose host has been silent for this long is left out.
const FRESHNESS: Duration = Duration::from_secs(4);
/// The most lobbies that one query looks at.
const MAX_SCANNED: usize = 1024;
/// What a page may take, which leaves room for its header.
const PAGE_BYTES: usize = MAX_PACKET - 128;

/// By game and code, each with the time when it was last renewed.
#[derive(Default)]
pub(super) struct Directory(BTreeMap<(u64, Letters), (Advert, Duration)>);

impl Directory {
    /// Lists a lobby or takes it off. `listed_under` is the game under which it is, if any.
    pub(super) fn set(
        &mut self,
        now: Duration,
        code: Letters,
        listed_under: &mut Option<u64>,
        advert: Option<Advert>,
    ) {
        if let Some(game) = listed_under.take() {
            self.0.remove(&(game, code));
        }
        if let Some(advert) = advert.filter(|it| it.listing.is_sound()) {
            self.0
                .insert((*listed_under.insert(advert.game), code), (advert, now));
        }
    }

    pub(super) fn page(&self, now: Duration, Query { game, filter, from }: &Query) -> Page {
        let (mut page, mut bytes) = (Page::default(), 0);
        for (scanned, (&(_, code), (advert, renewed_at))) in self
            .0
            .range((*game, *from)..=(*game, [u8::MAX; 5]))
            .enumerate()
        {
            let entry = (now - *renewed_at <= FRESHNESS && filter.passes(advert))
                .then(|| (code, advert.clone()));
            bytes += entry.as_ref().map_or(0, |it| encode(it).len());
            if scanned == MAX_SCANNED || bytes > PAGE_BYTES {
                page.next = Some(code);
                break;
            }
            page.lobbies.extend(entry);
        }
        page
    }
}

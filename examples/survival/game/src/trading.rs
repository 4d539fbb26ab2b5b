//! Trades. A seller consents by posting an offer, and a buyer by repeating its terms.

#[cfg(feature = "server-code")]
use survival_parts::Refusal;
use survival_parts::{Reply, Stack};
use tickwire::prelude::*;

use crate::Survivor;

/// The terms of a trade.
#[derive(Wire, Clone, Copy, Debug, PartialEq)]
pub struct Offer {
    /// What the seller gives.
    pub goods: Stack,
    /// What the buyer gives.
    pub price: Stack,
}

#[net_entity]
impl Survivor {
    /// Posts an offer, in place of any other. The goods stay in the pack until they are bought.
    #[rpc(to = Server)]
    pub fn post(&mut self, _: &mut ServerCx<Self>, offer: Offer) -> Reply {
        let is_real = |it: Stack| it.count > 0 && crate::items::ALL.contains(&it.item);
        if !is_real(offer.goods) || !is_real(offer.price) {
            return Err(Refusal::Unavailable);
        }
        if !self.pack.has(offer.goods) {
            return Err(Refusal::Lacks(offer.goods));
        }
        self.offer = Some(offer);
        Ok(offer.goods)
    }

    /// Takes the offer back, unless it has been bought.
    #[rpc(to = Server)]
    pub fn withdraw(&mut self, _: &mut ServerCx<Self>) -> Reply {
        Ok(self.offer.take().ok_or(Refusal::Unavailable)?.goods)
    }

    /// Sells to the caller, if the offer is still the one that they saw.
    #[rpc(to = Server, require_owner = false)]
    pub fn buy(&mut self, cx: &mut ServerCx<Self>, seen: Offer) -> Reply {
        if self.offer != Some(seen) {
            return Err(Refusal::Unavailable);
        }
        // The seller's half is done on a copy, so that both packs change or neither does. A refusal
        // says nothing of what the seller carries.
        let Offer { goods, price } = seen;
        let mut pack = self.pack.clone();
        (pack.exchange(&[goods], &[price])).map_err(|_| Refusal::Unavailable)?;
        (self.spot).interact(cx, |buyer| buyer.exchange(&[price], &[goods]))?;
        (self.pack, self.offer) = (pack, None);
        tracing::info!(seller = ?cx.owner(), buyer = ?cx.sender(), "a trade was struck");
        Ok(goods)
    }
}

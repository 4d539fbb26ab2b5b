//! Doc comments on everything, in a public module where `missing_docs` would see generated items.

use tickwire::prelude::*;
use tickwire::testing::Sim;

/// Above the attribute.
#[net_game(schema = "documented.toml")]
/// Below it, with the words Wire and rollback.
#[derive(Default)]
pub struct Library {
    /// Above.
    #[replicated(codec = codecs::Shelf)]
    /** Below, in a block. */
    pub shelf: u8,
    #[doc = "Written out."]
    #[replicated]
    pub loan: Loan,
}

/// On the block.
#[allow(clippy::mixed_attributes_style, reason = "both styles are legal")]
#[net_game]
impl Library {
    //! Inside the block.

    /// On a constant.
    pub const TOP: u8 = 9;

    /// On an RPC.
    #[rpc(to = Server, require_owner = false)]
    /// Below its attribute.
    pub fn climb(&mut self, _cx: &mut ServerCx<Self>, days: u8) {
        //! Inside its body.
        (self.shelf, self.loan) = (Self::TOP, Loan::Out { days });
    }
}

/// On a derived type.
#[derive(Wire, Debug, Default, PartialEq)]
#[rollback]
pub enum Loan {
    /// On a variant.
    #[default]
    In,
    /// On another.
    Out {
        /// On its field.
        #[wire(range = 0..=30)]
        days: u8,
    },
}

#[test]
fn a_documented_game_plays() {
    let mut sim = Sim::new(Library::default(), 1, Link::perfect());
    sim.clients[0].with_client(|library, cx| library.climb(cx, 14));
    sim.run_until(|sim| sim.clients[0].game().unwrap().shelf == Library::TOP);
    assert_eq!(sim.clients[0].game().unwrap().loan, Loan::Out { days: 14 });
}

//! A game that `macro_rules!` writes, and one that is local to a function.

use tickwire::prelude::*;

macro_rules! counter {
    ($game:ident, $field:ident: $ty:ty, $range:expr, $context:ty) => {
        #[net_game]
        struct $game {
            #[replicated(range = $range)]
            $field: $ty,
        }

        #[net_game]
        impl $game {
            #[rpc(to = Server, require_owner = false)]
            fn set(&mut self, _: &mut $context, value: $ty) {
                self.$field = value;
            }

            #[on(spawn)]
            fn start(&self, cx: &mut $context) {
                self.set(cx, 1);
            }
        }
    };
}

counter!(Tally, count: u8, 0..=9, ServerCx<Self>);

#[test]
fn registers() {
    #[net_game]
    struct Local;

    <Tally as tickwire::Game>::register();
    <Local as tickwire::Game>::register();
}

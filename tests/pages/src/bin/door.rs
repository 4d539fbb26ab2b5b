//! The door, as a page plays it. `tests/browser` weighs it.

use tickwire::prelude::*;

#[net_game(schema = "../../examples/door/net.toml")]
struct Door {
    #[replicated]
    open: bool,
}

#[net_game]
impl Door {
    #[rpc(to = Server, require_owner = false)]
    fn push(&mut self, _cx: &mut ServerCx<Self>) {
        self.open = !self.open;
    }
}

fn main() -> Result<(), tickwire::StartError> {
    let mut net = Session::<Door>::join(
        std::env::args().next_back().unwrap_or_default(),
        Config::default(),
    )?;
    while net.status() == Status::Connecting {
        net.update();
    }
    net.with_client(|door, cx| door.push(cx));
    println!("open = {:?}", net.game().map(|it| it.open));
    Ok(())
}

use tickwire::prelude::*;

#[net_game(schema = "net.toml")]
struct Door {
    #[replicated]
    open: bool,
}

#[net_game]
impl Door {
    /// Calling it sends it. The body runs on the server.
    #[rpc(to = Server, require_owner = false)]
    fn push(&mut self, _cx: &mut ServerCx<Self>) {
        self.open = !self.open;
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let config = Config::default().listen("127.0.0.1:0");
    let mut host = Session::host(Door { open: false }, config.clone())?;
    host.update();
    host.with_client(|door, cx| door.push(cx));
    host.update();

    let mut guest = Session::<Door>::join(host.local_address().ok_or("no port")?, config)?;
    while guest.status() == Status::Connecting {
        host.update();
        guest.update();
    }
    let door = guest.game().ok_or("the guest was refused")?;
    println!("The late joiner sees open = {}", door.open);
    Ok(())
}

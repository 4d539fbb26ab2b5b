//! A door that the space bar pushes. With no argument it hosts, and with an address it joins.

use bevy::{input::common_conditions::input_just_pressed, prelude::*};
use tickwire_bevy::prelude::*;

#[net_game(schema = "examples/door.toml")]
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

fn main() -> Result {
    let session = match std::env::args().nth(1) {
        Some(address) => Session::join(address, Config::default())?,
        None => Session::host(Door { open: false }, Config::default())?,
    };
    App::new()
        .add_plugins((DefaultPlugins, TickwirePlugin::<Door>::default()))
        .insert_resource(NetSession(session))
        .add_systems(Update, push.run_if(input_just_pressed(KeyCode::Space)))
        .add_systems(Update, show)
        .run();
    Ok(())
}

fn push(mut net: ResMut<NetSession<Door>>) {
    net.with_client(|door, cx| door.push(cx));
}

fn show(door: Single<&Net<Door>, Changed<Net<Door>>>) {
    println!("open = {}", door.open);
}

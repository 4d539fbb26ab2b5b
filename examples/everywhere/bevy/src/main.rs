//! `everywhere-bevy [ADDRESS [OTHERS]]` joins, or else hosts. Given a number of others to wait for, it is a bot with no window.

mod bot;
#[cfg(feature = "window")]
mod window;

use bevy::prelude::*;
use everywhere::{Player, Plaza, Waved};
use tickwire_bevy::prelude::*;

const NICKNAME: &str = "bevy";

/// The server's answer to this player's introduction, while that is on its way.
#[derive(Component)]
struct Greeting(Pending<String>);

fn main() -> Result<AppExit> {
    let mut arguments = std::env::args().skip(1);
    let session = match arguments.next() {
        Some(address) => Session::join(address, Config::default())?,
        None => Session::host(Plaza, Config::default())?,
    };
    let mut app = App::new();
    match arguments.next() {
        Some(others) => app
            .add_plugins(bot::plugin)
            .insert_resource(bot::Wanted(others.parse()?)),
        #[cfg(feature = "window")]
        None => app.add_plugins(window::plugin),
        #[cfg(not(feature = "window"))]
        None => return Err("this build has no window".into()),
    };
    app.add_plugins(TickwirePlugin::<Plaza>::default().emits::<Waved>())
        .insert_resource(NetSession(session))
        .add_systems(Update, (introduce, exit_when_disconnected));
    Ok(app.run())
}

fn introduce(
    me: Single<(Entity, &Net<Player>), Added<Mine>>,
    mut net: ResMut<NetSession<Plaza>>,
    mut commands: Commands,
) -> Result {
    let reply = net.with(me.1.id(), |player, cx| {
        player.introduce(cx, NICKNAME.to_owned())
    })?;
    commands.entity(me.0).insert(Greeting(reply));
    Ok(())
}

fn exit_when_disconnected(mut events: MessageReader<NetEvent>, mut exit: MessageWriter<AppExit>) {
    for event in events.read() {
        if let NetEvent(SessionEvent::Disconnected(reason)) = event {
            eprintln!("{reason}");
            exit.write(AppExit::error());
        }
    }
}

//! The door of `runtime/adapters/bevy/examples/door.rs`, with bevy_replicon and its usual transport.

use std::{net::UdpSocket, time::UNIX_EPOCH};

use bevy::{input::common_conditions::input_just_pressed, prelude::*};
use bevy_replicon::prelude::*;
use bevy_replicon_renet::{netcode::*, renet::ConnectionConfig, *};
use serde::{Deserialize, Serialize};

#[derive(Component, Serialize, Deserialize)]
struct Door {
    open: bool,
}

#[derive(Event, Serialize, Deserialize)]
struct Push;

fn main() {
    App::new()
        .add_plugins((DefaultPlugins, RepliconPlugins, RepliconRenetPlugins))
        .replicate::<Door>()
        .add_client_event::<Push>(Channel::Ordered)
        .add_observer(toggle)
        .add_systems(Startup, start)
        .add_systems(Update, push.run_if(input_just_pressed(KeyCode::Space)))
        .add_systems(Update, show)
        .run();
}

fn start(mut commands: Commands, channels: Res<RepliconChannels>) -> Result {
    let current_time = UNIX_EPOCH.elapsed()?;
    let config = ConnectionConfig {
        server_channels_config: channels.server_configs(),
        client_channels_config: channels.client_configs(),
        ..default()
    };
    if let Some(address) = std::env::args().nth(1) {
        let who = ClientAuthentication::Unsecure {
            client_id: current_time.as_millis() as u64,
            protocol_id: 0,
            server_addr: address.parse()?,
            user_data: None,
        };
        let socket = UdpSocket::bind("0.0.0.0:0")?;
        commands.insert_resource(RenetClient::new(config));
        commands.insert_resource(NetcodeClientTransport::new(current_time, who, socket)?);
    } else {
        let server = ServerConfig {
            current_time,
            max_clients: 32,
            protocol_id: 0,
            authentication: ServerAuthentication::Unsecure,
            public_addresses: Vec::new(),
        };
        let socket = UdpSocket::bind("0.0.0.0:7777")?;
        commands.insert_resource(RenetServer::new(config));
        commands.insert_resource(NetcodeServerTransport::new(server, socket)?);
        commands.spawn((Replicated, Door { open: false }));
    }
    Ok(())
}

fn toggle(_: On<FromClient<Push>>, mut door: Single<&mut Door>) {
    door.open = !door.open;
}

fn push(mut commands: Commands) {
    commands.client_trigger(Push);
}

fn show(door: Single<&Door, Changed<Door>>) {
    println!("open = {}", door.open);
}

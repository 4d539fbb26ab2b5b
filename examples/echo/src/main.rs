//! Tickwire as a transport alone: a server on loopback sends back the bytes that it is sent.

#![expect(clippy::disallowed_methods, reason = "this is a real-time program")]

use std::{error::Error, thread, time::Duration};

use tickwire::{Bare, prelude::*};

const PAUSE: Duration = Duration::from_millis(1);
/// How many turns an unreliable message has to come back in, before it is sent again.
const PATIENCE: u32 = 200;

fn main() -> Result<(), Box<dyn Error>> {
    let config = Config::default().listen("127.0.0.1:0").content("echo");
    let mut server = Session::server(Bare, config.clone())?;
    let mut client = Session::<Bare>::join(server.local_address().ok_or("no port")?, config)?;
    while client.status() == Status::Connecting {
        turn(&mut server, &mut client)?;
    }

    for (kind, length) in [
        (MessageKind::Unreliable, 100),
        (MessageKind::Reliable, MessageKind::Reliable.max_bytes()),
        (MessageKind::Bulk, 2 << 20),
    ] {
        let bytes: Vec<u8> = (0..=u8::MAX).cycle().take(length).collect();
        let mut turns = 0;
        let answer = loop {
            if turns == 0 || (kind == MessageKind::Unreliable && turns % PATIENCE == 0) {
                client.send(To::Server, kind, bytes.clone())?;
            }
            turn(&mut server, &mut client)?;
            turns += 1;
            if let Some(answer) = client.messages().find(|answer| answer.kind() == kind) {
                break answer;
            }
        };
        if answer.bytes() != bytes {
            return Err("other bytes came back".into());
        }
        println!("{kind:?}: {length} bytes came back");
    }

    let too_long = vec![0; MessageKind::Reliable.max_bytes() + 1];
    if let Err(error) = client.send(To::Server, MessageKind::Reliable, too_long) {
        println!("Refused: {error}");
    }
    Ok(())
}

/// One frame of each end.
fn turn(server: &mut Session<Bare>, client: &mut Session<Bare>) -> Result<(), Box<dyn Error>> {
    thread::sleep(PAUSE);
    server.update();
    for message in server.messages() {
        if let Some(sender) = message.sender() {
            server.send(To::Peer(sender), message.kind(), message.bytes())?;
        }
    }
    client.update();
    match client.status() {
        Status::Refused(reason) | Status::Disconnected(reason) => Err(reason.to_string().into()),
        _ => Ok(()),
    }
}

use std::{fs, path::Path};

use tickwire::{
    headless::{Error, Options, Server, Setting},
    prelude::*,
    replay::Replay,
    save::SaveError,
};

use crate::{ANY_PORT, config, farm::*, wait};

/// The path of a save in an empty folder.
fn path(name: &str) -> String {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("dedicated saves")
        .join(name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder.join("farm.save").display().to_string()
}

fn start<G: tickwire::Game>(game: G, options: Options, flags: &[&str]) -> Result<Server<G>, Error> {
    let flags = [&["--log-level=off", "--listen", ANY_PORT], flags].concat();
    Server::start(game, &options.parse_from(flags, [("", ""); 0])?)
}

fn options() -> Options {
    Options::new("farm", config())
}

#[test]
fn a_client_resumes_with_a_restarted_server_over_quic_and_its_invite_holds() {
    let path = path("restart");
    let mut server = start(Farm::default(), options().save(&path), &[]).unwrap();
    let (invite, address) = (
        server.session().invite().unwrap(),
        server.session().local_address().unwrap().to_string(),
    );
    let fingerprint = server.session().fingerprint().unwrap();
    let mut client = Session::<Farm>::join(&invite, config()).unwrap();
    let mut until = |server: &mut Server<Farm>, status: Status| {
        wait(|| {
            server.tick();
            client.update();
            client.status() == status
        });
        (client.mine::<Farmer>(), client.game().unwrap().day)
    };
    let (farmer, _) = until(&mut server, Status::Joined);
    server.session().with_server(|farm, _| farm.day = 8);
    server.session().stop_for_restart();
    until(&mut server, Status::Resuming);
    server.stop().unwrap();

    let replay = path.replace(".save", ".replay");
    let mut server = start(
        Farm::default(),
        options(),
        &["--save", &path, "--listen", &address, "--record", &replay],
    )
    .unwrap();
    assert_eq!(
        (
            until(&mut server, Status::Joined),
            server.session().entities_loaded()
        ),
        ((farmer, 8), 8)
    );
    assert_eq!(server.session().fingerprint(), Some(fingerprint));
    server.stop().unwrap();
    assert_eq!(Replay::read(replay).unwrap().cut(), None);
}

#[test]
fn a_key_of_version_1_gives_the_same_fingerprint_and_a_damaged_one_is_named() {
    let path = path("key");
    fs::write(format!("{path}.key"), include_bytes!("version_1.key")).unwrap();
    let fingerprint = start(Farm::default(), options().save(&path), &[])
        .unwrap()
        .session()
        .fingerprint()
        .unwrap();
    assert_eq!(
        fingerprint.to_string(),
        "11b9bd3deb423c46f026b4c1a1017833bdde1685b05899b16ee9906c45634b7c"
    );
    fs::write(format!("{path}.key"), "").unwrap();
    assert!(
        start(Farm::default(), options().save(&path), &[])
            .unwrap_err()
            .to_string()
            .contains("farm.save.key is damaged")
    );
}

#[test]
fn a_game_with_an_unmarked_field_serves_but_does_not_save() {
    #[net_game(schema = "tests/sockets/dedicated/saves.toml")]
    struct Bank {
        #[server_only]
        _balance: u64,
    }
    assert!(
        start(Bank { _balance: 1 }, options(), &[])
            .unwrap()
            .stop()
            .is_ok()
    );
    let refused = start(
        Bank { _balance: 1 },
        options(),
        &["--save", &path("unmarked")],
    )
    .unwrap_err();
    assert!(
        matches!(refused, Error::Save(SaveError::Unmarked(fields)) if fields == ["`Bank._balance`"])
    );
}

#[test]
fn a_games_own_setting_takes_a_name_that_tickwire_has_added_since() {
    let own = options()
        .with(Setting::switch("save", ""))
        .with(Setting::text("threads", "", ""));
    let settings = own
        .parse_from(
            [
                "--log-level=off",
                "--listen",
                ANY_PORT,
                "--save",
                "--threads",
                "red",
            ],
            [("", ""); 0],
        )
        .unwrap();
    assert!(settings.switch("save") && settings.text("threads") == "red");
    assert_eq!(
        Server::start(Farm::default(), &settings)
            .unwrap()
            .session()
            .save_now(),
        Err(SaveError::NoFile)
    );
}

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use tickwire::{
    Authorities, Certificate,
    prelude::*,
    relay::{Relay, RelayConfig},
};

use crate::{ANY_PORT, Net, camp::Camp, config, join, play, refusal, until};

struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    fn trusted(&self) -> Authorities {
        Authorities::from_pem(self.0.pem()).unwrap()
    }

    /// A certificate and its key, as PEM.
    fn issue(&self, name: &str, last_year: i32) -> (String, String) {
        let (mut params, key) = (
            CertificateParams::new([name.to_owned()]).unwrap(),
            KeyPair::generate().unwrap(),
        );
        params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        (
            params.signed_by(&key, &self.0).unwrap().pem(),
            key.serialize_pem(),
        )
    }
}

fn serve(config: Config, (chain, key): (String, String)) -> Net {
    let certificate = Certificate::from_pem(chain, key).unwrap();
    Session::server(Camp::default(), config.certificate(certificate)).unwrap()
}

#[test]
fn an_invite_pins_a_self_signed_key() {
    let relay = Relay::start(RelayConfig::default().listen(ANY_PORT)).unwrap();
    let other = Session::server(Camp::default(), config()).unwrap();
    for hosting in [config(), config().relay(relay.local_address())] {
        let mut server = Session::server(Camp::default(), hosting).unwrap();
        until([&mut server], |[server]| server.invite().is_some());
        let invite = server.invite().unwrap();
        let (place, pin) = invite.split_once('#').unwrap();
        assert_eq!(
            pin.split('.').next().unwrap().parse().ok(),
            server.fingerprint()
        );

        let wrong = format!("{place}#{}", other.fingerprint().unwrap());
        let reason = Reason::Untrusted("its key is not the one in the invite".to_owned());
        assert_eq!(
            join(&mut server, wrong, config()).status(),
            Status::Refused(reason)
        );
        assert_eq!(server.world().peers(), []);
        let mut client = join(
            &mut server,
            format!("{place}#{}", pin.to_uppercase()),
            config(),
        );
        play(&mut server, &mut client, "pinned");
    }
}

#[test]
fn a_real_certificate_is_checked_for_its_authority_name_and_date() {
    let authority = Authority::new();
    let mut server = serve(config(), authority.issue("localhost", 3000));
    let by_number = server.local_address().unwrap();
    let by_name = format!("localhost:{}", by_number.port());
    let trusting = config().trust(authority.trusted());
    let mut client = join(&mut server, &by_name, trusting.clone());
    play(&mut server, &mut client, "trusted");
    #[cfg(feature = "web")]
    {
        let over_tcp = trusting
            .clone()
            .transports([tickwire::TransportKind::WebSocket]);
        assert_eq!(
            join(&mut server, &by_name, over_tcp.clone()).status(),
            Status::Joined
        );
        assert!(refusal(&mut server, by_number, over_tcp).contains("not the one expected"));
    }

    let named = config().trust(authority.trusted().server_name("localhost"));
    assert_eq!(
        join(&mut server, by_number, named.clone()).status(),
        Status::Joined
    );
    let said = refusal(&mut server, by_number, trusting);
    assert!(
        said.contains("not the one expected") && said.contains("name"),
        "{said}"
    );
    let said = refusal(
        &mut server,
        &by_name,
        config().trust(Authority::new().trusted()),
    );
    assert!(said.contains("not the one expected"), "{said}");

    let expired = serve(config(), authority.issue("localhost", 2001));
    let self_signed = Session::server(Camp::default(), config()).unwrap();
    for (mut server, expected) in [(expired, "expired"), (self_signed, "not the one expected")] {
        let address = server.local_address().unwrap();
        let said = refusal(&mut server, address, named.clone());
        assert!(said.contains(expected), "{said}");
    }
}

#[test]
fn a_certificate_behind_a_relay_needs_a_name_to_be_checked() {
    let relay = Relay::start(RelayConfig::default().listen(ANY_PORT)).unwrap();
    let (authority, relayed) = (Authority::new(), config().relay(relay.local_address()));
    let mut server = serve(relayed.clone(), authority.issue("camp.test", 3000));
    until([&mut server], |[server]| server.lobby_code().is_some());
    let code = server.lobby_code().unwrap();
    let said = refusal(
        &mut server,
        code,
        relayed.clone().trust(authority.trusted()),
    );
    assert!(said.contains("no valid name"), "{said}");
    let named = relayed.trust(authority.trusted().server_name("camp.test"));
    assert_eq!(join(&mut server, code, named).status(), Status::Joined);
}

/// On Linux the system's authorities are a file that a variable can name.
#[cfg(target_os = "linux")]
#[test]
fn a_server_that_the_system_trusts_is_sent_a_token() {
    use std::{env, fs, process};

    const FOLDER: &str = "TICKWIRE_AUTHORITY_FOLDER";
    let Some(folder) = env::var_os(FOLDER).map(std::path::PathBuf::from) else {
        let folder = env::temp_dir().join(format!("tickwire-authority-{}", process::id()));
        fs::create_dir_all(&folder).unwrap();
        let output = process::Command::new(env::current_exe().unwrap())
            .args(["--exact", std::thread::current().name().unwrap()])
            .env(FOLDER, &folder)
            .env("SSL_CERT_FILE", folder.join("roots.pem"))
            .output()
            .unwrap();
        fs::remove_dir_all(folder).unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        return assert!(text.contains("1 passed"), "{text}");
    };
    let known = Authority::new();
    fs::write(folder.join("roots.pem"), known.0.pem()).unwrap();
    let relay = Relay::start(RelayConfig::default().listen(ANY_PORT)).unwrap();
    let relayed = config().relay(relay.local_address());
    let system = Authorities::system().unwrap().server_name("camp.test");
    let statuses = [known, Authority::new()].map(|authority| {
        let mut server = serve(relayed.clone(), authority.issue("camp.test", 3000));
        until([&mut server], |[server]| server.lobby_code().is_some());
        let code = server.lobby_code().unwrap();
        let bearing = relayed.clone().trust(system.clone()).token("t");
        join(&mut server, code, bearing).status()
    });
    let is_right = matches!(
        statuses,
        [Status::Joined, Status::Refused(Reason::Untrusted(_))]
    );
    assert!(is_right, "{statuses:?}");
}

#[test]
fn files_that_do_not_make_a_certificate_are_errors() {
    let authority = Authority::new();
    let [(chain, key), (_, other_key)] = [(); 2].map(|()| authority.issue("localhost", 3000));
    let saved = |pem: &str| format!("\u{FEFF}{}", pem.replace('\n', "\r\n"));
    let fingerprint = |chain, key| Certificate::from_pem(chain, key).map(|it| it.fingerprint());
    assert_eq!(
        fingerprint(saved(&chain), saved(&key)),
        Ok(fingerprint(chain.clone(), key.clone()).unwrap())
    );
    assert!(fingerprint(chain.clone(), other_key).is_err());
    assert!(fingerprint(key.clone(), chain).is_err());
    assert!(fingerprint(String::new(), key.clone()).is_err());
    assert!(Authorities::from_pem(key).is_err());
}

#![expect(clippy::disallowed_methods, reason = "tokens expire by the calendar")]

mod issuers;

use std::time::SystemTime;

use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};
use tickwire::{
    Admission, Denial, Identity, Requirement,
    prelude::*,
    testing::Sim,
    token::{SigningKey, VerifyingKey},
};
use tickwire_tests::{SECOND, server_notes};

use crate::support::camp::Camp;

const SECRET: &[u8] = b"thirty-two bytes that only we know";

fn serve(admission: Admission) -> Sim<Camp> {
    Sim::dedicated(Camp::default(), Config::default().admission(admission))
}

/// Who the server takes a new client to be, or why the client hears that it was refused.
fn apply(sim: &mut Sim<Camp>, config: Config) -> Result<Identity, Denial> {
    let index = sim.connect(config);
    sim.run_until(|sim| sim.clients[index].status() != Status::Connecting);
    match sim.clients[index].status() {
        Status::Joined => Ok(sim
            .server
            .server_world()
            .unwrap()
            .identity(sim.peer(index))
            .unwrap()
            .clone()),
        Status::Refused(Reason::Denied(denial)) => Err(denial),
        other => panic!("{other:?}"),
    }
}

fn claim(id: &str) -> Config {
    Config::default().claim(id)
}

fn bearing(token: impl Into<String>) -> Config {
    Config::default().token(token)
}

fn token(key: &SigningKey, player: &str) -> String {
    key.sign(player, "eu-1", SystemTime::now() + 600 * SECOND)
        .unwrap()
}

fn checking() -> (SigningKey, Admission) {
    let key = SigningKey::generate().unwrap();
    let admission = Admission::default().tokens(key.verifying_key(), "eu-1");
    (key, admission)
}

fn unverified(id: &str) -> Result<Identity, Denial> {
    Ok(Identity::Unverified(id.to_owned()))
}

fn verified(id: &str) -> Result<Identity, Denial> {
    Ok(Identity::Verified(id.to_owned()))
}

#[test]
fn a_player_is_anonymous_unverified_or_verified() {
    let (key, admission) = checking();
    let sim = &mut serve(admission);
    assert_eq!(apply(sim, Config::default()), Ok(Identity::Anonymous));
    assert_eq!(apply(sim, claim("Zoë")), unverified("Zoë"));
    assert_eq!(
        apply(sim, claim("root").token(token(&key, "ada"))),
        verified("ada")
    );
    assert_eq!(sim.clients[0].world().identity(sim.peer(2)), None);
}

#[test]
fn a_server_with_no_key_believes_no_token() {
    let (key, _) = checking();
    let sim = &mut serve(Admission::default());
    assert_eq!(
        apply(sim, bearing(token(&key, "ada"))),
        Ok(Identity::Anonymous)
    );
}

#[test]
fn the_hooks_of_joining_and_leaving_know_who_it_is() {
    let sim = &mut serve(Admission::default());
    apply(sim, claim("ada")).unwrap();
    let peer = sim.peer(0);
    sim.clients[0].leave();
    sim.run(SECOND);
    let expected = [r#"joined Unverified("ada")"#, r#"left Unverified("ada")"#];
    assert_eq!(server_notes(&mut sim.server), expected);
    assert_eq!(sim.server.world().identity(peer), None);
}

#[test]
fn each_bad_token_has_its_own_reason() {
    let (key, admission) = checking();
    let (sim, now) = (&mut serve(admission), SystemTime::now());
    let (ada, eve) = (token(&key, "ada"), token(&key, "eve"));
    let [ada, eve] = [&ada, &eve].map(|token| token.rsplit_once('.').unwrap());
    let claims = json!({ "sub": "ada", "aud": "eu-1", "exp": u32::MAX });
    let public = EncodingKey::from_secret(key.public_pem().as_bytes());
    let unsigned = format!("eyJhbGciOiJub25lIn0.{}.", ada.0.split_once('.').unwrap().1);
    for (token, denial) in [
        (
            key.sign("ada", "eu-1", now - 60 * SECOND).unwrap(),
            Denial::TokenExpired,
        ),
        (
            key.sign("ada", "eu-2", now + 60 * SECOND).unwrap(),
            Denial::TokenForOtherServer,
        ),
        (
            token(&SigningKey::generate().unwrap(), "ada"),
            Denial::TokenForged,
        ),
        (format!("{}.{}", ada.0, eve.1), Denial::TokenForged),
        (
            jsonwebtoken::encode(&Header::default(), &claims, &public).unwrap(),
            Denial::TokenForged,
        ),
        (unsigned, Denial::TokenMalformed),
        (String::new(), Denial::TokenMalformed),
        ("a.b.c".repeat(2000), Denial::TokenMalformed),
    ] {
        assert_eq!(apply(sim, bearing(&token)), Err(denial), "{token:.80}");
    }
    assert_eq!(server_notes(&mut sim.server), tickwire_tests::NONE);
}

#[test]
fn a_token_over_8_kib_is_refused_though_it_is_signed() {
    let key = SigningKey::generate().unwrap();
    let sim = &mut serve(Admission::default().tokens(key.verifying_key(), "eu-1"));
    let padded = |length| bearing(format!("{:length$}", token(&key, "ada")));
    assert_eq!(apply(sim, padded(8193)), Err(Denial::TokenMalformed));
    assert_eq!(
        apply(sim, padded(8192)),
        Ok(Identity::Verified("ada".into()))
    );
}

#[test]
fn a_token_from_another_issuer_needs_its_three_claims() {
    let key = VerifyingKey::from_secret(SECRET).unwrap();
    let sim = &mut serve(Admission::default().tokens(key, "eu-1"));
    let mut with = |name: &str, value: Value| {
        let mut claims = json!({ "sub": "ada", "aud": "eu-1", "exp": u32::MAX, "iss": "login" });
        claims[name] = value;
        let token = jsonwebtoken::encode(
            &Header::default(),
            &claims,
            &EncodingKey::from_secret(SECRET),
        );
        apply(sim, bearing(token.unwrap()))
    };
    assert_eq!(with("aud", json!(["us-1", "eu-1"])), verified("ada"));
    assert_eq!(with("nbf", json!(u32::MAX)), Err(Denial::TokenEarly));
    assert_eq!(with("sub", json!("a\nb")), Err(Denial::BadId));
    for name in ["sub", "aud", "exp"] {
        assert_eq!(
            with(name, Value::Null),
            Err(Denial::TokenMalformed),
            "{name}"
        );
    }
    for name in ["exp", "nbf"] {
        assert_eq!(
            with(name, json!("4294967295")),
            Err(Denial::TokenMalformed),
            "{name}"
        );
    }
}

#[test]
fn keys_are_read_from_pem_however_it_was_saved() {
    let key = SigningKey::generate().unwrap();
    let saved = |pem: String| format!("\u{FEFF}{}", pem.replace('\n', "\r\n"));
    let again = SigningKey::from_pem(saved(key.to_pem())).unwrap();
    let public = VerifyingKey::from_pem(saved(key.public_pem())).unwrap();
    assert_eq!(public.verify(&token(&again, "ada"), "eu-1").unwrap(), "ada");

    let pair = rcgen::KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap();
    let claims = json!({ "sub": "ada", "aud": "eu-1", "exp": u32::MAX });
    let private = EncodingKey::from_ed_der(pair.serialized_der());
    let token = jsonwebtoken::encode(&Header::new(Algorithm::EdDSA), &claims, &private).unwrap();
    let public = VerifyingKey::from_pem(pair.public_key_pem()).unwrap();
    assert_eq!(public.verify(&token, "eu-1").unwrap(), "ada");

    let error = VerifyingKey::from_pem(key.to_pem()).unwrap_err();
    assert!(error.to_string().contains("expected a public key"));
    let other_curve = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P384_SHA384).unwrap();
    assert!(VerifyingKey::from_pem(other_curve.public_key_pem()).is_err());
    assert!(SigningKey::from_pem(key.public_pem()).is_err());
    assert!(VerifyingKey::from_secret(b"short").is_err());
}

#[test]
fn a_server_can_require_an_id_or_a_token() {
    let (key, admission) = checking();
    let sim = &mut serve(admission.clone().require(Requirement::Claimed));
    assert_eq!(apply(sim, Config::default()), Err(Denial::IdRequired));
    assert_eq!(apply(sim, claim("ada")), unverified("ada"));

    sim.server
        .set_admission(admission.require(Requirement::Verified));
    assert_eq!(apply(sim, claim("bob")), Err(Denial::TokenRequired));
    assert_eq!(apply(sim, bearing(token(&key, "bob"))), verified("bob"));
    assert_eq!(sim.clients[1].status(), Status::Joined);
}

#[test]
fn an_unfit_id_is_refused() {
    let sim = &mut serve(Admission::default());
    for id in ["", "a\u{1b}[2J", &"x".repeat(257)] {
        assert_eq!(apply(sim, claim(id)), Err(Denial::BadId));
    }
}

#[test]
fn the_deny_list_outranks_the_allow_list() {
    let sim = &mut serve(Admission::default().allow(["ada", "eve"]).deny(["eve"]));
    assert_eq!(apply(sim, claim("ada")), unverified("ada"));
    assert_eq!(apply(sim, claim("eve")), Err(Denial::Banned));
    assert_eq!(apply(sim, claim("bob")), Err(Denial::NotListed));
    assert_eq!(apply(sim, Config::default()), Err(Denial::NotListed));
}

#[test]
fn where_tokens_are_checked_a_claim_does_not_pass_the_allow_list() {
    let (key, admission) = checking();
    let sim = &mut serve(admission.allow(["ada"]));
    assert_eq!(apply(sim, claim("ada")), Err(Denial::NotListed));
    assert_eq!(apply(sim, bearing(token(&key, "ada"))), verified("ada"));
}

#[test]
fn a_banned_player_cannot_leave_their_token_out_unless_guests_are_asked_for() {
    let (key, admission) = checking();
    let admission = admission.deny(["eve"]);
    let sim = &mut serve(admission.clone());
    assert_eq!(apply(sim, bearing(token(&key, "eve"))), Err(Denial::Banned));
    assert_eq!(apply(sim, Config::default()), Err(Denial::TokenRequired));
    assert_eq!(apply(sim, claim("evelyn")), Err(Denial::TokenRequired));
    assert_eq!(apply(sim, bearing(token(&key, "ada"))), verified("ada"));

    let sim = &mut serve(admission.require(Requirement::Anyone));
    assert_eq!(apply(sim, Config::default()), Ok(Identity::Anonymous));
}

#[test]
fn a_hook_decides_by_the_world_and_its_words_are_shown() {
    let words = "already playing; ".repeat(100);
    let refusal = words.clone();
    let sim = &mut serve(Admission::default().decide(move |applicant| {
        let world = applicant.world;
        let is_twin = |peer| world.identity(peer) == Some(applicant.identity);
        if world.peers().into_iter().any(is_twin) && applicant.token != Some("again") {
            return Err(refusal.clone());
        }
        Ok(())
    }));
    assert_eq!(apply(sim, claim("ada")), unverified("ada"));
    let denial = apply(sim, claim("ada")).unwrap_err();
    assert_eq!(Reason::Denied(denial).to_string(), words);
    assert_eq!(apply(sim, claim("ada").token("again")), unverified("ada"));
}

#[test]
fn a_host_does_not_refuse_its_own_player() {
    let admission = Admission::default().require(Requirement::Verified);
    let mut sim = Sim::hosted(Camp::default(), claim("ada").admission(admission));
    sim.run_until(|sim| sim.server.status() == Status::Joined);
    assert_eq!(
        server_notes(&mut sim.server),
        [r#"joined Unverified("ada")"#]
    );
}

#[test]
fn secrets_stay_out_of_debug_output() {
    let printed = format!("{:?}", bearing("hunter2").relay_key("hunter3"));
    assert!(!printed.contains("hunter"), "{printed}");
}

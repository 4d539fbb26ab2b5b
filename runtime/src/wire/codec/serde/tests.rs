use std::collections::BTreeMap;

use proptest::{collection::vec, prelude::*};
use serde::{Deserialize, Serialize};

use super::*;
use crate::wire::testing::{finite, limited, pack, seeded, through, verdict};

#[derive(Serialize, Deserialize, Clone, PartialEq, Debug)]
enum Json {
    Null,
    Number(f64),
    Text { text: String, bold: Option<bool> },
    Pair(u8, char),
    List(Vec<Json>),
    Object(BTreeMap<String, Json>),
}

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct Chain {
    next: Option<Box<Chain>>,
}

fn document() -> Json {
    let text = Json::Text {
        text: "hello".into(),
        bold: Some(true),
    };
    let list = Json::List(vec![
        Json::Null,
        Json::Number(0.5),
        Json::Pair(1, 'é'),
        text,
    ]);
    Json::Object(BTreeMap::from([("list".into(), list)]))
}

fn receive<T: Serialize + DeserializeOwned>(bytes: &[u8], rules: Rules) -> Result<T, Malformed> {
    let mut packer = Packer::default();
    packer.bytes(bytes);
    Serde.unpack(&mut Unpacker::new(packer.words(), rules))
}

fn reason<T: Serialize + DeserializeOwned>(value: T) -> String {
    match verdict(&Serde, &value, Rules::default()) {
        Err(Violation::Unserializable(reason)) => reason,
        other => panic!("{other:?}"),
    }
}

#[test]
fn serde_types_round_trip() {
    assert_eq!(through(&Serde, &document()), document());
}

#[test]
fn non_finite_numbers_are_flagged_and_rejected() {
    let value = vec![Json::Number(f64::NAN)];
    assert!(pack(&Serde, &value, Rules::default()).1.non_finite);
    let bytes = bitcode::serialize(&value).unwrap();
    assert!(receive::<Vec<Json>>(&bytes, Rules::default()).is_ok());
    assert_eq!(
        receive::<Vec<Json>>(&bytes, finite()),
        Err(Malformed::NON_FINITE)
    );
}

#[test]
fn both_ends_stop_at_the_same_depth() {
    for (links, fits) in [(16, true), (17, false)] {
        let link = |chain, _| Chain {
            next: Some(Box::new(chain)),
        };
        let chain = (0..links).fold(Chain { next: None }, link);
        let bytes = bitcode::serialize(&chain).unwrap();
        let refusal = verdict(&Serde, &chain, Rules::default()).err();
        assert_eq!(refusal, (!fits).then_some(Violation::TooDeep));
        assert_eq!(receive::<Chain>(&bytes, Rules::default()).is_ok(), fits);
    }
    let endless = receive::<Chain>(&[1; 60_000], limited(65_536, u32::MAX));
    assert_eq!(endless.err(), Some(Malformed::TOO_DEEP));
}

#[test]
fn both_ends_refuse_what_expands_too_far() {
    type Sparse = Vec<Option<[[u64; 32]; 8]>>;
    let (value, rules): (Sparse, _) = (vec![None; 2000], limited(4096, 16));
    let refusal = verdict(&Serde, &value, rules);
    assert!(matches!(refusal, Err(Violation::TooLarge { .. })));
    let bytes = bitcode::serialize(&value).unwrap();
    assert_eq!(receive::<Sparse>(&bytes, rules), Err(Malformed::TOO_LARGE));

    let bytes = bitcode::serialize(&vec![vec![(); 60_000]; 100]).unwrap();
    assert_eq!(
        receive::<Vec<Vec<()>>>(&bytes, rules),
        Err(Malformed::TOO_LARGE)
    );
}

#[test]
fn what_bitcode_cannot_carry_is_refused_with_its_cause() {
    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Number(u8),
        Text(String),
    }
    #[derive(Serialize, Deserialize, Default)]
    struct Sparse {
        #[serde(skip_serializing_if = "Option::is_none")]
        note: Option<u8>,
    }
    #[derive(Serialize, Deserialize, Default)]
    struct Flat {
        #[serde(flatten)]
        rest: BTreeMap<String, u8>,
    }

    assert!(reason(vec![Untagged::Number(1), Untagged::Text("a".into())]).contains("untagged"));
    assert!(reason(Untagged::Number(1)).contains("cannot read it back"));
    assert!(reason(Sparse::default()).contains("`note`"));
    assert!(reason(Flat::default()).contains("flatten"));
}

proptest! {
    #![proptest_config(seeded())]

    // These call the guard itself, so that `contain_panic` cannot hide anything.
    #[test]
    fn any_bytes_are_safe(bytes in vec(prop_oneof![0..8_u8, any::<u8>()], 0..60)) {
        _ = guard::deserialize::<Vec<Json>>(&bytes, finite());
    }

    #[test]
    fn damaged_names_are_safe(place: prop::sample::Index, byte: u8) {
        let mut bytes = to_bytes(&document(), ValueLimits::default()).unwrap();
        prop_assert_eq!(guard::deserialize::<Json>(&bytes, finite()).unwrap().0, document());
        *place.get_mut(&mut bytes) = byte;
        _ = guard::deserialize::<Json>(&bytes, finite());
    }

    #[test]
    fn damaged_values_are_safe(place: prop::sample::Index, byte: u8) {
        let mut bytes = bitcode::serialize(&document()).unwrap();
        *place.get_mut(&mut bytes) = byte;
        _ = guard::deserialize::<Json>(&bytes, finite());
    }
}

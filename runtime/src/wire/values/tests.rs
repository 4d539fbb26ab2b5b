use std::{
    collections::{BTreeMap, HashMap, HashSet},
    time::Duration,
};

use glam::{Affine3A, DVec2, I8Vec4, Mat4, Quat, UVec3, Vec3, Vec3A};
use proptest::{
    collection::{btree_set, hash_map, vec, vec_deque},
    prelude::*,
};

use crate::{
    Button, Wire,
    wire::{Malformed, Rules, Violation, codec::Plain, testing::*},
};

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn integers_of_every_magnitude_round_trip(value: i128, shift in 0..128) {
        let v = value >> shift;
        round_trip((v as u8, v as u16, v as u32, v as u64, v as u128, v as usize));
        round_trip((v as i8, v as i16, v as i32, v as i64, v, v as isize));
    }

    #[test]
    fn every_float_keeps_its_bits(pattern: u64, shift in 0..64) {
        let bits = pattern >> shift;
        for single in [f32::from_bits(bits as u32), -f32::from_bits(bits as u32), bits as f32] {
            prop_assert_eq!(through(&Plain, &single).to_bits(), single.to_bits());
        }
        for double in [f64::from_bits(bits), -f64::from_bits(bits), bits as f64] {
            prop_assert_eq!(through(&Plain, &double).to_bits(), double.to_bits());
        }
        let word = [bits as u32];
        prop_assert_eq!(words(&unpack::<f32>(&word, Rules::default()).unwrap()), word);
    }

    #[test]
    fn collections_round_trip(
        list in vec(any::<Option<(char, bool)>>(), 0..8),
        queue in vec_deque(any::<[i16; 2]>(), 0..8),
        map in hash_map("[aé€]{0,4}", any::<u8>(), 0..8),
        set in btree_set(any::<i64>(), 0..8),
    ) {
        round_trip((list, queue, map, Box::new(set)));
    }
}

#[test]
fn maths_types_and_time_round_trip() {
    let turn = Quat::from_rotation_y(0.3);
    round_trip((
        Vec3::ONE,
        Vec3A::X,
        DVec2::splat(0.1),
        I8Vec4::MIN,
        UVec3::MAX,
        turn,
    ));
    round_trip((Mat4::from_quat(turn), Affine3A::from_quat(turn)));
    round_trip((
        Duration::MAX,
        Button::tapped(),
        Button::from(true),
        (),
        vec![(); 3],
    ));
}

#[test]
fn words_suit_subtraction() {
    let empty = (
        0_u64,
        0.0_f32,
        false,
        None::<u8>,
        String::new(),
        Vec::<u8>::new(),
    );
    assert_eq!(words(&empty), [0; 7]);
    let signed = words(&(-1_i8, -3.0_f32, 8_388_607.0_f32, -2.0_f64));
    assert_eq!(signed, [-1, -3, 8_388_607, -2, -1].map(|word| word as u32));
    assert_eq!(words(&0.1_f32.next_up())[0], words(&0.1_f32)[0] + 1);
    assert_eq!(words(&(-0.1_f32).next_up())[0], words(&-0.1_f32)[0] + 1);
    assert_eq!(words(&-0.0_f32), [1 << 31]);
}

#[test]
fn equal_maps_give_equal_words() {
    let entries = || (-50..50).map(|key: i32| (key, key.to_string()));
    let sorted = words(&entries().collect::<BTreeMap<_, _>>());
    assert_eq!(words(&entries().rev().collect::<HashMap<_, _>>()), sorted);
    assert_eq!(words(&HashSet::from([3_u8, 1, 2])), [3, 1, 2, 3]);
}

#[test]
fn keys_that_pack_alike_are_sent_once() {
    #[derive(Wire, PartialEq, Eq, Hash)]
    struct Key(u8, #[wire(skip)] u8);
    let map = HashMap::from([(Key(1, 0), 9_u8), (Key(1, 1), 8)]);
    assert_eq!(words(&map), [1, 1, 8]);
}

#[test]
fn small_values_are_cheap() {
    assert_eq!(round_trip(true), 1);
    assert_eq!(round_trip(200_u8), 8);
    assert_eq!([3, 100, u16::MAX].map(round_trip), [5, 11, 17]);
    assert_eq!([7, 1000, u32::MAX].map(round_trip), [6, 19, 33]);
    assert_eq!([15, u64::MAX].map(round_trip), [7, 65]);
    assert_eq!([0.0, 100.0, 0.1_f32].map(round_trip), [6, 11, 33]);
    assert_eq!(["", "hello"].map(String::from).map(round_trip), [3, 45]);
}

#[test]
fn words_that_are_no_value_are_errors() {
    let rules = Rules::default();
    assert!(unpack::<bool>(&[2], rules).is_err());
    assert!(unpack::<u8>(&[256], rules).is_err());
    assert!(unpack::<i8>(&[128], rules).is_err());
    assert!(unpack::<u64>(&[1], rules).is_err());
    assert!(unpack::<Button>(&[4], rules).is_err());
    assert!(unpack::<char>(&[0xd800], rules).is_err());
    assert!(unpack::<String>(&[1, 0xff], rules).is_err());
    assert!(unpack::<String>(&[1, 0x141], rules).is_err());
    assert!(unpack::<Option<u8>>(&[2, 0], rules).is_err());
    assert!(unpack::<Duration>(&[!0, !0, 1_000_000_000], rules).is_err());
    assert!(unpack::<Vec<()>>(&[u32::MAX], rules).is_err());
    assert_eq!(unpack::<u8>(&[1, 999], rules), Ok(1));
}

#[test]
fn the_finite_rule_holds_at_both_ends() {
    for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        let (single, double) = (vec![Vec3::splat(bad as f32)], Some(bad));
        assert_eq!(
            verdict(&Plain, &single, finite()),
            Err(Violation::NonFinite)
        );
        assert_eq!(
            verdict(&Plain, &double, finite()),
            Err(Violation::NonFinite)
        );
        let unpacked = unpack::<Vec<Vec3>>(&words(&single), finite());
        assert_eq!(unpacked, Err(Malformed::NON_FINITE));
    }
    assert!(verdict(&Plain, &(f32::MAX, f64::MIN, -0.0_f32), finite()).is_ok());
}

#[test]
fn a_few_bits_cannot_claim_much_memory() {
    type Sparse = Vec<Option<[u8; 4096]>>;
    let rules = limited(4096, 16);
    let verdict = verdict::<Sparse>(&Plain, &vec![None; 1000], rules);
    assert_eq!(verdict, Err(Violation::TooLarge { bytes: 4_097_000 }));
    let claim = [vec![1000], vec![0; 1000]].concat();
    assert_eq!(unpack::<Sparse>(&claim, rules), Err(Malformed::TOO_LARGE));
}

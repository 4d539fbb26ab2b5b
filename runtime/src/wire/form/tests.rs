use std::collections::{BTreeMap, BTreeSet, VecDeque};

use fastrand::Rng;
use proptest::{
    collection::{btree_map, btree_set, vec},
    prelude::*,
};

use crate::{
    Button, Wire,
    wire::{BitWriter, Malformed, Rules, Violation, codec::Plain, testing::*},
};

/// Holds every kind of node.
#[derive(Wire, Clone, PartialEq, Debug)]
enum Value {
    Nothing,
    Numbers(bool, i16, u64, f32, Button),
    Text(String),
    Units(Vec<()>, [(); 3]),
    Set(BTreeSet<u8>),
    Array([Option<u8>; 6]),
    List(Vec<Value>),
    Map(BTreeMap<u8, Value>),
}

/// Values from small alphabets, so that any two have parts in common.
fn values() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Nothing),
        (any::<bool>(), 300..303_i16, 0..3_u64)
            .prop_map(|(a, b, c)| { Value::Numbers(a, b, c << 31, f32::from(b) / 3.0, a.into()) }),
        "[ab]{0,40}".prop_map(Value::Text),
        (0..40_usize).prop_map(|count| Value::Units(vec![(); count], [(); 3])),
        btree_set(0..12_u8, 0..10).prop_map(Value::Set),
        prop::array::uniform6(prop::option::of(0..2_u8)).prop_map(Value::Array),
    ];
    leaf.prop_recursive(3, 30, 6, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..8).prop_map(Value::List),
            btree_map(0..4_u8, inner, 0..4).prop_map(Value::Map),
        ]
    })
}

fn edited<T: Clone>(list: &[T], edits: &[(usize, u8, T)]) -> Vec<T> {
    let mut list = list.to_vec();
    for (place, action, element) in edits.iter().cloned() {
        let place = place % (list.len() + 1);
        match action % 3 {
            0 if place < list.len() => list[place] = element,
            1 if place < list.len() => _ = list.remove(place),
            _ => list.insert(place, element),
        }
    }
    list
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_value_arrives_against_any_base(
        old in vec(values(), 0..12),
        edits in vec((any::<usize>(), any::<u8>(), values()), 0..8),
    ) {
        let new = edited(&old, &edits);
        diff_bits(&old, &new);
        diff_bits(&new, &old);
        prop_assert_eq!(diff_bits(&new, &new), 1);
        for (a, b) in old.iter().flat_map(|a| new.iter().map(move |b| (a, b))) {
            diff_bits(a, b);
        }
        round_trip(new);
    }

    #[test]
    fn damaged_bits_are_safe(
        old in vec(values(), 0..6),
        edits in vec((any::<usize>(), any::<u8>(), values()), 1..3),
    ) {
        let (form, rules) = (form::<Vec<Value>>(), limited(300, 6));
        let (new, old) = (words(&edited(&old, &edits)), words(&old));
        for base in [None, Some(old.as_slice())] {
            let intact = write(&form, &new, base).finish().to_vec();
            for bit in 0..(intact.len() * 8).min(200) {
                let mut bytes = intact.clone();
                bytes[bit / 8] ^= 1 << (bit % 8);
                bytes.extend_from_slice(&intact);
                if let Ok(words) = read(&form, &bytes, base, rules) {
                    prop_assert!(form.check(&words, rules).is_ok());
                    _ = unpack::<Vec<Value>>(&words, rules);
                }
            }
        }
    }

    #[test]
    fn any_words_and_bytes_are_safe(
        words in vec(prop_oneof![4 => 0..8_u32, 1 => any::<u32>()], 0..30),
        bytes in vec(any::<u8>(), 0..60),
    ) {
        let form = form::<Value>();
        _ = unpack::<Value>(&words, finite());
        _ = read(&form, &bytes, Some(&words), finite());
        if form.check(&words, finite()).is_ok() {
            form.buttons(&words, &mut Vec::new());
            let arrived = read(&form, write(&form, &words, None).finish(), None, finite());
            prop_assert!(words.starts_with(&arrived.unwrap()));
        }
    }

    #[test]
    fn scattered_edits_cost_about_their_elements(
        seed: u64,
        alphabet in prop_oneof![Just(2_u8), Just(26), Just(255)],
        edits in vec((any::<usize>(), any::<u8>(), 0..2_u8), 1..6),
    ) {
        let mut rng = Rng::with_seed(seed);
        let old: Vec<_> = (0..3000).map(|_| rng.u8(..alphabet)).collect();
        let bits = diff_bits(&old, &edited(&old, &edits));
        let allowance = if alphabet == 2 { 150 } else { 50 };
        prop_assert!(bits <= 8 + allowance * edits.len(), "{bits} bits");
    }
}

fn random_words(count: usize) -> Vec<u32> {
    let mut rng = Rng::with_seed(count as u64);
    (0..count).map(|_| rng.u32(1 << 24..)).collect()
}

#[test]
fn one_edit_anywhere_costs_one_element() {
    let old = random_words(1000);
    for place in [0, 500, 999, 1000] {
        for action in 0..3 {
            let new = edited(&old, &[(place, action, u32::MAX)]);
            assert!(diff_bits(&old, &new) <= 33 + 27);
        }
    }
    let text = "the quick brown fox jumps over the lazy dog. ".repeat(20);
    assert!(diff_bits(&text, &format!("{text}!")) <= 8 + 27);
    assert!(diff_bits(&text, &format!("Oh, {}!", text.replacen("lazy", "old", 1))) <= 140);
}

#[test]
fn a_queue_sends_what_was_pushed() {
    let stream = random_words(6000);
    for (length, moved) in [(2, 1), (8, 1), (100, 3), (5000, 700)] {
        let window = |start: usize| VecDeque::from(stream[start..start + length].to_vec());
        assert!(diff_bits(&window(0), &window(moved)) <= 33 * moved + 80);
    }
    let array = |start: usize| <[u32; 50]>::try_from(&stream[start..start + 50]).unwrap();
    assert!(diff_bits(&array(0), &array(1)) <= 33 + 30);
}

#[test]
fn sparse_grids_send_changed_cells() {
    let mut old = vec![0_u8; 10_000];
    old.iter_mut().step_by(97).for_each(|cell| *cell = 1);
    let new = edited(
        &old,
        &[(10, 0, 5), (4000, 0, 1), (97 * 50, 0, 0), (9990, 0, 2)],
    );
    assert!(diff_bits(&old, &new) <= 4 * 36);
}

#[test]
fn maps_send_changed_entries_recursively() {
    let old: BTreeMap<u16, Vec<u32>> = (0..200).map(|key| (key * 2, random_words(20))).collect();
    let mut new = old.clone();
    new.remove(&10);
    new.insert(101, Vec::new());
    new.get_mut(&300).unwrap()[7] += 1;
    assert!(diff_bits(&old, &new) <= 90);
    let set = |range: std::ops::Range<u32>| range.collect::<BTreeSet<_>>();
    assert!(diff_bits(&set(0..500), &set(1..501)) <= 55);
}

#[test]
fn a_long_list_that_is_all_edits_costs_no_more_than_its_plain_form() {
    let mut rng = Rng::with_seed(1);
    let mut noise = || -> Vec<bool> { (0..200_000).map(|_| rng.bool()).collect() };
    assert!(diff_bits(&noise(), &noise()) < 200_100);
}

#[test]
fn a_base_may_be_padded_or_no_value_at_all() {
    let form = form::<Option<u16>>();
    assert_eq!(write(&form, &[0, 0], Some(&[0, 9])).len(), 1);
    for base in [&[][..], &[0, 0], &[7, 7]] {
        let mut writer = write(&form, &[1, 500], Some(base));
        let arrived = read(&form, writer.finish(), Some(base), Rules::default());
        assert_eq!(arrived, Ok(vec![1, 500]));
    }
}

#[test]
fn the_size_limit_holds_at_both_ends_and_through_diffs() {
    let (form, rules) = (form::<Vec<u8>>(), limited(100, 16));
    let (fits, over) = (vec![1_u8; 98], vec![1_u8; 99]);
    assert_eq!(verdict(&Plain, &fits, rules), Ok(98 * 8 + 11));
    assert_eq!(
        verdict(&Plain, &over, rules),
        Err(Violation::TooLarge { bytes: 101 })
    );
    for base in [None, Some(words(&fits).as_slice())] {
        let mut writer = write(&form, &words(&over), base);
        assert_eq!(
            read(&form, writer.finish(), base, rules),
            Err(Malformed::TOO_LARGE)
        );
    }
}

#[test]
fn empty_elements_count_towards_the_size() {
    assert!(verdict(&Plain, &vec![(); 1000], limited(100, 16)).is_err());
    let mut writer = BitWriter::default();
    writer.golomb(u32::MAX.into(), 2);
    let read = read(&form::<Vec<()>>(), writer.finish(), None, Rules::default());
    assert_eq!(read, Err(Malformed::TOO_LARGE));
}

#[test]
fn options_boxes_strings_and_vectors_add_no_depth() {
    let value = vec![([Some(Box::new(glam::Vec2::ONE))], String::new())];
    assert!(verdict(&Plain, &value, limited(100, 3)).is_ok());
    assert_eq!(
        verdict(&Plain, &value, limited(100, 2)),
        Err(Violation::TooDeep)
    );
}

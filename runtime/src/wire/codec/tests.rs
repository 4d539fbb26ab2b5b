use std::{
    f32::consts::{FRAC_PI_2, PI, TAU},
    fmt::Debug,
    panic::catch_unwind,
};

use glam::{DVec2, Quat, Vec3, Vec4};
use proptest::{prelude::*, test_runner::Config};

use super::*;
use crate::wire::{
    PackFlags, Rules,
    testing::{pack, seeded, through, verdict},
};

fn packed<T>(codec: &impl Codec<T>, value: T) -> (Vec<u32>, PackFlags) {
    pack(codec, &value, Rules::default())
}

fn bits<T>(codec: &impl Codec<T>, value: T) -> usize {
    verdict(codec, &value, Rules::default()).unwrap()
}

/// What arrives, which must then pass through again unchanged and unflagged.
fn settled<T: PartialEq + Debug + Copy>(codec: &impl Codec<T>, value: T) -> T {
    let once = through(codec, &value);
    assert_eq!(through(codec, &once), once, "from {value:?}");
    assert_eq!(packed(codec, once).1, PackFlags::default());
    once
}

/// Lopsided ranges of many sizes, on either side of zero or across it.
fn ranges() -> impl Strategy<Value = (f64, f64)> {
    let end = || (-1.0..1.0_f64, -3..6).prop_map(|(digits, power)| digits * 10_f64.powi(power));
    (end(), prop_oneof![4 => end(), 1 => Just(0.0)])
        .prop_map(|(a, b): (f64, f64)| (a.min(b), a.max(b)))
}

fn check_range(codec: Ranged, min: f64, max: f64, share: f64) {
    let Shape::Ranged(grid) = Codec::<f32>::shape(&codec, &mut Types::default()) else {
        panic!("a range has a ranged shape");
    };
    for exact in [min, max, 0.0_f64.clamp(min, max)] {
        assert_eq!(settled(&codec, exact), exact);
        assert_eq!(settled(&codec, exact as f32), exact as f32);
    }
    assert_eq!(packed(&codec, 0.0_f32).0, [0]);
    let value = min + (max - min) * share;
    assert!((settled(&codec, value) - value).abs() <= grid.step() * 0.501);
    for near in [value, min + grid.step() * share, max - grid.step() * share] {
        settled(&codec, near as f32);
    }
    if min.ceil() <= max.floor() {
        for end in [min.ceil(), max.floor()] {
            assert_eq!(settled(&codec, end as i32), end as i32);
        }
        settled(&codec, value as i32);
    }
}

proptest! {
    #![proptest_config(Config { cases: 3000, ..seeded() })]

    #[test]
    fn ranges_in_bits_hold_zero_and_their_ends((min, max) in ranges(), width in 2..=32_u32, share in 0.0..1.0) {
        let codec = Ranged::with_bits(min, max, width);
        prop_assert_eq!(bits(&codec, 0.0_f32), width as usize);
        check_range(codec, min, max, share);
    }

    #[test]
    fn ranges_in_steps_hold_zero_and_their_ends((min, max) in ranges(), power in -1.0..31.9, share in 0.0..1.0) {
        let step = (max - min) / 2_f64.powf(power);
        check_range(Ranged::with_step(min, max, step), min, max, share);
    }

    #[test]
    fn angles_wrap_and_settle(radians in -20.0..20.0_f32, width in 2..=32_u32, ulps in -3..=3_i32) {
        let codec = Angle::with_bits(width);
        let edge = f32::from_bits(PI.to_bits().wrapping_add_signed(ulps));
        for value in [radians, edge, -edge, 3.0 * edge] {
            let arrived = settled(&codec, value);
            prop_assert!((-PI..PI).contains(&arrived));
            let error = (arrived - value + PI).rem_euclid(TAU) - PI;
            prop_assert!(error.abs() <= PI / 2_f32.powi(width as i32) + 1e-5);
            settled(&codec, f64::from(value));
        }
    }

    #[test]
    fn rotations_settle_even_when_components_tie(
        parts in [-1.0..1.0_f32, -1.0..1.0, -1.0..1.0, -1.0..1.0],
        blur in prop_oneof![Just(0.0), Just(1e-7), Just(1e-3), Just(1.0_f32)],
        width in 2..=24_u32,
    ) {
        let parts = Vec4::from_array(parts);
        let Some(unit) = (parts.round() + parts * blur).try_normalize() else { return Ok(()) };
        let codec = Rotation::with_bits(width);
        let arrived = Vec4::from(settled(&codec, Quat::from_vec4(unit)));
        prop_assert!((arrived.length() - 1.0).abs() < 1e-6);
        let error = arrived.distance(unit).min(arrived.distance(-unit));
        prop_assert!(error <= 8.0 / 2_f32.powi(width as i32), "{error}");
    }

    #[test]
    fn any_words_unpack_safely(words: [i32; 4], shift in 0..32) {
        let words = words.map(|word| (word >> shift) as u32);
        let unpacker = || Unpacker::new(&words, Rules::default());
        let rotation = Rotation::with_bits(24).unpack(&mut unpacker());
        prop_assert!(rotation.is_err() || rotation.is_ok_and(Quat::is_normalized));
        let ranged = Ranged::whole(-5.0, 900.0).unpack(&mut unpacker());
        prop_assert!((-5..=900_i16).contains(&ranged.unwrap_or(0)));
        let angle = Angle::with_bits(9).unpack(&mut unpacker());
        prop_assert!((-PI..PI).contains(&angle.unwrap_or(0.0)));
    }
}

#[test]
fn bad_values_are_replaced_and_flagged() {
    /// The first word, and whether the value was clamped and was not finite.
    fn flagged<T>(codec: &impl Codec<T>, value: T) -> (i32, bool, bool) {
        let (words, flags) = packed(codec, value);
        (words[0] as i32, flags.clamped, flags.non_finite)
    }
    let range = Ranged::with_step(-1.0, 0.1, 0.1);
    assert_eq!(flagged(&range, 0.1_f32), (1, false, false));
    assert_eq!(flagged(&range, -7.0), (-10, true, false));
    assert_eq!(flagged(&range, f32::NAN), (0, false, true));
    assert_eq!(flagged(&range, f32::INFINITY), (1, true, true));
    assert_eq!(
        flagged(&Ranged::whole(0.0, 9.0), u64::MAX),
        (9, true, false)
    );
    let angle = Angle::with_bits(8);
    assert_eq!(flagged(&angle, f32::NEG_INFINITY), (0, false, true));
    assert_eq!(flagged(&angle, f32::NAN), (0, false, true));
    assert_eq!(flagged(&angle, f64::MAX), (0, false, false));
    let rotation = Rotation::with_bits(8);
    assert_eq!(flagged(&rotation, Quat::NAN), (0, false, true));
    assert_eq!(flagged(&rotation, Quat::IDENTITY * 0.0), (0, true, false));
}

#[test]
fn familiar_angles_and_rotations_are_exact() {
    for width in [2, 10, 24] {
        for radians in [0.0, FRAC_PI_2, -FRAC_PI_2, -PI] {
            assert_eq!(through(&Angle::with_bits(width), &radians), radians);
        }
        let codec = Rotation::with_bits(width);
        assert_eq!(packed(&codec, Quat::IDENTITY * -3.0).0, [0; 4]);
        assert_eq!(through(&codec, &Quat::IDENTITY), Quat::IDENTITY);
        assert_eq!(bits(&codec, Quat::IDENTITY), 2 + 3 * width as usize);
    }
    assert_eq!(packed(&Angle::with_bits(8), -FRAC_PI_2).0, [-64_i32 as u32]);
}

#[test]
fn codecs_reach_through_vectors_and_containers() {
    const RANGE: Ranged = Ranged::with_step(-512.0, 512.0, 0.005);
    const POSITION: Vector<3> = Vector::new(RANGE);
    let path = vec![Some([Vec3::splat(512.0), Vec3::ZERO]), None];
    assert_eq!(through(&POSITION, &path), path);
    assert_eq!(bits(&POSITION, [0.0_f32; 3]), 54);
    assert_eq!(through(&RANGE, &DVec2::splat(-512.0)), DVec2::splat(-512.0));
    let whole_word = Ranged::whole(0.0, u32::MAX.into());
    assert_eq!(
        through(&whole_word, &[0, 1 << 31, u32::MAX]),
        [0, 1 << 31, u32::MAX]
    );
}

#[test]
fn bad_parameters_panic() {
    let mistakes: [fn(); 8] = [
        || _ = Ranged::whole(1.0, 1.0),
        || _ = Ranged::whole(0.0, f64::NAN),
        || _ = Ranged::whole(0.0, 4_294_967_296.0),
        || _ = Ranged::with_step(0.0, 1.0, 0.0),
        || _ = Ranged::with_bits(-1.0, 1.0, 1),
        || _ = Ranged::with_bits(0.0, 1.0, 33),
        || _ = Angle::with_bits(1),
        || _ = Rotation::with_bits(25),
    ];
    assert!(mistakes.into_iter().all(|it| catch_unwind(it).is_err()));
}

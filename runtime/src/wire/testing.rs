//! Round trips that the tests of this layer share.

use std::fmt::Debug;

use proptest::test_runner::{Config, RngSeed};
use tickwire_schema::Types;

use super::{
    BitReader, BitWriter, Codec, Form, Malformed, PackFlags, Packer, Rules, Unpacker, ValueLimits,
    Violation, Wire, codec::Plain,
};

/// The same cases on every run.
pub fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

pub fn limited(bytes: usize, depth: u32) -> Rules {
    Rules {
        limits: ValueLimits { bytes, depth },
        finite: false,
    }
}

pub fn finite() -> Rules {
    Rules {
        finite: true,
        ..Rules::default()
    }
}

pub fn form_of<T>(codec: &impl Codec<T>) -> Form {
    let mut types = Types::default();
    Form::new(&codec.shape(&mut types), &types)
}

pub fn form<T: Wire>() -> Form {
    form_of::<T>(&Plain)
}

pub fn pack<T>(codec: &impl Codec<T>, value: &T, rules: Rules) -> (Vec<u32>, PackFlags) {
    let mut packer = Packer::new(rules.limits);
    codec.pack(value, &mut packer);
    (packer.words().to_vec(), packer.take_flags())
}

pub fn words<T: Wire>(value: &T) -> Vec<u32> {
    pack(&Plain, value, Rules::default()).0
}

pub fn unpack<T: Wire>(words: &[u32], rules: Rules) -> Result<T, Malformed> {
    T::unpack(&mut Unpacker::new(words, rules))
}

/// What a sender makes of a value: its size in bits, or why it is refused.
pub fn verdict<T>(codec: &impl Codec<T>, value: &T, rules: Rules) -> Result<usize, Violation> {
    let (words, flags) = pack(codec, value, rules);
    match flags.refused {
        Some(violation) => Err(violation),
        None => form_of(codec).check(&words, rules),
    }
}

pub fn write(form: &Form, words: &[u32], base: Option<&[u32]>) -> BitWriter {
    let mut writer = BitWriter::default();
    form.write(words, base, &mut writer);
    writer
}

pub fn read(
    form: &Form,
    bytes: &[u8],
    base: Option<&[u32]>,
    rules: Rules,
) -> Result<Vec<u32>, Malformed> {
    let mut out = Vec::new();
    form.read(base, &mut BitReader::new(bytes), rules, &mut out)?;
    Ok(out)
}

/// Checks that the words survive being coded, and gives the bits that they took.
fn transmit(form: &Form, words: &[u32], base: Option<&[u32]>) -> usize {
    let plain = form.check(words, Rules::default()).unwrap();
    let mut writer = write(form, words, base);
    let bits = writer.len();
    match base {
        Some(_) => assert!(bits <= plain + 2, "{bits} bits against {plain} plain"),
        None => assert_eq!(bits, plain),
    }
    let mut reader = BitReader::new(writer.finish());
    let mut out = vec![7];
    form.read(base, &mut reader, Rules::default(), &mut out)
        .unwrap();
    reader.finish().unwrap();
    assert_eq!(out[1..], *words);
    bits
}

/// What arrives when `value` is sent through `codec`.
pub fn through<T>(codec: &impl Codec<T>, value: &T) -> T {
    let (words, flags) = pack(codec, value, Rules::default());
    assert_eq!(flags.refused, None);
    transmit(&form_of(codec), &words, None);
    codec
        .unpack(&mut Unpacker::new(&words, Rules::default()))
        .unwrap()
}

/// Checks that a value arrives unchanged, and gives its size in bits.
pub fn round_trip<T: Wire + PartialEq + Debug>(value: T) -> usize {
    assert_eq!(through(&Plain, &value), value);
    verdict(&Plain, &value, Rules::default()).unwrap()
}

/// Checks that `new` arrives when it is coded against `old`, and gives the bits that it took.
pub fn diff_bits<T: Wire>(old: &T, new: &T) -> usize {
    transmit(&form::<T>(), &words(new), Some(&words(old)))
}

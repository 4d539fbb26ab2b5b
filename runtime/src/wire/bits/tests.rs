use proptest::{collection::vec, prelude::*};

use super::*;
use crate::wire::testing::seeded;

/// A value of any magnitude, a width or order, and whether it is written as Exp-Golomb.
fn items() -> impl Strategy<Value = Vec<(u64, u32, bool)>> {
    let value = (prop_oneof![any::<u64>(), Just(u64::MAX)], 0..64).prop_map(|(v, s)| v >> s);
    vec((value, 0..=64_u32, any::<bool>()), 0..20)
}

fn write(items: &[(u64, u32, bool)], writer: &mut BitWriter) {
    for &(value, count, is_golomb) in items {
        let before = writer.len();
        if is_golomb {
            writer.golomb(value, count);
            assert_eq!(writer.len() - before, golomb_len(value, count) as usize);
        } else {
            writer.bits(value, count);
        }
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn everything_written_is_read_back(items in items(), bytes in vec(any::<u8>(), 0..30)) {
        let mut writer = BitWriter::default();
        write(&items, &mut writer);
        writer.bytes(&bytes);
        let mut reader = BitReader::new(writer.finish());
        for (value, count, is_golomb) in items {
            if is_golomb {
                prop_assert_eq!(reader.golomb(count), Ok(value));
            } else {
                prop_assert_eq!(reader.bits(count), Ok(value & mask(count)));
            }
        }
        prop_assert_eq!(reader.bytes(bytes.len()), Ok(bytes));
        prop_assert_eq!(reader.finish(), Ok(()));
    }

    #[test]
    fn truncating_and_appending_equal_writing(a in items(), dropped in items(), b in items()) {
        let [mut joined, mut tail, mut direct] = <[BitWriter; 3]>::default();
        write(&a, &mut joined);
        let kept = joined.len();
        write(&dropped, &mut joined);
        joined.truncate(kept);
        write(&b, &mut tail);
        tail.finish();
        joined.append(&tail);
        write(&[a, b].concat(), &mut direct);
        prop_assert_eq!(joined.len(), direct.len());
        prop_assert_eq!(joined.finish(), direct.finish());
    }

    #[test]
    fn any_bytes_are_safe_to_read(bytes in vec(prop_oneof![any::<u8>(), Just(0)], 0..40), k in 0..=64_u32) {
        let mut reader = BitReader::new(&bytes);
        while reader.golomb(k).is_ok() {}
        prop_assert!(reader.bytes(usize::MAX).is_err());
    }

    #[test]
    fn zigzag_is_reversible(value: i32) {
        prop_assert_eq!(unzigzag(zigzag(value)), value);
    }
}

#[test]
fn bits_fill_bytes_from_the_bottom() {
    let mut writer = BitWriter::default();
    writer.bit(true);
    writer.golomb(4, 0);
    writer.bits(0xff, 3);
    assert_eq!(writer.finish(), [0b1101_1001, 0b1]);
    writer.clear();
    assert!(writer.is_empty() && writer.finish().is_empty());
    assert_eq!([0, -1, 1, i32::MIN].map(zigzag), [0, 1, 2, u32::MAX]);
}

#[test]
fn only_zero_padding_may_be_left() {
    for (bytes, is_clean) in [(&[1][..], true), (&[3], false), (&[1, 0], false)] {
        let mut reader = BitReader::new(bytes);
        assert_eq!(reader.bit(), Ok(true));
        assert_eq!(reader.finish().is_ok(), is_clean);
    }
}

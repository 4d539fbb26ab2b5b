//! Maps and sets, whose entries are sorted by the words of their keys.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    hash::{BuildHasher, Hash},
};

use tickwire_schema::{Shape, Types};

use super::unpack_list;
use crate::wire::{Malformed, Packer, Unpacker, Wire};

/// Where an entry's words are, counted from the start of the first entry.
pub struct Entry {
    pub start: usize,
    pub key_end: usize,
    pub end: usize,
}

fn pack_entries<'a, K: Wire, V: Wire>(
    entries: impl ExactSizeIterator<Item = (&'a K, &'a V)>,
    packer: &mut Packer,
) {
    packer.nested(|packer| {
        if !packer.length(entries.len(), size_of::<(K, V)>()) {
            return;
        }
        let first = packer.len();
        let entries = entries.map(|(key, value)| {
            let start = packer.len() - first;
            key.pack(packer);
            let key_end = packer.len() - first;
            value.pack(packer);
            Entry {
                start,
                key_end,
                end: packer.len() - first,
            }
        });
        let entries = entries.collect();
        sort_entries(&mut packer.words, first, entries);
    });
}

/// Sorts the entries that start at `first`. Of keys that a codec makes equal, one is kept.
pub fn sort_entries(words: &mut Vec<u32>, first: usize, mut entries: Vec<Entry>) {
    let packed = &words[first..];
    if entries.is_sorted_by(|a, b| packed[a.start..a.key_end] < packed[b.start..b.key_end]) {
        return;
    }
    let packed = words.split_off(first);
    // No key's words are a prefix of another's, so this orders by key and then by value.
    entries.sort_unstable_by_key(|entry| &packed[entry.start..entry.end]);
    entries.dedup_by_key(|entry| &packed[entry.start..entry.key_end]);
    words[first - 1] = entries.len() as u32;
    for entry in entries {
        words.extend_from_slice(&packed[entry.start..entry.end]);
    }
}

macro_rules! maps {
    ($([$($generics:tt)*] $map:ty;)*) => {$(
        impl<$($generics)*> Wire for $map {
            fn shape(types: &mut Types) -> Shape {
                Shape::Map(Box::new(K::shape(types)), Box::new(V::shape(types)))
            }

            fn pack(&self, packer: &mut Packer) {
                pack_entries(self.iter(), packer);
            }

            fn unpack(unpacker: &mut Unpacker<'_>) -> Result<Self, Malformed> {
                unpack_list(unpacker, <(K, V)>::unpack)
            }
        }
    )*};
}

maps! {
    [K: Wire + Ord, V: Wire] BTreeMap<K, V>;
    [K: Wire + Eq + Hash, V: Wire, S: BuildHasher + Default + 'static] HashMap<K, V, S>;
}

macro_rules! sets {
    ($([$($generics:tt)*] $set:ty;)*) => {$(
        impl<$($generics)*> Wire for $set {
            fn shape(types: &mut Types) -> Shape {
                Shape::Set(Box::new(K::shape(types)))
            }

            fn pack(&self, packer: &mut Packer) {
                pack_entries(self.iter().map(|key| (key, &())), packer);
            }

            fn unpack(unpacker: &mut Unpacker<'_>) -> Result<Self, Malformed> {
                unpack_list(unpacker, K::unpack)
            }
        }
    )*};
}

sets! {
    [K: Wire + Ord] BTreeSet<K>;
    [K: Wire + Eq + Hash, S: BuildHasher + Default + 'static] HashSet<K, S>;
}

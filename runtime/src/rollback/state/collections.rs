//! Options, boxes, tuples, arrays and the collections that have an order.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    fmt::Debug,
};

use super::{Loader, Outline, Rollback, Saver, bytes::OUT_OF_RANGE};
use crate::{rollback::desync::Differ, wire::Malformed};

impl<T: Rollback> Rollback for Option<T> {
    const IS_FLAT: bool = T::IS_FLAT;

    fn outline(outline: &mut Outline) -> String {
        format!("Option<{}>", T::outline(outline))
    }

    #[inline]
    fn snapshot(&self) -> Self {
        self.as_ref().map(T::snapshot)
    }

    #[inline]
    fn restore(&mut self, from: &Self) {
        match (self, from) {
            (Some(to), Some(from)) => to.restore(from),
            (to, from) => *to = from.snapshot(),
        }
    }

    #[inline]
    fn save(&self, saver: &mut Saver) {
        self.is_some().save(saver);
        self.iter().for_each(|value| value.save(saver));
    }

    fn load(loader: &mut Loader<'_>) -> Result<Self, Malformed> {
        bool::load(loader)?.then(|| T::load(loader)).transpose()
    }

    fn diff(&self, other: &Self, differ: &mut Differ) {
        match (self, other) {
            (Some(own), Some(other)) => own.diff(other, differ),
            (Some(_), None) => differ.report(["Some", "None"]),
            (None, Some(_)) => differ.report(["None", "Some"]),
            (None, None) => {}
        }
    }
}

impl<T: Rollback> Rollback for Box<T> {
    fn outline(outline: &mut Outline) -> String {
        T::outline(outline)
    }

    fn snapshot(&self) -> Self {
        Box::new(T::snapshot(self))
    }

    fn restore(&mut self, from: &Self) {
        T::restore(self, from);
    }

    fn save(&self, saver: &mut Saver) {
        T::save(self, saver);
    }

    fn load(loader: &mut Loader<'_>) -> Result<Self, Malformed> {
        loader.many(1)?.pop().map(Box::new).ok_or(OUT_OF_RANGE)
    }

    fn diff(&self, other: &Self, differ: &mut Differ) {
        T::diff(self, other, differ);
    }
}

fn diff_lists<'a, T: Rollback, I>(own: I, other: I, differ: &mut Differ)
where
    I: ExactSizeIterator<Item = &'a T>,
{
    differ.field("len()", |differ| own.len().diff(&other.len(), differ));
    for (index, (own, other)) in own.zip(other).enumerate() {
        differ.element(&index, |differ| own.diff(other, differ));
    }
}

impl<T: Rollback, const N: usize> Rollback for [T; N] {
    const IS_FLAT: bool = T::IS_FLAT;

    fn outline(outline: &mut Outline) -> String {
        format!("[{}; {N}]", T::outline(outline))
    }

    #[inline]
    fn snapshot(&self) -> Self {
        std::array::from_fn(|index| self[index].snapshot())
    }

    #[inline]
    fn restore(&mut self, from: &Self) {
        T::restore_all(self, from);
    }

    #[inline]
    fn save(&self, saver: &mut Saver) {
        self.iter().for_each(|value| value.save(saver));
    }

    fn load(loader: &mut Loader<'_>) -> Result<Self, Malformed> {
        let values: Result<Vec<T>, _> = (0..N).map(|_| T::load(loader)).collect();
        values?.try_into().map_err(|_| OUT_OF_RANGE)
    }

    fn diff(&self, other: &Self, differ: &mut Differ) {
        diff_lists(self.iter(), other.iter(), differ);
    }
}

macro_rules! list {
    ($list:ident, |$to:ident, $from:ident| $restore_start:expr) => {
        impl<T: Rollback> Rollback for $list<T> {
            fn outline(outline: &mut Outline) -> String {
                format!("[{}]", T::outline(outline))
            }

            fn snapshot(&self) -> Self {
                self.iter().map(T::snapshot).collect()
            }

            fn restore(&mut self, $from: &Self) {
                self.truncate($from.len());
                let $to = self;
                $restore_start;
                let kept = $to.len();
                $to.extend($from.iter().skip(kept).map(T::snapshot));
            }

            fn save(&self, saver: &mut Saver) {
                saver.length(self.len());
                self.iter().for_each(|value| value.save(saver));
            }

            fn load(loader: &mut Loader<'_>) -> Result<Self, Malformed> {
                let count = loader.length()?;
                Ok(loader.many(count)?.into())
            }

            fn diff(&self, other: &Self, differ: &mut Differ) {
                diff_lists(self.iter(), other.iter(), differ);
            }
        }
    };
}

list!(Vec, |to, from| {
    let kept = to.len();
    T::restore_all(to, &from[..kept]);
});
list!(VecDeque, |to, from| {
    to.iter_mut()
        .zip(from)
        .for_each(|(to, from)| to.restore(from));
});

fn report_one_sided(key: &impl Debug, is_own: bool, differ: &mut Differ) {
    let words = [is_own, !is_own].map(|has| if has { "present" } else { "absent" });
    differ.element(key, |differ| differ.report(words));
}

impl<K: Rollback + Ord + Debug, V: Rollback> Rollback for BTreeMap<K, V> {
    fn outline(outline: &mut Outline) -> String {
        format!("map<{}, {}>", K::outline(outline), V::outline(outline))
    }

    fn snapshot(&self) -> Self {
        let copy = |(key, value): (&K, &V)| (key.snapshot(), value.snapshot());
        self.iter().map(copy).collect()
    }

    fn restore(&mut self, from: &Self) {
        if !self.keys().eq(from.keys()) {
            self.retain(|key, _| from.contains_key(key));
            for (key, value) in from {
                if !self.contains_key(key) {
                    self.insert(key.snapshot(), value.snapshot());
                }
            }
        }
        for (to, from) in self.values_mut().zip(from.values()) {
            to.restore(from);
        }
    }

    fn save(&self, saver: &mut Saver) {
        saver.length(self.len());
        for (key, value) in self {
            key.save(saver);
            value.save(saver);
        }
    }

    fn load(loader: &mut Loader<'_>) -> Result<Self, Malformed> {
        Ok(Vec::<(K, V)>::load(loader)?.into_iter().collect())
    }

    fn diff(&self, other: &Self, differ: &mut Differ) {
        for key in BTreeSet::from_iter(self.keys().chain(other.keys())) {
            match (self.get(key), other.get(key)) {
                (Some(own), Some(other)) => differ.element(key, |differ| own.diff(other, differ)),
                (own, _) => report_one_sided(key, own.is_some(), differ),
            }
        }
    }
}

impl<K: Rollback + Ord + Debug> Rollback for BTreeSet<K> {
    fn outline(outline: &mut Outline) -> String {
        format!("set<{}>", K::outline(outline))
    }

    fn snapshot(&self) -> Self {
        self.iter().map(K::snapshot).collect()
    }

    fn restore(&mut self, from: &Self) {
        if self != from {
            *self = from.snapshot();
        }
    }

    fn save(&self, saver: &mut Saver) {
        saver.length(self.len());
        self.iter().for_each(|key| key.save(saver));
    }

    fn load(loader: &mut Loader<'_>) -> Result<Self, Malformed> {
        Ok(Vec::<K>::load(loader)?.into_iter().collect())
    }

    fn diff(&self, other: &Self, differ: &mut Differ) {
        for key in self.symmetric_difference(other) {
            report_one_sided(key, self.contains(key), differ);
        }
    }
}

macro_rules! tuples {
    ($(($($index:tt $type:ident),*))*) => {$(
        impl<$($type: Rollback),*> Rollback for ($($type,)*) {
            const IS_FLAT: bool = $($type::IS_FLAT)&&*;

            fn outline(outline: &mut Outline) -> String {
                format!("({})", [$($type::outline(outline)),*].join(", "))
            }

            #[inline]
            fn snapshot(&self) -> Self {
                ($(self.$index.snapshot(),)*)
            }

            #[inline]
            fn restore(&mut self, from: &Self) {
                $(self.$index.restore(&from.$index);)*
            }

            #[inline]
            fn save(&self, saver: &mut Saver) {
                $(self.$index.save(saver);)*
            }

            fn load(loader: &mut Loader<'_>) -> Result<Self, Malformed> {
                Ok(($($type::load(loader)?,)*))
            }

            fn diff(&self, other: &Self, differ: &mut Differ) {
                $(differ.field(stringify!($index), |differ| self.$index.diff(&other.$index, differ));)*
            }
        }
    )*};
}

tuples! {
    (0 A)
    (0 A, 1 B)
    (0 A, 1 B, 2 C)
    (0 A, 1 B, 2 C, 3 D)
    (0 A, 1 B, 2 C, 3 D, 4 E)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F)
}

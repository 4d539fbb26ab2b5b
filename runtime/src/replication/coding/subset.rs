//! Codes a subset of a set of up to 64 things that both sides know.
//!
//! The forms are: all (`1`), none (`01`), a list of the members (`001`), a list of the others
//! (`0001`), and a bit for each (`0000`). A list is its length and then the gaps between its items.

use crate::{
    protocol::each_slot,
    wire::{BitReader, BitWriter, Malformed, golomb_code, golomb_len},
};

/// The set of the first `count` things.
pub(crate) fn first(count: usize) -> u64 {
    if count >= 64 {
        u64::MAX
    } else {
        (1 << count) - 1
    }
}

pub(crate) fn write(subset: u64, universe: u64, out: &mut BitWriter) {
    if universe == 0 {
        return;
    }
    out.bit(subset == universe);
    let size = universe.count_ones();
    if subset == universe || size == 1 {
        return;
    }
    out.bit(subset == 0);
    if subset == 0 {
        return;
    }
    let members = gather(subset, universe);
    let lists_members = members.count_ones() * 2 <= size;
    let listed = if lists_members {
        members
    } else {
        !members & first(size as usize)
    };
    let (count, order) = (listed.count_ones(), gap_order(listed.count_ones(), size));
    let gap_bits: u32 = gaps(listed).map(|gap| golomb_len(gap.into(), order)).sum();
    let is_list = golomb_len(u64::from(count - 1), 1) + gap_bits < size;
    out.bit(is_list && lists_members);
    if !(is_list && lists_members) {
        out.bit(is_list);
    }
    if is_list {
        out.golomb(u64::from(count - 1), 1);
        out.codes(gaps(listed).map(|gap| golomb_code(gap, order)));
    } else {
        out.bits(members, size);
    }
}

pub(crate) fn read(universe: u64, input: &mut BitReader<'_>) -> Result<u64, Malformed> {
    if universe == 0 || input.bit()? {
        return Ok(universe);
    }
    let size = universe.count_ones();
    if size == 1 || input.bit()? {
        return Ok(0);
    }
    let members = if input.bit()? {
        read_list(size, input)?
    } else if input.bit()? {
        !read_list(size, input)?
    } else {
        input.bits(size)?
    };
    Ok(scatter(members, universe))
}

fn read_list(size: u32, input: &mut BitReader<'_>) -> Result<u64, Malformed> {
    const OUTSIDE: Malformed = Malformed("a subset lies outside its set");
    let count = input.golomb(1)?.saturating_add(1);
    if count > size.into() {
        return Err(OUTSIDE);
    }
    let (mut listed, mut next, order) = (0, 0_u64, gap_order(count as u32, size));
    for _ in 0..count {
        let item = next.saturating_add(input.golomb(order)?);
        if item >= size.into() {
            return Err(OUTSIDE);
        }
        listed |= 1 << item;
        next = item + 1;
    }
    Ok(listed)
}

/// The Exp-Golomb order that suits the mean gap.
fn gap_order(count: u32, size: u32) -> u32 {
    (size / (count + 1)).max(1).ilog2()
}

fn gaps(listed: u64) -> impl Iterator<Item = u32> {
    let mut next = 0;
    each_slot(listed).map(move |item| (item - std::mem::replace(&mut next, item + 1)) as u32)
}

/// The lowest member of a set that is not empty, if it has no gaps.
fn run_start(set: u64) -> Option<u32> {
    let run = set >> set.trailing_zeros();
    (run & run.wrapping_add(1) == 0).then(|| set.trailing_zeros())
}

/// Renumbers the members of `subset` by their rank in `universe`.
fn gather(subset: u64, universe: u64) -> u64 {
    if let Some(start) = run_start(universe) {
        return subset >> start;
    }
    let ranked = each_slot(universe).enumerate();
    ranked.fold(0, |members, (rank, item)| {
        members | (subset >> item & 1) << rank
    })
}

/// Undoes [`gather`].
fn scatter(members: u64, universe: u64) -> u64 {
    if let Some(start) = run_start(universe) {
        return members << start & universe;
    }
    let ranked = each_slot(universe).enumerate();
    ranked.fold(0, |subset, (rank, item)| {
        subset | (members >> rank & 1) << item
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subsets_of_every_density_round_trip() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut sparse = |thinning| (0..thinning).fold(u64::MAX, |set, _| set & random.u64(..));
        for round in 0..5000 {
            let universe = sparse(round % 7) << (round % 5 * 15);
            let chosen = sparse(round / 7 % 7);
            for subset in [universe & chosen, universe & !chosen] {
                let mut out = BitWriter::default();
                write(subset, universe, &mut out);
                assert!(out.len() <= universe.count_ones() as usize + 4);
                let mut input = BitReader::new(out.finish());
                assert_eq!(read(universe, &mut input).unwrap(), subset);
                input.finish().unwrap();
            }
        }
    }
}

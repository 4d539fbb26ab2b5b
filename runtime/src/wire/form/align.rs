//! Finds short lists of edits that turn one sequence into another, in linear time.
//!
//! The choice affects only the size of a diff, so a decoder need not know how it is made.

use std::{cmp::Ordering, collections::HashMap, ops::Range};

/// The lengths of the runs that count as two sequences lining up again. One element is enough when
/// they are mostly distinct; text needs a few, and flags or tiles need many.
const RUNS: [usize; 4] = [1, 4, 12, 32];

/// About what an edit costs before its data.
const EDIT_BITS: usize = 14;

/// A larger table is shrunk between searches, since clearing it would cost each later one its size.
const KEPT_RUNS: usize = 512;

const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// The words of each element.
type Elements<'a> = [&'a [u32]];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Remove = 1,
    Insert = 2,
    /// Each element is sent as a diff from the one that it replaces.
    Change = 3,
}

impl Action {
    pub fn from_bits(bits: u64) -> Option<Self> {
        [Self::Remove, Self::Insert, Self::Change]
            .into_iter()
            .find(|&action| action as u64 == bits)
    }
}

/// Keeps `keep` elements, then acts on `count`, which start at `old` and `new` in the sequences.
#[derive(Clone, Copy, Debug)]
pub struct Edit {
    pub keep: usize,
    pub action: Action,
    pub count: usize,
    pub old: usize,
    pub new: usize,
}

/// The edits between two sequences that are sorted by `key`.
pub fn by_key<'a>(
    old: &Elements<'a>,
    new: &Elements<'a>,
    key: impl Fn(&'a [u32]) -> &'a [u32],
) -> Vec<Edit> {
    let mut script = Script::new(old, new);
    while let Some((before, after)) = script.next_pair() {
        match key(before).cmp(key(after)) {
            Ordering::Less => script.act(Action::Remove, 1),
            Ordering::Greater => script.act(Action::Insert, 1),
            Ordering::Equal => script.replace(1, 1),
        }
    }
    script.finish()
}

/// The edits between two sequences in any order, whose elements take about `element_bits` each.
pub fn by_content(old: &Elements<'_>, new: &Elements<'_>, element_bits: usize) -> Vec<Edit> {
    let cost = |edits: &[Edit]| -> usize {
        let sent = edits.iter().filter(|edit| edit.action != Action::Remove);
        edits.len() * EDIT_BITS + sent.map(|edit| edit.count * element_bits).sum::<usize>()
    };
    let head = (old.iter().zip(new)).take_while(|(a, b)| a == b).count();
    let ends = old[head..].iter().rev().zip(new[head..].iter().rev());
    let tail = ends.take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[..old.len() - tail], &new[..new.len() - tail]);

    let mut best = Script::new(old, new).finish();
    if best.len() <= 1
        && best
            .iter()
            .all(|edit| edit.count == 1 || edit.action != Action::Change)
    {
        return best;
    }
    let mut search = Search::new(old, new);
    for run in RUNS {
        if run >= old.len().min(new.len()) - head {
            break;
        }
        let mut script = Script::new(old, new);
        while let Some((before, after)) = script.next_pair() {
            let (removed, added) = if before == after {
                (1, 1)
            } else {
                search.gap(script.old_at, script.new_at, run)
            };
            script.replace(removed, added);
        }
        let edits = script.finish();
        if cost(&edits) < cost(&best) {
            best = edits;
        }
    }
    best
}

/// Edits under construction, and how far they have come through both sequences.
struct Script<'a, 'b> {
    old: &'b Elements<'a>,
    new: &'b Elements<'a>,
    old_at: usize,
    new_at: usize,
    kept: usize,
    edits: Vec<Edit>,
}

impl<'a, 'b> Script<'a, 'b> {
    fn new(old: &'b Elements<'a>, new: &'b Elements<'a>) -> Self {
        Self {
            old,
            new,
            old_at: 0,
            new_at: 0,
            kept: 0,
            edits: Vec::new(),
        }
    }

    fn next_pair(&self) -> Option<(&'a [u32], &'a [u32])> {
        Some((*self.old.get(self.old_at)?, *self.new.get(self.new_at)?))
    }

    /// Turns the next `removed` old elements into the next `added` new ones, position by position.
    fn replace(&mut self, removed: usize, added: usize) {
        let paired = removed.min(added);
        for _ in 0..paired {
            if self.old[self.old_at] == self.new[self.new_at] {
                self.kept += 1;
                self.old_at += 1;
                self.new_at += 1;
            } else {
                self.act(Action::Change, 1);
            }
        }
        self.act(Action::Remove, removed - paired);
        self.act(Action::Insert, added - paired);
    }

    fn act(&mut self, action: Action, count: usize) {
        match self.edits.last_mut() {
            _ if count == 0 => return,
            Some(last) if last.action == action && self.kept == 0 => last.count += count,
            _ => self.edits.push(Edit {
                keep: self.kept,
                action,
                count,
                old: self.old_at,
                new: self.new_at,
            }),
        }
        self.kept = 0;
        self.old_at += if action == Action::Insert { 0 } else { count };
        self.new_at += if action == Action::Remove { 0 } else { count };
    }

    fn finish(mut self) -> Vec<Edit> {
        self.replace(self.old.len() - self.old_at, self.new.len() - self.new_at);
        self.edits
    }
}

/// A Rabin-Karp search for the nearest place where two sequences line up again.
struct Search {
    old: Side,
    new: Side,
}

impl Search {
    fn new(old: &Elements<'_>, new: &Elements<'_>) -> Self {
        Self {
            old: Side::new(old),
            new: Side::new(new),
        }
    }

    /// How many old and new elements to pass, from a pair that differs, before `run` are alike.
    /// The work is proportional to the larger of the two, which keeps the whole search linear.
    fn gap(&mut self, old_at: usize, new_at: usize, run: usize) -> (usize, usize) {
        [&mut self.old, &mut self.new]
            .into_iter()
            .for_each(Side::forget);
        let rest = (self.old.len() - old_at, self.new.len() - new_at);
        let power = MULTIPLIER.wrapping_pow(run as u32);
        for distance in 0..rest.0.max(rest.1) {
            let run_at = |start: usize| start + distance..start + distance + run;
            let old = self.old.visit(run_at(old_at), power, distance);
            let new = self.new.visit(run_at(new_at), power, distance);
            // Staying in step comes first, or one changed tile among like ones would shift them.
            if old.is_some() && old == new {
                return (distance.max(1), distance.max(1));
            }
            if let Some(added) = old.and_then(|hash| self.new.find(hash)) {
                return (distance, added);
            }
            if let Some(removed) = new.and_then(|hash| self.old.find(hash)) {
                return (removed, distance);
            }
        }
        rest
    }
}

/// One sequence's rolling hashes, and the runs that a search has passed.
struct Side {
    /// The hash of each prefix.
    prefixes: Vec<u64>,
    /// For a run's hash, the distance at which this search first met it.
    seen: HashMap<u64, usize>,
}

impl Side {
    fn new(elements: &Elements<'_>) -> Self {
        let mut prefixes = Vec::with_capacity(elements.len() + 1);
        let mut prefix = 0_u64;
        prefixes.push(prefix);
        for element in elements {
            let hash = (element.iter()).fold(1, |hash, &word| mix(hash ^ u64::from(word)));
            prefix = prefix.wrapping_mul(MULTIPLIER).wrapping_add(hash);
            prefixes.push(prefix);
        }
        let seen = HashMap::default();
        Self { prefixes, seen }
    }

    fn len(&self) -> usize {
        self.prefixes.len() - 1
    }

    fn forget(&mut self) {
        self.seen.clear();
        self.seen.shrink_to(KEPT_RUNS);
    }

    /// Notes a run, if the sequence is long enough to have it, and gives its hash.
    fn visit(&mut self, run: Range<usize>, power: u64, distance: usize) -> Option<u64> {
        let end = self.prefixes.get(run.end)?;
        let hash = end.wrapping_sub(self.prefixes[run.start].wrapping_mul(power));
        self.seen.entry(hash).or_insert(distance);
        Some(hash)
    }

    fn find(&self, hash: u64) -> Option<usize> {
        self.seen.get(&hash).copied()
    }
}

fn mix(value: u64) -> u64 {
    let product = u128::from(value ^ MULTIPLIER.rotate_left(17)) * u128::from(MULTIPLIER);
    product as u64 ^ (product >> 64) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each search then pays for itself by the elements that it passes.
    #[test]
    fn a_search_looks_no_further_than_the_gap_that_it_finds_so_the_whole_is_linear() {
        let old: Vec<[u32; 1]> = (0..5000).map(|number| [number]).collect();
        let old: Vec<&[u32]> = old.iter().map(|it| &it[..]).collect();
        for removed in [1, 10, 100] {
            let mut search = Search::new(&old, &old[removed..]);
            assert_eq!(search.gap(0, 0, 4), (removed, 0));
            let visited = [&search.old, &search.new].map(|side| side.seen.len());
            assert_eq!(visited, [removed + 1; 2]);
        }
    }
}

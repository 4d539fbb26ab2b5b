//! Puts the server's outbox in the order in which the game asked for things.
//!
//! A despawn or a change of layers waits for its handler to return, while a spawn or a call does not. So
//! `despawn(old)` and then `spawn(new)` reach the outbox the other way round. What deferred work sends
//! is moved up to where it was asked for, unless something in between depends on the old order.

use rustc_hash::FxHashMap;

use crate::{
    levels::LayerChange,
    protocol::{AnyId, TypeRegistry},
    rpc::OutgoingCall,
    world::Outgoing,
};

/// What an item uses. Two items keep their order if one changes what the other uses.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Entity(AnyId),
    /// The order among calls, bulk messages and the roster, and the order among layers.
    Calls,
    Layers,
}

/// Shows `visit` each subject of an item, and whether the item changes it.
fn subjects(registry: &TypeRegistry, item: &Outgoing, mut visit: impl FnMut(Subject, bool)) {
    match item {
        &(Outgoing::Spawned(id) | Outgoing::Despawned(id) | Outgoing::OwnerChanged(id, _)) => {
            visit(Subject::Entity(id), true)
        }
        _ if item.downcast::<LayerChange>().is_some() => visit(Subject::Layers, true),
        _ => {
            visit(Subject::Calls, true);
            let ids = (item.downcast()).map(|OutgoingCall(call, _)| call.entities(registry));
            (ids.into_iter().flatten()).for_each(|id| visit(Subject::Entity(id), false));
        }
    }
}

/// Sorts the outbox, and takes out the marks of deferred work.
pub(super) fn restore(registry: &TypeRegistry, outbox: &mut Vec<Outgoing>) {
    if !has_overtaken(outbox) {
        return outbox.retain(|item| !is_mark(item));
    }
    // Each item gets a rank: its own position, or that at which its work was asked for.
    let mut ranked: Vec<(usize, Outgoing)> = Vec::new();
    let mut asked = FxHashMap::default();
    // By subject: the highest rank that has used it, and the highest that has changed it.
    let mut latest = FxHashMap::<Subject, [usize; 2]>::default();
    let (mut work, mut floor) = (None, 0);
    for (position, item) in (1..).zip(outbox.drain(..)) {
        let mut start = ranked.len();
        match item {
            Outgoing::Asked(number) => drop(asked.insert(number, position)),
            Outgoing::Begun(number) => {
                work = Some((asked.remove(&number).unwrap_or(position), start))
            }
            Outgoing::Ended => {
                let Some((mut rank, first)) = work.take() else {
                    continue;
                };
                // Pieces of deferred work keep their order among themselves.
                (rank, start) = (rank.max(floor), first);
                for (_, item) in &ranked[start..] {
                    subjects(registry, item, |subject, changes| {
                        let other = latest.get(&subject);
                        rank = rank.max(other.map_or(0, |it| it[usize::from(!changes)]));
                    });
                }
                ranked[start..].iter_mut().for_each(|it| it.0 = rank);
                floor = rank;
            }
            item => ranked.push((position, item)),
        }
        for (rank, item) in ranked[start..].iter().filter(|_| work.is_none()) {
            subjects(registry, item, |subject, changes| {
                let [used, changed] = latest.entry(subject).or_default();
                *used = *rank.max(used);
                *changed = if changes {
                    *rank.max(changed)
                } else {
                    *changed
                };
            });
        }
    }
    ranked.sort_by_key(|it| it.0);
    outbox.extend(ranked.into_iter().map(|it| it.1));
}

/// Whether any item was made while deferred work was waiting, other than by such work.
fn has_overtaken(outbox: &[Outgoing]) -> bool {
    let (mut waiting, mut is_working) = (0_usize, false);
    outbox.iter().any(|item| {
        match item {
            Outgoing::Asked(_) => waiting += 1,
            Outgoing::Begun(_) => (waiting, is_working) = (waiting.saturating_sub(1), true),
            Outgoing::Ended => is_working = false,
            _ => return waiting > 0 && !is_working,
        }
        false
    })
}

fn is_mark(item: &Outgoing) -> bool {
    matches!(
        item,
        Outgoing::Asked(_) | Outgoing::Begun(_) | Outgoing::Ended
    )
}

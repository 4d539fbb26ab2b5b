//! Undoes what client code writes to fields that only the server may change.

use super::{Cx, Fields, Role, RowPacker, RowReader, Warning, World};
use crate::protocol::AnyId;

/// Runs a game's handler. On a client, any replicated field that it changes is then put back, unless
/// the field is one that it predicts, in a step, or writes as the owner.
#[inline]
pub(super) fn guarded<T: Fields, R>(
    entity: &mut T,
    cx: &mut Cx<'_, T>,
    handler: impl FnOnce(&mut T, &mut Cx<'_, T>) -> R,
) -> R {
    if cx.world.is_server() {
        return handler(entity, cx);
    }
    let kind = cx.entity().kind;
    let before = cx.world.packed_value(kind, entity, None);
    let result = handler(entity, cx);
    check(entity, cx, before);
    result
}

fn check<T: Fields>(entity: &mut T, cx: &mut Cx<'_, T>, before: RowPacker) {
    let id = cx.entity();
    let after = cx.world.packed_value(id.kind, entity, None);
    if before.words() != after.words() || !after.is_clean() {
        // These words came from this entity a moment ago, so they unpack.
        restore(cx.world, id, [&before, &after], &mut |old| {
            let _ = entity.apply(old);
        });
    }
    cx.world.spare_packers.extend([before, after]);
}

fn restore(
    world: &mut World,
    id: AnyId,
    [before, after]: [&RowPacker; 2],
    apply: &mut dyn FnMut(&mut RowReader<'_>),
) {
    let registry = world.registry.clone();
    let layout = registry.kind(id.kind).view(true);
    let is_owner = world.role_of(id).contains(Role::Owner);
    let table = world.table(id.kind);
    let is_guest = table.find(id).is_some_and(|it| table.slots[it].is_guest);
    let is_predicting = world.handlers.is_in_step && (is_owner || is_guest);
    let forbidden = |field: usize| {
        let old = before.words_of(field);
        let is_allowed = (is_predicting && layout.fields[field].is_predicted)
            || (is_owner && layout.fields[field].is_written);
        // A value past the end of its codec's range has the words of that end, and a flag.
        let is_same =
            old == after.words_of(field) && before.flags_of(field) == after.flags_of(field);
        (!is_allowed && !is_same).then_some(old)
    };
    let fields = 0..before.field_count();
    let mut written = fields.filter(|&it| forbidden(it).is_some()).peekable();
    if written.peek().is_some() {
        apply(&mut RowReader::new(&forbidden, layout.reading));
    }
    // Such a step may have been written for the server alone.
    if world.handlers.is_in_guests_step {
        return;
    }
    for field in written {
        let item = format!(
            "{}.{}",
            registry.kind(id.kind).name,
            layout.fields[field].name
        );
        world.warn_once(match is_predicting {
            true => Warning::UnpredictedWrite { item },
            false => Warning::ClientWrite { item },
        });
    }
}

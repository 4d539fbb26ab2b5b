//! Undoes what client code writes to fields that only the server may change.

use super::{Cx, Fields, Role, RowPacker, RowReader, Warning};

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
    let after = cx.world.packed_value(kind, entity, None);
    if before.words() != after.words() || !after.is_clean() {
        restore(entity, cx, &before, &after);
    }
    cx.world.spare_packers.extend([before, after]);
    result
}

fn restore<T: Fields>(entity: &mut T, cx: &mut Cx<'_, T>, before: &RowPacker, after: &RowPacker) {
    let registry = cx.world.registry.clone();
    let layout = registry.kind(cx.entity().kind).view(true);
    let is_owner = cx.role_of(cx.entity()).contains(Role::Owner);
    let (id, table) = (cx.entity(), cx.world.table(cx.entity().kind));
    let is_guest = table.find(id).is_some_and(|it| table.slots[it].is_guest);
    let is_predicting = cx.world.handlers.is_in_step && (is_owner || is_guest);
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
        // These words came from this entity a moment ago, so they unpack.
        let mut old = RowReader::new(&forbidden, layout.reading);
        let _ = entity.apply(&mut old);
    }
    // Such a step may have been written for the server alone.
    if cx.world.handlers.is_in_guests_step {
        return;
    }
    for field in written {
        let item = format!("{}.{}", T::NAME, layout.fields[field].name);
        cx.world.warn_once(match is_predicting {
            true => Warning::UnpredictedWrite { item },
            false => Warning::ClientWrite { item },
        });
    }
}

//! Undoes what client code writes to replicated fields.

use super::{Cx, Entity, RowPacker, RowReader, Warning};

/// Runs a game's handler. On a client, any replicated field that it changes is then put back.
#[inline]
pub(super) fn guarded<T: Entity, R>(
    entity: &mut T,
    cx: &mut Cx<'_, T>,
    handler: impl FnOnce(&mut T, &mut Cx<'_, T>) -> R,
) -> R {
    if cx.world.is_server() {
        return handler(entity, cx);
    }
    let before = pack(entity, cx);
    let result = handler(entity, cx);
    let after = pack(entity, cx);
    if before.words() != after.words() {
        restore(entity, cx, &before, &after);
    }
    cx.world.spare_packers.extend([before, after]);
    result
}

fn pack<T: Entity>(entity: &T, cx: &mut Cx<'_, T>) -> RowPacker {
    let mut row = cx.world.take_packer();
    entity.pack(&mut row);
    row
}

#[cold]
fn restore<T: Entity>(entity: &mut T, cx: &mut Cx<'_, T>, before: &RowPacker, after: &RowPacker) {
    let written = |field| Some(before.words_of(field)).filter(|&old| old != after.words_of(field));
    let blueprint = cx.world.blueprint.clone();
    let mut row = RowReader::new(&written, blueprint.field_rules()).without_hooks();
    // These words came from this entity a moment ago, so they unpack.
    let _ = entity.apply(&mut row, &mut cx.as_client());
    let fields = &blueprint.kind(T::KIND).observer_view.fields;
    for (_, field) in (fields.iter().enumerate()).filter(|&(index, _)| written(index).is_some()) {
        let item = format!("{}.{}", T::NAME, field.name);
        cx.world.warn_once(Warning::ClientWrite { item });
    }
}

//! Compares what a client holds with what the server does.

use crate::{
    levels::{Layer, Reach},
    protocol::{AnyId, Place, each_slot},
    world::{Outgoing, RowPacker, World},
};

/// How a client's world differs from the server's, a sentence each: layers, the entities that are
/// relevant to it, their owners, and every field that it is sent, after its codec. Empty once the
/// client has converged.
///
/// Relevance is as of the server's last send, and frozen entities are left out. A `Serde` field is
/// compared by its bytes, so a `HashMap` in one can differ by its order alone.
pub fn differences(server: &World, client: &World) -> Vec<String> {
    let (registry, peer) = (&server.registry, client.local_peer());
    let who = peer.map_or("a client".to_owned(), |peer| peer.to_string());
    let name = |id: AnyId| {
        let kind = &registry.kind(id.kind).name;
        format!("{kind}#{}v{}", id.index, id.generation)
    };
    // An entity that has just spawned has not been judged yet.
    let is_new = |id| {
        server
            .outbox
            .iter()
            .any(|item| matches!(*item, Outgoing::Spawned(new) if new == id))
    };
    let is_relevant = |id| server.contains(id) && peer.is_none_or(|peer| server.sees(peer, id));
    let is_local = |id| {
        client
            .layer_of(id)
            .is_some_and(|it| matches!(it.reach, Reach::Clients | Reach::Local))
    };
    let is_held = |id| client.find(id).is_some() && !client.is_frozen(id) && !is_local(id);

    let mut found = Vec::new();
    for id in client.all_ids() {
        if is_held(id) && !is_relevant(id) {
            found.push(format!("{who} still has {}", name(id)));
        }
    }
    let is_shared = |layer: &&Layer| layer.reach != Reach::Server;
    if !server
        .layers()
        .filter(is_shared)
        .eq(client.layers().filter(|it| !it.is_local()))
    {
        found.push(format!("{who} has other layers"));
    }

    let [mut ours, mut theirs] = [(); 2].map(|()| RowPacker::new(registry.field_rules().limits));
    let is_expected = |&id: &AnyId| is_relevant(id) || is_new(id);
    for id in server.all_ids().into_iter().filter(is_expected) {
        let (Some(our_slot), Some(their_slot), true) =
            (server.find(id), client.find(id), is_held(id))
        else {
            found.push(format!("{who} lacks {}", name(id)));
            continue;
        };
        let owner = server.owner_of(id);
        if client.owner_of(id) != owner {
            found.push(format!("{who} has another owner for {}", name(id)));
        }
        server.pack(id.kind, our_slot, false, &mut ours);
        theirs.allow_offsets(server.has_offsets);
        client.pack_as_allowed(id.kind, their_slot, false, &mut theirs);
        client.translate_row(id.kind, false, &mut theirs);
        let layout = registry.kind(id.kind).view(client.is_owner(owner));
        let hidden = peer.map_or(0, |peer| server.hidden_fields(id.kind, our_slot, peer));
        let own_fields = layout.teleports.unwrap_or(usize::MAX);
        for (index, field) in layout.fields.iter().take(own_fields).enumerate() {
            let is_hidden = each_slot(hidden).any(|n| layout.conditional[n] == index);
            let expected = field.default.as_deref().filter(|_| is_hidden);
            let expected = expected.unwrap_or(ours.words_of(index));
            let is_same = field.is_same(expected, theirs.words_of(index));
            if !is_same && !matches!(field.place, Place::Withheld) {
                let (entity, field) = (name(id), &field.name);
                found.push(format!("{who} has another value in {entity}.{field}"));
            }
        }
    }
    found
}

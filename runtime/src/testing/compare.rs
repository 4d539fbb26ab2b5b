//! Compares what a client holds with what the server does.

use crate::world::{AnyId, Place, RowPacker, World};

/// How a client's world differs from the server's, a sentence each: entities, owners, and every
/// field that the client is sent, after its codec. Empty once the client has converged.
///
/// A `Serde` field is compared by its bytes, so a `HashMap` in one can differ by its order alone.
pub fn differences(server: &World, client: &World) -> Vec<String> {
    let blueprint = &server.blueprint;
    let who = client
        .local_peer()
        .map_or("a client".to_owned(), |peer| peer.to_string());
    let name = |id: AnyId| {
        format!(
            "{}#{}v{}",
            blueprint.kind(id.kind).name,
            id.index,
            id.generation
        )
    };
    let extra = client
        .all_ids()
        .into_iter()
        .filter(|&id| !server.contains(id));
    let mut found: Vec<String> = extra
        .map(|id| format!("{who} still has {}", name(id)))
        .collect();

    let [mut ours, mut theirs] = [(); 2].map(|()| RowPacker::new(blueprint.field_rules().limits));
    for id in server.all_ids() {
        let (Some(our_slot), Some(their_slot)) = (server.find(id), client.find(id)) else {
            found.push(format!("{who} lacks {}", name(id)));
            continue;
        };
        let owner = server.owner_of(id);
        if client.owner_of(id) != owner {
            found.push(format!("{who} has another owner for {}", name(id)));
        }
        server.pack(id.kind, our_slot, false, &mut ours);
        client.pack(id.kind, their_slot, false, &mut theirs);
        let layout = blueprint.kind(id.kind).view(client.is_owner(owner));
        let fields = layout
            .fields
            .iter()
            .take(layout.teleports.unwrap_or(usize::MAX));
        for (index, field) in fields.enumerate() {
            if !matches!(field.place, Place::Withheld)
                && ours.words_of(index) != theirs.words_of(index)
            {
                found.push(format!(
                    "{who} has another value in {}.{}",
                    name(id),
                    field.name
                ));
            }
        }
    }
    found
}

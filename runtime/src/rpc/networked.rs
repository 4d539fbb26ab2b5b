//! What the output for an `impl` block asks of its type.

use super::stub;
use crate::{
    protocol::PeerId,
    world::{Checks, Cx, Entity, RowPacker, ServerCx},
};

/// Generated code reaches all of these as `<Type as Networked>::..`. So for a type that is no entity
/// the errors are all the same, and the compiler shows one. `Entity` as a supertrait would make them differ.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an entity of any game",
    note = "put `#[net_entity]` on its struct, and add it to `entities` in the schema file"
)]
pub trait Networked: Sized {
    /// The checks of a method against the struct and the schema file.
    const CHECK: Checks;

    /// Sends an RPC with `to = Server`.
    fn call_server(&self, cx: &mut Cx<'_, Self>, rpc: u32, arguments: impl FnOnce(&mut RowPacker));

    /// Sends an RPC with `to = Observers` or `to = Owner`.
    fn call_clients(
        &self,
        cx: &mut ServerCx<'_, Self>,
        rpc: u32,
        arguments: impl FnOnce(&mut RowPacker),
    );

    /// Sends an RPC with `to = Peers`.
    fn call_peers(
        &self,
        cx: &mut ServerCx<'_, Self>,
        rpc: u32,
        peers: impl IntoIterator<Item = PeerId>,
        arguments: impl FnOnce(&mut RowPacker),
    );
}

#[diagnostic::do_not_recommend]
impl<T: Entity> Networked for T {
    const CHECK: Checks = Checks::of::<Self>();

    fn call_server(&self, cx: &mut Cx<'_, Self>, rpc: u32, arguments: impl FnOnce(&mut RowPacker)) {
        stub::call_server(cx, self, rpc, arguments);
    }

    fn call_clients(
        &self,
        cx: &mut ServerCx<'_, Self>,
        rpc: u32,
        arguments: impl FnOnce(&mut RowPacker),
    ) {
        stub::call_clients(cx, self, rpc, arguments);
    }

    fn call_peers(
        &self,
        cx: &mut ServerCx<'_, Self>,
        rpc: u32,
        peers: impl IntoIterator<Item = PeerId>,
        arguments: impl FnOnce(&mut RowPacker),
    ) {
        stub::call_peers(cx, self, rpc, peers, arguments);
    }
}

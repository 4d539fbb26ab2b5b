//! The error for calling one side's method on another context.
//!
//! Without this the compiler says that there is no such method, and suggests one with a similar
//! name. So `Cx`, to which both sides dereference, has a namesake of each, under a bound that
//! nothing meets. The compiler reports that bound, in the words given here. A namesake takes and
//! returns any types, so that no other error follows.

use crate::world::Cx;

/// Implemented by nothing.
#[diagnostic::on_unimplemented(
    message = "only server code can call this method",
    label = "this needs a `ServerCx`",
    note = "take `cx: &mut ServerCx<Self>`, narrow a `Cx` with `if let Some(mut cx) = cx.server()`, \
            or ask the server with an `#[rpc(to = Server)]`"
)]
pub trait OnServer {}

/// Implemented by nothing.
#[diagnostic::on_unimplemented(
    message = "only client code can call this method",
    label = "this needs a `ClientCx`",
    note = "take `cx: &mut ClientCx<Self>`, or narrow a `Cx` with `if let Some(cx) = cx.client()`"
)]
pub trait OnClient {}

macro_rules! namesakes {
    ($side:ident: $($method:ident($($parameter:ident),*))*) => {
        #[doc(hidden)]
        #[allow(unused_variables, reason = "the names are for the reader")]
        impl<T> Cx<'_, T> {
            $(pub fn $method<R>(&self, $($parameter: impl Sized),*) -> R where Self: $side {
                unreachable!()
            })*
        }
    };
}

namesakes! { OnClient:
    is_unseen() load_local_layer(layer) unload_local_layer(name) switch_local_layer(name, is_on)
}

namesakes! { OnServer:
    spawn(entity) spawn_for(peer, entity) spawn_named(name) spawn_named_for(peer, name)
    spawn_child(parent, entity)
    despawn(id) despawn_all() despawn_everything() mark_to_stay(id)
    give_ownership(id, peer) take_ownership(id) predict(id, by) kick(peer, reason) forget_player(id) rewind() private_seed()
    load_layer(layer) unload_layer(name) load_scene(layers) switch_layer(name, is_on)
    set_interest(interest) set_viewpoint(peer, viewpoint) set_relevance(peer, id, relevance)
    set_default_listeners(listeners) set_listeners(speaker, listeners) listeners_of(speaker)
    start_match(state, players, config) join_match(id, peer) spectate_match(id, peer)
    dismiss_from_match(peer) resync_match(peer) record_match(id, writer)
    stop_match(id) pause_match(id) step_match(id) resume_match(id)
    match_events() matches() match_info(id) match_state(id)
}

#[cfg(feature = "physics")]
namesakes! { OnServer:
    set_gravity(gravity) set_layers_collide(a, b, collide)
}

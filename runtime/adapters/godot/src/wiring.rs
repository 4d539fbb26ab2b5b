//! How the nodes hear of the tree, and refer to a session.
//!
//! They use signals and not `_ready` or `_process`, which a script on the node would replace.

use godot::{obj::Inherits, prelude::*};

use crate::TickwireSession;

/// While a node is being made: connects each of its signals to one of its methods.
pub(crate) fn connect_own<T: Inherits<Node>>(node: Gd<T>, pairs: &[(&str, &str)]) {
    let mut node = node.upcast::<Node>();
    for &(signal, method) in pairs {
        let callable = node.callable(method);
        node.connect(signal, &callable);
    }
}

/// Has a method called at the start of every frame, paused or not, until its node leaves the tree.
pub(crate) fn call_each_frame(mut node: Gd<Node>, method: &str) {
    let (mut tree, callable) = (node.get_tree(), node.callable(method));
    tree.connect("process_frame", &callable);
    let stop = tree
        .callable("disconnect")
        .bind(&["process_frame".to_variant(), callable.to_variant()]);
    node.connect_flags(
        "tree_exiting",
        &stop,
        godot::classes::object::ConnectFlags::ONE_SHOT,
    );
}

/// Even a clone of a freed object's pointer panics.
pub(crate) fn alive(session: &Option<Gd<TickwireSession>>) -> Option<Gd<TickwireSession>> {
    session
        .as_ref()
        .filter(|it| it.is_instance_valid())
        .cloned()
}

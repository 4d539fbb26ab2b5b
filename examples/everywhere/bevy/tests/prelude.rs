//! The two preludes side by side, in a build with a window. A name that both had would not compile here.

use std::collections::BTreeSet;

mod both {
    #[expect(
        unused_imports,
        reason = "none of the names below is to be found there"
    )]
    pub use bevy::prelude::*;
    pub use tickwire_bevy::prelude::*;
}

macro_rules! named {
    ($($name:ident)*) => {{
        #[expect(unused_imports, reason = "naming them is the test")]
        use both::{$($name),*};
        BTreeSet::from([$(stringify!($name)),*])
    }};
}

#[test]
fn no_name_in_the_prelude_is_one_of_bevys() {
    let named = named!(
        AnyId ClientCx Config Cx Emitted Frame Id Inputs Interest Interpolate Layer LayerLoad
        Link MatchConfig MatchCx MatchEvent MatchId MessageKind Mine Net NetButton NetEntities NetEvent NetId
        NetMessage NetOwner NetQuat NetSession NetSystems NetTransform NetVec2 NetVec3 NetWorld NoReply Orders Outcome
        PeerId Pending Reason Relevance Role ServerCx Session SessionEvent Slot Status Tick TickwirePlugin
        To ToBevy ToNet Warning Wire client_only collider has_server is_connecting is_disconnected is_joined net_entity
        net_game net_part on part predicted replicated rigid_body rollback rpc server_only
    );
    let (_, prelude) = include_str!("../../../../runtime/adapters/bevy/src/lib.rs")
        .split_once("pub mod prelude {")
        .unwrap();
    // Each is the last word before a comma or a brace.
    let exported = prelude
        .split([',', '}'])
        .filter_map(|it| it.rsplit([' ', '{', '\n']).next());
    assert_eq!(named, exported.filter(|it| !it.is_empty()).collect());
}

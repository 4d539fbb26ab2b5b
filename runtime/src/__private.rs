pub use tickwire_schema::{Definition, Delivery, Limits, Shape, Target, TypeField, Types, Variant};

pub use crate::{
    rollback::private::*,
    rpc::Networked,
    wire::{
        Codec, Malformed, Packer, Unpacker,
        codec::{Placed, Predicted, Unknown},
    },
    world::{
        Blender, Concealment, FieldList, Fields, Hook, Member, Methods, OneAnnotatedBlock,
        PosePart, Probe, ProbeFallback, Registry, RowPacker, RowReader, RpcSpec, Settings,
        is_visible, on_change, refuses,
    },
};

/// What the `tickwire` command needs.
#[cfg(feature = "cli")]
pub mod decode {
    pub use crate::inspect::*;
}

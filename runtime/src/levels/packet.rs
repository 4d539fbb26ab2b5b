//! Changes to the loaded layers, as events of the main stream.

use glam::Vec3;

use super::{Layer, LayerChange, Reach};
use crate::{
    protocol::{AnyId, TypeRegistry},
    wire::{BitReader, BitWriter, Malformed},
};

const TAG_BITS: u32 = 2;
const LOAD: u64 = 0;
const UNLOAD: u64 = 1;
const SWITCH: u64 = 2;
const NAME_ORDER: u32 = 3;

pub(crate) fn write_layer_change(
    registry: &TypeRegistry,
    change: &LayerChange,
    out: &mut BitWriter,
) {
    let (tag, name) = match change {
        LayerChange::Load(layer, _) => (LOAD, &layer.name),
        LayerChange::Unload(name) => (UNLOAD, name),
        LayerChange::Switch(name, _) => (SWITCH, name),
    };
    out.bits(tag, TAG_BITS);
    out.golomb(name.len() as u64, NAME_ORDER);
    out.bytes(name.as_bytes());
    match change {
        LayerChange::Load(layer, ids) => {
            for part in layer.offset.to_array() {
                out.bits(part.to_bits().into(), 32);
            }
            out.bit(layer.reach == Reach::Clients);
            out.bit(layer.is_on);
            out.golomb(ids.len() as u64, 0);
            let mut last = AnyId::GAME;
            for &id in ids {
                out.bit(id == successor(last));
                if id != successor(last) {
                    registry.write_id(id, out);
                }
                last = id;
            }
        }
        LayerChange::Unload(_) => {}
        LayerChange::Switch(_, is_on) => out.bit(*is_on),
    }
}

pub(crate) fn read_layer_change(
    registry: &TypeRegistry,
    input: &mut BitReader<'_>,
) -> Result<LayerChange, Malformed> {
    let (tag, length) = (input.bits(TAG_BITS)?, input.golomb(NAME_ORDER)?);
    if length > Layer::MAX_NAME_BYTES as u64 {
        return Err(Malformed("a layer's name is too long"));
    }
    let name = String::from_utf8(input.bytes(length as usize)?);
    let name = name.map_err(|_| Malformed("a layer's name is not text"))?;
    match tag {
        LOAD => {
            let mut part = || input.bits(32).map(|bits| f32::from_bits(bits as u32));
            let mut layer = Layer::new(name).at(Vec3::new(part()?, part()?, part()?));
            if input.bit()? {
                layer = layer.client_only();
            }
            layer.is_on = input.bit()?;
            let (mut ids, mut last) = (Vec::new(), AnyId::GAME);
            for _ in 0..input.golomb(0)? {
                last = if input.bit()? {
                    successor(last)
                } else {
                    registry.read_server_id(input)?
                };
                ids.push(last);
            }
            Ok(LayerChange::Load(layer, ids))
        }
        UNLOAD => Ok(LayerChange::Unload(name)),
        SWITCH => Ok(LayerChange::Switch(name, input.bit()?)),
        _ => Err(Malformed("a change to a layer is of no known kind")),
    }
}

/// The id that the next entity placed is likely to have.
fn successor(id: AnyId) -> AnyId {
    AnyId {
        index: id.index + 1,
        ..id
    }
}

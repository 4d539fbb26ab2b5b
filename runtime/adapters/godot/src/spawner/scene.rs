//! One entity's scene.

use std::rc::Rc;

use godot::{classes::ClassDb, prelude::*, register::info::PropertyUsageFlags};

use super::Entity;

/// For each field: whether a scene's script has a variable for it.
pub(super) type Variables = Rc<[bool]>;

#[derive(Clone)]
pub(super) struct Scene {
    pub(super) node: Gd<Node>,
    pub(super) variables: Variables,
}

impl Scene {
    /// A setter is the script's own code, so nothing is borrowed while it runs.
    pub(super) fn write(&self, entity: &Entity, fields: impl Iterator<Item = usize>) {
        let (position, rotation, names) = (
            entity.bind().position,
            entity.bind().rotation,
            entity.bind().names.clone(),
        );
        if let Ok(mut node) = self.node.clone().try_cast::<Node3D>() {
            position.inspect(|&it| node.set_position(it));
            rotation.inspect(|&it| node.set_quaternion(it));
        } else if let Ok(mut node) = self.node.clone().try_cast::<Node2D>() {
            position.inspect(|it| node.set_position(Vector2::new(it.x, it.y)));
            rotation.inspect(|it| node.set_rotation(2.0 * it.z.atan2(it.w)));
        }
        for field in fields.filter(|&it| self.variables[it] && self.node.is_instance_valid()) {
            let (name, mut value) = (&names.fields[field], entity.bind().values[field].clone());
            if matches!(
                value.get_type(),
                VariantType::ARRAY | VariantType::DICTIONARY
            ) {
                // A typed container takes only one of its own type, which a copy of the old one is.
                let old = self.node.get(name);
                if old.get_type() == value.get_type() && old.call("is_typed", &[]).booleanize() {
                    let typed = old.call("duplicate", &[]);
                    typed.call("assign", &[value]);
                    value = typed;
                }
            }
            self.node.clone().set(name, &value);
        }
    }

    /// Only a script's own method is called, so that a call named `hide` or `free` does not reach Godot's.
    pub(super) fn call(mut self, method: &StringName, arguments: &[Variant]) {
        if self.node.has_method(method)
            && !ClassDb::singleton()
                .class_has_method(&StringName::from(&self.node.get_class()), method)
        {
            self.node.callv(method, &VarArray::from(arguments));
        }
    }
}

/// Only a script's own variables count, so that a field named `name` or `visible` does not reach Godot's.
/// One whose type cannot hold its field is reported.
pub(super) fn variables(node: &Gd<Node>, entity: &Entity) -> Variables {
    let declaration = |property: VarDictionary| {
        property
            .get("usage")?
            .try_to::<PropertyUsageFlags>()
            .ok()
            .filter(|it| it.is_set(PropertyUsageFlags::SCRIPT_VARIABLE))?;
        Some((
            property.get("name")?.try_to_relaxed::<StringName>().ok()?,
            property.get("type")?.try_to::<VariantType>().ok()?,
        ))
    };
    let (declared, entity) = (
        Vec::from_iter(
            node.get_property_list()
                .iter_shared()
                .filter_map(declaration),
        ),
        entity.bind(),
    );
    let is_declared = |(name, value): (&StringName, &Variant)| {
        let Some(&(_, ty)) = declared.iter().find(|it| it.0 == *name) else {
            return false;
        };
        let fits = ty == VariantType::NIL || family(ty) == family(value.get_type());
        if !fits {
            godot_error!(
                "the scene for {} declares `{name}` as {ty:?}, and that field is {:?}",
                entity.names.entity,
                value.get_type()
            );
        }
        fits
    };
    entity
        .names
        .fields
        .iter()
        .zip(&entity.values)
        .map(is_declared)
        .collect()
}

/// Stands for the types that Godot converts between when it sets a variable.
fn family(ty: VariantType) -> VariantType {
    match ty {
        VariantType::INT | VariantType::BOOL => VariantType::FLOAT,
        VariantType::STRING_NAME => VariantType::STRING,
        // The packed arrays come after it.
        _ if ty.ord() > VariantType::ARRAY.ord() => VariantType::ARRAY,
        _ => ty,
    }
}

//! One of the game's entities, for GDScript.

use std::{cell::RefCell, collections::HashMap, rc::Rc, sync::Arc};

use godot::{
    prelude::*,
    register::info::{PropertyInfo, PropertyUsageFlags},
};
use tickwire::{
    AnyId,
    reflect::{DynSession, EntityType, Error, Row, Schema, View},
};

use crate::{
    TickwireReply, TickwireSession,
    names::{Names, listed},
    values,
};

/// An entity as it should be drawn now. Each replicated field is a property, each call to the server a `Callable`,
/// and each of the server's calls a signal.
///
/// One object stands for it from its spawn to its despawn, after which it keeps its last values.
#[derive(GodotClass)]
#[class(no_init, base = RefCounted)]
pub struct TickwireEntity {
    pub(crate) id: AnyId,
    /// The id that it had while it was provisional.
    pub(crate) alias: Option<AnyId>,
    pub(crate) is_alive: bool,
    pub(crate) names: Rc<Names>,
    pub(crate) values: Vec<Variant>,
    pub(crate) parent: Option<AnyId>,
    pub(crate) position: Option<Vector3>,
    pub(crate) rotation: Option<Quaternion>,
    owner: u32,
    is_mine: bool,
    schema: Arc<Schema>,
    /// By call. Each is made once, so that it can be disconnected again.
    callables: RefCell<HashMap<usize, Callable>>,
    /// It may be freed first.
    session: InstanceId,
    base: Base<RefCounted>,
}

#[godot_api]
impl TickwireEntity {
    /// These fields have other values. If there are none, its owner or its parent is another.
    #[signal]
    fn fields_changed(fields: PackedStringArray);

    /// It has left the view.
    #[signal]
    fn despawned();

    /// What fields and arguments name it by. It changes when a predicted spawn is confirmed, and the old one still finds it.
    #[func]
    pub fn get_id(&self) -> Vector3i {
        values::id_to_vector(self.id)
    }

    /// The name of its type.
    #[func]
    pub fn get_type(&self) -> StringName {
        self.names.entity.clone()
    }

    /// The peer that owns it, or 0 for the server.
    #[func]
    pub fn get_owner_id(&self) -> u32 {
        self.owner
    }

    /// Whether this machine's player owns it.
    #[func]
    pub fn is_mine(&self) -> bool {
        self.is_mine
    }

    /// Whether it is still in the view.
    #[func]
    pub fn exists(&self) -> bool {
        self.is_alive
    }

    /// The entity that it is a child of, or null.
    #[func]
    pub fn get_parent(&self) -> Option<Gd<Self>> {
        self.session()?.bind().entity(self.parent?)
    }
}

#[godot_api]
impl IRefCounted for TickwireEntity {
    fn on_get(&self, property: StringName) -> Option<Variant> {
        if let Some(field) = self.field(&property) {
            return Some(self.values[field].clone());
        }
        let (this, call) = (
            self.to_gd(),
            self.names.calls.iter().position(|it| *it == property)?,
        );
        Some(match self.ty().calls[call].is_to_server {
            true => (self.callables.borrow_mut().entry(call))
                .or_insert_with(|| {
                    // The entity holds it, so it must not hold the entity.
                    let id = this.instance_id();
                    Callable::from_fn(property.to_string(), move |arguments| {
                        Gd::<Self>::try_from_instance_id(id)
                            .ok()?
                            .bind()
                            .call_server(call, arguments)
                    })
                })
                .to_variant(),
            false => Signal::from_object_signal(&this, &property).to_variant(),
        })
    }

    /// Writes a field that is `from = Owner`. It reads so after the next update.
    fn on_set(&mut self, property: StringName, value: Variant) -> bool {
        let Some(field) = self.field(&property) else {
            return false;
        };
        let _ = self.send(|net| {
            let (ty, mut bytes) = (&self.ty().fields[field].ty, Vec::new());
            values::write(&self.schema, ty, &value, &mut bytes)
                .map_err(|it| format!("{}.{property}{it}", self.names.entity))?;
            net.set_field(self.id, field, &bytes)
                .map_err(|it| it.to_string())
        });
        true
    }

    fn on_get_property_list(&mut self) -> Vec<PropertyInfo> {
        let info = |name: &StringName| PropertyInfo {
            usage: PropertyUsageFlags::EDITOR | PropertyUsageFlags::NIL_IS_VARIANT,
            ..PropertyInfo::new_var::<Variant>(&name.to_string())
        };
        self.names.fields.iter().map(info).collect()
    }

    fn to_string(&self) -> GString {
        GString::from(&format!("{}{}", self.names.entity, self.get_id()))
    }
}

impl TickwireEntity {
    pub(crate) fn spawn(
        net: &DynSession,
        session: InstanceId,
        names: Rc<Names>,
        row: &Row,
    ) -> Gd<Self> {
        let count = names.fields.len();
        let mut this = Gd::from_init_fn(|base| Self {
            id: row.id(),
            alias: None,
            is_alive: true,
            values: vec![Variant::nil(); count],
            names,
            parent: None,
            position: None,
            rotation: None,
            owner: 0,
            is_mine: false,
            schema: net.schema().clone(),
            callables: RefCell::default(),
            session,
            base,
        });
        this.bind_mut().read(net.view(), row, 0..count);
        let signals = Vec::from_iter(this.bind().signals_of_calls().map(GString::from));
        signals.iter().for_each(|it| this.add_user_signal(it));
        this
    }

    pub(crate) fn read(&mut self, view: &View, row: &Row, fields: impl IntoIterator<Item = usize>) {
        (self.owner, self.is_mine, self.parent) = (
            row.owner().map_or(0, |it| it.get()),
            row.is_mine(),
            row.parent(),
        );
        self.position = row
            .position()
            .map(|it| Vector3::new(it.x as real, it.y as real, it.z as real));
        self.rotation = row
            .rotation()
            .map(|it| Quaternion::new(it.x as real, it.y as real, it.z as real, it.w as real));
        let mut bytes = Vec::new();
        for field in fields {
            bytes.clear();
            if view.write_field(row.id(), field, &mut bytes).is_ok() {
                self.values[field] =
                    values::read_only(&self.schema, &self.ty().fields[field].ty, &mut &bytes[..]);
            }
        }
    }

    /// Returns a reply if the call has one, which fails if the call was not sent.
    fn call_server(&self, index: usize, arguments: &[&Variant]) -> Option<Gd<TickwireReply>> {
        let call = &self.ty().calls[index];
        let name = || format!("{}.{}", self.names.entity, self.names.calls[index]);
        let sent = self.send(|net| {
            if arguments.len() != call.arguments.len() {
                let takes = listed(call.arguments.iter().map(|it| &it.name));
                return Err(format!(
                    "{} was given {} arguments, and takes: {takes}",
                    name(),
                    arguments.len()
                ));
            }
            let mut bytes = Vec::new();
            for (argument, value) in call.arguments.iter().zip(arguments) {
                values::write(&self.schema, &argument.ty, value, &mut bytes)
                    .map_err(|it| format!("{}({}){it}", name(), argument.name))?;
            }
            net.call(self.id, index, &bytes)
                .map_err(|it| it.to_string())
        });
        let reply = call.reply.as_ref().map(|_| TickwireReply::waiting())?;
        match (sent, self.session()) {
            (Ok(Some(request)), Some(mut session)) => {
                session.bind_mut().await_reply(request, reply.clone())
            }
            (failed, _) => TickwireReply::fail_soon(&reply, failed.err().unwrap_or_default()),
        }
        Some(reply)
    }

    pub(crate) fn has_place(&self) -> bool {
        self.position.is_some() || self.rotation.is_some()
    }

    fn ty(&self) -> &EntityType {
        &self.schema.entities[self.id.kind()]
    }

    fn field(&self, name: &StringName) -> Option<usize> {
        self.names.fields.iter().position(|it| it == name)
    }

    fn signals_of_calls(&self) -> impl Iterator<Item = &StringName> {
        (self.ty().calls.iter().zip(&self.names.calls))
            .filter(|it| !it.0.is_to_server)
            .map(|it| it.1)
    }

    fn session(&self) -> Option<Gd<TickwireSession>> {
        Gd::try_from_instance_id(self.session).ok()
    }

    /// Reports a script's mistake. That an entity has gone is none.
    fn send<R>(
        &self,
        send: impl FnOnce(&mut DynSession) -> Result<R, String>,
    ) -> Result<R, String> {
        let mut session = self
            .session()
            .filter(|_| self.is_alive)
            .ok_or_else(|| Error::Absent.to_string())?;
        let mut session = session.bind_mut();
        send(session.net_mut().ok_or_else(|| Error::Absent.to_string())?).inspect_err(|it| {
            if *it != Error::Absent.to_string() {
                godot_error!("{it}");
            }
        })
    }
}

//! One frame of a session. Scripts may call back in from any signal, so all that happened is worked out first,
//! and then told with nothing borrowed.

use std::panic::{AssertUnwindSafe, catch_unwind};

use godot::prelude::*;
use tickwire::{
    AnyId, Event, NoReply, Reason, Status,
    reflect::{Change, DynEvent},
};

use super::{Running, TickwireSession};
use crate::{TickwireEntity, TickwireReply, TickwireSpawner, values};

type Entity = Gd<TickwireEntity>;

enum Notice {
    Spawned(Entity),
    Changed(Entity, Vec<usize>),
    Despawned(Entity),
    Call {
        entity: Option<Entity>,
        type_name: StringName,
        method: StringName,
        arguments: Vec<Variant>,
    },
    Reply(Gd<TickwireReply>, Result<Variant, String>),
    Signal(&'static str, Option<Variant>),
}

pub(super) fn run(mut this: Gd<TickwireSession>) {
    if this.bind().running.is_none() {
        return;
    }
    this.emit_signal("updating", &[]);
    let (id, mut session) = (this.instance_id(), this.bind_mut());
    let link = [session.link_delay, session.link_jitter, session.link_loss];
    let Some(running) = &mut session.running else {
        return;
    };
    running.set_link(link);
    let is_sound = catch_unwind(AssertUnwindSafe(|| running.net.update())).is_ok();
    let is_over = !is_sound
        || matches!(
            running.net.status(),
            Status::Refused(_) | Status::Disconnected(_)
        );
    let notices = if is_sound {
        running.collect(id)
    } else {
        running.abandon()
    };
    running.is_broken = !is_sound;
    drop(session);

    for notice in notices {
        match notice {
            Notice::Reply(reply, outcome) => TickwireReply::complete(reply, outcome),
            _ if this.is_instance_valid() => tell(&mut this, notice),
            _ => {}
        }
    }
    if is_over && this.is_instance_valid() {
        let mut session = this.bind_mut();
        session.running = session.next.take().map(Running::new);
    }
}

impl Running {
    fn collect(&mut self, session: InstanceId) -> Vec<Notice> {
        let (view, mut notices, mut despawns) = (self.net.view(), Vec::new(), Vec::new());
        for change in view.changes() {
            match change {
                Change::Confirmed { provisional, id } => {
                    if let Some(mut entity) = self.entities.get(&provisional).cloned() {
                        self.entities.insert(id, entity.clone());
                        let mut entity = entity.bind_mut();
                        (entity.id, entity.alias) = (id, Some(provisional));
                    }
                }
                Change::Spawned(id) => notices.extend(view.get(id).map(|row| {
                    let entity = TickwireEntity::spawn(
                        &self.net,
                        session,
                        self.names[id.kind()].clone(),
                        row,
                    );
                    self.entities.insert(id, entity.clone());
                    Notice::Spawned(entity)
                })),
                Change::Changed(id, fields) => {
                    notices.extend(self.entities.get_mut(&id).zip(view.get(id)).map(
                        |(entity, row)| {
                            entity.bind_mut().read(view, row, fields.iter().copied());
                            Notice::Changed(entity.clone(), fields.to_vec())
                        },
                    ))
                }
                Change::Despawned(id) => {
                    despawns.extend(self.entities.get(&id).cloned().map(Notice::Despawned))
                }
            }
        }
        let schema = self.net.schema();
        let declared = |id: AnyId, call: usize| &schema.entities[id.kind()].calls[call];
        for event in self.net.events() {
            notices.extend(match *event {
                DynEvent::Session(ref event) => signal(event, self),
                DynEvent::Call {
                    id,
                    call,
                    ref arguments,
                } => {
                    let (names, bytes) = (&self.names[id.kind()], &mut &arguments[..]);
                    Some(Notice::Call {
                        entity: self.entities.get(&id).cloned(),
                        type_name: names.entity.clone(),
                        method: names.calls[call].clone(),
                        arguments: declared(id, call)
                            .arguments
                            .iter()
                            .map(|it| values::read(schema, &it.ty, bytes))
                            .collect(),
                    })
                }
                DynEvent::Reply {
                    request,
                    id,
                    call,
                    ref outcome,
                } => (self
                    .replies
                    .remove(&request)
                    .zip(declared(id, call).reply.as_ref()))
                .map(|(reply, ty)| {
                    Notice::Reply(
                        reply,
                        outcome
                            .as_ref()
                            .map(|it| values::read(schema, ty, &mut &it[..]))
                            .map_err(NoReply::to_string),
                    )
                }),
            });
        }
        // Whoever hears an entity's last call can still use it.
        notices.append(&mut despawns);
        notices
    }

    /// The game has panicked, and its state cannot be trusted.
    fn abandon(&mut self) -> Vec<Notice> {
        let replies = self
            .replies
            .drain()
            .map(|(_, it)| Notice::Reply(it, Err(NoReply::LinkLost.to_string())));
        let ended = Notice::Signal(
            "server_disconnected",
            Some("the game panicked".to_variant()),
        );
        let entities = self
            .entities
            .drain()
            .filter(|(id, it)| it.bind().id == *id)
            .map(|it| Notice::Despawned(it.1));
        replies.chain([ended]).chain(entities).collect()
    }
}

fn signal(event: &Event, running: &Running) -> Option<Notice> {
    let text = |text: &dyn ToString| Some(text.to_string().to_variant());
    let (name, argument) = match event {
        Event::Joined => ("connected_to_server", None),
        Event::Disconnected(Reason::Left) if matches!(running.net.status(), Status::Refused(_)) => {
            return None;
        }
        Event::Disconnected(reason) if matches!(running.net.status(), Status::Refused(_)) => {
            ("connection_failed", text(reason))
        }
        Event::Disconnected(reason) => ("server_disconnected", text(reason)),
        Event::Resuming => ("resuming", None),
        Event::Resumed => ("resumed", None),
        Event::PeerJoined(peer) => ("peer_connected", Some(peer.get().to_variant())),
        Event::PeerLeft { peer, .. } => ("peer_disconnected", Some(peer.get().to_variant())),
        Event::PeerAway(peer) => ("peer_away", Some(peer.get().to_variant())),
        Event::PeerResumed(peer) => ("peer_resumed", Some(peer.get().to_variant())),
        Event::Frozen(id) => (
            "entity_frozen",
            Some(running.entities.get(id)?.to_variant()),
        ),
        Event::Thawed(id) => (
            "entity_thawed",
            Some(running.entities.get(id)?.to_variant()),
        ),
        Event::LobbyOpened(code) => ("lobby_opened", text(code)),
        Event::LobbyClosed(reason) => ("lobby_closed", text(reason)),
        Event::LayerLoaded(name) => ("layer_loaded", text(name)),
        Event::LayerUnloaded(name) => ("layer_unloaded", text(name)),
        Event::Warning(warning) => {
            godot_warn!("{warning}");
            return None;
        }
        _ => return None,
    };
    Some(Notice::Signal(name, argument))
}

fn tell(this: &mut Gd<TickwireSession>, notice: Notice) {
    let spawners = Vec::from_iter(
        this.bind()
            .spawners
            .iter()
            .filter(|it| it.is_instance_valid())
            .cloned(),
    );
    let (spawners, is_replaced) = (
        spawners.into_iter().filter(Gd::is_instance_valid),
        this.bind().next.is_some(),
    );
    match notice {
        Notice::Spawned(entity) => {
            spawners.for_each(|it| TickwireSpawner::spawn(it, &entity));
            emit(this, "entity_spawned", &[entity.to_variant()]);
        }
        Notice::Changed(mut entity, fields) => {
            spawners.for_each(|it| TickwireSpawner::refresh(it, &entity, &fields));
            if entity.has_connections("fields_changed") {
                let names: PackedStringArray = fields
                    .iter()
                    .map(|&it| GString::from(&entity.bind().names.fields[it]))
                    .collect();
                entity.emit_signal("fields_changed", &[names.to_variant()]);
            }
        }
        Notice::Despawned(mut entity) => {
            let ids = [Some(entity.bind().id), entity.bind().alias];
            entity.bind_mut().is_alive = false;
            if let Some(running) = &mut this.bind_mut().running {
                ids.iter()
                    .flatten()
                    .for_each(|id| _ = running.entities.remove(id));
            }
            entity.emit_signal("despawned", &[]);
            spawners.for_each(|it| TickwireSpawner::despawn(it, &entity));
            emit(this, "entity_despawned", &[entity.to_variant()]);
        }
        Notice::Call {
            mut entity,
            type_name,
            method,
            arguments,
        } => {
            if let Some(entity) = &mut entity {
                entity.emit_signal(&method, &arguments);
                spawners.for_each(|it| TickwireSpawner::deliver(it, entity, &method, &arguments));
            }
            let name = format!("{type_name}.{method}");
            emit(
                this,
                "rpc_received",
                &[
                    entity.to_variant(),
                    name.to_variant(),
                    VarArray::from_iter(arguments).to_variant(),
                ],
            );
        }
        Notice::Reply(..) => {}
        // A script that has started another session does not expect to hear of this one.
        Notice::Signal("connection_failed" | "server_disconnected", _) if is_replaced => {}
        Notice::Signal(name, argument) => emit(this, name, argument.as_slice()),
    }
}

/// A script may have freed the node meanwhile.
fn emit(this: &mut Gd<TickwireSession>, signal: &str, arguments: &[Variant]) {
    if this.is_instance_valid() {
        this.emit_signal(signal, arguments);
    }
}

//! A session of any game.

mod erased;

use std::{any::Any, fmt, sync::Arc, time::Duration};

use tickwire_schema::{Shape, Target};

use self::erased::Erased;
use super::{
    Error, Schema, View,
    error::pick,
    transcode::{to_flat, to_words},
};
use crate::{
    protocol::{AnyId, Stats, TypeRegistry},
    rpc::{CallLog, NoReply, Pending, next_request},
    transport::Link,
    wire::{Plain, Reading, Rules, Unpacker},
    world::{ArgumentList, Event, Game, RowPacker, RowReader, Session, Status, Warning, World},
};

/// Something that happened in an update of a [`DynSession`].
#[derive(Clone, Debug, PartialEq)]
pub enum DynEvent {
    /// An event of the session. The [`View`] tells of spawns, despawns and confirmations instead.
    Session(Event),
    /// One of the server's calls ran here. Its entity may have despawned since.
    Call {
        /// The entity.
        id: AnyId,
        /// Its position among that type's calls.
        call: usize,
        /// The [flat](super::Flat) bytes of each in turn.
        arguments: Vec<u8>,
    },
    /// A request has ended. Each does exactly once.
    Reply {
        /// What [`DynSession::call`] returned.
        request: u32,
        /// The entity that was called.
        id: AnyId,
        /// The position of the call.
        call: usize,
        /// The flat bytes of what it returned, or why there are none.
        outcome: Result<Vec<u8>, NoReply>,
    },
}

struct Request {
    number: u32,
    id: AnyId,
    call: usize,
    words: Pending<Vec<u32>>,
}

/// A [`Session`] whose entities, fields and calls are named by their positions in its [`Schema`], and whose
/// values are [flat](super::Flat) bytes. The game's own steps, hooks and handlers run as they always do.
pub struct DynSession {
    session: Box<dyn Erased>,
    registry: Arc<TypeRegistry>,
    schema: Arc<Schema>,
    view: View,
    events: Vec<DynEvent>,
    requests: Vec<Request>,
    last_request: u32,
}

impl DynSession {
    /// Takes over a session. Its first update reports every entity as spawned.
    pub fn new<G: Game>(mut session: Session<G>) -> Self {
        if let Some(world) = session.player_world_mut() {
            world.state_mut::<CallLog>();
        }
        let registry = session.world().registry.clone();
        Self {
            session: Box::new(session),
            schema: Arc::new(Schema::new(&registry.protocol)),
            registry,
            view: View::of::<G>(),
            events: Vec::new(),
            requests: Vec::new(),
            last_request: 0,
        }
    }

    /// The session, if it is of this game. Its events are taken by each update of this one.
    pub fn typed<G: Game>(&mut self) -> Option<&mut Session<G>> {
        (&mut *self.session as &mut dyn Any).downcast_mut()
    }

    /// The game's types.
    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// Runs [`Session::update`], and renews the [`view`](Self::view) and the [`events`](Self::events).
    pub fn update(&mut self) {
        self.session.update(None);
        self.collect();
    }

    /// The same for [`Session::update_at`].
    pub fn update_at(&mut self, now: Duration) {
        self.session.update(Some(now));
        self.collect();
    }

    /// The entities as of the latest update, and what that changed.
    pub fn view(&self) -> &View {
        &self.view
    }

    /// What happened in the latest update. A peer joins before the calls, and leaves after them.
    pub fn events(&self) -> &[DynEvent] {
        &self.events
    }

    /// Sets the player's controls, as [`Session::set_input`] does.
    ///
    /// # Errors
    ///
    /// If `input` is not one value of the schema's input type, with finite numbers.
    pub fn set_input(&mut self, input: &[u8]) -> Result<(), Error> {
        let item = || "the input".to_owned();
        let packed = self.pack(
            RowPacker::lossless(),
            [&self.registry.protocol.input],
            input,
            item,
        )?;
        let words = Unpacker::for_field(packed.words(), FINITE);
        (self.session.set_input(words)).map_err(|it| Error::BadValue {
            item: item(),
            cause: it.0,
        })
    }

    /// Writes a field that is `from = Owner`, in an entity that this machine's player owns. The view has it
    /// after the next update.
    ///
    /// # Errors
    ///
    /// If there is no such entity or field, the player may not write it, or `value` is not of its type.
    pub fn set_field(&mut self, id: AnyId, field: usize, value: &[u8]) -> Result<(), Error> {
        let entity = pick(&self.schema.entities, id.kind(), &self.schema.name, "kind")?;
        let declared = pick(&entity.fields, field, &entity.name, "field")?;
        let item = || format!("{}.{}", entity.name, declared.name);
        if !declared.is_owner_written {
            return Err(Error::ServerOnly(item()));
        }
        let shape = &self.registry.protocol.entities[id.kind()].fields[field].shape;
        let packed = self.pack(RowPacker::lossless(), [shape], value, item)?;

        let world = self.session.world_mut();
        world.settle();
        let slot = world.find_visible(id).ok_or(Error::Absent)?;
        if !world.owns(id) {
            return Err(Warning::NotOwner { item: item() }.into());
        }
        let source = |index| (index == field).then(|| packed.words());
        let applied = (world.code.clone().vtable(id.kind)).apply(
            world,
            slot,
            &mut RowReader::new(&source, FINITE),
        );
        applied.map_err(|it| Error::BadValue {
            item: item(),
            cause: it.0,
        })
    }

    /// Says that what has just been written into an entity of the player's is a jump, as [`Cx::teleport`](crate::Cx::teleport) does.
    ///
    /// # Errors
    ///
    /// If the entity is absent, or is not the player's.
    pub fn teleport(&mut self, id: AnyId) -> Result<(), Error> {
        let world = self.session.world_mut();
        let slot = world.find_visible(id).ok_or(Error::Absent)?;
        if !world.owns(id) {
            let item = format!("a teleport of {}", self.schema.entities[id.kind()].name);
            return Err(Warning::NotOwner { item }.into());
        }
        world.table_mut(id.kind).touch(slot);
        world.teleport(id);
        Ok(())
    }

    /// Calls the server with the bytes of each argument in turn. For a call that returns a value, it gives
    /// the number that its [`DynEvent::Reply`] will have, which is never 0.
    ///
    /// # Errors
    ///
    /// If there is no such entity or call, the player may not make it, or an argument is wrong. Nothing is
    /// sent then, and no reply comes.
    pub fn call(&mut self, id: AnyId, call: usize, arguments: &[u8]) -> Result<Option<u32>, Error> {
        let registry = self.registry.clone();
        let entity = pick(
            &registry.protocol.entities,
            id.kind(),
            &self.schema.name,
            "kind",
        )?;
        let rpc = pick(&entity.rpcs, call, &entity.name, "call")?;
        let item = || format!("{}.{}", entity.name, rpc.name);
        if rpc.target != Target::Server {
            return Err(Error::ServerOnly(item()));
        }
        let packer = RowPacker::new(registry.call_rules(false).limits);
        let mut packed = self.pack(
            packer,
            rpc.arguments.iter().map(|it| &it.1),
            arguments,
            item,
        )?;

        let world = self.session.world_mut();
        world.settle();
        // A confirmed spawn may be named by its old id.
        let id = world.table(id.kind).slots[world.find_visible(id).ok_or(Error::Absent)?].id;
        if rpc.require_owner && !world.is_server() && !world.owns(id) {
            return Err(Warning::NotOwner { item: item() }.into());
        }
        let request = rpc.reply.as_ref().map(|_| next_request(world));
        if let Some(number) = request {
            packed.field(&number.unwrap_or_default(), &Plain);
        }
        let checked = world.check_arguments(id, (call, false), &packed)?;
        // The server would drop a client whose arguments it could not unpack.
        let words = Unpacker::new(packed.words(), registry.call_rules(true));
        ArgumentList::check(world.code.vtable(id.kind).arguments_of(call), words).map_err(
            |it| Error::BadValue {
                item: item(),
                cause: it.0,
            },
        )?;
        let Some(request) = request else {
            self.session.send(checked);
            return Ok(None);
        };
        let words = request
            .and_then(|_| self.session.request(checked))
            .unwrap_or_else(Pending::failed);
        self.last_request = self.last_request.checked_add(1).unwrap_or(1);
        self.requests.push(Request {
            number: self.last_request,
            id,
            call,
            words,
        });
        Ok(Some(self.last_request))
    }

    /// See [`Session::status`].
    pub fn status(&self) -> Status {
        self.session.status()
    }

    /// The local world, for its roster and its clock.
    pub fn world(&self) -> &World {
        self.session.world()
    }

    /// See [`Session::now`].
    pub fn now(&self) -> Duration {
        self.session.now()
    }

    /// See [`Session::stats`].
    pub fn stats(&self) -> Option<&Stats> {
        self.session.stats()
    }

    /// What others can join a host by, once there is something.
    pub fn invite(&self) -> Option<String> {
        self.session.invite()
    }

    /// See [`Session::set_link`].
    pub fn set_link(&mut self, link: Link) {
        self.session.set_link(link);
    }

    /// See [`Session::leave`]. The next update reports the despawns.
    pub fn leave(&mut self) {
        self.session.leave();
    }

    /// Packs a field for each shape, from exactly these `bytes`.
    fn pack<'a>(
        &self,
        mut packer: RowPacker,
        shapes: impl IntoIterator<Item = &'a Shape>,
        mut bytes: &[u8],
        item: impl Fn() -> String,
    ) -> Result<RowPacker, Error> {
        let protocol = &self.registry.protocol;
        let packed = (shapes.into_iter()).try_for_each(|shape| {
            packer.field_with(|out| to_words(protocol, shape, &mut bytes, out))
        });
        match packed.and(
            bytes
                .is_empty()
                .then_some(())
                .ok_or("there are bytes after its end"),
        ) {
            Ok(()) => Ok(packer),
            Err(cause) => Err(Error::BadValue {
                item: item(),
                cause,
            }),
        }
    }

    fn collect(&mut self) {
        self.view.follow(self.session.world_mut());
        let is_the_views = |it: &Event| {
            matches!(
                it,
                Event::Spawned(_) | Event::Despawned(_) | Event::Confirmed { .. }
            )
        };
        let (endings, others): (Vec<_>, Vec<_>) = (self.session.events().into_iter())
            .filter(|it| !is_the_views(it))
            .partition(|it| matches!(it, Event::PeerLeft { .. } | Event::Disconnected(_)));
        self.events.clear();
        self.events
            .extend(others.into_iter().map(DynEvent::Session));

        let registry = &self.registry;
        let rpc = |id: AnyId, call: usize| &registry.protocol.entities[id.kind()].rpcs[call];
        if let Some(CallLog(log)) = self.session.world_mut().features.get_mut() {
            self.events.extend(log.drain(..).map(|(id, call, words)| {
                let arguments = flatten(
                    registry,
                    rpc(id, call).arguments.iter().map(|it| &it.1),
                    &words,
                );
                DynEvent::Call {
                    id,
                    call,
                    arguments,
                }
            }));
        }
        self.requests.retain_mut(
            |&mut Request {
                 number,
                 id,
                 call,
                 ref mut words,
             }| {
                let Some(outcome) = words.poll() else {
                    return true;
                };
                let outcome = outcome.map(|words| flatten(registry, &rpc(id, call).reply, &words));
                self.events.push(DynEvent::Reply {
                    request: number,
                    id,
                    call,
                    outcome,
                });
                false
            },
        );
        self.events
            .extend(endings.into_iter().map(DynEvent::Session));
    }
}

/// How a value from an engine is read. The server would drop a client that sent NaN.
const FINITE: Reading = Reading {
    rules: Rules {
        finite: true,
        ..Reading::LOSSLESS.rules
    },
    ..Reading::LOSSLESS
};

/// The flat bytes of values that came over the wire.
fn flatten<'a>(
    registry: &TypeRegistry,
    shapes: impl IntoIterator<Item = &'a Shape>,
    words: &[u32],
) -> Vec<u8> {
    let (words, mut bytes) = (
        &mut Unpacker::new(words, Reading::LOSSLESS.rules),
        Vec::new(),
    );
    shapes
        .into_iter()
        .for_each(|shape| to_flat(&registry.protocol, shape, words, &mut bytes));
    bytes
}

impl fmt::Debug for DynSession {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DynSession")
            .field("game", &self.schema.name)
            .field("status", &self.status())
            .finish_non_exhaustive()
    }
}

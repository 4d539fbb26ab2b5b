//! The node that runs a session.

mod update;

use std::{collections::HashMap, rc::Rc, time::Duration};

use godot::{global::Error as GodotError, prelude::*};
use tickwire::{
    AnyId, Link, NoReply, Status,
    reflect::{DynSession, Mode, Options},
};

use crate::{
    TickwireEntity, TickwireReply, TickwireSpawner,
    names::{Names, listed},
    tickwire_godot_game, values, wiring,
};

/// Joins or hosts a game, and updates it at the start of every frame, also while the tree is paused.
#[derive(GodotClass)]
#[class(base = Node)]
pub struct TickwireSession {
    /// The relay through which to host, or to find a lobby code.
    #[export]
    relay: GString,
    /// Who the player says that they are.
    #[var]
    claim: GString,
    /// The token that proves it.
    #[var]
    token: GString,
    /// The round trip that a simulated link adds. It can be changed in play.
    #[export(range = (0.0, 1000.0, suffix = "ms"))]
    pub(crate) link_delay: f64,
    /// The same for its jitter.
    #[export(range = (0.0, 200.0, suffix = "ms"))]
    pub(crate) link_jitter: f64,
    /// The same for its loss.
    #[export(range = (0.0, 100.0, suffix = "%"))]
    pub(crate) link_loss: f64,

    running: Option<Running>,
    /// The session that takes over when the end of that one has been reported.
    next: Option<DynSession>,
    spawners: Vec<Gd<TickwireSpawner>>,
    base: Base<Node>,
}

struct Running {
    net: DynSession,
    /// By kind.
    names: Vec<Rc<Names>>,
    /// By id, and by the provisional id of each confirmed spawn.
    entities: HashMap<AnyId, Gd<TickwireEntity>>,
    replies: HashMap<u32, Gd<TickwireReply>>,
    /// The settings of the link that it was last given.
    link: [f64; 3],
    /// Whether the game has panicked, so that none of its code may run again.
    is_broken: bool,
}

/// What it leaves is told at the end of the frame, since no script may run while it is being freed.
impl Drop for TickwireSession {
    fn drop(&mut self) {
        let Some(running) = &mut self.running else {
            return;
        };
        running
            .replies
            .values()
            .for_each(|it| TickwireReply::fail_soon(it, NoReply::LinkLost.to_string()));
        for entity in running.entities.values_mut() {
            if std::mem::take(&mut entity.bind_mut().is_alive) {
                entity.call_deferred("emit_signal", &["despawned".to_variant()]);
            }
        }
        for spawner in self.spawners.iter_mut().filter(|it| it.is_instance_valid()) {
            spawner.call_deferred("_tickwire_clear", &[]);
        }
    }
}

impl Running {
    fn new(net: DynSession) -> Self {
        let names = net
            .schema()
            .entities
            .iter()
            .map(|it| Rc::new(Names::of(it)))
            .collect();
        Self {
            net,
            names,
            entities: HashMap::new(),
            replies: HashMap::new(),
            link: [0.0; 3],
            is_broken: false,
        }
    }

    fn set_link(&mut self, link @ [delay, jitter, loss]: [f64; 3]) {
        if std::mem::replace(&mut self.link, link) != link {
            let time =
                |milliseconds: f64| Duration::from_micros(u64::from((milliseconds * 1e3) as u32));
            self.net.set_link(
                Link::perfect()
                    .round_trip(time(delay))
                    .jitter(time(jitter))
                    .loss(loss / 100.0),
            );
        }
    }
}

#[godot_api]
impl INode for TickwireSession {
    fn init(base: Base<Node>) -> Self {
        wiring::connect_own(base.to_init_gd(), &[("tree_entered", "_tickwire_enter")]);
        let [relay, claim, token] = Default::default();
        Self {
            relay,
            claim,
            token,
            link_delay: 0.0,
            link_jitter: 0.0,
            link_loss: 0.0,
            running: None,
            next: None,
            spawners: Vec::new(),
            base,
        }
    }
}

#[godot_api]
impl TickwireSession {
    /// The session is about to update. Input that is set now leaves in this frame.
    #[signal]
    fn updating();
    /// The player is in the game.
    #[signal]
    fn connected_to_server();
    /// They never got in.
    #[signal]
    fn connection_failed(reason: GString);
    /// The session is over.
    #[signal]
    fn server_disconnected(reason: GString);
    /// They have lost the link, and the session is trying to get their place back.
    #[signal]
    fn resuming();
    /// They have it back.
    #[signal]
    fn resumed();
    /// A peer is on the roster, the player included.
    #[signal]
    fn peer_connected(id: u32);
    /// A peer is off it.
    #[signal]
    fn peer_disconnected(id: u32);
    /// On a host: a peer's link has dropped, and its place is being kept.
    #[signal]
    fn peer_away(id: u32);
    /// It is back.
    #[signal]
    fn peer_resumed(id: u32);
    /// An authored entity is no longer relevant to this client, and stays as it is.
    #[signal]
    fn entity_frozen(entity: Gd<TickwireEntity>);
    /// It is up to date again.
    #[signal]
    fn entity_thawed(entity: Gd<TickwireEntity>);
    /// The relay has given this host a lobby.
    #[signal]
    fn lobby_opened(code: GString);
    /// The relay has refused it, or is out of reach.
    #[signal]
    fn lobby_closed(reason: GString);
    /// A layer was loaded.
    #[signal]
    fn layer_loaded(name: GString);
    /// A layer was unloaded.
    #[signal]
    fn layer_unloaded(name: GString);
    /// An entity came into the view.
    #[signal]
    fn entity_spawned(entity: Gd<TickwireEntity>);
    /// An entity left it.
    #[signal]
    fn entity_despawned(entity: Gd<TickwireEntity>);
    /// One of the server's calls ran, such as `"Rocket.exploded"`. The entity is null if it has left the view.
    #[signal]
    fn rpc_received(entity: Option<Gd<TickwireEntity>>, method: GString, arguments: VarArray);

    #[func(gd_self)]
    fn _tickwire_enter(this: Gd<Self>) {
        wiring::call_each_frame(this.upcast(), "_tickwire_update");
    }

    #[func(gd_self)]
    fn _tickwire_update(this: Gd<Self>) {
        update::run(this);
    }

    /// Starts to join an address, a lobby code or an invite. Any session before it is left.
    #[func]
    pub fn join(&mut self, address: GString) -> GodotError {
        self.start(Mode::Join, &address)
    }

    /// Starts a server with a player on this machine. It listens on `address`, or where the game's settings say.
    #[func]
    pub fn host(&mut self, #[opt(default = "")] address: GString) -> GodotError {
        self.start(Mode::Host, &address)
    }

    /// The same with no network.
    #[func]
    pub fn play_offline(&mut self) -> GodotError {
        self.start(Mode::Offline, &GString::new())
    }

    /// Ends the session. The next frame reports that, and the despawns.
    #[func]
    pub fn leave(&mut self) {
        self.next = None;
        self.net_mut().into_iter().for_each(DynSession::leave);
    }

    /// Sets the player's controls, which are sent on every tick from now on.
    #[func]
    pub fn set_input(&mut self, input: Variant) {
        let Some(net) = self
            .next
            .as_mut()
            .or(self.running.as_mut().map(|it| &mut it.net))
        else {
            return;
        };
        let mut bytes = Vec::new();
        let written = values::write(net.schema(), &net.schema().input, &input, &mut bytes)
            .map_err(|it| format!("input{it}"));
        if let Err(mistake) =
            written.and_then(|()| net.set_input(&bytes).map_err(|it| it.to_string()))
        {
            godot_error!("{mistake}");
        }
    }

    /// Says that what has just been written into an entity is a jump, which others should not interpolate.
    #[func]
    pub fn teleport(&mut self, entity: Gd<TickwireEntity>) {
        let (id, is_alive) = (entity.bind().id, entity.bind().is_alive);
        if let Some(Err(mistake)) = self
            .net_mut()
            .filter(|_| is_alive)
            .map(|it| it.teleport(id))
        {
            godot_error!("{mistake}");
        }
    }

    /// Whether the player is in the game.
    #[func]
    pub fn is_joined(&self) -> bool {
        self.net().is_some_and(|it| it.status() == Status::Joined)
    }

    /// The player's peer id, or 0 until the server has admitted them.
    #[func]
    pub fn get_unique_id(&self) -> u32 {
        self.net()
            .and_then(|it| it.world().local_peer())
            .map_or(0, |it| it.get())
    }

    /// The roster, the player included.
    #[func]
    pub fn get_peers(&self) -> PackedInt64Array {
        self.net()
            .into_iter()
            .flat_map(|it| it.world().peers())
            .map(|it| i64::from(it.get()))
            .collect()
    }

    /// How long the server has been running, in seconds.
    #[func]
    pub fn get_server_time(&self) -> f64 {
        self.net()
            .map_or(0.0, |it| it.world().server_time().as_secs_f64())
    }

    /// What others can join a host by. It is empty while there is nothing.
    #[func]
    pub fn get_invite(&self) -> GString {
        GString::from(
            &self
                .next
                .as_ref()
                .or(self.net())
                .and_then(DynSession::invite)
                .unwrap_or_default(),
        )
    }

    /// Every entity of a type.
    #[func]
    pub fn get_entities(&self, type_name: StringName) -> Array<Gd<TickwireEntity>> {
        self.kind(&type_name)
            .into_iter()
            .flat_map(|kind| self.of_kind(kind))
            .collect()
    }

    /// An entity of this type that the player owns, or null.
    #[func]
    pub fn get_mine(&self, type_name: StringName) -> Option<Gd<TickwireEntity>> {
        let mut rows = self.net()?.view().rows(self.kind(&type_name)?).ok()?;
        self.entity(rows.find(|it| it.is_mine())?.id())
    }

    /// The game itself while the player is in it, or null.
    #[func]
    pub fn get_game(&self) -> Option<Gd<TickwireEntity>> {
        self.of_kind(0).next()
    }

    /// The entity that an id names, or null if it is not in the view.
    #[func]
    pub fn get_entity(&self, id: Vector3i) -> Option<Gd<TickwireEntity>> {
        self.entity(values::vector_to_id(id)?)
    }
}

impl TickwireSession {
    /// The session, for Rust code in the same extension.
    pub fn net(&self) -> Option<&DynSession> {
        self.running.as_ref().map(|it| &it.net)
    }

    /// The same to change, or to reach by its [types](DynSession::typed).
    pub fn net_mut(&mut self) -> Option<&mut DynSession> {
        self.running
            .as_mut()
            .filter(|it| !it.is_broken)
            .map(|it| &mut it.net)
    }

    pub(crate) fn entity(&self, id: AnyId) -> Option<Gd<TickwireEntity>> {
        self.running.as_ref()?.entities.get(&id).cloned()
    }

    pub(crate) fn await_reply(&mut self, request: u32, reply: Gd<TickwireReply>) {
        if let Some(running) = &mut self.running {
            running.replies.insert(request, reply);
        }
    }

    /// Tells a spawner of every change from now on, and returns the entities that there are.
    pub(crate) fn add_spawner(&mut self, spawner: Gd<TickwireSpawner>) -> Vec<Gd<TickwireEntity>> {
        self.spawners
            .retain(|it| it.is_instance_valid() && *it != spawner);
        self.spawners.push(spawner);
        (0..self.running.as_ref().map_or(0, |it| it.names.len()))
            .flat_map(|kind| self.of_kind(kind))
            .collect()
    }

    pub(crate) fn remove_spawner(&mut self, spawner: &Gd<TickwireSpawner>) {
        self.spawners
            .retain(|it| it.is_instance_valid() && it != spawner);
    }

    /// Reports a name that the game does not have.
    pub(crate) fn kind(&self, type_name: &StringName) -> Option<usize> {
        let names = self.running.as_ref()?.names.iter().map(|it| &it.entity);
        let kind = names.clone().position(|it| it == type_name);
        if kind.is_none() {
            godot_error!(
                "the game has no entity type named {type_name}; it has {}",
                listed(names)
            );
        }
        kind
    }

    fn of_kind(&self, kind: usize) -> impl Iterator<Item = Gd<TickwireEntity>> {
        let rows = self.net().and_then(|it| it.view().rows(kind).ok());
        rows.into_iter()
            .flatten()
            .filter_map(|row| self.entity(row.id()))
    }

    fn start(&mut self, mode: Mode, address: &GString) -> GodotError {
        // A host gives up its port first.
        self.leave();
        let mut options = Options::default();
        (options.address, options.relay) = (address.to_string(), self.relay.to_string());
        (options.claim, options.token) = (self.claim.to_string(), self.token.to_string());
        match tickwire_godot_game()(mode, &options) {
            Ok(net) if self.running.is_some() => self.next = Some(net),
            Ok(net) => self.running = Some(Running::new(net)),
            Err(error) => {
                godot_error!("{error}");
                return GodotError::ERR_CANT_CREATE;
            }
        }
        GodotError::OK
    }
}

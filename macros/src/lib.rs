//! Tickwire's procedural macros. Games use them through the `tickwire` crate.
//!
//! Each macro parses its input, checks it, and expands it. It reports all the mistakes that it finds
//! and still emits the item, so that one mistake gives one error.

mod codec;
mod dependency;
mod entity;
mod errors;
mod fields;
mod game;
mod hints;
mod item;
mod manifest;
mod methods;
#[cfg(test)]
mod mutations;
mod needs;
mod options;
mod relevance;
mod rollback;
#[cfg(test)]
mod samples;
mod save;
mod side;
#[cfg(test)]
mod snapshots;
mod stray;
mod syntax;
mod wire;

use std::path::{Path, PathBuf};

use proc_macro::{Span, TokenStream};

/// Makes a struct a networked entity, and gives it hooks and RPCs.
///
/// It goes on the struct, and on any number of its `impl` blocks, in any modules. List the type under `entities`
/// in the schema file too.
///
/// ```
/// # use tickwire::prelude::*;
/// # #[net_game(schema = "doc-schemas/door.toml")]
/// # pub struct Arena;
/// #[net_entity]
/// #[derive(Default)]
/// pub struct Door {
///     #[replicated(on_change = swing)]
///     open: bool,
///     #[server_only]
///     uses: u32,
///     angle: f32,
/// }
///
/// #[net_entity]
/// impl Door {
///     #[rpc(to = Server, require_owner = false)]
///     pub fn toggle(&mut self, cx: &mut ServerCx<Self>) {
///         self.open = !self.open;
///         self.uses += 1;
///     }
///
///     fn swing(&mut self, cx: &mut ClientCx<Self>, old: &bool, new: &bool) {
///         self.angle = if *new { 90.0 } else { 0.0 };
///     }
/// }
/// # fn main() {
/// # let mut sim = tickwire::testing::Sim::new(Arena, 1, Link::perfect());
/// # let door = sim.server.with_server(|_, cx| cx.spawn(Door::default())).unwrap();
/// # sim.converge();
/// # sim.clients[0].with(door, |door, cx| door.toggle(cx)).unwrap();
/// # sim.run_until(|sim| sim.clients[0].get(door).unwrap().angle == 90.0);
/// # }
/// ```
///
/// | Option of `#[net_entity]` on the struct | Meaning |
/// |---|---|
/// | `always_relevant` | Every client is told of it, whatever the rules of interest say. |
/// | `visible_if = method` | Only its owner, and peers for whom `method(&self, &World, PeerId)` is true, are told of it. |
/// | `priority = 4` | On a link that cannot carry everything, it is sent four times as often as the default. |
/// | `library` | It belongs to no one game, and each lists it under `library_entities`. It takes the options of a [part](macro@net_part) too. |
///
/// # Fields
///
/// The struct has named fields or none, and no generics. The order of its fields does not affect
/// the protocol. A field that is not replicated starts as its `Default` on a client.
///
/// | Attribute | The field |
/// |---|---|
/// | none | is local to each world |
/// | `#[replicated]` | is sent from the server to clients; its type is `Wire` |
/// | [`#[predicted]`](macro@predicted) | is replicated, and its owner predicts it |
/// | [`#[part]`](macro@part) | is a [part](macro@net_part), with fields and handlers of its own |
/// | [`#[server_only]`](macro@server_only) | is local, and client code may not touch it |
/// | [`#[client_only]`](macro@client_only) | is local, and server code may not touch it |
///
/// | Option of `#[replicated]` or `#[predicted]` | Meaning |
/// |---|---|
/// | `on_change = method` | On a client, calls `method(cx, &old, &new)` once the whole update is applied. Hooks run in the order of their fields. |
/// | `interval = "500ms"` or `"2s"` | Sends changes no more often than this, unless a call or hook needs them. Not for a predicted field. |
/// | `to = Owner` | Sends it to the owner alone; others hold its `Default`. The default is `Observers`. |
/// | `visible_if = method` | Sends it to the owner, and to peers for whom `method(&self, &World, PeerId)` is true; others hold its `Default`. |
/// | `from = Owner` | The owner writes it, and the server passes it on. Not for a predicted field. |
/// | `check = method` | With `from = Owner`: the server refuses the write unless `method(&self, &mut ServerCx<Self>, &new)` is true. |
/// | `codec = EXPR` | Quantises it with a constant, such as one of the schema file's `codecs`. |
/// | `range = A..=B` | Holds it to a range: in `bits = N`, in steps of `step = X`, or else in whole numbers. |
/// | `interpolate` | Clients draw it smoothly between updates. Its type implements `Interpolate`. |
/// | `interpolate = function` | The same, with a `fn(&T, &T, f32) -> T` of your own. |
/// | `position`, `rotation` | It is where the entity is, or how it is turned. Colliders follow these. |
///
/// # Methods
///
/// Mark a hook with [`#[on]`](macro@on), a remote call with [`#[rpc]`](macro@rpc) and a predicted
/// step with [`#[predicted]`](macro@predicted). With the `physics` feature, `#[collider]` and
/// `#[rigid_body]` mark methods that describe the entity's shape and body.
#[proc_macro_attribute]
pub fn net_entity(arguments: TokenStream, item: TokenStream) -> TokenStream {
    dependency::resolve(entity::expand(arguments.into(), item.into())).into()
}

/// Makes a struct a part: fields and handlers that any entity, the game or another part can hold.
///
/// It goes on the struct and on its `impl` blocks, which take all that an [entity's](macro@net_entity)
/// do but `#[collider]` and `#[rigid_body]`. A part knows no game, so it can live in any crate.
///
/// ```
/// # use tickwire::prelude::*;
/// # #[net_game(schema = "doc-schemas/door.toml")] struct House;
/// #[net_part]
/// pub struct Health {
///     #[replicated]
///     points: u16,
/// }
///
/// #[net_part]
/// impl Health {
///     #[server_only]
///     pub fn hurt(&mut self, cx: &mut ServerCx<Self>, amount: u16) {
///         self.points = self.points.saturating_sub(amount);
///         if self.points == 0 {
///             let entity = cx.entity();
///             cx.despawn(entity);
///         }
///     }
/// }
///
/// #[net_entity]
/// struct Door {
///     #[part]
///     health: Health,
/// }
/// # fn main() {
/// # let mut sim = tickwire::testing::Sim::new(House, 1, Link::perfect());
/// # let door = sim.server.with_server(|_, cx| cx.spawn(Door { health: Health { points: 9 } })).unwrap();
/// # sim.server.with_server(|_, cx| cx.with(door, |door, cx| door.health.hurt(cx, 2)));
/// # sim.run_until(|sim| sim.clients[0].view_parts::<Health>().any(|(_, it)| it.points == 7));
/// # }
/// ```
///
/// Its RPCs, and its plain methods that take a `&mut` context, accept the context of their holder too:
/// `door.health.hurt(cx, 2)`. `cx.id()` is the part's id, and `cx.entity()` that of its entity.
///
/// | Option on the struct | A game that holds it must | Its handlers may then |
/// |---|---|---|
/// | `game = Trait` | implement the trait | use `cx.game()` and `cx.with_game(..)`, as `dyn Trait` |
/// | `input = Trait` | have an input that does | use `cx.input()`, and take `&dyn Trait` in a step |
/// | `channels = [Maps]` | declare those channels | send on them |
/// | `spawns = [Coin]` | list those library entities | spawn them, with no risk of a panic |
#[proc_macro_attribute]
pub fn net_part(arguments: TokenStream, item: TokenStream) -> TokenStream {
    dependency::resolve(entity::expand_part(arguments.into(), item.into())).into()
}

/// Marks a field whose type is a [part](macro@net_part), which has an example.
///
/// The part's fields are sent as if they were written in its place, and its hooks and steps run
/// before those of its holder.
#[proc_macro_attribute]
pub fn part(_arguments: TokenStream, item: TokenStream) -> TokenStream {
    stray::expand("part", item.into()).into()
}

/// Says how a type or a field is saved, and how it reads the saves of earlier versions.
///
/// ```
/// # use tickwire::{prelude::*, save::Persistent};
/// # #[net_game(schema = "doc-schemas/door.toml")]
/// # struct House;
/// #[net_entity]
/// #[save(discard = "colour")]
/// struct Door {
///     #[replicated]
///     #[save(was = "open")]
///     is_open: bool,
///     #[server_only]
///     #[save(default = 1234)]
///     code: u32,
///     #[server_only]
///     #[save(skip)]
///     knocks_today: u32,
/// }
/// # fn main() { Session::offline(Persistent::new(House), Config::default()).save().unwrap(); }
/// ```
///
/// A replicated field is saved unless it is skipped. In a game that saves, each other field that the
/// server has must say `#[save]` or `#[save(skip)]`.
///
/// | Option | On | Meaning |
/// |---|---|---|
/// | `skip` | a field, an entity | It is not saved. |
/// | `was = "name"` | a field, a variant, a type | Its former name, or a list of them. |
/// | `default = EXPR` | a field | Its value in a save that lacks it. |
/// | `codec = Serde` | a field that is never sent | Its type has serde's traits, and not `Wire`. |
/// | `discard = ["name"]` | a type | Fields that are dropped on loading. The game also lists types and resources. |
/// | `migrate = method` | an entity, a part, the game | Takes what no field has, from its `OldFields`. |
/// | `resources = [Type]` | the game | These resources are saved. |
#[proc_macro_attribute]
pub fn save(_arguments: TokenStream, item: TokenStream) -> TokenStream {
    stray::expand("save", item.into()).into()
}

/// Makes a struct the game: the one entity that every session has and every client sees.
///
/// ```
/// # use tickwire::prelude::*;
/// # #[net_entity]
/// # #[derive(Default)]
/// # pub struct Player;
/// #[net_game(schema = "net.toml")]
/// #[derive(Default)]
/// pub struct Arena {
///     #[replicated]
///     round: u32,
/// }
///
/// #[net_game]
/// impl Arena {
///     #[on(peer_joined)]
///     fn welcome(&mut self, cx: &mut ServerCx<Self>, peer: PeerId) {
///         cx.spawn_for(peer, Player::default());
///     }
/// }
/// # fn main() {
/// # let sim = tickwire::testing::Sim::new(Arena::default(), 1, Link::perfect());
/// # assert!(sim.clients[0].mine::<Player>().is_some());
/// # }
/// ```
///
/// It does all that [`#[net_entity]`](macro@net_entity) does. But no peer owns the game, so nothing
/// in it goes `to = Owner`, and its server RPCs say `require_owner = false`.
///
/// On the struct it also reads the schema file, implements `Game`, and adds a `codecs` module beside
/// the struct if the file declares any. `schema` defaults to `"net.toml"`, and is looked for beside
/// the source file and then beside `Cargo.toml`. Editing the file rebuilds the crate.
#[proc_macro_attribute]
pub fn net_game(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let source = Span::call_site().local_file();
    let beside_source = source.as_deref().and_then(Path::parent).map(PathBuf::from);
    let manifest = std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
    let folders: Vec<_> = beside_source.into_iter().chain(manifest).collect();
    dependency::resolve(game::expand(arguments.into(), item.into(), &folders)).into()
}

/// Makes a method a remote call: calling it sends it, and its body runs on the receiver.
///
/// It works inside a [`#[net_entity]`](macro@net_entity) or [`#[net_game]`](macro@net_game) block.
///
/// ```
/// # use tickwire::prelude::*;
/// # #[net_game(schema = "doc-schemas/player.toml")]
/// # pub struct Arena;
/// # #[derive(Wire, Default)]
/// # pub struct Controls;
/// # #[net_entity]
/// # pub struct Player;
/// #[net_entity]
/// impl Player {
///     #[rpc(to = Observers, exclude_owner, channel = Unreliable)]
///     fn shot(&mut self, cx: &mut ClientCx<Self>, #[wire(codec = codecs::Position)] from: Vec3) {
///         cx.emit(from);
///     }
/// }
/// # fn main() {
/// # let mut sim = tickwire::testing::Sim::new(Arena, 1, Link::perfect());
/// # let player = sim.server.with_server(|_, cx| cx.spawn(Player)).unwrap();
/// # sim.server.with_server(|_, cx| cx.with(player, |player, cx| player.shot(cx, Vec3::ZERO)));
/// # sim.run_until(|sim| sim.clients[0].drain::<Vec3>().count() == 1);
/// # }
/// ```
///
/// | `to` | Runs on | Its body takes | Its caller passes |
/// |---|---|---|---|
/// | `Server` | the server | `ServerCx` or `Cx` | any context |
/// | `Observers` | clients that see the entity | `ClientCx` or `Cx` | a `ServerCx` |
/// | `Owner` | the client that owns it | `ClientCx` or `Cx` | a `ServerCx` |
/// | `Peers` | the clients named | `ClientCx` or `Cx` | a `ServerCx`, then the `PeerId`s |
///
/// | Option | Meaning |
/// |---|---|
/// | `require_owner = false` | With `Server`: accepts the call from clients other than the owner too. |
/// | `exclude_owner` | With `Observers` or `Peers`: leaves the owner out. |
/// | `with_input` | With `Server`: travels with the next input, runs on that input's tick, and may call `cx.rewind()`. |
/// | `channel = Name` | `Reliable` (the default), `UnreliableSequenced`, `Unreliable` or one from the schema file. |
///
/// `cx.sender()` is the calling peer. It is `None` when the server's own code, such as a bot, made the
/// call; `require_owner` does not apply then.
///
/// Arguments are owned `Wire` types, and `#[wire(..)]` gives one the codec options of a field. The
/// method is neither generic nor `async`.
///
/// With `Server`, and on a reliable channel, it may return a `Wire` type. Its caller then gets a
/// [`Pending`](struct.Pending.html), which resolves to that value.
///
/// An RPC is identified by a hash of its name and its arguments' types. Two in one block with the
/// same hash do not compile, and two in different blocks panic when a session starts.
#[proc_macro_attribute]
pub fn rpc(_arguments: TokenStream, item: TokenStream) -> TokenStream {
    stray::expand("rpc", item.into()).into()
}

/// Runs a method on an event.
///
/// It works inside a [`#[net_entity]`](macro@net_entity) or [`#[net_game]`](macro@net_game) block.
///
/// | Event | After `self`, the method takes |
/// |---|---|
/// | `spawn`, `despawn`, `authority_gained`, `authority_lost`, `tick` | a context |
/// | `peer_joined`, `peer_left` | a context and a `PeerId` |
/// | `load` | a `ServerCx` |
/// | `reconcile`, `rejected` | a `ClientCx` |
/// | `layer_loaded`, on the game | a context and a `&LayerLoad` |
/// | `layer_unloaded`, on the game | a context and a `&Layer` |
/// | `message`, on the game | a context and a `&Message` |
///
/// The context says where it runs: `ServerCx` on the server, `ClientCx` on clients, `Cx` on both.
/// Several methods may share an event, and one may name several, as in `#[on(spawn, tick)]`.
///
/// ```
/// # use tickwire::prelude::*;
/// # #[net_game(schema = "doc-schemas/door.toml")] struct House;
/// # #[net_entity] struct Door { age: u32 }
/// #[net_entity]
/// impl Door {
///     #[on(tick)]
///     fn grow_old(&mut self, cx: &mut ServerCx<Self>) {
///         self.age += 1;
///     }
/// }
/// # fn main() {
/// # let mut sim = tickwire::testing::Sim::new(House, 1, Link::perfect());
/// # let door = sim.server.with_server(|_, cx| cx.spawn(Door { age: 0 })).unwrap();
/// # sim.run_until(|sim| sim.server.get(door).unwrap().age == 3);
/// # }
/// ```
#[proc_macro_attribute]
pub fn on(_arguments: TokenStream, item: TokenStream) -> TokenStream {
    stray::expand("on", item.into()).into()
}

/// Lets an entity's owner work out a field for itself, without waiting for the server.
///
/// It works inside a [`#[net_entity]`](macro@net_entity) struct or block.
///
/// ```
/// # use tickwire::prelude::*;
/// # #[net_game(schema = "doc-schemas/player.toml")]
/// # pub struct Arena;
/// # #[derive(Wire, Default)]
/// # pub struct Controls { walk: Vec3 }
/// #[net_entity]
/// pub struct Player {
///     #[predicted(codec = codecs::Position, interpolate)]
///     position: Vec3,
/// }
///
/// #[net_entity]
/// impl Player {
///     #[predicted]
///     fn walk(&mut self, cx: &mut Cx<Self>, input: &Controls) {
///         self.position += input.walk * cx.dt();
///     }
/// }
/// # fn main() {
/// # let mut sim = tickwire::testing::Sim::new(Arena, 1, Link::perfect());
/// # let peer = sim.peer(0);
/// # sim.server.with_server(|_, cx| cx.spawn_for(peer, Player { position: Vec3::ZERO }));
/// # sim.clients[0].set_input(Controls { walk: Vec3::X });
/// # sim.run_until(|sim| sim.server.view::<Player>().all(|(_, it)| it.position.x > 1.0));
/// # }
/// ```
///
/// A predicted method, or *step*, runs on every tick on the server and on the owner, with the same
/// input. The `input` parameter is optional. When the server's predicted fields differ from the
/// owner's, the owner takes them and runs the steps since then again.
///
/// A predicted field's type is `Wire`. Its owner is sent it at full precision, and its codec is for
/// observers.
#[proc_macro_attribute]
pub fn predicted(_arguments: TokenStream, item: TokenStream) -> TokenStream {
    stray::expand("predicted", item.into()).into()
}

/// Sends a field from the server to clients.
///
/// It works inside a [`#[net_entity]`](macro@net_entity) or [`#[net_game]`](macro@net_game) struct.
/// The first of those lists its options.
///
/// ```
/// # use tickwire::prelude::*;
/// # #[net_game(schema = "doc-schemas/door.toml")] struct House;
/// #[net_entity]
/// struct Door {
///     #[replicated(range = 0.0..=90.0, step = 1.0)]
///     angle: f32,
/// }
/// # fn main() {
/// # let mut sim = tickwire::testing::Sim::new(House, 1, Link::perfect());
/// # let door = sim.server.with_server(|_, cx| cx.spawn(Door { angle: 45.2 })).unwrap();
/// # sim.run_until(|sim| sim.clients[0].get(door).is_some_and(|it| it.angle == 45.0));
/// # }
/// ```
#[proc_macro_attribute]
pub fn replicated(_arguments: TokenStream, item: TokenStream) -> TokenStream {
    stray::expand("replicated", item.into()).into()
}

/// Marks the method that gives an entity's shape, as `fn(&self) -> Collider`.
///
/// It works inside a [`#[net_entity]`](macro@net_entity) block, with the `physics` feature.
/// [`Collider`](physics/struct.Collider.html) has an example.
#[proc_macro_attribute]
pub fn collider(_arguments: TokenStream, item: TokenStream) -> TokenStream {
    stray::expand("collider", item.into()).into()
}

/// Marks the method that gives an entity's body, as `fn(&self) -> RigidBody`.
///
/// It works inside a [`#[net_entity]`](macro@net_entity) block, with the `physics` feature.
/// [`RigidBody`](physics/struct.RigidBody.html) has an example.
#[proc_macro_attribute]
pub fn rigid_body(_arguments: TokenStream, item: TokenStream) -> TokenStream {
    stray::expand("rigid_body", item.into()).into()
}

/// Keeps a field or a method of a [`#[net_entity]`](macro@net_entity) to server code.
///
/// Such a method must take a `ServerCx`, which client code never has. Such a field is never sent,
/// and `self.field` does not compile in a method of the annotated block that takes a `ClientCx`.
///
/// ```
/// # use tickwire::prelude::*;
/// # #[net_game(schema = "doc-schemas/door.toml")] struct House;
/// #[net_entity]
/// struct Door {
///     #[server_only]
///     code: u16,
/// }
/// # fn main() {
/// # let mut sim = tickwire::testing::Sim::new(House, 1, Link::perfect());
/// # let door = sim.server.with_server(|_, cx| cx.spawn(Door { code: 1234 })).unwrap();
/// # sim.run_until(|sim| sim.clients[0].get(door).is_some_and(|it| it.code == 0));
/// # }
/// ```
#[proc_macro_attribute]
pub fn server_only(_arguments: TokenStream, item: TokenStream) -> TokenStream {
    stray::expand("server_only", item.into()).into()
}

/// Keeps a field or a method of a [`#[net_entity]`](macro@net_entity) to client code.
///
/// Such a method must take a `ClientCx`, which server code never has. Such a field is never sent,
/// and `self.field` does not compile in a method of the annotated block that takes a `ServerCx`.
///
/// ```
/// # use tickwire::prelude::*;
/// # #[net_game(schema = "doc-schemas/door.toml")] struct House;
/// # #[net_entity] struct Door;
/// #[net_entity]
/// impl Door {
///     #[client_only]
///     fn creak(&self, cx: &mut ClientCx<Self>) {
///         cx.emit("creak");
///     }
/// }
/// # fn main() {
/// # let mut sim = tickwire::testing::Sim::new(House, 1, Link::perfect());
/// # let door = sim.server.with_server(|_, cx| cx.spawn(Door)).unwrap();
/// # sim.converge();
/// # sim.clients[0].with_client(|_, cx| cx.with(door, |door, cx| door.creak(cx)));
/// # assert_eq!(sim.clients[0].drain::<&str>().count(), 1);
/// # }
/// ```
#[proc_macro_attribute]
pub fn client_only(_arguments: TokenStream, item: TokenStream) -> TokenStream {
    stray::expand("client_only", item.into()).into()
}

/// Makes a struct or enum part of a match's state, or gives a match its rules.
///
/// ```
/// # use tickwire::prelude::*;
/// # #[net_game(schema = "doc-schemas/duel.toml")]
/// # pub struct Arena;
/// # #[derive(Wire, Default)]
/// # pub struct Pad;
/// # #[rollback]
/// # pub struct Fighter;
/// #[rollback]
/// pub struct Duel {
///     fighters: [Fighter; 2],
///     timer: u16,
/// }
///
/// #[rollback]
/// impl Duel {
///     #[on(frame)]
///     fn step(&mut self, inputs: &Inputs<Pad>) {
///         self.timer += 1;
///     }
/// }
/// # fn main() {
/// # let mut sim = tickwire::testing::Sim::new(Arena, 1, Link::perfect());
/// # let (duel, players) = (Duel { fighters: [Fighter, Fighter], timer: 0 }, [sim.peer(0)]);
/// # sim.server.with_server(|_, cx| cx.start_match(duel, &players, MatchConfig::rollback().players(1)).unwrap());
/// # sim.run_until(|sim| sim.clients[0].match_view::<Duel>().is_some_and(|it| it.timer > 9));
/// # }
/// ```
///
/// On a type, every field is copied, restored, hashed and compared. A field whose type cannot be, such
/// as a `HashMap`, an `Instant` or an `Rc`, does not compile.
///
/// | Attribute | The field |
/// |---|---|
/// | none | is part of the state; its type is `Rollback` |
/// | `#[rollback(serde)]` | is part of the state, through `Clone`, `Debug` and serde's traits |
/// | `#[rollback(skip)]` | is not: it starts as its `Default`, and the rules must not depend on it |
///
/// On an `impl` block, each `#[on(frame)]` method runs once a frame, in the order written. It takes
/// `&mut self` and any of `&mut MatchCx`, `&Inputs<..>` and `&Orders<..>`. List the type under
/// `[matches]` in the schema file too.
#[proc_macro_attribute]
pub fn rollback(arguments: TokenStream, item: TokenStream) -> TokenStream {
    dependency::resolve(rollback::expand(arguments.into(), item.into())).into()
}

#[doc(hidden)]
#[proc_macro_derive(__Rollback, attributes(rollback))]
pub fn rollback_state(item: TokenStream) -> TokenStream {
    dependency::resolve(rollback::derive(item.into())).into()
}

/// Lets a struct or enum be a replicated field, an input or an RPC's argument.
///
/// ```
/// # use tickwire::prelude::*;
/// # #[net_game(schema = "doc-schemas/player.toml")]
/// # pub struct Arena;
/// # #[net_entity]
/// # pub struct Player;
/// #[derive(Wire, Default)]
/// pub struct Controls {
///     #[wire(range = -1.0..=1.0, bits = 8)]
///     pub walk: Vec2,
///     #[wire(codec = codecs::Heading)]
///     pub yaw: f32,
///     pub jump: Button,
/// }
/// # fn main() {
/// # let mut sim = tickwire::testing::Sim::new(Arena, 1, Link::perfect());
/// # let peer = sim.peer(0);
/// # sim.clients[0].set_input(Controls { walk: Vec2::X, ..Controls::default() });
/// # sim.run_until(|sim| sim.server.with_server(|_, cx| cx.input_of(peer).map(|it| it.walk.x)) == Some(Some(1.0)));
/// # }
/// ```
///
/// Fields and variants are sent by position, so reordering them changes the protocol. The type may
/// be generic or recursive, but may not borrow.
///
/// | Option of `#[wire]` | The field |
/// |---|---|
/// | none | is sent as it is; its type is `Wire` |
/// | `codec = EXPR` | is sent by a constant, such as one of the schema file's `codecs` |
/// | `range = A..=B` | is held to a range: in `bits = N`, in steps of `step = X`, or else in whole numbers |
/// | `skip` | is not sent, and arrives as its `Default` |
///
/// The type, its variants and its fields also take [`#[save]`](macro@save).
#[proc_macro_derive(Wire, attributes(wire, save))]
pub fn wire(item: TokenStream) -> TokenStream {
    dependency::resolve(wire::derive(item.into())).into()
}

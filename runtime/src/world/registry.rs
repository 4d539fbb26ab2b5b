//! Gathers a game's types, as `#[net_game]` lists them, into its protocol and its code.

use std::{
    any::{Any, TypeId},
    sync::Arc,
};

use tickwire_schema::{BUILT_IN_CHANNELS, Channel, Delivery, Limits, Protocol, Types};

use super::{
    Erased, FieldList, Fields, Game, Hook, Input, TypeMap, World, parts,
    scope::{GameAs, InputAs},
    vtable::{EntityVTable, Typed},
};
use crate::{
    protocol::{Site, Sites, Timing, TypeOptions, TypeRegistry, rules},
    wire::{Malformed, Packer, Unpacker, Wire},
};

/// Collects a game's settings, channels and entity types, in that order.
pub struct Registry {
    pub(crate) protocol: Protocol,
    pub(crate) matches: Vec<Erased>,
    options: Vec<TypeOptions>,
    sites: Sites,
    offers: TypeMap,
    vtables: Vec<Box<dyn EntityVTable>>,
    neutral_input: Vec<u32>,
    neutral: Input,
    unpack_input: UnpackInput,
    share_input: Option<ShareInput>,
    register: fn() -> Self,
}

/// Packs the neutral input with the `#[wire(shared)]` fields of another.
type ShareInput = fn(Unpacker<'_>, &mut Packer) -> Result<(), Malformed>;

fn share_input<G: Game>(mut words: Unpacker<'_>, out: &mut Packer) -> Result<(), Malformed> {
    let mut shared = G::Input::default();
    shared.swap_shared(&mut G::Input::unpack(&mut words)?);
    shared.pack(out);
    Ok(())
}

/// Replaces a peer's input, in place if it has one.
type UnpackInput = fn(&mut Option<Input>, Unpacker<'_>) -> Result<(), Malformed>;

fn unpack_input<G: Game>(
    place: &mut Option<Input>,
    mut words: Unpacker<'_>,
) -> Result<(), Malformed> {
    let input = G::Input::unpack(&mut words)?;
    let unshared = place.as_mut().and_then(Arc::get_mut);
    match unshared.and_then(|old| old.downcast_mut()) {
        Some(old) => *old = input,
        None => *place = Some(Arc::new(input)),
    }
    Ok(())
}

/// The schema's `[protocol]` and `[limits]`, but for its types.
pub struct Settings {
    /// The game's name.
    pub name: &'static str,
    /// Ticks per second.
    pub tick_rate: u32,
    /// State updates per second.
    pub send_rate: u32,
    /// The bounds on one value.
    pub limits: Limits,
}

impl Registry {
    /// Starts with no entity types, and the built-in channels.
    pub fn new<G: Game>(settings: Settings) -> Self {
        let limits = settings.limits;
        let mut types = Types::default();
        let protocol = Protocol {
            name: settings.name.to_owned(),
            tick_rate: settings.tick_rate,
            send_rate: settings.send_rate,
            input: G::Input::shape(&mut types),
            entities: Vec::new(),
            channels: Vec::new(),
            matches: Vec::new(),
            limits,
            types,
        };
        let input_rules = rules(limits.rpc_bytes, limits, true);
        let mut neutral = Packer::new(input_rules.limits);
        G::Input::default().pack(&mut neutral);
        let quantised = G::Input::unpack(&mut Unpacker::new(neutral.words(), input_rules));
        let mut registry = Self {
            protocol,
            matches: Vec::new(),
            options: Vec::new(),
            sites: Sites::default(),
            offers: TypeMap::default(),
            vtables: Vec::new(),
            neutral_input: neutral.words().to_vec(),
            neutral: Arc::new(quantised.unwrap_or_default()),
            unpack_input: unpack_input::<G>,
            share_input: G::Input::HAS_SHARED.then_some(share_input::<G>),
            register: G::register,
        };
        for (name, delivery) in BUILT_IN_CHANNELS {
            registry.channel(name, delivery);
        }
        registry
    }

    /// Adds a channel.
    pub fn channel(&mut self, name: &str, delivery: Delivery) {
        let name = name.to_owned();
        self.protocol.channels.push(Channel { name, delivery });
    }

    /// Lets a library's types see the game as a trait object.
    pub fn offer_game<T: ?Sized + 'static>(
        &mut self,
        get: fn(&dyn Any) -> &T,
        get_mut: fn(&mut dyn Any) -> &mut T,
    ) {
        self.offers.insert(GameAs { get, get_mut });
    }

    /// The same for its input.
    pub fn offer_input<T: ?Sized + 'static>(&mut self, get: fn(&dyn Any) -> &T) {
        self.offers.insert(InputAs(get));
    }

    fn add_entity<T: Fields>(&mut self, listed_as: &str, constructor: Option<fn() -> T>) {
        let (kind, (parts, methods)) = (self.vtables.len() as u16, parts::collect::<T>());
        let mut fields = FieldList::new(&mut self.protocol.types, self.protocol.limits);
        T::describe(&mut fields);
        self.sites.add(
            TypeId::of::<T>(),
            Site {
                kind,
                ..Site::default()
            },
        );
        for part in &parts {
            let listed = fields.parts.iter().find(|it| it.0 == part.path);
            let first_field = listed.expect("a part is listed among the fields too").1;
            self.sites.add(
                part.ty,
                Site {
                    kind,
                    first_field,
                    ..part.site
                },
            );
        }
        let has_step = !methods.steps.is_empty();
        let fields = fields.finish(has_step);
        let types = &mut self.protocol.types;
        let entity = tickwire_schema::EntityType {
            name: protocol_name::<T>(listed_as),
            fields: fields.iter().map(|entry| entry.field.clone()).collect(),
            rpcs: methods.rpcs.iter().map(|rpc| rpc.describe(types)).collect(),
            has_step,
        };
        self.check(&entity, &methods.assumed_inputs);
        self.vtables.push(Box::new(Typed {
            kind,
            is_predicted: entity.fields.iter().any(|it| it.predicted.is_some()),
            constructor,
            parts,
            methods,
        }));
        self.protocol.entities.push(entity);
        self.options.push(TypeOptions {
            name: T::NAME,
            is_always_relevant: T::ALWAYS_RELEVANT || kind == 0,
            is_conditional: T::IS_CONDITIONAL,
            priority: T::PRIORITY,
            fields,
        });
    }

    /// Refuses what no macro can see, since it lies between a type's blocks, or between those and the game.
    fn check(&self, entity: &tickwire_schema::EntityType, inputs: &[(TypeId, [&str; 2])]) {
        let name = &entity.name;
        if let Some((_, [input, part])) = inputs.iter().find(|it| it.0 != (*self.neutral).type_id())
        {
            panic!(
                "a step of `{part}` takes `{input}`, which is not the input of the game `{}`; \
                 name it as `input` in the schema file, or ask for a trait with `input = Trait` on the struct",
                self.protocol.name
            );
        }
        if let Some([a, b]) = entity.rpcs.array_windows().find(|[a, b]| a.id == b.id) {
            panic!(
                "the RPCs `{}` and `{}` of `{name}` have the same id; rename one",
                a.name, b.name
            );
        }
        for rpc in entity.rpcs.iter().filter(|it| it.reply.is_some()) {
            let mut channels = self.protocol.channels.iter();
            assert!(
                channels.any(|it| it.name == rpc.channel && it.delivery == Delivery::Reliable),
                "`{name}.{}` returns a value, so its channel `{}` must be reliable; change that in the schema file",
                rpc.name,
                rpc.channel
            );
        }
    }

    pub(crate) fn finish(self) -> GameCode {
        let timing = Timing::of(&self.protocol);
        self.finish_at(timing)
    }

    fn finish_at(self, timing: Timing) -> GameCode {
        let mut registry = TypeRegistry::new(self.protocol, self.options, timing);
        registry.sites = self.sites;
        GameCode {
            registry: Arc::new(registry),
            vtables: self.vtables,
            matches: self.matches,
            offers: self.offers,
            neutral_input: self.neutral_input,
            neutral: self.neutral,
            unpack_input: self.unpack_input,
            share_input: self.share_input,
            register: self.register,
        }
    }
}

/// Takes a game's entity types, in the order of their kinds.
pub trait EntityList {
    /// Adds the next.
    fn entity<T: Fields>(&mut self, listed_as: &str, constructor: Option<fn() -> T>);
}

impl EntityList for Registry {
    fn entity<T: Fields>(&mut self, listed_as: &str, constructor: Option<fn() -> T>) {
        self.add_entity(listed_as, constructor);
    }
}

/// What the protocol calls an entity type: `Door`, or `Gate(Door)` if it is listed by an alias.
///
/// Two structs may have one name, and an alias may be pointed at another struct, so it takes both.
pub(super) fn protocol_name<T: Fields>(listed_as: &str) -> String {
    match listed_as == T::NAME {
        true => T::NAME.to_owned(),
        false => format!("{listed_as}({})", T::NAME),
    }
}

/// The game's own code with its types erased, and the protocol that it speaks.
pub(crate) struct GameCode {
    pub(crate) registry: Arc<TypeRegistry>,
    /// By kind.
    pub(crate) vtables: Vec<Box<dyn EntityVTable>>,
    /// The types of match, in the order of the protocol's.
    pub(crate) matches: Vec<Erased>,
    /// How the game and its input are seen as the traits that libraries ask for.
    pub(super) offers: TypeMap,
    /// The input type's default value: packed, and as it is after its codecs.
    pub(crate) neutral_input: Vec<u32>,
    pub(crate) neutral: Input,
    pub(crate) unpack_input: UnpackInput,
    /// `None` if no field of the input is shared.
    pub(crate) share_input: Option<ShareInput>,
    register: fn() -> Registry,
}

impl World {
    /// Changes the rates of a world that is not running yet, to the schema's if there are none. Returns whether they differ.
    pub(crate) fn retime(&mut self, timing: Option<Timing>) -> bool {
        let timing = timing.unwrap_or_else(|| Timing::of(&self.registry.protocol));
        let differs = timing != self.registry.timing;
        if differs {
            self.code = Arc::new((self.code.register)().finish_at(timing));
            self.registry = self.code.registry.clone();
        }
        differs
    }
}

impl GameCode {
    #[inline]
    pub(crate) fn vtable(&self, kind: u16) -> &dyn EntityVTable {
        &*self.vtables[usize::from(kind)]
    }

    /// Whether a client runs any of the game's code when an entity of this kind comes, goes or
    /// changes hands.
    pub(crate) fn has_lifecycle_hooks(&self, kind: u16) -> bool {
        use Hook::{AuthorityGained, AuthorityLost, Despawn, Spawn};
        let mut hooks = [Spawn, Despawn, AuthorityGained, AuthorityLost].into_iter();
        hooks.any(|hook| self.vtable(kind).has_hook(hook, false))
            || !self.registry.kind(kind).view(true).watched.is_empty()
    }
}

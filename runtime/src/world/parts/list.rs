//! Walks the parts of an entity type, and flattens them into its tables.

use std::{
    any::{Any, TypeId},
    collections::BTreeSet,
};

use crate::{
    protocol::Site,
    world::{Fields, Methods},
};

/// Takes the `#[part]` fields of an `H`.
pub trait PartList<H> {
    /// Adds the next, and then the parts within it.
    fn add<P: Fields>(
        &mut self,
        name: &str,
        offset: usize,
        get: impl Fn(&H) -> &P + Copy + Send + Sync + 'static,
        get_mut: impl Fn(&mut H) -> &mut P + Copy + Send + Sync + 'static,
    );
}

type Get<T> = Box<dyn Fn(&T) -> &(dyn Any) + Send + Sync>;
type GetMut<T> = Box<dyn Fn(&mut T) -> &mut (dyn Any) + Send + Sync>;

/// Reaches one part of a `T`.
pub(in crate::world) struct Accessor<T> {
    pub(in crate::world) ty: TypeId,
    /// Such as `shield.health`.
    pub(in crate::world) path: String,
    /// But for its kind and first field, which the registry knows.
    pub(in crate::world) site: Site,
    pub(in crate::world) get: Get<T>,
    pub(in crate::world) get_mut: GetMut<T>,
}

/// The parts of `T` by number, and its methods. Those of a part go before those of its holder.
pub(in crate::world) fn collect<T: Fields>() -> (Vec<Accessor<T>>, Methods<T>) {
    let (mut found, mut paths) = ((Vec::new(), Methods::default()), Paths::default());
    T::__tickwire_parts(&mut paths);
    T::__tickwire_parts(&mut Walk {
        found: &mut found,
        paths: &paths.all,
        prefix: String::new(),
        within: Site::default(),
        get: reading(|entity: &T| entity),
        get_mut: writing(|entity: &mut T| entity),
    });
    found.1.add_blocks();
    found
}

/// Lists the path of each part.
#[derive(Default)]
struct Paths {
    all: BTreeSet<String>,
    prefix: String,
}

impl<H> PartList<H> for Paths {
    fn add<P: Fields>(
        &mut self,
        name: &str,
        _: usize,
        _: impl Fn(&H) -> &P,
        _: impl Fn(&mut H) -> &mut P,
    ) {
        let outer = self.prefix.len();
        self.all.insert(format!("{}{name}", self.prefix));
        self.prefix.extend([name, "."]);
        P::__tickwire_parts(self);
        self.prefix.truncate(outer);
    }
}

/// The walk, at a holder that `get` reaches from the entity. Closures compose at compile time, so a
/// nested part is no slower to reach.
struct Walk<'a, T, G, M> {
    found: &'a mut (Vec<Accessor<T>>, Methods<T>),
    /// All of the entity's.
    paths: &'a BTreeSet<String>,
    prefix: String,
    within: Site,
    get: G,
    get_mut: M,
}

impl<T: Fields, H: 'static, G, M> PartList<H> for Walk<'_, T, G, M>
where
    G: Fn(&T) -> &H + Copy + Send + Sync + 'static,
    M: Fn(&mut T) -> &mut H + Copy + Send + Sync + 'static,
{
    fn add<P: Fields>(
        &mut self,
        name: &str,
        offset: usize,
        get: impl Fn(&H) -> &P + Copy + Send + Sync + 'static,
        get_mut: impl Fn(&mut H) -> &mut P + Copy + Send + Sync + 'static,
    ) {
        let (holder, holder_mut) = (self.get, self.get_mut);
        let get = reading(move |entity: &T| get(holder(entity)));
        let get_mut = writing(move |entity: &mut T| get_mut(holder_mut(entity)));
        let path = format!("{}{name}", self.prefix);
        let twin = self.found.0.iter().find(|it| it.ty == TypeId::of::<P>());
        if let Some(twin) = twin.filter(|_| size_of::<P>() == 0) {
            panic!(
                "`{}.{}` and `{path}` cannot be told apart, since `{}` has no size; give it a field",
                T::NAME,
                twin.path,
                P::NAME
            );
        }
        let site = Site {
            part: self.paths.range(..=path.clone()).count() as u16,
            rank: self.found.0.len() as u16 + 1,
            depth: self.within.depth + 1,
            offset: self.within.offset + offset,
            salt: tickwire_schema::hash(&path) as u32,
            ..Site::default()
        };
        let place = (self.found.0).partition_point(|it| it.site.part < site.part);
        self.found.0.insert(
            place,
            Accessor {
                ty: TypeId::of::<P>(),
                path: path.clone(),
                site,
                get: Box::new(move |entity| get(entity)),
                get_mut: Box::new(move |entity| get_mut(entity)),
            },
        );
        P::__tickwire_parts(&mut Walk {
            found: self.found,
            paths: self.paths,
            prefix: format!("{path}."),
            within: site,
            get,
            get_mut,
        });
        let mut own = Methods::<P>::default();
        own.add_blocks();
        self.found.1.nest(own, (&path, site), get_mut);
    }
}

/// These two tell the compiler that a closure's result borrows from its argument.
fn reading<A, B, F: Fn(&A) -> &B>(get: F) -> F {
    get
}

fn writing<A, B, F: Fn(&mut A) -> &mut B>(get: F) -> F {
    get
}

//! The world that a session starts from, if it is to last.

use std::{fmt, path::Path, sync::Arc, time::Duration};

use super::{
    Autosave, Save, SaveError, describe::Catalogue, file::SaveFile, restore::world_in, snapshot,
};
use crate::{
    rejoin::{self, Players},
    world::{Game, GameCode, Session, TypeInfo, World},
};

/// How often a world in a file is saved by default.
pub(crate) const AUTOSAVE: Duration = Duration::from_secs(60);

/// A game whose world lasts. Pass it wherever a session takes its game.
///
/// Such a world also keeps the entities of its host and of each verified player while they are gone, and by default keeps a
/// dropped player's place for a minute.
///
/// None of the functions here compiles if a field that is never sent has no [`#[save]`](macro@crate::save).
///
/// ```compile_fail,E0080
/// # use tickwire::{prelude::*, save::Persistent};
/// # #[net_game(schema = "doc-examples/door.toml")]
/// # struct House;
/// #[net_entity]
/// struct Door {
///     #[server_only]
///     code: u32,
/// }
/// # fn main() {
/// let house = Persistent::new(House);
/// # }
/// ```
#[must_use]
pub struct Persistent<G> {
    origin: Origin<G>,
    autosave: Option<Autosave>,
}

enum Origin<G> {
    New(G),
    Loaded(Box<World>),
}

/// Kept by a world that was loaded.
struct EntitiesLoaded(usize);

impl<G: Game> Persistent<G> {
    /// The world in the file at `path`, or a new `game` if there is no such file. The session saves it there each minute, soon
    /// after a player joins or leaves, and when it ends. Fields that the save lacks or skips keep their values in `game`.
    ///
    /// # Errors
    ///
    /// If the file is damaged, does not fit this version of the game or is in use, or its folder cannot be written to.
    /// The file is then left as it is.
    pub fn open(path: impl AsRef<Path>, game: G) -> Result<Self, SaveError> {
        const { TypeInfo::can_save(G::ENTITIES) };
        Self::open_unchecked(path.as_ref(), game)
    }

    /// For a program that only may save, and so must compile whatever is unmarked.
    pub(crate) fn open_unchecked(path: &Path, game: G) -> Result<Self, SaveError> {
        Catalogue::of(Some(&game))?;
        let file = SaveFile::open(path)?;
        let origin = match file.load()? {
            Some(save) => Origin::load(&save, game).map_err(|it| it.about(path))?,
            None => Origin::New(game),
        };
        let autosave = Some(Autosave::new(file, snapshot::<G>, AUTOSAVE));
        Ok(Self { origin, autosave })
    }

    /// A new game that has no file. Save it with [`Session::save`].
    pub fn new(game: G) -> Self {
        const { TypeInfo::can_save(G::ENTITIES) };
        Self {
            origin: Origin::New(game),
            autosave: None,
        }
    }

    /// The world in a save, with no file. Fields that the save lacks or skips keep their values in `game`.
    ///
    /// # Errors
    ///
    /// If the save does not fit this version of the game.
    pub fn load(save: &Save, game: G) -> Result<Self, SaveError> {
        const { TypeInfo::can_save(G::ENTITIES) };
        Ok(Self {
            origin: Origin::load(save, game)?,
            autosave: None,
        })
    }

    /// How often a world in a file is saved. With zero, that is only at the end and [when asked](Session::save_soon).
    pub fn autosave(mut self, interval: Duration) -> Self {
        self.autosave
            .iter_mut()
            .for_each(|it| it.interval = interval);
        self
    }

    /// Whether the world is from a save, and so needs nothing spawned in it.
    pub fn is_loaded(&self) -> bool {
        matches!(self.origin, Origin::Loaded(_))
    }

    /// The server's world, which has run no hook yet.
    pub(crate) fn into_world(
        self,
        code: &Arc<GameCode>,
        seeds: [u64; 2],
    ) -> (World, Option<Autosave>) {
        let mut autosave = self.autosave;
        let world = match self.origin {
            Origin::Loaded(world) => *world,
            Origin::New(game) => {
                let mut world = World::for_server(code.clone(), game, seeds);
                rejoin::install(&mut world, Players::default());
                // A server that is killed early must not come back with another seed.
                autosave
                    .iter_mut()
                    .for_each(|it| it.is_wanted = !it.interval.is_zero());
                world
            }
        };
        (world, autosave)
    }

    /// The key in `PATH.key`, by which clients know a restarted server for the same one. It is not in the save, which
    /// may be passed around.
    #[cfg(quic)]
    pub(crate) fn certificate(&self) -> Option<std::io::Result<crate::transport::Certificate>> {
        use crate::transport::Certificate;
        const HEAD: &[u8] = b"\x01tickwire key\n";
        let make = || {
            Ok([
                HEAD,
                &Certificate::new_key().map_err(std::io::Error::other)?,
            ]
            .concat())
        };
        Some(self.autosave.as_ref()?.file()?.companion("key", make).and_then(|(bytes, path)| {
            let certificate = bytes.strip_prefix(HEAD).and_then(|key| Certificate::self_signed_by(key).ok());
            let cause = || format!("{} is damaged; without it the server makes a new key, and old invites end", path.display());
            certificate.ok_or_else(|| std::io::Error::other(cause()))
        }))
    }
}

impl<G: Game> Origin<G> {
    fn load(save: &Save, game: G) -> Result<Self, SaveError> {
        let mut world = world_in(save, game)?;
        let entities = world.all_ids().len();
        tracing::info!(entities, tick = world.tick.0, "a save has been loaded");
        world.features.insert(EntitiesLoaded(entities));
        Ok(Self::Loaded(Box::new(world)))
    }
}

impl<G: Game> Session<G> {
    /// How many entities its server loaded from a save, the game and those of absent players included. It is zero for a new game.
    pub fn entities_loaded(&self) -> usize {
        let loaded = self
            .server_world()
            .and_then(|it| it.features.get::<EntitiesLoaded>());
        loaded.map_or(0, |it| it.0)
    }
}

impl<G: Game> fmt::Debug for Persistent<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Persistent")
            .field("game", &G::NAME)
            .field("is_loaded", &self.is_loaded())
            .finish_non_exhaustive()
    }
}

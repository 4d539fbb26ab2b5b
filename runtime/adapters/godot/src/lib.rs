//! Plays a [Tickwire](tickwire) game in Godot 4.
//!
//! A `cdylib` with one line is a GDExtension:
//!
//! ```no_run
//! # use tickwire::Bare as Yard;
//! tickwire_godot::export!(Yard);
//! ```
//!
//! It gives GDScript the nodes [`TickwireSession`], [`TickwireSpawner`] and [`TickwireMonitor`].

#![expect(
    missing_docs,
    reason = "gdext writes a public getter and setter for each property"
)]

mod entity;
mod monitor;
mod names;
mod reply;
mod session;
mod spawner;
mod values;
mod wiring;

use godot::prelude::*;
use tickwire::reflect::{DynSession, Error, Launcher, Mode, Options};

pub use self::{
    entity::TickwireEntity, monitor::TickwireMonitor, reply::TickwireReply,
    session::TickwireSession, spawner::TickwireSpawner,
};

/// Makes a game the one that this extension plays. After its type may come any of the methods of [`Launcher`],
/// each with a function:
///
/// ```no_run
/// # use tickwire::{Bare as Yard, prelude::*};
/// # fn config() -> Config { Config::default() }
/// # fn load_level(_: &mut Session<Yard>) {}
/// tickwire_godot::export!(Yard, host = || Yard, config = config, setup = load_level);
/// ```
#[macro_export]
macro_rules! export {
    ($game:ty $(, $option:ident = $value:expr)* $(,)?) => {
        const _: () = {
            #[unsafe(no_mangle)]
            fn tickwire_godot_game() -> $crate::Start {
                $crate::erase($crate::launcher::<$game>()$(.$option($value))*)
            }
        };
    };
}

unsafe extern "Rust" {
    // `export!` defines it, with this signature.
    safe fn tickwire_godot_game() -> Start;
}

#[doc(hidden)]
pub type Start = Box<dyn Fn(Mode, &Options) -> Result<DynSession, Error>>;

#[doc(hidden)]
pub fn launcher<G: tickwire::Game>() -> Launcher<G> {
    Launcher::default()
}

#[doc(hidden)]
pub fn erase<G: tickwire::Game>(launcher: Launcher<G>) -> Start {
    Box::new(move |mode, options| launcher.start(mode, options))
}

struct Tickwire;

// SAFETY: this is gdext's own opt-in, and adds no code of ours.
#[gdextension]
unsafe impl ExtensionLibrary for Tickwire {}

//! Exports a [Tickwire](tickwire) game as a C library, for C, C# and TypeScript.
//!
//! Give the game's crate `crate-type = ["rlib", "cdylib"]`, and one line:
//!
//! ```
//! # use tickwire::Bare as Yard;
//! tickwire_c::export!(Yard);
//! ```
//!
//! `tickwire bindings` then writes the header of the [functions](abi), and typed wrappers around them.

pub mod abi;
mod encode;
mod failure;
mod sessions;
mod types;

use tickwire::reflect::{DynSession, Error, Launcher, Mode, Schema};

pub use self::{
    encode::{EventType, NoReply},
    failure::Code,
    types::{ABI_VERSION, Bytes, EntityId, Handle, Options, State, Status},
};

/// Makes a game the one that this library's functions play. A library has one.
///
/// After its type may come any of the methods of [`Launcher`], each with a function:
///
/// ```
/// # use tickwire::{Bare as Yard, prelude::*};
/// # fn config() -> Config { Config::default() }
/// # fn load_level(_: &mut Session<Yard>) {}
/// tickwire_c::export!(Yard, host = || Yard, config = config, setup = load_level);
/// ```
#[macro_export]
macro_rules! export {
    ($game:ty $(, $option:ident = $value:expr)* $(,)?) => {
        const _: () = {
            #[unsafe(no_mangle)]
            fn tickwire_exported_game() -> ::std::boxed::Box<dyn $crate::Exported> {
                ::std::boxed::Box::new($crate::launcher::<$game>()$(.$option($value))*)
            }
        };
    };
}

unsafe extern "Rust" {
    // `export!` defines it, with this signature.
    safe fn tickwire_exported_game() -> Box<dyn Exported>;
}

#[doc(hidden)]
pub fn launcher<G: tickwire::Game>() -> Launcher<G> {
    Launcher::default()
}

/// A launcher without its game's type.
#[doc(hidden)]
pub trait Exported {
    fn schema(&self) -> Schema;
    fn start(&self, mode: Mode, options: &tickwire::reflect::Options) -> Result<DynSession, Error>;
}

impl<G: tickwire::Game> Exported for Launcher<G> {
    fn schema(&self) -> Schema {
        Schema::of::<G>()
    }

    fn start(&self, mode: Mode, options: &tickwire::reflect::Options) -> Result<DynSession, Error> {
        self.start(mode, options)
    }
}

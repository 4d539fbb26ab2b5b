//! What the compiler and a debugger make of a game.

mod debugger;
pub mod legal;
mod mistakes;
mod server_code;

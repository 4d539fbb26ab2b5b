//! What a client predicts besides its own entities.

#[cfg(feature = "physics")]
mod bodies;
#[cfg(feature = "physics")]
mod contacts;
mod corrections;
mod marked;
#[cfg(feature = "physics")]
mod mechanisms;
#[cfg(feature = "physics")]
mod riding;
mod track;
#[cfg(feature = "physics")]
mod yard;

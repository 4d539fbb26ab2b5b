//! Voice chat that the server routes.
//!
//! The server names each speaker's [`Listeners`], and forwards to nobody else. That needs no Cargo
//! feature and no system library. To speak or listen, a game turns on the `voice` feature, and
//! reaches its microphone, speakers and mixer through `Session::voice_mut`.

mod activity;
mod forwarding;
mod packet;
mod routing;

#[cfg(feature = "voice")]
mod capture;
#[cfg(feature = "voice")]
mod clip;
#[cfg(feature = "voice")]
mod device;
#[cfg(feature = "voice")]
mod format;
#[cfg(feature = "voice")]
mod jitter;
#[cfg(feature = "voice")]
mod local;
#[cfg(feature = "voice")]
mod mixer;
#[cfg(feature = "voice")]
mod opus;
#[cfg(feature = "voice")]
mod playback;
#[cfg(feature = "voice")]
mod session;
#[cfg(feature = "voice")]
mod speaker;
#[cfg(feature = "voice")]
mod wav;

pub(crate) use self::forwarding::{forward, handle_down, handle_up, speak};
pub use self::routing::Listeners;
#[cfg(feature = "headless")]
pub(crate) use self::routing::Router;
pub(crate) use self::routing::SavedRoutes;
#[cfg(feature = "voice")]
pub use self::{
    capture::{Input, Microphone, Transmit},
    clip::{Clip, WavError},
    device::{Device, DeviceError, DeviceStatus, microphones, outputs},
    format::Format,
    jitter::SpeakerStats,
    local::Voice,
    mixer::{Effect, Mixer, Tap, Track},
    speaker::{Curve, Falloff, Source, Speaker},
};

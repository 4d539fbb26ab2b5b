//! Tickwire's behaviour through its public API, with a module for each feature.

#[path = "../support/mod.rs"]
mod support;

#[cfg(feature = "headless")]
mod auth;
mod interest;
mod layering;
mod levels;
mod link;
mod manual;
mod messages;
mod migration;
mod monitor;
mod parts;
#[cfg(feature = "physics")]
mod physics;
mod predicted_set;
mod prediction;
mod protocol;
mod reflect;
mod replay;
mod replication;
mod rollback;
mod rpc;
mod save;
mod session;
mod timeline;
mod transport;
mod voice;
mod wire;
mod world;

//! One timeline: what a side did happens on the other side in that order.

mod calls_across_resume;
mod field_then_call;
mod from_client;
mod from_server;
mod game;
mod grab_and_drop;
mod input_then_call;
mod late_handover;
mod motion;
mod projectile_path;
mod reliable_order;
mod respawn_order;
mod resume;
mod slow_interval;
mod write_then_call;

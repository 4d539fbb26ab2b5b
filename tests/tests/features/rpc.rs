//! Calls, and the channels that carry them.

mod calls;
mod channels;
mod replies;

//! Identity, resuming and the input margin, in virtual time.

#[path = "support/camp.rs"]
mod camp;
#[path = "online_play/identity.rs"]
mod identity;
#[path = "online_play/margin.rs"]
mod margin;
#[path = "online_play/packets.rs"]
mod packets;
#[path = "online_play/resume.rs"]
mod resume;
#[path = "support/seeded.rs"]
mod seeded;

//! What two sides must agree on, with none of the game's code: ids, the layout of rows, the kinds of
//! packet, the handshake and acknowledgements. A feature's own packets are in its folder.

mod acks;
mod batch;
mod causes;
mod handshake;
mod id;
mod layout;
mod loss_meter;
mod options;
mod packet;
mod randomness;
mod reason;
mod registry;
mod row;
mod sequencer;
mod sink;
mod sites;
mod state_header;
mod stats;
mod stream;
mod stream_log;
mod term;
mod timing;

#[cfg(feature = "cli")]
pub(crate) use self::handshake::name_disconnect;
pub(crate) use self::{
    acks::{Ack, AckRanges, DATAGRAM_OVERHEAD, ReceivedPackets, SentPackets},
    batch::Batch,
    causes::{Causes, MAX_CAUSES},
    handshake::{HELLO_HEAD, Handshake, PROTOCOL_VERSION, Welcome, client_reason},
    id::{MAX_ENTITIES, SpawnKey},
    layout::{FieldEntry, FieldLayout, Layout, Place, SLOW_INTERVALS},
    loss_meter::LossMeter,
    options::{After, COUNT_ORDER, MAX_COPIED_BYTES, Options},
    packet::{
        BATCH_BYTES, MAX_TICK, MAX_WAIT, NUMBER_BITS, OUT_OF_PLACE, PULSE_INTERVAL, SUBTICKS, Tag,
        read_tick, read_whole_tick, subticks, write_tick, write_whole_tick,
    },
    randomness::Randomness,
    registry::{EntityType, RpcInfo, TypeOptions, TypeRegistry, bits_to_choose, rules},
    row::{Blob, Jumps, Row, RowRef, SLOTS, Slots, copy_lanes, each_slot, same_lanes, same_words},
    sequencer::Sequencer,
    sink::{Clients, Sink},
    sites::{Site, Sites},
    state_header::{Feedback, StateHeader},
    stream::MAIN_STREAM,
    stream_log::{LoggedSink, StreamAcks, StreamLog, Unacked},
};
pub use self::{
    id::{AnyId, PeerId},
    reason::{Denial, Reason},
    stats::{Stats, Withheld},
};
pub(crate) use self::{term::Term, timing::Timing};

//! The bytes of a replay: a version, a signature, and then a header and frames in checksummed blocks.
//! `docs/reference/file-formats.md` has the layout.

use std::{
    fmt,
    fs::File,
    io::{self, BufReader, ErrorKind, Read},
    ops::Range,
    path::Path,
    sync::Arc,
    time::Duration,
};

use super::ReplayError;
use crate::{
    capture::Blocks,
    clock::Tick,
    protocol::{MAX_TICK, PeerId, Timing},
    wire::{BitReader, BitWriter, varint},
    world::World,
};

/// The first byte.
const VERSION: u8 = 1;
/// What follows it, in every version.
const SIGNATURE: &[u8] = b"tickwire session replay\n";

// The first byte of a record.
pub(super) const END: u8 = 0;
const FRAME: u8 = 1;
/// The whole scene as the frame before it left that, for seeking.
const KEYFRAME: u8 = 2;
/// The server's rates from the next frame on. Before the first they are the schema's.
const TIMING: u8 = 3;

/// Where a frame falls.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Moment {
    /// From the first frame.
    pub(super) time: Duration,
    /// For how long before that its rows were changing.
    pub(super) span: Duration,
    pub(super) tick: Tick,
    pub(super) timing: Option<Timing>,
}

/// What comes before the first block.
pub(super) fn preamble() -> Vec<u8> {
    [&[VERSION], SIGNATURE].concat()
}

pub(super) fn write_header(world: &World, out: &mut Vec<u8>) {
    varint::write(world.local_peer.map_or(0, |it| it.0.into()), out);
    varint::write(world.seed, out);
    write_bytes(world.registry.protocol.description().as_bytes(), out);
}

pub(super) fn write_frame(
    Moment {
        time, span, tick, ..
    }: Moment,
    bytes: &[u8],
    out: &mut Vec<u8>,
) {
    out.push(FRAME);
    for number in [time.as_micros() as u64, span.as_micros() as u64, tick.0] {
        varint::write(number, out);
    }
    write_bytes(bytes, out);
}

pub(super) fn write_timing(timing: Timing, out: &mut Vec<u8>) {
    let mut bits = BitWriter::default();
    timing.write(&mut bits);
    out.push(TIMING);
    write_bytes(bits.finish(), out);
}

pub(super) fn write_keyframe(bytes: &[u8], out: &mut Vec<u8>) {
    out.push(KEYFRAME);
    write_bytes(bytes, out);
}

fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    varint::write(bytes.len() as u64, out);
    out.extend(bytes);
}

/// A recorded session, in memory. [`Session::watch`](crate::Session::watch) plays it, and clones share it.
#[derive(Clone)]
pub struct Replay(pub(super) Arc<Contents>);

#[derive(Default)]
pub(super) struct Contents {
    pub(super) bytes: Vec<u8>,
    pub(super) peer: Option<PeerId>,
    pub(super) seed: u64,
    pub(super) description: String,
    /// There is at least one.
    pub(super) frames: Vec<(Moment, Range<usize>)>,
    /// Each after so many frames.
    pub(super) keyframes: Vec<(usize, Range<usize>)>,
    cut: Option<String>,
}

impl Replay {
    /// Reads a file. One that is cut short or damaged is read up to there.
    ///
    /// # Errors
    ///
    /// If it cannot be read, is no replay of a session, or ends before its first frame.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, ReplayError> {
        let path = path.as_ref();
        let contents = File::open(path).and_then(|it| Contents::read(BufReader::new(it)));
        contents
            .map(Arc::new)
            .map(Self)
            .map_err(|cause| ReplayError::Unreadable(format!("{}: {cause}", path.display())))
    }

    /// The same from memory. It is safe on bytes from anyone.
    ///
    /// # Errors
    ///
    /// As for [`read`](Self::read).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ReplayError> {
        Contents::read(bytes)
            .map(Arc::new)
            .map(Self)
            .map_err(|cause| ReplayError::Unreadable(cause.to_string()))
    }

    /// How long it plays for.
    pub fn duration(&self) -> Duration {
        self.0.frames.last().map_or(Duration::ZERO, |it| it.0.time)
    }

    /// The player whose view it is. `None` for a whole session.
    pub fn peer(&self) -> Option<PeerId> {
        self.0.peer
    }

    /// Why it stops before the recording did, if it does.
    pub fn cut(&self) -> Option<&str> {
        self.0.cut.as_deref()
    }
}

impl fmt::Debug for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay")
            .field("duration", &self.duration())
            .field("peer", &self.peer())
            .finish_non_exhaustive()
    }
}

impl Contents {
    fn read(mut source: impl Read) -> io::Result<Self> {
        let (mut start, mut bytes) = (Vec::new(), Vec::new());
        (&mut source)
            .take(preamble().len() as u64)
            .read_to_end(&mut start)?;
        match start.split_first() {
            Some((&VERSION, SIGNATURE)) => {}
            Some((1.., SIGNATURE)) => {
                return Err(io::Error::other("it is from a later version of Tickwire"));
            }
            None => return Err(io::Error::other("it is empty")),
            _ => return Err(io::Error::other("it is not a replay of a session")),
        }
        let flaw = match Blocks::new(source).read_to_end(&mut bytes) {
            Err(error) if error.kind() == ErrorKind::InvalidData => Some(error.to_string()),
            Err(error) if error.kind() != ErrorKind::UnexpectedEof => return Err(error),
            _ => None,
        };
        let mut contents = Self::default();
        if contents.index(&bytes).is_none() {
            contents.cut = flaw.or_else(|| Some("it is cut short".to_owned()));
        }
        match contents.frames.is_empty() {
            true => Err(io::Error::other(format!(
                "{} before its first frame",
                contents.cut.as_deref().unwrap_or("it ends")
            ))),
            false => Ok(Self { bytes, ..contents }),
        }
    }

    /// Finds the records. `None` if they stop before the end.
    fn index(&mut self, bytes: &[u8]) -> Option<()> {
        let input = &mut &*bytes;
        let take_range = |input: &mut &[u8]| {
            let length = usize::try_from(varint::take(input)?).ok()?;
            let start = bytes.len() - input.len();
            input.split_off(..length).map(|_| start..start + length)
        };
        self.peer = Some(PeerId(varint::take(input)?.try_into().ok()?)).filter(|it| it.0 != 0);
        self.seed = varint::take(input)?;
        self.description = String::from_utf8_lossy(&bytes[take_range(input)?]).into_owned();
        let mut timing = None;
        loop {
            match *input.split_off_first()? {
                END => return Some(()),
                KEYFRAME if !self.frames.is_empty() => {
                    self.keyframes.push((self.frames.len(), take_range(input)?))
                }
                TIMING => {
                    timing =
                        Some(Timing::read(&mut BitReader::new(&bytes[take_range(input)?])).ok()?)
                }
                FRAME => {
                    let [time, span] =
                        [varint::take(input)?, varint::take(input)?].map(Duration::from_micros);
                    let tick = Tick(varint::take(input).filter(|&it| it < MAX_TICK)?);
                    self.frames
                        .last()
                        .map_or(time.is_zero(), |it| it.0.time <= time)
                        .then_some(())?;
                    self.frames.push((
                        Moment {
                            time,
                            span,
                            tick,
                            timing,
                        },
                        take_range(input)?,
                    ));
                }
                _ => return None,
            }
        }
    }
}

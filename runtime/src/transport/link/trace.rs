//! Recorded link capacity, in Mahimahi's format.

use std::{
    fmt, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use tickwire_schema::text::{self, FileKind, NotText};

/// The bytes that may leave the queue at each time in a trace.
pub(super) const OPPORTUNITY_BYTES: usize = 1500;

/// How many characters of a bad line an error quotes.
const QUOTED_CHARS: usize = 40;

/// A first time after this is a reading of some clock. It would leave the link dead until then.
const LATEST_START_MS: u64 = 3_600_000;

/// A link's capacity over time. Cloning it is cheap.
///
/// Each line of the text is a time in whole milliseconds at which 1,500 bytes may leave the queue.
/// Times never decrease, and may repeat. After its last time the trace starts again.
#[derive(Clone, PartialEq, Eq)]
pub struct Trace {
    /// Sorted and not empty, and the last is above zero.
    times_ms: Arc<[u32]>,
}

/// Why a [`Trace`] could not be read. `file` is `None` for text given to [`Trace::parse`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TraceError {
    /// The file could not be opened or read, or is over 64 MiB.
    #[error("cannot read the trace {}: {cause}", file.display())]
    Unreadable {
        /// The file.
        file: PathBuf,
        /// What the operating system said.
        cause: io::Error,
    },
    /// The file is neither UTF-8, nor UTF-16 with a byte order mark.
    #[error("the trace {}, line {line}: {}", file.display(), NotText::CAUSE)]
    NotText {
        /// The file.
        file: PathBuf,
        /// The line, counted from 1.
        line: usize,
    },
    /// The first time is over an hour, as a timestamp is.
    #[error(
        "{}, line {line}: it starts at {time}, but a trace counts milliseconds from its start; \
         subtract the first time from each",
        name(file)
    )]
    LateStart {
        /// The file.
        file: Option<PathBuf>,
        /// The line, counted from 1.
        line: usize,
        /// The time on that line.
        time: u64,
    },
    /// A line is not a whole number of milliseconds that fits in 32 bits.
    #[error(
        "{}, line {line}: `{text}` is not a time in whole milliseconds",
        name(file)
    )]
    NotATime {
        /// The file.
        file: Option<PathBuf>,
        /// The line, counted from 1.
        line: usize,
        /// The start of that line.
        text: String,
    },
    /// A time is earlier than the one before it.
    #[error(
        "{}, line {line}: {time} follows {previous}, but times must not decrease",
        name(file)
    )]
    Decreasing {
        /// The file.
        file: Option<PathBuf>,
        /// The line, counted from 1.
        line: usize,
        /// The time on that line.
        time: u32,
        /// The time before it.
        previous: u32,
    },
    /// There are no times.
    #[error(
        "{} is empty: it needs a time in milliseconds on each line",
        name(file)
    )]
    Empty {
        /// The file.
        file: Option<PathBuf>,
    },
    /// Every time is zero, so the trace has no length to repeat over.
    #[error("{} lasts 0 ms: its last time must be above zero", name(file))]
    ZeroLength {
        /// The file.
        file: Option<PathBuf>,
    },
}

fn name(file: &Option<PathBuf>) -> String {
    match file {
        Some(file) => format!("the trace {}", file.display()),
        None => "the trace".to_owned(),
    }
}

impl Trace {
    /// Reads a trace from text. A byte order mark, blank lines and surrounding spaces are ignored.
    ///
    /// # Errors
    ///
    /// If the text is not a trace.
    pub fn parse(text: &str) -> Result<Self, TraceError> {
        Self::parse_from(text, None)
    }

    /// Reads a trace from a file.
    ///
    /// # Errors
    ///
    /// If the file cannot be read or is not a trace.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, TraceError> {
        let file = path.as_ref().to_owned();
        match FileKind::TRACE
            .read(&file)
            .map(|bytes| text::decode(&bytes))
        {
            Ok(Ok(text)) => Self::parse_from(&text, Some(file)),
            Ok(Err(flaw)) => {
                let line = flaw.line();
                Err(TraceError::NotText { file, line })
            }
            Err(cause) => Err(TraceError::Unreadable { file, cause }),
        }
    }

    fn parse_from(text: &str, file: Option<PathBuf>) -> Result<Self, TraceError> {
        let mut times = Vec::new();
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        for (line, text) in (1..).zip(lines).filter(|(_, text)| !text.is_empty()) {
            if times.is_empty()
                && let Ok(time) = text.parse::<u64>()
                && time > LATEST_START_MS
            {
                return Err(TraceError::LateStart { file, line, time });
            }
            let Ok(time) = text.parse::<u32>() else {
                let text = text.chars().take(QUOTED_CHARS).collect();
                return Err(TraceError::NotATime { file, line, text });
            };
            if let Some(&previous) = times.last()
                && time < previous
            {
                return Err(TraceError::Decreasing {
                    file,
                    line,
                    time,
                    previous,
                });
            }
            times.push(time);
        }
        match times.last() {
            None => Err(TraceError::Empty { file }),
            Some(0) => Err(TraceError::ZeroLength { file }),
            Some(_) => Ok(Self {
                times_ms: times.into(),
            }),
        }
    }

    /// When an opportunity comes. They are numbered from zero, on through the repeats.
    pub(super) fn time_of(&self, opportunity: u64) -> Duration {
        let (lap, index) = (opportunity / self.count(), opportunity % self.count());
        Duration::from_millis(lap * self.period_ms() + u64::from(self.times_ms[index as usize]))
    }

    /// The number of the first opportunity at or after `time`.
    pub(super) fn first_from(&self, time: Duration) -> u64 {
        let ms = time.as_nanos().div_ceil(1_000_000) as u64;
        // A lap's last time coincides with the next lap's zero, and comes first.
        let lap = ms.saturating_sub(1) / self.period_ms();
        let within = ms - lap * self.period_ms();
        lap * self.count() + self.times_ms.partition_point(|&t| u64::from(t) < within) as u64
    }

    pub(super) fn mean_bits_per_second(&self) -> u64 {
        self.count() * OPPORTUNITY_BYTES as u64 * 8 * 1000 / self.period_ms()
    }

    fn count(&self) -> u64 {
        self.times_ms.len() as u64
    }

    fn period_ms(&self) -> u64 {
        u64::from(self.times_ms[self.times_ms.len() - 1])
    }
}

impl fmt::Debug for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trace")
            .field("opportunities", &self.count())
            .field("period_ms", &self.period_ms())
            .finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_read_as_people_save_it() {
        let trace = Trace::parse("\u{feff}0\r\n\r\n  4\t\r\n4\n10").unwrap();
        assert_eq!(*trace.times_ms, [0, 4, 4, 10]);
    }

    #[test]
    fn mistakes_name_their_line_and_cause() {
        for (text, expected) in [
            (" \n\n", "is empty"),
            ("0\n0\n", "lasts 0 ms"),
            ("1\n\n2.5\n", "line 3: `2.5` is not a time"),
            ("-1", "line 1: `-1` is not a time"),
            ("5\n4\n", "line 2: 4 follows 5"),
        ] {
            let message = Trace::parse(text).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }

    #[test]
    fn a_trace_repeats() {
        let trace = Trace::parse("0\n4\n10").unwrap();
        let times: Vec<_> = (0..7).map(|n| trace.time_of(n).as_millis()).collect();
        assert_eq!(times, [0, 4, 10, 10, 14, 20, 20]);
        let firsts = [0, 1, 10, 11, 20].map(|ms| trace.first_from(Duration::from_millis(ms)));
        assert_eq!(firsts, [0, 1, 2, 4, 5]);
    }
}

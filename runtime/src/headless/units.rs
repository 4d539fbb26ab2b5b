//! Numbers in settings, and their units.

use std::ops::RangeInclusive;

/// The units that a time may be written in, with the milliseconds in each.
const TIME_UNITS: Units = &[
    (&["ms", "msec"], 1.0),
    (&["s", "sec", "secs", "second", "seconds"], 1e3),
    (&["m", "min", "mins", "minute", "minutes"], 60e3),
    (&["h", "hour", "hours"], 3600e3),
];
/// Those of a bandwidth, with the bits a second in each. None could be taken for bytes.
const BANDWIDTH_UNITS: Units = &[
    (&["bit/s", "bit"], 1.0),
    (&["kbit/s", "kbit"], 1e3),
    (&["mbit/s", "mbit"], 1e6),
    (&["gbit/s", "gbit"], 1e9),
];
const RATE_UNITS: Units = &[(&["hz", "/s", "tps"], 1.0)];

type Units = &'static [(&'static [&'static str], f64)];

/// A setting's own unit.
#[derive(Clone, Debug)]
pub(super) struct Unit {
    pub(super) symbol: &'static str,
    /// The numbers that may be written without it, beside zero: those that would make no sense for
    /// the setting in any other usual unit.
    bare: RangeInclusive<f64>,
}

impl Unit {
    pub(super) const NONE: Self = Self::new("", 0.0..=f64::MAX);
    pub(super) const RATE: Self = Self::new("Hz", 0.0..=f64::MAX);
    /// `timeout = 500` is as likely to mean half a second.
    pub(super) const TIMEOUT: Self = Self::new("s", 0.0..=120.0);
    /// A wait for people, which is never under a second.
    pub(super) const WAIT: Self = Self::new("s", 0.0..=999.0);
    /// `link_rtt = 0.15` is likely in seconds.
    pub(super) const DELAY: Self = Self::new("ms", 1.0..=f64::MAX);
    /// So is `max_rewind = 1`, which would be less than a tick.
    pub(super) const REWIND: Self = Self::new("ms", 2.0..=f64::MAX);
    /// Less is likely in megabits, and more in bits, as `Link::bandwidth` takes it.
    pub(super) const PLAYER_BANDWIDTH: Self = Self::new("kbit/s", 128.0..=20_000.0);
    pub(super) const LOBBY_BANDWIDTH: Self = Self::new("kbit/s", 2000.0..=100_000.0);
    /// `link_loss = 0.05` is likely a fraction, as `Link::loss` takes it.
    pub(super) const PERCENT: Self = Self::new("%", 0.5..=f64::MAX);

    const fn new(symbol: &'static str, bare: RangeInclusive<f64>) -> Self {
        Self { symbol, bare }
    }

    pub(super) fn seconds(&self) -> f64 {
        size_in(TIME_UNITS, self.symbol).map_or(1.0, |ms| ms / 1e3)
    }

    pub(super) fn is_needed_by(&self, number: f64) -> bool {
        number > 0.0 && !self.bare.contains(&number)
    }

    /// The two things that a bare number may mean.
    fn readings(&self, number: f64) -> String {
        let (own, other) = match self.symbol {
            "%" => ("%", format!("{}%", (number * 1e8).round() / 1e6)),
            "s" => ("s", format!("{number}ms")),
            "ms" => ("ms", format!("{number}s")),
            _ if number < *self.bare.start() => ("kbit", format!("{number}mbit")),
            _ => ("kbit", format!("{number}bit")),
        };
        format!("`{number}{own}` or `{other}`")
    }

    /// Gives the number in this unit, or says what to write instead.
    pub(super) fn read(
        &self,
        text: &str,
        range: &RangeInclusive<f64>,
        is_whole: bool,
    ) -> Result<f64, String> {
        let (&least, &most) = (range.start(), range.end());
        let kind = if is_whole { "whole number" } else { "number" };
        let expected = format!("expected a {kind} from {least} to {most} {}", self.symbol);
        let expected = expected.trim_end();

        let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic() || "%/".contains(c));
        let suffix = &text[digits.len()..];
        let scale = match suffix.is_empty() || suffix == self.symbol {
            true => Some((1.0, 1.0)),
            false => [TIME_UNITS, BANDWIDTH_UNITS, RATE_UNITS]
                .into_iter()
                .find_map(|units| size_in(units, suffix).zip(size_in(units, self.symbol))),
        };
        let number = digits.trim().replace('_', "").parse::<f64>().ok();
        let number = number
            .zip(scale)
            .map(|(number, (from, to))| number * from / to);
        let number = number.filter(|number| number.is_finite()).ok_or(expected)?;
        if suffix.is_empty() && self.is_needed_by(number) {
            let readings = self.readings(number);
            return Err(format!("it has no unit, and could mean {readings}"));
        }
        let nearest = if is_whole { number.round() } else { number }.clamp(least, most);
        if nearest != number {
            return Err(format!("{expected}, and the nearest is {nearest}"));
        }
        // The addition turns a negative zero into zero.
        Ok(number + 0.0)
    }
}

fn size_in(units: Units, unit: &str) -> Option<f64> {
    let unit = unit.to_ascii_lowercase();
    let found = units.iter().find(|(names, _)| names.contains(&&*unit));
    found.map(|&(_, size)| size)
}

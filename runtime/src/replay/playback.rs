//! The controls of a replay that is being watched.

use std::time::Duration;

/// Where a [replay](crate::replay) is, and how it moves. Changes take effect in the session's next update.
#[derive(Clone, Debug)]
pub struct Playback {
    position: Duration,
    duration: Duration,
    speed: f64,
    is_paused: bool,
    /// Whether the position has been set since the last update.
    has_jumped: bool,
}

impl Playback {
    /// The fastest that a replay plays.
    pub const MAX_SPEED: f64 = 100.0;

    pub(super) fn new(duration: Duration) -> Self {
        Self {
            position: Duration::ZERO,
            duration,
            speed: 1.0,
            is_paused: false,
            has_jumped: true,
        }
    }

    /// The time from the start.
    pub fn position(&self) -> Duration {
        self.position
    }

    /// The time of the end.
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// Whether it has reached the end. The world then stays as it is, until a seek.
    pub fn is_at_end(&self) -> bool {
        self.position == self.duration
    }

    /// Jumps to a time, earlier or later, or to the end if that comes first. As after a resume, every entity despawns and
    /// spawns again under the same id, and then there is an [`Event::Resumed`](crate::Event::Resumed). No call in between runs.
    pub fn seek(&mut self, position: Duration) {
        let position = position.min(self.duration);
        self.has_jumped |= std::mem::replace(&mut self.position, position) != position;
    }

    /// Whether it stands still.
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// Stops it, or lets it go on.
    pub fn set_paused(&mut self, is_paused: bool) {
        self.is_paused = is_paused;
    }

    /// The seconds that it plays in one. It starts as 1.
    pub fn speed(&self) -> f64 {
        self.speed
    }

    /// Sets the speed, from 0 to [`MAX_SPEED`](Self::MAX_SPEED). NaN counts as 0.
    pub fn set_speed(&mut self, speed: f64) {
        self.speed = if speed > 0.0 {
            speed.min(Self::MAX_SPEED)
        } else {
            0.0
        };
    }

    /// Moves on by this much of the session's time, unless it has jumped. Returns whether it has.
    pub(super) fn advance(&mut self, elapsed: Duration) -> bool {
        if !self.has_jumped && !self.is_paused {
            let played = Duration::try_from_secs_f64(elapsed.as_secs_f64() * self.speed)
                .unwrap_or(Duration::MAX);
            self.position = self.position.saturating_add(played).min(self.duration);
        }
        std::mem::take(&mut self.has_jumped)
    }
}

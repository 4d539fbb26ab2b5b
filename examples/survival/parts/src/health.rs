use tickwire::prelude::*;

/// How much more something can take. Its holder decides what happens at zero.
#[net_part]
pub struct Health {
    #[replicated(range = 0..=100)]
    percent: u8,
}

#[net_part]
impl Health {
    /// Unharmed.
    pub const FULL: Self = Self { percent: 100 };

    /// What is left.
    pub fn percent(&self) -> u8 {
        self.percent
    }

    /// Takes some away, down to zero.
    #[server_only]
    pub fn hurt(&mut self, _: &mut ServerCx<Self>, amount: u8) {
        self.percent = self.percent.saturating_sub(amount);
    }

    /// Gives some back, up to [`FULL`](Self::FULL).
    #[server_only]
    pub fn heal(&mut self, _: &mut ServerCx<Self>, amount: u8) {
        self.percent = self.percent.saturating_add(amount).min(Self::FULL.percent);
    }
}

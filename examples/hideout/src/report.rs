//! What each client was told, and what was kept from it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde_json::{Value, json};
use tickwire::{Withheld, prelude::*};

use crate::{
    audit::Leak,
    game::{Circle, Line, Side},
};

const RULES: [&str; 4] = ["out of range", "behind walls", "ghosts", "sides"];

/// One client's account.
#[derive(Clone, Debug, Default)]
pub struct Account {
    /// The number of its peer.
    pub player: u32,
    /// Its true side.
    pub side: Side,
    /// Whether it has been killed.
    pub is_dead: bool,
    /// How many updates of entities it decoded.
    pub updates: u64,
    /// The entities that they were of.
    pub entities: BTreeSet<AnyId>,
    /// The players whose sides they held.
    pub sides: BTreeSet<AnyId>,
    /// The chat that it heard.
    pub lines: Vec<Line>,
    /// Entities and fields that the server kept from it, summed over the sends, for each rule.
    pub withheld: [u64; RULES.len()],
    /// What the audit found.
    pub leaks: BTreeMap<Leak, u64>,
}

impl Account {
    pub(crate) fn count_send(&mut self, it: Withheld) {
        let counts = [it.by_radius, it.by_sight, it.by_condition, it.fields];
        for (sum, count) in self.withheld.iter_mut().zip(counts) {
            *sum += u64::from(count);
        }
    }

    /// How many lines it heard that were for this circle.
    pub fn heard(&self, circle: Circle) -> usize {
        self.lines.iter().filter(|it| it.circle == circle).count()
    }
}

/// A round so far.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Unknown until a side has won.
    pub winner: Side,
    /// One for each client.
    pub accounts: Vec<Account>,
}

impl Report {
    /// How many times an entity or a field was kept from a client on a send.
    pub fn withheld(&self) -> u64 {
        self.accounts.iter().flat_map(|it| it.withheld).sum()
    }

    /// How many times a client decoded what the rules forbade.
    pub fn leaks(&self) -> u64 {
        self.accounts.iter().flat_map(|it| it.leaks.values()).sum()
    }

    /// The totals.
    pub fn to_json(&self) -> Value {
        json!({
            "clients": self.accounts.len(),
            "deaths": self.accounts.iter().filter(|it| it.is_dead).count(),
            "told": self.accounts.iter().map(|it| it.updates).sum::<u64>(),
            "withheld": self.withheld(),
            "leaks": self.leaks(),
        })
    }
}

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = if self.is_dead { "dead" } else { "alive" };
        writeln!(f, "Player {}: {:?}, {state}", self.player, self.side)?;
        let (updates, entities, sides) = (self.updates, self.entities.len(), self.sides.len());
        writeln!(
            f,
            "  told      {updates} updates of {entities} entities, {sides} with their side"
        )?;
        let [open, traitors, dead] =
            [Circle::Everyone, Circle::Traitors, Circle::Dead].map(|it| self.heard(it));
        writeln!(
            f,
            "  heard     {open} open lines, {traitors} of the traitors, {dead} of the dead"
        )?;
        let withheld = (self.withheld.iter().zip(RULES)).map(|(n, rule)| format!("{n} {rule}"));
        writeln!(f, "  withheld  {}", Vec::from_iter(withheld).join(", "))?;
        if !self.leaks.is_empty() {
            writeln!(f, "  LEAKED    {:?}", self.leaks)?;
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.accounts.iter().try_for_each(|it| write!(f, "{it}"))?;
        let outcome = match self.winner {
            Side::Unknown => "Nobody has won",
            Side::Crew => "The crew won",
            Side::Traitor => "The traitors won",
        };
        let (withheld, leaks) = (self.withheld(), self.leaks());
        writeln!(f, "{outcome}. {withheld} withheld, {leaks} leaked.")
    }
}

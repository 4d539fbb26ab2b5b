//! The names of the actions, faults and checkers, and how often each has fired.

/// An enum whose variants can be listed, and counted in the given field of a [`Tally`].
macro_rules! counted {
    ($(#[$doc:meta])* $name:ident in $field:ident: $($(#[$about:meta])* $variant:ident,)*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($(#[$about])* $variant,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];
        }

        impl Counted for $name {
            fn counter(self, tally: &mut Tally) -> &mut u64 {
                &mut tally.$field[self as usize]
            }
        }
    };
}

counted! {
    /// What the game does.
    Action in actions:
    Spawn, SpawnChild, SpawnCrowd, SpawnHerd, Despawn, Respawn, TouchStale, GiveOwnership, TakeOwnership,
    Write, WriteAll, Flip, Move, WriteCargo, WriteSlow, WriteSecret, WriteGossip, WriteCircle,
    WriteGame,
    OwnerWrite, Overrule, Trespass,
    SetInterest, SetViewpoint, SetRelevance, Shun,
    LoadLayer, LoadSecretLayer, UnloadLayer, LoadScene, SwitchLayer,
    CallClients, CallServer, CallSelf, ServerMessage, ClientMessage,
    Steer, Launch, Shove, Foresee,
    SetEarshot, Speak,
    Join, Leave, Kick,
    StartMatch, MatchInput, Order, LeaveMatch, ReturnToMatch, Spectate, Resync,
}

counted! {
    /// What the second game does.
    QuarryAction in quarry_actions:
    Hire, Quit, Reopen, Camp, SwitchCamp, ClientLayer, LocalLayer, Walk, Shoot, DropBoulder, Blast, SendSequenced,
}

counted! {
    /// What the game is put through.
    Fault in faults:
    Offline, Host, Dedicated,
    Loss,
    /// From 50% to 90%.
    HeavyLoss,
    BurstLoss, Duplicates, Reordering, Jitter, NarrowLink, TightBudget,
    Outage,
    /// Datagrams pass, and streams do not.
    HeldStreams,
    ClientStall, ServerStall, Drift, SlowFrames,
    /// The server sheds state.
    Overload,
    /// An offline game's machine is suspended for up to a month.
    Sleep,
    /// Ticks and the numbers of datagrams and events passed a power of two.
    CountersWrap,
    TeleportsWrap,
    GarbageUp, GarbageDown, Forbidden, Flood,
    /// The world is saved and loaded; its server is stopped and started; or killed and started.
    Reload, Restart, Crash,
    /// What the others led to.
    Resumed, TimedOut, Corrected, RolledBack, Returned,
}

counted! {
    /// What must hold. `docs/contributing/soak.md` says what each means.
    Check in checks:
    NoWarning, PutBack, NotReentrant,
    Presence, NotEarly, InOrder, ViewMoves, StateFirst, OwnOrder, WriteFirst,
    CallOnce, CallOrder, CallArrives, MessageWhole, RightReply,
    Atomic, Converges, TrafficStops, OwnerWrites,
    FreshId, StaleId, RightEntity,
    SameInput, SharedInput, NoCorrection, CorrectionsStop,
    Audience, NoLeak, Earshot, ServerOnly,
    RogueDropped, PlaysOn,
    MatchAgrees, MatchInputs, MatchEnds,
    SameWorld, ResumesRestart, GetsBack, ReplayAgrees,
    SlotsFair, StaysLocal, StaysInside, ContactsPair, RewindFinds, RewindExact, SameClock, Sequenced,
}

pub trait Counted {
    fn counter(self, tally: &mut Tally) -> &mut u64;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tally {
    actions: [u64; Action::ALL.len()],
    quarry_actions: [u64; QuarryAction::ALL.len()],
    faults: [u64; Fault::ALL.len()],
    checks: [u64; Check::ALL.len()],
}

impl Tally {
    pub fn new() -> Self {
        Self {
            actions: [0; _],
            quarry_actions: [0; _],
            faults: [0; _],
            checks: [0; _],
        }
    }

    pub fn count(&mut self, what: impl Counted) {
        *what.counter(self) += 1;
    }

    /// Each group's title, and the name and count of each of its members.
    pub fn groups(&self) -> [(&'static str, Vec<(String, u64)>); 3] {
        fn named(all: &[impl std::fmt::Debug], counts: &[u64]) -> Vec<(String, u64)> {
            let names = all.iter().map(|it| format!("{it:?}"));
            names.zip(counts.iter().copied()).collect()
        }
        [
            (
                "actions",
                [
                    named(Action::ALL, &self.actions),
                    named(QuarryAction::ALL, &self.quarry_actions),
                ]
                .concat(),
            ),
            ("faults", named(Fault::ALL, &self.faults)),
            ("checkers", named(Check::ALL, &self.checks)),
        ]
    }
}

/// `Err` is the checker that failed, and what it saw.
pub type Verdict = Result<(), String>;

/// Counts a check, and returns its failure from the function unless the condition holds.
macro_rules! check {
    ($tally:expr, $check:ident, $holds:expr, $($message:tt)+) => {{
        $tally.count($crate::tally::Check::$check);
        let holds: bool = $holds;
        if !holds {
            return Err(format!("{}: {}", stringify!($check), format_args!($($message)+)));
        }
    }};
}
pub(crate) use check;

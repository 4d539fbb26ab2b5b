//! What the seed does to links, clocks and bytes.

use std::time::Duration;

use tickwire::{
    Link,
    testing::{Direction, Packet},
};

use crate::{
    game::{
        Fair,
        note::Token,
        props::{Kind, Prop, Route, typed},
    },
    machine::Machine,
    play::{CALLS_PER_SECOND, Soak, TIMEOUT, Weighted, config},
    tally::Fault,
};

/// The most connections that one seed opens.
const MAX_MACHINES: usize = 8;
/// The most that are in the game at once.
const MAX_ACTIVE: usize = 5;

impl Weighted for Fault {
    fn weight(self) -> usize {
        use Fault::*;
        match self {
            Loss | HeavyLoss | Duplicates | Reordering | Jitter | Outage => 4,
            BurstLoss | NarrowLink | HeldStreams | ClientStall | Drift | SlowFrames | Sleep
            | Reload => 2,
            ServerStall | Overload | TeleportsWrap | GarbageUp | GarbageDown | Forbidden
            | Flood => 1,
            // These are settled at the start, or follow from the others.
            Offline | Host | Dedicated | TightBudget | CountersWrap => 0,
            Restart | Crash | Returned => 0,
            Resumed | TimedOut | Corrected | RolledBack => 0,
        }
    }
}

impl<G: Fair> Soak<'_, G> {
    /// Starts a client, with a clock that counts from anywhere.
    pub fn join(&mut self) -> Option<()> {
        let active = self.machines.iter().filter(|it| !it.is_over()).count();
        if self.is_offline || active == MAX_ACTIVE || self.machines.len() == MAX_MACHINES {
            return None;
        }
        let link = Link::perfect().round_trip(self.dice.millis(0..250));
        let (session, line) = self.network.join(config().link(link.clone()));
        let mut machine = Machine::new(session, Some(line), true);
        (machine.link, machine.is_spared) = (link, self.dice.one_in(4));
        machine.is_calm = !self.has_tight_budget;
        machine.clock.offset = self.dice.millis(0..1 << 33);
        if self.network.now() < self.machines[0].clock.stalled_until {
            machine.unsettle();
        }
        let is_spared = machine.is_spared;
        self.machines.push(machine);
        // Some handshakes meet a bad link too.
        for fault in [Fault::Loss, Fault::Reordering, Fault::HeavyLoss] {
            if !is_spared && self.dice.one_in(5) {
                self.impair(self.machines.len() - 1, fault);
                self.tally.count(fault);
            }
        }
        Some(())
    }

    pub fn inflict(&mut self, fault: Fault) {
        let outcome = match fault {
            Fault::ServerStall => self.stall_server(),
            Fault::Overload => {
                self.overloaded_until = self.network.now() + self.dice.millis(300..3000);
                Some(())
            }
            Fault::Sleep => self.sleep(),
            Fault::TeleportsWrap => self.wrap_teleports(),
            Fault::HeldStreams => self.hold_streams(),
            Fault::GarbageUp | Fault::GarbageDown | Fault::Forbidden | Fault::Flood => {
                self.garble(fault)
            }
            _ => {
                let victim = self.victim(|it| it.has_player && !it.is_spared);
                victim.and_then(|index| self.impair(index, fault))
            }
        };
        if outcome.is_some() {
            self.trace.log(0, &fault);
            self.tally.count(fault);
        }
    }

    fn victim(&mut self, is_fit: impl Fn(&Machine<G>) -> bool) -> Option<usize> {
        let is_fit = |&index: &usize| {
            let machine = &self.machines[index];
            !machine.is_over() && is_fit(machine)
        };
        self.dice.pick((0..self.machines.len()).filter(is_fit))
    }

    fn impair(&mut self, index: usize, fault: Fault) -> Option<()> {
        let (dice, machine, now) = (
            &mut self.dice,
            &mut self.machines[index],
            self.network.now(),
        );
        let (link, is_remote) = (machine.link.clone(), machine.line.is_some());
        let clock = &mut machine.clock;
        let impaired = match fault {
            Fault::Loss => link.loss(dice.of([0.02, 0.1, 0.2])),
            Fault::HeavyLoss => link.loss(dice.of([0.5, 0.7, 0.9])),
            Fault::BurstLoss => link.burst_loss(0.3, dice.of([3, 10])),
            Fault::Duplicates => link.duplicates(dice.of([0.05, 0.5])),
            Fault::Reordering => link.reordering(dice.of([0.05, 0.5])),
            Fault::Jitter => (link.round_trip(dice.millis(0..300))).jitter(dice.millis(1..100)),
            Fault::NarrowLink => link.bandwidth(dice.of([64_000, 256_000])),
            Fault::Outage => {
                let until = now + dice.millis(100..4000);
                machine.outage_until = Some(until);
                link
            }
            Fault::ClientStall if is_remote && now > clock.stalled_until => {
                let time = dice.millis(50..600) * dice.of([1, 1, 5]);
                clock.stalled_until = now + time;
                machine.is_battered |= time > Duration::from_millis(600);
                link
            }
            Fault::Drift if is_remote && clock.drift == 0.0 => {
                clock.drift = dice.of([-0.02, -0.001, 0.001, 0.02]);
                link
            }
            Fault::SlowFrames if is_remote => {
                clock.skips = dice.of([1, 2, 4]);
                link
            }
            _ => return None,
        };
        match dice.below(4) {
            0 => machine.link.up = impaired.up,
            1 => machine.link.down = impaired.down,
            _ => machine.link = impaired,
        }
        machine.is_battered |= matches!(
            fault,
            Fault::HeavyLoss | Fault::BurstLoss | Fault::NarrowLink | Fault::Outage
        );
        machine.unsettle();
        let mut link = machine.link.clone();
        if machine.outage_until.is_some() {
            match dice.below(4) {
                0 => link.up = link.up.loss(1.0),
                1 => link.down = link.down.loss(1.0),
                _ => link = link.loss(1.0),
            }
        }
        self.trace.log(index, &fault);
        machine.session.set_link(link);
        Some(())
    }

    fn hold_streams(&mut self) -> Option<()> {
        let index = self.victim(|it| it.line.is_some() && it.player().is_some())?;
        let machine = &mut self.machines[index];
        machine.line.as_ref()?.1.lock().drops_streams = true;
        machine.held_until = Some(self.network.now() + self.dice.millis(100..1500));
        (machine.is_calm, machine.was_held) = (false, true);
        Some(())
    }

    fn stall_server(&mut self) -> Option<()> {
        let now = self.network.now();
        if now < self.machines[0].clock.stalled_until + Duration::from_secs(1) {
            return None;
        }
        self.machines[0].clock.stalled_until = now + self.dice.millis(50..600);
        self.machines.iter_mut().for_each(Machine::unsettle);
        Some(())
    }

    pub fn keep_overloaded(&mut self) {
        if self.network.now() < self.overloaded_until {
            self.machines[0].session.note_work(self.frame);
            self.machines.iter_mut().for_each(Machine::unsettle);
        }
    }

    fn sleep(&mut self) -> Option<()> {
        // A simulated link would send again and again all through a month of outage.
        let can_sleep = self.is_offline && self.machines[0].outage_until.is_none();
        let machine = self.machines.first_mut().filter(|_| can_sleep)?;
        let most = self.dice.of([100_000, 10_000_000, 2_600_000_000]);
        machine.clock.offset += self.dice.millis(1000..most);
        machine.unsettle();
        Some(())
    }

    /// Takes a prop's count of teleports to just under where it wraps.
    fn wrap_teleports(&mut self) -> Option<()> {
        let id = self.pick_prop(|it| it.kind != Kind::Mote)?;
        let count = (1 << 16) - self.dice.below(3);
        self.model.thing(id).overrule();
        self.on_server(|cx| {
            typed!(G, id, |id| cx
                .with(id, |_, cx| (0..count).for_each(|_| cx.teleport())))
            .ok()
        })
    }

    /// Sends noise, or damaged copies of real packets, as if one end of a line had.
    fn garble(&mut self, fault: Fault) -> Option<()> {
        let is_fit = |it: &Machine<G>| {
            let is_joined = it.session.status() == tickwire::Status::Joined;
            is_joined && it.line.is_some() && !it.is_spared && !it.has_duelled
        };
        let index = self.victim(is_fit)?;
        let (dice, machine) = (&mut self.dice, &mut self.machines[index]);
        let (line, tap) = machine.line.as_ref()?;
        machine.is_rogue = true;
        self.rogues.extend(machine.session.local_peer());
        let direction = match fault {
            Fault::GarbageUp => Direction::Up,
            Fault::GarbageDown => Direction::Down,
            Fault::Flood => return self.flood(index),
            _ => {
                machine.is_doomed = true;
                line.inject(&Packet::message(Direction::Up, 0, [0xff]));
                return Some(());
            }
        };
        let mut recent = tap.lock().recent.clone();
        recent.retain(|it| it.direction == direction && !it.bytes.is_empty());
        for _ in 0..1 + dice.below(6) {
            let mut packet = dice.pick(&recent)?.clone();
            let at = dice.below(packet.bytes.len());
            match dice.below(8) {
                0 => packet.bytes.truncate(at),
                1 => packet.bytes = dice.bytes(1 + at),
                2 => drop(packet.bytes.splice(at.., dice.bytes(at))),
                3 => packet.stream = (!dice.one_in(3)).then(|| dice.below(8) as u8),
                4 => {}
                _ => packet.bytes[at] ^= 1 << dice.below(8),
            }
            line.inject(&packet);
        }
        Some(())
    }

    /// Makes three times the calls that a server takes in a second.
    fn flood(&mut self, index: usize) -> Option<()> {
        let held = self.held_by(index, false);
        let (id, machine) = (self.dice.pick(held)?, &mut self.machines[index]);
        // After an outage a client may spend twice the timeout's worth.
        let calls = 0..(3 + 2 * TIMEOUT.as_secs() as u32) * CALLS_PER_SECOND;
        typed!(G, id, |id| machine.session.with(id, |it, cx| {
            calls.for_each(|_| drop(it.call(cx, Route::ServerSide, &[], Token::default(), None)));
        }))
        .ok()?;
        machine.is_doomed = true;
        Some(())
    }

    pub fn end_outages(&mut self, now: Duration) {
        for machine in &mut self.machines {
            if machine.outage_until.take_if(|it| *it <= now).is_some() {
                machine.session.set_link(machine.link.clone());
            }
            let has_ended = machine.held_until.take_if(|it| *it <= now).is_some();
            if let Some((_, tap)) = machine.line.as_ref().filter(|_| has_ended) {
                tap.lock().drops_streams = false;
            }
        }
    }

    /// Makes every link clean. Outages and stalls run their course, and clocks go on drifting.
    pub fn heal(&mut self) {
        for machine in &mut self.machines {
            if machine.has_player && !machine.is_spared && !machine.is_steady {
                machine.link = Link::perfect().round_trip(self.dice.millis(0..100));
                if machine.outage_until.is_none() {
                    machine.session.set_link(machine.link.clone());
                }
            }
        }
    }
}

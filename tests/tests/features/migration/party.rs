//! Machines in a lobby of a simulated relay.

use super::*;

pub struct Machine {
    pub net: Session<Farm>,
    pub uplink: Uplink,
    pub events: Vec<Event>,
}

impl Machine {
    pub fn new((net, uplink): (Session<Farm>, Uplink)) -> Self {
        Self {
            net,
            uplink,
            events: Vec::new(),
        }
    }

    pub fn is_over(&self) -> bool {
        matches!(
            self.net.status(),
            Status::Disconnected(_) | Status::Refused(_)
        )
    }

    pub fn is_host(&self) -> bool {
        self.net.server_world().is_some() && !self.is_over()
    }

    /// Each new host that it was told of, and what was lost.
    pub fn changes(&self) -> Vec<(u32, Duration)> {
        let changes = self.events.iter().filter_map(|event| match event {
            Event::HostChanged { host, lost } => Some((host.unwrap().get(), *lost)),
            _ => None,
        });
        changes.collect()
    }
}

/// Every frame checks that there are not two hosts.
pub struct Party {
    pub relay: SimRelay,
    pub code: Option<LobbyCode>,
    /// One that has been killed is absent.
    pub machines: Vec<Option<Machine>>,
    /// The machine whose server last ran a tick, and when.
    ruler: (usize, Duration),
}

impl Party {
    pub fn new(seed: u64, host: Config, guests: &[Config]) -> Self {
        let relay = SimRelay::new(seed);
        let machines = vec![Some(Machine::new(
            relay.host(Farm::default(), host).unwrap(),
        ))];
        let mut party = Self {
            relay,
            code: None,
            machines,
            ruler: Default::default(),
        };
        party.until(|it| {
            it.at(0).net.lobby_code().is_some() && it.at(0).net.status() == Status::Joined
        });
        party.code = party.at(0).net.lobby_code();
        guests
            .iter()
            .for_each(|it| assert_eq!(party.join(it.clone()), Status::Joined));
        party.run(2 * SECOND);
        party
    }

    pub fn of(guests: usize) -> Self {
        Self::new(0, config(), &vec![config(); guests])
    }

    #[track_caller]
    pub fn at(&mut self, index: usize) -> &mut Machine {
        self.machines[index].as_mut().unwrap()
    }

    pub fn living(&self) -> impl Iterator<Item = &Machine> {
        self.machines.iter().flatten().filter(|it| !it.is_over())
    }

    pub fn host(&self) -> Option<usize> {
        self.machines
            .iter()
            .rposition(|it| it.as_ref().is_some_and(Machine::is_host))
    }

    pub fn dial(&mut self, config: Config) -> usize {
        self.machines.push(Some(Machine::new(
            self.relay.join(self.code.unwrap(), config),
        )));
        self.machines.len() - 1
    }

    pub fn join(&mut self, config: Config) -> Status {
        let index = self.dial(config);
        self.until(|it| it.at(index).net.status() != Status::Connecting);
        self.at(index).net.status()
    }

    pub fn kill(&mut self, index: usize) {
        self.machines[index].take().inspect(|it| it.uplink.cut());
    }

    pub fn step(&mut self) {
        let now = self.relay.advance(FRAME);
        for (index, machine) in self.machines.iter_mut().enumerate() {
            let Some(Machine { net, events, .. }) = machine else {
                continue;
            };
            let before = net.server_world().map(World::tick);
            net.update_at(now);
            events.extend(net.events());
            let is_running = net.status() == Status::Joined || net.lobby_code().is_some();
            if is_running
                && before
                    .zip(net.server_world())
                    .is_some_and(|(tick, world)| world.tick() > tick)
            {
                let (other, then) = std::mem::replace(&mut self.ruler, (index, now));
                assert!(
                    other == index || now - then > 3 * FRAME,
                    "{other} and {index} both host at {now:?}"
                );
            }
        }
    }

    pub fn run(&mut self, time: Duration) {
        let end = self.relay.now() + time;
        self.until(|it| it.relay.now() >= end);
    }

    #[track_caller]
    pub fn until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) -> Duration {
        let start = self.relay.now();
        while !is_done(self) {
            let statuses = || {
                Vec::from_iter(
                    self.machines
                        .iter()
                        .map(|it| it.as_ref().map(|it| (it.net.status(), it.is_host()))),
                )
            };
            assert!(
                self.relay.now() - start < 90 * SECOND,
                "it never happened: {:?}",
                statuses()
            );
            self.step();
        }
        self.relay.now() - start
    }

    /// Whether there is one host, and all who are left hold its world.
    pub fn agrees(&self) -> bool {
        let hosts = Vec::from_iter(self.living().filter_map(|it| it.net.server_world()));
        hosts.len() == 1
            && self.living().all(|it| {
                it.net.status() == Status::Joined
                    && differences(hosts[0], it.net.world()).is_empty()
            })
    }

    /// Runs until all who are left have followed one more host.
    #[track_caller]
    pub fn migrate(&mut self) -> Duration {
        self.machines
            .iter_mut()
            .flatten()
            .for_each(|it| it.events.clear());
        self.until(|it| it.living().all(|it| !it.changes().is_empty()) && it.agrees())
    }

    pub fn server(&mut self) -> &mut Session<Farm> {
        let index = self.host().unwrap();
        &mut self.at(index).net
    }

    pub fn day(&mut self) -> u32 {
        self.server().with_server(|farm, _| farm.day).unwrap()
    }
}

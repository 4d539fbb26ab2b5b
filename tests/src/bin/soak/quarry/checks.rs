//! What must hold in the quarry after every frame, and at its end.

use std::{collections::BTreeSet, time::Duration};

use tickwire::{prelude::*, testing::differences};

use super::{
    Machine, Shift,
    game::{Boulder, Drone, HALF_WIDTH, LANTERNS, Lantern, Miner, Shot, Touch},
};
use crate::tally::{Verdict, check};

/// How long a player's clocks and view take to settle.
const SETTLING: Duration = Duration::from_secs(2);

impl Shift<'_> {
    fn server(&self) -> &World {
        (self.machines[0].session.server_world()).expect("the first machine has the server")
    }

    pub(super) fn check_machine(&mut self, index: usize) -> Verdict {
        let Machine {
            session,
            local_layers,
            touching,
            heard,
            ..
        } = &mut self.machines[index];
        for event in Vec::from_iter(session.events()) {
            self.trace.log(index, &event);
            let is_fault = matches!(
                event,
                Event::Warning(_)
                    | Event::Disconnected(Reason::Malformed(_) | Reason::LevelMismatch { .. })
            );
            check!(self.tally, NoWarning, !is_fault, "{event:?}");
        }
        for message in session.messages() {
            let number = message.bytes().try_into().map_or(0, u32::from_le_bytes);
            let last = std::mem::replace(heard, number);
            check!(
                self.tally,
                Sequenced,
                number > last,
                "{number} came after {last}"
            );
        }
        let touches = [
            session.drain_server::<Touch>().collect(),
            Vec::from_iter(session.drain::<Touch>()),
        ];
        for (touching, touches) in touching.iter_mut().zip(touches) {
            for touch in touches {
                self.trace.note(index, &touch);
                let is_news = match touch.has_begun {
                    true => touching.insert(touch.pair),
                    false => touching.remove(&touch.pair),
                };
                check!(
                    self.tally,
                    ContactsPair,
                    is_news,
                    "{touch:?} on machine {index}"
                );
            }
        }
        let world = session.world();
        // A boulder that has gone is owed no end.
        touching[1].retain(|it| world.contains(it.0));
        if session.status() == Status::Joined {
            let local =
                BTreeSet::from_iter(world.layers().filter(|it| it.is_local()).map(Layer::name));
            let lit = world
                .layers()
                .filter(|it| !it.name().starts_with("camp"))
                .count();
            let lanterns = world.iter::<Lantern>().count();
            let is_right = local == *local_layers && lanterns == lit * LANTERNS;
            check!(
                self.tally,
                StaysLocal,
                is_right,
                "{local:?} for {local_layers:?}, with {lanterns} lanterns"
            );
        }
        Ok(())
    }

    pub(super) fn check_server(&mut self) -> Verdict {
        for shot in Vec::from_iter(self.machines[0].session.drain_server::<Shot>()) {
            self.check_shot(&shot)?;
        }
        let server =
            (self.machines[0].session.server_world()).expect("the first machine has the server");
        let has_local =
            server.layers().any(Layer::is_local) || server.iter::<Lantern>().next().is_some();
        check!(
            self.tally,
            StaysLocal,
            !has_local,
            "the server has a client's layer"
        );

        let owners = Vec::from_iter(
            server
                .ids::<Miner>()
                .into_iter()
                .map(|it| server.owner_of(it)),
        );
        let held = |peer| owners.iter().filter(|&&it| it == Some(peer)).count();
        let is_reserved = self.has_had_host && self.machines[0].session.local_peer().is_none();
        let free = owners.iter().filter(|it| it.is_none()).count();
        let least = usize::from(free > usize::from(is_reserved));
        let is_fair = server
            .peers()
            .into_iter()
            .all(|it| (least..=1).contains(&held(it)));
        check!(
            self.tally,
            SlotsFair,
            is_fair,
            "{:?} have {owners:?}",
            server.peers()
        );

        let places = server.iter::<Boulder>().map(|it| it.1.position);
        for place in places.chain(server.iter::<Miner>().map(|it| it.1.position)) {
            let is_inside = place.y > -1.0 && place.x.abs().max(place.z.abs()) < HALF_WIDTH + 1.0;
            check!(
                self.tally,
                StaysInside,
                is_inside,
                "something is at {place}"
            );
        }
        Ok(())
    }

    fn check_shot(&mut self, shot: &Shot) -> Verdict {
        self.trace.note(0, &format!("{shot:?}"));
        // A server that has just restarted has no past yet.
        let Some(found) = shot.found else {
            let is_excused = self.network.now() < self.machines[0].troubled_until + SETTLING;
            check!(self.tally, RewindFinds, is_excused, "{shot:?}");
            return Ok(());
        };
        let radius = found.with_y(0.0).length();
        let is_on_its_path =
            (radius - Drone::RADIUS).abs() < 0.05 && (found.y - Drone::HEIGHT).abs() < 0.05;
        let is_in_reach = (0.0..=1.0).contains(&shot.seconds_back);
        check!(
            self.tally,
            RewindFinds,
            is_on_its_path && is_in_reach && shot.is_hit,
            "{shot:?}"
        );
        let is_calm =
            |it: &Machine| it.troubled_until.saturating_add(SETTLING) < self.network.now();
        if (self.machines.iter()).any(|it| it.session.local_peer() == shot.shooter && is_calm(it)) {
            check!(
                self.tally,
                RewindExact,
                found.distance(shot.drawn) < 0.02,
                "{shot:?}"
            );
        }
        Ok(())
    }

    /// What has yet to come to rest, or to agree with the server.
    pub(super) fn unsettled(&self) -> Option<String> {
        let server = self.server();
        self.machines
            .iter()
            .find_map(|Machine { session, .. }| match session.status() {
                Status::Serving => None,
                Status::Joined if session.world().tick_rate() != server.tick_rate() => {
                    Some("one has another tick rate".to_owned())
                }
                Status::Joined => differences(server, session.world()).pop(),
                status => Some(format!("one is {status:?}")),
            })
    }
}

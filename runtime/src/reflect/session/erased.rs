//! The methods of a session, without its game's type.

use std::{any::Any, time::Duration};

use crate::{
    protocol::{Site, Stats},
    rpc::{Call, NoReply, Pending},
    transport::Link,
    wire::{Malformed, Unpacker, Wire},
    world::{Event, Game, Session, Status, World},
};

pub(super) trait Erased: Any + Send + Sync {
    fn update(&mut self, now: Option<Duration>);
    fn events(&mut self) -> Vec<Event>;
    fn set_input(&mut self, words: Unpacker<'_>) -> Result<(), Malformed>;
    fn send(&mut self, call: Call);
    /// Its reply is the words of what it returns.
    fn request(&mut self, call: Call) -> Result<Pending<Vec<u32>>, NoReply>;
    fn status(&self) -> Status;
    fn world(&self) -> &World;
    fn world_mut(&mut self) -> &mut World;
    fn now(&self) -> Duration;
    fn stats(&self) -> Option<&Stats>;
    fn invite(&self) -> Option<String>;
    fn set_link(&mut self, link: Link);
    fn leave(&mut self);
}

impl<G: Game> Erased for Session<G> {
    fn update(&mut self, now: Option<Duration>) {
        match now {
            Some(now) => self.update_at(now),
            None => self.update(),
        }
    }

    fn events(&mut self) -> Vec<Event> {
        self.events().collect()
    }

    fn set_input(&mut self, mut words: Unpacker<'_>) -> Result<(), Malformed> {
        G::Input::unpack(&mut words).map(|input| self.set_input(input))
    }

    fn send(&mut self, call: Call) {
        self.world_mut().send_to_server(None::<(&G, Site)>, call);
    }

    fn request(&mut self, call: Call) -> Result<Pending<Vec<u32>>, NoReply> {
        (self.world_mut()).send_request(None::<(&G, Site)>, call, |words| {
            Ok(words.take_rest().to_vec())
        })
    }

    fn status(&self) -> Status {
        self.status()
    }

    fn world(&self) -> &World {
        self.world()
    }

    fn world_mut(&mut self) -> &mut World {
        self.world_mut()
    }

    fn now(&self) -> Duration {
        self.now()
    }

    fn stats(&self) -> Option<&Stats> {
        self.stats()
    }

    fn invite(&self) -> Option<String> {
        #[cfg(online)]
        return self.invite();
        #[cfg(not(online))]
        None
    }

    fn set_link(&mut self, link: Link) {
        self.set_link(link);
    }

    fn leave(&mut self) {
        self.leave();
    }
}

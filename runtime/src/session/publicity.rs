//! Keeps a host's listing up to date, on its relay or its local network.

use std::net::SocketAddr;

use super::server::Server;
#[cfg(lan)]
use crate::transport::lan::Responder;
use crate::{
    transport::{
        Liaison,
        listing::{Advert, Listing},
    },
    world::{Game, Session, Warning},
};

pub(super) struct Publicity {
    place: Place,
    /// What it last said.
    advert: Option<Advert>,
}

enum Place {
    Relay(Liaison),
    /// With the address that it listens on. The responder runs only while there is a listing.
    #[cfg(lan)]
    Lan(SocketAddr, Option<Responder>),
    #[cfg(not(lan))]
    Nowhere,
}

impl Publicity {
    pub(super) fn on_relay(liaison: Liaison) -> Self {
        Self {
            place: Place::Relay(liaison),
            advert: None,
        }
    }

    pub(super) fn on_lan(_address: SocketAddr) -> Self {
        #[cfg(lan)]
        let place = Place::Lan(_address, None);
        #[cfg(not(lan))]
        let place = Place::Nowhere;
        Self {
            place,
            advert: None,
        }
    }

    pub(super) fn update(&mut self, server: &mut Server) {
        let (listing, players) = (
            server.config.online.listing.as_ref(),
            server.world.peers.len() as u32,
        );
        if listing.map(|it| (it, players))
            == self.advert.as_ref().map(|it| (&it.listing, it.players))
        {
            return;
        }
        let capacity = u32::try_from(server.config.max_clients)
            .ok()
            .filter(|&it| it > 0);
        self.advert = listing.cloned().map(|listing| Advert {
            game: server.handshake.compatibility(),
            listing,
            players,
            capacity,
        });
        if let Err(cause) = self.publish() {
            server.world.warn_once(Warning::ListingFailed {
                cause: cause.to_string(),
            });
        }
    }

    fn publish(&mut self) -> std::io::Result<()> {
        match (&mut self.place, &self.advert) {
            (Place::Relay(liaison), advert) => liaison.advertise(advert.clone()),
            #[cfg(lan)]
            (Place::Lan(_, responder), None) => *responder = None,
            #[cfg(lan)]
            (Place::Lan(address, responder), Some(advert)) => {
                let running = responder
                    .take()
                    .map_or_else(|| Responder::start(*address), Ok)?;
                responder.insert(running).advertise(advert)?;
            }
            #[cfg(not(lan))]
            (Place::Nowhere, None) => {}
            #[cfg(not(lan))]
            (Place::Nowhere, Some(_)) => {
                return Err(std::io::Error::other(
                    "it has no relay, and this build lacks the `lan` feature",
                ));
            }
        }
        Ok(())
    }
}

impl<G: Game> Session<G> {
    /// Changes a running host's or server's [listing](crate::Config::listing), or with `None` takes it off the list. Those who
    /// have seen its code or address can still join. A client has no listing.
    pub fn set_listing(&mut self, listing: Option<Listing>) {
        if let Some(server) = &mut self.ends_mut().server {
            server.config.online.listing = listing;
        }
    }
}

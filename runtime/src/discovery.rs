//! Finds the games that hosts have [listed](crate::Config::listing), on relays and on the local network.
//!
//! ```no_run
//! # use tickwire::{Bare, prelude::*};
//! use tickwire::discovery::{Filter, Search};
//!
//! let config = Config::default().relay("relay.example.com");
//! let mut search = Search::on_relays::<Bare>(&config, Filter::default().tag("co-op").with_room())?;
//! while search.is_waiting() {
//!     search.update();
//! }
//! if let Some(game) = search.games().first() {
//!     let net = Session::<Bare>::join(&game.address, config)?;
//! }
//! # Ok::<(), tickwire::StartError>(())
//! ```

use std::fmt;

#[cfg(lan)]
use crate::transport::lan::Browser;
pub use crate::transport::listing::{Filter, Listing, ListingError};
use crate::{
    Config, Game, Reason, StartError,
    protocol::{Handshake, client_reason},
    transport::{
        Letters, LobbyCode, Querier,
        listing::Advert,
        relay_notes::{Page, Query},
    },
};

/// The most games that a search holds.
const MAX_GAMES: usize = 4096;

/// A game that a [`Search`] has found. Its host says all this of itself, and may lie.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Found {
    /// Its name and tags.
    pub listing: Listing,
    /// How many are in it, a host's own player included.
    pub players: u32,
    /// How many it takes, if it has a cap.
    pub capacity: Option<u32>,
    /// What to [`join`](crate::Session::join). It does not verify the host, so no token is sent there.
    pub address: String,
    /// Its lobby's code, unless it is on the local network.
    pub code: Option<LobbyCode>,
}

impl Found {
    /// Whether another player fits.
    pub fn has_room(&self) -> bool {
        self.capacity.is_none_or(|it| self.players < it)
    }

    fn new(
        Advert {
            listing,
            players,
            capacity,
            ..
        }: Advert,
        address: String,
        code: Option<LobbyCode>,
    ) -> Self {
        Self {
            listing,
            players,
            capacity,
            address,
            code,
        }
    }
}

/// A search for games that this build can join: those with its schema and its [`content`](Config::content) tag.
///
/// Call [`update`](Self::update) each frame, and show the [`games`](Self::games). No method waits.
pub struct Search {
    game: u64,
    filter: Filter,
    relays: Vec<RelaySearch>,
    #[cfg(lan)]
    lan: Option<Browser>,
    games: Vec<Found>,
}

struct RelaySearch {
    address: String,
    region: Option<char>,
    querier: Querier,
    /// Where its next page starts, if it may have one.
    next: Option<Letters>,
    /// How many queries it has yet to answer. Only the last one counts.
    unanswered: usize,
    error: Option<Reason>,
}

impl Search {
    /// Asks the [relay](Config::relay) and each [region](Config::region)'s for a first page.
    ///
    /// # Errors
    ///
    /// If the settings name no relay, or the system is out of threads.
    pub fn on_relays<G: Game>(config: &Config, filter: Filter) -> Result<Self, StartError> {
        let mut search = Self::new(game_of::<G>(config)).asking_relays(config)?;
        search.restart(filter);
        Ok(search)
    }

    fn asking_relays(mut self, config: &Config) -> Result<Self, StartError> {
        let relays = &config.online.relays;
        for relay in relays.all() {
            let (address, region) = (relay.address.clone(), relays.region_of(&relay));
            let querier = Querier::start(relay, (&config.online.transports, config.patience()))
                .map_err(StartError::Connect)?;
            self.relays.push(RelaySearch {
                address,
                region,
                querier,
                next: None,
                unanswered: 0,
                error: None,
            });
        }
        if self.relays.is_empty() {
            return Err(StartError::Unsupported(
                "a search on relays needs a `Config::relay` or a region",
            ));
        }
        Ok(self)
    }

    /// Listens for hosts on the local network, by mDNS. Its games come and go by themselves, and it has no pages.
    ///
    /// # Errors
    ///
    /// If the system gives no socket or thread.
    #[cfg(lan)]
    pub fn on_lan<G: Game>(config: &Config, filter: Filter) -> Result<Self, StartError> {
        Ok(Self {
            filter,
            lan: Some(Browser::start().map_err(StartError::Connect)?),
            ..Self::new(game_of::<G>(config))
        })
    }

    fn new(game: u64) -> Self {
        Self {
            game,
            filter: Filter::default(),
            relays: Vec::new(),
            #[cfg(lan)]
            lan: None,
            games: Vec::new(),
        }
    }

    /// Takes in what has been found since the last call.
    pub fn update(&mut self) {
        let is_wanted =
            |it: &Advert| it.game == self.game && it.listing.is_sound() && self.filter.passes(it);
        #[cfg(lan)]
        if let Some(browser) = &mut self.lan {
            let hosts = browser.poll().filter(|it| is_wanted(&it.1));
            self.games = hosts
                .map(|(address, advert)| Found::new(advert.clone(), address.to_string(), None))
                .collect();
        }
        for relay in &mut self.relays {
            while let Some(answer) = relay.querier.poll() {
                relay.unanswered -= 1;
                match answer {
                    _ if relay.unanswered > 0 || !self.filter.is_possible() => {}
                    Err(reason) => relay.error = Some(client_reason(reason)),
                    Ok(mut page) => {
                        (page.lobbies).retain(|it| {
                            it.0.iter().all(u8::is_ascii_uppercase) && is_wanted(&it.1)
                        });
                        // A relay looks at only so many lobbies for one page.
                        if relay.add_page(page, &mut self.games) == 0 {
                            relay.ask(self.game, &self.filter);
                        }
                    }
                }
            }
        }
    }

    /// The games so far. A relay's are as they were when their page came.
    pub fn games(&self) -> &[Found] {
        &self.games
    }

    /// Whether a relay has yet to answer.
    pub fn is_waiting(&self) -> bool {
        self.relays.iter().any(|it| it.unanswered > 0)
    }

    /// Whether a relay may have another page.
    pub fn has_more(&self) -> bool {
        self.relays
            .iter()
            .any(|it| it.unanswered == 0 && it.next.is_some())
    }

    /// Asks each such relay for its next page, or again for one that failed. Its games are added to those so far.
    pub fn load_more(&mut self) {
        for relay in self.relays.iter_mut().filter(|it| it.unanswered == 0) {
            relay.ask(self.game, &self.filter);
        }
    }

    /// Forgets the games so far, and starts again with this filter.
    pub fn restart(&mut self, filter: Filter) {
        self.games.clear();
        for relay in &mut self.relays {
            relay.next = filter.is_possible().then_some([0; 5]);
            relay.ask(self.game, &filter);
        }
        self.filter = filter;
    }

    /// Why a relay did not give the page that it was last asked for, if one did not.
    pub fn error(&self) -> Option<&Reason> {
        self.relays.iter().find_map(|it| it.error.as_ref())
    }
}

/// What the games that this build can join have in common.
fn game_of<G: Game>(config: &Config) -> u64 {
    Handshake::new(&G::register().finish().registry, &config.content).compatibility()
}

impl RelaySearch {
    fn ask(&mut self, game: u64, filter: &Filter) {
        self.error = None;
        if let Some(from) = self.next {
            self.unanswered += 1;
            self.querier.ask(Query {
                game,
                filter: filter.clone(),
                from,
            });
        }
    }

    /// Returns how many games there was room for.
    fn add_page(&mut self, page: Page, games: &mut Vec<Found>) -> usize {
        let count = page.lobbies.len().min(MAX_GAMES - games.len());
        games.extend(
            page.lobbies
                .into_iter()
                .take(count)
                .map(|it| self.found(it)),
        );
        self.next = (page.next).filter(|&it| Some(it) > self.next && games.len() < MAX_GAMES);
        count
    }

    fn found(&self, (letters, advert): (Letters, Advert)) -> Found {
        let address = format!(
            "relay://{}/{}",
            self.address,
            LobbyCode {
                region: None,
                letters
            }
        );
        Found::new(
            advert,
            address,
            Some(LobbyCode {
                region: self.region,
                letters,
            }),
        )
    }
}

impl fmt::Debug for Search {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Search")
            .field("filter", &self.filter)
            .field("games", &self.games)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[expect(clippy::disallowed_methods, reason = "it stands for a relay")]
    fn a_search_holds_4096_games_and_then_has_no_more() {
        let silent = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
        let config = Config::default().relay(silent.local_addr().unwrap());
        let mut search = Search::new(0).asking_relays(&config).unwrap();
        let advert = Advert {
            game: search.game,
            listing: Listing::new("farm").unwrap(),
            players: 1,
            capacity: None,
        };
        search.relays[0].unanswered = 0;
        let outcomes = [b'B', b'C'].map(|letter| {
            let (lobbies, next) = (vec![(*b"AAAAA", advert.clone()); 3000], Some([letter; 5]));
            let count = search.relays[0].add_page(Page { lobbies, next }, &mut search.games);
            (count, search.has_more())
        });
        assert_eq!(outcomes, [(3000, true), (1096, false)]);
    }
}

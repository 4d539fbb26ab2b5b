//! Finding games, on a relay and on the local network.

use tickwire::{
    discovery::{Filter, Listing, ListingError, Search},
    prelude::*,
    relay::RelayConfig,
};

use crate::{
    farm::Farm,
    friends::{Net, join, relay, until},
    wait,
};

fn host(config: Config) -> Net {
    let mut host = Session::host(Farm::default(), config).unwrap();
    until([&mut host], |[host]| {
        host.invite().is_some() && host.status() == Status::Joined
    });
    host
}

fn listing(name: &str, tags: &[&str]) -> Listing {
    tags.iter()
        .copied()
        .try_fold(Listing::new(name).unwrap(), Listing::tag)
        .unwrap()
}

fn answered(search: &mut Search) -> Vec<String> {
    wait(|| {
        search.update();
        !search.is_waiting()
    });
    let mut names = Vec::from_iter(
        search
            .games()
            .iter()
            .map(|it| format!("{} {}", it.listing.name(), it.players)),
    );
    names.sort();
    names
}

#[test]
fn a_search_gives_the_listed_games_that_fit_and_each_can_be_joined()
-> Result<(), Box<dyn std::error::Error>> {
    let (_relay, config) = relay(RelayConfig::default().searches_per_minute(100_000));
    let listed = config
        .clone()
        .listing(Listing::new("Zoë's <b>farm</b>")?.tag("co-op")?);
    let mut open = host(listed);
    let _others = [
        config.clone(),
        config
            .clone()
            .listing(listing("Full", &["co-op", "hard"]))
            .max_clients(1),
        config
            .clone()
            .listing(listing("Modded", &[]))
            .content("mods"),
    ]
    .map(host);
    let mut other_game =
        Session::server(tickwire::Bare, config.clone().listing(listing("Bare", &[])))?;
    other_game.update();

    let mut search = Search::on_relays::<Farm>(&config, Filter::default())?;
    let mut expect = |filter: Filter, expected: &[&str]| {
        wait(|| {
            search.restart(filter.clone());
            answered(&mut search) == expected && search.error().is_none()
        });
        search.games().first().cloned()
    };
    expect(Filter::default(), &["Full 1", "Zoë's <b>farm</b> 1"]);
    assert!(
        !expect(Filter::default().tag("co-op").tag("hard"), &["Full 1"])
            .unwrap()
            .has_room()
    );
    expect(Filter::default().name(" ZOË"), &["Zoë's <b>farm</b> 1"]);
    expect(Filter::default().name(&"x".repeat(5000)), &[]);
    expect(Filter::default().min_players(2), &[]);
    let game = expect(
        Filter::default().tag("co-op").with_room(),
        &["Zoë's <b>farm</b> 1"],
    )
    .unwrap();
    assert_eq!((game.code, game.capacity), (open.lobby_code(), Some(32)));

    let mut guest = Session::<Farm>::join(&game.address, config.clone())?;
    until([&mut open, &mut guest], |[_, guest]| {
        guest.status() == Status::Joined
    });
    expect(Filter::default().min_players(2), &["Zoë's <b>farm</b> 2"]);
    open.set_listing(None);
    open.update();
    expect(Filter::default(), &["Full 1"]);
    Ok(())
}

#[test]
fn the_longest_listings_come_a_page_at_a_time_and_a_listing_passes_to_the_heir() {
    let (_relay, config) = relay(RelayConfig::default().searches_per_minute(100_000));
    let tags =
        Vec::from_iter((0..Listing::MAX_TAGS).map(|it| format!("{it}{}", "ÿ".repeat(15)) + "z"));
    let longest = |number| {
        listing(
            &format!("{number:ÿ>48}z"),
            &Vec::from_iter(tags.iter().map(String::as_str)),
        )
    };
    let config = config.host_migration(Farm::default).direct_links(true);
    let mut hosts =
        Vec::from_iter((0..7).map(|number| host(config.clone().listing(longest(number)))));
    let mut heir = join(&mut hosts[0], config.clone());
    let tick = heir.world().tick();
    until([&mut hosts[0], &mut heir], |[_, heir]| {
        heir.world().tick() > tick + 30
    });
    hosts.remove(0);
    until([&mut heir], |[heir]| heir.lobby_code().is_some());

    let mut search = Search::on_relays::<Farm>(&config, Filter::default()).unwrap();
    wait(|| {
        heir.update();
        search.restart(
            tags.iter()
                .fold(Filter::default(), |filter, tag| filter.tag(tag)),
        );
        assert!(answered(&mut search).len() < 7);
        while search.has_more() {
            search.load_more();
            answered(&mut search);
        }
        search.games().len() == 7 && search.games().iter().all(|it| it.players == 1)
    });
    assert_eq!(
        search
            .games()
            .iter()
            .filter(|it| it.listing == longest(0))
            .count(),
        1
    );
}

#[test]
fn searches_are_limited_and_need_the_games_key() {
    let (_relay, config) = relay(RelayConfig::default().key("k").searches_per_minute(3));
    let error = |config: &Config| {
        let mut search = Search::on_relays::<Farm>(config, Filter::default()).unwrap();
        answered(&mut search);
        search.error().map(Reason::to_string)
    };
    assert_eq!(
        error(&config).unwrap(),
        "the relay says: this relay serves another game"
    );
    let config = config.relay_key("k");
    assert_eq!(error(&config), None);
    assert!((0..3).any(|_| error(&config).is_some_and(|it| it.contains("too many searches"))));
    assert!(Search::on_relays::<Farm>(&Config::default(), Filter::default()).is_err());
}

#[test]
fn a_name_or_tag_is_one_short_line_of_text() {
    assert_eq!(Listing::new(" \t"), Err(ListingError::Blank));
    assert_eq!(
        Listing::new(&"é".repeat(49)),
        Err(ListingError::TooLong(96))
    );
    for character in ['\n', '\u{1b}', '\0', '\u{202e}', '\u{200f}', '\u{2028}'] {
        assert_eq!(
            Listing::new(&format!("a{character}b")),
            Err(ListingError::Unprintable(character))
        );
    }
    assert_eq!(listing(" a\r\n", &[]).name(), "a");
    assert_eq!(
        listing("a", &[]).tag(&"t".repeat(33)),
        Err(ListingError::TooLong(32))
    );
    assert_eq!(
        listing("a", &["1", "2", "3", "4", "5", "6", "7", "8", "8"]).tag("9"),
        Err(ListingError::TooManyTags)
    );
}

#[cfg(all(feature = "lan", target_os = "linux"))]
#[test]
fn a_listed_host_is_found_on_the_lan_until_it_leaves() {
    crate::private_network::run(&[], |network| {
        network.shell("ip link add lan type veth peer name other; ip address add 192.168.7.2/24 dev lan; ip link set lan up; ip link set other up");
        let config = crate::config().listen("0.0.0.0:0");
        let (mut listed, _unlisted) = (
            host(
                config
                    .clone()
                    .listing(listing("Zoë's = farm.local.", &["a=b"])),
            ),
            host(config.clone()),
        );
        let _modded = host(
            config
                .clone()
                .listing(listing("Modded", &[]))
                .content("mods"),
        );
        let mut search = Search::on_lan::<Farm>(&config, Filter::default()).unwrap();
        let mut expect = |host: &mut Net, expected: &[&str]| {
            until([host], |_| answered(&mut search) == expected);
            search.games().first().cloned()
        };
        let game = expect(&mut listed, &["Zoë's = farm.local. 1"]).unwrap();
        assert!(game.listing.tags().eq(["a=b"]));
        let mut guest = Session::<Farm>::join(game.address, config).unwrap();
        until([&mut listed, &mut guest], |[_, guest]| {
            guest.status() == Status::Joined
        });
        expect(&mut listed, &["Zoë's = farm.local. 2"]);
        listed.leave();
        expect(&mut listed, &[]);
    });
}

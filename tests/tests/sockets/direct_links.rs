//! Direct links, on loopback and between players behind routers that translate addresses.

use std::{
    env,
    io::{BufRead, BufReader, Lines},
    process::{Child, ChildStdout, Command, Stdio},
    thread,
    time::Instant,
};

use tickwire::{
    TransportKind,
    prelude::*,
    relay::{Relay, RelayConfig},
};

use crate::{
    DEADLINE, config,
    farm::Farm,
    friends::{join, relay, until},
    private_network::{self, Network},
};

const RELAY: &str = "198.51.100.1:7788";
/// Set in a player's process, to the invite or else to nothing.
const INVITE: &str = "TICKWIRE_PLAYER_INVITE";

#[test]
fn a_link_goes_direct_only_if_both_sides_want_that() {
    let (_relay, config) = relay(RelayConfig::default());
    for wants in [[true, true], [true, false], [false, true], [false, false]] {
        let [for_host, for_guest] = wants.map(|it| {
            if it {
                config.clone().direct_links(true)
            } else {
                config.clone()
            }
        });
        let mut host = Session::host(Farm::default(), for_host).unwrap();
        let mut guest = join(&mut host, for_guest);
        let (peer, tick) = (guest.local_peer().unwrap(), guest.world().tick());
        let kind = Some(if wants == [true; 2] {
            TransportKind::Direct
        } else {
            TransportKind::Relay
        });
        until([&mut host, &mut guest], |[host, guest]| {
            let kinds = [guest.transport(), host.peer_transport(peer)];
            assert!(wants == [true; 2] || kinds == [kind; 2]);
            guest.world().tick() > tick + 60 && kinds == [kind; 2]
        });
    }
}

/// A process behind a router. A host prints its invite, and a guest its transport for each call that is answered.
struct Player(Child, Lines<BufReader<ChildStdout>>);

impl Player {
    fn start(namespace: &str, invite: &str) -> Self {
        let mut command = Command::new("sh");
        command
            .args([
                "-c",
                "PATH=$PATH:/usr/sbin; exec ip netns exec \"$@\"",
                "sh",
                namespace,
            ])
            .arg(env::current_exe().unwrap());
        command.args(["--nocapture", "--exact", thread::current().name().unwrap()]);
        let mut child = command
            .env(INVITE, invite)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self(child, lines)
    }

    fn next(&mut self) -> String {
        let said = self
            .1
            .find_map(|it| Some(it.unwrap().split_once("says ")?.1.to_owned()));
        said.expect("the player has stopped")
    }

    fn wait_for(&mut self, words: &str) {
        while self.next() != words {}
    }
}

impl Drop for Player {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn play(invite: &str) {
    let (config, start) = (config().relay(RELAY).direct_links(true), Instant::now());
    let mut net = match invite {
        "" => Session::host(Farm::default(), config),
        _ => Session::join(invite, config),
    }
    .unwrap();
    until([&mut net], |[net]| {
        net.status() == Status::Joined && (!invite.is_empty() || net.invite().is_some())
    });
    net.invite().inspect(|it| println!("says {it}"));
    while start.elapsed() < DEADLINE {
        let mut reply = net.with_client(|farm, cx| farm.sleep(cx)).unwrap();
        until([&mut net], |[net]| {
            assert_eq!(net.status(), Status::Joined);
            reply.poll().is_some_and(|it| it.is_ok())
        });
        net.transport()
            .filter(|_| !invite.is_empty())
            .inspect(|it| println!("says {it}"));
    }
}

/// Runs `test` with a host and a guest, each behind a router with this rule, or both behind the first.
fn behind_routers(rule: &str, is_one_home: bool, test: impl FnOnce(&Network, &Relay, &mut Player)) {
    if let Ok(invite) = env::var(INVITE) {
        return play(&invite);
    }
    private_network::run(&[], |network| {
        network.shell("mount -t tmpfs tmpfs /run; ip link add internet type bridge; ip address add 198.51.100.1/24 dev internet; ip link set internet up");
        for n in [2, 3] {
            let router = format!("ip netns exec router{n}");
            network.shell(&format!(
                "ip netns add router{n}; ip link add line{n} master internet up type veth peer name wan netns router{n}
                {router} ip address add 198.51.100.{n}/24 dev wan; {router} ip link set wan up
                {router} ip link add lan up type bridge; {router} ip address add 192.168.1.1/24 dev lan
                {router} sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward'
                {router} nft 'add table ip home
                    add chain ip home out {{ type nat hook postrouting priority 100; }}; add rule ip home out oifname wan {rule}
                    add chain ip home in {{ type filter hook input priority 0; }}; add rule ip home in iifname wan ct state new drop
                    add chain ip home through {{ type filter hook forward priority 0; }}'
                ip netns add player{n}; ip -n router{home} link add port{n} master lan up type veth peer name eth netns player{n}
                ip -n player{n} address add 192.168.1.{n}/24 dev eth; ip -n player{n} link set eth up; ip -n player{n} route add default via 192.168.1.1",
                home = if is_one_home { 2 } else { n }
            ));
        }
        let relay = Relay::start(RelayConfig::default().listen(RELAY)).unwrap();
        let mut host = Player::start("player2", "");
        test(network, &relay, &mut Player::start("player3", &host.next()));
    });
}

/// The packets that the relay forwards while the guest makes so many calls.
fn forwarded(relay: &Relay, guest: &mut Player, calls: usize) -> u64 {
    let before = relay.stats().packets;
    (0..calls).for_each(|_| _ = guest.next());
    relay.stats().packets - before
}

#[test]
fn play_moves_past_the_relay_through_two_routers_and_back_when_that_path_dies() {
    behind_routers("masquerade", false, |network, relay, guest| {
        guest.wait_for("direct");
        forwarded(relay, guest, 10);
        assert!((0..5).any(|_| forwarded(relay, guest, 10) == 0));
        network
            .shell("ip netns exec router2 nft add rule ip home through ip saddr 198.51.100.3 drop");
        guest.wait_for("relay");
        assert!(forwarded(relay, guest, 10) > 10);
        network.shell("ip netns exec router2 nft flush chain ip home through");
        guest.wait_for("direct");
    });
}

#[test]
fn play_stays_on_the_relay_behind_routers_that_pick_a_port_for_each_destination() {
    behind_routers("masquerade random", false, |_, _, guest| {
        (0..40).for_each(|_| assert_eq!(guest.next(), "relay"))
    });
}

#[test]
fn players_behind_one_such_router_go_direct_on_their_own_network() {
    behind_routers("masquerade random", true, |_, _, guest| {
        guest.wait_for("direct")
    });
}

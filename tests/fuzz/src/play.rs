//! Short scenes between a server and two clients, in which every kind of packet is sent.

use std::{
    sync::atomic::{AtomicU8, Ordering},
    time::Duration,
};

use tickwire::{
    Bare, Viewpoint,
    prelude::*,
    testing::{Direction, Line, Network, PacketKind, Verdict},
    voice::{Clip, Format, Listeners, Mixer},
};

use crate::game::*;

/// One send of the game's.
const FRAME: Duration = Duration::from_millis(50);
/// The frames that a scene leaves for joining.
const OPENING: u8 = 5;
/// The frames of a whole scene.
pub const FRAMES: u8 = OPENING + 20;

/// What happens in a frame, which is counted from the end of the opening.
type Scene = fn(&mut Play, u8);

pub const SCENES: [Scene; 9] = [
    state,
    collections,
    prediction,
    calls,
    level,
    messages,
    voice,
    |play, frame| contest(play, frame, MatchConfig::rollback()),
    |play, frame| {
        let config = MatchConfig::lockstep().simulate_on_server(false);
        contest(play, frame, config);
    },
];

/// What the first client claims to be.
const FIRST: &str = "ada";

/// A scene under way. An end that is `None` says nothing, and takes no time.
pub struct Play {
    pub server: Option<Session<Carnival>>,
    pub clients: [Option<Session<Carnival>>; 2],
    pub lines: Vec<Line>,
    pub network: Network,
    pub frame: u8,
    /// They keep the lines of the silent ends open.
    idle: Vec<Session<Bare>>,
    scene: Scene,
    mixer: Option<Mixer>,
}

/// Which ends of a scene are sessions.
#[derive(Clone, Copy)]
pub struct Cast {
    pub server: bool,
    pub clients: &'static [bool],
}

impl Play {
    /// Its clients have yet to send their first packets.
    pub fn new(scene: usize) -> Self {
        let (server, clients) = (true, &[true; 2]);
        Self::with(scene, Cast { server, clients })
    }

    pub fn with(scene: usize, cast: Cast) -> Self {
        let mut play = Self {
            server: None,
            clients: [None, None],
            lines: Vec::new(),
            network: Network::new(0),
            frame: 0,
            idle: Vec::new(),
            scene: SCENES[scene % SCENES.len()],
            mixer: None,
        };
        // A recording holds a match's secrets, so they must be the same each time.
        let draws = AtomicU8::new(0);
        let config = Config::default()
            .resume_grace(Duration::from_secs(1))
            .randomness(move |bytes| bytes.fill(draws.fetch_add(1, Ordering::Relaxed)));
        match cast.server {
            true => play.server = Some(play.network.server(Carnival::default(), config)),
            false => play.idle.push(play.network.server(Bare, config)),
        }
        let configs = [
            Config::default().claim(FIRST).token("unchecked"),
            Config::default(),
        ];
        for ((&is_cast, config), place) in cast.clients.iter().zip(configs).zip(&mut play.clients) {
            play.lines.push(if is_cast {
                let (client, line) = play.network.join(config);
                *place = Some(client);
                line
            } else {
                let (client, line) = play.network.join(config);
                play.idle.push(client);
                line
            });
        }
        // A stand-in has another game's limits, and would hang up on what is sent to it.
        for (line, &is_cast) in play.lines.iter().zip(cast.clients) {
            line.filter(move |packet| {
                let is_heard = match packet.direction {
                    Direction::Up => cast.server,
                    Direction::Down => is_cast,
                };
                match is_heard || packet.kind == PacketKind::Transport {
                    true => Verdict::Pass,
                    false => Verdict::Drop,
                }
            });
        }
        play
    }

    /// The server and the first client.
    ///
    /// # Panics
    ///
    /// If either is silent.
    pub fn ends(&mut self) -> [&mut Session<Carnival>; 2] {
        [&mut self.server, &mut self.clients[0]].map(|it| it.as_mut().expect("it is in the cast"))
    }

    /// Whether a client that should have joined by now is out, as far as the sessions know.
    pub fn has_lost_a_client(&self) -> bool {
        let is_out = |it: &Session<_>| it.status() != Status::Joined;
        self.frame > OPENING
            && (self.clients.iter().flatten().any(is_out)
                || (self.server.iter()).any(|it| it.world().peers().len() < 2))
    }

    /// Plays a frame of the scene.
    pub fn step(&mut self) {
        if let Some(frame) = self.frame.checked_sub(OPENING) {
            (self.scene)(self, frame);
        }
        self.frame = self.frame.saturating_add(1);
        self.update(FRAME);
    }

    /// Lets time pass, and updates the sessions.
    pub fn update(&mut self, time: Duration) {
        let now = self.network.advance(time);
        let [first, second] = &mut self.clients;
        for session in self.server.iter_mut().chain(second) {
            session.update_at(now);
            describe(session);
        }
        if let Some(first) = first {
            IS_FAULTY.set(self.frame == OPENING + 2);
            first.update_at(now);
            IS_FAULTY.set(false);
            describe(first);
        }
        if let Some(mixer) = &mut self.mixer {
            let mut sound = [0.0; 2400];
            mixer.fill(&mut sound);
            assert!(sound.iter().all(|sample| sample.is_finite()));
        }
        self.network.advance(Duration::ZERO);
    }

    fn serve(&mut self, act: impl FnOnce(&mut Carnival, &mut ServerCx<Carnival>)) {
        if let Some(server) = &mut self.server {
            server.with_server(act);
        }
    }

    fn edit<T: tickwire::Entity<Game = Carnival>>(&mut self, change: impl Fn(&mut T, usize)) {
        self.serve(|_, cx| {
            for (index, id) in cx.ids::<T>().into_iter().enumerate() {
                let _ = cx.with(id, |entity, _| change(entity, index));
            }
        });
    }

    fn clients(&mut self) -> impl Iterator<Item = &mut Session<Carnival>> {
        self.clients.iter_mut().flatten()
    }

    /// Has each client act through its player, if it has one.
    fn act(&mut self, action: impl Fn(&mut Player, &mut Cx<Player>)) {
        for client in self.clients() {
            if let Some(me) = client.mine::<Player>() {
                let _ = client.with(me, &action);
            }
        }
    }

    fn first_peer(&self) -> Option<PeerId> {
        let Some(world) = self.server.as_ref().map(Session::world) else {
            return self.clients[0].as_ref()?.local_peer();
        };
        let id_of = |peer| world.identity(peer)?.id();
        world
            .peers()
            .into_iter()
            .find(|&it| id_of(it) == Some(FIRST))
    }
}

/// Reads what a game's main loop would.
fn describe(session: &mut Session<Carnival>) {
    session.events().for_each(drop);
    session.match_events().for_each(drop);
    session.transfers().for_each(drop);
    let _ = (session.loading(), session.match_info());
    for id in session.world().ids::<Player>() {
        let _ = (session.latest(id), session.blend(id, 0.5));
        let _ = session.predicted(id);
    }
}

fn state(play: &mut Play, frame: u8) {
    play.serve(|_, cx| match frame {
        0 | 12 => (0..5).for_each(|_| _ = cx.spawn(Lamp::default())),
        8 => cx.despawn_all::<Lamp>(),
        _ => {}
    });
    play.edit(|lamp: &mut Lamp, index| {
        lamp.swing += Vec2::new(0.5, index as f32);
        lamp.tilt = Quat::from_rotation_y(f32::from(frame) / 8.0);
        if index == usize::from(frame % 5) {
            lamp.glow = (-1 << frame, Some(frame));
        }
    });
}

fn collections(play: &mut Play, frame: u8) {
    play.serve(|_, cx| match frame {
        0 => _ = cx.spawn(Cabinet::default()),
        16 => cx.despawn_all::<Cabinet>(),
        _ => {}
    });
    play.edit(|Cabinet { hoard, ledger }, _| match frame {
        0 => (*hoard, *ledger) = (Hoard::sample(), (0..40).collect()),
        2 => hoard.prizes.push_front(Prize::Coins(1)),
        3 => _ = hoard.scores.insert("bob".to_owned(), None),
        4 => _ = ledger.remove(7),
        5 => hoard.prizes[0] = Prize::Coins(2),
        6 => hoard.numbers.2 += 1,
        // A row that is too large for a datagram.
        9 => *ledger = (0..1200_u32).map(|n| (n * n / 7) as u8).collect(),
        12 | 16 => ledger.truncate(usize::from(20 - frame)),
        _ => {}
    });
}

fn prediction(play: &mut Play, frame: u8) {
    for client in play.clients() {
        client.set_input(Controls {
            walk: Vec2::from_angle(f32::from(frame)),
            yaw: f32::from(frame),
            pace: 1.5,
            launch: Button::new(frame % 6 == 1),
            keys: vec![(frame / 4, Button::new(frame.is_multiple_of(3)))],
        });
    }
    play.act(|me, cx| match frame % 6 {
        0 => me.throw(cx, cx.id(), Vec3::X),
        2 => (me.gaze, me.motto) = (f32::from(frame), "hello".to_owned()),
        4 => me.motto.push('!'),
        _ => {}
    });
    let peer = play.first_peer();
    play.serve(|_, cx| {
        let Some((peer, &other)) = peer.zip(cx.ids::<Player>().last()) else {
            return;
        };
        match frame {
            7 => drop(cx.with(other, |player, cx| {
                player.position.z = 9.0;
                cx.teleport();
            })),
            10 => _ = cx.give_ownership(other, peer),
            15 => cx.take_ownership(other),
            _ => {}
        }
    });
}

fn calls(play: &mut Play, frame: u8) {
    play.act(|me, cx| match frame % 8 {
        0 => me.give(cx, Hoard::sample()),
        2 => me.rename(cx, format!("player {frame}")),
        4 => me.bid(cx, u32::from(frame / 8)),
        5 => me.poke(cx),
        _ => {}
    });
    play.edit(|player: &mut Player, _| player.secret = Some('s'));
    play.serve(|game, cx| match frame {
        1 | 9 => game.announce(cx, vec![Prize::sample()]),
        3 => game.whisper(cx, cx.peers(), "psst".to_owned()),
        _ => {}
    });
    if frame == 17
        && let Some(peer) = play.first_peer()
    {
        // It is too long for a disconnect message, so it goes ahead of one.
        play.serve(|_, cx| cx.kick(peer, "no ".repeat(210)));
    }
}

fn level(play: &mut Play, frame: u8) {
    let Some(peer) = play.first_peer() else {
        return;
    };
    play.edit(|booth: &mut Booth, _| booth.visits = (frame / 2).into());
    play.serve(|_, cx| match frame {
        0 => {
            cx.set_interest(Interest::new().radius(20.0));
            cx.load_scene([Layer::new("hall"), Layer::new("sky").client_only()]);
        }
        2 => cx.load_layer(Layer::new("annex").at(Vec3::X * 2000.0)),
        3 => {
            let parent = cx.spawn(Booth::at(2.0));
            cx.spawn_child(parent, Booth::at(3.0));
        }
        5 => cx.switch_layer("hall", false),
        7 => cx.set_viewpoint(peer, Viewpoint::Point(Vec3::X * 90.0)),
        9 => cx.ids::<Booth>().into_iter().take(1).for_each(|id| {
            cx.despawn(id);
        }),
        11 => cx.set_viewpoint(peer, Viewpoint::Own),
        14 => cx.unload_layer("annex"),
        16 => cx.load_scene(["yard"]),
        _ => {}
    });
}

fn messages(play: &mut Play, frame: u8) {
    let kinds = [
        MessageKind::Unreliable,
        MessageKind::Reliable,
        MessageKind::Bulk,
    ];
    let (kind, peer) = (kinds[usize::from(frame % 3)], play.first_peer());
    let _ = match (frame / 3, &mut play.server, &mut play.clients, peer) {
        (0, _, [Some(it), _], _) => it.send_value(To::Server, kind, &Foreign::sample()),
        (1, Some(it), ..) => it.send_value(To::All, kind, &Foreign::sample()),
        (2, _, [Some(it), _], _) => it.send(To::All, kind, vec![frame; 1200]),
        (4, _, [_, Some(it)], Some(peer)) => it.send(To::Peer(peer), kind, vec![frame; 1200]),
        _ => Ok(()),
    };
    if kind == MessageKind::Bulk {
        play.act(|me, cx| me.give(cx, Hoard::default()));
    }
}

fn voice(play: &mut Play, frame: u8) {
    let format = Format::new(48_000, 1);
    if frame == 0 {
        play.serve(|_, cx| cx.set_default_listeners(Listeners::everyone().within(22.0)));
        play.mixer = (play.clients[0].as_mut()).map(|it| it.voice_mut().mixer(format));
    }
    // A client that is alone has nobody to speak to.
    if frame.is_multiple_of(10) && play.clients.iter().all(Option::is_some) {
        let tone: Vec<_> = (0..9600).map(|n| (n as f32 / 20.0).sin() / 4.0).collect();
        for client in play.clients() {
            client.voice_mut().speak(Clip::new(format, &tone));
        }
    }
}

fn contest(play: &mut Play, frame: u8, config: MatchConfig) {
    let peer = play.first_peer();
    for client in play.clients() {
        client.set_match_input(Pad {
            stick: (frame / 2) as i8,
            punch: Button::new(frame.is_multiple_of(3)),
            chord: (frame.is_multiple_of(5)).then_some(300),
        });
        if frame % 8 == 2 {
            let _ = client.send_order(Prize::sample());
        }
    }
    if let Some(first) = &mut play.clients[0] {
        match (frame, first.match_token()) {
            (11, _) => first.leave_match(),
            (12, Some(token)) => first.return_to_match(token),
            _ => {}
        }
    }
    play.serve(|_, cx| match (frame, cx.matches().first()) {
        (0, _) => {
            let config = config.frame_rate(40).hash_interval(2);
            let _ = cx.start_match(Contest::lasting(22), &cx.peers(), config);
        }
        (7, _) => peer.into_iter().for_each(|it| cx.resync_match(it)),
        (8, Some(&id)) => _ = cx.pause_match(id),
        (9, Some(&id)) => _ = cx.step_match(id),
        (10, Some(&id)) => _ = cx.resume_match(id),
        _ => {}
    });
}

use bevy::{ecs::system::RunSystemOnce, prelude::*};
use tickwire_bevy::prelude::*;

use crate::{Play, game::*};

#[derive(Resource, Default)]
struct Heard(Vec<SessionEvent>, Vec<Vec3>);

fn conditions(play: &mut Play) -> [bool; 4] {
    let world = play.app.world_mut();
    [
        world.run_system_once(is_connecting::<Yard>),
        world.run_system_once(is_joined::<Yard>),
        world.run_system_once(is_disconnected::<Yard>),
        world.run_system_once(has_server::<Yard>),
    ]
    .map(Result::unwrap)
}

#[test]
fn events_and_emitted_values_are_messages_and_input_leaves_in_its_own_frame() {
    let mut play = Play::without_session(TickwirePlugin::default().emits::<Bang>());
    let listen = |mut events: MessageReader<NetEvent>,
                  mut bangs: MessageReader<Emitted<Bang>>,
                  mut heard: ResMut<Heard>| {
        heard.0.extend(events.read().map(|it| it.0.clone()));
        heard.1.extend(bangs.read().map(|Emitted(Bang(at))| *at));
    };
    let fire = |mut net: ResMut<NetSession<Yard>>| {
        net.set_input(Controls {
            fire: NetButton::tapped(),
            ..default()
        })
    };
    play.app
        .init_resource::<Heard>()
        .add_systems(Update, listen);
    play.connect();
    play.run(300);
    play.app
        .add_systems(PreUpdate, fire.run_if(run_once).in_set(NetSystems::Input));
    play.run(1);
    assert_eq!(play.app.world().resource::<Heard>().1, [Vec3::ZERO]);

    play.sim.server.leave();
    play.run(30);
    let Heard(events, bangs) = play.app.world().resource();
    assert!(
        events.contains(&SessionEvent::Joined)
            && events.contains(&SessionEvent::Disconnected(Reason::ServerClosed))
    );
    assert_eq!((bangs.len(), play.count::<With<NetId>>()), (1, 0));
}

#[test]
fn the_run_conditions_follow_the_session() {
    let mut play = Play::without_session(TickwirePlugin::default());
    assert_eq!(conditions(&mut play), [false; 4]);
    play.connect();
    assert_eq!(conditions(&mut play), [true, false, false, false]);
    play.run(60);
    assert_eq!(conditions(&mut play), [false, true, false, false]);
    play.net().leave();
    assert_eq!(conditions(&mut play), [false, false, true, false]);
    play.app
        .insert_resource(NetSession(Session::offline(Yard, Config::default())));
    play.run(10);
    assert_eq!(conditions(&mut play), [false, true, false, true]);
}

#[test]
fn a_session_that_is_removed_or_replaced_takes_its_entities_with_it() {
    let mut play = Play::new();
    play.serve(|cx| cx.spawn(Prop::default()));
    let mut next = Session::offline(Yard, Config::default());
    (0..10).for_each(|frame| next.update_at(play.sim.frame * frame));
    let hero = next.mine::<Hero>().unwrap();
    let old = play.find(hero).unwrap();
    play.net().0 = next;
    play.run(1);
    assert_eq!(
        (play.count::<With<Net<Prop>>>(), play.count::<With<Mine>>()),
        (0, 1)
    );
    assert!(
        play.app.world().get_entity(old).is_err(),
        "the same id in another session is another entity"
    );

    play.app.world_mut().remove_resource::<NetSession<Yard>>();
    play.run(1);
    assert_eq!((play.count::<With<NetId>>(), play.find(hero)), (0, None));
}

#[test]
fn a_session_keeps_its_own_clock_through_a_late_start_and_a_pause() {
    let mut play = Play::without_session(TickwirePlugin::default());
    (0..2000).for_each(|_| play.app.update());
    play.connect();
    play.app.world_mut().resource_mut::<Time<Virtual>>().pause();
    play.run(1200);
    assert_eq!(
        (play.net().status(), play.net().now()),
        (Status::Joined, play.sim.network().now())
    );
}

#[test]
fn a_dedicated_server_is_mirrored_and_a_host_can_hear_what_its_server_emits() {
    for mut session in [
        Play::new().sim.server,
        Session::offline(Yard, Config::default()),
    ] {
        let mut play = Play::without_session(TickwirePlugin::default().emits_on_server::<Bang>());
        session.with_server(|_, cx| cx.emit(Bang(Vec3::X)));
        play.app.insert_resource(NetSession(session));
        play.run(1);
        assert_eq!(
            play.app.world().resource::<Messages<Emitted<Bang>>>().len(),
            1
        );
        play.run(10);
        assert_eq!(play.count::<With<NetId>>(), 2);
    }
}

#[test]
fn a_host_measures_its_load() {
    let mut play = Play::without_session(TickwirePlugin::default());
    play.app
        .insert_resource(NetSession(tickwire::Session::offline(
            Yard,
            Config::default(),
        )));
    play.run(60);
    assert!(play.net().load().unwrap().busy > 0.0);
}

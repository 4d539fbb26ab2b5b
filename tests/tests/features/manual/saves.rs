//! The examples of the pages on saving and on replays.

use std::{error::Error, fs, path::Path, time::Duration};

use tickwire::{
    prelude::*,
    replay::Replay,
    save::{OldFields, Persistent, SaveError},
};

#[net_game(schema = "tests/features/manual/saves.toml")]
#[derive(Default)]
struct Valley;

#[net_entity]
#[derive(Default)]
struct Chest {
    #[replicated]
    coins: u32,
    #[server_only]
    #[save]
    code: u16,
    #[server_only]
    #[save(skip)]
    attempts: u8,
}

#[net_game]
impl Valley {
    #[on(spawn)]
    fn found(&mut self, cx: &mut ServerCx<Self>) {
        cx.set_interest(Interest::new().radius(80.0));
        cx.spawn(Chest::default());
    }
}

mod later {
    use super::*;

    #[net_game(schema = "tests/features/manual/saves.toml")]
    pub struct Valley;

    #[net_entity]
    #[save(migrate = upgrade)]
    pub struct Chest {
        #[replicated]
        #[save(was = "coins")]
        pub gold: u64,
        #[replicated]
        #[save(default = 12)]
        pub slots: u8,
        #[server_only]
        #[save]
        pub password: String,
    }

    impl Chest {
        fn upgrade(&mut self, old: &mut OldFields) -> Result<(), SaveError> {
            if let Some(code) = old.take::<u16>("code")? {
                self.password = format!("{code:04}");
            }
            Ok(())
        }
    }
}

fn scratch(name: &str) -> std::path::PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("manual")
        .join(name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder.join(name)
}

#[test]
fn a_world_is_kept_and_a_later_version_reads_it() -> Result<(), Box<dyn Error>> {
    let path = scratch("valley.save");
    for _ in 0..2 {
        let valley = Persistent::open(&path, Valley)?;
        let mut net = Session::offline(valley, Config::default());
        net.with_server(|_, cx| {
            cx.with(cx.ids::<Chest>()[0], |it, _| {
                it.attempts += 1;
                (it.coins, it.code) = (it.coins + 5, it.code + u16::from(it.attempts));
            })
        });
    }
    let mut net = Session::offline(Persistent::open(&path, later::Valley)?, Config::default());
    net.update_at(Duration::ZERO);
    let chests = net.server_world().unwrap().iter::<later::Chest>();
    let chests = Vec::from_iter(chests.map(|(_, it)| (it.gold, it.slots, it.password.as_str())));
    assert_eq!(chests, [(10, 12, "0002")]);
    Ok(())
}

#[test]
fn a_session_is_recorded_and_watched() -> Result<(), Box<dyn Error>> {
    let mut net = Session::offline(Valley, Config::default());
    let wanted = scratch("valley.replay");
    let (file, path) = tickwire::create_recording(wanted)?;
    net.record(file);
    (0..1000).for_each(|it| net.update_at(Duration::from_millis(50 * it)));
    drop(net);

    let mut net = Session::<Valley>::watch(Replay::read(path)?)?;
    if let Some(playback) = net.playback_mut() {
        playback.seek(Duration::from_secs(30));
        playback.set_speed(4.0);
    }
    net.update_at(Duration::ZERO);
    net.update_at(Duration::from_secs(1));
    assert_eq!(net.playback().unwrap().position(), Duration::from_secs(34));
    assert_eq!(net.view::<Chest>().count(), 1);
    Ok(())
}

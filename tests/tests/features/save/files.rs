use std::{
    fs,
    path::{Path, PathBuf},
};

use tickwire::{
    prelude::*,
    save::{Persistent, Save, SaveError},
    testing::Sim,
};
use tickwire_tests::SECOND;

use super::*;

/// A path in an empty folder.
fn path(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("saves")
        .join(name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder.join("my färm.save")
}

fn open(path: &Path) -> Result<Sim<Farm>, SaveError> {
    Ok(Sim::dedicated(
        Persistent::open(path, Farm::default())?.autosave(std::time::Duration::ZERO),
        Config::default(),
    ))
}

fn save_on_day(path: &Path, day: u32) {
    open(path)
        .unwrap()
        .server
        .with_server(|farm, _| farm.day = day);
}

fn day_in(path: &Path) -> u32 {
    let farm = Persistent::load(&Save::read(path).unwrap(), Farm::default()).unwrap();
    Sim::dedicated(farm, Config::default())
        .server
        .game()
        .unwrap()
        .day
}

/// Updates, with the clock standing still, until the thread that writes has finished.
fn await_save(sim: &mut Sim<Farm>) -> Event {
    for _ in 0..100_000_000 {
        sim.server.update_at(sim.network().now());
        if let Some(event) = sim
            .server
            .events()
            .find(|it| matches!(it, Event::Saved | Event::Warning(_)))
        {
            return event;
        }
        std::thread::yield_now();
    }
    panic!("no save ended");
}

#[test]
fn a_session_saves_as_it_ends_and_keeps_the_save_before() {
    let path = path("ends");
    assert!(
        !Persistent::open(&path, Farm::default())
            .unwrap()
            .is_loaded()
            && !path.exists()
    );
    [5, 6, 7]
        .into_iter()
        .for_each(|day| save_on_day(&path, day));
    assert_eq!(
        [
            day_in(&path),
            day_in(&path.with_added_extension("previous"))
        ],
        [7, 6]
    );
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777,
        0o600
    );
}

#[test]
fn a_world_is_saved_at_first_each_minute_soon_after_a_join_and_when_asked() {
    let path = path("autosave");
    let mut sim = Sim::dedicated(
        Persistent::open(&path, Farm::default()).unwrap(),
        Config::default(),
    );
    let causes: [fn(&mut Sim<Farm>); 4] = [
        |_| {},
        |sim| sim.run(61 * SECOND),
        |sim| {
            sim.join(Link::perfect());
            sim.run(SECOND);
        },
        |sim| sim.server.save_soon(),
    ];
    for (day, cause) in (10..).zip(causes) {
        sim.server.with_server(|farm, _| farm.day = day);
        cause(&mut sim);
        assert_eq!((await_save(&mut sim), day_in(&path)), (Event::Saved, day));
    }
}

#[test]
fn a_damaged_save_is_refused_with_its_cause_and_left_alone() {
    let path = path("damaged");
    [5, 6].into_iter().for_each(|day| save_on_day(&path, day));
    let (good, save) = (fs::read(&path).unwrap(), Save::read(&path).unwrap());
    let changed = |at: usize, byte| [&good[..at], &[byte], &good[at + 1..]].concat();
    for (bytes, cause) in [
        (vec![], "it is empty"),
        (b"day = 6".to_vec(), "it is not a save"),
        (vec![0; good.len()], "it is not a save"),
        (good[..9].to_vec(), "it is cut short"),
        (good[..good.len() - 1].to_vec(), "it is cut short"),
        ([&good[..], b"\r\n"].concat(), "2 bytes after its end"),
        (changed(0, 2), "a later version"),
        (changed(200, !good[200]), "fails its checksum"),
    ] {
        fs::write(&path, &bytes).unwrap();
        for error in [open(&path).unwrap_err(), save.write(&path).unwrap_err()] {
            let text = error.to_string();
            assert!(
                matches!(error, SaveError::Damaged { .. })
                    && text.contains(cause)
                    && text.contains("färm.save.previous"),
                "{text}"
            );
        }
        assert_eq!(
            (
                fs::read(&path).unwrap(),
                day_in(&path.with_added_extension("previous"))
            ),
            (bytes, 5)
        );
    }
}

#[test]
fn every_cut_and_every_flipped_bit_is_refused() {
    let mut bytes = farm(1).server.save().unwrap().to_bytes().unwrap();
    for at in 0..bytes.len() {
        assert!(Save::from_bytes(&bytes[..at]).is_err());
        bytes[at] ^= 1 << (at % 8);
        assert!(Save::from_bytes(&bytes).is_err());
        bytes[at] ^= 1 << (at % 8);
    }
}

#[test]
fn a_save_past_a_limit_of_its_format_is_refused() {
    let with_tables = |count: u32| {
        let (table, length) = (
            [0; 7],
            [
                count as u8 | 128,
                (count >> 7) as u8 | 128,
                (count >> 14) as u8,
            ],
        );
        let body = [&[0, 0], &length[..], &table.repeat(count as usize)].concat();
        let mut file = [
            b"\x01tickwire save\n",
            &(body.len() as u64 + 31).to_le_bytes()[..],
            &body,
        ]
        .concat();
        file.extend(xxhash_rust::xxh64::xxh64(&file, 0).to_le_bytes());
        Save::from_bytes(&file)
            .map(drop)
            .map_err(|it| it.to_string())
    };
    assert_eq!(with_tables(1 << 15), Ok(()));
    assert!(
        with_tables((1 << 15) + 1)
            .unwrap_err()
            .contains("past a limit")
    );
    let mut huge = vec![0; Save::MAX_BYTES + 1];
    huge[..15].copy_from_slice(b"\x01tickwire save\n");
    assert!(
        Save::from_bytes(&huge)
            .unwrap_err()
            .to_string()
            .contains("over the limit of 1 GiB")
    );
}

#[test]
fn a_write_that_fails_is_reported_and_leaves_the_last_save_whole() {
    for blocked in ["writing", "previous.writing"] {
        let path = path(blocked);
        save_on_day(&path, 5);
        let (mut sim, obstacle) = (open(&path).unwrap(), path.with_added_extension(blocked));
        fs::create_dir(&obstacle).unwrap();
        sim.server.with_server(|farm, _| farm.day = 6);
        sim.server.save_soon();
        assert!(matches!(
            await_save(&mut sim),
            Event::Warning(Warning::SaveFailed { .. })
        ));
        assert_eq!(day_in(&path), 5);

        fs::remove_dir(&obstacle).unwrap();
        // As a kill would leave it.
        fs::write(&obstacle, "half a sa").unwrap();
        assert_eq!((sim.server.save_now(), day_in(&path)), (Ok(()), 6));
        fs::create_dir(&obstacle).unwrap();
        sim.server.leave();
        assert!(matches!(sim.server.save_now(), Err(SaveError::File { .. })));
    }
}

#[test]
fn no_save_replaces_the_last_copy_of_anything() {
    let path = path("kept");
    [5, 6].into_iter().for_each(|day| save_on_day(&path, day));
    fs::remove_file(&path).unwrap();
    let mut sim = open(&path).unwrap();
    (0..3).for_each(|_| sim.server.save_now().unwrap());
    assert_eq!(day_in(&path.with_added_extension("previous.kept")), 5);
    fs::write(&path, "something else").unwrap();
    sim.server.save_now().unwrap();
    assert_eq!(
        (
            day_in(&path),
            fs::read(path.with_added_extension("kept")).unwrap()
        ),
        (1, b"something else".to_vec())
    );
}

#[test]
fn a_file_that_is_in_use_or_out_of_reach_is_refused_at_once() {
    let path = path("in use");
    let mut first = open(&path).unwrap();
    assert_eq!(open(&path).unwrap_err(), SaveError::InUse(path.clone()));
    first.server.leave();
    assert!(open(&path).is_ok());
    for path in [
        path.join("no folder/farm.save"),
        path.parent().unwrap().to_owned(),
    ] {
        assert!(matches!(open(&path), Err(SaveError::File { .. })));
    }
}

#[test]
#[cfg(unix)]
fn a_link_to_a_save_stays_a_link() {
    let path = path("link");
    let link = path.with_file_name("current");
    std::os::unix::fs::symlink(&path, &link).unwrap();
    assert!(open(&link).is_err());
    save_on_day(&path, 5);
    save_on_day(&link, 6);
    assert!(link.is_symlink() && day_in(&path) == 6);
}

#[test]
fn a_save_of_version_1_loads_whole() {
    let save = Save::from_bytes(include_bytes!("version_1.save")).unwrap();
    let mut sim = Sim::hosted(
        Persistent::load(&save, Farm::default()).unwrap(),
        Config::default(),
    );
    sim.run_until(|sim| sim.server.status() == Status::Joined);
    insta::assert_snapshot!(describe(&sim.server).join("\n"));
    let world = sim.server.server_world().unwrap();
    assert_eq!(
        (world.seed(), world.resource()),
        (7, Some(&Weather::Rain { millimetres: 2.5 }))
    );
    let ledger = sim
        .server
        .with_server(|farm, _| std::mem::take(&mut farm.ledger))
        .unwrap();
    assert_eq!(
        (ledger.debts[&(1, 2)], ledger.prize),
        (0.5, sim.server.world().ids::<Cow>().pop().map(AnyId::from))
    );
}

//! The part of the soak that every test run plays.

use crate::{Options, report::Report, tally::Tally, trace::Trace};

fn play(seed: u64, tally: &mut Tally) -> Result<u64, String> {
    crate::play::play(seed, tally, Trace::new(false))
}

#[test]
fn the_first_seeds_pass_and_every_action_fault_and_checker_fires() {
    // Tests do not optimise rapier, so they play only the quarry's first ten.
    let report = Report::of(0..300, |seed, tally| match seed {
        50.. if crate::play::is_quarrys(seed) => Ok(0),
        _ => play(seed, tally),
    });
    assert!(report.failures.is_empty(), "{:#?}", report.failures);
    for (title, mut counts) in report.tally.groups() {
        counts.retain(|it| it.1 == 0);
        assert!(counts.is_empty(), "these {title} never fired: {counts:?}");
    }
}

/// No short game is known that lets a body fall asleep just as it is about to tip over.
#[test]
fn a_boulder_that_sleeps_on_its_edge_rests_on_a_client_that_predicts_it() {
    assert_eq!(play(84_549, &mut Tally::new()).err(), None);
}

#[test]
fn a_seed_replays_exactly_and_no_two_are_alike() {
    let mut traces = Vec::new();
    for seed in 0..16 {
        let [first, second] = [(); 2].map(|()| {
            let mut tally = Tally::new();
            (play(seed, &mut tally), tally)
        });
        assert_eq!(first, second, "seed {seed}");
        assert!(!traces.contains(&first.0), "seed {seed}");
        traces.push(first.0);
    }
}

#[test]
fn a_failure_or_a_panic_is_reported_with_its_seed_and_the_rest_still_play() {
    let report = Report::of(5..9, |seed, _| match seed {
        6 => Err("Atomic: torn".to_owned()),
        7 => panic!("out of bounds on {seed}"),
        _ => Ok(seed),
    });
    let json = report.to_json();
    assert_eq!([&json["seeds"], &json["failures"]], [4, 2]);
    assert_eq!(json["failed"][0]["seed"], 6);
    assert_eq!(json["failed"][1]["message"], "Panic: out of bounds on 7");
    assert_eq!(report.trace, 5 + 8);
}

#[test]
fn options_name_a_range_of_seeds() {
    let parse = |line: &str| Options::parse(line.split(' ').map(str::to_owned));
    let options = Options {
        seeds: 7..10,
        is_json: true,
        is_logged: false,
    };
    assert_eq!(parse("--seeds 3 --json --from 7"), Ok(options));
    assert_eq!(
        parse("--seeds x"),
        Err("--seeds takes a whole number".into())
    );
    assert_eq!(parse("--sede"), Err("there is no option --sede".into()));
}

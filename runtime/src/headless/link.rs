//! A dedicated server's settings for the link simulator.

use super::{
    Error, Setting, Settings,
    setting::{Kind, Value},
    units::Unit,
};
use crate::{Conditions, Link, transport::Capacity};

/// The names of the settings that start with `prefix`, in the order that [`declare_way`] takes.
macro_rules! names {
    ($prefix:literal) => {
        names!($prefix: "jitter" "loss" "duplicates" "reordering" "reordering_delay" "bandwidth")
    };
    ($prefix:literal: $($name:literal)*) => {
        [$(concat!($prefix, $name)),*]
    };
}

type Names = [&'static str; 6];

const BOTH: Names = names!("link_");
/// Towards the server and away from it, each with the name of its delay.
const WAYS: [(&str, Names); 2] = [
    ("link_up_delay", names!("link_up_")),
    ("link_down_delay", names!("link_down_")),
];

fn delay(name: &'static str, help: &'static str) -> Setting {
    Setting::measure(name, Unit::DELAY, 0.0..=5000.0, help)
}

pub(super) fn declare(Link { up, down }: &Link) -> Vec<Setting> {
    let mut all = vec![
        delay("link_rtt", "Simulate this round trip").or_time(up.delay.saturating_add(down.delay)),
    ];
    all.extend(declare_way(BOTH, down));
    all.push(Setting::new(
        "link_trace",
        Kind::Path,
        "Follow the capacity in the traces PATH.down and PATH.up",
    ));
    for (name, names) in WAYS {
        let own = [delay(
            name,
            "Delay packets by this much; up is towards the server",
        )]
        .into_iter()
        .chain(declare_way(names, down));
        all.extend(own.map(|it| it.optional().or(Value::None)));
    }
    all
}

fn declare_way(
    [
        jitter,
        loss,
        duplicates,
        reordering,
        reordering_delay,
        bandwidth,
    ]: Names,
    way: &Conditions,
) -> [Setting; 6] {
    let share = |name, default: f64, help| {
        Setting::measure(name, Unit::PERCENT, 0.0..=100.0, help)
            .or(Value::Number((default * 1e8).round() / 1e6))
    };
    let kilobits = match way.capacity {
        Capacity::Rate(bits_per_second) => bits_per_second as f64 / 1000.0,
        _ => 0.0,
    };
    [
        delay(jitter, "Simulate this jitter").or_time(way.jitter),
        share(loss, way.loss, "Lose this share of packets"),
        share(duplicates, way.duplicates, "Repeat this share"),
        share(reordering, way.reordering, "Reorder this share"),
        delay(reordering_delay, "Hold those back by this much, on average")
            .or_time(way.mean_reordering_delay()),
        Setting::measure(
            bandwidth,
            Unit::PLAYER_BANDWIDTH,
            0.0..=1e7,
            "Limit each client's link; 0 is no limit",
        )
        .or(Value::Number(kilobits)),
    ]
}

/// Applies only those that were given. One for a direction outranks one for both.
pub(super) fn apply(settings: &Settings, mut link: Link) -> Result<Link, Error> {
    let is_set = |name: &str| settings.is_given(name) && settings.is_some(name);
    if is_set("link_rtt") {
        link = link.round_trip(settings.time("link_rtt"));
    }
    for way in [&mut link.up, &mut link.down] {
        let has_trace = matches!(way.capacity, Capacity::Trace(_));
        if settings.is_given(if has_trace {
            "link_trace"
        } else {
            "link_bandwidth"
        }) {
            way.capacity = Capacity::Unlimited;
        }
        apply_to_way(settings, BOTH, way);
    }
    if let Some(prefix) = settings.some_text("link_trace") {
        link = link
            .with_trace_files(prefix)
            .map_err(|it| settings.mistake("link_trace", it))?;
    }
    for (way, (delay, names)) in [&mut link.up, &mut link.down].into_iter().zip(WAYS) {
        if is_set(delay) {
            way.delay = settings.time(delay);
        }
        if is_set(names[5]) {
            way.capacity = Capacity::Unlimited;
        }
        apply_to_way(settings, names, way);
    }
    Ok(link)
}

fn apply_to_way(settings: &Settings, names: Names, way: &mut Conditions) {
    let share = |name| settings.number(name) / 100.0;
    for (index, name) in names
        .into_iter()
        .enumerate()
        .filter(|it| settings.is_given(it.1) && settings.is_some(it.1))
    {
        let old = std::mem::take(way);
        *way = match index {
            0 => old.jitter(settings.time(name)),
            1 => old.loss(share(name)),
            2 => old.duplicates(share(name)),
            3 => old.reordering(share(name)),
            4 => old.reordering_delay(settings.time(name)),
            _ => match (settings.number(name) * 1000.0) as u64 {
                0 => old,
                bits_per_second => old.bandwidth(bits_per_second),
            },
        };
    }
}

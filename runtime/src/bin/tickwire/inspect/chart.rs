//! Bandwidth over time in one direction, as stacked bars in SVG.

use std::cmp::Reverse;

use maud::{Markup, html};

use super::summary::Summary;

/// For the most costly items, in order. They differ for the colour-blind too.
const COLOURS: [&str; 7] = [
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#c9bb2e",
];
const REST: (&str, &str) = ("all others", "#9aa0a6");

/// The plot's place within the picture.
const LEFT: f64 = 70.0;
const TOP: f64 = 10.0;
const WIDTH: f64 = 870.0;
const HEIGHT: f64 = 190.0;

/// `side` is 0 for what clients sent, and 1 for the server.
pub fn render(summary: &Summary<'_>, side: usize) -> Markup {
    let mut items = summary.items.iter().collect::<Vec<_>>();
    items.retain(|it| it.1.bits[side] > 0);
    if items.is_empty() {
        return html! { p { "Nothing." } };
    }
    items.sort_by_key(|it| Reverse(it.1.bits[side]));
    let has_rest = items.len() > COLOURS.len();
    let named: Vec<_> = items.iter().take(COLOURS.len()).map(|it| *it.0).collect();
    let names = named.iter().map(|it| it.name(summary.protocol));
    let mut series: Vec<_> = names.zip(COLOURS).collect();
    series.extend(has_rest.then(|| (REST.0.to_owned(), REST.1)));

    let span = summary.span.as_secs_f64();
    // The last span is only partly over, so its rate would mislead.
    let whole = summary.timeline.len().saturating_sub(1).max(1);
    let stacks: Vec<Vec<f64>> = (summary.timeline.iter().take(whole))
        .map(|items| {
            let mut rates = vec![0.0; series.len()];
            for (item, bits) in items.iter().filter(|it| it.1[side] > 0) {
                let position = named.iter().position(|it| it == item);
                rates[position.unwrap_or(named.len())] += bits[side] as f64 / 8.0 / span;
            }
            rates
        })
        .collect();
    let peak = stacks.iter().map(|it| it.iter().sum()).fold(1.0, f64::max);
    let (rate_step, seconds) = (round_step(peak / 4.0), span * whole as f64);
    let time_step = round_step(seconds / 10.0);
    let top = (peak / rate_step).ceil() * rate_step;
    let x = |time: f64| format!("{:.1}", LEFT + WIDTH * time / seconds);
    let y = |rate: f64| format!("{:.1}", TOP + HEIGHT * (1.0 - rate / top));
    let marks =
        |step: f64, end: f64| (0..=(end / step + 1e-9) as u32).map(move |n| f64::from(n) * step);
    let bar = format!("{:.1}", WIDTH / whole as f64 + 0.1);

    html! {
        svg viewBox="0 0 960 228" role="img" aria-label="Bytes a second over time" {
            @for rate in marks(rate_step, top) {
                line x1=(LEFT) x2=(LEFT + WIDTH) y1=(y(rate)) y2=(y(rate)) {}
                text x=(LEFT - 6.0) y=(y(rate)) dy="4" text-anchor="end" { (per_second(rate)) }
            }
            @for time in marks(time_step, seconds) {
                text x=(x(time)) y=(TOP + HEIGHT + 18.0) text-anchor="middle" { (time as f32) " s" }
            }
            @for (n, rates) in stacks.iter().enumerate() {
                @for (layer, (name, colour)) in series.iter().enumerate().filter(|it| rates[it.0] > 0.0) {
                    rect x=(x(n as f64 * span)) y=(y(rates[..=layer].iter().sum())) width=(bar)
                        height=(format!("{:.2}", HEIGHT * rates[layer] / top)) fill=(colour) {
                        title { (name) ": " (per_second(rates[layer].round())) }
                    }
                }
            }
        }
        ul.legend {
            @for (name, colour) in &series {
                li { i style={ "background:" (colour) } {} (name) }
            }
        }
    }
}

/// The first of 1, 2, 5, 10, 20 and so on, in either direction, that is at least `least`.
fn round_step(least: f64) -> f64 {
    let power = 10_f64.powf(least.log10().floor());
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|it| it * power);
    steps.find(|&it| it >= least).unwrap_or(10.0 * power)
}

fn per_second(bytes: f64) -> String {
    match bytes {
        1e6.. => format!("{} MB/s", (bytes / 1e6) as f32),
        1e3.. => format!("{} kB/s", (bytes / 1e3) as f32),
        _ => format!("{} B/s", bytes as f32),
    }
}

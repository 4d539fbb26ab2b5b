//! A summary as one page, which has no script and loads nothing. maud escapes every value.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde_json::Value;
use tickwire::__private::decode::Item;

use super::{
    chart,
    summary::{Flows, Summary, Tally, bytes},
};

/// The most characters shown of a value.
const MAX_SHOWN: usize = 160;

const STYLE: &str = "
:root { color-scheme: light dark; --line: #8884; --faint: #777 }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h2 { font-size: 1.15rem; margin: 2rem 0 .5rem }
svg { width: 100%; font-size: 12px }
svg line { stroke: var(--line) }
svg rect { shape-rendering: crispEdges }
svg text { fill: var(--faint) }
.legend { display: flex; flex-wrap: wrap; gap: .2rem 1.2rem; list-style: none; margin: 0; padding: 0 }
.legend i { display: inline-block; width: .8em; height: .8em; margin-right: .4em }
.scroll { overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .5rem; border-bottom: 1px solid var(--line); text-align: right; white-space: nowrap }
thead th, .note { color: var(--faint); font-weight: normal }
.name, .latest { text-align: left }
.name { width: 13rem; font-weight: normal }
.bar { width: 9rem; min-width: 5rem }
.bar div { height: .7em; background: #0072b2 }
td.latest { font: 12px ui-monospace, monospace; white-space: normal; overflow-wrap: anywhere; min-width: 12rem }
";

pub fn render(summary: &Summary<'_>) -> Markup {
    let (name, ranked) = (&summary.protocol.name, summary.ranked());
    let rows = |is_wanted: fn(&Item) -> bool| -> Vec<Row<'_>> {
        let items = ranked.iter().filter(|it| is_wanted(&it.0));
        let rows = items.map(|&(item, tally)| {
            let name = item.name(summary.protocol);
            (name, tally.bits, item.kind().map(|_| tally))
        });
        rows.collect()
    };
    let fields = rows(|it| matches!(it, Item::Field(..)));
    let types = summary
        .by_type()
        .into_iter()
        .map(|(name, bits)| (name.to_owned(), bits, None));
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "Traffic of " (name) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                h1 { "Traffic of " (name) }
                p {
                    (summary.headline()) ", as "
                    @if summary.is_servers { "the server" } @else { "one client" } " saw it. "
                    @if let Some((name, bits, _)) = fields.first() {
                        "The field that costs the most is " strong { (name) }
                        (format!(", at {:.1}%.", summary.share(*bits)))
                    }
                }
                p.note {
                    "Sizes leave out the headers of QUIC, UDP and IP."
                    @if summary.is_cut_short { " The capture is cut short, and was read up to the cut." }
                    @if summary.undecodable > 0 { " Packets that could not be decoded: " (summary.undecodable) "." }
                }
                h2 { "From the server" } (chart::render(summary, 1))
                h2 { "From clients" } (chart::render(summary, 0))
                (table(summary, "Fields", "Values", &fields))
                (table(summary, "RPCs", "Calls", &rows(|it| matches!(it, Item::Rpc(..)))))
                (table(summary, "Entity types", "", &types.collect::<Vec<_>>()))
                (table(summary, "Everything else", "", &rows(|it| it.kind().is_none())))
            }
        }
    }
}

/// A name, its bits, and its tally if it is a field or an RPC.
type Row<'a> = (String, Flows, Option<&'a Tally>);

/// `counted` names what the tallies count. It is empty if the rows have none.
fn table(summary: &Summary<'_>, title: &str, counted: &str, rows: &[Row<'_>]) -> Markup {
    let Some(largest) = rows.first().map(|it| bytes(it.1).max(1.0)) else {
        return html! {};
    };
    html! {
        h2 { (title) }
        div.scroll { table {
            thead { tr {
                th.name { "Name" } th.bar {} th { "Share" } th { "Bytes" }
                @if counted.is_empty() {
                    th { "From the server" } th { "From clients" }
                } @else {
                    th { (counted) } th { "Bits each, with repeats" } th.latest { "Latest" }
                }
            } }
            tbody { @for (name, bits, tally) in rows { tr {
                th.name scope="row" { (name) }
                td.bar { div style=(format!("width:{:.1}%", 100.0 * bytes(*bits) / largest)) {} }
                td { (format!("{:.1}%", summary.share(*bits))) }
                td { (format!("{:.0}", bytes(*bits))) }
                @if let Some(tally) = tally {
                    @for cell in tally.count_and_bits_each() { td { (cell) } }
                    td.latest { bdi { (latest(tally)) } }
                } @else {
                    td { (bits[1] / 8) } td { (bits[0] / 8) }
                }
            } } }
        } }
    }
}

fn latest(tally: &Tally) -> String {
    let text = tally
        .latest
        .as_ref()
        .map_or(String::new(), Value::to_string);
    match text.char_indices().nth(MAX_SHOWN) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

//! The monitor's nodes.

use bevy::prelude::*;
use tickwire::monitor::Monitor;

use crate::{History, SimulatedLink};

const WIDTH: f32 = 264.0;
const GRAPH_HEIGHT: f32 = 24.0;
const FONT_SIZE: f32 = 13.0;
const FAINT: Color = Color::srgb(0.7, 0.7, 0.7);

/// One setting of the link.
struct Knob {
    name: &'static str,
    unit: &'static str,
    step: i16,
    most: u16,
    value: fn(&mut SimulatedLink) -> &mut u16,
}

const KNOBS: [Knob; 3] = [
    Knob {
        name: "link delay",
        unit: " ms",
        step: 50,
        most: 1000,
        value: |it| &mut it.delay,
    },
    Knob {
        name: "link jitter",
        unit: " ms",
        step: 10,
        most: 200,
        value: |it| &mut it.jitter,
    },
    Knob {
        name: "link loss",
        unit: "%",
        step: 2,
        most: 100,
        value: |it| &mut it.loss,
    },
];

#[derive(Component)]
pub(crate) struct Panel;

/// A button that turns a knob up or down.
#[derive(Component)]
pub(crate) struct Turn(usize, i16);

#[derive(Component)]
pub(crate) struct KnobValue(usize);

/// The value of a graph or, after those, of a figure.
#[derive(Component)]
pub(crate) struct Reading(usize);

/// A graph, and the age of a sample in it.
#[derive(Component)]
pub(crate) struct Bar(usize, usize);

fn text(text: &str, colour: Color) -> impl Bundle {
    (
        Text::new(text),
        TextFont::from_font_size(FONT_SIZE),
        TextColor(colour),
    )
}

fn row(name: &str, colour: Color, value: impl Component) -> impl Bundle {
    let node = Node {
        column_gap: px(6),
        align_items: AlignItems::Center,
        ..default()
    };
    (
        node,
        children![
            (
                text(name, colour),
                Node {
                    flex_grow: 1.0,
                    ..default()
                }
            ),
            (text("", Color::WHITE), value)
        ],
    )
}

pub(crate) fn spawn(mut commands: Commands, history: Res<History>) {
    let node = Node {
        position_type: PositionType::Absolute,
        left: px(12),
        top: px(12),
        width: px(WIDTH),
        padding: UiRect::all(px(12)),
        flex_direction: FlexDirection::Column,
        row_gap: px(3),
        ..default()
    };
    let mut panel = commands.spawn((
        Panel,
        node,
        GlobalZIndex(i32::MAX),
        BackgroundColor(Color::BLACK.with_alpha(0.7)),
    ));
    panel.with_children(|panel| {
        for (number, knob) in KNOBS.iter().enumerate() {
            let mut row = panel.spawn(row(knob.name, Color::WHITE, KnobValue(number)));
            for (sign, step) in [("-", -knob.step), ("+", knob.step)] {
                let node = Node {
                    width: px(20),
                    justify_content: JustifyContent::Center,
                    ..default()
                };
                row.with_child((
                    Button,
                    Turn(number, step),
                    node,
                    BackgroundColor(Color::srgb(0.25, 0.25, 0.3)),
                    children![text(sign, Color::WHITE)],
                ));
            }
        }
        for (number, graph) in history.0.graphs().enumerate() {
            let colour = Color::srgb_u8(graph.colour[0], graph.colour[1], graph.colour[2]);
            panel.spawn(row(graph.name, colour, Reading(number)));
            let node = Node {
                height: px(GRAPH_HEIGHT),
                flex_direction: FlexDirection::RowReverse,
                align_items: AlignItems::End,
                ..default()
            };
            let bar = move |age| {
                (
                    Bar(number, age),
                    Node {
                        flex_grow: 1.0,
                        ..default()
                    },
                    BackgroundColor(colour.with_alpha(0.7)),
                )
            };
            panel.spawn((
                node,
                BackgroundColor(Color::WHITE.with_alpha(0.02)),
                Children::spawn(SpawnIter((0..Monitor::BARS).map(bar))),
            ));
        }
        for (number, (name, _)) in (Monitor::GRAPHS..).zip(history.0.figures()) {
            panel.spawn(row(name, FAINT, Reading(number)));
        }
    });
}

pub(crate) fn toggle(mut panel: Single<&mut Visibility, With<Panel>>) {
    panel.toggle_inherited_hidden();
}

pub(crate) fn press(
    buttons: Query<(&Interaction, &Turn), Changed<Interaction>>,
    mut link: ResMut<SimulatedLink>,
) {
    for (_, &Turn(knob, step)) in buttons.iter().filter(|it| *it.0 == Interaction::Pressed) {
        let value = (KNOBS[knob].value)(&mut link);
        *value = value.saturating_add_signed(step).min(KNOBS[knob].most);
    }
}

pub(crate) fn show_link(link: Res<SimulatedLink>, values: Query<(&KnobValue, &mut Text)>) {
    if link.is_changed() {
        for (&KnobValue(knob), mut text) in values {
            text.0 = format!(
                "{}{}",
                (KNOBS[knob].value)(&mut link.clone()),
                KNOBS[knob].unit
            );
        }
    }
}

pub(crate) fn show_history(
    history: Res<History>,
    readings: Query<(&Reading, &mut Text)>,
    bars: Query<(&Bar, &mut Node)>,
) {
    if !history.is_changed() {
        return;
    }
    let graphs = Vec::from_iter(history.0.graphs());
    let values = Vec::from_iter(
        graphs
            .iter()
            .map(|it| it.value.clone())
            .chain(history.0.figures().map(|it| it.1)),
    );
    for (&Reading(number), mut text) in readings {
        text.set_if_neq(Text::new(&values[number]));
    }
    for (&Bar(graph, age), node) in bars {
        let height = graphs[graph]
            .bars
            .get(age)
            .map_or(0.0, |it| (it * GRAPH_HEIGHT).max(1.0).round());
        node.map_unchanged(|it| &mut it.height)
            .set_if_neq(px(height));
    }
}

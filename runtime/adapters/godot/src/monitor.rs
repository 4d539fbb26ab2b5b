//! The control that shows a session's connection.

use godot::{
    classes::{
        Control, HSlider, IControl,
        control::{FocusMode, MouseFilter},
        node::ProcessMode,
    },
    global::HorizontalAlignment,
    prelude::*,
};
use tickwire::monitor::{Graph, Monitor};

use crate::{TickwireSession, wiring};

const WIDTH: f32 = 264.0;
const MARGIN: f32 = 12.0;
const LINE: f32 = 18.0;
const GRAPH_HEIGHT: f32 = 24.0;
const FONT_SIZE: i32 = 13;
const FAINT: Color = Color::from_rgb(0.7, 0.7, 0.7);

/// Each setting of the link: its label, its unit, the session's property, and its slider's end and step.
const KNOBS: [(&str, &str, &str, f64, f64); 3] = [
    ("link delay", " ms", "link_delay", 500.0, 10.0),
    ("link jitter", " ms", "link_jitter", 100.0, 5.0),
    ("link loss", "%", "link_loss", 30.0, 1.0),
];

/// Graphs of a session's connection, and sliders that make its link worse.
#[derive(GodotClass)]
#[class(base = Control)]
pub struct TickwireMonitor {
    /// The session to show.
    #[export]
    session: Option<Gd<TickwireSession>>,
    history: Monitor,
    sliders: Vec<Gd<HSlider>>,
    base: Base<Control>,
}

#[godot_api]
impl IControl for TickwireMonitor {
    fn init(base: Base<Control>) -> Self {
        let pairs = [
            ("ready", "_tickwire_ready"),
            ("tree_entered", "_tickwire_enter"),
            ("draw", "_tickwire_draw"),
        ];
        wiring::connect_own(base.to_init_gd(), &pairs);
        Self {
            session: None,
            history: Monitor::default(),
            sliders: Vec::new(),
            base,
        }
    }

    fn on_get(&self, property: StringName) -> Option<Variant> {
        (property == "session").then(|| self.session().to_variant())
    }

    fn get_minimum_size(&self) -> Vector2 {
        let lines = (2 * KNOBS.len() + Monitor::GRAPHS + Monitor::FIGURES) as f32 * LINE;
        Vector2::new(
            WIDTH,
            lines + Monitor::GRAPHS as f32 * (GRAPH_HEIGHT + 4.0) + 2.0 * MARGIN,
        )
    }
}

#[godot_api]
impl TickwireMonitor {
    #[func(gd_self)]
    fn _tickwire_enter(this: Gd<Self>) {
        wiring::call_each_frame(this.upcast(), "_tickwire_sample");
    }

    #[func]
    fn _tickwire_ready(&mut self) {
        self.base_mut().set_process_mode(ProcessMode::ALWAYS);
        self.base_mut().set_mouse_filter(MouseFilter::IGNORE);
        for (row, (_, _, property, most, step)) in KNOBS.into_iter().enumerate() {
            let mut slider = HSlider::new_alloc();
            slider.set_name(property);
            slider.set_max(most);
            slider.set_step(step);
            // The arrow keys stay the game's.
            slider.set_focus_mode(FocusMode::NONE);
            slider.set_position(Vector2::new(
                MARGIN,
                MARGIN + (2 * row + 1) as f32 * LINE - 4.0,
            ));
            slider.set_size(Vector2::new(WIDTH - 2.0 * MARGIN, LINE));
            slider
                .signals()
                .value_changed()
                .connect_other(self, move |this: &mut Self, value| {
                    this.session()
                        .into_iter()
                        .for_each(|mut it| it.set(property, &value.to_variant()));
                });
            self.base_mut().add_child(&slider);
            self.sliders.push(slider);
        }
    }

    #[func]
    fn _tickwire_sample(&mut self) {
        let Some(session) = self.session() else {
            return;
        };
        let session = session.bind();
        for (slider, value) in self.sliders.iter_mut().zip([
            session.link_delay,
            session.link_jitter,
            session.link_loss,
        ]) {
            slider.set_value_no_signal(value);
        }
        let net = session.net();
        if self.history.sample(
            net.map(|it| it.now()).unwrap_or_default(),
            net.and_then(|it| it.stats()),
        ) || net.is_none()
        {
            self.base_mut().queue_redraw();
        }
    }

    #[func]
    fn _tickwire_draw(&mut self) {
        let panel = Rect2::new(Vector2::ZERO, self.get_minimum_size());
        self.base_mut()
            .draw_rect(panel, Color::from_rgba(0.0, 0.0, 0.0, 0.7));
        let mut y = MARGIN - 6.0;
        for (name, unit, property, ..) in KNOBS {
            let value = self
                .session()
                .and_then(|it| it.get(property).try_to().ok())
                .unwrap_or(0.0_f64);
            self.row(&mut y, name, &format!("{value:.0}{unit}"), Color::WHITE);
            y += LINE;
        }
        for graph in Vec::from_iter(self.history.graphs()) {
            self.graph(&mut y, &graph);
        }
        for (name, value) in Vec::from_iter(self.history.figures()) {
            self.row(&mut y, name, &value, FAINT);
        }
    }
}

impl TickwireMonitor {
    fn session(&self) -> Option<Gd<TickwireSession>> {
        wiring::alive(&self.session)
    }

    fn row(&mut self, y: &mut f32, name: &str, value: &str, colour: Color) {
        *y += LINE;
        let base = self.base();
        let Some(font) = base.get_theme_default_font() else {
            return;
        };
        for (text, alignment, colour) in [
            (name, HorizontalAlignment::LEFT, colour),
            (value, HorizontalAlignment::RIGHT, Color::WHITE),
        ] {
            let text = base.draw_string_ex(&font, Vector2::new(MARGIN, *y), text);
            text.alignment(alignment)
                .width(WIDTH - 2.0 * MARGIN)
                .font_size(FONT_SIZE)
                .modulate(colour)
                .done();
        }
    }

    fn graph(&mut self, y: &mut f32, graph: &Graph) {
        let [red, green, blue] = graph.colour;
        let (colour, width) = (
            Color::from_rgba8(red, green, blue, 255),
            WIDTH - 2.0 * MARGIN,
        );
        self.row(y, graph.name, &graph.value, colour);
        let mut base = self.base_mut();
        base.draw_rect(
            Rect2::from_components(MARGIN, *y + 4.0, width, GRAPH_HEIGHT),
            Color::WHITE.with_alpha(0.07),
        );
        *y += GRAPH_HEIGHT + 4.0;
        let step = width / Monitor::BARS as f32;
        for (age, bar) in graph.bars.iter().enumerate() {
            let (x, height) = (
                WIDTH - MARGIN - (age + 1) as f32 * step,
                (bar * GRAPH_HEIGHT).max(1.0),
            );
            base.draw_rect(
                Rect2::from_components(x, *y - height, step, height),
                colour.with_alpha(0.7),
            );
        }
    }
}

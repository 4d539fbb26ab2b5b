//! Plays the side that the page's link names, on animation frames, and posts what it sees.

use js_sys::{Date, Reflect};
use wasm_bindgen::prelude::*;
use web_sys::{RequestInit, Window};

use crate::side::{Orders, Report, Side};

const REPORT_MILLISECONDS: f64 = 100.0;

struct Page {
    side: Side,
    hides_for: f64,
    /// The tab in front, and when this one was first seen to be hidden.
    cover: Option<Window>,
    hidden_at: Option<f64>,
    report_due: f64,
}

fn window() -> Window {
    web_sys::window().expect("it runs in a page")
}

pub fn main() {
    std::panic::set_hook(Box::new(|panic| {
        post(&Report {
            failure: Some(panic.to_string()),
            ..Report::default()
        })
    }));
    let hash = js_sys::decode_uri_component(&window().location().hash().unwrap()).unwrap();
    let orders: Orders = serde_json::from_str(&String::from(hash)[1..]).unwrap();
    if orders.is_old_browser {
        Reflect::delete_property(&window(), &"WebTransport".into()).unwrap();
    }
    let side = Side::start(&orders, orders.config()).unwrap();
    Page {
        side,
        hides_for: orders.hides_for,
        cover: None,
        hidden_at: None,
        report_due: 0.0,
    }
    .frame();
}

impl Page {
    fn frame(mut self) {
        self.side.frame();
        self.hide();
        if Date::now() >= self.report_due {
            self.report_due = Date::now() + REPORT_MILLISECONDS;
            post(&self.side.report);
        }
        let next = Closure::once_into_js(move || self.frame());
        window()
            .request_animation_frame(next.unchecked_ref())
            .unwrap();
    }

    fn hide(&mut self) {
        let (is_hidden, now) = (window().document().unwrap().hidden(), Date::now() / 1000.0);
        match (&self.cover, self.hidden_at) {
            (None, _) if self.hides_for > 0.0 => {
                self.cover = window().open_with_url("about:blank").unwrap()
            }
            (Some(_), None) if is_hidden => self.hidden_at = Some(now),
            (Some(cover), Some(then)) if is_hidden && now > then + self.hides_for => {
                cover.close().unwrap()
            }
            (_, Some(then)) if !is_hidden && self.side.report.was_hidden_for == 0.0 => {
                self.side.report.was_hidden_for = now - then
            }
            _ => {}
        }
    }
}

fn post(report: &Report) {
    let request = RequestInit::new();
    request.set_method("POST");
    request.set_body(&serde_json::to_string(report).unwrap().into());
    let _ = window().fetch_with_str_and_init("/report", &request);
}

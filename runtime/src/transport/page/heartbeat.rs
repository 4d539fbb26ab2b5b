//! Keeps a page's connections going between its frames, and while it gets none.
//!
//! A hidden tab has about one timer a second, but a worker's keep their pace.

use std::{cell::RefCell, rc::Rc};

use js_sys::Array;
use wasm_bindgen::prelude::*;
use web_sys::{Blob, BlobPropertyBag, Url, Worker};

use super::{hidden, line::Line};

const TIMER: &str = "setInterval(() => postMessage(0), 16)";

#[derive(Default)]
struct Heart {
    lines: Vec<Rc<RefCell<Line>>>,
    /// It runs while there is a line.
    worker: Option<Worker>,
}

thread_local! {
    static HEART: RefCell<Heart> = RefCell::default();
    static ON_BEAT: Closure<dyn Fn()> = Closure::new(beat);
    static ON_LEAVE: Closure<dyn Fn()> = Closure::new(leave);
}

/// Keeps a line until it is over.
pub(super) fn keep(line: Line) -> Rc<RefCell<Line>> {
    if line.settings.runs_while_hidden {
        hidden::install();
    }
    let line = Rc::new(RefCell::new(line));
    HEART.with_borrow_mut(|heart| {
        heart.lines.push(line.clone());
        if heart.worker.is_none() {
            heart.worker = start()
                .inspect_err(|_| {
                    tracing::warn!("there is no worker, so a hidden tab will time out")
                })
                .ok();
        }
    });
    line
}

fn start() -> Result<Worker, JsValue> {
    if let Some(window) = web_sys::window() {
        // The browser adds the same listener only once.
        ON_LEAVE.with(|it| {
            window.add_event_listener_with_callback("pagehide", it.as_ref().unchecked_ref())
        })?;
    }
    let kind = BlobPropertyBag::new();
    kind.set_type("text/javascript");
    let url = Url::create_object_url_with_blob(&Blob::new_with_str_sequence_and_options(
        &Array::of1(&TIMER.into()),
        &kind,
    )?)?;
    let worker = Worker::new(&url)?;
    Url::revoke_object_url(&url)?;
    ON_BEAT.with(|it| worker.set_onmessage(Some(it.as_ref().unchecked_ref())));
    Ok(worker)
}

/// Has every line do what is due. Only the browser's callbacks call it, so none is borrowed.
pub(super) fn pump() {
    HEART.with_borrow_mut(|heart| {
        heart.lines.iter().for_each(|it| it.borrow_mut().pump());
        heart.lines.retain(|it| !it.borrow_mut().close_if_over());
        if let Some(worker) = heart.worker.take_if(|_| heart.lines.is_empty()) {
            worker.terminate();
        }
    });
}

fn beat() {
    pump();
    let wants_frames = |it: &Rc<RefCell<Line>>| it.borrow().settings.runs_while_hidden;
    if HEART.with_borrow(|heart| heart.lines.iter().any(wants_frames)) {
        hidden::run_frames();
    }
}

/// The tab is closing, or going to another page.
fn leave() {
    HEART.with_borrow(|heart| heart.lines.iter().for_each(|it| it.borrow_mut().vanish()));
}

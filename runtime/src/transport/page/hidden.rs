//! Gives a hidden tab its animation frames, whichever engine asks for them.
//!
//! `requestAnimationFrame` is wrapped, so that a frame which the browser holds back can be run from the heartbeat.

use std::cell::{Cell, RefCell};

use js_sys::{Function, Reflect};
use wasm_bindgen::prelude::*;
use web_sys::Window;

/// How many milliseconds a frame waits in a hidden tab, and in a frame that has scrolled out of sight.
const HIDDEN_WAIT: f64 = 12.0;
const UNSEEN_WAIT: f64 = 500.0;

struct Request {
    key: u32,
    /// The browser's number for it.
    id: JsValue,
    callback: Function,
    since: f64,
}

thread_local! {
    /// The browser's own `cancelAnimationFrame`, once both are wrapped.
    static CANCEL: RefCell<Option<Function>> = const { RefCell::new(None) };
    static WAITING: RefCell<Vec<Request>> = const { RefCell::new(Vec::new()) };
    static COUNT: Cell<u32> = const { Cell::new(0) };
}

pub(super) fn install() {
    if let Some(window) = web_sys::window().filter(|_| CANCEL.with_borrow(Option::is_none)) {
        CANCEL.set(wrap(&window).ok());
    }
}

fn wrap(window: &Window) -> Result<Function, JsValue> {
    let names = ["requestAnimationFrame", "cancelAnimationFrame"].map(JsValue::from);
    let own = |name| {
        Ok::<Function, JsValue>(
            Reflect::get(window, name)?
                .unchecked_into::<Function>()
                .bind0(window)
                .unchecked_into(),
        )
    };
    let (request, cancel) = (own(&names[0])?, own(&names[1])?);
    let on_frame: Function = Closure::<dyn Fn(u32, f64) -> Result<(), JsValue>>::new(run)
        .into_js_value()
        .unchecked_into();
    let on_request =
        Closure::<dyn Fn(Function) -> Result<JsValue, JsValue>>::new(move |callback| {
            let key = COUNT.replace(COUNT.get().wrapping_add(1));
            let id = request.call1(&JsValue::NULL, &on_frame.bind1(&JsValue::NULL, &key.into()))?;
            WAITING.with_borrow_mut(|all| {
                all.push(Request {
                    key,
                    id: id.clone(),
                    callback,
                    since: now(),
                })
            });
            Ok(id)
        });
    let inner = cancel.clone();
    let on_cancel = Closure::<dyn Fn(JsValue) -> Result<JsValue, JsValue>>::new(move |id| {
        WAITING.with_borrow_mut(|all| all.retain(|it| it.id != id));
        inner.call1(&JsValue::NULL, &id)
    });
    Reflect::set(window, &names[0], &on_request.into_js_value())?;
    Reflect::set(window, &names[1], &on_cancel.into_js_value())?;
    Ok(cancel)
}

fn run(key: u32, time: f64) -> Result<(), JsValue> {
    match WAITING.with_borrow_mut(|all| all.extract_if(.., |it| it.key == key).next()) {
        Some(request) => request
            .callback
            .call1(&JsValue::NULL, &time.into())
            .map(drop),
        None => Ok(()),
    }
}

/// Runs the frames that the browser is holding back.
pub(super) fn run_frames() {
    let is_hidden = web_sys::window()
        .and_then(|it| it.document())
        .is_some_and(|it| it.hidden());
    let (now, wait) = (now(), if is_hidden { HIDDEN_WAIT } else { UNSEEN_WAIT });
    let late = WAITING.with_borrow(|all| {
        Vec::from_iter(
            all.iter()
                .filter(|it| now - it.since >= wait)
                .map(|it| (it.key, it.id.clone())),
        )
    });
    for (key, id) in late {
        CANCEL.with_borrow(|cancel| cancel.as_ref().map(|it| it.call1(&JsValue::NULL, &id)));
        if let Err(error) = run(key, now) {
            web_sys::console::error_1(&error);
        }
    }
}

fn now() -> f64 {
    web_sys::window()
        .and_then(|it| it.performance())
        .map_or(0.0, |it| it.now())
}

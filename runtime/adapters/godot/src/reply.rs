//! The answer to a call.

use godot::prelude::*;

/// What a call that has a reply returns: `var price = await shop.ask.call().completed`.
#[derive(GodotClass)]
#[class(no_init, base = RefCounted)]
pub struct TickwireReply {
    /// Whether it has ended, with a value or without.
    #[var(no_set)]
    is_done: bool,
    /// What the server returned. Null until then, and if the call failed.
    #[var(no_set)]
    value: Variant,
    /// Why there is no value. Empty if there is one.
    #[var(no_set)]
    error: GString,
    base: Base<RefCounted>,
}

#[godot_api]
impl TickwireReply {
    /// Emitted exactly once, and never before the call has returned.
    #[signal]
    fn completed(value: Variant);

    pub(crate) fn waiting() -> Gd<Self> {
        Gd::from_init_fn(|base| Self {
            is_done: false,
            value: Variant::nil(),
            error: GString::new(),
            base,
        })
    }

    /// Fails at the end of this frame, by when the caller is waiting.
    pub(crate) fn fail_soon(this: &Gd<Self>, cause: String) {
        let this = this.clone();
        Callable::from_fn("fail", move |_| {
            Self::complete(this.clone(), Err(cause.clone()))
        })
        .call_deferred(&[]);
    }

    pub(crate) fn complete(mut this: Gd<Self>, outcome: Result<Variant, String>) {
        let value = outcome.clone().unwrap_or_default();
        {
            let mut reply = this.bind_mut();
            (reply.is_done, reply.value) = (true, value.clone());
            reply.error = GString::from(&outcome.err().unwrap_or_default());
        }
        this.emit_signal("completed", &[value]);
    }
}

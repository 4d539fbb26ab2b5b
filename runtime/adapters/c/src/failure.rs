//! Turns errors and panics into a code and a message.

use std::{
    any::Any,
    cell::RefCell,
    ffi::{CString, c_char},
    panic::{self, AssertUnwindSafe},
};

use tickwire::reflect::Error;

/// How a function ended. After any but the first, `tickwire_error` says more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Code {
    /// It did what was asked.
    Ok,
    /// A pointer was null.
    Null,
    /// The session has been closed, or never was.
    BadHandle,
    /// There is no kind, field or call of that number.
    BadIndex,
    /// A value is not of its type, or is out of range.
    BadValue,
    /// The entity has despawned, or this client has not been told of it.
    Absent,
    /// The player may not do that, or a value breaks one of the game's limits.
    Refused,
    /// The bindings were made for another game, or another version of it or of the ABI.
    Stale,
    /// The session could not start.
    CannotStart,
    /// There is not enough memory.
    NoMemory,
    /// Rust code panicked. The session can only be closed now.
    Panicked,
}

pub(crate) struct Failure {
    code: Code,
    message: String,
}

impl Failure {
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
        }
    }

    pub(crate) fn null(parameter: &str) -> Self {
        Self::new(Code::Null, format!("`{parameter}` is null"))
    }

    fn panicked(payload: &dyn Any) -> Self {
        let text = payload.downcast_ref::<&str>().copied();
        let text = text.or(payload.downcast_ref::<String>().map(String::as_str));
        Self::new(
            Code::Panicked,
            format!("the game panicked: {}", text.unwrap_or("no message")),
        )
    }

    /// Makes it this thread's last error.
    fn report(self) -> Code {
        let message = CString::new(self.message.replace('\0', "\u{FFFD}")).unwrap_or_default();
        // A thread that is ending has nowhere to keep it.
        let _ = LAST.try_with(|last| last.replace(message));
        self.code
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::NoSuchIndex { .. } => Code::BadIndex,
            Error::Absent => Code::Absent,
            Error::BadValue { .. } => Code::BadValue,
            Error::Stale(_) => Code::Stale,
            Error::CannotHost | Error::CannotGoOnline | Error::Start(_) => Code::CannotStart,
            _ => Code::Refused,
        };
        Self::new(code, error.to_string())
    }
}

thread_local! {
    static LAST: RefCell<CString> = RefCell::default();
}

pub(crate) fn last() -> *const c_char {
    LAST.try_with(|last| last.borrow().as_ptr())
        .unwrap_or(c"".as_ptr())
}

/// Runs the body of an exported function.
pub(crate) fn guard(body: impl FnOnce() -> Result<(), Failure>) -> Code {
    // There a panic is a trap, which the caller catches. It can then still ask for the message.
    #[cfg(target_family = "wasm")]
    {
        static HOOK: std::sync::Once = std::sync::Once::new();
        HOOK.call_once(|| {
            let earlier = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                let mut failure = Failure::panicked(info.payload());
                failure
                    .message
                    .extend(info.location().map(|it| format!(", at {it}")));
                failure.report();
                earlier(info);
            }));
        });
    }
    match panic::catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => Code::Ok,
        Ok(Err(failure)) => failure.report(),
        Err(payload) => Failure::panicked(&*payload).report(),
    }
}

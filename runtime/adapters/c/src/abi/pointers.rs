//! Reads and writes through a caller's pointers. Each must be null or valid until its function returns.

use std::{
    ffi::{CStr, c_char},
    ptr::NonNull,
    slice,
};

use tickwire::AnyId;

use crate::{Code, EntityId, failure::Failure};

/// Where a result goes. It is checked before the work is done, and written only if that succeeds.
pub(super) struct Out<T>(NonNull<T>);

impl<T> Out<T> {
    pub(super) unsafe fn new(pointer: *mut T, name: &str) -> Result<Self, Failure> {
        NonNull::new(pointer)
            .map(Self)
            .ok_or_else(|| Failure::null(name))
    }

    pub(super) fn set(self, value: T) -> Result<(), Failure> {
        // SAFETY: `new` was promised that it is valid.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }
}

pub(super) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str, Failure> {
    if pointer.is_null() {
        return Err(Failure::null(name));
    }
    // SAFETY: the module's rule.
    let text = unsafe { CStr::from_ptr(pointer) }.to_str();
    text.map_err(|_| Failure::new(Code::BadValue, format!("`{name}` is not UTF-8")))
}

/// No bytes need no pointer.
pub(super) unsafe fn bytes<'a>(data: *const u8, size: usize) -> Result<&'a [u8], Failure> {
    match size {
        0 => Ok(&[]),
        _ if data.is_null() => Err(Failure::null("data")),
        _ if isize::try_from(size).is_err() => {
            Err(Failure::new(Code::BadValue, "`size` is negative"))
        }
        // SAFETY: the module's rule.
        _ => Ok(unsafe { slice::from_raw_parts(data, size) }),
    }
}

pub(super) unsafe fn entity(id: *const EntityId) -> Result<AnyId, Failure> {
    // SAFETY: the module's rule.
    unsafe { id.as_ref() }
        .ok_or_else(|| Failure::null("id"))?
        .to_any()
}

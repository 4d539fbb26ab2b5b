//! The open sessions, by handle.

use std::{
    alloc::Layout,
    collections::HashMap,
    sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError},
};

use bumpalo::Bump;
use tickwire::reflect::DynSession;

use crate::{
    Bytes, Handle,
    failure::{Code, Failure},
};

/// Enough for any C type.
const ALIGNMENT: usize = 16;

pub(crate) struct Open {
    pub(crate) session: DynSession,
    /// All that the caller has been lent since the last update.
    pub(crate) lent: Bump,
    spare: Vec<u8>,
}

impl Open {
    /// Lends the caller what `write` writes. A zero byte follows, so that text is a C string.
    pub(crate) fn lend(
        &mut self,
        write: impl FnOnce(&DynSession, &mut Vec<u8>) -> Result<(), Failure>,
    ) -> Result<Bytes, Failure> {
        self.spare.clear();
        write(&self.session, &mut self.spare)?;
        let size = self.spare.len();
        self.spare.push(0);
        Ok(Bytes {
            data: self.lent.alloc_slice_copy(&self.spare).as_ptr(),
            size,
        })
    }

    pub(crate) fn allocate(&self, count: usize, size: usize) -> Result<*mut u8, Failure> {
        let layout = count
            .checked_mul(size)
            .and_then(|it| Layout::from_size_align(it, ALIGNMENT).ok());
        let memory = layout.and_then(|it| self.lent.try_alloc_layout(it).ok());
        let too_much = || {
            Failure::new(
                Code::NoMemory,
                format!("there is no room for {count} values of {size} bytes"),
            )
        };
        Ok(memory.ok_or_else(too_much)?.as_ptr())
    }
}

/// Each session has a lock of its own, which a panic poisons.
#[derive(Default)]
struct Table {
    open: HashMap<Handle, Arc<Mutex<Open>>>,
    last: Handle,
}

fn table() -> MutexGuard<'static, Table> {
    static TABLE: LazyLock<Mutex<Table>> = LazyLock::new(Mutex::default);
    TABLE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn stale(handle: Handle) -> Failure {
    Failure::new(Code::BadHandle, format!("session {handle} is not open"))
}

pub(crate) fn insert(session: DynSession) -> Result<Handle, Failure> {
    let mut table = table();
    let handle = (table.last.checked_add(1))
        .ok_or_else(|| Failure::new(Code::CannotStart, "every handle has been used"))?;
    let open = Open {
        session,
        lent: Bump::new(),
        spare: Vec::new(),
    };
    table.last = handle;
    table.open.insert(handle, Arc::new(Mutex::new(open)));
    Ok(handle)
}

pub(crate) fn with<R>(
    handle: Handle,
    work: impl FnOnce(&mut Open) -> Result<R, Failure>,
) -> Result<R, Failure> {
    let open = table()
        .open
        .get(&handle)
        .cloned()
        .ok_or_else(|| stale(handle))?;
    let broken = |_| {
        Failure::new(
            Code::Panicked,
            "the game panicked earlier, so this session can only be closed",
        )
    };
    work(&mut *open.lock().map_err(broken)?)
}

pub(crate) fn remove(handle: Handle) -> Result<(), Failure> {
    // Leaving can take a second, for which other sessions should not wait.
    let open = table().open.remove(&handle);
    open.map(drop).ok_or_else(|| stale(handle))
}

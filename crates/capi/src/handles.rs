//! A handle is a number that is never given twice, not an address. So one that was freed or is of another kind
//! is told for certain, and one that another thread frees during a call lives until the call ends.

use std::any::Any;
use std::collections::BTreeMap;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::arguments::{null, output};
use crate::status::{Failure, Result, Status, guard};

static LIVE: Mutex<BTreeMap<usize, Arc<dyn Any + Send + Sync>>> = Mutex::new(BTreeMap::new());
static NEXT: AtomicUsize = AtomicUsize::new(1);

/// A panic has been reported already, and leaves nothing here half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What a handle stands for.
pub(crate) trait Object: Any + Send + Sync + Sized {
    /// That of its parameters, and the end of its type's.
    const NAME: &str;

    /// Leaves a handle of what `make` gives in `place`, or else null.
    unsafe fn create(place: *mut *mut Self, make: impl FnOnce() -> Result<Self>) -> Status {
        guard(|| {
            let place = unsafe { output(place, Self::NAME) }?.write(ptr::null_mut());
            let object = Arc::new(make()?);
            // Aligned, as C wants of any pointer to a struct.
            let number = NEXT.fetch_add(1, Ordering::Relaxed) * 16;
            lock(&LIVE).insert(number, object);
            *place = ptr::without_provenance_mut(number);
            Ok(())
        })
    }

    fn of(handle: *const Self) -> Result<Arc<Self>> {
        let name = Self::NAME;
        if handle.is_null() {
            return Err(null(name));
        }
        let object = lock(&LIVE).get(&handle.addr()).cloned();
        let object =
            object.ok_or_else(|| Failure::argument(format!("`{name}` was freed, or is no handle")))?;
        object.downcast().map_err(|_| Failure::argument(format!("`{name}` is no driftline_{name}")))
    }

    fn free(handle: *mut Self) -> Status {
        guard(|| {
            if !handle.is_null() {
                // It is dropped after the lock, as that can take long and call back into the caller.
                let _object = Self::of(handle)?;
                lock(&LIVE).remove(&handle.addr());
            }
            Ok(())
        })
    }
}

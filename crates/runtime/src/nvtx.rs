//! Named ranges for a profiler such as Nsight Systems, by the injection protocol of NVTX 3.
//!
//! The profiler names its library in `NVTX_INJECTION64_PATH`. Its initialiser asks us for tables of slots, and puts its
//! functions in those that it wants called.

use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

use libloading::Library;

const VERSION: u32 = 3;
const CALLBACKS_TABLE: u32 = 1;
const VERSION_TABLE: u32 = 3;
/// How many slots modules 1 to 6 have, with the unused slot 0: core, CUDA, OpenCL, CUDA runtime, domains, locks.
/// Only the first is called, but a profiler may refuse a program that lacks the others.
const MODULE_SIZES: [usize; 6] = [16, 9, 15, 7, 16, 7];
const RANGE_START: usize = 5;
const RANGE_END: usize = 7;
const RANGE_PUSH: usize = 9;
const RANGE_POP: usize = 11;

type Slot = AtomicPtr<c_void>;

static SLOTS: [[Slot; 16]; 6] = [const { [const { AtomicPtr::new(null_mut()) }; _] }; _];

#[repr(C)]
struct Callbacks {
    size: usize,
    module_table: unsafe extern "C" fn(c_int, *mut *const Option<&'static Slot>, *mut c_uint) -> c_int,
}

#[repr(C)]
struct VersionInfo {
    size: usize,
    version: u32,
    reserved: u32,
    set_profiler_version: extern "C" fn(u32),
}

extern "C" fn export_table(id: u32) -> *const c_void {
    extern "C" fn ignore(_: u32) {}
    static CALLBACKS: Callbacks = Callbacks { size: size_of::<Callbacks>(), module_table };
    static VERSION_INFO: VersionInfo = VersionInfo {
        size: size_of::<VersionInfo>(),
        version: VERSION,
        reserved: 0,
        set_profiler_version: ignore,
    };
    match id {
        CALLBACKS_TABLE => (&raw const CALLBACKS).cast(),
        VERSION_TABLE => (&raw const VERSION_INFO).cast(),
        _ => null(),
    }
}

/// A module's table points at its slots, and has a null first and after the last.
unsafe extern "C" fn module_table(
    module: c_int,
    table: *mut *const Option<&'static Slot>,
    size: *mut c_uint,
) -> c_int {
    static TABLES: OnceLock<[[Option<&Slot>; 17]; 6]> = OnceLock::new();
    let pointers = |module: usize| {
        std::array::from_fn(|slot| (1..MODULE_SIZES[module]).contains(&slot).then(|| &SLOTS[module][slot]))
    };
    let module = (module as usize).wrapping_sub(1);
    let Some(pointers) = TABLES.get_or_init(|| std::array::from_fn(pointers)).get(module) else { return 0 };
    // SAFETY: the profiler gives each as null or as a place to write.
    unsafe {
        if !table.is_null() {
            table.write(pointers.as_ptr());
        }
        if !size.is_null() {
            size.write(MODULE_SIZES[module] as c_uint);
        }
    }
    1
}

type Begin<R> = unsafe extern "C" fn(*const c_char) -> R;

/// The functions that the profiler has given.
struct Profiler {
    start: Option<Begin<u64>>,
    end: Option<unsafe extern "C" fn(u64)>,
    push: Option<Begin<c_int>>,
    pop: Option<unsafe extern "C" fn() -> c_int>,
}

fn profiler() -> Option<&'static Profiler> {
    type Initialise = unsafe extern "C" fn(extern "C" fn(u32) -> *const c_void) -> c_int;
    static PROFILER: OnceLock<Option<Profiler>> = OnceLock::new();
    // SAFETY: the types are those of NVIDIA's headers, and the library stays loaded for good.
    let attach = || unsafe {
        let library =
            std::mem::ManuallyDrop::new(Library::new(std::env::var_os("NVTX_INJECTION64_PATH")?).ok()?);
        let initialise = library.get::<Initialise>("InitializeInjectionNvtx2").ok()?;
        (initialise(export_table) != 0).then(|| Profiler {
            start: function(RANGE_START),
            end: function(RANGE_END),
            push: function(RANGE_PUSH),
            pop: function(RANGE_POP),
        })
    };
    PROFILER.get_or_init(attach).as_ref()
}

/// `F` is the type of that slot of the core module.
unsafe fn function<F>(slot: usize) -> Option<F> {
    let address = SLOTS[0][slot].load(SeqCst);
    // SAFETY: passed on from the caller.
    (!address.is_null()).then(|| unsafe { std::mem::transmute_copy(&address) })
}

/// Does `work` within a range on this thread, to which the profiler assigns what the work queues.
pub(crate) fn within<R>(name: &str, work: impl FnOnce() -> R) -> R {
    let Some(Profiler { push: Some(push), pop: Some(pop), .. }) = profiler() else { return work() };
    let name = CString::new(name).unwrap_or_default();
    // SAFETY: the name outlives the call.
    unsafe { push(name.as_ptr()) };
    let result = work();
    // SAFETY: it takes nothing.
    unsafe { pop() };
    result
}

/// A range that may overlap others, and ends when it is dropped, on any thread.
pub(crate) struct Range {
    id: u64,
    end: unsafe extern "C" fn(u64),
}

impl Range {
    /// None without a profiler.
    pub fn start(name: &str) -> Option<Self> {
        let (start, end) = profiler().and_then(|profiler| profiler.start.zip(profiler.end))?;
        let name = CString::new(name).ok()?;
        // SAFETY: the name outlives the call.
        Some(Self { id: unsafe { start(name.as_ptr()) }, end })
    }
}

impl Drop for Range {
    fn drop(&mut self) {
        // SAFETY: the range is open.
        unsafe { (self.end)(self.id) }
    }
}

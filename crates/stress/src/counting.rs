//! The system's allocator, with accounts.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// A `#[global_allocator]` that counts bytes, and fails a request above its limit, which aborts the test.
pub struct Counting {
    live: AtomicUsize,
    largest_request: usize,
}

impl Counting {
    /// With that limit for one request.
    pub const fn up_to(largest_request: usize) -> Self {
        Self { live: AtomicUsize::new(0), largest_request }
    }

    /// Those allocated and not yet freed.
    pub fn live_bytes(&self) -> usize {
        self.live.load(Relaxed)
    }
}

// SAFETY: each call is passed on to the system's allocator, or fails.
#[expect(unsafe_code, reason = "an allocator has no safe form")]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > self.largest_request {
            return std::ptr::null_mut();
        }
        self.live.fetch_add(layout.size(), Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        self.live.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(address, layout) }
    }
}

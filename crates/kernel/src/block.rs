//! Block kernels: phases with barriers between them, and the memory that they share.

use bytemuck::Pod;

/// The block memory that every device offers, in bytes.
const LOCAL_BYTES: usize = 32 << 10;

/// One block of a block kernel.
///
/// On a GPU, its threads share out each phase and all run the statements between phases. On the CPU it is one thread.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    index: u32,
    backwards: bool,
}

impl Block {
    /// The block numbered `index`, for calling a kernel directly.
    #[inline(always)]
    pub fn new(index: u32) -> Self {
        Self { index, backwards: false }
    }

    /// The same block, running each phase from its last index to its first if `backwards`.
    #[doc(hidden)]
    #[inline(always)]
    pub fn directed(self, backwards: bool) -> Self {
        Self { backwards, ..self }
    }

    /// The number of this block in the launch.
    #[inline(always)]
    pub fn index(&self) -> u32 {
        self.index
    }

    /// An array in block memory, with undefined contents. A kernel's arrays total at most 32 KiB.
    #[inline(always)]
    pub fn local<T: Pod, const N: usize>(&self) -> Local<T, N> {
        const { assert!(size_of::<[T; N]>() <= LOCAL_BYTES, "block memory is limited to 32 KiB") };
        // Zeros would hide a read before the first write.
        let mut poison = T::zeroed();
        bytemuck::bytes_of_mut(&mut poison).fill(0xcd);
        Local([poison; N])
    }

    /// Runs `body` for every index below `n`, in any order, and then waits for all of them.
    #[inline(always)]
    pub fn phase(&self, n: u32, mut body: impl FnMut(u32)) {
        for step in 0..n {
            body(if self.backwards { n - 1 - step } else { step });
        }
    }

    /// Runs `body` once, and again for as long as it returns true. All threads must get the same answer.
    #[inline(always)]
    pub fn repeat(&self, mut body: impl FnMut() -> bool) {
        while body() {}
    }
}

/// An array in block memory: the only state that crosses from one phase to the next.
#[derive(Debug)]
pub struct Local<T, const N: usize>([T; N]);

impl<T: Copy, const N: usize> Local<T, N> {
    /// The element at `index`.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, index: u32) -> T {
        self.0[index as usize]
    }

    /// Replaces the element at `index`.
    #[inline(always)]
    #[track_caller]
    pub fn set(&mut self, index: u32, value: T) {
        self.0[index as usize] = value;
    }
}

impl<const N: usize> Local<u32, N> {
    /// Adds `value` atomically, wrapping around, and returns what was there.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_add(&mut self, index: u32, value: u32) -> u32 {
        let old = self.get(index);
        self.set(index, old.wrapping_add(value));
        old
    }

    /// Sets the bits of `value` atomically, and returns what was there.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_or(&mut self, index: u32, value: u32) -> u32 {
        let old = self.get(index);
        self.set(index, old | value);
        old
    }

    /// Raises the element to at least `value`, atomically.
    #[inline(always)]
    #[track_caller]
    pub fn max(&mut self, index: u32, value: u32) {
        self.set(index, self.get(index).max(value));
    }

    /// Lowers the element to at most `value`, atomically.
    #[inline(always)]
    #[track_caller]
    pub fn min(&mut self, index: u32, value: u32) {
        self.set(index, self.get(index).min(value));
    }
}

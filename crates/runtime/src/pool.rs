//! Keeps device and pinned memory for reuse: a driver takes milliseconds to allocate, and stalls the device to free.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::backends::{ALIGNMENT, Driver, Memory, Place};
use crate::timeline::{Frontier, Point, Timeline};
use crate::{Error, Result, lock};

/// The smallest block in bytes. An empty buffer gets one too, so that kernels always see a valid pointer.
const SMALLEST: u64 = 512;

pub(crate) struct Pool {
    driver: Arc<dyn Driver>,
    place: Place,
    /// All the memory that there is. Drivers that allocate lazily would promise more.
    capacity: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Blocks that no buffer owns, by size, the most recently used last.
    idle: BTreeMap<u64, Vec<Idle>>,
    limit: Option<u64>,
    /// Bytes got from the driver.
    held: u64,
    /// The size classes of all live leases.
    used: u64,
    peak: u64,
    allocations: u64,
}

struct Idle {
    memory: Memory,
    uses: Frontier,
}

/// A block on loan from a pool.
pub(crate) struct Lease {
    pool: Arc<Pool>,
    pub memory: Memory,
    class: u64,
    uses: Mutex<Frontier>,
    /// Unfinished work of the block's previous owner, on the queue that it is now leased for.
    pub inherited: Option<Point>,
}

/// Rounds up to one of four sizes in each doubling.
fn size_class(bytes: u64) -> Option<u64> {
    let bytes = bytes.max(SMALLEST);
    bytes.checked_next_multiple_of(1 << (bytes.ilog2() - 2))
}

impl Pool {
    pub fn new(driver: Arc<dyn Driver>, place: Place, capacity: u64) -> Arc<Self> {
        // A capacity of 0 is unknown.
        let capacity = if capacity == 0 { isize::MAX as u64 } else { capacity };
        Arc::new(Self { driver, place, capacity, state: Mutex::default() })
    }

    /// A block of at least `bytes` that work on `queue`, or with none the host, may use at once.
    pub fn lease(self: &Arc<Self>, bytes: u64, queue: Option<&Arc<Timeline>>) -> Result<Lease> {
        let class = size_class(bytes).unwrap_or(u64::MAX);
        let mut state = lock(&self.state);
        let needed = state.used.saturating_add(class);
        if let Some(limit) = state.limit.filter(|&limit| needed > limit) {
            return Err(Error::MemoryLimit { needed, limit });
        }
        let is_ready = |block: &Idle| block.uses.pending().all(|point| queue.is_some_and(|q| point.is_on(q)));
        // Under a limit a roomier block will not do, or what fits would depend on what ran before.
        let largest = if state.limit.is_some() { class } else { class.saturating_mul(2) };
        let Idle { memory, uses } = match state.take(class, largest, is_ready) {
            Some(block) => block,
            None => self.obtain(&mut state, class)?.ok_or(Error::OutOfMemory {
                memory: if self.place == Place::Host { "host" } else { "device" },
                needed,
                request: bytes,
            })?,
        };
        state.used = needed;
        state.peak = state.peak.max(needed);
        let inherited = uses.pending().next().cloned();
        Ok(Lease { pool: self.clone(), memory, class, uses: Mutex::new(uses), inherited })
    }

    /// Asks the driver. When memory is short, waits for a busy block or gives idle ones back, largest first.
    fn obtain(&self, state: &mut State, class: u64) -> Result<Option<Idle>> {
        loop {
            if state.held.saturating_add(class) <= self.capacity.min(state.limit.unwrap_or(u64::MAX))
                && let Some(memory) = self.driver.allocate(self.place, class)?
            {
                assert!(memory.address.addr().is_multiple_of(ALIGNMENT), "the driver gave misaligned memory");
                state.held += class;
                state.allocations += 1;
                return Ok(Some(Idle { memory, uses: Frontier::default() }));
            }
            if let Some(block) = state.take(class, class, |_| true) {
                block.settle()?;
                return Ok(Some(block));
            }
            if !self.free_largest(state)? {
                return Ok(None);
            }
        }
    }

    /// False if no block is idle.
    fn free_largest(&self, state: &mut State) -> Result<bool> {
        let Some(block) = state.idle.values_mut().rev().find_map(Vec::pop) else { return Ok(false) };
        block.settle()?;
        state.held -= block.memory.bytes;
        // SAFETY: no buffer owns the block, and all work on it has finished.
        unsafe { self.driver.free(self.place, block.memory) };
        Ok(true)
    }

    /// Sets the limit of a pool that has nothing on loan.
    pub fn set_limit(&self, limit: Option<u64>) -> Result<()> {
        let mut state = lock(&self.state);
        while self.free_largest(&mut state)? {}
        state.limit = limit;
        Ok(())
    }

    pub fn used(&self) -> u64 {
        lock(&self.state).used
    }

    pub fn peak(&self) -> u64 {
        lock(&self.state).peak
    }

    pub fn reset_peak(&self) {
        let mut state = lock(&self.state);
        state.peak = state.used;
    }

    pub fn allocations(&self) -> u64 {
        lock(&self.state).allocations
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // A block whose queue has failed is leaked: the device may still be writing to it.
        while self.free_largest(&mut lock(&self.state)) != Ok(false) {}
    }
}

impl State {
    /// Removes the smallest suitable block of `smallest..=largest` bytes.
    fn take(&mut self, smallest: u64, largest: u64, suits: impl Fn(&Idle) -> bool) -> Option<Idle> {
        self.idle
            .range_mut(smallest..=largest)
            .find_map(|(_, blocks)| blocks.iter().rposition(&suits).map(|position| blocks.remove(position)))
    }
}

impl Idle {
    fn settle(&self) -> Result<()> {
        self.uses.pending().try_for_each(Point::reach)
    }
}

impl Lease {
    /// Notes that work up to `point` uses the block.
    pub fn used_until(&self, point: &Point) {
        if !point.is_passed() {
            lock(&self.uses).advance(point);
        }
    }

    pub fn is_from(&self, pool: &Arc<Pool>) -> bool {
        Arc::ptr_eq(&self.pool, pool)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let block = Idle { memory: self.memory, uses: std::mem::take(&mut lock(&self.uses)) };
        let mut state = lock(&self.pool.state);
        state.used -= self.class;
        state.idle.entry(block.memory.bytes).or_default().push(block);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_class_wastes_at_most_a_quarter() {
        for bytes in (9..40).flat_map(|bits| [1 << bits, (1 << bits) + 1, (3 << bits) - 1]) {
            let class = size_class(bytes).unwrap();
            assert!((bytes..=bytes + bytes / 4).contains(&class) && class.is_multiple_of(128));
            assert_eq!(size_class(class), Some(class));
        }
        assert_eq!(size_class(0), Some(SMALLEST));
        assert_eq!(size_class(u64::MAX), None);
    }
}

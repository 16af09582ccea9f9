//! Keeps device and pinned memory for reuse: a driver takes milliseconds to allocate, and stalls the device to free.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::account::Account;
use crate::backends::{ALIGNMENT, Driver, Memory, Place};
use crate::timeline::{Frontier, Point, Timeline};
use crate::{Error, Result, lock};

/// A buffer counts as a multiple of this many bytes. An empty one too, so that kernels always see a valid pointer.
const GRAIN: u64 = 512;
/// Blocks are roomier than their buffers so that they can be reused, but in all by at most this part of a limit.
const LIMIT_PER_SLACK: u64 = 32;
/// The same without a limit, of all the memory that there is.
const CAPACITY_PER_SLACK: u64 = 8;

pub(crate) struct Pool {
    driver: Arc<dyn Driver>,
    place: Place,
    /// All the memory that there is. Drivers that allocate lazily would promise more.
    capacity: u64,
    /// Whether each buffer gets a new block of its own size, for tools that watch the driver's blocks.
    is_exact: bool,
    state: Mutex<State>,
    /// Held by whoever calls the driver or waits for a block. `state` is not, so others go on reusing idle ones.
    obtaining: Mutex<()>,
}

#[derive(Default)]
struct State {
    /// Blocks that no buffer owns, by size, the most recently used last.
    idle: BTreeMap<u64, Vec<Idle>>,
    limit: Option<u64>,
    /// Bytes got from the driver.
    held: u64,
    /// What the live leases asked for, and how much more their blocks hold.
    used: u64,
    slack: u64,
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
    bytes: u64,
    uses: Mutex<Frontier>,
    /// Unfinished work of the block's previous owner, on the queue that it is now leased for.
    pub inherited: Option<Point>,
    account: Option<Arc<Account>>,
}

/// Rounds up to one of four sizes in each doubling.
fn size_class(bytes: u64) -> Option<u64> {
    bytes.checked_next_multiple_of(1 << (bytes.ilog2() - 2))
}

impl Pool {
    pub fn new(driver: Arc<dyn Driver>, place: Place, capacity: u64) -> Arc<Self> {
        // A capacity of 0 is unknown.
        let capacity = if capacity == 0 { isize::MAX as u64 } else { capacity };
        let is_exact =
            place == Place::Device && std::env::var_os("DRIFTLINE_POOL").is_some_and(|how| how == "exact");
        Arc::new(Self {
            driver,
            place,
            capacity,
            is_exact,
            state: Mutex::default(),
            obtaining: Mutex::default(),
        })
    }

    fn counted(&self, request: u64) -> u64 {
        // A fill writes whole words.
        let grain = if self.is_exact { 4 } else { GRAIN };
        request.max(1).checked_next_multiple_of(grain).unwrap_or(u64::MAX)
    }

    /// As [`lease`](Self::lease), and within what `account` may take.
    pub fn lease_for(
        self: &Arc<Self>,
        account: &Arc<Account>,
        request: u64,
        queue: &Arc<Timeline>,
    ) -> Result<Lease> {
        let mut lease = account.charge(self.counted(request), || self.lease(request, Some(queue)))?;
        lease.account = Some(account.clone());
        Ok(lease)
    }

    /// A block of at least `bytes` that work on `queue`, or with none the host, may use at once.
    ///
    /// Only the bytes asked for count towards the limit, so what fits does not depend on what ran before.
    pub fn lease(self: &Arc<Self>, request: u64, queue: Option<&Arc<Timeline>>) -> Result<Lease> {
        let bytes = self.counted(request);
        let mut state = lock(&self.state);
        let needed = state.used.saturating_add(bytes);
        let memory = if self.place == Place::Host { "host" } else { "device" };
        let exhausted = Error::OutOfMemory { memory, needed, request };
        match state.limit {
            Some(limit) if needed > limit => return Err(Error::MemoryLimit { needed, limit }),
            _ if needed > self.capacity => return Err(exhausted),
            _ => {}
        }
        let class = size_class(bytes).unwrap_or(bytes);
        let (roomiest, most_slack) = match state.limit {
            _ if self.is_exact => (bytes, 0),
            Some(limit) => (class, limit / LIMIT_PER_SLACK),
            None => (class.saturating_mul(2), self.capacity / CAPACITY_PER_SLACK),
        };
        let largest = roomiest.min(bytes + most_slack.saturating_sub(state.slack) / GRAIN * GRAIN);
        let is_ready = |block: &Idle| block.uses.pending().all(|point| queue.is_some_and(|q| point.is_on(q)));
        let ready = state.take(bytes, largest, |block| !self.is_exact && is_ready(block));
        let planned = ready.as_ref().map_or(class.min(largest), |block| block.memory.bytes);
        state.used = needed;
        state.slack += planned - bytes;
        drop(state);

        let block =
            ready.map_or_else(|| self.obtain(bytes, planned).and_then(|block| block.ok_or(exhausted)), Ok);
        let mut state = lock(&self.state);
        state.slack -= planned - bytes;
        let Idle { memory, uses } = block.inspect_err(|_| state.used -= bytes)?;
        state.slack += memory.bytes - bytes;
        let inherited = uses.pending().next().cloned();
        Ok(Lease { pool: self.clone(), memory, bytes, uses: Mutex::new(uses), inherited, account: None })
    }

    /// Asks the driver for `planned` bytes. When memory is short, it waits for a busy block, or gives idle ones back,
    /// largest first, and at last asks for no more than `bytes`.
    fn obtain(&self, bytes: u64, planned: u64) -> Result<Option<Idle>> {
        // Clearing fresh host pages is slow, and threads can do it side by side.
        if self.place == Place::Host
            && let Some(block) = self.allocate(planned)?
        {
            return Ok(Some(block));
        }
        let _obtaining = lock(&self.obtaining);
        loop {
            if let Some(block) = self.allocate(planned)? {
                return Ok(Some(block));
            }
            let busy = lock(&self.state).take(bytes, planned, |_| true);
            if let Some(block) = busy {
                return block.settle().map(|()| Some(block));
            }
            if !self.free_largest()? {
                let block = self.allocate(bytes)?;
                // Another thread may have dropped a buffer meanwhile.
                if block.is_some() || !self.free_largest()? {
                    return Ok(block);
                }
            }
        }
    }

    /// None if the driver has too little, or idle blocks must go first.
    fn allocate(&self, bytes: u64) -> Result<Option<Idle>> {
        let state = lock(&self.state);
        let (held, has_idle) = (state.held + bytes, state.idle.values().any(|blocks| !blocks.is_empty()));
        // With no block idle, only the slack of live ones can pass the limit, and that must not refuse work.
        if held > self.capacity || has_idle && state.limit.is_some_and(|limit| held > limit) {
            return Ok(None);
        }
        drop(state);
        let Some(memory) = self.driver.allocate(self.place, bytes)? else { return Ok(None) };
        assert!(memory.address.addr().is_multiple_of(ALIGNMENT), "the driver gave misaligned memory");
        let mut state = lock(&self.state);
        state.held += bytes;
        state.allocations += 1;
        Ok(Some(Idle { memory, uses: Frontier::default() }))
    }

    /// False if no block is idle.
    fn free_largest(&self) -> Result<bool> {
        let largest = lock(&self.state).idle.values_mut().rev().find_map(Vec::pop);
        let Some(block) = largest else { return Ok(false) };
        block.settle()?;
        // SAFETY: no buffer owns the block, and all work on it has finished.
        unsafe { self.driver.free(self.place, block.memory) };
        let mut state = lock(&self.state);
        state.held -= block.memory.bytes;
        state.idle.retain(|_, blocks| !blocks.is_empty());
        Ok(true)
    }

    /// Sets the limit of a pool that has nothing on loan.
    pub fn set_limit(&self, limit: Option<u64>) -> Result<()> {
        while self.free_largest()? {}
        lock(&self.state).limit = limit;
        Ok(())
    }

    pub fn allocations(&self) -> u64 {
        lock(&self.state).allocations
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // A block whose queue has failed is leaked: the device may still be writing to it.
        while self.free_largest() != Ok(false) {}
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
        state.used -= self.bytes;
        state.slack -= self.memory.bytes - self.bytes;
        state.idle.entry(block.memory.bytes).or_default().push(block);
        drop(state);
        // Only now, so that an account never has room that the pool lacks.
        self.account.iter().for_each(|account| account.refund(self.bytes));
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
        assert_eq!(size_class(u64::MAX), None);
    }

    #[test]
    fn an_exact_pool_gives_new_blocks_with_no_room() {
        let device = crate::Device::open(crate::Backend::Cpu, 0, &Default::default()).unwrap();
        let mut pool = Pool::new(device.0.driver.clone(), Place::Device, 0);
        Arc::get_mut(&mut pool).unwrap().is_exact = true;
        let sizes = [0, 5, 1000, 1000].map(|bytes| pool.lease(bytes, None).unwrap().memory.bytes);
        assert_eq!((sizes, pool.allocations(), lock(&pool.state).used), ([4, 8, 1000, 1000], 4, 0));
    }

    #[test]
    fn whatever_fits_the_limit_is_given_and_little_more_is_held() {
        const LIMIT: u64 = 8 << 20;
        let options = crate::DeviceOptions { memory_limit: Some(LIMIT), ..Default::default() };
        let device = crate::Device::open(crate::Backend::Cpu, 0, &options).unwrap();
        let (pool, mut random, mut live) =
            (&device.0.memory, fastrand::Rng::with_seed(6), Vec::<Lease>::new());
        for _ in 0..5000 {
            let bytes = GRAIN * random.u64(1..=1 << random.clone().u32(..13));
            let needed = bytes + live.iter().map(|lease| lease.bytes).sum::<u64>();
            match pool.lease(bytes, None) {
                Ok(lease) => {
                    assert!(needed <= LIMIT && lease.memory.bytes >= bytes);
                    live.push(lease);
                }
                Err(error) => {
                    assert!(needed > LIMIT && error == Error::MemoryLimit { needed, limit: LIMIT });
                    live.retain(|_| random.u32(..4) != 0);
                }
            }
            assert!(lock(&pool.state).held <= LIMIT + LIMIT / LIMIT_PER_SLACK);
        }
    }
}

//! What the host knows of a queue's progress, without asking the driver.
//!
//! A queue's work is cut into *epochs* by each event and each wait for it. Memory remembers the epoch of its last use
//! on each queue, so dropping it costs no driver call, and the pool can tell when it is free for another.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use crate::Result;
use crate::backends::{Driver, Handle};

pub(crate) struct Timeline {
    driver: Arc<dyn Driver>,
    pub queue: Handle,
    /// What the trace calls it.
    pub number: u32,
    pub priority: u8,
    /// The epoch that new work joins.
    current: AtomicU64,
    /// The last epoch known to have finished.
    finished: AtomicU64,
}

impl Timeline {
    /// A new queue. If `immediate`, its work is done by the time that it has been submitted.
    pub fn new(driver: Arc<dyn Driver>, number: u32, priority: u8, immediate: bool) -> Result<Arc<Self>> {
        let queue = driver.create_queue(priority)?;
        let finished = AtomicU64::new(if immediate { u64::MAX } else { 0 });
        Ok(Arc::new(Self { driver, queue, number, priority, current: AtomicU64::new(1), finished }))
    }

    /// A point that is not before any work submitted so far.
    pub fn now(self: &Arc<Self>) -> Point {
        Point { timeline: self.clone(), epoch: self.current.load(SeqCst) }
    }

    pub fn record(self: &Arc<Self>) -> Result<Event> {
        let epoch = self.current.fetch_add(1, SeqCst);
        // SAFETY: the queue lives as long as `self`.
        let handle = unsafe { self.driver.record(self.queue) }?;
        Ok(Event { point: Point { timeline: self.clone(), epoch }, handle })
    }

    /// Holds back later work until `event`, which is of the same device.
    pub fn wait(&self, event: &Event) -> Result<()> {
        // SAFETY: both handles are alive.
        unsafe { self.driver.wait_on_device(self.queue, event.handle) }
    }

    /// Waits for all work submitted so far.
    pub fn finish(&self) -> Result<()> {
        let epoch = self.current.fetch_add(1, SeqCst);
        // SAFETY: the queue lives as long as `self`.
        unsafe { self.driver.finish(self.queue) }?;
        self.finished.fetch_max(epoch, SeqCst);
        Ok(())
    }

    pub fn is_of(&self, driver: &Arc<dyn Driver>) -> bool {
        Arc::ptr_eq(&self.driver, driver)
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        // SAFETY: this is the last use of the queue.
        unsafe { self.driver.destroy_queue(self.queue) }
    }
}

/// The end of one epoch of one queue.
#[derive(Clone)]
pub(crate) struct Point {
    pub timeline: Arc<Timeline>,
    epoch: u64,
}

impl Point {
    pub fn is_passed(&self) -> bool {
        self.timeline.finished.load(SeqCst) >= self.epoch
    }

    pub fn is_on(&self, timeline: &Arc<Timeline>) -> bool {
        Arc::ptr_eq(&self.timeline, timeline)
    }

    /// Whether `other` is passed once this is.
    pub fn covers(&self, other: &Self) -> bool {
        self.is_on(&other.timeline) && self.epoch >= other.epoch
    }

    /// Notes that the host has seen the queue get this far.
    pub fn set_passed(&self) {
        self.timeline.finished.fetch_max(self.epoch, SeqCst);
    }

    /// Blocks the host until this is passed.
    pub fn reach(&self) -> Result<()> {
        if self.is_passed() { Ok(()) } else { self.timeline.finish() }
    }
}

/// The latest point on each of a few queues.
#[derive(Default)]
pub(crate) struct Frontier(pub Vec<Point>);

impl Frontier {
    pub fn advance(&mut self, point: &Point) {
        match self.0.iter_mut().find(|known| known.is_on(&point.timeline)) {
            Some(known) => known.epoch = known.epoch.max(point.epoch),
            None => self.0.push(point.clone()),
        }
    }

    /// The points not yet known to be passed.
    pub fn pending(&self) -> impl Iterator<Item = &Point> {
        self.0.iter().filter(|point| !point.is_passed())
    }
}

/// A point in a stream that other streams can wait for.
pub struct Event {
    pub(crate) point: Point,
    handle: Handle,
}

impl Event {
    /// Blocks the host until the stream has got this far.
    pub(crate) fn reach(&self) -> Result<()> {
        // SAFETY: the event lives as long as `self`.
        unsafe { self.point.timeline.driver.wait_on_host(self.handle) }?;
        self.point.set_passed();
        Ok(())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this is the last use; drivers keep an event for the queues that still wait on it.
        unsafe { self.point.timeline.driver.release_event(self.handle) }
    }
}

//! How a kernel reports what it cannot handle.

use std::cell::RefCell;

thread_local! {
    /// The runtime empties this after each share of a launch, so [`Faults`] needs neither a pointer nor a lock.
    static REPORTED: RefCell<FaultLog> = RefCell::default();
}

/// A kernel's way to the error list of its stream, whose next `synchronize` returns the reports.
#[derive(Clone, Copy, Debug, Default)]
pub struct Faults;

impl Faults {
    /// Reports a fault. The kernel's author gives `code` and the three values their meaning.
    #[cold]
    #[inline(never)]
    pub fn report(&self, code: u32, a: u32, b: u32, c: u32) {
        REPORTED.with_borrow_mut(|log| {
            log.total += 1;
            log.keep(Fault { code, values: [a, b, c] });
        });
    }
}

/// One report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fault {
    /// What went wrong.
    pub code: u32,
    /// Where, and with what.
    pub values: [u32; 3],
}

/// The reports of kernels run on the CPU.
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct FaultLog {
    /// The lowest reports, sorted: which are kept does not depend on the threads.
    pub faults: Vec<Fault>,
    pub total: u64,
}

impl FaultLog {
    /// How many reports a stream keeps, on any device.
    pub const CAPACITY: usize = 64;

    /// Takes what this thread has reported.
    pub fn take() -> Self {
        REPORTED.take()
    }

    pub fn merge(&mut self, other: Self) {
        self.total += other.total;
        other.faults.into_iter().for_each(|fault| self.keep(fault));
    }

    fn keep(&mut self, fault: Fault) {
        self.faults.insert(self.faults.partition_point(|kept| *kept <= fault), fault);
        self.faults.truncate(Self::CAPACITY);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_reports_are_kept_in_any_order() {
        let mut log = FaultLog::default();
        for share in [100..200, 0..30, 30..100] {
            share.rev().for_each(|value| Faults.report(1, value, 0, 0));
            log.merge(FaultLog::take());
        }
        assert_eq!(log.total, 200);
        assert!(log.faults.iter().map(|fault| fault.values[0]).eq(0..64));
    }
}

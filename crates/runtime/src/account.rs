//! What one user of a device's memory may take, and has taken. The pool behind it may serve several.

use std::sync::{Arc, Mutex};

use crate::{Error, Result, lock};

pub(crate) struct Account {
    state: Mutex<State>,
    /// The account that gets this one's limit back.
    lender: Option<Arc<Account>>,
}

#[derive(Default)]
struct State {
    /// What work is planned for, with what has been lent.
    budget: u64,
    limit: Option<u64>,
    lent: u64,
    used: u64,
    peak: u64,
}

impl State {
    /// The bytes in use with `more`, if that is within `limit`.
    fn admit(&self, more: u64, limit: Option<u64>) -> Result<u64> {
        match (self.used.saturating_add(more), limit) {
            (needed, Some(limit)) if needed > limit => Err(Error::MemoryLimit { needed, limit }),
            (needed, _) => Ok(needed),
        }
    }
}

impl Account {
    pub fn new(budget: u64) -> Arc<Self> {
        Arc::new(Self { state: Mutex::new(State { budget, ..State::default() }), lender: None })
    }

    pub fn set_limit(&self, limit: Option<u64>) {
        lock(&self.state).limit = limit;
    }

    /// A new account with `bytes` of this one's budget.
    pub fn lend(self: &Arc<Self>, bytes: u64) -> Result<Arc<Self>> {
        let mut state = lock(&self.state);
        state.admit(bytes, Some(state.budget - state.lent))?;
        state.lent += bytes;
        let state = Mutex::new(State { budget: bytes, limit: Some(bytes), ..State::default() });
        Ok(Arc::new(Self { state, lender: Some(self.clone()) }))
    }

    /// Sets `bytes` aside, and then has `obtain` get them.
    pub fn charge<T>(&self, bytes: u64, obtain: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut state = lock(&self.state);
        let limit = if state.lent > 0 { Some(state.budget - state.lent) } else { state.limit };
        let needed = state.admit(bytes, limit)?;
        let added = needed - std::mem::replace(&mut state.used, needed);
        drop(state);
        let obtained = obtain().inspect_err(|_| self.refund(added))?;
        let mut state = lock(&self.state);
        state.peak = state.peak.max(needed);
        Ok(obtained)
    }

    pub fn refund(&self, bytes: u64) {
        lock(&self.state).used -= bytes;
    }

    pub fn budget(&self) -> u64 {
        let state = lock(&self.state);
        state.budget - state.lent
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
}

impl Drop for Account {
    fn drop(&mut self) {
        if let Some(lender) = &self.lender {
            lock(&lender.state).lent -= lock(&self.state).budget;
        }
    }
}

//! The occasions on which recorded work runs, and what is tried when it does not fit.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use super::execute::Prepared;
use super::node::Node;
use super::pace::{MOST_PENDING, Pace};
use super::snapshot::Snapshot;
use super::{Handle, Runtime, Site, State};
use crate::error::{Error, Result, contain};
use crate::plan::{self, Demand};

/// How freely the planner may store values that no one asked for.
#[derive(Clone, Copy, PartialEq)]
enum Spending {
    Usual,
    Least,
}

/// Whether a failure is over the session's limits, which less work might keep to.
fn is_refusal(outcome: &Result<()>) -> bool {
    matches!(outcome, Err(Error::OutOfMemory(_) | Error::Limit(_)))
}

impl Runtime {
    /// Called after each of a script's operations: flushes, if enough work has piled up.
    pub fn step(&self, site: Site) -> Result<()> {
        let state = &mut *self.state.lock();
        if state.pace.is_due(site, state.fresh.len()) {
            let compiles = self.journal.compiles.load(Relaxed);
            self.flush(state, &[])?;
            state.pace.flushed(site, self.journal.compiles.load(Relaxed) > compiles);
        }
        Ok(())
    }

    /// Forgets the call sites of a script that has ended.
    pub fn forget_sites(&self) {
        self.state.lock().pace = Pace::default();
    }

    /// Stores values, without waiting for the device. A slice of a stored value stays a slice.
    pub fn compute(&self, values: &[&Handle]) -> Result<()> {
        let pending = values.iter().map(|value| &value.node).filter(|node| node.is_pending());
        let asked: Vec<_> = pending.filter(|node| node.location().is_none()).cloned().collect();
        if asked.is_empty() { Ok(()) } else { self.flush(&mut self.state.lock(), &asked) }
    }

    /// Prepares a stored value to be updated in place, by storing all that still reads it, if that
    /// takes less room than a copy.
    pub fn isolate(&self, value: &Handle) -> Result<()> {
        let node = &value.node;
        if node.handles.load(Relaxed) > 1 || Arc::strong_count(node) == 1 || node.is_pending() {
            return Ok(());
        }
        let state = &mut *self.state.lock();
        state.list_fresh();
        let readers = node.live_readers();
        let bytes = readers.iter().map(|reader| reader.bytes()).fold(0, usize::saturating_add);
        if bytes < node.bytes() { self.flush(state, &readers) } else { Ok(()) }
    }

    /// Lets go of every buffer that only pending work holds, where that costs no room. A value that
    /// cannot be computed within the limits stays pending: it fails if it is ever read.
    pub fn look(&self) -> Result<()> {
        let state = &mut *self.state.lock();
        loop {
            let outcome = self.flush(state, &[]);
            if is_refusal(&outcome) {
                return Ok(());
            }
            if outcome.is_err() || self.orphans.lock().is_empty() {
                return outcome;
            }
        }
    }

    /// Stores `asked`, and lets the planner consider every live value that is new, or that reads a
    /// buffer which has lost its name.
    pub(super) fn flush(&self, state: &mut State, asked: &[Arc<Node>]) -> Result<()> {
        let orphans = std::mem::take(&mut *self.orphans.lock());
        let readers = orphans.iter().filter_map(Weak::upgrade).flat_map(|node| node.live_readers());
        let fresh = state.fresh.iter().filter_map(Weak::upgrade).filter(|node| node.is_live());
        let considered: Vec<_> = readers.chain(fresh).collect();

        let mut outcome = self.store(state, &considered, asked, Spending::Usual);
        state.list_fresh();
        state.fresh.clear();
        state.listed = 0;
        if outcome.is_err() {
            self.orphans.lock().extend(orphans);
        }
        if is_refusal(&outcome) {
            self.let_go(state)?;
            outcome = match asked {
                [] => self.store(state, &considered, asked, Spending::Usual),
                _ => self.store(state, &[], asked, Spending::Least),
            };
        }
        outcome
    }

    /// Frees what it can with little room to work in: one nameless buffer's readers at a time, the
    /// smallest first.
    fn let_go(&self, state: &mut State) -> Result<()> {
        loop {
            let (before, orphans) =
                (self.pool.stats().live_bytes, std::mem::take(&mut *self.orphans.lock()));
            let mut groups: Vec<_> =
                orphans.iter().filter_map(Weak::upgrade).map(|node| node.live_readers()).collect();
            let bytes = |group: &Vec<Arc<Node>>| {
                group.iter().map(|node| node.bytes()).fold(0, usize::saturating_add)
            };
            groups.sort_by_cached_key(bytes);
            let outcome = groups.iter().try_for_each(|readers| {
                let mut outcome = self.store(state, readers, &[], Spending::Usual);
                if is_refusal(&outcome) {
                    outcome = self.store(state, readers, &[], Spending::Least);
                }
                if is_refusal(&outcome) { Ok(()) } else { outcome }
            });
            self.orphans.lock().extend(orphans.into_iter().filter(|left| left.strong_count() > 0));
            if outcome.is_err() || self.pool.stats().live_bytes >= before {
                return outcome;
            }
        }
    }

    fn store(
        &self,
        state: &mut State,
        considered: &[Arc<Node>],
        asked: &[Arc<Node>],
        spending: Spending,
    ) -> Result<()> {
        let considered = considered.iter().map(|node| (node, Demand::Considered));
        let wanted: Vec<_> =
            considered.chain(asked.iter().map(|node| (node, Demand::Asked))).collect();
        wanted.chunks(2 * MOST_PENDING).try_for_each(|batch| {
            contain(|| {
                let mut snapshot = Snapshot::with_capacity(2 * state.fresh.len());
                for (node, demand) in batch.iter().filter(|(node, _)| node.is_pending()) {
                    snapshot.add(node, *demand)?;
                }
                let (Snapshot { key, slots, .. }, device) = (snapshot, self.pool.device()?);
                let prepare = |room| Prepared::new(plan::plan(&key, &device.backend.target(room)));
                let prepared = match spending {
                    Spending::Usual => {
                        state.plans.get_or_insert_ref(&key, || prepare(self.pool.limit / 2))
                    }
                    Spending::Least => &prepare(0),
                };
                self.execute(&device, prepared, slots, &mut state.stored)
            })
        })
    }
}

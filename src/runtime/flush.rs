//! The occasions on which recorded work runs, and what is tried when it does not fit.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use super::execute::Prepared;
use super::node::Node;
use super::pace::MOST_PENDING;
use super::snapshot::Values;
use super::{Handle, Runtime, Site, State};
use crate::error::{Error, Result, check_stop};
use crate::plan::{self, Demand};

/// A value that has no room stays pending until its recipe has this many operations and numbers.
/// It is then the state of a loop, and must be stored for the loop to go on.
const LONGEST_RECIPE: usize = 8192;

/// Operations with this many elements between them take a GPU longer than they took to record.
const HEAVY: usize = 1 << 28;

/// So many of its last operations show how large a loop's arrays are.
const LATEST: usize = 16;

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
    /// Called before a script's call, if the journal shows a backlog: flushes, if it is time to.
    pub(super) fn step(&self, site: Site) -> Result<()> {
        let state = &mut *self.state.lock();
        let State { fresh, pace, .. } = state;
        let pending = fresh.nodes().len();
        pace.weigh(pending, || self.is_heavy(fresh.nodes()));

        if pace.is_due(site, pending, || fresh.count_live(&self.dropped)) {
            let latest = fresh.nodes().iter().rev().filter_map(Weak::upgrade).take(LATEST);
            let bytes = latest.map(|node| node.bytes()).fold(0, usize::max);
            let compiles = self.journal.compiles.load(Relaxed);
            self.flush(state, &[])?;
            let compiles = self.journal.compiles.load(Relaxed) - compiles;
            state.pace.flushed(site, pending, bytes, compiles);
            let overgrown: Vec<_> = state.overgrown.iter().filter_map(Weak::upgrade).collect();
            if !overgrown.is_empty() {
                self.flush(state, &overgrown)?;
            }
        }
        self.note_backlog(state);
        Ok(())
    }

    fn is_heavy(&self, operations: &[Weak<Node>]) -> bool {
        let sizes = operations.iter().filter_map(Weak::upgrade).map(|node| node.size());
        sizes.fold(0, usize::saturating_add) >= HEAVY && self.is_on_gpu()
    }

    /// Forgets the call sites of a script that has ended.
    pub fn forget_sites(&self) {
        let state = &mut *self.state.lock();
        (state.pace, state.foresight) = Default::default();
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

    pub fn is_on_gpu(&self) -> bool {
        self.pool.device().is_ok_and(|device| device.backend.target(0).is_gpu)
    }

    /// Lets go of every buffer that only pending work holds, where that costs no room.
    pub fn look(&self) -> Result<()> {
        check_stop(self.journal.stop_flag())?;
        let state = &mut *self.state.lock();
        self.orphans.lock().append(&mut state.stuck);
        loop {
            self.flush(state, &[])?;
            if self.orphans.lock().is_empty() {
                return Ok(());
            }
        }
    }

    /// Stores `asked`, and lets the planner consider every live value that is new, or that reads a
    /// buffer which has lost its name. One of those that does not fit the limits stays pending.
    pub(super) fn flush(&self, state: &mut State, asked: &[Arc<Node>]) -> Result<()> {
        state.overgrown.clear();
        let mut orphans = std::mem::take(&mut *self.orphans.lock());
        let readers = orphans.iter().filter_map(Weak::upgrade).flat_map(|node| node.live_readers());
        let considered: Vec<_> = readers.chain(state.fresh.live(0, &self.dropped)).collect();

        let due = state.foresight.due(&considered, asked);
        let wanted: SmallVec<[_; 4]> = asked.iter().cloned().chain(due).collect();
        let outcome = self.store(state, &considered, &wanted, Spending::Usual);
        state.foresight.learn(&considered);
        state.list_fresh();
        state.fresh.clear();
        state.pace.restart();
        if !is_refusal(&outcome) {
            return outcome;
        }
        state.stuck.append(&mut orphans);
        self.let_go(state, considered)?;
        self.store(state, &[], asked, Spending::Least)
    }

    /// Frees what it can with little room to work in: considers these values, and the readers of
    /// nameless buffers, one at a time and the smallest first.
    fn let_go(&self, state: &mut State, mut values: Vec<Arc<Node>>) -> Result<()> {
        loop {
            let before = self.pool.stats().live_bytes;
            state.stuck.append(&mut self.orphans.lock());
            state.stuck.retain(|orphan| orphan.strong_count() > 0);
            values.extend(
                state.stuck.iter().filter_map(Weak::upgrade).flat_map(|node| node.live_readers()),
            );
            values.sort_by_key(|node| (node.bytes(), Arc::as_ptr(node)));
            values.dedup_by_key(|node| Arc::as_ptr(node));
            for value in values.chunks(1) {
                let attempts = [Spending::Usual, Spending::Least].into_iter();
                let mut outcomes = attempts.map(|spending| self.store(state, value, &[], spending));
                outcomes.find(|outcome| !is_refusal(outcome)).transpose()?;
            }
            if self.pool.stats().live_bytes >= before {
                return Ok(());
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
        let State { snapshot, plans, overgrown, stored, .. } = state;
        wanted.chunks(2 * MOST_PENDING).try_for_each(|batch| {
            snapshot.clearing(|snapshot| {
                for (node, demand) in batch.iter().filter(|(node, _)| node.is_pending()) {
                    if snapshot.add(node, *demand)? > LONGEST_RECIPE {
                        overgrown.push(Arc::downgrade(node));
                    }
                }
                let device = self.pool.device()?;
                let prepare = |room| {
                    let (nodes, arrangement) = snapshot.flatten();
                    (Prepared::new(plan::plan(&nodes, &device.backend.target(room))), arrangement)
                };
                let (prepared, arrangement) = match spending {
                    Spending::Usual => {
                        plans.get_or_insert_ref(&snapshot.key, || prepare(self.pool.limit / 2))
                    }
                    Spending::Least => &prepare(0),
                };
                self.execute(&device, prepared, Values(snapshot, arrangement), stored)
            })
        })
    }
}

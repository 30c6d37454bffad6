//! Picks the points at which a script's recorded work is flushed, so that a loop yields the same
//! graph again and again.

use rustc_hash::FxHashMap;

/// Work is flushed after this many operations, and that call site is remembered.
pub const MOST_PENDING: usize = 256;

/// At a remembered site, this many are enough.
const ENOUGH_PENDING: usize = 128;

/// A site whose flushes have compiled this often is in a loop that branches. It then flushes on
/// every visit, which leaves few different graphs.
const MOST_COMPILING_FLUSHES: u32 = 8;

/// The place in a script of a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Site {
    pub line: u32,
    pub column: u32,
}

#[derive(Default)]
pub struct Pace {
    /// How many flushes at each remembered site have compiled.
    sites: FxHashMap<Site, u32>,
    is_any_restless: bool,
}

impl Pace {
    pub fn is_due(&self, site: Site, pending: usize) -> bool {
        if pending < ENOUGH_PENDING && !self.is_any_restless {
            return false;
        }
        match self.sites.get(&site) {
            Some(&compiled) => pending >= ENOUGH_PENDING || compiled >= MOST_COMPILING_FLUSHES,
            None => pending >= MOST_PENDING,
        }
    }

    pub fn flushed(&mut self, site: Site, compiled: bool) {
        let count = self.sites.entry(site).or_default();
        *count = count.saturating_add(compiled.into());
        self.is_any_restless |= *count >= MOST_COMPILING_FLUSHES;
    }
}

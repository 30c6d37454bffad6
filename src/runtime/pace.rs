//! Picks the points at which a script's recorded work is flushed, so that a loop yields the same
//! graph again and again, made of whole iterations.
//!
//! Shortly before a loop's first flush, its calls are watched. The one before which the fewest
//! pending values are live is remembered: there, only the loop's state has to be stored.

use rustc_hash::FxHashMap;

/// At a remembered site, this many pending operations are enough for a flush. The last third of
/// them are watched, to choose the site.
const ENOUGH_PENDING: usize = 384;

/// The same for a loop's first flush, if its work is heavy: a GPU then has that to do while the
/// rest is recorded.
const HEAD_START: usize = 192;

/// With this many, any site will do.
pub const MOST_PENDING: usize = 640;

/// A site whose flushes have compiled this many kernels is in a loop that branches. It then flushes
/// on every visit, which leaves few different graphs. A flush counts for two at most, as any loop's
/// first may need many.
const MOST_COMPILES: usize = 12;

/// The place in a script of a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    pub line: u32,
    pub column: u32,
}

#[derive(Default)]
pub struct Pace {
    sites: FxHashMap<Site, Record>,
    is_any_restless: bool,
    /// Whether a remembered site is likely to come before the next flush is overdue.
    is_familiar: bool,
    /// How many operations the last flush had, if it was at a remembered site.
    stride: Option<usize>,
    is_heavy: Option<bool>,
    watch: Watch,
}

/// What a remembered site's flushes have compiled, since its arrays last changed in size.
#[derive(Default)]
struct Record {
    compiles: usize,
    bytes: usize,
}

#[derive(Default)]
struct Watch {
    sites: FxHashMap<Site, Tally>,
    visits: usize,
}

#[derive(Default)]
struct Tally {
    visits: usize,
    /// A site in a function may be reached from several places, and the worst of them counts.
    most_live: usize,
}

impl Pace {
    /// With fewer pending operations than this, there is no need to ask [`Pace::is_due`].
    pub fn threshold(&self) -> usize {
        match (self.is_any_restless, self.is_familiar) {
            (true, _) => 1,
            (false, true) => self.enough(),
            (false, false) => self.watched_from().min(self.enough()),
        }
    }

    fn enough(&self) -> usize {
        if self.stride.is_none() && self.is_heavy != Some(false) {
            HEAD_START
        } else {
            ENOUGH_PENDING
        }
    }

    /// A loop that has found its pace needs no watching unless its flush is late.
    fn watched_from(&self) -> usize {
        let late = |stride: usize| stride.clamp(ENOUGH_PENDING, MOST_PENDING - ENOUGH_PENDING / 2);
        self.stride.map_or(self.enough() * 2 / 3, late)
    }

    /// Asks whether the pending work is heavy, once there is enough of it to tell.
    pub fn weigh(&mut self, pending: usize, is_heavy: impl FnOnce() -> bool) {
        if self.stride.is_none() && pending >= self.watched_from() {
            self.is_heavy.get_or_insert_with(is_heavy);
        }
    }

    /// Whether to flush before the call at `site`. `live` counts the live pending values.
    pub fn is_due(&mut self, site: Site, pending: usize, live: impl FnOnce() -> usize) -> bool {
        if !self.is_familiar && pending >= self.watched_from() {
            let (watched, enough) = (pending - self.watched_from(), self.enough() / 3);
            if self.sites.contains_key(&site) {
                self.stop_watching();
            } else if self.watch.has_come_round(site, live(), [watched, enough]) {
                self.sites.entry(self.watch.quietest().unwrap_or(site)).or_default();
                self.stop_watching();
            } else if pending >= MOST_PENDING {
                // If this is a loop at all, its body takes several flushes.
                self.sites.insert(site, Record::default());
                self.stop_watching();
            }
        }
        match self.sites.get(&site) {
            Some(Record { compiles: MOST_COMPILES.., .. }) => pending > 0,
            Some(_) => pending >= self.enough(),
            None => pending >= MOST_PENDING,
        }
    }

    fn stop_watching(&mut self) {
        self.is_familiar = true;
        self.watch.sites.clear();
        self.watch.visits = 0;
    }

    /// Notes a flush, whatever its occasion.
    pub fn restart(&mut self) {
        (self.is_familiar, self.stride, self.is_heavy) = (false, None, None);
    }

    /// Notes that the flush which was due at `site` has run. `bytes` are its largest value's.
    pub fn flushed(&mut self, site: Site, operations: usize, bytes: usize, compiles: usize) {
        let Some(record) = self.sites.get_mut(&site) else { return };
        // A function that is called on other arrays may need other kernels, with no branch.
        if record.compiles < MOST_COMPILES && record.bytes != bytes {
            *record = Record { compiles: 0, bytes };
        }
        record.compiles += compiles.min(2);
        self.stride = Some(operations);
        self.is_any_restless |= record.compiles >= MOST_COMPILES;
    }
}

impl Watch {
    /// Notes a visit, and tells whether enough of a loop has been seen to choose its site.
    fn has_come_round(
        &mut self,
        site: Site,
        live: usize,
        [operations, enough]: [usize; 2],
    ) -> bool {
        let tally = self.sites.entry(site).or_default();
        tally.visits += 1;
        tally.most_live = tally.most_live.max(live);
        self.visits += 1;
        operations.max(self.visits) >= enough && tally.visits > 1
    }

    /// The site with the fewest live values. Among equals, the first in the script of those that no
    /// branch skips.
    fn quietest(&self) -> Option<Site> {
        let fewest = self.sites.values().map(|tally| tally.most_live).min()?;
        let quiet = || self.sites.iter().filter(|(_, tally)| tally.most_live == fewest);
        let most_visits = quiet().map(|(_, tally)| tally.visits).max()?;
        quiet().filter(|(_, tally)| tally.visits + 1 >= most_visits).map(|(&site, _)| site).min()
    }
}

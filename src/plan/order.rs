//! The order in which a reduction folds its elements. It follows from the reduction and the device
//! alone, never from what is fused around it, so a sum that is computed twice has the same bits.

use super::{Target, UNIT};
use crate::kernel::WARP;
use crate::op::{DType, Reduction};

/// Up to this length a reduction may be one plain loop, which can nest anywhere.
pub const SHORT: usize = 32;

/// Up to this extent, an item computes all of a result's last axis.
pub const NARROW: usize = 4;

/// A lane folds at most this many elements in a row. Sums of such blocks are compensated.
pub const BLOCK: usize = 32;

/// The elements in a pack of a spread loop.
const WIDTH: usize = 4;

/// One item must fold the partial results, so they are kept to this many.
const MOST_PARTS: usize = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Order {
    /// The number of elements behind each result.
    pub length: usize,
    /// How many lanes share them. With 1, the fold is a serial loop.
    pub lanes: usize,
    /// How many neighbouring elements a lane takes at a time. It divides `length`.
    pub width: usize,
    /// The elements that one item folds. Below `length`, the reduction is split: one kernel
    /// stores partial results, and a second reduction folds those.
    pub chunk: usize,
}

impl Order {
    /// For a loop that is no reduction.
    pub const SERIAL: Order = Order { length: 1, lanes: 1, width: 1, chunk: 1 };

    pub fn choose(
        length: usize,
        results: usize,
        reduction: &Reduction,
        dtype: DType,
        target: &Target,
    ) -> Order {
        let stride = reduction.stride;
        let contiguous = stride <= NARROW || results <= NARROW;
        // A thread for each short row would load apart from its neighbours.
        let is_short_row = (NARROW + 1..=SHORT).contains(&length)
            && stride == 1
            && results > SHORT
            && !reduction.is_outer;
        let lanes = match contiguous {
            true if is_short_row && target.lanes_are_threads => {
                length.div_ceil(WIDTH).next_power_of_two().min(target.lanes[0])
            }
            true => lanes_for(length, target),
            false => 1,
        };
        let trip = length.div_ceil(lanes);
        // A serial loop can nest in its consumer, which is worth more than a little parallelism.
        let longest = target.least_trip * if lanes > 1 { 4 } else { 16 };
        // A thread takes a pack of columns, or a block of all pairs: more parts fill the device.
        let threads = match lanes == 1 && target.lanes_are_threads {
            true if reduction.is_outer => 4 * target.threads,
            true => 2 * target.threads,
            false => target.threads,
        };
        let mut parts = if trip > longest { threads / (results * lanes) } else { 1 };
        // Where one group may hold all the columns, each of a GPU's units needs a part.
        if lanes == 1 && parts > 1 && target.is_gpu && results <= BLOCK * target.lanes[1] {
            parts = parts.max(target.threads / UNIT);
        }
        parts = parts.min(MOST_PARTS);
        let trip = match trip.div_ceil(parts.max(1)) {
            _ if parts <= 1 => trip.next_multiple_of(WIDTH),
            share if share <= target.least_trip => target.least_trip,
            share => share.next_multiple_of(BLOCK / 2),
        };
        let width = if dtype == DType::F64 { WIDTH / 2 } else { WIDTH };
        let is_packed = lanes > 1
            && length.is_multiple_of(width)
            && target.is_filled_by(length as f64 * results as f64);
        let width = if is_packed { width } else { 1 };
        Order { length, lanes, width, chunk: (trip * lanes).min(length) }
    }

    /// The order for the partial results of a split reduction.
    pub fn unsplit(length: usize, target: &Target) -> Order {
        Order { length, lanes: lanes_for(length, target), width: 1, chunk: length }
    }

    /// Whether the lanes can keep all of the elements in their registers.
    pub fn can_be_held(&self) -> bool {
        self.lanes > 1 && self.parts() == 1 && !self.is_blocked()
    }

    pub fn parts(&self) -> usize {
        self.length.div_ceil(self.chunk)
    }

    pub fn is_blocked(&self) -> bool {
        self.chunk > BLOCK * self.lanes
    }
}

fn lanes_for(length: usize, target: &Target) -> usize {
    if length <= SHORT {
        return 1;
    }
    let [fewest, most] = target.lanes;
    let lanes = (length / target.least_trip).next_power_of_two();
    // Merging across warps is costly, so such lanes take twice as much.
    if lanes > WARP { lanes / 2 } else { lanes }.clamp(fewest, most)
}

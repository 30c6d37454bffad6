//! The order in which a reduction folds its elements. It follows from the reduction and the device
//! alone, never from what is fused around it, so a sum that is computed twice has the same bits.

use super::{Target, UNIT};
use crate::kernel::{PACK_BYTES, WARP};
use crate::op::{DType, Reduction};

/// Up to this length a reduction may be one plain loop, which can nest anywhere.
pub const SHORT: usize = 32;

/// Up to this extent, an item computes all of a result's last axes.
pub const NARROW: usize = 4;

/// The same for a large reduction, whose results along those axes then share their work.
const WIDEST: usize = 8;

/// A lane folds at most this many elements in a row. Sums of such blocks are compensated.
pub const BLOCK: usize = 32;

/// The elements in a pack of a spread loop.
const WIDTH: usize = 4;

/// The most results of a reduction that one lane accumulates side by side, and the most bytes in
/// them. A kernel has the registers for twice as many.
pub const GATHERED: [usize; 2] = [64, 320];

/// One item must fold the partial results, so they are kept to this many.
const MOST_PARTS: usize = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Order {
    /// The number of elements behind each result.
    pub length: usize,
    /// How many lanes share them. With 1, the fold is a serial loop.
    pub lanes: usize,
    /// How many neighbouring elements a lane takes at a time. Up to [`WIDTH`], it divides `length`.
    pub width: usize,
    /// The elements that one item folds. Below `length`, the reduction is split: one kernel
    /// stores partial results, and a second reduction folds those.
    pub chunk: usize,
    /// Whether each lane accumulates all of the results, as it can if those are few. A fold of all
    /// pairs then computes what it follows from once, and stores none of that.
    pub is_gathered: bool,
}

impl Order {
    /// For a loop that is no reduction.
    pub const SERIAL: Order = Order::whole(1, 1, 1);

    /// Integers fold to the same in any order, so theirs may also suit the `source`: the widest
    /// dtype that they are computed from. Several elements of a narrow one then count as one.
    pub fn choose(
        length: usize,
        results: usize,
        reduction: &Reduction,
        [dtype, source]: [DType; 2],
        target: &Target,
    ) -> Order {
        // A search carries its best value twice, and a position.
        let carries = if reduction.reducer.sought().is_some() { 3 } else { 1 };
        let are_few =
            (2..=GATHERED[0].min(GATHERED[1] / dtype.size()) / carries).contains(&results);
        if reduction.is_outer && are_few && target.is_filled_by(length as f64) {
            return Order::gathered(length, target);
        }
        let density = (PACK_BYTES / WIDTH / source.size()).min(length / (2 * SHORT));
        let streams =
            is_large(length, results, target) && is_contiguous(length, results, reduction, target);
        if density < 2 || dtype.is_float() || !streams {
            return Order::of_words(length, results, reduction, dtype, target);
        }
        let density = 1 << density.ilog2();
        let words = Order::of_words(length.div_ceil(density), results, reduction, dtype, target);
        let (width, chunk) = (WIDTH * density, (words.chunk * density).min(length));
        Order { length, width, chunk, ..words }
    }

    /// It is the same for any count of results, so such reductions share their kernel.
    fn gathered(length: usize, target: &Target) -> Order {
        let lanes = target.lanes[1];
        let parts = (target.threads / 4 / lanes).max(length.div_ceil(BLOCK * lanes));
        let trip = length.div_ceil(lanes * parts.clamp(2, MOST_PARTS)).next_multiple_of(2);
        Order { length, lanes, width: 1, chunk: trip * lanes, is_gathered: true }
    }

    fn of_words(
        length: usize,
        results: usize,
        reduction: &Reduction,
        dtype: DType,
        target: &Target,
    ) -> Order {
        let is_row = reduction.stride == 1 && !reduction.is_outer;
        // A thread for each short row would load apart from its neighbours.
        let is_short_row = is_row && (NARROW + 1..=SHORT).contains(&length) && results > SHORT;
        // More lanes can hold a long row, or leave fewer rows under way for the cache to hold.
        let is_long_row = is_row
            && length > BLOCK * target.lanes[1]
            && results > target.threads / target.most_lanes / 2;
        let lanes = match is_contiguous(length, results, reduction, target) {
            true if is_short_row && target.lanes_are_threads => {
                length.div_ceil(WIDTH).next_power_of_two().min(target.lanes[0])
            }
            true if is_long_row => {
                length.div_ceil(BLOCK).next_power_of_two().min(target.most_lanes)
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
        let is_packed =
            lanes > 1 && length.is_multiple_of(width) && is_large(length, results, target);
        let width = if is_packed { width } else { 1 };
        Order { length, lanes, width, chunk: (trip * lanes).min(length), is_gathered: false }
    }

    pub const fn whole(length: usize, lanes: usize, width: usize) -> Order {
        Order { length, lanes, width, chunk: length, is_gathered: false }
    }

    /// The order for the partial results of a split reduction.
    pub fn unsplit(length: usize, target: &Target) -> Order {
        Order::whole(length, lanes_for(length, target), 1)
    }

    /// Whether the lanes can keep all of the elements in their registers.
    pub fn can_be_held(&self) -> bool {
        self.lanes > 1 && self.parts() == 1 && !self.is_blocked()
    }

    pub fn parts(&self) -> usize {
        self.length.div_ceil(self.chunk)
    }

    pub fn is_blocked(&self) -> bool {
        self.chunk > self.block() * self.lanes
    }

    /// The most elements that a lane folds in a row.
    pub fn block(&self) -> usize {
        BLOCK * density(self.width)
    }
}

/// How many elements count as one, in packs of this width.
pub fn density(width: usize) -> usize {
    width.div_ceil(WIDTH)
}

fn is_large(length: usize, results: usize, target: &Target) -> bool {
    target.is_filled_by(length as f64 * results as f64)
}

/// Whether lanes that share a result would load neighbours.
fn is_contiguous(length: usize, results: usize, reduction: &Reduction, target: &Target) -> bool {
    let lanes = if is_large(length, results, target) { lanes_for(length, target) } else { 1 };
    reduction.stride <= side_by_side(lanes) || results <= NARROW
}

/// The most results that an item with so many lanes computes side by side, with no loop over them.
pub fn side_by_side(lanes: usize) -> usize {
    lanes.clamp(NARROW, WIDEST)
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

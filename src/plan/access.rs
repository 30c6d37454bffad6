//! A kernel's loads and stores. A thread moves neighbouring elements as one pack.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Node;
use super::address::{Addresser, Place, SHARED};
use super::index::common_grain;
use super::unroll::Rooms;
use crate::kernel::{BufferUse, IndexOp, PACK_BYTES, Scope, Store};
use crate::op::{DType, Value};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Load {
    pub slot: usize,
    pub place: Place,
    /// The place may be out of range, in which case the value is not used.
    pub guarded: bool,
    /// Whether the kernel may rest on the alignment of the place's offset.
    pub is_settled: bool,
}

pub struct Put {
    pub place: Place,
    pub value: Value,
    pub rooms: Rooms,
}

/// The buffers that a kernel reads.
#[derive(Default)]
pub struct Reader {
    /// Their slots, in order.
    pub inputs: Vec<usize>,
    buffers: FxHashMap<usize, usize>,
    expected: FxHashSet<Load>,
}

/// The bytes in a register.
const WORD: usize = 4;

/// The most elements around a place, up to `widest`, that could be a pack and that `exist`.
fn width(place: &Place, widest: usize, exist: impl Fn(i64, i64) -> bool) -> i64 {
    let mut widths = (1..=widest.ilog2()).rev().map(|bits| 1 << bits);
    widths.find(|&width| exist(place.step - place.step.rem_euclid(width), width)).unwrap_or(1)
}

impl Reader {
    /// Only loads that were expected are packed.
    pub fn expect(&mut self, load: &Load) {
        self.expected.insert(load.clone());
    }

    pub fn load(&mut self, code: &mut Addresser, node: &Node, load: &Load) -> Value {
        let buffer = *self.buffers.entry(load.slot).or_insert_with(|| {
            self.inputs.push(load.slot);
            code.builder.buffer(BufferUse { dtype: node.dtype, written: false })
        });

        let at = |step| Load { place: Place { step, ..load.place.clone() }, ..*load };
        let exist =
            |first, width| (first..first + width).all(|step| self.expected.contains(&at(step)));
        let (size, readable, base) = (node.dtype.size(), node.readable(), &load.place.base);
        let run = width(&load.place, common_grain(PACK_BYTES / size, readable), exist) as usize;
        let offset = base.offset.unsigned_abs() as usize;
        let aligned = if load.is_settled { common_grain(base.alignment(run), offset) } else { 1 };
        // A pack that is not aligned takes two loads and some shifts. Whole words come sooner apart.
        let straddles = run > 2 * aligned && size < WORD && run * size >= WORD;
        let width = if straddles { run } else { aligned } as i64;

        let within = load.place.step.rem_euclid(width);
        let first = load.place.step - within;
        let clamped = |code: &mut Addresser, index| {
            let last = code.owned(load.slot, readable as i64 - width);
            code.builder.index(IndexOp::Clamp, index, last)
        };
        let pack = if straddles {
            // Neighbouring packs share the loads between them.
            let (base, mask) =
                (code.position(&at(0).place, load.slot), code.builder.fixed_index(-width));
            let floor = code.builder.index(IndexOp::And, base, mask);
            let packs = [first, first + width].map(|step| {
                let step = code.builder.fixed_index(step);
                let index = code.builder.index(IndexOp::Add, floor, step);
                let index = clamped(code, index);
                code.builder.load(buffer, index, None, width as u8)
            });
            code.builder.straddle(packs, base)
        } else {
            let index = code.position(&at(first).place, load.slot);
            let (index, length) = match (load.guarded, width) {
                (false, _) => (index, None),
                (true, 1) => (index, Some(code.owned(load.slot, node.size() as i64))),
                (true, _) => (clamped(code, index), None),
            };
            code.builder.load(buffer, index, length, width as u8)
        };
        code.builder.element(pack, within as u8)
    }
}

/// Where and how a thread stores some elements.
pub struct Writer {
    pub buffer: usize,
    pub slot: usize,
    pub dtype: DType,
    pub scope: Scope,
    pub spread: bool,
    pub may_pack: bool,
}

impl Writer {
    /// Elements that are to share a pack must come in a row.
    pub fn store(&self, code: &mut Addresser, mut puts: &[Put]) {
        while let Some(first) = puts.first() {
            let widest = first.place.base.alignment(PACK_BYTES / self.dtype.size());
            let width = width(&first.place, widest, |start, width| {
                self.may_pack
                    && start == first.place.step
                    && first.place.base.offset % width == 0
                    && puts.get(..width as usize).is_some_and(is_run)
            });
            let run;
            (run, puts) = puts.split_at(width as usize);
            self.store_run(code, run);
        }
    }

    fn store_run(&self, code: &mut Addresser, run: &[Put]) {
        let (first, last) = (&run[0], &run[run.len() - 1]);
        let (common, shrinking): (Vec<_>, Vec<_>) =
            first.rooms.iter().partition(|room| last.rooms.contains(room));
        let condition = code.all_positive(common);
        let count = shrinking.first().map(|room| code.position(room, SHARED));
        let index = code.position(&first.place, self.slot);
        let value = code.builder.pack(&run.iter().map(|put| put.value).collect::<Vec<_>>());
        let Writer { buffer, spread, .. } = *self;
        code.builder.store(self.scope, Store { buffer, index, value, spread, condition, count });
    }
}

/// Whether elements are neighbours with the same rooms, but for one that shrinks by each.
fn is_run(puts: &[Put]) -> bool {
    let moved = |place: &Place, by: i64| Place { step: place.step + by, ..place.clone() };
    let first = &puts[0];
    let shrinking = (0..first.rooms.len()).find(|&at| puts[1].rooms[at] != first.rooms[at]);
    puts.iter().zip(0..).all(|(put, by)| {
        let expected = |at| moved(&first.rooms[at], if Some(at) == shrinking { -by } else { 0 });
        put.place == moved(&first.place, by)
            && put.rooms.iter().enumerate().all(|(at, room)| *room == expected(at))
    })
}

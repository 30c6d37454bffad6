//! Turns symbolic positions into instructions. Every size, stride and offset becomes a parameter,
//! so that other sizes run the same kernel.

use rustc_hash::FxHashMap;

use super::Parameter;
use super::index::{Affine, Atom, Space};
use super::order::NARROW;
use crate::kernel::{Builder, IndexOp, Kernel, Type, reciprocal};
use crate::op::{DType, Value};

/// A position, as a part that a thread's elements share and a step that is baked into the kernel.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Place {
    /// It has no [`Atom::Fixed`].
    pub base: Affine,
    pub step: i64,
}

impl Place {
    pub fn new(space: &Space, affine: &Affine) -> Place {
        let mut place = Place { base: affine.clone(), step: 0 };
        place.base.terms.retain(|&mut (atom, factor)| {
            let Atom::Fixed(step) = space.atom(atom) else { return true };
            place.step += step * factor;
            false
        });
        place
    }

    fn affine(&self, space: &mut Space) -> Affine {
        let mut sum = space.fixed(self.step);
        sum.add(&self.base, 1);
        sum
    }

    /// Adds `other * factor`. Only a small factor is baked into the step.
    pub fn add(&mut self, other: &Place, factor: i64) {
        self.base.add(&other.base, factor);
        let is_small = factor.unsigned_abs() <= NARROW as u64;
        let sum = if is_small { &mut self.step } else { &mut self.base.offset };
        *sum = sum.wrapping_add(other.step.wrapping_mul(factor));
    }

    /// The distance from here up to `end`.
    pub fn room(&self, end: usize) -> Place {
        Place { base: self.base.times(-1).shifted(end as i64), step: -self.step }
    }

    /// Takes out the greatest power of two, up to `most`, that divides the base and `extent`.
    /// Gives that, the place counted in it, and the rest of the step.
    fn coarse(&self, extent: i64, most: usize) -> (i64, Place, i64) {
        let bits = self.base.alignment(most) as i64 | self.base.offset | extent;
        let grain = 1 << bits.trailing_zeros();
        let mut base = self.base.clone();
        base.offset /= grain;
        base.terms.iter_mut().for_each(|term| term.1 /= grain);
        (grain, Place { base, step: self.step.div_euclid(grain) }, self.step.rem_euclid(grain))
    }

    fn refined(self, grain: i64, rest: i64) -> Place {
        Place { base: self.base.times(grain), step: self.step * grain + rest }
    }

    /// The quotient and the remainder. Elements within one aligned run of up to `grain` share them.
    pub fn divide(&self, space: &mut Space, divisor: i64, grain: usize) -> (Place, Place) {
        let (grain, coarse, rest) = self.coarse(divisor, grain);
        let dividend = coarse.affine(space);
        let (quotient, remainder) = space.divide(&dividend, (divisor / grain) as usize);
        (Place::new(space, &quotient), Place::new(space, &remainder).refined(grain, rest))
    }

    /// `(self + shift) % extent`. With a `grain` above 1, this bakes in part of the shift.
    pub fn rotate(&self, space: &mut Space, shift: i64, extent: i64, grain: usize) -> Place {
        let (grain, coarse, rest) = self.coarse(extent, grain);
        let (position, extent, shift) = (coarse.affine(space), extent / grain, rest + shift);
        let rotated = space.rotate(&position, (shift / grain % extent) as usize, extent as usize);
        Place::new(space, &rotated).refined(grain, shift % grain)
    }
}

/// A kernel under construction, with the values of its parameters.
pub struct Addresser {
    pub builder: Builder,
    pub space: Space,
    /// The counter of each loop that has been opened.
    pub counters: FxHashMap<usize, Value>,
    parameters: Vec<Parameter>,
    /// The greatest magnitude of any index.
    largest: u64,
    /// Each atom times a factor.
    terms: FxHashMap<(usize, i64), Value>,
    /// Offsets are shared only within one owner. Were unrelated ones shared whenever they happen to
    /// be equal, a loop would keep meeting new kernels.
    offsets: FxHashMap<(usize, i64), Value>,
}

/// The owner of offsets that belong to no node.
pub const SHARED: usize = usize::MAX;

impl Addresser {
    pub fn new(space: Space) -> Self {
        Addresser {
            builder: Builder::new(),
            space,
            counters: FxHashMap::default(),
            parameters: Vec::new(),
            largest: 0,
            terms: FxHashMap::default(),
            offsets: FxHashMap::default(),
        }
    }

    pub fn finish(mut self, items: usize, lanes: usize) -> (Kernel, Vec<Parameter>) {
        self.reaches(items.saturating_mul(lanes));
        // The margin is for counters that step past their end.
        let wide = self.largest > (i32::MAX as u64) - (1 << 16);
        (self.builder.finish(lanes, wide), self.parameters)
    }

    /// Notes that an index can be this large.
    pub fn reaches(&mut self, magnitude: usize) {
        self.largest = self.largest.max(magnitude as u64);
    }

    pub fn parameter(&mut self, of: Type, value: Parameter) -> Value {
        self.parameters.push(value);
        self.builder.parameter(of)
    }

    /// A size, a stride or an offset.
    pub fn known(&mut self, number: i64) -> Value {
        self.reaches(number.unsigned_abs() as usize);
        self.parameter(Type::Index, Parameter::Known(number as u64))
    }

    /// A number that the sites of one node share.
    pub fn owned(&mut self, owner: usize, number: i64) -> Value {
        if let Some(&value) = self.offsets.get(&(owner, number)) {
            return value;
        }
        let value = self.known(number);
        self.offsets.insert((owner, number), value);
        value
    }

    /// Adds the terms from the outermost loop inward, so that partial sums are hoisted, and last
    /// the step, which then folds into a load.
    pub fn position(&mut self, Place { base, step }: &Place, owner: usize) -> Value {
        self.reaches(self.space.magnitude(base).saturating_add(step.unsigned_abs()) as usize);
        let mut terms = base.terms.clone();
        terms.sort_unstable_by_key(|&(atom, _)| (self.space.level_of(atom), atom));
        let mut addends: Vec<_> = terms.iter().map(|term| self.term(term.0, term.1)).collect();
        if base.offset != 0 || addends.is_empty() {
            addends.push(self.owned(owner, base.offset));
        }
        addends.extend((*step != 0).then(|| self.builder.fixed_index(*step)));
        let add = |sum, &addend| self.builder.index(IndexOp::Add, sum, addend);
        addends[1..].iter().fold(addends[0], add)
    }

    /// Whether all of some places are above 0; or `None` if there are none.
    pub fn all_positive<'a>(
        &mut self,
        rooms: impl IntoIterator<Item = &'a Place>,
    ) -> Option<Value> {
        let mut all = None;
        for room in rooms {
            let (zero, room) = (self.builder.fixed_index(0), self.position(room, SHARED));
            let test = self.builder.index(IndexOp::Less, zero, room);
            all = Some(all.map_or(test, |all| self.builder.both(all, test)));
        }
        all
    }

    /// Whether a place is in `[low, high)`.
    pub fn lies_in(&mut self, place: &Place, [low, high]: [i64; 2], owner: usize) -> Value {
        let (at, [low, count]) = (
            self.position(place, owner),
            [low, (high - low).max(0)].map(|bound| self.owned(owner, bound)),
        );
        self.reaches(self.space.magnitude(&place.base.shifted(-high)) as usize);
        let within = self.builder.index(IndexOp::Subtract, at, low);
        self.builder.index(IndexOp::Within, within, count)
    }

    fn term(&mut self, atom: usize, factor: i64) -> Value {
        if let Some(&value) = self.terms.get(&(atom, factor)) {
            return value;
        }
        let value = if factor == 1 {
            self.atom(atom)
        } else {
            let (atom, factor) = (self.term(atom, 1), self.known(factor));
            self.builder.index(IndexOp::Multiply, atom, factor)
        };
        self.terms.insert((atom, factor), value);
        value
    }

    fn atom(&mut self, atom: usize) -> Value {
        let (op, a, b) = match self.space.atom(atom).clone() {
            Atom::Item => return Builder::ITEM,
            Atom::Lane => return self.builder.lane(),
            Atom::Counter(number) => return self.counters[&number],
            Atom::Fixed(step) => return self.builder.fixed_index(step),
            Atom::Quotient(dividend, divisor) if self.splits_lanes(&dividend, divisor) => {
                (IndexOp::Divide, self.sum(&dividend), self.builder.fixed_index(divisor))
            }
            Atom::Quotient(dividend, divisor) => {
                let position = self.sum(&dividend);
                if self.space.bounds(&dividend)[1].max(divisor) <= u32::MAX.into() {
                    let by = Parameter::Known(reciprocal(divisor as u64));
                    let by = self.parameter(Type::Data(DType::U64), by);
                    (IndexOp::DivideByReciprocal, position, by)
                } else {
                    (IndexOp::Divide, position, self.known(divisor))
                }
            }
            Atom::Remainder(dividend, divisor) => {
                (IndexOp::Subtract, self.sum(&dividend), self.term(atom - 1, divisor))
            }
            Atom::Least(position, most) => (IndexOp::Min, self.sum(&position), self.known(most)),
            Atom::Rotated { position, shift, extent } => {
                (IndexOp::Wrap, self.sum(&position.shifted(shift)), self.known(extent))
            }
        };
        self.builder.index(op, a, b)
    }

    /// Such a division is a shift, and the same at every size.
    fn splits_lanes(&self, dividend: &Affine, divisor: i64) -> bool {
        let reach = self.space.reach(std::slice::from_ref(dividend));
        !reach.has_item && reach.level.is_none() && divisor.count_ones() == 1
    }

    fn sum(&mut self, affine: &Affine) -> Value {
        self.position(&Place::new(&self.space, affine), SHARED)
    }
}

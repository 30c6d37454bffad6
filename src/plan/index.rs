//! Index arithmetic for one kernel, done symbolically so that it cancels: an index that is split
//! into axes and joined again, as in any contiguous access, costs no division.

use smallvec::{SmallVec, smallvec};

use super::order::Order;

/// A sum of multiples of atoms, plus an offset.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Affine {
    pub offset: i64,
    /// Sorted, with no zero factor.
    pub terms: SmallVec<[(usize, i64); 2]>,
}

/// A position along each axis.
pub type Index = SmallVec<[Affine; 3]>;

/// A loop of the kernel, or `None` for the item's own level. It is greater than those around it.
pub type Level = Option<usize>;

#[derive(Clone, Debug, PartialEq)]
pub enum Atom {
    /// The kernel's item.
    Item,
    /// The thread's place among the lanes of its item.
    Lane,
    /// The counter of a loop.
    Counter(usize),
    /// One iteration of an unrolled loop.
    Fixed(i64),
    /// Of a negative number, 0.
    Quotient(Affine, i64),
    Remainder(Affine, i64),
    Least(Affine, i64),
    /// `(position + shift) % extent`.
    Rotated {
        position: Affine,
        shift: i64,
        extent: i64,
    },
}

struct Facts {
    atom: Atom,
    bounds: [i64; 2],
    reach: Reach,
}

/// What an index varies with.
#[derive(Clone, Copy, Default)]
pub struct Reach {
    /// The innermost loop.
    pub level: Level,
    /// A loop that is spread over the lanes.
    pub spread: Level,
    pub has_item: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Loop {
    pub around: Level,
    pub order: Order,
}

/// The atoms and loops of one kernel.
#[derive(Default)]
pub struct Space {
    atoms: Vec<Facts>,
    pub loops: Vec<Loop>,
}

/// The greatest power of two that divides both.
pub fn common_grain(a: usize, b: usize) -> usize {
    1 << (a | b).trailing_zeros()
}

impl Affine {
    pub fn constant(offset: usize) -> Affine {
        Affine { offset: offset as i64, terms: SmallVec::new() }
    }

    pub fn shifted(&self, by: i64) -> Affine {
        Affine { offset: self.offset + by, terms: self.terms.clone() }
    }

    pub fn times(&self, factor: i64) -> Affine {
        let mut product = Affine::default();
        product.add(self, factor);
        product
    }

    /// The greatest power of two, up to `most`, that divides every factor.
    pub fn alignment(&self, most: usize) -> usize {
        1 << self.terms.iter().fold(most as i64, |bits, term| bits | term.1).trailing_zeros()
    }

    /// Adds `other * factor`.
    pub fn add(&mut self, other: &Affine, factor: i64) {
        self.offset = self.offset.wrapping_add(other.offset.wrapping_mul(factor));
        for &(atom, by) in &other.terms {
            let by = by.wrapping_mul(factor);
            match self.terms.binary_search_by_key(&atom, |term| term.0) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(by),
                Err(at) => self.terms.insert(at, (atom, by)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
    }
}

impl Space {
    /// A space with no atoms yet.
    pub fn over(loops: &[Loop]) -> Space {
        Space { atoms: Vec::new(), loops: loops.into() }
    }

    pub fn atom(&self, atom: usize) -> &Atom {
        &self.atoms[atom].atom
    }

    pub fn level_of(&self, atom: usize) -> Level {
        self.atoms[atom].reach.level
    }

    /// An item, a lane or a counter, which runs from 0 up to `extent`.
    pub fn variable(&mut self, atom: Atom, extent: usize) -> Affine {
        let reach = match atom {
            Atom::Counter(number) => {
                let spread = Some(number).filter(|_| self.loops[number].order.lanes > 1);
                Reach { level: Some(number), spread, has_item: false }
            }
            _ if extent == 1 => return Affine::default(),
            _ => Reach { has_item: atom == Atom::Item, ..Reach::default() },
        };
        self.intern(atom, [0, extent as i64 - 1], reach)
    }

    pub fn fixed(&mut self, iteration: i64) -> Affine {
        if iteration == 0 {
            return Affine::default();
        }
        self.intern(Atom::Fixed(iteration), [iteration; 2], Reach::default())
    }

    /// A loop that is inside no other, and shares its counter with none.
    pub fn add_loop(&mut self, order: Order) -> usize {
        self.loops.push(Loop { around: None, order });
        self.loops.len() - 1
    }

    /// Loops with the same range and surroundings share a counter, so their bodies share values.
    pub fn counter(&mut self, around: Level, order: Order) -> (usize, Affine) {
        let wanted = Loop { around, order };
        let number = self.loops.iter().position(|known| *known == wanted).unwrap_or_else(|| {
            self.loops.push(wanted);
            self.loops.len() - 1
        });
        (number, self.variable(Atom::Counter(number), order.length))
    }

    pub fn reach(&self, index: &[Affine]) -> Reach {
        let terms = index.iter().flat_map(|position| &position.terms);
        terms.map(|term| self.atoms[term.0].reach).fold(Reach::default(), |a, b| Reach {
            level: a.level.max(b.level),
            spread: a.spread.max(b.spread),
            has_item: a.has_item || b.has_item,
        })
    }

    /// The innermost loop that an index depends on.
    pub fn level(&self, index: &[Affine]) -> Level {
        self.reach(index).level
    }

    pub fn bounds(&self, affine: &Affine) -> [i64; 2] {
        affine.terms.iter().fold([affine.offset; 2], |[low, high], &(atom, factor)| {
            let [a, b] = self.atoms[atom].bounds.map(|bound| bound.saturating_mul(factor));
            [low.saturating_add(a.min(b)), high.saturating_add(a.max(b))]
        })
    }

    /// The value of a position that has only one.
    pub fn only(&self, affine: &Affine) -> Option<i64> {
        let is_fixed = |term: &(usize, i64)| matches!(self.atom(term.0), Atom::Fixed(_));
        affine.terms.iter().all(is_fixed).then(|| self.bounds(affine)[0])
    }

    /// A bound on the magnitude of any partial sum of the terms.
    pub fn magnitude(&self, affine: &Affine) -> u64 {
        let largest = |&(atom, factor): &(usize, i64)| {
            let [low, high] = self.atoms[atom].bounds.map(i64::unsigned_abs);
            low.max(high).max(1).saturating_mul(factor.unsigned_abs())
        };
        affine.terms.iter().map(largest).fold(affine.offset.unsigned_abs(), u64::saturating_add)
    }

    /// The quotient and the remainder.
    pub fn divide(&mut self, dividend: &Affine, divisor: usize) -> (Affine, Affine) {
        let divisor = divisor as i64;
        if divisor == 1 {
            return (dividend.clone(), Affine::default());
        }
        let (mut quotient, mut rest) = (Affine::default(), dividend.clone());
        rest.terms.retain(|term| term.1 % divisor != 0);
        if self.bounds(&rest)[0] >= 0 {
            let whole = dividend.terms.iter().filter(|term| term.1 % divisor == 0);
            quotient.terms = whole.map(|&(atom, factor)| (atom, factor / divisor)).collect();
        } else {
            rest = dividend.clone();
        }
        let [low, high] = self.bounds(&rest);
        if low >= 0 && low == high && rest.offset == 0 {
            quotient.add(&self.fixed(low / divisor), 1);
            return (quotient, self.fixed(low % divisor));
        }
        if low >= 0 && low / divisor == high / divisor {
            return (quotient.shifted(low / divisor), rest.shifted(low % divisor - low));
        }
        let reach = self.reach(std::slice::from_ref(&rest));
        let bounds = [low, high].map(|bound| bound.max(0) / divisor);
        quotient.add(&self.intern(Atom::Quotient(rest.clone(), divisor), bounds, reach), 1);
        (quotient, self.intern(Atom::Remainder(rest, divisor), [low.min(0), divisor - 1], reach))
    }

    pub fn least(&mut self, position: &Affine, most: usize) -> Affine {
        let ([low, high], most) = (self.bounds(position), most as i64);
        if high <= most {
            return position.clone();
        }
        let reach = self.reach(std::slice::from_ref(position));
        self.intern(Atom::Least(position.clone(), most), [low.min(most), most], reach)
    }

    pub fn rotate(&mut self, position: &Affine, shift: usize, extent: usize) -> Affine {
        let (mut position, mut shift, extent) = (position.clone(), shift as i64, extent as i64);
        if let (0, &[(atom, 1)]) = (position.offset, &position.terms[..])
            && let Atom::Rotated { position: inner, shift: first, extent: same } = self.atom(atom)
            && *same == extent
            && self.bounds(inner)[0] >= 0
            && self.bounds(inner)[1] < extent
        {
            (position, shift) = (inner.clone(), (first + shift) % extent);
        }
        if shift == 0 {
            return position;
        }
        let [low, high] = self.bounds(&position);
        let reach = self.reach(std::slice::from_ref(&position));
        let bounds = [low.min(0), high.max(extent - 1)];
        self.intern(Atom::Rotated { position, shift, extent }, bounds, reach)
    }

    /// The index of the element at a row-major position.
    pub fn unflatten(&mut self, position: &Affine, shape: &[usize]) -> Index {
        let mut index: Index = smallvec![Affine::default(); shape.len()];
        let Some(first) = shape.iter().position(|&extent| extent != 1) else { return index };
        let mut rest = position.clone();
        for axis in (first + 1..shape.len()).rev() {
            (rest, index[axis]) = self.divide(&rest, shape[axis]);
        }
        index[first] = rest;
        index
    }

    /// The row-major position of an index.
    pub fn flatten(&self, index: &[Affine], shape: &[usize]) -> Affine {
        let (mut position, mut stride) = (Affine::default(), 1);
        for (along, &extent) in index.iter().zip(shape).rev() {
            position.add(along, stride);
            stride *= extent as i64;
        }
        while self.rejoin(&mut position) {}
        position
    }

    /// Replaces one `x / d * d + x % d` with `x`, if there is one.
    fn rejoin(&self, sum: &mut Affine) -> bool {
        for &(remainder, factor) in sum.terms.iter().rev() {
            let Atom::Remainder(dividend, divisor) = self.atom(remainder) else { continue };
            // The two are always made together.
            let quotient = (remainder - 1, factor.wrapping_mul(*divisor));
            if sum.terms.contains(&quotient) {
                sum.terms.retain(|term| term.0 != remainder && term.0 != quotient.0);
                sum.add(dividend, factor);
                return true;
            }
        }
        false
    }

    fn intern(&mut self, atom: Atom, bounds: [i64; 2], reach: Reach) -> Affine {
        let number = self.atoms.iter().position(|known| known.atom == atom).unwrap_or_else(|| {
            self.atoms.push(Facts { atom, bounds, reach });
            self.atoms.len() - 1
        });
        Affine { offset: 0, terms: smallvec![(number, 1)] }
    }
}

//! Rewrites a kernel's indices for each of the elements that one thread has under way.
//!
//! An item becomes `4 * thread + 2`, say. Divisions are worked out again from that, so elements of
//! one pack share their quotient, and their positions differ by constants.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::address::Place;
use super::index::{Affine, Atom, Reach, Space};
use super::nest::Nest;
use super::packing::{Layout, Packing, TILE};
use super::product::Tiles;
use crate::op::Shape;

/// One of a thread's elements.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Element {
    /// Among its items, or in its turn of a spread loop.
    pub across: usize,
    /// In its turn of a serial loop.
    pub along: usize,
}

/// An element exists if each of these is above 0.
pub type Rooms = SmallVec<[Place; 2]>;

/// A rotation by at most this much is baked in, so that its loads can share packs.
const SHORT_SHIFT: i64 = 2;

pub struct Unroller<'a> {
    nest: &'a Nest,
    packing: &'a Packing,
    atoms: FxHashMap<(usize, Element), Place>,
}

impl Element {
    /// All those below a count in each direction.
    pub fn all(counts: Element) -> impl Iterator<Item = Element> {
        (0..counts.along)
            .flat_map(move |along| (0..counts.across).map(move |across| Element { across, along }))
    }

    /// Its place in that sequence. A value with a count of 1 is the same for all.
    pub fn among(self, counts: Element) -> usize {
        self.along % counts.along * counts.across + self.across % counts.across
    }
}

impl<'a> Unroller<'a> {
    pub fn new(nest: &'a Nest, packing: &'a Packing) -> Self {
        Unroller { nest, packing, atoms: FxHashMap::default() }
    }

    /// The items of the kernel as it is launched.
    pub fn items(&self) -> usize {
        self.threads().iter().product()
    }

    /// The extents of a thread's place: its matrix, then its tile and within that, or its block.
    fn threads(&self) -> Shape {
        let (items, width) = (self.nest.domain.items(), self.packing.items);
        match self.packing.layout {
            Layout::InOrder => smallvec![items.div_ceil(width)],
            Layout::Product => smallvec![self.tiles().count()],
            Layout::Transposed([rows, columns]) => {
                smallvec![
                    items / (rows * columns),
                    rows.div_ceil(TILE),
                    columns.div_ceil(TILE),
                    TILE,
                    TILE / width
                ]
            }
            Layout::Blocked([rows, columns], together) => {
                smallvec![
                    items / (rows * columns),
                    rows.div_ceil(together),
                    columns.div_ceil(width)
                ]
            }
        }
    }

    fn tiles(&self) -> &Tiles {
        &self.nest.product.as_ref().expect("the layout is a product's").0
    }

    /// How many elements a thread has of a value.
    pub fn counts(&self, reach: Reach) -> Element {
        let across = match reach.spread {
            Some(number) => self.turn(number),
            None if reach.has_item => self.packing.items * self.packing.layout.rows_of_a_thread(),
            None => 1,
        };
        let along = reach.level.filter(|_| reach.level != reach.spread);
        Element { across, along: along.map_or(1, |number| self.turn(number)) }
    }

    /// The elements in one turn of a loop.
    pub fn turn(&self, number: usize) -> usize {
        self.packing.loops[number].repeats * self.nest.space.loops[number].order.width
    }

    /// The elements for which a loop's counter counts 1.
    pub fn unit(&self, number: usize) -> usize {
        let order = self.nest.space.loops[number].order;
        if order.lanes > 1 { order.width } else { self.turn(number) }
    }

    /// What says whether an element exists. It is empty if all do.
    pub fn rooms(&self, space: &mut Space, reach: Reach, element: Element) -> Rooms {
        let mut rooms = if reach.has_item { self.item(space, element).1 } else { smallvec![] };
        for number in [reach.spread, reach.level.filter(|_| reach.level != reach.spread)] {
            rooms.extend(number.and_then(|number| self.counter(space, number, element).1));
        }
        rooms
    }

    fn item(&self, space: &mut Space, element: Element) -> (Place, Rooms) {
        let (thread, width) = (space.variable(Atom::Item, self.items()), self.packing.items);
        let (at, step) =
            (space.unflatten(&thread, &self.threads()), (element.across % width) as i64);
        let joined = |row: &Place, mut place: Place, [rows, columns]: [usize; 2]| {
            place.base.add(&row.base.shifted(row.step), columns as i64);
            place.base.add(&at[0], (rows * columns) as i64);
            place
        };
        match self.packing.layout {
            Layout::Product => self.tiles().place(space, element.across),
            Layout::InOrder => {
                let (place, items) =
                    (Place { base: at[0].times(width as i64), step }, self.nest.domain.items());
                // A map is the same kernel whatever is left over.
                let is_whole =
                    width == 1 || (items % width == 0 && !self.nest.space.loops.is_empty());
                let rooms = (!is_whole).then(|| place.room(items)).into_iter().collect();
                (place, rooms)
            }
            Layout::Transposed(sides @ [rows, columns]) => {
                // Where packs would not be aligned, neighbouring threads store neighbours instead.
                let [apart, spacing] =
                    if columns % width == 0 { [width, 1] } else { [1, TILE / width] };
                let mut row = Place { base: start(space, &at[1], TILE, rows), step: 0 };
                let base = start(space, &at[2], TILE / apart, columns / apart).times(apart as i64);
                let mut column = Place { base, step: step * spacing as i64 };
                row.base.add(&at[3], 1);
                column.base.add(&at[4], apart as i64);
                let short = [&row, &column].into_iter().zip(sides).filter(|side| side.1 < TILE);
                let rooms = short.map(|(place, extent)| place.room(extent)).collect();
                (joined(&row, column, sides), rooms)
            }
            Layout::Blocked(sides @ [rows, columns], together) => {
                let down = (element.across / width) as i64;
                let row = Place { base: start(space, &at[1], together, rows), step: down };
                let column = Place { base: start(space, &at[2], width, columns), step };
                (joined(&row, column, sides), smallvec![])
            }
        }
    }

    /// An element's position in a loop, and its room if that can run out.
    pub fn counter(
        &self,
        space: &mut Space,
        number: usize,
        element: Element,
    ) -> (Place, Option<Place>) {
        let (order, turn) = (self.nest.space.loops[number].order, self.packing.loops[number]);
        let (unit, span) = (self.unit(number), self.turn(number) * order.lanes);
        let is_in_step = self.nest.is_along_rows(Some(number));
        let variable = match turn.is_held {
            true => space.variable(Atom::Lane, order.lanes),
            false => {
                let end = if is_in_step { order.parts() * order.chunk } else { order.length };
                space.variable(Atom::Counter(number), end.div_ceil(unit))
            }
        };
        let (first, within) = match order.lanes {
            1 => (element.along % unit, 0),
            lanes => (element.across / unit % turn.repeats * unit * lanes, element.across % unit),
        };
        let first = Place { base: variable.times(unit as i64), step: first as i64 };
        let place = Place { step: first.step + within as i64, ..first.clone() };
        if !order.length.is_multiple_of(order.width) {
            let room = place.room(order.length);
            return (place, Some(room));
        }
        let is_whole = match is_in_step {
            true => order.length % order.chunk == 0,
            false => order.length % span == 0 || (turn.repeats == 1 && !turn.is_held),
        };
        (place, (!is_whole).then(|| first.room(order.length)))
    }

    pub fn place(&mut self, space: &mut Space, affine: &Affine, element: Element) -> Place {
        let mut sum = Place { base: Affine::default().shifted(affine.offset), step: 0 };
        for &(atom, factor) in &affine.terms {
            sum.add(&self.atom(space, atom, element), factor);
        }
        sum
    }

    fn atom(&mut self, space: &mut Space, atom: usize, element: Element) -> Place {
        if let Some(known) = self.atoms.get(&(atom, element)) {
            return known.clone();
        }
        let nest = self.nest;
        let place = match nest.space.atom(atom) {
            Atom::Item | Atom::Lane => self.item(space, element).0,
            Atom::Least(..) => unreachable!("only a thread's place has one"),
            Atom::Counter(number) => self.counter(space, *number, element).0,
            Atom::Fixed(step) => Place { base: Affine::default(), step: *step },
            Atom::Quotient(dividend, by) => self.divide(space, dividend, *by, element).0,
            Atom::Remainder(dividend, by) => self.divide(space, dividend, *by, element).1,
            &Atom::Rotated { ref position, shift, extent } => {
                let is_short = shift.min(extent - shift) <= SHORT_SHIFT;
                let grain = self.grain(is_short && position.offset == 0);
                self.place(space, position, element).rotate(space, shift, extent, grain)
            }
        };
        self.atoms.insert((atom, element), place.clone());
        place
    }

    fn divide(
        &mut self,
        space: &mut Space,
        x: &Affine,
        by: i64,
        element: Element,
    ) -> (Place, Place) {
        self.place(space, x, element).divide(space, by, self.grain(x.offset == 0))
    }

    /// The alignment worth looking for. That of a slice's start is not, or a loop over slices
    /// would keep meeting new kernels.
    fn grain(&self, is_settled: bool) -> usize {
        if is_settled && self.packing.is_large { crate::kernel::PACK_BYTES } else { 1 }
    }
}

/// Where one of the pieces of an axis starts. The last is moved back until it fits, so that all
/// elements exist. Those that two pieces share are stored twice, with the same bits.
fn start(space: &mut Space, piece: &Affine, length: usize, extent: usize) -> Affine {
    space.least(&piece.times(length as i64), extent.saturating_sub(length))
}

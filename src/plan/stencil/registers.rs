//! How a thread holds its patch of cells: one in each register, or two as [`pairs`]. A register
//! goes by the number of its first cell.

use smallvec::{SmallVec, smallvec};

use super::body::{Body, Offsets};
use super::pairs::{self, Paired};
use super::tiling::Tiling;
use crate::kernel::{Builder, Type, WARP};
use crate::op::{DType, Elementwise, Emit, Scalar, Value, cast, shape};
use crate::plan::Parameter;
use crate::plan::address::Addresser;

pub struct Registers<'a> {
    tiling: &'a Tiling,
    /// The cells in a register, and the registers in a row. A pair's cells are that far apart.
    density: usize,
    run: usize,
    /// For pairs, a 1 and a -1 that the compiler cannot see.
    units: Option<[Value; 2]>,
}

/// A register of this thread or of another.
pub struct Source {
    pub cell: usize,
    pub distance: i32,
    pub is_near: bool,
}

impl<'a> Registers<'a> {
    pub fn new(body: &Body, tiling: &'a Tiling, code: &mut Addresser) -> Self {
        let unit = |bits| code.parameter(Type::Data(DType::U32), Parameter::Known(bits));
        let units = body.is_paired.then(|| [1, u32::MAX.into()].map(unit));
        let density = body.density();
        Registers { tiling, density, run: tiling.patch[body.grid.len() - 1] / density, units }
    }

    pub fn cells(&self) -> impl Iterator<Item = usize> {
        let all = 0..shape::size(&self.tiling.patch);
        all.filter(|cell| (cell / self.run).is_multiple_of(self.density))
    }

    /// The cells in a register.
    pub fn sharing(&self, cell: usize) -> impl Iterator<Item = usize> {
        (cell..).step_by(self.run).take(self.density)
    }

    /// A register, from the values of its cells.
    pub fn join(&self, builder: &mut Builder, cells: &[Value]) -> Value {
        cells.try_into().map_or(cells[0], |pair| pairs::join(builder, pair))
    }

    /// The cells of the patch, from all of its registers.
    pub fn split(&self, builder: &mut Builder, registers: &[Value], dtype: DType) -> Vec<Value> {
        if self.units.is_none() {
            return registers.into();
        }
        let pairs: Vec<_> =
            registers.iter().map(|&pair| pairs::split(builder, pair, dtype)).collect();
        let halves = pairs.chunks(self.run).flat_map(|row| [(row, 0), (row, 1)]);
        halves.flat_map(|(row, half)| row.iter().map(move |pair| pair[half])).collect()
    }

    /// Where the cells are that lie `shift` further on in the plane than a register's.
    pub fn sources(&self, cell: usize, shift: &Offsets) -> SmallVec<[Source; 2]> {
        let index = shape::unravel(cell, &self.tiling.patch);
        let wanted: Offsets = index.iter().zip(shift).map(|(&at, by)| at as i64 + by).collect();
        let (last, run) = (wanted.len() - 1, self.run as i64);
        if wanted[last].div_euclid(run) % self.density as i64 == 0 {
            return smallvec![self.source(&wanted)];
        }
        let half = |by| self.source(&[&wanted[..last], &[wanted[last] + by]].concat());
        smallvec![half(-run), half(run)]
    }

    fn source(&self, index: &[i64]) -> Source {
        let Tiling { patch, threads, .. } = self.tiling;
        let (mut cell, mut distance, mut is_near) = (0, 0, threads[threads.len() - 1] <= WARP);
        for axis in 1..patch.len() {
            let side = patch[axis] as i64;
            // What lies outside the tile only spoils its edge.
            let apart = if threads[axis] > 1 { index[axis].div_euclid(side) } else { 0 };
            cell = cell * side + index[axis].rem_euclid(side);
            distance = distance * threads[axis] as i64 + apart;
            is_near &= apart == 0 || axis == patch.len() - 1;
        }
        Source { cell: cell as usize, distance: distance as i32, is_near }
    }

    /// A register, from its [`Registers::sources`].
    pub fn assemble(&self, builder: &mut Builder, sources: &[Value]) -> Value {
        sources.try_into().map_or(sources[0], |both| pairs::straddle(builder, both))
    }

    pub fn zero(&self, builder: &mut Builder, dtype: DType) -> Value {
        builder.constant(self.units.map_or(dtype, |_| DType::U32), Scalar::Int(0))
    }

    /// Readies a step's result for the next step.
    pub fn settle(&self, builder: &mut Builder, register: Value, dtype: DType) -> Value {
        self.units.map_or(register, |_| pairs::settle(builder, register, dtype))
    }

    pub fn apply(
        &self,
        builder: &mut Builder,
        function: Elementwise,
        inputs: Vec<(Value, DType)>,
        dtype: DType,
    ) -> Value {
        let emit = |emit: &mut dyn Emit, inputs: &[Value]| {
            let value = function.emit(emit, inputs);
            cast(emit, value, dtype)
        };
        match self.units {
            Some(units) => Paired::run(builder, units, inputs, emit),
            None => emit(builder, &inputs.iter().map(|input| input.0).collect::<Vec<_>>()),
        }
    }
}

//! Scatters, by the atomic operations of `kernels/scatter.c`.

use std::collections::hash_map::{Entry, HashMap};

use super::{Argument, Function, Gpu, handles};
use crate::backend::Memory;
use crate::error::Result;
use crate::kernel::Scatter;
use crate::op::Reducer;

pub type Kernels = HashMap<Variant, Box<dyn Function>>;

/// So many cells fit in the 16 KiB of shared memory that every device gives a group.
const NEAR_CELLS: usize = 4096;

/// The positions that each thread takes, which makes up for a group's work on its own cells.
const TRIP: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Variant {
    Clear,
    Fold { reducer: Reducer, has_values: bool, is_near: bool },
}

impl Variant {
    fn source(self, threads: usize) -> String {
        let definitions = match self {
            Variant::Clear => "#define CLEARS 1".into(),
            Variant::Fold { reducer, has_values, is_near } => {
                let fold = match reducer {
                    Reducer::Min => "ATOMIC_MIN",
                    Reducer::Max => "ATOMIC_MAX",
                    _ => "ATOMIC_ADD",
                };
                let value = if has_values { "values[at]" } else { "1" };
                let cells = if is_near { NEAR_CELLS } else { 0 };
                format!(
                    "#define FOLD {fold}\n#define VALUE(at) {value}\n#define NEAR_CELLS {cells}"
                )
            }
        };
        let text = include_str!("../../../kernels/scatter.c");
        format!("#define THREADS {threads}\n{definitions}\n{text}")
    }
}

impl Gpu {
    pub(super) fn fold_into_cells(&self, scatter: &Scatter, buffers: &[&dyn Memory]) -> Result<()> {
        let &Scatter { reducer, count, cells, has_values } = scatter;
        let threads = self.usual_group();
        let share = threads * TRIP;
        let numbers = [count as u32, cells as u32, share as u32, scatter.identity() as u32];
        let numbers = numbers.map(|number| Argument { bits: number.into(), size: 4 });
        // Values that are never read still need a buffer.
        let buffers = [buffers[0], buffers[1], buffers[buffers.len() - 1]];
        let arguments: Vec<_> = handles(&buffers).chain(numbers).collect();

        let fold = Variant::Fold { reducer, has_values, is_near: cells <= NEAR_CELLS };
        let launches = [(Variant::Clear, cells.div_ceil(threads)), (fold, count.div_ceil(share))];
        let mut kernels = self.scatters.lock();
        for (variant, groups) in launches {
            let function = match kernels.entry(variant) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(place) => {
                    place.insert(self.build(&variant.source(threads), false)?.0)
                }
            };
            function.launch(groups, threads, &arguments)?;
        }
        Ok(())
    }
}

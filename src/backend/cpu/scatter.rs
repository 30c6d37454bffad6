//! Scatters. Each thread folds its share into cells of its own, which are then merged.

use std::{iter, slice};

use rayon::prelude::*;

use crate::backend::Memory;
use crate::backend::threads::parallel;
use crate::error::Result;
use crate::kernel::Scatter;
use crate::op::Reducer;

/// The fewest positions that are worth handing to another thread.
const GRAIN: usize = 1 << 16;

pub fn run(scatter: &Scatter, buffers: &[&dyn Memory]) -> Result<()> {
    // SAFETY: the planner made these buffers for this scatter. Its inputs have been stored, and
    // nothing writes them now.
    let input = |at: usize| unsafe {
        slice::from_raw_parts(buffers[at].handle() as *const i32, scatter.count)
    };
    let (positions, values) = (input(1), scatter.has_values.then(|| input(2)));
    let cells = match scatter.reducer {
        Reducer::Min => fold(scatter, positions, values, i32::min),
        Reducer::Max => fold(scatter, positions, values, i32::max),
        _ => fold(scatter, positions, values, i32::wrapping_add),
    };
    buffers[0].upload(bytemuck::cast_slice(&cells?))
}

fn fold(
    scatter: &Scatter,
    positions: &[i32],
    values: Option<&[i32]>,
    combine: impl Fn(i32, i32) -> i32 + Copy + Send + Sync,
) -> Result<Vec<i32>> {
    let part = |start: usize, positions: &[i32]| {
        let mut cells = vec![scatter.identity(); scatter.cells];
        match values {
            Some(values) => fold_into(&mut cells, positions, &values[start..], combine),
            None => fold_into(&mut cells, positions, iter::repeat(&1), combine),
        }
        cells
    };
    // With this many positions each, the threads' cells take no more room than the positions do.
    let most_tasks = scatter.count / scatter.cells.max(GRAIN);
    if most_tasks < 2 {
        return Ok(part(0, positions));
    }
    let merge = |mut ours: Vec<i32>, theirs: Vec<i32>| {
        ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| *ours = combine(*ours, theirs));
        ours
    };
    parallel(|| {
        let share = scatter.count.div_ceil(most_tasks.min(rayon::current_num_threads()));
        let parts = positions.par_chunks(share).enumerate();
        let parts = parts.map(|(task, positions)| part(task * share, positions));
        parts.reduce_with(merge).expect("there are positions")
    })
}

fn fold_into<'a>(
    cells: &mut [i32],
    positions: &[i32],
    values: impl IntoIterator<Item = &'a i32>,
    combine: impl Fn(i32, i32) -> i32,
) {
    for (&position, &value) in positions.iter().zip(values) {
        if let Some(cell) = cells.get_mut(position as usize) {
            *cell = combine(*cell, value);
        }
    }
}

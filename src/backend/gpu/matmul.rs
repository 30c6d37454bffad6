//! Matrix products: by the maker's library, or by the kernels of `kernels/`.

use std::collections::hash_map::{Entry, HashMap};

use super::{Argument, Function, Gpu, handles};
use crate::backend::Memory;
use crate::error::Result;
use crate::kernel::Matmul;
use crate::op::DType;

pub type Kernels = HashMap<DType, Box<dyn Function>>;

/// The elements that a thread computes along each side of a tile.
const WORK: usize = 4;

impl Gpu {
    pub(super) fn product_tile(&self) -> usize {
        WORK << (self.usual_group().ilog2() / 2)
    }

    pub(super) fn multiply(&self, product: &Matmul, buffers: &[&dyn Memory]) -> Result<()> {
        if self.driver.library_matmul(product, buffers)? {
            return Ok(());
        }
        self.tiled_matmul(product, buffers)
    }

    fn tiled_matmul(&self, product: &Matmul, buffers: &[&dyn Memory]) -> Result<()> {
        let &Matmul { dtype, batch, m, k, n, parts, operands } = product;
        let (tile, side) = (self.product_tile(), self.product_tile() / WORK);
        let mut matmuls = self.matmuls.lock();
        let function = match matmuls.entry(dtype) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let text = include_str!("../../../kernels/matmul.c");
                let source = format!(
                    "typedef {dtype} real;\n#define SIDE {side}\n#define WORK {WORK}\n{text}"
                );
                place.insert(self.build(&source, dtype == DType::F64)?.0)
            }
        };
        let layouts = operands.iter().flat_map(|o| [[o.offset, o.batch_stride], o.strides()]);
        let length = k.div_ceil(parts).next_multiple_of(side);
        let numbers = [batch, m, k, n, length].into_iter().chain(layouts.flatten());
        let numbers = numbers.map(|number| Argument { bits: number as u64, size: 8 });
        let arguments: Vec<_> = handles(buffers).chain(numbers).collect();
        let tiles = parts * batch * m.div_ceil(tile) * n.div_ceil(tile);
        function.launch(tiles, side * side, &arguments)
    }
}

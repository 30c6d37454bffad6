//! Matrix products: by the maker's library, or by the kernels of `kernels/`.

use std::collections::hash_map::{Entry, HashMap};

use super::{Argument, Function, Gpu, handles};
use crate::backend::Memory;
use crate::error::Result;
use crate::kernel::Matmul;
use crate::op::DType;

pub type Kernels = HashMap<DType, Box<dyn Function>>;

impl Gpu {
    pub(super) fn multiply(&self, product: &Matmul, buffers: &[&dyn Memory]) -> Result<()> {
        if self.driver.library_matmul(product, buffers)? {
            return Ok(());
        }
        self.tiled_matmul(product, buffers)
    }

    fn tiled_matmul(&self, product: &Matmul, buffers: &[&dyn Memory]) -> Result<()> {
        /// The elements that a thread computes along each side of a tile.
        const WORK: usize = 4;

        let &Matmul { dtype, batch, m, k, n, operands } = product;
        let side = 1 << (self.usual_group().ilog2() / 2);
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
        let numbers = [m, k, n].into_iter().chain(layouts.flatten());
        let numbers = numbers.map(|number| Argument { bits: number as u64, size: 8 });
        let arguments: Vec<_> = handles(buffers).chain(numbers).collect();
        let tiles = batch * m.div_ceil(side * WORK) * n.div_ceil(side * WORK);
        function.launch(tiles, side * side, &arguments)
    }
}

//! Errors that only the device can find. A *fault* is a 0-d `i64` that travels with every value
//! that depends on the suspect operation, and is checked when one of them is read. It is 0 if all is
//! well, and otherwise one more than the line that caused it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Array;
use crate::error::{Result, fail};
use crate::op::{DType, Elementwise, Operation};
use crate::runtime::{Handle, Inputs};

type Fault = Option<Arc<Handle>>;

/// A fault that is set if either is.
pub fn either(a: Fault, b: &Fault) -> Fault {
    match (a, b) {
        (Some(a), Some(b)) if !Arc::ptr_eq(&a, b) => {
            let (larger, both) = (
                Operation::Map(Elementwise::Maximum),
                Inputs::new([a.input(), b.input()], DType::I64),
            );
            Some(Arc::new(a.runtime().record(larger, DType::I64, &[], both)))
        }
        (a, b) => a.or_else(|| b.clone()),
    }
}

impl Array {
    /// Marks this power as spoilt if any of its exponents is negative.
    pub(super) fn unless_negative(mut self, exponents: &Array) -> Result<Array> {
        let line = self.runtime().journal.line.load(Relaxed);
        let is_spoilt = exponents.with(Elementwise::Less, 0)?.any(None, false)?;
        let fault = is_spoilt.with(Elementwise::Multiply, i128::from(line) + 1)?;
        self.fault = either(self.fault, &Some(Arc::new(fault.handle)));
        Ok(self)
    }

    pub(crate) fn check_fault(&self) -> Result<()> {
        let Some(fault) = &self.fault else { return Ok(()) };
        let code = fault.read(|memory, start| memory.read::<i64>(start, size_of::<i64>()))?[0];
        if code != 0 {
            let line = code - 1;
            fail!(Argument, "on line {line}, an integer was raised to a negative power");
        }
        Ok(())
    }
}

//! Cranelift instructions for the primitives, on one value or on one vector.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{
    AbiParam, InstBuilder, Signature, StackSlotData, StackSlotKind, Type, Value, types,
};
use cranelift_frontend::FunctionBuilder;

use super::GANG;
use crate::op::{DType, Library, Primitive};

/// A `bool` is a byte, 0 or 1.
pub fn type_of(dtype: DType) -> Type {
    match dtype {
        DType::F32 => types::F32,
        DType::F64 => types::F64,
        _ => integer(dtype.size()),
    }
}

pub fn integer(bytes: usize) -> Type {
    [types::I8, types::I16, types::I32, types::I64][bytes.ilog2() as usize]
}

pub fn constant(b: &mut FunctionBuilder, dtype: DType, bits: u64) -> Value {
    match dtype {
        DType::F32 => b.ins().f32const(Ieee32::with_bits(bits as u32)),
        DType::F64 => b.ins().f64const(Ieee64::with_bits(bits)),
        _ => b.ins().iconst(type_of(dtype), bits as i64),
    }
}

/// The address of room on the stack for one element of each lane.
pub fn scratch(b: &mut FunctionBuilder) -> Value {
    let room = StackSlotData::new(StackSlotKind::ExplicitSlot, 8 * GANG as u32, 4);
    let slot = b.create_sized_stack_slot(room);
    b.ins().stack_addr(types::I64, slot, 0)
}

/// Any primitive but `Call`. For vectors, neither `Select` nor `Convert`.
pub fn instruction(
    b: &mut FunctionBuilder,
    primitive: Primitive,
    dtype: DType,
    x: &[Value],
) -> Value {
    use Primitive::*;
    let (first, last) = (x[0], x[x.len() - 1]);
    let (float, signed) = (dtype.is_float(), dtype.is_signed());
    let mut compare = |on_floats, on_signed: IntCC| match (float, signed) {
        (true, _) => b.ins().fcmp::<FloatCC>(on_floats, first, last),
        (_, true) => b.ins().icmp(on_signed, first, last),
        _ => b.ins().icmp(on_signed.unsigned(), first, last),
    };
    match primitive {
        Less => compare(FloatCC::LessThan, IntCC::SignedLessThan),
        LessEqual => compare(FloatCC::LessThanOrEqual, IntCC::SignedLessThanOrEqual),
        Equal => compare(FloatCC::Equal, IntCC::Equal),
        NotEqual => compare(FloatCC::NotEqual, IntCC::NotEqual),
        Add if float => b.ins().fadd(first, last),
        Add => b.ins().iadd(first, last),
        Subtract if float => b.ins().fsub(first, last),
        Subtract => b.ins().isub(first, last),
        Multiply if float => b.ins().fmul(first, last),
        Multiply => b.ins().imul(first, last),
        Divide if float => b.ins().fdiv(first, last),
        Divide if signed => b.ins().sdiv(first, last),
        Divide => b.ins().udiv(first, last),
        MultiplyHigh => b.ins().umulhi(first, last),
        Negate => b.ins().fneg(first),
        Abs => b.ins().fabs(first),
        Sqrt => b.ins().sqrt(first),
        Floor => b.ins().floor(first),
        Ceil => b.ins().ceil(first),
        Trunc => b.ins().trunc(first),
        Rint => b.ins().nearest(first),
        And => b.ins().band(first, last),
        Or => b.ins().bor(first, last),
        Xor => b.ins().bxor(first, last),
        ShiftLeft => b.ins().ishl(first, last),
        ShiftRight if signed => b.ins().sshr(first, last),
        ShiftRight => b.ins().ushr(first, last),
        Select => b.ins().select(first, x[1], last),
        Convert(to) => convert(b, first, dtype, to),
        Call(_) => unreachable!("a library function is called on a block in memory"),
    }
}

fn convert(b: &mut FunctionBuilder, x: Value, from: DType, to: DType) -> Value {
    let target = type_of(to);
    match (from, to) {
        (DType::F32, DType::F64) => b.ins().fpromote(target, x),
        (DType::F64, DType::F32) => b.ins().fdemote(target, x),
        (DType::U64, _) if to.is_float() => b.ins().fcvt_from_uint(target, x),
        (_, DType::U64) if from.is_float() => b.ins().fcvt_to_uint_sat(target, x),
        _ if to.is_float() => {
            let wide = convert(b, x, from, DType::I64);
            b.ins().fcvt_from_sint(target, wide)
        }
        _ if from.is_float() => {
            let wide = b.ins().fcvt_to_sint_sat(types::I64, x);
            convert(b, wide, DType::I64, to)
        }
        _ if to.size() == from.size() => x,
        _ if to.size() < from.size() => b.ins().ireduce(target, x),
        _ if from.is_signed() => b.ins().sextend(target, x),
        _ => b.ins().uextend(target, x),
    }
}

/// Calls a library function on `count` operands at each of two addresses, which may be the same.
/// The results replace the first operands.
pub fn call(
    b: &mut FunctionBuilder,
    library: &'static Library,
    dtype: DType,
    at: [Value; 2],
    count: usize,
) {
    type Block<T> = fn(&mut [T], &[T]);

    unsafe extern "C" fn enter<T>(function: &Block<T>, xs: *mut T, ys: *const T, count: usize) {
        use std::slice::{from_raw_parts, from_raw_parts_mut};
        // SAFETY: the kernel has written `count` elements at each address, on its own stack.
        unsafe {
            let second = if std::ptr::eq(xs, ys) { &[] } else { from_raw_parts(ys, count) };
            function(from_raw_parts_mut(xs, count), second);
        }
    }

    let (callee, function) = match dtype {
        DType::F32 => (enter::<f32> as *const () as i64, &raw const library.single as i64),
        _ => (enter::<f64> as *const () as i64, &raw const library.double as i64),
    };
    let [callee, function, count] =
        [callee, function, count as i64].map(|n| b.ins().iconst(types::I64, n));
    let mut signature = Signature::new(b.func.signature.call_conv);
    signature.params.extend([AbiParam::new(types::I64); 4]);
    let signature = b.import_signature(signature);
    b.ins().call_indirect(signature, callee, &[function, at[0], at[1], count]);
}

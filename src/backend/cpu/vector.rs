//! Loads, stores and primitives on a gang of lanes. What has no vector instruction is done lane by
//! lane.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Endianness, InstBuilder, MemFlagsData, Type, Value, types};
use cranelift_frontend::FunctionBuilder;
use smallvec::{SmallVec, smallvec};

use super::GANG;
use super::scalar::{self, integer, type_of};
use crate::op::{DType, Library, Primitive};

const VECTOR_BYTES: usize = 16;

pub type Vectors = SmallVec<[Value; 8]>;

/// A value in each lane of a gang.
#[derive(Clone)]
pub enum Lanes {
    Same(Value),
    /// An index that is `first + lane * step`. No step means 1.
    Stepped {
        first: Value,
        step: Option<Value>,
    },
    /// A `bool` is a mask, all ones or all zeros, of whatever width made it.
    Vectors(Vectors),
}

pub fn flags() -> MemFlagsData {
    MemFlagsData::new().with_notrap()
}

fn vector_of(lane: Type) -> Type {
    lane.by(VECTOR_BYTES as u32 / lane.bytes()).expect("every element type has a 128-bit vector")
}

fn lane_type(b: &FunctionBuilder, vectors: &[Value]) -> Type {
    b.func.dfg.value_type(vectors[0]).lane_type()
}

fn reinterpret(b: &mut FunctionBuilder, vector: Value, lane: Type) -> Value {
    if lane_type(b, &[vector]) == lane {
        return vector;
    }
    b.ins().bitcast(
        vector_of(lane),
        MemFlagsData::new().with_endianness(Endianness::Little),
        vector,
    )
}

/// Picks each byte of a new vector from the 32 of two others.
fn shuffle(
    b: &mut FunctionBuilder,
    pair: &[Value],
    lane: Type,
    pick: impl Fn(usize) -> usize,
) -> Value {
    let picks: [u8; VECTOR_BYTES] = std::array::from_fn(|byte| pick(byte) as u8);
    let picks = b.func.dfg.immediates.push(picks[..].into());
    let [x, y] = [pair[0], pair[1]].map(|vector| reinterpret(b, vector, types::I8));
    let bytes = b.ins().shuffle(x, y, picks);
    reinterpret(b, bytes, lane)
}

/// Truncates or extends integer lanes to `size` bytes.
fn resize(b: &mut FunctionBuilder, mut vectors: Vectors, size: usize, signed: bool) -> Vectors {
    loop {
        let now = lane_type(b, &vectors).bytes() as usize;
        let half = now / 2;
        vectors = match now.cmp(&size) {
            std::cmp::Ordering::Equal => return vectors,
            std::cmp::Ordering::Greater => {
                let low_halves = |byte| byte / half * now + byte % half;
                vectors.chunks(2).map(|pair| shuffle(b, pair, integer(half), low_halves)).collect()
            }
            std::cmp::Ordering::Less => {
                let widen = |&vector: &Value| match signed {
                    true => [b.ins().swiden_low(vector), b.ins().swiden_high(vector)],
                    false => [b.ins().uwiden_low(vector), b.ins().uwiden_high(vector)],
                };
                vectors.iter().flat_map(widen).collect()
            }
        };
    }
}

fn splat(b: &mut FunctionBuilder, value: Value) -> Vectors {
    let lane = b.func.dfg.value_type(value);
    smallvec![b.ins().splat(vector_of(lane), value); GANG * lane.bytes() as usize / VECTOR_BYTES]
}

fn gather(
    b: &mut FunctionBuilder,
    mut lane: impl FnMut(&mut FunctionBuilder, usize) -> Value,
) -> Vectors {
    let mut vectors = Vectors::new();
    for at in 0..GANG {
        let value = lane(b, at);
        let of = vector_of(b.func.dfg.value_type(value));
        match (at % of.lane_count() as usize, vectors.last_mut()) {
            (within @ 1.., Some(last)) => *last = b.ins().insertlane(*last, value, within as u8),
            _ => vectors.push(b.ins().splat(of, value)),
        }
    }
    vectors
}

impl Lanes {
    /// One lane's value. Not for masks.
    pub fn lane(&self, b: &mut FunctionBuilder, at: usize) -> Value {
        match *self {
            Lanes::Same(value) => value,
            Lanes::Stepped { first, .. } if at == 0 => first,
            Lanes::Stepped { first, step } => {
                let mut distance = b.ins().iconst(types::I64, at as i64);
                if let Some(step) = step {
                    distance = b.ins().imul(step, distance);
                }
                b.ins().iadd(first, distance)
            }
            Lanes::Vectors(ref vectors) => {
                let each = GANG / vectors.len();
                b.ins().extractlane(vectors[at / each], (at % each) as u8)
            }
        }
    }

    /// As vectors; a `bool` as masks of `mask_size` bytes.
    pub fn vectors(&self, b: &mut FunctionBuilder, dtype: DType, mask_size: usize) -> Vectors {
        match (self, dtype) {
            (Lanes::Vectors(masks), DType::Bool) => resize(b, masks.clone(), mask_size, true),
            (Lanes::Vectors(vectors), _) => vectors.clone(),
            (&Lanes::Same(flag), DType::Bool) => {
                let [ones, zeros] = [u64::MAX >> (64 - 8 * mask_size), 0]
                    .map(|bits| b.ins().iconst(integer(mask_size), bits as i64));
                let mask = b.ins().select(flag, ones, zeros);
                splat(b, mask)
            }
            (&Lanes::Same(value), _) => splat(b, value),
            (Lanes::Stepped { .. }, _) => gather(b, |b, at| self.lane(b, at)),
        }
    }
}

fn address(b: &mut FunctionBuilder, base: Value, index: Value, dtype: DType) -> Value {
    let shift = b.ins().iconst(types::I64, i64::from(dtype.size().ilog2()));
    let offset = b.ins().ishl(index, shift);
    b.ins().iadd(base, offset)
}

/// With a `length`, any index is safe.
pub fn load(
    b: &mut FunctionBuilder,
    dtype: DType,
    base: Value,
    index: &Lanes,
    length: Option<Value>,
) -> Lanes {
    let one = |b: &mut FunctionBuilder, at| {
        let mut index = index.lane(b, at);
        if let Some(length) = length {
            index = b.ins().umin(index, length);
        }
        let address = address(b, base, index, dtype);
        b.ins().load(type_of(dtype), flags(), address, 0)
    };
    let vectors = match *index {
        Lanes::Same(_) => return Lanes::Same(one(b, 0)),
        Lanes::Stepped { mut first, step: None } => {
            if let Some(length) = length {
                let margin = b.ins().iconst(types::I64, -(GANG as i64));
                let below_end = b.ins().smin(first, length);
                first = b.ins().smax(below_end, margin);
            }
            let (address, of) = (address(b, base, first, dtype), vector_of(type_of(dtype)));
            let offsets = (0..GANG * dtype.size()).step_by(VECTOR_BYTES);
            offsets.map(|offset| b.ins().load(of, flags(), address, offset as i32)).collect()
        }
        _ => gather(b, one),
    };
    if dtype != DType::Bool {
        return Lanes::Vectors(vectors);
    }
    let zero = Lanes::Same(scalar::constant(b, dtype, 0)).vectors(b, DType::U8, 1)[0];
    Lanes::Vectors(smallvec![b.ins().icmp(IntCC::NotEqual, vectors[0], zero)])
}

pub fn store(b: &mut FunctionBuilder, dtype: DType, base: Value, index: &Lanes, value: &Lanes) {
    if let (DType::Bool, Lanes::Vectors(_)) = (dtype, value) {
        let bytes = convert(b, value, dtype, DType::U8).map(Lanes::Vectors);
        return store(b, DType::U8, base, index, &bytes.expect("a mask converts to any dtype"));
    }
    if let Lanes::Stepped { first, step: None } = *index {
        let address = address(b, base, first, dtype);
        let as_stored = if dtype == DType::Bool { DType::U8 } else { dtype };
        for (at, vector) in value.vectors(b, as_stored, 1).into_iter().enumerate() {
            b.ins().store(flags(), vector, address, (at * VECTOR_BYTES) as i32);
        }
        return;
    }
    for at in 0..if matches!(index, Lanes::Same(_)) { 1 } else { GANG } {
        let (index, value) = (index.lane(b, at), value.lane(b, at));
        let address = address(b, base, index, dtype);
        b.ins().store(flags(), value, address, 0);
    }
}

/// `dtype` is that of the last operand.
pub fn apply(b: &mut FunctionBuilder, primitive: Primitive, dtype: DType, x: &[&Lanes]) -> Lanes {
    let lane = |b: &mut FunctionBuilder, at| {
        let operands: SmallVec<[Value; 3]> = x.iter().map(|operand| operand.lane(b, at)).collect();
        scalar::instruction(b, primitive, dtype, &operands)
    };
    let is_same = x.iter().all(|operand| matches!(operand, Lanes::Same(_)));
    match primitive {
        Primitive::Call(library) => call(b, library, dtype, x, is_same),
        _ if is_same => Lanes::Same(lane(b, 0)),
        _ => Lanes::Vectors(by_vectors(b, primitive, dtype, x).unwrap_or_else(|| gather(b, lane))),
    }
}

fn call(
    b: &mut FunctionBuilder,
    library: &'static Library,
    dtype: DType,
    x: &[&Lanes],
    is_same: bool,
) -> Lanes {
    let first = b.ins().iconst(types::I64, 0);
    let (index, count) = if is_same {
        (Lanes::Same(first), 1)
    } else {
        (Lanes::Stepped { first, step: None }, GANG)
    };
    let spill = |operand: &&Lanes| {
        let place = scalar::scratch(b);
        store(b, dtype, place, &index, operand);
        place
    };
    let places: SmallVec<[Value; 2]> = x.iter().map(spill).collect();
    scalar::call(b, library, dtype, [places[0], places[places.len() - 1]], count);
    load(b, dtype, places[0], &index, None)
}

fn by_vectors(
    b: &mut FunctionBuilder,
    primitive: Primitive,
    dtype: DType,
    x: &[&Lanes],
) -> Option<Vectors> {
    use Primitive::*;
    match (primitive, x) {
        (Convert(to), _) => return convert(b, x[0], dtype, to),
        (ShiftLeft | ShiftRight, [value, Lanes::Same(count)]) => {
            let vectors = value.vectors(b, dtype, 1).into_iter();
            return Some(
                vectors.map(|v| scalar::instruction(b, primitive, dtype, &[v, *count])).collect(),
            );
        }
        (ShiftLeft | ShiftRight | MultiplyHigh, _) => return None,
        (Divide, _) if !dtype.is_float() => return None,
        // x86 multiplies no bytes.
        (Multiply, [left, right]) if dtype.size() == 1 => {
            let [left, right] = [left, right].map(|operand| {
                let bytes = operand.vectors(b, dtype, 1);
                Lanes::Vectors(resize(b, bytes, 2, false))
            });
            let products = by_vectors(b, Multiply, DType::U16, &[&left, &right])?;
            return Some(resize(b, products, 1, false));
        }
        _ => {}
    }
    let mask_size = x.iter().rev().find_map(|operand| match operand {
        Lanes::Vectors(masks) if dtype == DType::Bool => Some(lane_type(b, masks).bytes() as usize),
        _ => None,
    });
    let mask_size = mask_size.unwrap_or(dtype.size());
    let mut operands: SmallVec<[Vectors; 3]> = SmallVec::new();
    for (at, operand) in x.iter().enumerate() {
        let of = if primitive == Select && at == 0 { DType::Bool } else { dtype };
        operands.push(operand.vectors(b, of, mask_size));
    }
    let one = |at: usize| {
        let x: SmallVec<[Value; 3]> = operands.iter().map(|vectors| vectors[at]).collect();
        if primitive != Select {
            return scalar::instruction(b, primitive, dtype, &x);
        }
        let mask = reinterpret(b, x[0], lane_type(b, &x[1..]));
        b.ins().bitselect(mask, x[1], x[2])
    };
    Some((0..operands[0].len()).map(one).collect())
}

fn convert(b: &mut FunctionBuilder, x: &Lanes, from: DType, to: DType) -> Option<Vectors> {
    let fits_i32 = |dtype: DType| dtype.promote(DType::I32) == DType::I32;
    let Lanes::Vectors(vectors) = x else { return None };
    Some(match (from, to) {
        (DType::Bool, _) => {
            let one =
                b.ins().iconst(integer(to.size()), crate::op::Scalar::Int(1).to_bits(to) as i64);
            let ones = splat(b, one)[0];
            let masks = x.vectors(b, from, to.size()).into_iter();
            let masked: Vectors = masks.map(|mask| b.ins().band(mask, ones)).collect();
            masked.into_iter().map(|bits| reinterpret(b, bits, type_of(to))).collect()
        }
        (DType::F32, DType::F64) => {
            let halves = |&v: &Value| {
                let upper = shuffle(b, &[v, v], types::F32, |byte| 8 + byte % 8);
                [v, upper].map(|half| b.ins().fvpromote_low(half))
            };
            vectors.iter().flat_map(halves).collect()
        }
        (DType::F64, DType::F32) => {
            let halves: Vectors = vectors.iter().map(|&v| b.ins().fvdemote(v)).collect();
            halves
                .chunks(2)
                .map(|pair| shuffle(b, pair, types::F32, |byte| byte + byte / 8 * 8))
                .collect()
        }
        (_, DType::F32) if fits_i32(from) => {
            let wide = resize(b, vectors.clone(), 4, from.is_signed()).into_iter();
            wide.map(|v| b.ins().fcvt_from_sint(types::F32X4, v)).collect()
        }
        (DType::F32, _) if fits_i32(to) => {
            let wide = vectors.iter().map(|&v| b.ins().fcvt_to_sint_sat(types::I32X4, v)).collect();
            resize(b, wide, to.size(), true)
        }
        _ if from.is_float() || to.is_float() => return None,
        _ => resize(b, vectors.clone(), to.size(), from.is_signed()),
    })
}

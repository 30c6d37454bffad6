//! Functions that make arrays.

use super::{Function, functions};
use crate::array::{Array, Operand};
use crate::error::Result;
use crate::op::{DType, Scalar, Shape};
use crate::script::call::Call;
use crate::script::convert::{self, Output, dtype, flag, integer, number, shape, size};

const ZERO: Scalar = Scalar::Int(0);
const ONE: Scalar = Scalar::Int(1);

pub const FUNCTIONS: &[Function] = functions![
    ("array|asarray(object, dtype?)", |call| {
        let dtype = call.optional("dtype", dtype)?;
        Ok(convert::array(call.value("object"), dtype, &call.runtime())?.into())
    }),
    ("zeros|empty(shape, dtype?)", |call| filled(call, ZERO.into(), DType::F64)),
    ("ones(shape, dtype?)", |call| filled(call, ONE.into(), DType::F64)),
    ("full(shape, fill_value, dtype?)", |call| {
        let fill = call.numeric("fill_value")?;
        filled(call, fill.operand(), crate::array::promoted(&[fill.operand()]))
    }),
    ("zeros_like|empty_like(a, dtype?, *, shape?)", |call| filled_like(call, ZERO.into())),
    ("ones_like(a, dtype?, *, shape?)", |call| filled_like(call, ONE.into())),
    ("full_like(a, fill_value, dtype?, *, shape?)", |call| {
        filled_like(call, call.numeric("fill_value")?.operand())
    }),
    ("eye(N, M?, k?, dtype?)", |call| {
        let rows = call.get("N", size)?;
        let extents = [rows, call.optional("M", size)?.unwrap_or(rows)];
        let diagonal = call.optional("k", integer)?.unwrap_or(0);
        Ok(Array::eye(&call.host.workspace.current(), extents, diagonal, float(call)?)?.into())
    }),
    ("arange(start, stop?, step?, dtype?)", |call| {
        let (first, step) =
            (call.get("start", number)?, call.optional("step", number)?.unwrap_or(ONE));
        let range =
            call.optional("stop", number)?.map_or([ZERO, first, step], |stop| [first, stop, step]);
        Ok(Array::arange(&call.host.workspace.current(), range, call.optional("dtype", dtype)?)?
            .into())
    }),
    ("linspace(start, stop, num?, endpoint?, *, dtype?)", |call| {
        let ends = [call.get("start", number)?.as_f64(), call.get("stop", number)?.as_f64()];
        let count = call.optional("num", size)?.unwrap_or(50);
        let endpoint = call.optional("endpoint", flag)?.unwrap_or(true);
        Ok(Array::linspace(&call.host.workspace.current(), ends, count, endpoint, float(call)?)?
            .into())
    }),
    ("seed(n)", |call| {
        call.host.workspace.seed(call.get("n", integer)? as u64);
        Output::plain(())
    }),
    ("rand(shape?, dtype?)", |call| {
        Ok(Array::rand(&call.host.workspace, &any_shape(call)?, float(call)?)?.into())
    }),
    ("randn(shape?, dtype?)", |call| {
        Ok(Array::randn(&call.host.workspace, &any_shape(call)?, float(call)?)?.into())
    }),
    ("randint(low, high?, shape?, dtype?)", |call| {
        let first = call.get("low", integer)?;
        let range = call.optional("high", integer)?.map_or([0, first], |high| [first, high]);
        let dtype = call.optional("dtype", dtype)?.unwrap_or(DType::I64);
        Ok(Array::randint(&call.host.workspace, range.map(i128::from), &any_shape(call)?, dtype)?
            .into())
    }),
];

fn float(call: &Call) -> Result<DType> {
    Ok(call.optional("dtype", dtype)?.unwrap_or(DType::F64))
}

fn any_shape(call: &Call) -> Result<Shape> {
    Ok(call.optional("shape", shape)?.unwrap_or_default())
}

fn filled(call: &Call, fill: Operand, default: DType) -> Result<Output> {
    let (shape, dtype) =
        (call.get("shape", shape)?, call.optional("dtype", dtype)?.unwrap_or(default));
    Ok(Array::filled(&call.host.workspace.current(), shape, fill, dtype)?.into())
}

fn filled_like(call: &Call, fill: Operand) -> Result<Output> {
    let like = call.array("a")?;
    let shape = call.optional("shape", shape)?.unwrap_or_else(|| like.shape().into());
    let dtype = call.optional("dtype", dtype)?.unwrap_or(like.dtype());
    Ok(Array::filled(like.runtime(), shape, fill, dtype)?.into())
}

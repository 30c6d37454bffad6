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
    /// An array from a number, an array, or nested lists of them.
    /// > array([[1, 2], [3, 4]], f32)
    /// [[1. 2.]
    ///  [3. 4.]]
    ("array|asarray(object, dtype?)", |call| {
        let dtype = call.optional("dtype", dtype)?;
        Ok(convert::array(call.value("object"), dtype, &call.runtime())?.into())
    }),
    /// An array of zeros.
    /// > zeros([2, 3])
    /// [[0. 0. 0.]
    ///  [0. 0. 0.]]
    ("zeros|empty(shape, dtype?)", |call| filled(call, ZERO.into(), DType::F64)),
    /// An array of ones.
    /// > ones(3, i32)
    /// [1 1 1]
    ("ones(shape, dtype?)", |call| filled(call, ONE.into(), DType::F64)),
    /// An array with one value throughout.
    /// > full([2, 2], 7)
    /// [[7 7]
    ///  [7 7]]
    ("full(shape, fill_value, dtype?)", |call| {
        let fill = call.numeric("fill_value")?;
        filled(call, fill.operand(), crate::array::promoted(&[fill.operand()]))
    }),
    /// Zeros, with the shape, dtype and device of `a`.
    /// > zeros_like([1.5, 2.5])
    /// [0. 0.]
    ("zeros_like|empty_like(a, dtype?, *, shape?)", |call| filled_like(call, ZERO.into())),
    /// Ones, with the shape, dtype and device of `a`.
    /// > ones_like([7, 8, 9])
    /// [1 1 1]
    ("ones_like(a, dtype?, *, shape?)", |call| filled_like(call, ONE.into())),
    /// One value throughout, with the shape, dtype and device of `a`.
    /// > full_like([1.5, 2.5], 9)
    /// [9. 9.]
    ("full_like(a, fill_value, dtype?, *, shape?)", |call| {
        filled_like(call, call.numeric("fill_value")?.operand())
    }),
    /// An N by M matrix with ones on a diagonal: the main one, or the k-th above it.
    /// > eye(2, 3)
    /// [[1. 0. 0.]
    ///  [0. 1. 0.]]
    ("eye(N, M?, k?, dtype?)", |call| {
        let rows = call.get("N", size)?;
        let extents = [rows, call.optional("M", size)?.unwrap_or(rows)];
        let diagonal = call.optional("k", integer)?.unwrap_or(0);
        Ok(Array::eye(&call.host.workspace.current(), extents, diagonal, float(call)?)?.into())
    }),
    /// Numbers `step` apart, from `start` up to but not including `stop`.
    /// With one argument, from 0 up to that.
    /// > arange(5)
    /// [0 1 2 3 4]
    /// > arange(1, 2, 0.25)
    /// [1.   1.25 1.5  1.75]
    ("arange(start, stop?, step?, dtype?)", |call| {
        let (first, step) =
            (call.get("start", number)?, call.optional("step", number)?.unwrap_or(ONE));
        let range =
            call.optional("stop", number)?.map_or([ZERO, first, step], |stop| [first, stop, step]);
        Ok(Array::arange(&call.host.workspace.current(), range, call.optional("dtype", dtype)?)?
            .into())
    }),
    /// `num` evenly spaced numbers, 50 by default, from `start` to `stop`.
    /// > linspace(0, 1, 5)
    /// [0.   0.25 0.5  0.75 1.  ]
    ("linspace(start, stop, num?, endpoint?, *, dtype?)", |call| {
        let ends = [call.get("start", number)?.as_f64(), call.get("stop", number)?.as_f64()];
        let count = call.optional("num", size)?.unwrap_or(50);
        let endpoint = call.optional("endpoint", flag)?.unwrap_or(true);
        Ok(Array::linspace(&call.host.workspace.current(), ends, count, endpoint, float(call)?)?
            .into())
    }),
    /// Starts the random stream again, so that a script repeats its results on any device.
    /// > seed(1); let a = rand(3);
    /// > seed(1); all(rand(3) == a)
    /// true
    ("seed(n)", |call| {
        call.host.workspace.seed(call.get("n", integer)? as u64);
        Output::plain(())
    }),
    /// Random numbers, uniform from 0 up to 1.
    /// > seed(1); rand(3)
    /// [0.89468472 0.87411194 0.55650023]
    ("rand(shape?, dtype?)", |call| {
        Ok(Array::rand(&call.host.workspace, &any_shape(call)?, float(call)?)?.into())
    }),
    /// Random numbers from the standard normal distribution.
    /// > seed(1); round(randn([2, 2]), 3)
    /// [[-1.1   -0.575]
    ///  [ 0.923 -0.267]]
    ("randn(shape?, dtype?)", |call| {
        Ok(Array::randn(&call.host.workspace, &any_shape(call)?, float(call)?)?.into())
    }),
    /// Random integers from `low` up to but not including `high`.
    /// With one argument, from 0 up to that.
    /// > seed(1); randint(1, 7, 10)
    /// [6 6 4 1 4 2 1 3 6 4]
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

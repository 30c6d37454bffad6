//! Between Rhai's values and arrays, numbers, shapes and dtypes.

use std::ops::Deref;
use std::sync::Arc;

use rhai::{Dynamic, DynamicReadLock, Engine, INT};
use smallvec::{SmallVec, smallvec};

use crate::array::{Array, Operand};
use crate::error::{Error, Result, fail};
use crate::op::{DType, Scalar, Shape, shape};
use crate::runtime::Runtime;

/// The most values in a list, or bytes in a blob, that one call makes.
pub const LONGEST_LIST: usize = 1 << 27;

/// The constant `newaxis`, or `None`. As an argument, it means that none was given.
#[derive(Clone, Copy)]
pub struct NewAxis;

pub type Integers = SmallVec<[i64; 4]>;

/// What a native function returns.
pub enum Output {
    Array(Array),
    Plain(Dynamic),
}

impl From<Array> for Output {
    fn from(array: Array) -> Output {
        Output::Array(array)
    }
}

impl Output {
    pub fn plain(value: impl Into<Dynamic>) -> Result<Output> {
        Ok(Output::Plain(value.into()))
    }

    /// The result as the script sees it.
    pub fn finish(self) -> Result<Dynamic> {
        match self {
            Output::Plain(value) => Ok(value),
            Output::Array(array) => from_array(array),
        }
    }
}

/// An argument as an array. A clone would cost locked instructions, so one is read where it is.
pub enum ArrayRef<'a> {
    Borrowed(DynamicReadLock<'a, Array>),
    Owned(Array),
}

impl<'a> ArrayRef<'a> {
    /// A list or a number becomes an array on the runtime that `place` gives.
    #[inline]
    pub fn new(value: &'a Dynamic, place: impl FnOnce() -> Arc<Runtime>) -> Result<ArrayRef<'a>> {
        match value.read_lock() {
            Some(array) => Ok(ArrayRef::Borrowed(array)),
            None => array(value, None, &place()).map(ArrayRef::Owned),
        }
    }
}

impl Deref for ArrayRef<'_> {
    type Target = Array;

    #[inline]
    fn deref(&self) -> &Array {
        match self {
            ArrayRef::Borrowed(array) => array,
            ArrayRef::Owned(array) => array,
        }
    }
}

/// What an [`Operand`] refers to.
pub enum Numeric<'a> {
    Array(ArrayRef<'a>),
    Number(Scalar),
}

impl From<Array> for Numeric<'_> {
    fn from(array: Array) -> Self {
        Numeric::Array(ArrayRef::Owned(array))
    }
}

impl<'a> Numeric<'a> {
    /// A list becomes an array on the runtime that `place` gives.
    #[inline]
    pub fn new(value: &'a Dynamic, place: impl FnOnce() -> Arc<Runtime>) -> Result<Numeric<'a>> {
        match plain_number(value) {
            Some(number) => Ok(Numeric::Number(number)),
            None => ArrayRef::new(value, place).map(Numeric::Array),
        }
    }

    pub fn output(self) -> Result<Output> {
        match self {
            Numeric::Array(ArrayRef::Owned(array)) => Ok(array.into()),
            Numeric::Array(array) => Ok(array.clone().into()),
            Numeric::Number(number) => from_number(number).map(Output::Plain),
        }
    }

    #[inline]
    pub fn operand(&self) -> Operand<'_> {
        match self {
            Numeric::Array(array) => Operand::Array(array),
            Numeric::Number(number) => Operand::Number(*number),
        }
    }
}

pub fn expected(what: &str, value: &Dynamic) -> Error {
    let found = if let Some(array) = value.read_lock::<Array>() {
        format!("an array of {} with shape {:?}", array.dtype(), array.shape())
    } else if let Some(dtype) = value.read_lock::<DType>() {
        format!("the dtype {}", *dtype)
    } else if value.is::<NewAxis>() {
        "None".into()
    } else if value.is_array() {
        "a list".into()
    } else if plain_number(value).is_some() || value.is_unit() {
        format!("{value:?}")
    } else {
        format!("a {}", value.type_name().rsplit("::").next().unwrap_or_default())
    };
    Error::Argument(format!("expected {what}, not {found}"))
}

pub fn is_absent(value: &Dynamic) -> bool {
    value.is_unit() || value.is::<NewAxis>()
}

#[inline]
pub fn plain_number(value: &Dynamic) -> Option<Scalar> {
    // Rhai's `as_float` and its kin look up the type's name when they fail.
    let float = value.read_lock().map(|float| Scalar::Float(*float));
    let integer = || value.read_lock::<INT>().map(|integer| Scalar::Int((*integer).into()));
    float.or_else(integer).or_else(|| value.read_lock().map(|flag| Scalar::Bool(*flag)))
}

/// A plain number, or the element of a 0-d array.
pub fn number(value: &Dynamic) -> Result<Scalar> {
    match value.read_lock::<Array>() {
        Some(array) if array.ndim() == 0 => array.item(),
        _ => plain_number(value).ok_or_else(|| expected("a number", value)),
    }
}

pub fn integer(value: &Dynamic) -> Result<i64> {
    match value.read_lock::<Array>() {
        Some(array) if array.ndim() == 0 && array.dtype().is_integer() => {
            narrow(array.item()?.as_i128())
        }
        _ => value.as_int().map_err(|_| expected("an integer", value)),
    }
}

fn narrow(number: i128) -> Result<i64> {
    number
        .try_into()
        .or_else(|_| fail!(DType, "{number} is too large for a plain integer: use astype(f64)"))
}

/// One integer, or a list or 1-d array of them.
pub fn integers(value: &Dynamic) -> Result<Integers> {
    if let Some(list) = value.read_lock::<rhai::Array>() {
        return list.iter().map(integer).collect();
    }
    match value.read_lock::<Array>() {
        Some(array)
            if array.ndim() == 1
                && array.dtype().is_integer()
                && array.size() <= shape::MAX_AXES =>
        {
            array.download()?.scalars().map(|number| narrow(number.as_i128())).collect()
        }
        _ => Ok(smallvec![integer(value)?]),
    }
}

/// One value, or a list of them.
#[cfg(feature = "files")]
pub fn one_or_more<T>(value: &Dynamic, convert: impl Fn(&Dynamic) -> Result<T>) -> Result<Vec<T>> {
    match value.as_array_ref() {
        Ok(list) => list.iter().map(convert).collect(),
        Err(_) => Ok(vec![convert(value)?]),
    }
}

pub fn size(value: &Dynamic) -> Result<usize> {
    not_negative(integer(value)?)
}

pub fn shape(value: &Dynamic) -> Result<Shape> {
    integers(value)?.into_iter().map(not_negative).collect()
}

fn not_negative(size: i64) -> Result<usize> {
    size.try_into().or_else(|_| fail!(Shape, "a size must not be negative, but one is {size}"))
}

pub fn flag(value: &Dynamic) -> Result<bool> {
    value.as_bool().map_err(|_| expected("true or false", value))
}

pub fn text(value: &Dynamic) -> Result<String> {
    value
        .as_immutable_string_ref()
        .map(|text| text.to_string())
        .map_err(|_| expected("a string", value))
}

pub fn dtype(value: &Dynamic) -> Result<DType> {
    match value.read_lock::<DType>() {
        Some(dtype) => Ok(*dtype),
        None if value.is_int() => fail!(
            Argument,
            "expected a dtype, not {value}; several sizes or axes go in a list, as in [2, 3]"
        ),
        None => text(value).map_err(|_| expected("a dtype such as f32", value))?.parse(),
    }
}

/// An array from a number, an array, or nested lists of either. Numbers go to `runtime`, unless
/// they stand beside an array.
pub fn array(value: &Dynamic, dtype: Option<DType>, runtime: &Arc<Runtime>) -> Result<Array> {
    nested(value, dtype, runtime, 0)
}

fn nested(
    value: &Dynamic,
    dtype: Option<DType>,
    runtime: &Arc<Runtime>,
    depth: usize,
) -> Result<Array> {
    if let Some(array) = value.read_lock::<Array>() {
        return Ok(array.astype(dtype.unwrap_or(array.dtype())));
    }
    let mut numbers = Numbers::default();
    if numbers.collect(value, 0, shape::MAX_AXES - depth)? {
        let Numbers { shape, found, .. } = numbers;
        let inferred = found.iter().map(|number| number.dtype()).reduce(DType::promote);
        return Array::from_numbers(
            runtime,
            dtype.or(inferred).unwrap_or(DType::F64),
            shape,
            &found,
        );
    }
    let list = value.as_array_ref().map_err(|_| expected("an array", value))?;
    let runtime = runtime_of(list.iter()).unwrap_or_else(|| runtime.clone());
    let rows: Result<Vec<_>> =
        list.iter().map(|row| nested(row, dtype, &runtime, depth + 1)).collect();
    Array::stack(&rows?, 0)
}

/// The runtime of the first array among some values.
pub fn runtime_of<'a>(mut values: impl Iterator<Item = &'a Dynamic>) -> Option<Arc<Runtime>> {
    values.find_map(|value| Some(value.read_lock::<Array>()?.runtime().clone()))
}

/// The plain numbers of nested lists.
#[derive(Default)]
struct Numbers {
    shape: Shape,
    found: Vec<Scalar>,
}

impl Numbers {
    /// Gives false at the first array.
    fn collect(&mut self, value: &Dynamic, depth: usize, deepest: usize) -> Result<bool> {
        let ragged = || fail!(Shape, "the lists are ragged: they differ in length or in depth");
        let Ok(list) = value.as_array_ref() else {
            if value.is::<Array>() {
                return Ok(false);
            }
            self.found
                .push(plain_number(value).ok_or_else(|| expected("an array or a number", value))?);
            return if depth == self.shape.len() { Ok(true) } else { ragged() };
        };
        if depth == deepest {
            fail!(Shape, "the lists nest too deeply: the limit is {} axes", shape::MAX_AXES);
        }
        if depth == self.shape.len() && self.found.is_empty() {
            self.shape.push(list.len());
        }
        if self.shape.get(depth) != Some(&list.len()) {
            return ragged();
        }
        for item in list.iter() {
            if !self.collect(item, depth + 1, deepest)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// A 0-d boolean array is a plain `bool`.
#[inline]
pub fn from_array(array: Array) -> Result<Dynamic> {
    if is_flag(&array) { from_number(array.item()?) } else { Ok(Dynamic::from(array)) }
}

/// As [`from_array`], but reuses the two boxes in which Rhai keeps a spent argument's array.
#[inline]
pub fn from_array_in(array: Array, spent: &mut Dynamic) -> Result<Dynamic> {
    let is_reusable = spent.is_variant() && !spent.is_read_only() && spent.tag() == 0;
    match spent.write_lock::<Array>() {
        Some(mut place) if is_reusable && !is_flag(&array) => *place = array,
        _ => return from_array(array),
    }
    Ok(spent.take())
}

fn is_flag(array: &Array) -> bool {
    array.dtype() == DType::Bool && array.ndim() == 0
}

pub fn from_number(number: Scalar) -> Result<Dynamic> {
    Ok(match number {
        Scalar::Bool(flag) => flag.into(),
        Scalar::Int(integer) => narrow(integer)?.into(),
        Scalar::Float(float) => float.into(),
    })
}

pub fn from_count(count: usize) -> Dynamic {
    (count as i64).into()
}

/// Nested lists of plain numbers.
pub fn to_list(array: &Array, engine: &Engine) -> Result<Dynamic> {
    fn build(shape: &[usize], numbers: &mut dyn Iterator<Item = Scalar>) -> Result<Dynamic> {
        let Some((&length, inner)) = shape.split_first() else {
            return numbers.next().map_or(Ok(Dynamic::UNIT), from_number);
        };
        (0..length)
            .map(|_| build(inner, numbers))
            .collect::<Result<rhai::Array>>()
            .map(Dynamic::from)
    }

    let values: usize = array.shape().iter().take_while(|&&extent| extent > 0).product();
    if values > LONGEST_LIST {
        fail!(Shape, "{:?} is too large for a list: the limit is 2^27 values", array.shape());
    }
    if let most @ 1.. = engine.max_array_size()
        && values > most
    {
        fail!(Limit, "{:?} is past the host's limit of {most} items in a list", array.shape());
    }
    build(array.shape(), &mut array.download()?.scalars())
}

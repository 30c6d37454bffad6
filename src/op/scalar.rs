//! One number on the host.

use super::{DType, Kind};

/// A number with no dtype of its own, like a Python number in NumPy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Bool(bool),
    /// Wide enough for both `i64` and `u64`.
    Int(i128),
    Float(f64),
}

impl Scalar {
    /// The dtype of an array made from this number alone.
    pub fn dtype(self) -> DType {
        match self {
            Scalar::Bool(_) => DType::Bool,
            Scalar::Int(_) => DType::I64,
            Scalar::Float(_) => DType::F64,
        }
    }

    /// The dtype that this number and an array of `dtype` promote to: the array's, unless the
    /// number is of a higher kind.
    pub fn promote(self, dtype: DType) -> DType {
        match (self, dtype.kind()) {
            (Scalar::Bool(_), _) | (_, Kind::Float) => dtype,
            (Scalar::Int(_), Kind::Signed | Kind::Unsigned) => dtype,
            _ => self.dtype(),
        }
    }

    /// False for an integer outside the range of an integer dtype.
    pub fn fits(self, dtype: DType) -> bool {
        let (least, greatest) = dtype.bounds();
        match self {
            Scalar::Int(number) if dtype.is_integer() => (least..=greatest).contains(&number),
            _ => true,
        }
    }

    pub fn as_f64(self) -> f64 {
        match self {
            Scalar::Float(number) => number,
            other => other.as_i128() as f64,
        }
    }

    /// Truncates a float; NaN gives 0.
    pub fn as_i128(self) -> i128 {
        match self {
            Scalar::Bool(flag) => flag.into(),
            Scalar::Int(number) => number,
            Scalar::Float(number) => number as i128,
        }
    }

    /// The element of `dtype` that this number casts to, in the low bytes. Integers wrap around
    /// and floats saturate, as they do on a device.
    pub fn to_bits(self, dtype: DType) -> u64 {
        let (least, greatest) = dtype.bounds();
        let low_bytes = u64::MAX >> (64 - dtype.bits());
        match (dtype, self) {
            (DType::Bool, _) => (self.as_f64() != 0.0).into(),
            (DType::F32, Scalar::Int(number)) => (number as f32).to_bits().into(),
            (DType::F32, _) => (self.as_f64() as f32).to_bits().into(),
            (DType::F64, _) => self.as_f64().to_bits(),
            (_, Scalar::Float(_)) => self.as_i128().clamp(least, greatest) as u64 & low_bytes,
            _ => self.as_i128() as u64 & low_bytes,
        }
    }

    pub fn from_bits(dtype: DType, bits: u64) -> Scalar {
        let unused = 64 - dtype.bits();
        match dtype {
            DType::Bool => Scalar::Bool(bits != 0),
            DType::F32 => Scalar::Float(f32::from_bits(bits as u32).into()),
            DType::F64 => Scalar::Float(f64::from_bits(bits)),
            _ if dtype.is_signed() => Scalar::Int((((bits << unused) as i64) >> unused).into()),
            _ => Scalar::Int(bits.into()),
        }
    }

    /// This number after a cast to `dtype`.
    pub fn cast(self, dtype: DType) -> Scalar {
        Scalar::from_bits(dtype, self.to_bits(dtype))
    }
}

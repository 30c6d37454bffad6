//! Element types, and how they promote.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, fail};

/// A family of dtypes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bool,
    Unsigned,
    Signed,
    Float,
}

/// A Rust type that an array can hold: `bool`, the integers up to 64 bits, `f32` and `f64`.
///
/// ```
/// use arrhai::{DType, Element};
/// assert_eq!(f32::DTYPE, DType::F32);
/// ```
pub trait Element: sealed::Plain {
    /// The dtype of an array of these.
    const DTYPE: DType;
}

mod sealed {
    /// No other crate can claim a dtype for a type of another size.
    pub trait Plain: bytemuck::NoUninit + bytemuck::CheckedBitPattern<Bits: bytemuck::Pod> {}
}

macro_rules! dtypes {
    ($($variant:ident $rust:ident $numpy:literal $kind:ident;)+) => {
        /// The type of an array's elements. It parses from arrhai's names and NumPy's.
        ///
        /// ```
        /// assert_eq!("float32".parse::<arrhai::DType>()?, arrhai::DType::F32);
        /// # Ok::<(), arrhai::Error>(())
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = concat!("`", stringify!($rust), "`, NumPy's `", $numpy, "`.")] $variant,)+
        }

        impl DType {
            /// Every dtype, each before those that it promotes to.
            ///
            /// ```
            /// assert_eq!(arrhai::DType::ALL[0], arrhai::DType::Bool);
            /// ```
            pub const ALL: &[DType] = &[$(DType::$variant),+];

            /// The name that scripts use, such as `f32`.
            ///
            /// ```
            /// assert_eq!(arrhai::DType::U8.name(), "u8");
            /// ```
            pub fn name(self) -> &'static str {
                match self { $(DType::$variant => stringify!($rust),)+ }
            }

            /// The bytes in one element.
            ///
            /// ```
            /// assert_eq!(arrhai::DType::F64.size(), 8);
            /// ```
            pub fn size(self) -> usize {
                match self { $(DType::$variant => size_of::<$rust>(),)+ }
            }

            pub(crate) fn numpy_name(self) -> &'static str {
                match self { $(DType::$variant => $numpy,)+ }
            }

            pub(crate) fn kind(self) -> Kind {
                match self { $(DType::$variant => Kind::$kind,)+ }
            }
        }

        $(impl sealed::Plain for $rust {}
        impl Element for $rust {
            const DTYPE: DType = DType::$variant;
        })+
    };
}

dtypes! {
    Bool bool "bool" Bool;
    U8 u8 "uint8" Unsigned;
    I8 i8 "int8" Signed;
    U16 u16 "uint16" Unsigned;
    I16 i16 "int16" Signed;
    U32 u32 "uint32" Unsigned;
    I32 i32 "int32" Signed;
    U64 u64 "uint64" Unsigned;
    I64 i64 "int64" Signed;
    F32 f32 "float32" Float;
    F64 f64 "float64" Float;
}

impl DType {
    pub(crate) fn bits(self) -> u32 {
        8 * self.size() as u32
    }

    pub(crate) fn is_float(self) -> bool {
        self.kind() == Kind::Float
    }

    pub(crate) fn is_signed(self) -> bool {
        self.kind() == Kind::Signed
    }

    pub(crate) fn is_integer(self) -> bool {
        matches!(self.kind(), Kind::Signed | Kind::Unsigned)
    }

    /// The least and greatest values of an integer or boolean dtype.
    pub(crate) fn bounds(self) -> (i128, i128) {
        match self.kind() {
            Kind::Bool => (0, 1),
            Kind::Unsigned => (0, (1 << self.bits()) - 1),
            Kind::Signed | Kind::Float => (-1 << (self.bits() - 1), (1 << (self.bits() - 1)) - 1),
        }
    }

    /// The smallest dtype that holds both, as in NumPy.
    pub(crate) fn promote(self, other: DType) -> DType {
        if self == other || self == DType::Bool {
            return other;
        }
        let holds_both = |wider: &DType| wider.holds(self) && wider.holds(other);
        DType::ALL.iter().copied().find(holds_both).unwrap_or(DType::F64)
    }

    fn holds(self, other: DType) -> bool {
        match (self.kind(), other.kind()) {
            (_, Kind::Bool) => true,
            (ours, theirs) if ours == theirs => self.size() >= other.size(),
            (Kind::Signed, Kind::Unsigned) | (Kind::Float, _) => self.size() > other.size(),
            _ => false,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for DType {
    type Err = Error;

    /// Takes arrhai's names and NumPy's.
    fn from_str(name: &str) -> Result<Self, Error> {
        let name = match name {
            "int" => "i64",
            "float" => "f64",
            other => other,
        };
        match DType::ALL.iter().find(|dtype| [dtype.name(), dtype.numpy_name()].contains(&name)) {
            Some(&dtype) => Ok(dtype),
            None => {
                let known: Vec<_> = DType::ALL.iter().map(|dtype| dtype.name()).collect();
                fail!(DType, "unknown dtype \"{name}\"; the dtypes are {}", known.join(", "))
            }
        }
    }
}

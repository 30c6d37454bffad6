//! Help on what is not a function.

use super::Entry;

macro_rules! topics {
    ($($(#[doc = $help:literal])+ $name:literal),+ $(,)?) => {
        &[$(($name, concat!($($help, "\n"),+))),+]
    };
}

const TOPICS: &[(&str, &str)] = topics![
    /// Variables, loops, functions and text, as Rhai writes them.
    /// Statements end in `;`, blocks have braces, and `//` starts a comment. A function
    /// sees only its parameters, and `f(a, x)` is `a.f(x)` for those of arrhai.
    /// > let total = 0;
    /// > for i in 0..4 { if i % 2 == 1 { total += i; } }
    /// > fn twice(x) { 2 * x }
    /// > `twice ${total} is ${twice(total)}`
    /// twice 4 is 8
    /// > let point = #{ x: 1.5, tags: ["a", "b"] };
    /// > point.tags.map(|tag| tag + "!")
    /// ["a!", "b!"]
    "syntax",
    /// An array has a dtype, a shape and a device, and is a value: changing a copy never
    /// changes the original. The dtypes are bool, i8 to i64, u8 to u64, f32 and f64. The
    /// properties are shape, ndim, size, dtype, nbytes, device, T, mT, real and imag.
    /// > let a = arange(6).reshape(2, 3).astype(f32);
    /// > [a.T.shape, a.dtype, a.nbytes]
    /// [[3, 2], f32, 24]
    /// > let b = a; b[0] = 9; a[0]
    /// [0. 1. 2.]
    "arrays",
    /// Integers and slices pick parts of an array, to read or to assign, as in NumPy.
    /// `...` stands for the axes not named, and `newaxis` adds one.
    /// > let a = arange(12).reshape(3, 4);
    /// > a[-1, ::2]
    /// [ 8 10]
    /// > a[..., 0] = -1; a[:2, newaxis, 0]
    /// [[-1]
    ///  [-1]]
    "indexing",
    /// `+ - * / % ** & | ^ << >>` and the comparisons work on each element, and broadcast.
    /// `@` is the matrix product, and `!` is NumPy's `~`. Plain integers divide as
    /// integers, so write `1.0 / n`.
    /// > let x = arange(5);
    /// > !(1 < x & x < 4)
    /// [ true  true false false  true]
    /// > x @ x / 4
    /// 7.5
    "operators",
];

pub fn entries() -> impl Iterator<Item = Entry> {
    TOPICS.iter().map(|&(name, help)| Entry::new("Topics", &[name], None, help))
}

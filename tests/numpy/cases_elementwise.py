"""Operators, functions, casts and promotion, at the edges of each dtype.

Inputs have from 17 to 39 elements, so that both vector code and its tail run.
"""

from math import inf, nan, pi

import numpy as np
from notation import (
    ALL,
    FEW_ULP,
    FLOATS,
    INTEGERS,
    SIGNED,
    UNSIGNED,
    Close,
    Error,
    bits,
    bounds,
    fours,
    join,
    literal,
    stack,
)
from reference import DTYPE_NAMES, DTYPES, INEXACT, evaluate

HUGE = {"f32": 3e38, "f64": 1.7e308}
TINY = {"f32": 2e-38, "f64": 3e-308}


def edges(dtype):
    """Nineteen awkward values."""
    if dtype == "bool":
        return [index % 3 == 1 for index in range(19)]
    if dtype in FLOATS:
        ordinary = [0.1, -0.75, 1, -1, 2.5, -3.5, 7, 1e-5, 123456.789, -1e10]
        return [nan, inf, -0.0, HUGE[dtype], TINY[dtype], *ordinary, 0.0, -HUGE[dtype], -inf, nan]
    low, high = bounds(dtype)
    middle = [2, -2, 3, 7, -7, 100, -100, high // 2, high // 2 + 1, high // 3]
    return [low, high, 0, 1, -1, *middle, high - 1, low + 1, high, low]


def given(dtype):
    return f"let a = {literal(edges(dtype), dtype)}; "


def given_pairs(pairs, dtype, second_dtype=None):
    a, b = zip(*pairs, strict=True)
    return f"let a = {literal(a, dtype)}; let b = {literal(b, second_dtype or dtype)}; "


def integer_pairs(dtype):
    low, high = bounds(dtype)
    signs = [(13, 5), (-13, 5), (13, -5), (-13, -5), (-15, 5), (2, -7), (9, 9), (0, -3)]
    limits = [(high, 1), (high, high), (low, high), (high, low), (low, 1), (high, -2), (-1, 2)]
    traps = [(low, -1), (17, 0), (-17, 0), (0, 0)]
    return traps + signs + limits + traps


def float_pairs(dtype):
    huge, tiny = HUGE[dtype], TINY[dtype]
    signs = [(5.5, 2), (-5.5, 2), (5.5, -2), (-5.5, -2), (6, -3), (-6, 3), (2.5, 2.5)]
    rounding = [(1, 0.1), (0.3, 0.1), (1e9, 0.7), (-1e-20, 3), (1, 3), (huge, huge), (tiny, tiny)]
    zeros = [(1, 0.0), (1, -0.0), (-0.0, 4), (0.0, -4), (0.0, 0.0), (-0.0, -0.0)]
    infinite = [(inf, inf), (inf, -inf), (-inf, 2), (3, inf), (-3, inf), (3, -inf), (0.0, inf)]
    return signs + rounding + zeros + infinite + [(nan, 1), (1, nan), (nan, nan), (-0.0, 0.0)]


def shift_pairs(dtype):
    width, (low, high) = bits(dtype), bounds(dtype)
    counts = [0, 1, width - 1, width, width + 1, 2 * width - 1, -1, -width, high]
    return [(value, count) for value in (-77, 77) for count in counts] + [(low, 3), (1, high - 127)]


def power_pairs(dtype):
    high = bounds(dtype)[1]
    small = [(base, exponent) for base in (0, 2, -3, 11) for exponent in (0, 1, 2, 7)]
    return small + [(2, bits(dtype) - 1), (2, bits(dtype)), (3, 39), (-1, high), (high, 3)]


def integer_operators():
    for dtype in INTEGERS:
        both = given_pairs(integer_pairs(dtype), dtype)
        yield both + stack("a + b", "a - b", "a * b", "-a")
        yield both + stack("floor_divide(a, b)", "a % b", "minimum(a, b)", "maximum(a, b)")
        yield both + stack("a & b", "a | b", "a ^ b", "!a")
        yield both + stack("a < b", "a >= b", "a == b", "a > b")
        yield given_pairs(shift_pairs(dtype), dtype) + stack("a << b", "a >> b")
        yield given_pairs(power_pairs(dtype), dtype) + stack("a ** b", "a ** 3", "a ** 0")
    for dtype in ["i8", "i64", "u32", "u64"]:
        yield given_pairs(integer_pairs(dtype), dtype) + "a / b"
    for dtype in ["i8", "i32", "i64"]:
        yield given(dtype) + stack("floor_divide(a, -1)", "a % -1", "floor_divide(a, 8)", "a % -7")
    for dtype in ["u8", "i32", "u64"]:
        yield given(dtype) + stack("floor_divide(a, 0)", "a % 0", "a % 8", "floor_divide(99, a)")
    yield given("i16") + stack("a << 16", "a >> 16", "1 << a", "a >> 3")
    # A compiler that assumes no signed overflow gets these wrong.
    for dtype in ["i32", "i64"]:
        yield given(dtype) + stack("a + 1 > a", "abs(a) >= 0", "-a == a", "a * 2 < 0")
    # C would compute these in `int`, and not wrap in between.
    for dtype in ["i8", "u16"]:
        yield given(dtype) + stack("(a + a) >> 1", "floor_divide(a * a, 3)", "(!a) >> 2", "-a % 5")


def float_operators():
    powers = [(2, 10), (2, -2), (9, 0.5), (-8, 3), (-8, 2), (-8, 0.5), (1.1, 25.5), (10, 400)]
    powers += [(0.0, 0), (0.0, -1), (-0.0, -1), (-0.0, 3), (nan, 0), (1, nan), (nan, 1), (2, nan)]
    powers += [(-1, inf), (0.5, inf), (0.5, -inf), (2, -inf), (inf, -1), (-inf, 3), (-inf, 2)]
    for dtype in FLOATS:
        both = given_pairs(float_pairs(dtype), dtype)
        yield both + stack("a + b", "a - b", "a * b", "a / b")
        yield both + stack("floor_divide(a, b)", "a % b", "-a", "copysign(a, b)")
        yield both + stack("a < b", "a <= b", "a > b", "a >= b")
        yield both + stack("a == b", "a != b", "!(a < b)", "a == a")
        # NumPy leaves the extreme of 0.0 and -0.0 to the processor.
        yield given_pairs(float_pairs(dtype)[:-1], dtype) + stack("minimum(a, b)", "maximum(a, b)")
        yield Close(given_pairs(powers, dtype) + "a ** b", FEW_ULP[dtype])
        yield Close(given(dtype) + stack("a ** 2", "a ** 3", "a ** -2", "2 ** a"), FEW_ULP[dtype])
        # Identities of real numbers that floats do not obey.
        yield given(dtype) + stack("a + 0", "a * 0", "0 - a", "a - a")
        yield given(dtype) + stack("a / a", "(a + 1e8) - 1e8", "a * 3 / 3", "a * 0.7 + 0.1")


def operators():
    yield from integer_operators()
    yield from float_operators()

    both = given_pairs([(index % 2, index % 3) for index in range(19)], "bool")
    yield both + stack("a + b", "a * b", "minimum(a, b)", "maximum(a, b)")
    yield both + stack("a & b", "a | b", "a ^ b", "!a")
    yield both + stack("a < b", "a <= b", "a == b", "a != true")
    yield both + stack("floor_divide(a, b)", "a % b", "a << b", "a >> b")
    yield both + stack("a / b", "a * 2.5", "a - 1", "1 - b")

    close = [(-1, -1), (-1, 0), (0, 0), (5, 5), (5, 6), (6, 5), (-(2**63), 2**63), (0, 2**63)]
    close += [(2**k + i, 2**k + j) for k in (53, 62) for i in (0, 1) for j in (0, 1)]
    close += [(2**63 - 1, 2**63), (2**63 - 1, 2**63 - 1), (-2, -1)]
    for signed, unsigned in [("i64", "u64"), ("i8", "u64"), ("i32", "u32"), ("i8", "u8")]:
        yield given_pairs(close, signed, unsigned) + stack("a < b", "a == b", "b <= a", "a != b")
    yield given_pairs(close, "i64", "u64") + stack("a + b", "maximum(a, b)")
    yield given_pairs(integer_pairs("i8"), "i8", "u8") + stack("a + b", "a * b", "a % b", "a & b")
    yield given("u8") + stack("a < 256", "a > -1", "a == 256", "-1 != a")
    yield given("i8") + stack("a <= 128", "a == 255", "-129 >= a", "a > 126.5")
    yield given("u64") + stack("a == -1", "a > -1", "a > 9223372036854775807", "a <= 0")
    yield given("f32") + stack("a == 0.1", "a == array(0.1)", "a <= 1e-5", "a > 123456")

    pair = "let a = arange(19) * 5 - 40; let b = arange(19) % 4 + 1; "
    for names in [
        "add subtract multiply mod",
        "remainder power left_shift right_shift",
        "bitwise_and bitwise_or bitwise_xor pow",
        "equal not_equal less less_equal",
        "greater greater_equal",
        "divide true_divide",
    ]:
        yield pair + stack(*(f"{name}(a, b)" for name in names.split()))
    yield pair + stack("negative(a)", "invert(a)", "bitwise_invert(b)", "absolute(a)")
    yield pair + "a += b; a *= 3; a -= 1; a %= 17; a <<= b; a ^= 5; a |= 8; a &= 62; a >>= 1; a"
    yield pair + "b **= 2; b /= 4; b += array([[0], [100]]); b"
    yield "arange(3).reshape([3, 1, 1]) * 1000 + arange(17) * arange(2).reshape([2, 1])"
    yield "ones([2, 0, 1], u8) * ones(17, f32)"
    yield "array(3, u8) - array(5, u8)"
    yield "array(2.5) > array(2, i8)"

    for script in [
        "ones(17, u8) + 256",
        "ones(17, u8) * -1",
        "128 - ones(17, i8)",
        "ones(17, u64) + -1",
        "ones(17, i32) & 4294967295",
        "ones(17, bool) - ones(17, bool)",
        "-ones(17, bool)",
        "ones(17) & 1",
        "ones(17, f32) << 1",
        "!ones(17)",
        "ones(17, i64) | ones(17, u64)",
        "arange(17) ** -1",
        "arange(17) ** (arange(17) - 1)",
        "ones([3, 17]) + ones(3)",
        "ones(0) == ones(2)",
    ]:
        yield Error(script)


def maths():
    domain = [nan, -inf, -1e30, -100, -2, -1, -0.999, -0.5, -1e-10, -0.0, 0.0, 1e-20, 1e-4, 0.3]
    domain += [0.5, 0.999, 1, 1.001, pi / 2, 2, pi, 4.5, 10, 88.5, 89, 700, 711, 12345.678, inf]
    halves = [-2.5, -1.5, -0.5, -0.3, -0.0, 0.0, 0.49999997, 0.49999999999999994, 0.5, 1.5, 2.5]
    halves += [2.7, 8388607.5, 8388609, 2**52 - 0.5, 2**52 + 1, -1e30, inf, -inf, nan]
    for dtype in FLOATS:
        x = f"let a = {literal(domain, dtype)}; "
        for names in fours(INEXACT):
            yield Close(x + stack(*(f"{name}(a)" for name in names)), FEW_ULP[dtype])
        both = given_pairs(float_pairs(dtype) + [(0.0, -0.0), (inf, nan)], dtype)
        yield Close(both + stack("arctan2(a, b)", "hypot(a, b)"), FEW_ULP[dtype])
        yield x + stack("sqrt(a)", "square(a)", "abs(a)", "sign(a)")
        yield x + stack("isnan(a)", "isinf(a)", "isfinite(a)", "logical_not(a)")
        yield both + stack("logical_and(a, b)", "logical_or(a, b)", "logical_xor(a, b)")
        rounded = stack("floor(a)", "ceil(a)", "trunc(a)", "rint(a)")
        yield f"let a = {literal(halves, dtype)}; {rounded}"
        yield given(dtype) + stack("clip(a, -1, 2.5)", "clip(a, 3, 2)", "clip(a, nan, 1)")
        yield given(dtype) + stack("where(a, 1, a)", "where(a > 0, a, -0.0)", "positive(a)")
        eighths = f"let a = (arange(19) * 41.125 - 250).astype({dtype}); "
        rounded = stack("round(a)", "round(a, 1)", "round(a, 2)", "round(a, -2)")
        yield Close(eighths + rounded, FEW_ULP[dtype])

    for dtype in INTEGERS:
        yield given(dtype) + stack("abs(a)", "sign(a)", "square(a)", "clip(a, 2, 100)")
    yield given("i64") + stack("floor(a)", "ceil(a)", "trunc(a)", "round(a)")
    yield "let a = arange(19).astype(i32) * 25 - 225; " + stack("round(a, -1)", "round(a, -2)")
    yield given("i64") + stack("isnan(a)", "isinf(a)", "isfinite(a)", "logical_and(a, a + 1)")
    for dtype in ["bool", "i8", "u16", "i32", "u64"]:
        yield given(dtype) + stack("sqrt(a)", "rint(a)", "copysign(a, a)")
    yield Close(given("u8") + stack("log(a)", "sin(a)", "arctan2(a, a)"), FEW_ULP["f32"])
    yield Close(given("i32") + stack("log1p(a)", "erf(a)", "hypot(a, 3)"), FEW_ULP["f64"])
    unit = "let a = arange(19) / 20; "
    yield Close(unit + stack("asin(a)", "acos(a)", "atan(a)", "atan2(1, a)"), FEW_ULP["f64"])
    yield Close(unit + stack("asinh(a)", "acosh(a + 1)", "atanh(a)"), FEW_ULP["f64"])
    yield given("u64") + "where(arange(2).reshape([2, 1]) == 1, a, 7)"
    yield given("i8") + "where(a > 0, a, array(0.5, f32))"
    yield "clip(arange(17), array([[2], [5]]), arange(17) * 0.5 + 4)"
    yield Error("sign(ones(17, bool))")
    yield Error("where(ones(3) > 0, ones(17), 0)")


def cast_inputs(source, target):
    if source in FLOATS and target in INTEGERS:
        # Each bound, and the floats on either side of it.
        low, high = bounds(target)
        limits = np.array([low, high + 1], DTYPES[source])
        near = [*limits, *np.nextafter(limits, -inf), np.nextafter(limits[1], inf)]
        near = [float(value) if abs(value) > 1e-30 else 0.0 for value in near]
        ordinary = [-0.0, 0.9, -0.9, -1, 1.5, -100.7, high, low - 1, high * 0.75]
        return [nan, inf, -1e30, *near, *ordinary, 1e30, -inf, nan]
    if source in ("i64", "u64") and target in FLOATS:
        # Just above a tie, where rounding twice goes the wrong way.
        ties = [2**24 + 1, 2**53 + 1, 2**60 + 2**36 + 1, 2**63 + 2**39 + 1, 2**63 + 2**10 + 1]
        return edges(source) + ties
    if source == "f64":
        return edges(source) + [1 + 2**-24, 1 + 2**-24 + 2**-50, 3.4028235e38, 3.4028236e38]
    return edges(source)


def casts():
    for target in ALL:
        for sources in (SIGNED, UNSIGNED, ["bool", *FLOATS]):
            inputs = (literal(cast_inputs(source, target), source) for source in sources)
            yield join(*(f"astype({values}, {target})" for values in inputs))
    # No step of a chain may be skipped.
    yield given("f64") + stack("astype(astype(a, f32), f64)", "astype(astype(a, i16), f64)")
    yield given("i64") + stack(*(f"a.astype({via}).astype(i64)" for via in ("bool", "i8", "u32")))
    yield given("i64") + stack("astype(astype(a, f32), i64)", "astype(astype(a, f64), i64)")
    yield given("i16") + 'a.astype("uint8").astype("float32")'
    yield Error('ones(17).astype("float33")')


def dtypes_of(start, expressions):
    """Compares the dtype of each expression with the one that NumPy gives."""
    tests = (f"({e}).dtype == {DTYPE_NAMES[evaluate(start + e).dtype]}" for e in expressions)
    return f"{start}array([{', '.join(tests)}])"


def promotion():
    for dtype in ALL:
        start = f"let a = ones(2, {dtype}); "
        yield dtypes_of(start, [f"a + ones(2, {other})" for other in ALL])
        scalars = ["a + true", "a * 2", "2.5 * a", "a + array(1)", "a * array(1, f32)", "a / 2"]
        functions = ["a / a", "floor_divide(a, a)", "a < a", "sqrt(a)", "abs(a)", "floor(a)"]
        choices = ["where(a, a, 0)", "where(a, 0.5, a)", "maximum(a, 1)", "stack([a, ones(2, i8)])"]
        reductions = [f"{name}(a[newaxis], 1)" for name in "sum prod mean amax argmin std".split()]
        yield dtypes_of(start, [*scalars, *functions, *choices, *reductions, "a[newaxis] @ a"])
    lists = ["[true]", "[true, 2]", "[1, 2.5]", "[]", "[ones(1, u8), ones(1, i8)]"]
    yield dtypes_of("", [f"array({items})" for items in lists] + ["ones(1, f32) + [1]"])

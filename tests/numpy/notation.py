"""What cases are written in. A case is a script whose result is exact, a `Close` or an `Error`.

Each distinct kernel takes time to compile, so a case packs up to four results into one array.
"""

import math
from dataclasses import dataclass

SIGNED = ["i8", "i16", "i32", "i64"]
UNSIGNED = ["u8", "u16", "u32", "u64"]
INTEGERS = SIGNED + UNSIGNED
FLOATS = ["f32", "f64"]
ALL = ["bool", *INTEGERS, *FLOATS]

# About eight ulp, for one function; and room for the rounding of a sum and what follows it.
FEW_ULP = {"f32": "1e-6", "f64": "2e-15"}
SUMMED = {"f32": "1e-5", "f64": "1e-13"}


@dataclass(frozen=True)
class Close:
    script: str
    tolerance: str


@dataclass(frozen=True)
class Error:
    script: str
    # False for an error that only arrhai gives.
    in_numpy: bool = True


def bits(dtype):
    return int(dtype[1:])


def bounds(dtype):
    low = -(2 ** (bits(dtype) - 1)) if dtype in SIGNED else 0
    return low, low + 2 ** bits(dtype) - 1


def wrap(value, dtype):
    return (value - bounds(dtype)[0]) % 2 ** bits(dtype) + bounds(dtype)[0]


def number(value):
    # Rhai reads the digits of the least i64 as a number that is too large.
    return "-9223372036854775807 - 1" if repr(value) == str(-(2**63)) else repr(value).lower()


def literal(values, dtype):
    """An array of these values. Integers wrap around to fit."""
    if dtype == "u64":
        return f"{literal(values, 'i64')}.astype(u64)"
    if dtype in INTEGERS:
        values = [wrap(value, dtype) for value in values]
    else:
        values = map(bool if dtype == "bool" else float, values)
    return f"array([{', '.join(map(number, values))}], {dtype})"


def pattern(shape, dtype="i64", step=37):
    """A stored array of odd numbers from -99 to 101, with ties. Their sums and products are exact
    in any order, and no product is a zero of doubtful sign."""
    values = f"((arange({math.prod(shape)}) * {step} + 11) % 101 * 2 - 99)"
    return f"compute({values}.astype({dtype}).reshape({list(shape)}))"


def stack(*pieces):
    assert len(pieces) <= 4
    return f"stack([{', '.join(pieces)}])"


def join(*pieces):
    assert len(pieces) <= 4
    return f"concatenate([{', '.join(pieces)}])"


def flat(*pieces):
    return join(*(f"({piece}).reshape(-1)" for piece in pieces))


def fours(items):
    return [items[start : start + 4] for start in range(0, len(items), 4)]

"""Evaluates a one-line arrhai script with NumPy, under arrhai's rules where the two differ.

A script is statements with "; " between them, and ends in an expression. It must keep to what Rhai
and Python read alike: parentheses around shifts and comparisons, and no `/` or `%` of plain
integers.
"""

import copy
import math
import re

import numpy as np
import scipy.special

DTYPES = {"bool": np.dtype(bool)} | {
    f"{kind}{bits}": np.dtype(f"{kind}{bits // 8}")
    for kind in "iuf"
    for bits in (8, 16, 32, 64)
    if kind != "f" or bits >= 32
}
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}
# Functions of one operand that are right to a few ulp, not to the bit.
INEXACT = (
    "exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh tanh "
    "arcsinh arccosh arctanh erf"
).split()

SYNTAX = [
    (r"#\{ (.*?) \}", lambda found: f"**options({found[1].replace(':', '=')})"),
    (r"!(?!=)", "~"),
    (r"(?<=\d)\.\.(?=\d)", ":"),
    # Arrays are values: no two variables share writes, and `+=` is no write in place.
    (r"^let (\w+) = (.*)", r"\1 = own(\2)"),
    (r"^(\w+) ([-+*/%&|^]|\*\*|<<|>>)= (.*)", r"\1 = \1 \2 (\3)"),
]


def options(**named):
    return {key: tuple(value) if isinstance(value, list) else value for key, value in named.items()}


def astype(a, dtype):
    """A float saturates as it becomes an integer, and NaN becomes 0."""
    if a.dtype.kind != "f" or dtype.kind not in "iu":
        return a.astype(dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    values = [0 if math.isnan(x) else int(min(max(x, low), high)) for x in a.ravel().tolist()]
    return np.array(values, dtype).reshape(a.shape)


def float_function(function, working=None):
    """Gives f32 where NumPy gives f16. Rounding once from a wider `working` dtype keeps the
    errors of NumPy's vector code, which vary with the processor, out of the expected values."""

    def call(*operands):
        dtype = np.promote_types(np.result_type(*operands), np.float32)
        wide = [np.asarray(operand, dtype).astype(working or dtype) for operand in operands]
        return function(*wide).astype(dtype)

    return call


NAMES = {name: getattr(np, name) for name in np.__all__} | DTYPES
NAMES |= {name: float_function(NAMES[name]) for name in ("sqrt", "rint", "copysign")}
NAMES |= {
    name: float_function(NAMES[name], np.longdouble)
    for name in [*INEXACT, *"arctan2 hypot asin acos atan atan2 asinh acosh atanh".split()]
    if name != "erf"
}
NAMES |= {
    "true": True,
    "false": False,
    "own": copy.deepcopy,
    "options": options,
    "astype": astype,
    "compute": lambda a: a,
    "empty": np.zeros,
    "empty_like": np.zeros_like,
    "variance": np.var,
    "norm": np.linalg.norm,
    "erf": float_function(scipy.special.erf, np.float64),
    "softmax": scipy.special.softmax,
    "log_softmax": scipy.special.log_softmax,
    "logsumexp": scipy.special.logsumexp,
    "sigmoid": scipy.special.expit,
    "relu": lambda a: np.maximum(a, 0),
}


def to_python(statement):
    for pattern, replacement in SYNTAX:
        statement = re.sub(pattern, replacement, statement)
    return statement


def evaluate(script):
    *statements, result = map(to_python, script.split("; "))
    names = dict(NAMES)
    exec("\n".join(statements), names)
    return np.asarray(eval(result, names))

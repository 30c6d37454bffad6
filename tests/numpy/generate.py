#!/usr/bin/env python3
"""Writes expected.txt: the scripts of the cases_*.py files, each with NumPy's answer.

A line is one case, in six fields with tabs between them:

  group      the test that runs it
  script     one line of arrhai that ends in the result: an array, or a plain bool
  dtype      arrhai's name for it; or `error`, with the remaining fields empty
  shape      lengths with commas between them; empty for 0-d
  tolerance  `0` for the same bits; else `t` or `t,atol`, for |got - want| <= t * max(|want|, 1e-30)
             + atol. Under any tolerance, NaN matches only NaN, and an infinity only itself
  values     in row-major order, with spaces between them; bools are 0 and 1
"""

import warnings
from pathlib import Path

import cases_elementwise as elementwise
import cases_structure as structure
from notation import Close, Error
from reference import DTYPE_NAMES, evaluate

GROUPS = [
    structure.constructors,
    elementwise.operators,
    elementwise.maths,
    elementwise.casts,
    elementwise.promotion,
    structure.reductions,
    structure.shapes,
    structure.indexing,
    structure.products,
    structure.stdlib,
]


def numpy_refuses(script):
    try:
        evaluate(script)
    except (ValueError, TypeError, IndexError, OverflowError, ZeroDivisionError):
        return True
    return False


def fields(case):
    if isinstance(case, Error):
        if numpy_refuses(case.script) != case.in_numpy:
            raise AssertionError(f"NumPy {'accepts' if case.in_numpy else 'refuses'} this")
        return [case.script, "error", "", "", ""]
    script, tolerance = (case.script, case.tolerance) if isinstance(case, Close) else (case, "0")
    result = evaluate(script)
    values = result.astype(int) if result.dtype == bool else result
    shape = ",".join(map(str, result.shape))
    return [script, DTYPE_NAMES[result.dtype], shape, tolerance, " ".join(map(str, values.flat))]


def main():
    # Overflow, division by zero and empty means are what the cases are about.
    warnings.simplefilter("ignore", RuntimeWarning)
    lines = []
    for group in GROUPS:
        for case in group():
            try:
                lines.append("\t".join([group.__name__, *fields(case)]) + "\n")
            except Exception as error:
                error.add_note(f"in the case {case}")
                raise
    Path(__file__).with_name("expected.txt").write_text("".join(lines), newline="\n")
    print(f"wrote {len(lines)} cases")


if __name__ == "__main__":
    main()

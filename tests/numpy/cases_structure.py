"""Constructors, reductions, shapes, indexing, products and the standard library."""

from itertools import product

from cases_elementwise import given
from notation import (
    ALL,
    FEW_ULP,
    FLOATS,
    SUMMED,
    Close,
    Error,
    flat,
    fours,
    join,
    pattern,
    stack,
)

# Either side of a vector, a warp, a work group and a split into partial results.
LENGTHS = [1, 5, 17, 33, 130, 1025, 5000, 70001]
CUBE = "let a = arange(60).reshape([3, 4, 5]); "


def errors(start, *scripts):
    return [Error(start + script) for script in scripts]


def constructors():
    yield from [
        "array([[[1], [2]], [[3], [-4]]], i16)",
        "array([true, 2, -0.0, nan])",
        "array([[], []])",
        "array(-7, i8)",
        "array([0, 2, -1], bool)",
        "array([9223372036854775807, -9223372036854775807 - 1, 9007199254740993])",
        "array([arange(3), [0.5, 1, 2], ones(3, u8)])",
        "asarray(arange(17), f32)",
        'zeros([2, 0, 3], "uint16")',
        "ones([])",
        "ones([2, 9], bool)",
        "empty([2, 9], i32)",
        stack("full(17, -0.0)", "full(17, nan)", "full(17, -inf)", "full(17, 0.1)"),
        "full([2, 3], [1, 2, 3], u8)",
        "full(17, 9007199254740993)",
        "full(3, true)",
        "let a = ones([2, 9], i8); " + stack("zeros_like(a)", "empty_like(a)", "full_like(a, -3)"),
        "ones_like(arange(17), f32)",
        flat("eye(3)", "eye(2, 5)", "eye(4, 3, -1)", "eye(2, 3, 5)"),
        "eye(3, #{ k: 1, dtype: bool })",
        "eye(0)",
        join("arange(-3, 17)", "arange(10, 0, -3)", "arange(0, 10, 11)", "arange(0, 5, -1)"),
        "arange(9223372036854775790, 9223372036854775807)",
        "arange(-4)",
        "arange(3, 250, 13, #{ dtype: u8 })",
        join("arange(2.5)", "arange(1, -1, -0.125)"),
        Close("arange(1, 2.75, 0.1)", FEW_ULP["f64"]),
        Close(join("linspace(0.1, 0.7, 19)", "linspace(5, 2, 2)", "linspace(2, 2, 3)"), "2e-15"),
        # The last value is the endpoint itself.
        "linspace(0.1, 0.9, 50)[::49]",
        "linspace(4, -4, 32, #{ endpoint: false, dtype: f32 })",
        "linspace(0, 1).shape[0] == 50",
        "linspace(0, 1, 0)",
    ]
    yield from errors("", "array([[1, 2], [3]])", "array([1, [2]])", "array([256], u8)")
    yield from errors("", "array([-1], u32)", "zeros([2, -1])", "zeros(2.5)", "eye(-1)")
    yield from errors("", "arange(0, 5, 0)", "arange(0, inf)", "linspace(0, 1, -1)")
    yield Error("full([2, 3], [1, 2])")


def reductions_by_length():
    for n in LENGTHS:
        yield f"let a = {pattern([n])}; " + stack("sum(a)", "min(a)", "argmax(a)", "argmin(a)")
        rows = f"let a = {pattern([3, n], 'f32')}; "
        yield rows + stack("sum(a, 1)", "amax(a, -1)")
        columns = f"let a = {pattern([n, 3], 'i32')}; "
        yield columns + stack("sum(a, 0)", "argmin(a, 0)")
    # The answer hangs on the last element, or on the first of two NaNs.
    for n in [17, 1025, 70001]:
        last = f"let a = arange({n}) == {n - 1}; "
        yield last + stack("any(a)", "all(!a)", "any(a[:-1])", "all(!a[:-1])")
        holes = f"let i = arange({n}); let a = where((i == {n // 2}) | (i == {n - 1}), nan, i); "
        yield holes + stack("argmax(a)", "argmin(a)", "max(a)", "min(a)")
    yield f"let a = {pattern([130, 1025], 'f64')}; sum(a, 0)[::64]"
    yield f"let a = {pattern([5000, 5], 'f32')}; argmax(a, 1)[-19:]"
    yield f"let a = {pattern([5, 1025, 3], 'i16')}; sum(a, 1)"
    yield f"let a = {pattern([130, 3, 130], 'i16')}; sum(a, #{{ axis: [0, 2] }})"


def reductions_by_dtype():
    for dtype in ALL:
        yield given(dtype) + stack("min(a)", "max(a)", "min(a[5:15])", "max(a[5:15])")
    for dtype in ["bool", "i8", "u8", "i32", "i64", "u64"]:
        yield given(dtype) + stack("sum(a)", "prod(a[3:12])", "sum(a[:2])")
    for dtype in ["bool", "i8", "u64"]:
        yield given(dtype) + stack("argmin(a)", "argmax(a)", "argmin(a[1:])", "argmax(a[2:])")
    # Every element is on the far side of zero, or equals the reduction's starting value.
    yield stack("max(arange(17) - 99)", "min(arange(17) + 99)", "argmax(full(33, 0, u8))")
    yield stack("argmax(full(33, -inf))", "argmin(full(33, inf))", "max(full(33, -inf))")
    yield given("u8") + "sum(a, #{ dtype: u8 })"
    yield "sum(arange(33).astype(f32) + 16777000, #{ dtype: f64 })"
    yield Close("mean(full(33, 9223372036854775807))", FEW_ULP["f64"])
    yield Close(given("u8") + stack("mean(a)", "variance(a)", "mean(a > 7)"), SUMMED["f64"])
    yield given("f32") + stack("all(a[:2])", "all(a)", "any(a[:1])", "any(a[2:3])")
    special = "let a = array([[inf, 1], [inf, -inf], [0, inf], [1, nan]]); "
    yield special + stack("sum(a, 1)", "prod(a, 1)", "mean(a, 1)", "variance(a, 1)")


def reductions_by_axis():
    cube = f"let a = {pattern([3, 4, 5])}; "
    for axis in [0, 1, -1]:
        yield cube + stack(*(f"{name}(a, {axis})" for name in ("sum", "prod", "amin", "argmax")))
    for axes in [[0, 1], [2, 0], [-1, -2], [0, 1, 2], []]:
        options = f"#{{ axis: {axes}, keepdims: true }}"
        yield cube + stack(f"sum(a, {options})", f"max(a, {options})")
    yield cube + "argmin(a, #{ keepdims: true })"
    yield cube + "argmin(a, #{ axis: 1, keepdims: true })"
    yield cube + stack("any(a > 80, 1)", "all(a > -60, 1)")
    yield cube + stack("argmax(a.T)", "argmin(a[::-1, 1:, ::-2])", "sum(a[:, ::3, 1::2])")
    yield cube + "sum(amax(a - amin(a, #{ axis: 1, keepdims: true }), 2), 0)"
    yield "sum(broadcast_to(arange(5), [33, 5]), 0)"
    yield stack("sum(array(5))", "max(array(5))", "argmax(array(5))")
    yield "all(arange(17) >= 0)"

    none = "let a = zeros([3, 0], f32); "
    yield none + stack("sum(a, 1)", "prod(a, 1)", "mean(a, 1)", "variance(a, 1)")
    yield none + stack("any(a, 1)", "all(a, 1)")
    yield none + "amax(a, 0)"
    yield none + "sum(a, #{ keepdims: true })"
    yield from errors(none, "max(a)", "amin(a, 1)", "argmax(a)", "argmin(a, 1)")
    yield from errors(CUBE, "sum(a, 3)", "mean(a, -4)", "sum(a, #{ axis: [1, -2] })")
    yield from errors(CUBE, "argmax(a, #{ axis: [0, 1] })", "sum(a, 0.5)")
    yield Error(CUBE + "min(a, 0)", in_numpy=False)


def statistics():
    for dtype in FLOATS:
        a, tolerance = f"let a = {pattern([5, 33], dtype)}; ", SUMMED[dtype]
        spread = ["mean(a, 1)", "variance(a + 1000, 1)", "std(a, #{ axis: 1, ddof: 1 })"]
        yield Close(a + stack(*spread), tolerance)
        yield Close(a + stack(*(f"norm(a, {p}, 1)" for p in (1, 2, 3, 0.5))), tolerance)
        yield a + stack(*(f"norm(a - 1, {p}, 1)" for p in (0, "inf", "-inf")))
    a = f"let a = {pattern([5, 33])}; "
    yield Close(a + stack("norm(a)", 'norm(a, "fro")', "norm(a, 1)", "norm(a, inf)"), "1e-13")
    yield Close(a + "norm(a, #{ axis: 0, keepdims: true })", "1e-13")
    yield Close(CUBE + "norm(a, 1, #{ axis: [2, 0] })", "1e-13")
    yield Close(CUBE + "std(a, #{ axis: [0, 2], keepdims: true })", "1e-13")
    yield stack("variance(ones(1), #{ ddof: 1 })", "variance(arange(2), #{ ddof: 3 })")
    # A running f32 total would be wrong in the fourth digit.
    yield Close("mean(full(70001, 0.1, f32))", "2e-6")
    yield from errors(CUBE, "norm(a, 1)", 'norm(a[0, 0], "fro")', "norm(a[0], 3)")


def reductions():
    yield from reductions_by_length()
    yield from reductions_by_dtype()
    yield from reductions_by_axis()
    yield from statistics()


def shapes():
    for script in [
        "a.reshape(2, -1, 3)",
        "a.transpose(1, 2, 0)",
        "transpose(a, [-1, 0, 1]).reshape([6, 10]).T.reshape([4, 15])",
        flat("a.T", "a.mT", "a[:, 1:3]", "a[::-1, :, ::2]"),
        "(a.T + 1).reshape([10, 6])[1::3, ::-1] * arange(6)",
        "a[:1, :1, 2:3].reshape([])",
        "a[:0].reshape([5, -1, 2])",
        stack("roll(a, 7)", "roll(a, -61)", "roll(a, 5, 2)", "roll(a, -1, -2)"),
        stack("roll(a, [1, -2], [0, 2])", "roll(a, [1, 2], [1, 1])", "roll(a, 1, [0, 1])"),
        "roll(roll(a, 2, 2)[:, :, 1:], -1, 2).T",
        "roll(a[:, :0], 3, 1)",
        stack("flip(a)", "flip(a, 1)", "flip(a, [0, -1])", "flip(roll(a, 1, 2), 2)"),
        "stack([a[0], a[1] * 0.5, a[2] > 50], 1)",
        "stack([a[0, 0], a[1, 1]], -1)",
        "concatenate([a[:, :1], a[:, :0], -a[:, 2:]], 1)",
        "concat([a[..., 3:], a[..., :1]], -1).reshape([4, 9])[::-1]",
        "concatenate([concatenate([a[0], a[2]]).T, a[1].T], 1)",
        "sum(concatenate([a, a * a], 2), 2)",
        "broadcast_to(a[0, :, :1], [2, 4, 3]).reshape([3, 8])",
        "broadcast_to(a[0, 0, :1], [2, 0])",
        "expand_dims(a[0], [0, -1])",
        "squeeze(a[:1, :, 1:2])",
        "squeeze(a[:1, :, 1:2], -1)",
    ]:
        yield CUBE + script
    yield "arange(64).reshape([2, 2, 2, 2, 2, 2]).transpose([5, 0, 3, 1, 4, 2]) + 1"
    yield f"let a = {pattern([67, 35], 'u8')}; compute(a.T + 1)[::17, ::11]"
    yield "concatenate([arange(17) > 3, arange(3).astype(i8) - 2, full(2, 200, u8)])"
    yield f"concatenate([{', '.join(f'arange({n})' for n in range(12))}])"
    yield from errors(
        CUBE,
        *["a.reshape([7, -1])", "a.reshape([-1, -1])", "a.reshape(61)", "a[:0].reshape([0, -1])"],
        *["transpose(a, [0, 1])", "transpose(a, [0, 1, 1])", "a[0, 0].mT", "flip(a, 3)"],
        *["roll(a, 1, 3)", "roll(a, [1, 2], [0, 1, 2])", "squeeze(a, 0)", "expand_dims(a, 4)"],
        *["stack([a, a.T])", "stack([])", "concatenate([a, a[0]])", "concatenate([a, a.T], 1)"],
        *["concatenate([a[0, 0, 0], a[0, 0, 1]])", "broadcast_to(a, [4, 5])"],
    )


def indexing():
    line = "let a = arange(19); "
    ends = [("", ""), (3, 14), (14, 3), (-15, -2), (-2, -15), (4, -4), (-4, 4), (-99, 99)]
    ends += [(99, -99), ("", -20), (-20, ""), (19, ""), (7, 7), ("", 0), (-1, ""), ("", -1)]
    for step, some in product([1, -1, 3, -4], fours(ends)):
        yield line + join(*(f"a[{start}:{stop}:{step}]" for start, stop in some))
    yield line + join("a[::99]", "a[::-99]", "a[2..6]", "a[::-1][2::3][::-2]")
    yield line + join("a[::9223372036854775807]", "a[-9223372036854775807:9223372036854775807]")
    yield line + "a[-19]"
    yield line + "(a > 5)[-1]"
    for index in [
        "-1",
        "1, -2, 3",
        ":, 2",
        "..., -1",
        "1, ..., 2, 3",
        "newaxis, ..., None, 1",
        "::-1, 1:3, ::-2",
        "2:1, :, 0",
        "1][::-1][0",
        "a[0, 0, 2], a[0, 0, 1]:",
    ]:
        yield f"{CUBE}a[{index}]"

    grid = "let a = compute(arange(35).reshape([5, 7])); "
    for statements in [
        "a[-1, -1] = -1; a[0] = 9; a[:, 2] = arange(5)",
        "a[::-2, 1::3] = array([[-1], [-2], [-3]])",
        "a[...] = a[::-1, ::-1]",
        "a[1:] = a[:-1]; a[:, :-2] = a[:, 2:]",
        "a[:, :5] = a[:, :5].T",
        "a[1:-1, 1:-1] += a[:-2, 2:] * 100; a[2] *= -1",
        "a[3:3] = 1; a[2][1:3] = true; a[newaxis, 4] = ones([1, 1, 7], u8)",
        "a[0] = sum(a, 0); a[:, 0] = amax(a, 1)",
        "let b = a; let c = a[1]; b[1] = 0; c[:] = -1; a[0] = b[1] + c",
    ]:
        yield f"{grid}{statements}; a"
    yield "let a = broadcast_to(arange(3), [2, 3]); a[0, 1] = 9; a"
    yield "let a = zeros(19, f32); a[::2] = 0.1; a[1::2] = arange(9) / 7; a"
    yield "let a = zeros(19, u8); a[1:] = arange(18) * 20; a"
    yield "let a = zeros(19, bool); a[3::5] = true; a"
    yield "let a = array(1.5); a[...] = 2; a"
    yield "let a = compute(arange(5000)); a[1:] = a[:-1]; a[::-1] = a; sum(a * arange(5000))"

    yield from errors(CUBE, "a[3]", "a[0, -5]", "a[0, 0, 0, 0]", "a[::0]", "a[..., 0, ...]")
    yield from errors(CUBE, "a[1.0]", "a[0.5:]", "a[:0][0]", "a[3] = 0; a", "a[0] = ones(4, i8); a")
    yield Error("let a = zeros(3, u8); a[0] = 256; a")
    yield Error(CUBE + "a[0] = 0.5; a", in_numpy=False)


def operands(left, right, dtype, right_dtype=None):
    return f"let a = {pattern(left, dtype)}; let b = {pattern(right, right_dtype or dtype, 53)}; "


def products():
    for dtype in ["f32", "f64", "i32"]:
        yield operands([5, 33], [33, 7], dtype) + "a @ b"
        yield operands([19, 3], [5, 19], dtype) + "a.T @ b.T"
        yield operands([9, 130], [130], dtype) + join("a @ b", "b @ a.T", "dot(b, b).reshape(1)")
        yield operands([2, 1, 3, 17], [3, 17, 2], dtype) + "matmul(a, b)"
        # The sums cover every element of a result that is too large to list.
        large = operands([67, 131], [131, 133], dtype) + "let c = compute(a @ b).astype(i64); "
        yield large + join("sum(c * arange(133), 1)", "c[-1, -5:]")
    for dtype in ["i8", "u8", "i64", "u64"]:
        yield operands([3, 17], [17, 5], dtype) + "a @ b"
    yield operands([3, 5], [5, 7], "i64") + "(a > 20) @ (b > 20)"
    yield operands([3, 17], [17, 5], "i64") + "(a * 1000000000000001) @ b"
    yield operands([3, 17], [17, 5], "u8", "f32") + "a @ b"
    yield operands([3, 17], [17, 5], "i32", "f32") + "dot(a, b)"
    yield operands([3, 5000], [5000, 2], "f64") + "a @ b"
    yield operands([70001], [70001, 3], "f64") + "a @ b"
    yield operands([17, 1], [1, 5], "f32") + "a @ b"
    yield operands([3, 4, 17], [17], "f32") + stack("a @ b", "b @ a.mT")
    yield operands([3, 19, 17], [3, 19, 18], "f32") + "compute(a.mT @ b)[:, ::8, ::-6]"
    yield operands([40, 40], [40, 40], "f32") + "compute(a[::-2, 1:34] @ b[5:38, 3::2])[::4, ::3]"
    yield operands([33], [33, 17], "f32") + "compute(broadcast_to(a, [18, 33]) @ b)[::17]"
    yield operands([2, 3, 4], [5, 4, 2], "i64") + "dot(a, b)"
    yield operands([5, 5], [5], "f64") + "maximum(a @ a @ a + b, 0)"
    yield "dot(arange(17), array(3))"
    # TF32 keeps eleven bits, and these numbers need thirteen.
    wide = "let a = (arange(4096).reshape([64, 64]) + 4097).astype(f32); "
    yield wide + "compute(a @ eye(64, 64, 0, f32))[::21, ::9]"
    yield "array([[inf, 1], [nan, 1], [2, 3]]) @ array([[0.0, 1], [1, 1]])"
    yield "ones([3, 0], f32) @ ones([0, 5], f32)"
    yield "ones([0, 2, 3]) @ ones([3, 5])"
    yield from errors(CUBE, "a @ a", "a @ ones(4)", "a @ ones([2, 5, 1])", "a @ array(2)")
    yield Error("dot(ones(3), ones(4))")


def stdlib():
    for dtype in FLOATS:
        tolerance = SUMMED[dtype]
        a = f"let a = {pattern([3, 17], dtype)} / 16; "
        yield Close(a + stack("softmax(a)", "softmax(a, 0)", "softmax(a + 1000, -1)"), tolerance)
        logs = stack("log_softmax(a)", "log_softmax(a * 100, 1)")
        yield Close(a + logs, f"{tolerance},{FEW_ULP[dtype]}")
        yield Close(a + flat("logsumexp(a)", "logsumexp(a - 1000, 1)"), tolerance)
        yield Close(given(dtype) + stack("sigmoid(a)", "sigmoid(a * 20)"), FEW_ULP[dtype])
    yield Close(CUBE + "logsumexp(a, #{ axis: [0, 2], keepdims: true })", "1e-13")
    infinite = "let a = array([[-inf, 0], [-inf, -inf], [inf, 1], [nan, 1]]); "
    yield Close(infinite + "logsumexp(a, 1)", "1e-13")
    yield Close(infinite + "softmax(a, 1)", "1e-13")
    yield Close("softmax(arange(17))", "1e-13")
    yield given("f32") + "relu(a + 0.5)"
    yield given("i8") + "relu(a)"
    yield "outer(arange(6).reshape([2, 3]), array([0.5, -2], f32))"
    yield Error("softmax(ones([2, 3]), 2)")

// Building blocks of learning algorithms, with SciPy's names and defaults.
//
// A function that is defined for two counts of parameters takes those past the fewer as optional,
// by position or by name. One that is skipped arrives as `()`. The doc comment is its help.

/// `exp(x) / sum(exp(x))` along an axis, or over all of them, without overflow.
/// > softmax([0, 0, log(2.0)])
/// [0.25 0.25 0.5 ]
fn softmax(x, axis) {
    let over = #{ axis: axis, keepdims: true };
    let e = exp(below_maximum(x, over));
    e / sum(e, over)
}
fn softmax(x) { softmax(x, ()) }

/// `log(softmax(x))`, without underflow.
/// > log_softmax([0, -1000])
/// [    0. -1000.]
fn log_softmax(x, axis) {
    let over = #{ axis: axis, keepdims: true };
    let shifted = below_maximum(x, over);
    shifted - log(sum(exp(shifted), over))
}
fn log_softmax(x) { log_softmax(x, ()) }

/// `log(sum(exp(a)))` along an axis, or over all of them, without overflow.
/// > logsumexp([1000, -inf])
/// 1000.0
fn logsumexp(a, axis, keepdims) {
    let a = floats(array(a));
    let over = #{ axis: axis, keepdims: true };
    let top = finite_part(if a.size > 0 { amax(a, over) } else { sum(a, over) });
    let total = sum(exp(a - top), #{ axis: axis, keepdims: keepdims });
    log(total) + reshape(top, total.shape)
}
fn logsumexp(a) { logsumexp(a, (), ()) }

/// The logistic function, `1 / (1 + exp(-x))`.
/// > sigmoid([-inf, 0, inf])
/// [0.  0.5 1. ]
fn sigmoid(x) { 1.0 / (1.0 + exp(-floats(x))) }

/// `x` where it is positive, else 0.
/// > relu([-2, 3])
/// [0 3]
fn relu(x) { maximum(x, 0) }

/// Each element of `a` times each element of `b`.
/// > outer([1, 2], [1, 10])
/// [[ 1 10]
///  [ 2 20]]
fn outer(a, b) { expand_dims(reshape(a, -1), 1) * reshape(b, -1) }

private fn below_maximum(x, over) {
    let x = floats(array(x));
    x - amax(x, over)
}

// Zero in place of infinities and NaN, which would spoil a difference.
private fn finite_part(x) { where(isfinite(x), x, 0) }

// Integers would wrap around when they are negated or subtracted.
private fn floats(x) {
    if type_of(x) == "ndarray" && x.dtype in [f32, f64] { x } else { divide(x, 1) }
}

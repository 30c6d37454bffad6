"""The `core` group."""

from math import isqrt
from typing import Any

import numpy as np

from .common import State, Workload, f32, uniform

INNER = (slice(1, -1), slice(1, -1))


def black_scholes(xp: Any, spot: Any, strike: Any, years: Any) -> State:
    rate, vol = 0.02, 0.3
    root = vol * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + (rate + 0.5 * vol * vol) * years) / root
    d2 = d1 - root
    n1, n2 = (0.5 + 0.5 * xp.erf(d * 0.7071067811865476) for d in (d1, d2))
    discounted = strike * xp.exp(-rate * years)
    return spot * n1 - discounted * n2, discounted * (1 - n2) - spot * (1 - n1)


def softmax(xp: Any, x: Any) -> State:
    e = xp.exp(x - xp.amax(x, axis=1, keepdims=True))
    return (e / xp.sum(e, axis=1, keepdims=True),)


def standardize(xp: Any, x: Any) -> State:
    centred = x - xp.mean(x, axis=0)
    return (centred / xp.sqrt(xp.mean(centred * centred, axis=0) + 1e-5),)


def heat(xp: Any, u: Any) -> State:
    around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
    return (xp.put(u, INNER, 0.2 * (u[INNER] + around)),)


def life(xp: Any, cells: Any) -> State:
    rows = cells + xp.roll(cells, 1, 0) + xp.roll(cells, -1, 0)
    block = rows + xp.roll(rows, 1, 1) + xp.roll(rows, -1, 1)
    return (xp.cast((block == 3) | ((block == 4) & (cells == 1)), cells),)


def mandelbrot(xp: Any, x: Any, y: Any, count: Any, cx: Any, cy: Any) -> State:
    inside = x * x + y * y <= 4
    return (
        xp.where(inside, x * x - y * y + cx, x),
        xp.where(inside, 2 * x * y + cy, y),
        count + inside,
    )


def nbody(xp: Any, pos: Any, vel: Any, mass: Any) -> State:
    d = pos[None, :, :] - pos[:, None, :]
    r2 = xp.sum(d * d, axis=2) + 0.01
    pull = mass[None, :] / (r2 * xp.sqrt(r2))
    vel = vel + 0.001 * xp.sum(d * pull[:, :, None], axis=1)
    return pos + 0.001 * vel, vel


def kmeans(xp: Any, centres: Any, points: Any, ids: Any) -> State:
    d = points[:, None, :] - centres[None, :, :]
    nearest = xp.argmin(xp.sum(d * d, axis=2), axis=1)
    member = xp.cast(nearest[:, None] == ids[None, :], points)
    return (member.T @ points / (xp.sum(member, axis=0)[:, None] + 1e-9),)


def conjugate_gradient(xp: Any, x: Any, r: Any, p: Any, rr: Any) -> State:
    ap = 4.01 * p - xp.roll(p, 1, 0) - xp.roll(p, -1, 0) - xp.roll(p, 1, 1) - xp.roll(p, -1, 1)
    alpha = rr / xp.sum(p * ap)
    r = r - alpha * ap
    rr_next = xp.sum(r * r)
    return x + alpha * p, r, r + rr_next / rr * p, rr_next


def lorenz(xp: Any, x: Any, y: Any, z: Any) -> State:
    dt = 0.001
    return x + dt * 10 * (y - x), y + dt * (x * (28 - z) - y), z + dt * (x * y - 8 / 3 * z)


def logistic(xp: Any, w: Any, x: Any, y: Any) -> State:
    p = 1 / (1 + xp.exp(-(x @ w)))
    return (w - 0.5 / x.shape[0] * ((p - y) @ x),)


def mlp(xp: Any, w1: Any, w2: Any, x: Any, onehot: Any) -> State:
    pre = x @ w1
    hidden = pre * (pre > 0)
    (p,) = softmax(xp, hidden @ w2)
    delta = (p - onehot) / x.shape[0]
    return w1 - 0.1 * (x.T @ (delta @ w2.T * (pre > 0))), w2 - 0.1 * (hidden.T @ delta)


def square(side: int, scale: int) -> tuple[int, int]:
    return (side // isqrt(scale),) * 2


def options_state(rng: np.random.Generator, scale: int) -> State:
    return tuple(uniform(rng, 2**26 // scale, *span) for span in ((5, 30), (1, 100), (0.25, 10)))


def mandelbrot_state(_: np.random.Generator, scale: int) -> State:
    side = square(4096, scale)[0]
    cx, cy = np.linspace(-2, 1, side, dtype=f32), np.linspace(-1.5, 1.5, side, dtype=f32)
    x, y, count = (np.zeros((side, side), dtype) for dtype in (f32, f32, np.int32))
    return x, y, count, cx[None, :], cy[:, None]


def nbody_state(rng: np.random.Generator, scale: int) -> State:
    n = square(8192, scale)[0]
    return uniform(rng, (n, 3), -1, 1), np.zeros((n, 3), f32), uniform(rng, n) / n


def kmeans_state(rng: np.random.Generator, scale: int) -> State:
    points = uniform(rng, (2**20 // scale, 16))
    return points[:32].copy(), points, np.arange(32)


def conjugate_gradient_state(rng: np.random.Generator, scale: int) -> State:
    b = rng.random(square(1024, scale))
    return np.zeros_like(b), b, b.copy(), np.asarray(np.sum(b * b))


def logistic_state(rng: np.random.Generator, scale: int) -> State:
    x = uniform(rng, (2**21 // scale, 64), -1, 1)
    return np.zeros(64, f32), x, (x @ uniform(rng, 64, -1, 1) > 0).astype(f32)


def mlp_state(rng: np.random.Generator, _: int) -> State:
    w1, w2 = uniform(rng, (784, 128), -0.05, 0.05), uniform(rng, (128, 10), -0.05, 0.05)
    return w1, w2, uniform(rng, (256, 784)), np.eye(10, dtype=f32)[rng.integers(0, 10, 256)]


CORE = {
    "black_scholes": Workload(options_state, black_scholes, 10, repeats=True),
    "softmax": Workload(
        lambda r, s: (uniform(r, (16384 // s, 4096), -5, 5),), softmax, 10, repeats=True
    ),
    "standardize": Workload(
        lambda r, s: (uniform(r, (2**20 // s, 64)),), standardize, 10, repeats=True
    ),
    "heat": Workload(lambda r, s: (uniform(r, square(8192, s)),), heat, 100),
    "life": Workload(
        lambda r, s: ((uniform(r, square(8192, s)) < 0.3).astype(np.uint8),), life, 100
    ),
    "mandelbrot": Workload(mandelbrot_state, mandelbrot, 100),
    "nbody": Workload(nbody_state, nbody, 10),
    "kmeans": Workload(kmeans_state, kmeans, 10),
    "conjugate_gradient": Workload(conjugate_gradient_state, conjugate_gradient, 200, polls=True),
    "lorenz": Workload(
        lambda r, _: tuple(uniform(r, 1024, -10, 10) for _ in range(3)), lorenz, 2000
    ),
    "logistic": Workload(logistic_state, logistic, 50),
    "mlp": Workload(mlp_state, mlp, 200),
}

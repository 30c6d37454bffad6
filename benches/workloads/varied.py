"""The `varied` group."""

from typing import Any

import numpy as np

from .common import INNER_3D, State, Workload, f32, odd, uniform
from .core import softmax


def wave(xp: Any, u: Any, previous: Any) -> State:
    along_z = u[:-2, 1:-1, 1:-1] + u[2:, 1:-1, 1:-1]
    along_y = u[1:-1, :-2, 1:-1] + u[1:-1, 2:, 1:-1]
    along_x = u[1:-1, 1:-1, :-2] + u[1:-1, 1:-1, 2:]
    curvature = along_z + along_y + along_x - 6 * u[INNER_3D]
    return xp.put(previous, INNER_3D, 2 * u[INNER_3D] - previous[INNER_3D] + 0.1 * curvature), u


def laplacian(xp: Any, a: Any) -> Any:
    return xp.roll(a, 1, 0) + xp.roll(a, -1, 0) + xp.roll(a, 1, 1) + xp.roll(a, -1, 1) - 4 * a


def gray_scott(xp: Any, u: Any, v: Any) -> State:
    feed, kill = 0.035, 0.06
    reaction = u * v * v
    return (
        u + 0.16 * laplacian(xp, u) - reaction + feed * (1 - u),
        v + 0.08 * laplacian(xp, v) + reaction - (feed + kill) * v,
    )


def layer_norm(xp: Any, x: Any, gain: Any, bias: Any) -> State:
    centred = x - xp.mean(x, axis=1, keepdims=True)
    spread = xp.sqrt(xp.mean(centred * centred, axis=1, keepdims=True) + 1e-5)
    y = centred / spread * gain + bias
    return (0.5 * y * (1 + xp.tanh(0.7978845608028654 * (y + 0.044715 * y * y * y))),)


def sinkhorn(xp: Any, u: Any, v: Any, kernel: Any, supply: Any, demand: Any) -> State:
    u = supply / xp.sum(kernel * v[None, :], axis=1)
    return u, demand / xp.sum(kernel * u[:, None], axis=0)


def edges(xp: Any, image: Any, weights: Any) -> State:
    grey = xp.sum(xp.cast(image, weights) * weights, axis=2) >> 8
    slope = abs(grey[1:, 1:] - grey[:-1, 1:]) + abs(grey[1:, 1:] - grey[1:, :-1])
    return (xp.cast(xp.clip(slope + slope.T, 0, 255), image),)


def mixture(xp: Any, means: Any, variances: Any, shares: Any, x: Any) -> State:
    d = x[:, None, :] - means[None, :, :]
    (p,) = softmax(xp, xp.log(shares) - 0.5 * xp.sum(d * d / variances + xp.log(variances), axis=2))
    counts = xp.sum(p, axis=0)
    means = p.T @ x / counts[:, None]
    return means, p.T @ (x * x) / counts[:, None] - means * means + 1e-3, counts / x.shape[0]


def wave_state(rng: np.random.Generator, scale: int) -> State:
    u = uniform(rng, (*odd(301, 403, scale), 397), -1, 1)
    return u, u.copy()


def gray_scott_state(rng: np.random.Generator, scale: int) -> State:
    shape = odd(2047, 3001, scale)
    return 1 - 0.5 * rng.random(shape), 0.25 * rng.random(shape)


def layer_norm_state(rng: np.random.Generator, scale: int) -> State:
    x = uniform(rng, (50021 // scale | 1, 1531), -5, 5)
    return x, uniform(rng, 1531, 0.5, 1.5), uniform(rng, 1531, -0.5, 0.5)


def sinkhorn_state(rng: np.random.Generator, scale: int) -> State:
    n, m = odd(6007, 5003, scale)
    kernel = np.exp(-20 * (uniform(rng, (n, 1)) - uniform(rng, m)) ** 2)
    return np.ones(n, f32), np.ones(m, f32), kernel, np.full(n, 1 / n, f32), np.full(m, 1 / m, f32)


def edges_state(rng: np.random.Generator, scale: int) -> State:
    image = rng.integers(0, 256, (*odd(8191, 8191, scale), 3), np.uint8)
    return image, np.array([77, 150, 29], np.int32)


def mixture_state(rng: np.random.Generator, scale: int) -> State:
    n, centres = 2_000_003 // scale | 1, rng.uniform(-3, 3, (7, 5))
    x = centres[rng.integers(0, 7, n)] + rng.standard_normal((n, 5))
    return x[:7].copy(), np.ones((7, 5)), np.full(7, 1 / 7), x


VARIED = {
    "wave": Workload(wave_state, wave, 40),
    "gray_scott": Workload(gray_scott_state, gray_scott, 100),
    "layer_norm": Workload(layer_norm_state, layer_norm, 20, repeats=True),
    "sinkhorn": Workload(sinkhorn_state, sinkhorn, 50),
    "edges": Workload(edges_state, edges, 10, repeats=True),
    "mixture": Workload(mixture_state, mixture, 10),
}

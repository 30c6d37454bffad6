"""The `kin` group: for each core program, another algorithm of its kind, with awkward sizes."""

from typing import Any

import numpy as np

from .common import INNER_3D, State, Workload, f32, odd, uniform


def haversine(xp: Any, lat1: Any, lon1: Any, lat2: Any, lon2: Any) -> State:
    rad = np.pi / 180
    p1, p2, dl = lat1 * rad, lat2 * rad, (lon2 - lon1) * rad
    a = xp.sin((p2 - p1) / 2) ** 2 + xp.cos(p1) * xp.cos(p2) * xp.sin(dl / 2) ** 2
    east = xp.sin(dl) * xp.cos(p2)
    north = xp.cos(p1) * xp.sin(p2) - xp.sin(p1) * xp.cos(p2) * xp.cos(dl)
    return 2 * 6371 * xp.arcsin(xp.sqrt(a)), xp.arctan2(east, north) / rad


def spectra(xp: Any, cube: Any) -> State:
    above = cube - xp.amin(cube, axis=2, keepdims=True) + 1e-3
    p = above / xp.sum(above, axis=2, keepdims=True)
    entropy = -xp.sum(p * xp.log(p), axis=2)
    return entropy, p


def detrend(xp: Any, field: Any, years: Any) -> State:
    t = (years - xp.mean(years))[:, None, None]
    anomaly = field - xp.mean(field, axis=0)
    slope = xp.sum(t * anomaly, axis=0) / xp.sum(t * t)
    residual = anomaly - slope * t
    return residual / xp.amax(abs(residual), axis=0), slope


def burgers(xp: Any, u: Any) -> State:
    c = u[1:-1, 1:-1, 1:-1]
    behind = u[:-2, 1:-1, 1:-1] + u[1:-1, :-2, 1:-1] + u[1:-1, 1:-1, :-2]
    ahead = u[2:, 1:-1, 1:-1] + u[1:-1, 2:, 1:-1] + u[1:-1, 1:-1, 2:]
    change = 0.02 * (behind + ahead - 6 * c) - 0.1 * c * (3 * c - behind)
    return (xp.put(u, INNER_3D, c + change),)


def excitable(xp: Any, cells: Any) -> State:
    firing = cells == 1
    vertical = xp.roll(firing, 1, 0) | xp.roll(firing, -1, 0)
    near = vertical | xp.roll(firing, 1, 1) | xp.roll(firing, -1, 1)
    return (xp.where(cells == 0, xp.cast(near, cells), (cells + 1) % 7),)


def ruin(xp: Any, rounds: Any, purse: Any, draw: Any, odds: Any) -> State:
    playing = (purse > 0) & (purse < 29)
    draw = (draw * 1277 + 12345) % 1000003
    after = xp.where(draw < odds, purse + 1, purse - 1)
    return rounds + playing, xp.where(playing, after, purse), draw


def mean_shift(xp: Any, seeds: Any, points: Any) -> State:
    d = points[None, :, :] - seeds[:, None, :]
    w = xp.exp(-xp.sum(d * d, axis=2) / (2 * 0.4**2))
    return (seeds + xp.sum(w[:, :, None] * d, axis=1) / xp.sum(w, axis=1)[:, None],)


def som(xp: Any, palette: Any, image: Any, ids: Any) -> State:
    pixels = xp.cast(image.reshape(-1, 3), palette) / 255
    winner = xp.argmin(xp.sum(abs(pixels[:, None, :] - palette[None, :, :]), axis=2), axis=1)
    apart = xp.cast(winner[:, None] - ids[None, :], palette)
    pull = 1 / (1 + apart**4)
    return (0.5 * palette + 0.5 * (pull.T @ pixels) / xp.sum(pull, axis=0)[:, None],)


def minimal_residual(xp: Any, x: Any, r: Any, _size: Any, diagonal: Any) -> State:
    z = r / diagonal
    upwind = xp.roll(z, 1, 0) + xp.roll(z, 1, 1) + xp.roll(z, 1, 2)
    downwind = xp.roll(z, -1, 0) + xp.roll(z, -1, 1) + xp.roll(z, -1, 2)
    az = diagonal * z - 1.3 * upwind - 0.7 * downwind
    alpha = xp.sum(az * r) / xp.sum(az * az)
    r = r - alpha * az
    return x + alpha * z, r, xp.amax(abs(r))


def van_der_pol(_: Any, x: Any, v: Any, mu: Any) -> State:
    def force(x: Any, v: Any) -> Any:
        return mu * (1 - x * x) * v - x

    dt = 0.01
    a1 = force(x, v)
    v2 = v + dt / 2 * a1
    a2 = force(x + dt / 2 * v, v2)
    v3 = v + dt / 2 * a2
    a3 = force(x + dt / 2 * v2, v3)
    v4 = v + dt * a3
    a4 = force(x + dt * v3, v4)
    return x + dt / 6 * (v + 2 * v2 + 2 * v3 + v4), v + dt / 6 * (a1 + 2 * a2 + 2 * a3 + a4)


def tomography(_: Any, x: Any, a: Any, counts: Any, sensitivity: Any) -> State:
    ratio = counts / (a @ x + 0.1)
    return (x * (a.T @ ratio) / sensitivity,)


def autoencoder(
    xp: Any, w1: Any, b1: Any, w2: Any, b2: Any, m1: Any, m2: Any, noisy: Any, clean: Any
) -> State:
    code = xp.tanh(noisy @ w1 + b1)
    out = 1 / (1 + xp.exp(-(code @ w2 + b2)))
    d2 = (out - clean) * out * (1 - out) / clean.shape[0]
    d1 = d2 @ w2.T * (1 - code**2)
    m1 = 0.9 * m1 + noisy.T @ d1
    m2 = 0.9 * m2 + code.T @ d2
    b1 = b1 - 0.05 * xp.sum(d1, axis=0)
    b2 = b2 - 0.05 * xp.sum(d2, axis=0)
    return w1 - 0.05 * m1, b1, w2 - 0.05 * m2, b2, m1, m2


def haversine_state(rng: np.random.Generator, scale: int) -> State:
    return tuple(rng.uniform(-top, top, 9000011 // scale) for top in (80, 180, 80, 180))


def spectra_state(rng: np.random.Generator, scale: int) -> State:
    return (uniform(rng, (*odd(613, 587, scale), 191)),)


def detrend_state(rng: np.random.Generator, scale: int) -> State:
    grid = odd(97, 283, scale)
    years = 1920 + np.arange(1201) / 12
    return rng.random((1201, *grid)) + 0.01 * rng.random(grid) * years[:, None, None], years


def burgers_state(rng: np.random.Generator, scale: int) -> State:
    return (uniform(rng, (131, *odd(419, 1009, scale)), 0.1, 2),)


def excitable_state(rng: np.random.Generator, scale: int) -> State:
    return (rng.integers(0, 7, odd(3001, 20011, scale), dtype=np.uint8),)


def ruin_state(rng: np.random.Generator, scale: int) -> State:
    shape = (13, 29, 30011 // scale)
    purse = np.broadcast_to(np.arange(29, dtype=np.int32)[:, None], shape).copy()
    draw = rng.integers(0, 1000003, shape, dtype=np.int32)
    odds = np.linspace(440000, 560000, 13).astype(np.int32)[:, None, None]
    return np.zeros(shape, np.int32), purse, draw, odds


def mean_shift_state(rng: np.random.Generator, scale: int) -> State:
    seeds, n = odd(1511, 40009, scale)
    points = uniform(rng, (11, 5), -2, 2)[rng.integers(0, 11, n)]
    points += 0.5 * rng.standard_normal((n, 5), dtype=f32)
    return points[:seeds].copy(), points


def som_state(rng: np.random.Generator, scale: int) -> State:
    image = rng.integers(0, (256, 160, 90), (*odd(1031, 1543, scale), 3), dtype=np.uint8)
    return np.sort(uniform(rng, (37, 3)), axis=0), image, np.arange(37)


def minimal_residual_state(rng: np.random.Generator, scale: int) -> State:
    b = rng.random((43, *odd(127, 251, scale)))
    return np.zeros_like(b), b, np.asarray(b.max()), 6.01 + 0.05 * rng.random(b.shape)


def van_der_pol_state(rng: np.random.Generator, _: int) -> State:
    x, v = rng.uniform(-2, 2, (2, 7, 53))
    return x, v, np.linspace(0.5, 3, 7)[:, None]


def tomography_state(rng: np.random.Generator, scale: int) -> State:
    a = rng.random(odd(2003, 17011, scale))
    a = np.where(a < 0.02, 50 * a, 0)
    counts = rng.poisson(a @ rng.exponential(3, a.shape[1])).astype(np.float64)
    return np.ones(a.shape[1]), a, counts, a.sum(axis=0) + 1e-3


def autoencoder_state(rng: np.random.Generator, _: int) -> State:
    clean = 1 / (1 + np.exp(-uniform(rng, (331, 19), -1, 1) @ uniform(rng, (19, 557), -1, 1)))
    noisy = clean - 0.5 + uniform(rng, clean.shape, -0.2, 0.2)
    w1, w2 = uniform(rng, (557, 67), -0.05, 0.05), uniform(rng, (67, 557), -0.05, 0.05)
    b1, b2 = np.zeros(67, f32), np.zeros(557, f32)
    return w1, b1, w2, b2, np.zeros_like(w1), np.zeros_like(w2), noisy, clean


KIN = {
    "haversine": Workload(haversine_state, haversine, 20, repeats=True),
    "spectra": Workload(spectra_state, spectra, 20, repeats=True),
    "detrend": Workload(detrend_state, detrend, 15, repeats=True),
    "burgers": Workload(burgers_state, burgers, 45),
    "excitable": Workload(excitable_state, excitable, 75),
    "ruin": Workload(ruin_state, ruin, 120),
    "mean_shift": Workload(mean_shift_state, mean_shift, 9),
    "som": Workload(som_state, som, 12),
    "minimal_residual": Workload(minimal_residual_state, minimal_residual, 150, polls=True),
    "van_der_pol": Workload(van_der_pol_state, van_der_pol, 1500),
    "tomography": Workload(tomography_state, tomography, 45),
    "autoencoder": Workload(autoencoder_state, autoencoder, 150),
}

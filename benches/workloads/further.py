"""The `further` group."""

from math import inf, sqrt
from typing import Any

import numpy as np

from .common import State, Workload, f32, odd, uniform

# Reversing this list reverses each direction.
DIRECTIONS = [(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)]
TREE_DEPTH = 601


def lattice_boltzmann(
    xp: Any, uy: Any, ux: Any, density: Any, f: Any, solid: Any, cy: Any, cx: Any, weights: Any
) -> State:
    cu = 3 * (cx * ux + cy * uy)
    equilibrium = density * weights * (1 + cu + 0.5 * cu * cu - 1.5 * (ux * ux + uy * uy))
    f = xp.where(solid, xp.flip(f, (0,)), f - 1.2 * (f - equilibrium))
    f = xp.stack([xp.roll(f[i], shift, (0, 1)) for i, shift in enumerate(DIRECTIONS)])
    density = xp.sum(f, axis=0)
    return xp.sum(f * cy, axis=0) / density, xp.sum(f * cx, axis=0) / density, density, f


def american_put(
    xp: Any, values: Any, prices: Any, strike: Any, up: Any, chance: Any, discount: Any
) -> State:
    prices = prices * up
    held = discount * (chance * values[:, 1:] + (1 - chance) * values[:, :-1])
    best = xp.maximum(held, strike - prices[:, :-1])
    return xp.put(values, (slice(None), slice(-1)), best), prices


def correlation(xp: Any, prices: Any) -> State:
    returns = xp.log(prices[1:] / prices[:-1])
    missing = xp.isnan(returns)
    x = xp.where(missing, 0.0, returns)
    present = xp.cast(~missing, x)
    pairs = present.T @ present
    means = x.T @ present / pairs
    variances = (x * x).T @ present / pairs - means * means
    return ((x.T @ x / pairs - means * means.T) / xp.sqrt(variances * variances.T),)


def block_motion(xp: Any, frame: Any, previous: Any) -> State:
    block, reach = 16, 3
    rows, columns = (frame.shape[0] - 2 * reach) // block, (frame.shape[1] - 2 * reach) // block
    height, width = rows * block, columns * block
    target = frame[reach : reach + height, reach : reach + width]
    candidates = []
    for y in range(2 * reach + 1):
        for x in range(2 * reach + 1):
            error = abs(target - previous[y : y + height, x : x + width])
            candidates.append(xp.sum(error.reshape(rows, block, columns, block), axis=(1, 3)))
    costs = xp.stack(candidates)
    return xp.argmin(costs, axis=0), xp.amin(costs, axis=0)


def attention(xp: Any, q: Any, k: Any, v: Any, causal: Any) -> State:
    heads = 7
    batch, tokens, width = q.shape
    q, k, v = (xp.swapaxes(a.reshape(batch, tokens, heads, -1), 1, 2) for a in (q, k, v))
    scores = xp.where(causal, q @ xp.swapaxes(k, 2, 3) / sqrt(width // heads), -inf)
    e = xp.exp(scores - xp.amax(scores, axis=3, keepdims=True))
    mixed = e / xp.sum(e, axis=3, keepdims=True) @ v
    return (xp.swapaxes(mixed, 1, 2).reshape(batch, tokens, width),)


def polygon_distance(xp: Any, points: Any, corners: Any) -> State:
    sides = xp.roll(corners, -1, 0) - corners
    sx, sy = sides[:, 0], sides[:, 1]
    dx, dy = points[:, :1] - corners[:, 0], points[:, 1:] - corners[:, 1]
    along = xp.clip((dx * sx + dy * sy) / (sx * sx + sy * sy), 0, 1)
    distance = xp.sqrt(xp.amin((dx - along * sx) ** 2 + (dy - along * sy) ** 2, axis=1))
    crosses = ((dy < 0) != (dy < sy)) & (dx < dy * sx / sy)
    return (xp.where(xp.sum(crosses, axis=1) % 2 == 1, 0.0, distance),)


def lattice_boltzmann_state(rng: np.random.Generator, scale: int) -> State:
    shape = odd(1201, 2003, scale)
    cy, cx = (np.array(c, f32)[:, None, None] for c in zip(*DIRECTIONS, strict=True))
    weights = f32(4 / 9) / 4 ** (cx * cx + cy * cy)
    uy, ux, density = (np.full(shape, value, f32) for value in (0, 0.08, 1))
    f = weights * (1 + 3 * cx * ux)
    return uy, ux, density, f, uniform(rng, shape) < 0.01, cy, cx, weights


def american_put_state(rng: np.random.Generator, scale: int) -> State:
    shape = (3001 // scale | 1, 1)
    spans = (80, 120), (0.1, 0.5), (0.25, 2)
    strike, vol, years = (rng.uniform(low, high, shape) for low, high in spans)
    dt = years / TREE_DEPTH
    up, discount = np.exp(vol * np.sqrt(dt)), np.exp(-0.04 * dt)
    prices = 100 * up ** np.arange(-TREE_DEPTH, TREE_DEPTH + 1, 2)
    chance = (1 / discount - 1 / up) / (up - 1 / up)
    return np.maximum(strike - prices, 0), prices, strike, up, chance, discount


def correlation_state(rng: np.random.Generator, scale: int) -> State:
    ticks, assets = 100_003 // scale | 1, 211
    market = rng.standard_normal((ticks, 1)) * rng.uniform(0.2, 1.5, assets)
    prices = 100 * np.exp(np.cumsum(0.001 * (market + rng.standard_normal(market.shape)), axis=0))
    return (np.where(rng.random(prices.shape) < 0.03, np.nan, prices),)


def block_motion_state(rng: np.random.Generator, scale: int) -> State:
    previous = rng.integers(0, 1000, odd(2161, 3847, scale), np.int16)
    bands = np.array_split(previous, 5)
    frame = np.concatenate([np.roll(band, rng.integers(-3, 4, 2), (0, 1)) for band in bands])
    return frame + rng.integers(0, 24, frame.shape, np.int16), previous


def attention_state(rng: np.random.Generator, scale: int) -> State:
    batch, tokens = odd(23, 509, scale)
    q, k, v = (uniform(rng, (batch, tokens, 7 * 72), -2, 2) for _ in range(3))
    return q, k, v, np.tri(tokens, dtype=bool)


def polygon_distance_state(rng: np.random.Generator, scale: int) -> State:
    angles = np.linspace(0, 2 * np.pi, 211, endpoint=False, dtype=f32)
    corners = uniform(rng, (211, 1), 0.5, 0.9) * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    return uniform(rng, (1_000_003 // scale | 1, 2), -1, 1), corners


FURTHER = {
    "lattice_boltzmann": Workload(lattice_boltzmann_state, lattice_boltzmann, 60),
    "american_put": Workload(american_put_state, american_put, TREE_DEPTH),
    "correlation": Workload(correlation_state, correlation, 5, repeats=True),
    "block_motion": Workload(block_motion_state, block_motion, 10, repeats=True),
    "attention": Workload(attention_state, attention, 10, repeats=True),
    "polygon_distance": Workload(polygon_distance_state, polygon_distance, 10, repeats=True),
}

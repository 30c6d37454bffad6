"""The form of a program, and helpers that make its inputs."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isqrt
from typing import Any

import numpy as np

State = tuple[Any, ...]
f32 = np.float32
INNER_3D = (slice(1, -1),) * 3


@dataclass(frozen=True)
class Workload:
    setup: Callable[[np.random.Generator, int], State]
    step: Callable[..., State]
    steps: int
    # The step's results are outputs, not inputs to the next step.
    repeats: bool = False
    # The host reads the last result after each step, as a convergence test does.
    polls: bool = False


def uniform(rng: np.random.Generator, shape: Any, low: float = 0, high: float = 1) -> Any:
    return rng.random(shape, dtype=f32) * f32(high - low) + f32(low)


def odd(rows: int, columns: int, scale: int) -> tuple[int, int]:
    return rows // isqrt(scale) | 1, columns // isqrt(scale) | 1

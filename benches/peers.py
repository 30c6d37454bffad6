"""Time the programs of workloads/ in one peer library; print a JSON line for each.

    python3 peers.py PEER {gpu,cpu} [WORKLOAD ...]

`first_ms` is the first run, compilation included. `ms` is the median of five
later runs, from inputs on the device to finished results on the device.
`check` is the sum of the magnitudes of the first result, to compare peers by.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from workloads import WORKLOADS, State, Workload

# What every library has under one name.
FUNCTIONS = """
    amax amin arcsin arctan2 argmin asarray clip cos exp flip isnan log maximum mean roll sin sqrt
    stack sum swapaxes tanh where
""".split()


class Peer:
    """A NumPy-like library, run one operation at a time."""

    asarray: Callable[[Any], Any]
    sqrt: Callable[[Any], Any]
    sum: Callable[..., Any]

    def __init__(self, module: ModuleType, erf: Callable[[Any], Any]) -> None:
        self.erf = erf
        for name in FUNCTIONS:
            setattr(self, name, getattr(module, name))

    def upload(self, a: Any) -> Any:
        return self.send(a.copy())

    def send(self, a: Any) -> Any:
        """As `upload`, for an array that nothing will write to."""
        return self.asarray(a)

    def download(self, a: Any) -> Any:
        return np.asarray(a)

    def cast(self, a: Any, like: Any) -> Any:
        return a.astype(like.dtype)

    def put(self, a: Any, index: Any, value: Any) -> Any:
        a[index] = value
        return a

    def wait(self, _: State) -> None:
        pass

    def compile(self, step: Callable[..., State]) -> Callable[..., State]:
        return step

    def program(self, work: Workload) -> Callable[[State], State]:
        step = self.compile(lambda *state: work.step(self, *state))

        def run(state: State) -> State:
            for _ in range(work.steps):
                results = step(*state)
                if work.polls:
                    float(results[-1])
                if not work.repeats:
                    state = results + state[len(results) :]
            return results

        return run


def numpy_peer(_name: str, _device: str) -> Peer:
    from scipy.special import erf

    return Peer(np, erf)


def cupy_peer(_name: str, _device: str) -> Peer:
    import cupy
    from cupyx.scipy.special import erf

    class CuPy(Peer):
        def download(self, a: Any) -> Any:
            return a.get()

        def wait(self, _: State) -> None:
            cupy.cuda.Device().synchronize()

    return CuPy(cupy, erf)


def torch_peer(name: str, device: str) -> Peer:
    import torch

    class Torch(Peer):
        def send(self, a: Any) -> Any:
            return torch.from_numpy(a).to("cuda" if device == "gpu" else "cpu")

        def download(self, a: Any) -> Any:
            return a.cpu().numpy()

        def cast(self, a: Any, like: Any) -> Any:
            return a.to(like.dtype)

        def put(self, a: Any, index: Any, value: Any) -> Any:
            # Compiled, a new array is one pass; a write in place is two.
            return super().put(a if name == "torch" else a.clone(), index, value)

        def wait(self, _: State) -> None:
            if device == "gpu":
                torch.cuda.synchronize()

        def compile(self, step: Callable[..., State]) -> Callable[..., State]:
            torch.compiler.reset()
            return step if name == "torch" else torch.compile(step, dynamic=False)

    return Torch(torch, torch.erf)


def jax_peer(name: str, device: str) -> Peer:
    import jax
    from jax.scipy.special import erf

    jax.config.update("jax_platforms", "cuda" if device == "gpu" else "cpu")
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_default_matmul_precision", "highest")

    class Jax(Peer):
        def upload(self, a: Any) -> Any:
            return self.asarray(a.copy())

        def send(self, a: Any) -> Any:
            # A compiled function takes a host's array itself, which is faster.
            return a

        def put(self, a: Any, index: Any, value: Any) -> Any:
            return a.at[index].set(value)

        def wait(self, state: State) -> None:
            jax.block_until_ready(state)

        def compile(self, step: Callable[..., State]) -> Callable[..., State]:
            return jax.jit(step)

        def program(self, work: Workload) -> Callable[[State], State]:
            if name == "jax" or work.repeats:
                return super().program(work)

            def run(state: State) -> State:
                changing = len(jax.eval_shape(lambda: work.step(self, *state)))

                def body(carry: tuple[Any, State]) -> tuple[Any, State]:
                    return carry[0] + 1, work.step(self, *carry[1], *state[changing:])

                def unfinished(carry: tuple[Any, State]) -> Any:
                    more = carry[0] < work.steps
                    return more & (carry[1][-1] >= 0) if work.polls else more

                return jax.lax.while_loop(unfinished, body, (0, state[:changing]))[1]

            return jax.jit(run)

    return Jax(jax.numpy, erf)


PEERS = {
    "numpy": numpy_peer,
    "cupy": cupy_peer,
    "torch": torch_peer,
    "torch.compile": torch_peer,
    "jax": jax_peer,  # the step compiled, the loop in Python
    "jax.loop": jax_peer,  # the whole loop compiled
}


def measure(peer: Peer, work: Workload, scale: int) -> dict[str, float]:
    inputs = work.setup(np.random.default_rng(0), scale)
    run = peer.program(work)
    times = []
    for _ in range(6):
        state = tuple(peer.upload(a) for a in inputs)
        peer.wait(state)
        start = time.perf_counter()
        results = run(state)
        peer.wait(results)
        times.append(1000 * (time.perf_counter() - start))
    check = float(peer.sum(abs(results[0] * 1.0)))
    return {
        "first_ms": round(times[0], 1),
        "ms": round(statistics.median(times[1:]), 3),
        "check": check,
    }


if __name__ == "__main__":
    name, device, *chosen = sys.argv[1:]
    peer = PEERS[name](name, device)
    for workload in chosen or WORKLOADS:
        figures = measure(peer, WORKLOADS[workload], 1 if device == "gpu" else 16)
        print(json.dumps({"peer": name, "workload": workload, **figures}), flush=True)

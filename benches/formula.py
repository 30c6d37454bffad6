"""Time the `embedding/formula` and `copies` benchmarks of engine.rs in one peer library.

    python3 formula.py PEER {gpu,cpu}

Each round takes an array on the host to a new result on the host. Prints the
median microseconds of a round for each size, then the milliseconds to upload
and to download 1 GiB.
"""

import statistics
import sys
import timeit
from collections.abc import Callable

import numpy as np
from peers import PEERS, Peer


def round_trip(peer: Peer, size: int) -> Callable[[], object]:
    data = np.arange(size, dtype=np.float32)
    formula = peer.compile(lambda x: (peer.sqrt(x * x + 1.0) - x / 3.0,))
    return lambda: peer.download(formula(peer.send(data))[0])


def copies(peer: Peer) -> dict[str, Callable[[], object]]:
    data = np.full(2**28, 1.5, dtype=np.float32)
    array = peer.upload(data)
    # JAX keeps what it has downloaded, so each time gets a new array.
    return {
        "upload": lambda: peer.wait((peer.asarray(peer.send(data)),)),
        "download": lambda: peer.download(array + 0),
    }


if __name__ == "__main__":
    name, device = sys.argv[1:]
    for size, rounds in [(1000, 1000), (1_000_000, 20), (16_000_000, 3)]:
        run = round_trip(PEERS[name](name, device), size)
        times = timeit.repeat(run, number=rounds, repeat=8)[1:]
        print(f"{name} {size}: {1e6 * statistics.median(times) / rounds:.1f} us")
    for direction, copy in copies(PEERS[name](name, device)).items():
        times = timeit.repeat(copy, number=1, repeat=4)[1:]
        print(f"{name} {direction}: {1e3 * statistics.median(times):.0f} ms")

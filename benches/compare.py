#!/usr/bin/env python3
"""Time the programs of workloads/ in arrhai and in each installed peer, on the same inputs.

Progress goes to standard error, and a Markdown table for each device and group to standard output.
The exit status is 1 if arrhai fails or any results disagree. Every device but `cpu` counts as a
GPU: it gets the full-size data and the GPU peers.
"""

import argparse
import importlib.util
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from workloads import GROUPS, WORKLOADS

HERE = Path(__file__).resolve().parent
# The first of each list is the baseline.
PEERS = {
    "cpu": ["numpy", "torch", "torch.compile", "jax", "jax.loop"],
    "gpu": ["cupy", "torch", "torch.compile", "jax", "jax.loop"],
}
SCALES = {"cpu": 16, "gpu": 1}
# Libraries order their sums and fuse multiply-adds differently. On the CPU, that moves `check` by
# at most 3e-5 between NumPy and JAX; a GPU gets 16 times the data. In mlp a rounding can switch
# a unit off, and 200 steps of training grow the difference to 5e-4.
TOLERANCES = dict.fromkeys(WORKLOADS, 5e-4) | {"mlp": 5e-3}

Figures = dict[str, float]
# One contender's figures, by program. A program that failed is absent.
Results = dict[str, Figures]


def log(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def output_of(*command: object, **variables: str) -> str | None:
    """What a command prints, or None if it fails. Its errors go to standard error."""
    words = [str(word) for word in command]
    try:
        environment = os.environ | variables
        process = subprocess.run(words, stdout=subprocess.PIPE, text=True, env=environment)
    except OSError as error:
        sys.exit(f"cannot run {words[0]}: {error.strerror}")
    return None if process.returncode else process.stdout.strip()


def build() -> str:
    """Builds arrhai, and returns the path where cargo put it."""
    options = ["--release", "--message-format=json-render-diagnostics"]
    messages = output_of("cargo", "build", *options, "--manifest-path", HERE.parent / "Cargo.toml")
    if messages is None:
        sys.exit("cannot build arrhai")
    paths = (json.loads(line).get("executable") for line in messages.splitlines())
    return str(next(path for path in paths if path))


def resolve(binary: str, device: str) -> str:
    name = output_of(binary, "--device", device, "-e", "device()")
    return name or sys.exit(f"cannot use the device {device}")


def time_arrhai(
    binary: str, devices: list[str], scale: int, programs: list[str]
) -> dict[str, Results]:
    results: dict[str, Results] = {device: {} for device in devices}
    for program in programs:
        work = WORKLOADS[program]
        with tempfile.TemporaryDirectory() as folder:
            # The seed is that of peers.py, so each peer makes these same arrays.
            inputs = work.setup(np.random.default_rng(0), scale)
            for index, array in enumerate(inputs):
                np.save(f"{folder}/{index}.npy", array)
            script = [HERE / "measure.rhai", program, folder, len(inputs), work.steps]
            for device in devices:
                # A first run finds nothing in our cache of kernels, nor in the driver's.
                cold = {"ARRHAI_KERNEL_CACHE": f"{folder}/kernels", "CUDA_CACHE_DISABLE": "1"}
                if line := output_of(binary, "--device", device, *script, **cold):
                    results[device][program] = json.loads(line)
                log(f"arrhai {device}: {program}: {milliseconds(results[device], program)}")
    return results


def time_peer(peer: str, kind: str, programs: list[str]) -> Results:
    """Runs the programs in one process; after a failure, the rest of them in another."""
    results: Results = {}
    waiting = list(programs)
    while waiting:
        command = [sys.executable, str(HERE / "peers.py"), peer, kind, *waiting]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            for line in process.stdout or []:
                if line.startswith('{"peer"'):
                    program = waiting.pop(0)
                    results[program] = json.loads(line)
                    log(f"{peer}: {program}: {milliseconds(results, program)}")
        if waiting:
            log(f"{peer}: {waiting.pop(0)}: failed with status {process.returncode}")
    return results


def milliseconds(results: Results, program: str) -> str:
    return f"{number(results[program]['ms'])} ms" if program in results else "failed"


def number(value: float | None) -> str:
    """Three significant digits, or all the whole ones."""
    if value is None:
        return ""
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def table(ours: Results, peers: dict[str, Results], baseline: str, programs: list[str]) -> str:
    """One device against the peers. A ratio is the peer's time over arrhai's."""
    rivals = {baseline: [baseline], "fastest peer": list(peers)}
    ratios: dict[str, dict[str, float]] = {title: {} for title in rivals}
    header = ["Program", *peers, "arrhai", "First run", "Launches", "Peak MiB"]
    rows = []
    for program in programs:
        times = {peer: peers[peer][program]["ms"] for peer in peers if program in peers[peer]}
        row = [program, *(number(times.get(peer)) or "failed" for peer in peers)]
        if figures := ours.get(program):
            row += [number(figures["ms"]), number(figures["first_ms"])]
            row += [str(figures["launches"]), number(figures["peak_bytes"] / 2**20)]
            for title, names in rivals.items():
                if known := [times[name] for name in names if name in times]:
                    ratios[title][program] = min(known) / figures["ms"]
        else:
            row += ["failed", "", "", ""]
        rows.append(row + [number(column.get(program)) for column in ratios.values()])

    means = ["**Geometric mean**", *[""] * (len(header) - 1)]
    for column in ratios.values():
        mean = f"**{number(statistics.geometric_mean(column.values()))}**" if column else ""
        means.append(mean + (f" (of {len(column)})" if 0 < len(column) < len(programs) else ""))
    header += [f"× {title}" for title in ratios]
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows, means])


def disagreements(contenders: dict[str, Results], programs: list[str]) -> Iterator[str]:
    for program in programs:
        checks = {name: got[program]["check"] for name, got in contenders.items() if program in got}
        first = next(iter(checks.values()), 0.0)
        if not all(math.isclose(x, first, rel_tol=TOLERANCES[program]) for x in checks.values()):
            yield f"{program}: the results disagree: {checks}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--device", action="append", help="auto, cpu, cuda[:N] or opencl[:N]; GPUs may be repeated"
    )
    parser.add_argument("--binary", help="the arrhai program (default: build it with cargo)")
    parser.add_argument("--peers", help="names with commas between, or none (default: all)")
    parser.add_argument("--group", choices=GROUPS, help="run one group of programs (default: all)")
    parser.add_argument("programs", nargs="*", metavar="PROGRAM", help=", ".join(WORKLOADS))
    arguments = parser.parse_intermixed_args()
    known = GROUPS.get(arguments.group, WORKLOADS)
    programs = arguments.programs or list(known)
    if unknown := [name for name in programs if name not in known]:
        parser.error(f"no program {unknown[0]}: choose from {', '.join(known)}")

    binary = arguments.binary or build()
    devices = list(dict.fromkeys(resolve(binary, name) for name in arguments.device or ["auto"]))
    if "cpu" in devices and len(devices) > 1:
        parser.error("the CPU gets smaller data than a GPU: time it in a run of its own")
    kind = "cpu" if "cpu" in devices else "gpu"

    wanted = arguments.peers.split(",") if arguments.peers else PEERS[kind]
    wanted = [] if wanted == ["none"] else wanted
    if unknown := [name for name in wanted if name not in PEERS[kind]]:
        parser.error(f"no {kind} peer {unknown[0]}: choose from {', '.join(PEERS[kind])}")
    missing = [name for name in wanted if not importlib.util.find_spec(name.split(".")[0])]

    ours = time_arrhai(binary, devices, SCALES[kind], programs)
    peers = {name: time_peer(name, kind, programs) for name in wanted if name not in missing}

    for device, results in ours.items():
        for group, members in GROUPS.items():
            if chosen := [name for name in programs if name in members]:
                print(f"\n### The {group} programs on {device}, in milliseconds\n")
                print(table(results, peers, PEERS[kind][0], chosen))
    print()
    if missing:
        print(f"Not installed: {', '.join(missing)}.")
    problems = list(disagreements(peers | ours, programs))
    for device, results in ours.items():
        problems += [f"{name}: failed on {device}" for name in programs if name not in results]
    if problems:
        print("\n".join(problems))
        return 1
    unchecked = [name for name in programs if not any(name in got for got in peers.values())]
    if unchecked:
        print(f"No peer checked: {', '.join(unchecked)}.")
    else:
        print("All results agree.")
    return 0


if __name__ == "__main__":
    sys.exit(main())

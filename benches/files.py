#!/usr/bin/env python3
"""Time loading and saving files in arrhai and in NumPy, in turn, on the same data.

Each figure is the median over several rounds, and each round has a fresh arrhai process whose pool
is emptied before every load. Files are read from the page cache. arrhai waits until a saved file
is on the disk, so NumPy is timed both with and without that wait. A Markdown table goes to
standard output, and the exit status is 1 if arrhai fails or any results disagree.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from compare import build, log, number, output_of, resolve
from numpy.typing import NDArray

Data = NDArray[np.float64]

SCRIPT = """
let path = args[0];
let repeats = parse_int(args[2]);
let is_map = path.ends_with(".npz");
let value = ();
let loading = 0.0;
for i in 0..repeats {
    value = ();
    mem_trim();
    let start = timestamp();
    value = compute(load(path));
    loading += start.elapsed;
}
let saving = 0.0;
for i in 0..repeats {
    let start = timestamp();
    save(args[1], value);
    saving += start.elapsed;
}
print([loading / repeats, saving / repeats]);
"""


@dataclass(frozen=True)
class Case:
    """A file of random numbers. Text has `digits` significant ones."""

    extension: str
    rows: int
    columns: int
    digits: int = 17
    repeats: int = 1

    def save(self, path: Path, data: Data) -> None:
        if self.extension == "csv":
            np.savetxt(path, data, fmt=f"%.{self.digits}g", delimiter=",")
        elif self.extension == "npz":
            np.savez(path, x=data)
        else:
            np.save(path, data)

    def load(self, path: Path) -> Data:
        if self.extension == "csv":
            return np.loadtxt(path, delimiter=",")
        return np.asarray(np.load(path)["x"] if self.extension == "npz" else np.load(path))


CASES = {
    "npy": Case("npy", 125_000, 1000),
    "npz": Case("npz", 25_000, 1000),
    "csv": Case("csv", 500_000, 10),
    "csv_short": Case("csv", 1_400_000, 10, digits=4),
    "small_npy": Case("npy", 100, 10, repeats=200),
    "small_csv": Case("csv", 100, 10, repeats=200),
}


def seconds(work: Callable[[], object], repeats: int) -> float:
    start = time.perf_counter()
    kept = [work() for _ in range(repeats)]
    elapsed = time.perf_counter() - start
    # Like arrhai's, these figures leave out the freeing.
    del kept
    return elapsed / repeats


def time_numpy(case: Case, path: Path, copy: Path) -> list[float]:
    """The seconds to load, to save, and to save and wait for the disk."""
    loading = seconds(lambda: case.load(path), case.repeats)
    data = case.load(path)
    saving = waiting = 0.0
    for _ in range(case.repeats):
        saving += seconds(lambda: case.save(copy, data), 1)
        with copy.open("rb") as file:
            waiting += seconds(lambda: os.fsync(file.fileno()), 1)
    copy.unlink()
    return [loading, saving / case.repeats, (saving + waiting) / case.repeats]


def time_arrhai(command: list[object], case: Case, path: Path, copy: Path) -> list[float]:
    """The seconds to load and to save. What it saves must be what NumPy reads in the original."""
    line = output_of(*command, path, copy, case.repeats) or sys.exit("arrhai failed")
    if not np.array_equal(case.load(copy), case.load(path)):
        sys.exit(f"arrhai and NumPy disagree on {path.name}")
    copy.unlink()
    return [float(figure) for figure in json.loads(line)]


def measure(name: str, command: list[object], folder: Path, rounds: int) -> str:
    """One row of the table."""
    case = CASES[name]
    path, copy = (folder / f"{stem}.{case.extension}" for stem in (name, "copy"))
    case.save(path, np.random.default_rng(0).standard_normal((case.rows, case.columns)))
    megabytes = path.stat().st_size / 1e6
    times = []
    for _ in range(rounds):
        times.append(time_arrhai(command, case, path, copy) + time_numpy(case, path, copy))
        log(f"{name}: {', '.join(number(1000 * figure) for figure in times[-1])} ms")
    path.unlink()
    medians = (1000 * statistics.median(column) for column in zip(*times, strict=True))
    load, save, numpy_load, numpy_save, numpy_synced = medians
    figures = [megabytes, load, numpy_load, numpy_load / load, save, numpy_save, numpy_synced]
    return f"| {name} | {' | '.join(map(number, figures))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--binary", help="an arrhai program, instead of a release build")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--folder", help="where the files go, which take 2 GB")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"unknown cases: {', '.join(sorted(unknown))}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    binary = options.binary or build()
    device = resolve(binary, options.device)
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        folder = Path(name)
        script = folder / "files.rhai"
        script.write_text(SCRIPT)
        command: list[object] = [binary, "--device", device, script]
        rows = [measure(case, command, folder, options.rounds) for case in options.cases or CASES]
    print(f"Milliseconds on {device}, beside NumPy {np.__version__}\n")
    print("| Case | MB | load | NumPy | Times as fast | save | NumPy | NumPy with fsync |")
    print("|---|" + "--:|" * 7, *rows, sep="\n")


if __name__ == "__main__":
    main()

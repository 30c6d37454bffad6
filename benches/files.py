#!/usr/bin/env python3
"""Time loading and saving files in arrhai and in NumPy, in turn, on the same data.

Each figure is the median over several rounds, and each round has a fresh arrhai process whose pool
is emptied before every load. Files are read from the page cache. A save is timed for a new file,
and for one that replaces another, when only arrhai waits for the disk. A Markdown table goes to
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
let value = ();
let loading = 0.0;
for i in 0..repeats {
    value = ();
    mem_trim();
    let start = timestamp();
    value = compute(load(path));
    loading += start.elapsed;
}
let figures = [loading / repeats];
for pass in 0..2 {
    let start = timestamp();
    for i in 0..repeats {
        save(`${args[1]}/${i}.${args[3]}`, value);
    }
    figures.push(start.elapsed / repeats);
}
print(figures);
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


def seconds(work: Callable[[int], object], repeats: int) -> float:
    start = time.perf_counter()
    kept = [work(index) for index in range(repeats)]
    elapsed = time.perf_counter() - start
    # Like arrhai's, these figures leave out the freeing.
    del kept
    return elapsed / repeats


def time_numpy(case: Case, path: Path) -> list[float]:
    """The seconds to load, to save and to replace."""
    loading = seconds(lambda _: case.load(path), case.repeats)
    data = case.load(path)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:

        def save(index: int) -> None:
            case.save(Path(folder, f"{index}.{case.extension}"), data)

        return [loading, seconds(save, case.repeats), seconds(save, case.repeats)]


def time_arrhai(command: list[object], case: Case, path: Path) -> list[float]:
    """As `time_numpy`. NumPy must read the same in what arrhai saves as in the original."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        line = output_of(*command, path, folder, case.repeats, case.extension)
        if line is None:
            sys.exit("arrhai failed")
        if not np.array_equal(case.load(Path(folder, f"0.{case.extension}")), case.load(path)):
            sys.exit(f"arrhai and NumPy disagree on {path.name}")
    return [float(figure) for figure in json.loads(line)]


def measure(name: str, command: list[object], folder: Path, rounds: int) -> str:
    """One row of the table."""
    case = CASES[name]
    path = folder / f"{name}.{case.extension}"
    case.save(path, np.random.default_rng(0).standard_normal((case.rows, case.columns)))
    with path.open("rb") as file:
        # Otherwise the system would be writing it out during the first rounds.
        os.fsync(file.fileno())
    figures = [path.stat().st_size / 1e6]
    times = []
    for _ in range(rounds):
        pairs = zip(time_arrhai(command, case, path), time_numpy(case, path), strict=True)
        times.append([1000 * figure for pair in pairs for figure in pair])
        log(f"{name}: {', '.join(map(number, times[-1]))} ms")
    path.unlink()
    figures += (statistics.median(column) for column in zip(*times, strict=True))
    return f"| {name} | {' | '.join(map(number, figures))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--binary", help="an arrhai program, instead of a release build")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--folder", help="where the files go, which take 3 GB")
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
    print("| Case | MB | load | NumPy | save | NumPy | replace | NumPy |")
    print("|---|" + "--:|" * 7, *rows, sep="\n")


if __name__ == "__main__":
    main()

"""Times the program as a person meets it, beside Python with NumPy.

python3 benches/prompt.py --device cpu
"""

import argparse
import os
import pty
import re
import select
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

RUNS = 15
PATIENCE = 120

# Each would go on for much longer than a second.
LONG_LINES = {
    "a loop": "loop { small = small + 1; }",
    "a loop over 2^26 elements": "let b = rand(2 ** 26); loop { b = compute(sin(b)); }",
    "a loop of products": "let b = rand([8192, 8192], f32); loop { b = b @ b; }",
    "one kernel": "sum(sin(arange(2 ** LONGEST)))",
}


class Prompt:
    """A program in a pseudo-terminal, at a prompt."""

    def __init__(self, command: list[str], pattern: str) -> None:
        self.pattern = re.compile(pattern.encode())
        self.terminal, inside = pty.openpty()
        self.state = tempfile.TemporaryDirectory()
        variables = {"XDG_STATE_HOME": self.state.name, "TERM": "xterm", "NO_COLOR": "1"}
        self.process = subprocess.Popen(
            command, stdin=inside, stdout=inside, stderr=inside, env=os.environ | variables
        )
        os.close(inside)
        self.wait()

    def wait(self) -> None:
        shown = b""
        while not self.pattern.search(shown):
            if not select.select([self.terminal], [], [], PATIENCE)[0]:
                sys.exit(f"no prompt after {shown!r}")
            shown += os.read(self.terminal, 1 << 16)
        if b"error" in shown and b"interrupted" not in shown:
            sys.exit(shown.decode())

    def type(self, line: str) -> None:
        os.write(self.terminal, line.encode() + b"\r")

    def enter(self, line: str) -> None:
        self.type(line)
        self.wait()

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)
        self.state.cleanup()


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def report(name: str, *works: Callable[[], object]) -> None:
    medians = [statistics.median(milliseconds(work) for _ in range(RUNS)) for work in works]
    print(f"| {name} | " + " | ".join(f"{median:.1f}" for median in medians) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default=Path(__file__).parents[1] / "target/release/arrhai")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--longest", default="38", help="log2 of the one long kernel's size")
    options = parser.parse_args()
    arrhai = [str(options.binary), "--device", options.device]
    opened: list[Prompt] = []

    def ours() -> Prompt:
        opened.append(Prompt(arrhai, r"\n[^\n]*\d> [^\n]*$"))
        return opened[-1]

    def theirs() -> Prompt:
        opened.append(Prompt([sys.executable, "-ic", "from numpy import *"], r">>> $"))
        return opened[-1]

    def run(*command: str) -> Callable[[], object]:
        return lambda: subprocess.run(command, check=True, capture_output=True)

    print("| Milliseconds | arrhai | Python and NumPy |\n|---|--:|--:|")
    report(
        "`sum(arange(10))`, from start to exit",
        run(*arrhai, "-e", "sum(arange(10))"),
        run(sys.executable, "-c", "from numpy import *; print(sum(arange(10)))"),
    )
    report("To the first prompt", ours, theirs)
    repl, python = ours(), theirs()
    line = "sum(arange(1000) * 2)"
    report(f"The entry `{line}`", lambda: repl.enter(line), lambda: python.enter(line))
    report("Showing a pending array of 10 GB", lambda: repl.enter("rand([50000, 25000])"))

    repl.enter("let small = ones(1000);")
    for name, line in LONG_LINES.items():
        repl.type(line.replace("LONGEST", options.longest))
        time.sleep(3)
        repl.process.send_signal(signal.SIGINT)
        print(f"| Ctrl-C in {name} | {milliseconds(repl.wait):.1f} |")
    for prompt in opened:
        prompt.close()


if __name__ == "__main__":
    main()

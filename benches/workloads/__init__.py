"""The benchmark programs, written once against a NumPy-like namespace.

A program is `step` applied `steps` times to the state that `setup` returns.
`step` returns the values that it replaces, which lead the state; the rest is
constant. `scale` is 1 on a GPU; on a CPU it is 16, and divides the data.

The `core` group has round sizes, and is the one that arrhai is tuned on. The
`varied` and `further` groups have other kinds of program, odd sizes and more
dtypes. The `kin` group has the kinds of `core`, with odd sizes too.
"""

from .common import State, Workload
from .core import CORE
from .further import FURTHER
from .kin import KIN
from .varied import VARIED

__all__ = ["GROUPS", "WORKLOADS", "State", "Workload"]

GROUPS = {"core": CORE, "varied": VARIED, "further": FURTHER, "kin": KIN}
WORKLOADS = CORE | VARIED | FURTHER | KIN

"""What the CPU that we compile for can do."""

import functools
import os
import warnings

from llvmlite import binding
from numba import config

from ecogym.errors import InputError

_WIDTHS = ("1", "2", "4", "8", "16", "32", "64", "128")


@functools.cache
def features() -> frozenset[str]:
    """The CPU's features by LLVM's names, or those that NUMBA_CPU_FEATURES allows."""
    listed = binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
    found = frozenset(name[1:] for name in listed.split(",") if name.startswith("+"))
    if "sse2" in found and "fma" not in found:
        warnings.warn(
            "this CPU has no FMA instructions: ecogym's results are the same, but about 50 times slower", stacklevel=1
        )
    return found


def lane_width(registers: int) -> int:
    """The lanes in that many vector registers, unless ECOGYM_LANES says otherwise. Results never depend on it."""
    if forced := os.environ.get("ECOGYM_LANES"):
        if forced not in _WIDTHS:
            raise InputError(f"ECOGYM_LANES is {forced!r}, but must be one of {', '.join(_WIDTHS)}")
        return int(forced)
    return registers * (16 if "avx512f" in features() else 8 if "avx" in features() else 4)

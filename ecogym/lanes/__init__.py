"""Lane code: Python that reads as one organism, and that Numba compiles to run a block of them per instruction.

Only exactly rounded IEEE operations are used and `fma` is explicit, so results have the same bits at every
width and on every CPU. This package is the only one that knows LLVM. docs/extending.md lists what lane code may use.
"""

from ecogym.lanes.compiler import lane_function
from ecogym.lanes.fields import Lanes, Record, Row, flag, number, row
from ecogym.lanes.maths import atan2_turns, clip, cos_turns, logistic, maximum, minimum, sin_turns
from ecogym.lanes.operations import any_lane, floor, fma, rint, sqrt, where
from ecogym.lanes.rows import fill
from ecogym.lanes.streams import Stream

__all__ = [
    "Lanes",
    "Record",
    "Row",
    "Stream",
    "any_lane",
    "atan2_turns",
    "clip",
    "cos_turns",
    "fill",
    "flag",
    "floor",
    "fma",
    "lane_function",
    "logistic",
    "maximum",
    "minimum",
    "number",
    "rint",
    "row",
    "sin_turns",
    "sqrt",
    "where",
]

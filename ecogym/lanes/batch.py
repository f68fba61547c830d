"""Many copies of a record in one buffer, and the lane code that moves values in and out of it.

The buffer's shape is (blocks + 1, slots, width). The last block is a spare, for `only_where`. Lanes past the last
copy repeat that copy's inputs, so they cause no event, such as a meal or a reset, that a real lane does not.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ecogym.errors import InputError
from ecogym.lanes.compiler import lane_function
from ecogym.lanes.fields import Field, Lanes, Record
from ecogym.lanes.kernels import Kernel
from ecogym.lanes.layout import Layout, attributes
from ecogym.lanes.operations import any_lane, where
from ecogym.lanes.records import slots_of

MAX_BYTES = 4 * 2**30
_CACHE_LINE = 64


class Batch:
    """`count` copies of a record, with their fields at their initial values."""

    def __init__(self, layout: Layout, count: int) -> None:
        self.layout, self.count = layout, count
        self.blocks = -(-count // layout.width)
        size = (self.blocks + 1) * layout.size * layout.width
        if 4 * size > MAX_BYTES:
            raise InputError(
                f"{count:,} of these need {4 * size / 2**30:.1f} GiB, but the limit is {MAX_BYTES >> 30} GiB"
            )
        memory = np.empty(size + _CACHE_LINE // 4, np.float32)
        start = -memory.__array_interface__["data"][0] % _CACHE_LINE // 4
        self.state = memory[start : start + size].reshape(self.blocks + 1, layout.size, layout.width)
        self.state[:] = layout.initial[:, None]
        self.constants = layout.constants

    def compiled(self, kernel: Kernel) -> Callable[..., Any]:
        """The kernel for this batch. Call it with `state`, `constants` and its own arguments."""
        return kernel.compiled_for(self.layout.type)

    def run(self, kernel: Kernel, *arguments: Any) -> Any:
        return self.compiled(kernel)(self.state, self.constants, *arguments)

    def read(self, *fields: Field) -> NDArray[np.float32]:
        """A copy of these fields' values, side by side: a row for each copy of the record."""
        slots = self.layout.slots(*fields)
        return (
            self.state[:-1, slots].transpose(0, 2, 1).reshape(self.blocks * self.layout.width, len(slots))[: self.count]
        )

    def write(self, values: ArrayLike, *fields: Field) -> None:
        """The reverse of `read`. The values are broadcast."""
        slots, width = self.layout.slots(*fields), self.layout.width
        table = np.broadcast_to(np.asarray(values, np.float32), (self.count, len(slots)))
        padded = table[np.minimum(np.arange(self.blocks * width), self.count - 1)]
        self.state[:-1, slots] = padded.reshape(self.blocks, width, len(slots)).transpose(0, 2, 1)

    def snapshot(self, record: Record, index: int = 0) -> Any:
        """One copy of a record within this batch, as plain floats, bools and arrays under the same names."""
        block, lane = divmod(index, self.layout.width)
        return self._snapshot(record, self.state[block, :, lane].copy())

    def _snapshot(self, value: Any, slots: NDArray[np.float32]) -> Any:
        if isinstance(value, Record):
            return SimpleNamespace(**{name: self._snapshot(part, slots) for name, part in attributes(value).items()})
        if isinstance(value, list):
            return [self._snapshot(item, slots) for item in value]
        if not isinstance(value, Field):
            return value
        first = self.layout.first_slot[value]
        if value.kind in ("number", "flag"):
            return bool(slots[first]) if value.kind == "flag" else float(slots[first])
        return slots[first : first + value.length]


@lane_function
def load_block(state: Any, block: int, slots: Any, table: Any) -> None:
    """Copy into one block's `slots` from a table with a row for each copy of the record."""
    width = state.shape[2]
    start = block * width
    count = min(width, len(table) - start)
    for column in range(len(slots)):
        lanes, values = state[block, slots[column]], table[start:, column]
        for lane in range(count):
            lanes[lane] = values[lane]
        for lane in range(count, width):
            lanes[lane] = values[count - 1]


@lane_function
def store_block(state: Any, block: int, slots: Any, table: Any) -> None:
    """The reverse of `load_block`."""
    width = state.shape[2]
    start = block * width
    for column in range(len(slots)):
        lanes, values = state[block, slots[column]], table[start:, column]
        for lane in range(min(width, len(values))):
            values[lane] = lanes[lane]


@lane_function
def only_where(wanted: Lanes, change: Any, record: Any, spare: Any, size: int) -> None:
    """Call `change(record)` as if on the `wanted` lanes alone, so that the rules themselves need no masks."""
    if not any_lane(wanted):
        return
    slots, before = slots_of(record, size), slots_of(spare, size)
    mixed = any_lane(~wanted)
    for i in range(size if mixed else 0):
        before[i] = slots[i]
    change(record)
    for i in range(size if mixed else 0):
        slots[i] = where(wanted, slots[i], before[i])

"""Where a record's fields and constants lie in memory."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from ecogym.lanes.fields import Field, Record
from ecogym.lanes.records import Member, RecordType
from ecogym.lanes.rows import RowType
from ecogym.lanes.vector import BITS, MASK, NUMBER, LanesType
from ecogym.settings import Settings

_DTYPES = {"number": NUMBER, "flag": MASK, "bits": BITS}


def attributes(record: Record | Settings) -> dict[str, Any]:
    """A record's attributes in the order of declaration, followed by the plain numbers that its class declares."""
    shared = {name: value for cls in type(record).__mro__[-2::-1] for name, value in vars(cls).items()}
    return vars(record) | {
        name: value
        for name, value in shared.items()
        if isinstance(value, int | float | tuple) and name[0] != "_" and name not in vars(record)
    }


def fields_of(record: Record) -> Iterator[Field]:
    """Every field in a record and the records within it."""
    for value in vars(record).values():
        if isinstance(value, Field):
            yield value
        elif isinstance(value, Record):
            yield from fields_of(value)


class Layout:
    """Gives each field of a record its slots, and gathers the constants.

    Resizable rows come last and are found through constants, so their lengths are no part of `type`.
    """

    def __init__(self, record: Record, width: int) -> None:
        self.width = width
        self.first_slot: dict[Field, int] = {}
        self.size = 0
        for field in sorted(dict.fromkeys(fields_of(record)), key=lambda field: field.kind == "resizable"):
            self.first_slot[field] = self.size
            self.size += field.length
        self.initial = np.zeros(self.size, np.float32)
        for field, slot in self.first_slot.items():
            self.initial[slot : slot + field.length] = field.initial
        self._constants: list[float] = []
        self.type = self._describe(record, 0)
        self.constants = np.array(self._constants, np.float64)

    def slots(self, *fields: Field) -> NDArray[np.intp]:
        """The slots of these fields, in order."""
        return np.array([self.first_slot[field] + i for field in fields for i in range(field.length)], np.intp)

    def slot_table(self, *groups: Iterable[Field]) -> NDArray[np.intp]:
        """The slots of each group as one padded row, since one array is cheaper to pass to a kernel than several."""
        rows = [self.slots(*group) for group in groups]
        return np.array([np.resize(row, max(map(len, rows))) for row in rows], np.intp)

    def _describe(self, record: Record | Settings, base: int) -> RecordType:
        members, first_constant = {}, len(self._constants)
        for name, value in attributes(record).items():
            constant = len(self._constants) - first_constant
            if placed := self._place(value, base):
                members[name] = Member(*placed, constant)
        return RecordType(type(record), self.width, members)

    def _place(self, value: Any, base: int) -> tuple[Any, int] | None:
        """The type of an attribute and its slot after `base`; None for one that lane code cannot see."""
        if isinstance(value, Field):
            slot = self.first_slot[value] - base
            if value.kind == "resizable":
                self._constants += [slot, value.length]
                return RowType(self.width, None), 0
            if value.kind == "row":
                return RowType(self.width, value.length), slot
            return LanesType(_DTYPES[value.kind], self.width), slot
        if isinstance(value, Record | Settings):
            fixed = (
                (field for field in fields_of(value) if field.kind != "resizable") if isinstance(value, Record) else ()
            )
            start = min((self.first_slot[field] for field in fixed), default=base)
            return self._describe(value, start), start - base
        if isinstance(value, tuple | list) and value and all(isinstance(item, int | float) for item in value):
            self._constants += value
            return types.UniTuple(types.float64, len(value)), 0
        for kinds, ty in (
            (bool | np.bool_, types.boolean),
            (int | np.integer, types.intp),
            (float | np.floating, types.float64),
        ):
            if isinstance(value, kinds):
                self._constants.append(float(value))
                return ty, 0
        return None

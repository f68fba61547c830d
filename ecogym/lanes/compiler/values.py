"""The compiler's values. One that is known already is the Python object itself, or a member of a record's shape."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from ecogym.lanes.shapes import RecordShape, RowShape, TableShape

Location = tuple[str, int]
INT_RANGE = (-(2**63), 2**63 - 1)
UNSET: Any = type("Unset", (), {})()
"""The value of a local that has not been assigned."""
THIS_COPY: Any = type("ThisCopy", (), {})()
"""A kernel's index of its own copy of the record, for looking into the kernel's arrays."""


@dataclass(eq=False, slots=True)
class Register:
    """A value that is known only at run time.

    A shared one is a "flag", an "int" within `bounds`, or a 64-bit "float". An organism's `own` is a "flag", a 32-bit
    "float", or the bits "u32" or "u64". `block` is the one bit that stands for the block of code that computes it.
    """

    name: str
    kind: str
    own: bool
    block: int
    bounds: tuple[int, int] = INT_RANGE


@dataclass(frozen=True)
class Method:
    function: Any
    owner: Any


@dataclass(frozen=True)
class Super:
    after: type
    owner: Any


class Compound:
    """Like a tuple, it is made of other values, each of which may differ from one path to another."""


@dataclass(frozen=True)
class Indexed(Compound):
    """A table with some of its indices given, and checked."""

    table: TableShape
    indices: tuple[Any, ...]


@dataclass(frozen=True)
class Range(Compound):
    start: Any
    step: Any
    length: Any


@dataclass(frozen=True)
class Zip(Compound):
    sequences: tuple[Any, ...]
    length: Any


@dataclass(frozen=True)
class Reversed(Compound):
    sequence: Any
    length: Any


@dataclass(frozen=True)
class Cursor(Compound):
    """How far a for loop has got."""

    sequence: Any
    length: Any
    position: Any


@dataclass(frozen=True)
class Dict(Compound):
    """Only for the keywords of a call that also has *arguments."""

    names: tuple[str, ...]
    values: tuple[Any, ...]


@dataclass(frozen=True)
class Option:
    holds: Any
    value: Any
    origin: Location


@dataclass(frozen=True)
class Either:
    """A value that is of one form on some paths and of another on others: a number or None, say, or one of two rows."""

    options: tuple[Option, ...]


def parts(value: Any) -> tuple[Any, ...]:
    return value if type(value) is tuple else tuple(vars(value).values()) if isinstance(value, Compound) else ()


def with_parts(like: Any, new: list[Any]) -> Any:
    return tuple(new) if type(like) is tuple else type(like)(*new)


def kind_of(value: Any) -> str | None:
    """A number's kind, or None for any other value."""
    if isinstance(value, Register):
        return value.kind
    if isinstance(value, int):
        return "flag" if isinstance(value, bool) else "int"
    return "float" if isinstance(value, float) else None


def is_own(value: Any) -> bool:
    return isinstance(value, Register) and value.own


def bounds_of(value: Any) -> tuple[int, int]:
    if isinstance(value, Register):
        return (0, 1) if value.kind == "flag" else value.bounds
    return value, value


def form_of(value: Any) -> Any:
    """Values of one form can share registers."""
    if kind := kind_of(value):
        return kind if kind[0] == "u" else "number"
    if type(value) is tuple:
        return tuple, len(value)
    if isinstance(value, Compound):
        return type(value), getattr(value, "table", None)
    if isinstance(value, Method):
        return value.function, form_of(value.owner)
    return value if isinstance(value, str | RowShape | TableShape | RecordShape) else (object, id(value))


def same(a: Any, b: Any) -> bool:
    """Whether two values are surely the same at run time."""
    if a is b:
        return True
    if type(a) is not type(b) or isinstance(a, Register | Compound | Either | tuple):
        return False
    if isinstance(a, int | float):
        return a == b and (a != 0 or math.copysign(1, a) == math.copysign(1, b))
    return form_of(a) == form_of(b)


def blocks_of(value: Any) -> int:
    """The blocks of code that compute any part of a value, a bit for each."""
    if isinstance(value, Register):
        return value.block
    inner = [(option.holds, option.value) for option in value.options] if isinstance(value, Either) else parts(value)
    blocks = 0
    for part in inner:
        blocks |= blocks_of(part)
    return blocks


def describe(value: Any) -> str:
    """A value as an author of lane code would say it."""
    if kind := kind_of(value):
        return "a flag" if kind == "flag" else "bits" if kind[0] == "u" else "a number"
    if isinstance(value, RowShape):
        return "a row (index it, as in row[0])"
    if isinstance(value, TableShape | Indexed):
        return "a table (index it, as in table[0])"
    if type(value) is tuple:
        return f"a tuple of {len(value)} (index it, as in values[0])"
    if isinstance(value, Method | FunctionType | BuiltinFunctionType):
        return f"the function {(value.function if isinstance(value, Method) else value).__name__} (call it)"
    if isinstance(value, ModuleType | type):
        return value.__name__
    if isinstance(value, RecordShape):
        return "a dict" if issubclass(value.cls, Mapping) else f"a {value.cls.__name__}"
    if isinstance(value, Either):
        return " or ".join(describe(option.value) for option in value.options)
    if isinstance(value, Compound) and dataclasses.is_dataclass(value):
        return f"a {type(value).__name__.lower()}"
    if isinstance(value, str):
        return f"the string {value!r}"
    return "None" if value is None else f"a {type(value).__name__}"

"""How a world or an organism declares its state."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from numpy.typing import ArrayLike

# These types exist only inside compiled code, where Numba checks them.
Lanes: TypeAlias = Any
"""A number or a truth value for each organism in a block."""
Row: TypeAlias = Any
"""A sequence of `Lanes`, with `len` and indexing."""


class Record:
    """State with methods. `__init__` runs in Python, and other methods are compiled when lane code calls them.

    Lane code sees these attributes: fields made by `number`, `flag` and `row`, which each lane has its own copy of;
    other records; and plain numbers and `Settings`, which all lanes share and which change without recompiling.
    """


@dataclass(eq=False)
class Field:
    """A place in each lane's state. Two attributes that hold the same `Field` name the same place."""

    kind: Literal["number", "flag", "bits", "row", "resizable"]
    length: int = 1
    initial: ArrayLike = 0.0

    def __len__(self) -> int:
        return self.length

    def __bool__(self) -> bool:
        raise TypeError("a field has values only inside compiled methods, not in __init__ or other Python code")


def number(initial: float = 0.0) -> Lanes:
    """Declare a float32."""
    return Field("number", initial=initial)


def flag() -> Lanes:
    """Declare a truth value, false at first."""
    return Field("flag")


def row(length: int, initial: ArrayLike = 0.0, *, resizable: bool = False) -> Row:
    """Declare `length` float32s. A fixed length makes faster code; a `resizable` one changes without recompiling."""
    return Field("resizable" if resizable else "row", int(length), initial)

"""Run lane code in Python itself, one organism at a time, so that `print` and `breakpoint()` work.

The functions run unchanged. Only what they see is adapted: fields give float32s, tables check their indices,
and `math` gives our own results.
"""

import bdb
import builtins
import functools
import operator
import sys
import traceback
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from types import CellType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from numba.extending import is_jitted
from numpy.typing import NDArray

from ecogym.errors import LaneCodeError
from ecogym.lanes import primitives
from ecogym.lanes.elementary import ON_OWN
from ecogym.lanes.fields import Record
from ecogym.lanes.primitives import own
from ecogym.lanes.scalars import Bits, Flag, Number, define, whole
from ecogym.lanes.shapes import NOT_YOURS, Constant, Place, RecordShape, RowShape, TableShape, Unusable
from ecogym.packages import in_a_library, is_ours


class _Copy(int):
    """A kernel's index of its own copy of the record."""


def run(
    function: Any,
    check: Any,
    shape: RecordShape,
    tables: Mapping[Constant, NDArray[Any]],
    state: NDArray[np.float32],
    constants: NDArray[np.int64],
    *arguments: Any,
) -> Any:
    """Do what the compiled kernel does."""
    given = [_Table(value, writable=True) if isinstance(value, np.ndarray) else value for value in arguments]
    try:
        if check:
            adapted(check)(_Memory(state[0, :, 0], constants, tables).view(shape), given[0])
        results = [
            _plain(
                adapted(function)(_Memory(state[block, :, lane], constants, tables).view(shape), _Copy(index), *given)
            )
            for index, (block, lane) in enumerate(np.ndindex(len(state), state.shape[2]))
        ]
    except bdb.BdbQuit:
        raise
    except Exception as error:
        steps = list(traceback.walk_tb(error.__traceback__))
        users = [step for step in steps if isinstance(step[0].f_globals, _Scope) and step[0].f_globals.is_users]
        frame, line = (users or steps)[-1]
        raise LaneCodeError.at(frame.f_code.co_filename, line, str(error) or type(error).__name__) from error
    return _combined(results)


def _combined(results: Sequence[Any]) -> Any:
    if isinstance(results[0], tuple):
        return tuple(map(_combined, zip(*results, strict=True)))
    return any(results) if isinstance(results[0], bool) else results[0]


def _plain(value: Any) -> Any:
    if isinstance(value, _Record):
        return {name: _plain(getattr(value, name)) for name in value._shape.names}
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    return bool(value) if isinstance(value, bool | Flag) else None if value is None else float(value)


def _is_own(value: Any) -> bool:
    return isinstance(value, Number | Flag)


def _position(index: Any, length: int, noun: str) -> int:
    at = whole(index, "index")
    if not -length <= at < length:
        raise IndexError(f"index {at} is outside {noun} of {length}")
    return at


def _number(value: Any, holder: str) -> float:
    if not isinstance(value, int | float | Flag):
        raise TypeError(f"{holder}, not {value!r}")
    return float(Number(value))


class _Memory:
    """One organism's slots, and the constants."""

    def __init__(
        self, slots: NDArray[np.float32], constants: NDArray[np.int64], tables: Mapping[Constant, Any]
    ) -> None:
        self.slots, self.constants, self.tables = slots, constants, tables

    def view(self, member: Any, writable: bool = True) -> Any:
        match member:
            case Place("bits", slot):
                return Bits(int(self.slots.view(np.uint32)[slot]))
            case Place(kind, slot):
                return (Flag if kind == "flag" else Number)(self.slots[slot])
            case Constant("float", index):
                return float(self.constants[index].view(np.float64))
            case Constant(kind, index):
                return (bool if kind == "flag" else int)(self.constants[index])
            case RowShape(slot, length):
                return _Row(self.slots[self.view(slot) :][: self.view(length)], writable)
            case TableShape():
                return _Table(self.tables[member.address])
            case RecordShape(cls, names, members) if not issubclass(cls, tuple | Mapping):
                return _Record(self, member, writable)
            case RecordShape(cls, names, members):
                items = dict(zip(names, map(self.view, members), strict=True))
                return items if issubclass(cls, Mapping) else cls(**items)
            case Unusable(what):
                raise TypeError(f"this is {what}")
            case tuple():
                return _Tuple(map(self.view, member))
        return adapted(member)


class _Record:
    _memory: _Memory
    _shape: RecordShape
    _writable: bool

    def __init__(self, memory: _Memory, shape: RecordShape, writable: bool) -> None:
        vars(self).update(_memory=memory, _shape=shape, _writable=writable)

    def __getattr__(self, name: str) -> Any:
        if name in self._shape.by_name:
            return self._memory.view(self._shape.by_name[name], self._writable)
        return _from_class(self, self._shape.cls.__mro__, name)

    def __setattr__(self, name: str, value: Any) -> None:
        place, slots = self._shape.by_name.get(name), self._memory.slots
        if isinstance(setter := getattr(self._shape.cls, name, None), property) and setter.fset:
            adapted(setter.fset)(self, value)
        elif not isinstance(place, Place):
            raise TypeError(f"{name} cannot be assigned; declare it in __init__ with number() or flag()")
        elif not self._writable:
            raise TypeError(NOT_YOURS)
        elif place.kind == "bits":
            slots.view(np.uint32)[place.slot] = int(value)
        elif place.kind == "flag" and not isinstance(value, bool | Flag):
            raise TypeError(f"{name} holds a flag, not {value!r}")
        else:
            slots[place.slot] = _number(value, f"{name} holds a number")

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.__getattr__("__call__")(*arguments, **keywords)

    def __repr__(self) -> str:
        fields = (
            name for name, member in self._shape.by_name.items() if isinstance(member, Place | RowShape | Constant)
        )
        return f"{self._shape.cls.__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in fields)})"

    def _read_only(self) -> "_Record":
        return _Record(self._memory, self._shape, writable=False)

    def _slots(self) -> "_Row":
        return _Row(self._memory.slots, writable=True)


def _from_class(record: _Record, classes: tuple[type, ...], name: str) -> Any:
    for cls in classes:
        if name in vars(cls):
            found = vars(cls)[name]
            if isinstance(found, property | functools.cached_property):
                return adapted(found.fget if isinstance(found, property) else found.func)(record)
            if isinstance(found, FunctionType):
                return MethodType(adapted(found), record)
            return adapted(getattr(cls, name))
    raise AttributeError(f"{record._shape.cls.__name__} declares no {name!r}")


class _Super:
    def __init__(self, *arguments: Any) -> None:
        frame = sys._getframe(1)
        after, self.record = arguments or (frame.f_locals["__class__"], frame.f_locals[frame.f_code.co_varnames[0]])
        order = self.record._shape.cls.__mro__
        self.classes = order[order.index(after) + 1 :]

    def __getattr__(self, name: str) -> Any:
        return _from_class(self.record, self.classes, name)


class _Row:
    def __init__(self, slots: NDArray[np.float32], writable: bool) -> None:
        self.slots, self.writable = slots, writable

    def __len__(self) -> int:
        return len(self.slots)

    def __iter__(self) -> Iterator[Number]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index: Any) -> Number:
        return Number(self.slots[_position(index, len(self), "a row")])

    def __setitem__(self, index: Any, value: Any) -> None:
        if not self.writable:
            raise TypeError(NOT_YOURS)
        self.slots[_position(index, len(self), "a row")] = _number(value, "a row holds numbers")

    def __repr__(self) -> str:
        return repr(list(self))

    def _read_only(self) -> "_Row":
        return _Row(self.slots, writable=False)


class _Table:
    """What an organism picks from a table by an index of its own is its own."""

    def __init__(self, array: NDArray[Any], writable: bool = False, picked: bool = False) -> None:
        self.array, self.writable, self.picked = array, writable, picked
        self.shape, self.ndim, self.size = array.shape, array.ndim, array.size

    def __len__(self) -> int:
        return len(self.array)

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    @property
    def flat(self) -> "_Table":
        return _Table(self.array.reshape(-1))

    def _place(self, index: Any) -> tuple[tuple[int, ...], bool]:
        """Where an index leads, and whether it is past the last copy."""
        pairs = list(zip(index if isinstance(index, tuple) else (index,), self.shape, strict=False))
        place = tuple(min(i, size - 1) if isinstance(i, _Copy) else _position(i, size, "a table") for i, size in pairs)
        return place, any(isinstance(i, _Copy) and i >= size for i, size in pairs)

    def __getitem__(self, index: Any) -> Any:
        indices = index if isinstance(index, tuple) else (index,)
        picked = self.picked or any(isinstance(i, Number | Flag | _Copy) for i in indices)
        place, padding = self._place(index)
        found = self.array[place]
        if isinstance(found, np.ndarray):
            return _Table(found.copy() if padding else found, self.writable, picked)
        if found.dtype == np.uint64 and isinstance(index, _Copy):
            return Bits(int(found), 64)
        return own(found.item()) if picked else found.item()

    def __setitem__(self, index: Any, value: Any) -> None:
        if not self.writable:
            raise TypeError("a table is shared by all organisms, so it cannot be changed")
        place, padding = self._place(index)
        if not padding:
            self.array[place] = float(Number(value))

    def __repr__(self) -> str:
        return repr(self.array)

    def _accumulate(self, index: Any, value: Any) -> None:
        place, padding = self._place(index)
        if not padding:
            self.array[place] += float(value)


class _Tuple(tuple[Any, ...]):
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return _Tuple(super().__getitem__(index))
        found = super().__getitem__(_position(index, len(self), "a sequence"))
        return _all_own(found) if _is_own(index) else found


def _all_own(value: Any) -> Any:
    if isinstance(value, tuple):
        return _Tuple(map(_all_own, value))
    return own(value) if isinstance(value, int | float) else value


class _Scope(dict[str, Any]):
    """A function's globals, adapted as they are read."""

    def __init__(self, function: Any) -> None:
        # The debugger looks in the dict itself.
        super().__init__(
            {
                name: adapted(value) if callable(value) or isinstance(value, ModuleType) else value
                for name, value in function.__globals__.items()
            }
        )
        self.source, self.is_users = function.__globals__, not is_ours(function)

    def __getitem__(self, name: str) -> Any:
        scope = next((scope for scope in (self.source, vars(builtins)) if name in scope), None)
        return super().__getitem__(name) if scope is None else adapted(scope[name])


class _Module(SimpleNamespace):
    def __getattr__(self, name: str) -> Any:
        return adapted(getattr(self._module, name))


def adapted(value: Any) -> Any:
    """What lane code sees in place of a global, a class's attribute or a shared member."""
    if is_jitted(value):
        value = value.py_func
    if callable(value) and isinstance(value, Hashable) and value in _REPLACEMENTS:
        return _REPLACEMENTS[value]
    if isinstance(value, FunctionType) and not in_a_library(value) and value.__module__ != primitives.__name__:
        return _rebound(value)
    if isinstance(value, MethodType):
        return MethodType(adapted(value.__func__), value.__self__)
    if isinstance(value, functools.partial):
        return functools.partial(adapted(value.func), *value.args, **value.keywords)
    if isinstance(value, ModuleType) or (isinstance(value, type) and issubclass(value, Record)):
        return _Module(_module=value)
    if isinstance(value, np.ndarray | np.generic):
        return _Table(value) if isinstance(value, np.ndarray) else value.item()
    return _Tuple(map(adapted, value)) if type(value) in (list, tuple) else value


def _rebound(function: Any) -> Any:
    def call(*arguments: Any, **keywords: Any) -> Any:
        cells = tuple(
            cell if name == "__class__" else CellType(adapted(cell.cell_contents))
            for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        )
        twin = FunctionType(function.__code__, _scope_of(function), None, function.__defaults__, cells)
        twin.__kwdefaults__ = function.__kwdefaults__
        return twin(*arguments, **keywords)

    return call


_scope_of = functools.lru_cache(1024)(_Scope)


def _ours_for_own(function: Any, ours: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        result = ours(*arguments) if any(map(_is_own, arguments)) else function(*arguments)
        return result.item() if isinstance(result, np.generic) else result

    return call


def _own_if_any_is(function: Any) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        items = list(arguments[0] if len(arguments) == 1 else arguments)
        return own(function(items, **keywords)) if any(map(_is_own, items)) else function(items, **keywords)

    return call


_REPLACEMENTS: dict[Any, Any] = {
    **{function: _ours_for_own(function, _rebound(ours)) for function, ours in ON_OWN.items()},
    **{function: _own_if_any_is(function) for function in (min, max, any, all)},
    bool: lambda value: Flag(value) if _is_own(value) else bool(value),
    divmod: lambda a, b: (a // b, a % b),
    range: lambda *ends: _range(*ends),
    super: _Super,
    np.float32: Number,
    np.where: primitives.where,
}
for _name in ("floordiv", "mod", "pow"):
    define(_name, _REPLACEMENTS[getattr(operator, _name)], Number, Flag)


def _range(*ends: Any) -> Any:
    counted = range(*(whole(end, "range bound") for end in ends))
    varies = len(ends) > 1 and any(map(_is_own, (ends[0], *ends[2:])))
    return _Tuple(map(Number, counted)) if varies else counted

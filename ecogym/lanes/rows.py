"""A row of lanes as a Numba type."""

import operator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from ecogym.lanes.vector import NUMBER, LanesType, common_type, load, refusal, store


class RowType(types.Type):
    """Consecutive slots. `length` is None where it is known only at run time."""

    description = "a row (index it, as in row[0])"

    def __init__(self, width: int, length: int | None, writable: bool = True) -> None:
        self.lanes, self.length, self.writable = LanesType(NUMBER, width), length, writable
        super().__init__(f"{'row' if writable else 'readonly'}{length}x{width}")

    def check_writable(self) -> None:
        if not self.writable:
            raise refusal("this row belongs to the world and cannot be changed; copy it to one of your own with fill")


@register_model(RowType)
class _RowModel(models.StructModel):
    def __init__(self, manager: Any, row: RowType) -> None:
        super().__init__(manager, row, [("start", types.CPointer(NUMBER)), ("length", types.intp)])


def make_row(builder: Any, start: Any, length: Any) -> Any:
    """The row of `length` slots at the pointer `start`."""
    return cgutils.make_anonymous_struct(builder, [start, length])


@intrinsic
def read_only(context: Any, row: Any) -> Any:
    """The same row, for code that must not write to it."""
    return RowType(row.lanes.width, row.length, writable=False)(row), lambda context, builder, signature, args: args[0]


@type_callable(len)
def _type_length(context: Any) -> Any:
    return lambda row: types.intp if isinstance(row, RowType) else None


@lower_builtin(len, RowType)
def _length(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
    known = signature.args[0].length
    return builder.extract_value(args[0], 1) if known is None else cgutils.intp_t(known)


@type_callable(operator.getitem)
def _type_get(context: Any) -> Any:
    def typer(row: Any, index: Any) -> Any:
        if isinstance(row, RowType) and not isinstance(index, types.Integer):
            raise refusal("a row's index must be one whole number for all lanes, such as a loop's counter")
        return row.lanes if isinstance(row, RowType) else None

    return typer


@lower_builtin(operator.getitem, RowType, types.Integer)
def _get(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
    return load(context, builder, signature.return_type, builder.extract_value(args[0], 0), args[1])


@type_callable(operator.setitem)
def _type_set(context: Any) -> Any:
    def typer(row: Any, index: Any, value: Any) -> Any:
        if isinstance(row, RowType) and isinstance(index, types.Integer):
            row.check_writable()
            common_type("assignment to a row", (value,), [NUMBER])
            return types.none
        return None

    return typer


@lower_builtin(operator.setitem, RowType, types.Integer, types.Any)
def _set(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
    lanes = signature.args[0].lanes
    value = context.cast(builder, args[2], signature.args[2], lanes)
    store(context, builder, lanes, builder.extract_value(args[0], 0), args[1], value)
    return context.get_dummy_value()


class _ConstantIndex(AbstractTemplate):
    """Compiled code checks no bounds, so refuse the bad indices that can be seen while compiling."""

    def generic(self, args: tuple[Any, ...], keywords: Any) -> None:
        row, index = args[:2]
        if isinstance(row, RowType) and isinstance(index, int):
            if index < 0:
                raise refusal(f"index {index} is negative; count from the start of the row")
            if row.length is not None and index >= row.length:
                raise refusal(f"index {index} is outside a row of {row.length}")


for _key in ("static_getitem", "static_setitem"):
    infer(type(_key, (_ConstantIndex,), {"key": _key}))


def _count(ty: Any) -> int:
    if isinstance(ty, types.BaseTuple):
        return sum(_count(item) for item in ty)
    if isinstance(ty, RowType) and ty.length is not None:
        return ty.length
    common_type("fill", (ty,), [NUMBER])
    return 1


def _write(context: Any, builder: Any, lanes: LanesType, start: Any, ty: Any, value: Any) -> None:
    if isinstance(ty, types.BaseTuple):
        for item, part in zip(ty, cgutils.unpack_tuple(builder, value), strict=True):
            _write(context, builder, lanes, start, item, part)
            start = cgutils.gep(builder, start, _count(item) * lanes.width)
    elif isinstance(ty, RowType):
        with cgutils.for_range(builder, cgutils.intp_t(ty.length)) as loop:
            element = load(context, builder, lanes, builder.extract_value(value, 0), loop.index)
            store(context, builder, lanes, start, loop.index, element)
    else:
        store(context, builder, lanes, start, cgutils.intp_t(0), context.cast(builder, value, ty, lanes))


@intrinsic
def fill(context: Any, row: Any, values: Any) -> Any:
    """Set a whole row of fixed length from a number, a row, or a tuple of those, which must be as many in all."""
    row.check_writable()
    if _count(values) != _count(row):
        raise refusal(f"{_count(row)} value(s) are needed here, but {_count(values)} were given")

    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        _write(context, builder, row.lanes, builder.extract_value(args[0], 0), values, args[1])
        return context.get_dummy_value()

    return types.none(row, values), codegen

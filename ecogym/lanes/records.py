"""A `Record` as a Numba type: named fields, shared constants and methods over one flat buffer.

A value is two pointers: to the record's first slot in one block, and to its first constant. Offsets are relative
to those, so records of the same shape share their compiled methods wherever they lie.
"""

import hashlib
import inspect
from typing import Any, NamedTuple

from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, models, register_model

from ecogym.errors import suggest
from ecogym.fingerprint import OURS, fingerprint, package_of
from ecogym.lanes.compiler import compile_method
from ecogym.lanes.rows import RowType, make_row
from ecogym.lanes.vector import I32, NUMBER, LanesType, load, refusal, store


class Member(NamedTuple):
    """An attribute of a record: its Numba type, and the offsets of its first slot and its first constant."""

    type: Any
    slot: int
    constant: int


class RecordType(types.Type):
    def __init__(self, cls: type, width: int, members: dict[str, Member]) -> None:
        self.cls, self.width, self.members = cls, width, members
        self.description = f"a {cls.__name__}"
        nested = [member.type for member in members.values() if isinstance(member.type, RecordType)]
        self.ours: bool = package_of(cls) in OURS and all(record.ours for record in nested)
        # Machine code is linked by name, so two records may share a name only if they compile to the same code.
        identity = cls.__module__ if package_of(cls) in OURS else (id(cls), fingerprint(cls))
        super().__init__(f"{cls.__name__}_{hashlib.sha256(repr((identity, width, members)).encode()).hexdigest()[:16]}")


class _MethodType(types.Callable):
    """A method bound to a record, whose value is that record."""

    def __init__(self, record: RecordType, name: str) -> None:
        self.record, self.function = record, inspect.getattr_static(record.cls, name)
        self.description = f"the method {name} (call it)"
        self.compiled: Any = None
        super().__init__(f"{record}.{name}")

    def get_call_type(self, context: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        arguments = (self.record, *(types.unliteral(arg) for arg in args))
        self.compiled, signature = compile_method(context, self.function, arguments, keywords)
        return signature.as_method()

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, signature: Any) -> Any:
        return self.compiled.get_impl_key(signature)


@register_model(RecordType)
@register_model(_MethodType)
class _RecordModel(models.StructModel):
    def __init__(self, manager: Any, record: Any) -> None:
        super().__init__(
            manager, record, [("slots", types.CPointer(NUMBER)), ("constants", types.CPointer(types.float64))]
        )


@infer_getattr
class _Attributes(AttributeTemplate):
    key = RecordType

    def generic_resolve(self, record: RecordType, name: str) -> Any:
        if name in record.members:
            return record.members[name].type
        if inspect.isfunction(inspect.getattr_static(record.cls, name, None)):
            return _MethodType(record, name)
        known = [*record.members, *(name for name in dir(record.cls) if not name.startswith("_"))]
        raise refusal(f"{record.cls.__name__} declares no {name!r}; {suggest(name, known)}")


def _constant(context: Any, builder: Any, constants: Any, index: int, ty: Any) -> Any:
    value = builder.load(cgutils.gep(builder, constants, index))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return context.cast(builder, value, types.float64, ty)


@lower_getattr_generic(RecordType)
def _get(context: Any, builder: Any, record: RecordType, value: Any, name: str) -> Any:
    if name not in record.members:
        return value
    ty, slot, constant = record.members[name]
    slots, constants = cgutils.unpack_tuple(builder, value, 2)
    start = cgutils.gep(builder, slots, slot * record.width)
    if isinstance(ty, LanesType):
        return load(context, builder, ty, start, I32(0))
    if isinstance(ty, RecordType):
        return cgutils.make_anonymous_struct(builder, [start, cgutils.gep(builder, constants, constant)])
    if isinstance(ty, RowType) and ty.length is not None:
        return make_row(builder, start, cgutils.intp_t(ty.length))
    if isinstance(ty, RowType):
        offset, length = (_constant(context, builder, constants, constant + i, types.intp) for i in range(2))
        return make_row(builder, builder.gep(slots, [builder.mul(offset, offset.type(record.width))]), length)
    if isinstance(ty, types.UniTuple):
        items = [_constant(context, builder, constants, constant + i, ty.dtype) for i in range(len(ty))]
        return context.make_tuple(builder, ty, items)
    return _constant(context, builder, constants, constant, ty)


@lower_setattr_generic(RecordType)
def _set(context: Any, builder: Any, signature: Any, args: list[Any], name: str) -> None:
    ty, slot, _ = signature.args[0].members[name]
    if not isinstance(ty, LanesType):
        raise refusal(f"{name} cannot be assigned; declare it with number() or flag(), or use fill() for a row")
    store(context, builder, ty, builder.extract_value(args[0], 0), I32(slot), args[1])


def opener(record: RecordType) -> Any:
    """The function `(state, constants, block)` with which a kernel sees one block of a batch as this record."""

    @intrinsic
    def open_block(context: Any, state: Any, constants: Any, block: Any) -> Any:
        def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
            slots = context.make_array(state)(context, builder, args[0])
            start = cgutils.get_item_pointer(context, builder, state, slots, [args[2], *[cgutils.intp_t(0)] * 2])
            return cgutils.make_anonymous_struct(
                builder, [start, context.make_array(constants)(context, builder, args[1]).data]
            )

        return record(state, constants, types.intp), codegen

    return open_block


@intrinsic
def slots_of(context: Any, record: Any, count: Any) -> Any:
    """The first `count` slots of a record, as a row."""
    return RowType(record.width, None)(record, types.intp), lambda context, builder, signature, args: make_row(
        builder, builder.extract_value(args[0], 0), args[1]
    )

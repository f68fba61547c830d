"""A SIMD vector as a Numba type: how scalars join it, and how it moves to and from memory."""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.errors import TypingError
from numba.extending import lower_cast, models, register_model

NUMBER, BITS, MASK = types.float32, types.uint32, types.boolean
I32 = ir.IntType(32)
SCALARS = (types.Integer, types.Float, types.Boolean)
_NAMES = {NUMBER: "numbers", BITS: "bits", MASK: "flags"}


def refusal(reason: str) -> Exception:
    """A typing error whose reason is marked, so that it can be found again in Numba's long report."""
    return TypingError(f"<<{reason}>>")


class LanesType(types.Type):
    """`width` values of one dtype. One of width 1 spreads to any width, as a scalar does."""

    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"{_NAMES[dtype]}x{width}")

    def accepts(self, other: Any) -> bool:
        """Whether a value of type `other` converts to this type. A flag counts as the number 0 or 1."""
        if isinstance(other, LanesType):
            return other.width in (1, self.width) and (
                other.dtype == self.dtype or (other.dtype, self.dtype) == (MASK, NUMBER)
            )
        return isinstance(other, {NUMBER: SCALARS, BITS: types.Integer, MASK: types.Boolean}[self.dtype])

    def unify(self, context: Any, other: Any) -> Any:
        return self if self.accepts(other) else None


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.width))


def common_type(name: str, operands: Sequence[Any], dtypes: Sequence[Any]) -> LanesType:
    """The type, with the first of `dtypes` that serves, to which all the operands of `name` convert."""
    width = max(getattr(operand, "width", 1) for operand in operands)
    for dtype in dtypes:
        if all(LanesType(dtype, width).accepts(operand) for operand in operands):
            return LanesType(dtype, width)
    given = " and ".join(describe(operand) for operand in operands)
    raise refusal(f"{name} works on {_NAMES[dtypes[0]]}, not on {given}")


def describe(ty: Any) -> str:
    """A type as an author of lane code would say it."""
    return _NAMES[ty.dtype] if isinstance(ty, LanesType) else getattr(ty, "description", str(types.unliteral(ty)))


@lower_cast(types.Any, LanesType)
def _spread(context: Any, builder: Any, source: Any, lanes: LanesType, value: Any) -> Any:
    if not lanes.accepts(source):  # Numba types an assignment to a field without looking at the value
        raise refusal(f"this holds {describe(lanes)}, not {describe(source)}")
    vector = context.get_value_type(lanes)
    if isinstance(source, LanesType):
        if source.width == lanes.width:
            return builder.uitofp(value, vector)
        source, value = source.dtype, builder.extract_element(value, I32(0))
    empty = ir.Constant(vector, ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, source, lanes.dtype), I32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(I32, lanes.width), None))


def _slot(builder: Any, start: Any, index: Any, width: int) -> Any:
    return builder.gep(builder.bitcast(start, ir.VectorType(ir.FloatType(), width).as_pointer()), [index])


def load(context: Any, builder: Any, lanes: LanesType, start: Any, index: Any) -> Any:
    """Read the slot `index` after the float pointer `start`. A slot is a float32 a lane; a flag is kept as 0 or 1."""
    value = builder.load(_slot(builder, start, index, lanes.width), align=4)
    if lanes.dtype == MASK:
        return builder.fcmp_ordered("!=", value, ir.Constant(value.type, None))
    return builder.bitcast(value, context.get_value_type(lanes))


def store(context: Any, builder: Any, lanes: LanesType, start: Any, index: Any, value: Any) -> None:
    """Write a slot: the reverse of `load`."""
    numbers = ir.VectorType(ir.FloatType(), lanes.width)
    value = builder.uitofp(value, numbers) if lanes.dtype == MASK else builder.bitcast(value, numbers)
    builder.store(value, _slot(builder, start, index, lanes.width), align=4)

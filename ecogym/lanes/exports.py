"""Hand the first lane's values to Python, for drivers of width 1."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import box, intrinsic, models, register_model

from ecogym.lanes.vector import I32


@intrinsic
def first_lane(context: Any, value: Any) -> Any:
    """The first lane's value, as a scalar."""
    return value.dtype(value), lambda context, builder, signature, args: builder.extract_element(args[0], I32(0))


class _NamedType(types.Type):
    """Scalars that reach Python as a dict. Building it there would slow a single env's step."""

    def __init__(self, dtypes: dict[str, Any]) -> None:
        self.dtypes = dtypes
        super().__init__(f"named({dtypes})")


@register_model(_NamedType)
class _NamedModel(models.StructModel):
    def __init__(self, manager: Any, named: _NamedType) -> None:
        super().__init__(manager, named, list(named.dtypes.items()))


@box(_NamedType)
def _to_dict(named: _NamedType, values: Any, c: Any) -> Any:
    result = c.pyapi.dict_new()
    for i, (name, dtype) in enumerate(named.dtypes.items()):
        item = c.box(dtype, c.builder.extract_value(values, i))
        c.pyapi.dict_setitem_string(result, name, item)
        c.pyapi.decref(item)
    return result


@intrinsic
def first_lanes(context: Any, record: Any) -> Any:
    """The first lane of each of a record's numbers and flags, for a kernel to return as a dict."""

    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        fields = (context.get_getattr(record, name)(context, builder, record, args[0], name) for name in record.members)
        return cgutils.make_anonymous_struct(builder, [builder.extract_element(field, I32(0)) for field in fields])

    return _NamedType({name: member.type.dtype for name, member in record.members.items()})(record), codegen

"""The operators and primitive functions of lanes. Each is one exactly rounded instruction."""

import itertools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable

from ecogym.lanes.vector import BITS, I32, MASK, NUMBER, SCALARS, LanesType, common_type, refusal

Emit = Callable[..., Any]
Builder = ir.IRBuilder


def _typed(name: str, operands: tuple[Any, ...], emitters: dict[Any, Emit], result: Any = None) -> tuple[Any, Emit]:
    """The signature and code of an operation that has an emitter for each dtype that it works on."""
    lanes = common_type(name, operands, list(emitters))

    def codegen(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
        spread = [context.cast(builder, value, ty, lanes) for value, ty in zip(values, operands, strict=True)]
        return emitters[lanes.dtype](builder, *spread)

    return LanesType(result or lanes.dtype, lanes.width)(*operands), codegen


def _operator(symbol: str, names: str, emitters: dict[Any, Emit], result: Any = None, arity: int = 2) -> None:
    def typer(a: Any, b: Any = None) -> Any:
        operands = (a, b)[:arity]
        if any(isinstance(operand, LanesType) for operand in operands):
            return _typed(symbol, operands, emitters, result)[0].return_type
        return None

    def lower(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
        return _typed(symbol, signature.args, emitters, result)[1](context, builder, signature, values)

    for function in (abs if name == "abs" else getattr(operator, name) for name in names.split()):
        type_callable(function)(lambda context: typer if arity == 2 else lambda a: typer(a))
        for classes in itertools.product((LanesType, *SCALARS), repeat=arity):
            if LanesType in classes:
                lower_builtin(function, *classes)(lower)


def _llvm(name: str) -> Emit:
    def emit(builder: Any, *values: Any) -> Any:
        vector = values[0].type
        signature = ir.FunctionType(vector, [vector] * len(values))
        return builder.call(
            cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{vector.count}f32"), values
        )

    return emit


def _compare(symbol: str) -> Emit:
    compare = Builder.fcmp_unordered if symbol == "!=" else Builder.fcmp_ordered
    return lambda builder, a, b: compare(builder, symbol, a, b)


def _convert(instruction: Emit, element: Any) -> Emit:
    return lambda builder, value: instruction(builder, value, ir.VectorType(element, value.type.count))


_operator("+", "add iadd", {NUMBER: Builder.fadd, BITS: Builder.add})
_operator("-", "sub isub", {NUMBER: Builder.fsub})
_operator("*", "mul imul", {NUMBER: Builder.fmul})
_operator("/", "truediv itruediv", {NUMBER: Builder.fdiv})
_operator("&", "and_ iand", {MASK: Builder.and_})
_operator("|", "or_ ior", {MASK: Builder.or_, BITS: Builder.or_})
_operator("^", "xor ixor", {MASK: Builder.xor, BITS: Builder.xor})
_operator("<<", "lshift", {BITS: Builder.shl})
_operator(">>", "rshift", {BITS: Builder.lshr})
_operator("-", "neg", {NUMBER: Builder.fneg}, arity=1)
_operator("~", "invert", {MASK: Builder.not_}, arity=1)
_operator("abs", "abs", {NUMBER: _llvm("fabs")}, arity=1)
for _symbol, _name in {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}.items():
    _operator(_symbol, _name, {NUMBER: _compare(_symbol)}, MASK)


@type_callable(bool)
@type_callable(operator.not_)
def _no_truth_value(context: Any) -> Any:
    def typer(value: Any) -> None:
        if isinstance(value, LanesType):
            raise refusal(
                "lanes differ, so they cannot steer if, while, and, or, not: use where(flag, a, b), &, | and ~"
            )

    return typer


@intrinsic
def fma(context: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c, rounded once."""
    return _typed("fma", (a, b, c), {NUMBER: _llvm("fma")})


@intrinsic
def sqrt(context: Any, x: Any) -> Any:
    """The square root."""
    return _typed("sqrt", (x,), {NUMBER: _llvm("sqrt")})


@intrinsic
def floor(context: Any, x: Any) -> Any:
    """The largest whole number that is not above x."""
    return _typed("floor", (x,), {NUMBER: _llvm("floor")})


@intrinsic
def rint(context: Any, x: Any) -> Any:
    """The nearest whole number; a half goes to the even one."""
    return _typed("rint", (x,), {NUMBER: _llvm("rint")})


@intrinsic
def to_number(context: Any, bits: Any) -> Any:
    """The number that an integer below 2**31 stands for."""
    return _typed("to_number", (bits,), {BITS: _convert(Builder.sitofp, ir.FloatType())}, NUMBER)


@intrinsic
def as_bits(context: Any, x: Any) -> Any:
    """The IEEE encoding of a number."""
    return _typed("as_bits", (x,), {NUMBER: _convert(Builder.bitcast, I32)}, BITS)


@intrinsic
def as_number(context: Any, bits: Any) -> Any:
    """The number with this IEEE encoding."""
    return _typed("as_number", (bits,), {BITS: _convert(Builder.bitcast, ir.FloatType())}, NUMBER)


@intrinsic
def where(context: Any, flag: Any, yes: Any, no: Any) -> Any:
    """`yes` in the lanes where `flag` is true, and `no` in the others. Both are always computed."""
    mask = common_type("the first argument of where", (flag,), [MASK])
    values = common_type("where", (yes, no), [MASK, NUMBER, BITS])
    width = max(mask.width, values.width)
    lanes = LanesType(values.dtype, width)
    return lanes(LanesType(MASK, width), lanes, lanes), lambda context, builder, signature, args: builder.select(*args)


@intrinsic
def any_lane(context: Any, flag: Any) -> Any:
    """Whether `flag` is true in any lane. Use it only to skip work that would change no lane."""
    mask = common_type("any_lane", (flag,), [MASK])
    bits = ir.IntType(mask.width)
    return types.boolean(mask), lambda context, builder, signature, args: builder.icmp_unsigned(
        "!=", builder.bitcast(args[0], bits), bits(0)
    )


@intrinsic
def accumulate(context: Any, totals: Any, block: Any, value: Any) -> Any:
    """Add each lane to its own element of `totals[block]`, in a C-ordered float64 array of shape (blocks, width)."""

    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        doubles = ir.VectorType(ir.DoubleType(), value.width)
        data = context.make_array(totals)(context, builder, args[0]).data
        place = builder.gep(builder.bitcast(data, doubles.as_pointer()), [args[1]])
        builder.store(builder.fadd(builder.load(place, align=8), builder.fpext(args[2], doubles)), place, align=8)
        return context.get_dummy_value()

    return types.none(totals, types.intp, value), codegen

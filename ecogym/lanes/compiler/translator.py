"""Calls and operators: choose the code for each from the values that it is given."""

import functools
import inspect
from collections.abc import Callable, Hashable, Sized
from types import BuiltinFunctionType, FunctionType
from typing import Any

from ecogym.errors import LaneCodeError
from ecogym.lanes.compiler import arithmetic, functions, objects, sequences
from ecogym.lanes.compiler.arithmetic import OPERATORS, evaluate_now
from ecogym.lanes.compiler.assembly import Assembly
from ecogym.lanes.compiler.bytecode import END, Position
from ecogym.lanes.compiler.flow import Flow, State
from ecogym.lanes.compiler.frame import Frame
from ecogym.lanes.compiler.loops import LoopFacts
from ecogym.lanes.compiler.values import Compound, Either, Method, Register, describe, is_own, kind_of, same
from ecogym.lanes.compiler.watch import ABSENT, Watch
from ecogym.lanes.elementary import ON_OWN
from ecogym.lanes.shapes import Constants, RecordShape, RowShape, TableShape
from ecogym.packages import in_a_library, is_ours

MAX_DEPTH = 32
_RUN_TIME = (Register, RowShape, TableShape, Compound, Either)


class Translator:
    """`constants` gathers the global tables, and `watch` all else that the code came to depend on."""

    def __init__(self, code: Assembly, constants: Constants, known_to_be_assigned: frozenset[Any]) -> None:
        self.code, self.constants, self.watch = code, constants, Watch()
        self.known_to_be_assigned, self.asked_about = known_to_be_assigned, set[Any]()
        self.frames: list[Frame] = []
        self.imports: dict[int, tuple[Any, Any]] = {}
        self.facts: dict[Any, LoopFacts] = {}
        self.meter: str | None = None
        self.has_seen_users_code = False

    def apply(self, operation: Callable[..., Any], *operands: Any) -> Any:
        """`operation(self, *operands)`. If an operand is an `Either`, it is done for each option, on its own lanes."""
        for i, operand in enumerate(operands):
            if isinstance(operand, Either):
                return self._for_each(
                    operand, lambda value, i=i: self.apply(operation, *operands[:i], value, *operands[i + 1 :])
                )
        return operation(self, *operands)

    def _for_each(self, either: Either, work: Callable[..., Any]) -> Any:
        code, flow, location = self.code, Flow(self.code), self.code.location
        returned_to_us = not (self.frames and self.frames[-1].is_users)

        def visit(position: Position, _: State) -> None:
            i, testing = int(position[0]), not position[1]
            option = either.options[i]
            if testing and i + 1 < len(either.options):
                return flow.branch(option.holds, ((i, 1), ()), ((i + 1, 0), ()))
            code.location = option.origin if returned_to_us else location
            frame = self.frames[-1]
            place, frame.place = frame.place, (*frame.place, i)
            try:
                flow.go(END, (work(option.value),))
            except LaneCodeError as error:
                if option.value is not None:
                    raise
                code.fail(error.reason)  # as in Python, a None matters only if it does turn up
            finally:
                frame.place = place

        flow.guard(visit, (0, 0), ())
        (result,) = flow.finish(visit)
        code.location = location
        return result

    def truth(self, value: Any) -> Any:
        if isinstance(value, Either):
            return self.apply(Translator.truth, value)
        if kind_of(value):
            return value if kind_of(value) == "flag" else arithmetic.binary(self.code, "!=", value, 0)
        if isinstance(value, RowShape | TableShape):
            self.code.refuse(f"{describe(value)} is neither true nor false")
        sized = isinstance(value, Compound) or (isinstance(value, RecordShape) and issubclass(value.cls, Sized))
        return self.truth(sequences.length(self, value)) if sized else bool(value)

    def binary(self, symbol: str, a: Any, b: Any) -> Any:
        code = self.code
        if isinstance(a, Either) or isinstance(b, Either):
            return self.apply(Translator.binary, symbol, a, b)
        if symbol == "in":
            return (
                evaluate_now(code, b.__contains__, a) if isinstance(b, str) else self.call(functions.contains, (a, b))
            )
        if symbol == "is":
            if kind_of(a) and kind_of(b):
                return kind_of(a) == kind_of(b) == "flag" and self.binary("==", a, b)
            return same(a, b)
        if kind_of(a) and kind_of(b):
            if OPERATORS[symbol] in ON_OWN and (is_own(a) or is_own(b)):
                return self.call(ON_OWN[OPERATORS[symbol]], (a, b))
            return arithmetic.binary(code, symbol, a, b)
        if symbol == "!=":
            return arithmetic.unary(code, "not", self.binary("==", a, b))
        if symbol == "==" and type(a) is type(b) is tuple:
            equal = [self.binary("==", x, y) for x, y in zip(a, b, strict=False)]
            return functools.reduce(functools.partial(self.binary, "&"), equal, len(a) == len(b))
        if symbol == "==" and (a is None or b is None):
            return a is b
        if symbol == "==" and (kind_of(a) or kind_of(b)) and (isinstance(a, str) or isinstance(b, str)):
            return False
        if symbol == "+" and type(a) is type(b) is tuple:
            return a + b
        if isinstance(a, (*_RUN_TIME, tuple)) or isinstance(b, (*_RUN_TIME, tuple)):
            code.refuse(f"{symbol} cannot combine {describe(a)} and {describe(b)}")
        return evaluate_now(code, OPERATORS[symbol], a, b)

    def call(self, callee: Any, arguments: tuple[Any, ...], keywords: dict[str, Any] | None = None) -> Any:
        code, keywords = self.code, keywords or {}
        if isinstance(callee, Either):
            return self.apply(lambda t, option: t.call(option, arguments, keywords), callee)
        if isinstance(callee, Method):
            return self.call(callee.function, (callee.owner, *arguments), keywords)
        if isinstance(callee, functools.partial):
            given = objects.resolve(self, objects.imported(self, callee.args), "an argument")
            named = {name: objects.imported(self, value) for name, value in callee.keywords.items()}
            return self.call(callee.func, (*given, *arguments), named | keywords)
        if not (callable(callee) or (isinstance(callee, RecordShape) and "__call__" in dir(callee.cls))):
            code.refuse(f"{describe(callee).partition(' (')[0]} cannot be called")
        if isinstance(callee, Hashable) and (known := self._call_known(callee, arguments, keywords)) is not ABSENT:
            return known
        owner = getattr(callee, "__self__", None)
        is_bound = owner and not inspect.ismodule(owner)
        home = getattr(type(owner) if is_bound else callee, "__module__", None) or ""
        if home in ("random", "_random", "secrets") or home.startswith("numpy.random"):
            code.refuse("random and np.random would give every organism the same number: use self.random.uniform()")
        if isinstance(callee, FunctionType) and not in_a_library(callee):
            return self.inline(callee, arguments, keywords, callee.__qualname__)
        if isinstance(callee, type) and issubclass(callee, Exception):
            return callee(*(argument for argument in arguments if isinstance(argument, str)))
        if isinstance(owner, str):
            return objects.imported(self, evaluate_now(code, callee, *arguments, **keywords))
        if not (isinstance(callee, FunctionType | BuiltinFunctionType | type) or in_a_library(type(callee))):
            return self.call(objects.attribute(self, callee, "__call__"), arguments, keywords)
        name = getattr(callee, "__name__", describe(callee))
        if name in ("print", "breakpoint"):
            code.refuse(f"{name} works only in the interpreter; to debug, set NUMBA_DISABLE_JIT=1 in the environment")
        code.refuse(
            f"lane code cannot call {name}; docs/lane-code.md lists what it can, and __init__ can call anything"
        )

    def _call_known(self, callee: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if callee in functions.AS_LANE_CODE:
            return self.inline(functions.AS_LANE_CODE[callee], arguments, keywords, callee.__name__)
        if callee in functions.MATHEMATICAL:
            if keywords:
                self.code.refuse(f"{callee.__name__} takes no keywords in lane code")
            return self.apply(functions.mathematical, callee, *arguments)
        if (built_in := functions.BUILT_IN.get(callee)) is None:
            return ABSENT
        self._bind(built_in, (self, *arguments), keywords, callee.__name__)
        return self.apply(lambda t, *given: built_in(t, *given, **keywords), *arguments)

    def inline(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any], name: str) -> Any:
        code = self.code
        if not is_ours(function):
            self.watch.read(_definition, function)
            if not (self.frames and self.frames[-1].is_users):  # so a wrong signature is the callee's mistake
                code.location = function.__code__.co_filename, function.__code__.co_firstlineno
        if sum(frame.function is function for frame in self.frames) >= MAX_DEPTH:
            code.refuse(f"{name} calls itself {MAX_DEPTH} deep; lane code cannot be recursive, so use a loop")
        self.frames.append(Frame(self, function, self._bind(function, arguments, keywords, name)))
        try:
            return self.frames[-1].run()
        finally:
            self.frames.pop()

    def _bind(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any], name: str) -> list[Any]:
        """The values of a function's parameters, in the order of its locals."""
        code, refuse = function.__code__, self.code.refuse
        count, starred = code.co_argcount, bool(code.co_flags & inspect.CO_VARARGS)
        names = code.co_varnames[: count + code.co_kwonlyargcount]
        if code.co_flags & inspect.CO_VARKEYWORDS:
            refuse(f"{name} has a ** parameter, which lane code cannot use")
        if len(arguments) > count and not starred:
            hidden = names[:1] in (("self",), ("t",))
            refuse(f"{name} takes {count - hidden} argument(s), but {len(arguments) - hidden} were given")
        given = dict(zip(names[:count], arguments, strict=False))
        for key in keywords:
            if key not in names or key in given:
                refuse(f"{name} was given {key!r} twice" if key in given else f"{name} has no argument {key!r}")
        given |= keywords
        if len(given) < len(names):
            defaults = dict(zip(names[:count][::-1], (function.__defaults__ or ())[::-1], strict=False))
            defaults |= function.__kwdefaults__ or {}
            for key in (key for key in names if key not in given):
                if key not in defaults:
                    refuse(f"{name} needs the argument {key!r}")
                given[key] = objects.resolve(self, objects.imported(self, defaults[key]), key)
        return [given[key] for key in names] + [arguments[count:]] * starred


def _definition(function: Any) -> tuple[Any, ...]:
    """What a notebook's autoreload replaces."""
    return function.__code__, function.__defaults__, function.__kwdefaults__

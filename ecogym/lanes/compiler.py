"""Compile lane code, and turn Numba's long reports into one line that points at the author's mistake."""

import dis
import functools
import linecache
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numba import njit, types
from numba.core.errors import NumbaError

from ecogym.errors import LaneCodeError
from ecogym.fingerprint import OURS, package_of

# Lane code allocates nothing, so it needs no reference counts; and it divides as IEEE does, with no checks.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def lane_function(function: Callable[..., Any]) -> Any:
    """Make a plain function callable from lane code, and from nowhere else. A record's methods need no decorator."""
    if package_of(function) not in OURS:
        _refuse_shared_randomness(function)
    return njit(function, forceinline=True, no_cpython_wrapper=True, **OPTIONS)


_method = functools.cache(lane_function)


def compile_method(context: Any, function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, Any]:
    """Compile a record's method for these types. Return the Numba type of the compiled function, and the signature."""
    compiled = types.Dispatcher(_method(function))
    with _blame(function):
        try:
            return compiled, compiled.get_call_type(context, args, keywords)
        except TypeError as error:  # the wrong number of arguments
            raise NumbaError(f"<<{function.__qualname__}: {error}>>") from None


@contextmanager
def _blame(function: Any) -> Iterator[None]:
    """Report errors at the innermost line of users' code. One in our own code passes up to whoever called it."""
    try:
        yield
    except NumbaError as error:
        if package_of(function) in OURS:
            raise
        report = re.sub(r"\x1b\[[\d;]*m", "", str(error))
        code = function.__code__
        lines = re.findall(rf'{re.escape(Path(code.co_filename).name)}(?:", line | \()(\d+)', report)
        raise _mistake(code.co_filename, int(lines[0]) if lines else code.co_firstlineno, reason_in(report)) from None


def reason_in(report: str) -> str:
    """The cause, out of a report of Numba's."""
    if marked := re.search("<<(.+?)>>", report):
        return marked[1]
    if name := re.search(r"Untyped global name '(\w+)'", report):
        return f"lane code cannot use {name[1]}; if it is a function of yours, decorate it with @lane_function"
    if call := re.search(r">>> (.+)", report):
        return f"lane code cannot compute {call[1]}; docs/extending.md lists what it can"
    return next(line for line in report.splitlines() if line and not line.startswith("Failed in"))


def _mistake(file: str, line: int, reason: str) -> LaneCodeError:
    source = linecache.getline(file, line).strip()
    return LaneCodeError(f"{file}:{line}: {reason}" + (f" (in `{source}`)" if source else ""))


def _refuse_shared_randomness(function: Any) -> None:
    """Numba compiles `random` and `np.random`, but they would give every lane the same, unseeded number."""
    named: Any = None
    for instruction in dis.get_instructions(function):
        if instruction.opname == "LOAD_GLOBAL":
            named = function.__globals__.get(instruction.argval)
        else:
            named = (
                getattr(named, instruction.argval, None) if instruction.opname in ("LOAD_ATTR", "LOAD_METHOD") else None
            )
        owner = type(named.__self__) if hasattr(named, "__self__") else named
        home = getattr(owner, "__module__", None) or getattr(owner, "__name__", "")
        if home == "random" or home.startswith("numpy.random"):
            line = (instruction.positions and instruction.positions.lineno) or function.__code__.co_firstlineno
            reason = "random and np.random would give every lane the same number: use self.random.uniform()"
            raise _mistake(function.__code__.co_filename, line, reason)

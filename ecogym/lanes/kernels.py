"""Kernels: the compiled functions that Python calls. Each is compiled for one layout, when first needed."""

import contextlib
import functools
import hashlib
import inspect
import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from types import FunctionType
from typing import Any

from numba import config, njit, types
from numba.core import event
from numba.core.errors import NumbaError

from ecogym.errors import LaneCodeError
from ecogym.fingerprint import OURS, package_of, source_digest
from ecogym.lanes import host
from ecogym.lanes.compiler import OPTIONS, reason_in
from ecogym.lanes.records import RecordType, opener

log = logging.getLogger("ecogym")
_compiling = threading.Lock()

open_block: Any = None
"""`open_block(state, constants, block)` is the record in one block of a batch. Each compiled kernel gets its own."""


def array(dtype: str, ndim: int = 1) -> Any:
    """The type of a C-ordered array that a kernel may write to."""
    return types.Array(getattr(types, dtype), ndim, "C")


def view(dtype: str, ndim: int = 1) -> Any:
    """The type of an array that a kernel only reads, with any strides."""
    return types.Array(getattr(types, dtype), ndim, "A", readonly=True, aligned=False)


class Kernel:
    """A function of `(state, constants, *more)`. It accepts only the argument types declared here."""

    def __init__(self, function: Any, arguments: tuple[Any, ...], nogil: bool) -> None:
        self.function, self.nogil = function, nogil
        self.signature = (array("float32", 3), array("float64"), *arguments)
        # Taken at import, or an edit made while this process runs would file the old code under the new source.
        self.sources = [source_digest(package) for package in sorted({"ecogym", package_of(function)} & OURS)]
        self._compiled: dict[RecordType, Any] = {}

    def compiled_for(self, record: RecordType) -> Callable[..., Any]:
        if record not in self._compiled:
            # LLVM calls back into Python, where Ctrl-C would be swallowed. So this thread only waits.
            helper = ThreadPoolExecutor(1)
            compiling = helper.submit(self._compile_once, record)
            helper.shutdown(wait=False)
            compiling.result()
        return self._compiled[record]

    def _compile_once(self, record: RecordType) -> None:
        with _compiling:
            if record not in self._compiled:
                self._compiled[record] = self._compile(record)

    def _compile(self, record: RecordType) -> Any:
        # Numba's disk cache is keyed on the function's name and notices changes to its one file only. So each copy
        # is named after all that its code depends on. A user's class may depend on any file, so it is never cached.
        function = self.function
        copy = FunctionType(function.__code__, function.__globals__ | {"open_block": opener(record)})
        inputs = (record.name, self.sources, config.CPU_NAME, sorted(host.features()))
        copy.__qualname__ = f"{function.__name__}_{hashlib.sha256(repr(inputs).encode()).hexdigest()[:20]}"
        compiler = functools.partial(njit, [self.signature], nogil=self.nogil, **OPTIONS)
        try:
            with event.install_listener("numba:compile", _Announcer(record.ours)):
                if record.ours and package_of(function) in OURS:
                    with contextlib.suppress(RuntimeError, OSError):  # nowhere to write a cache, or no room there
                        return compiler(cache=True)(copy)
                return compiler()(copy)
        except NumbaError as error:
            raise LaneCodeError(f"{_users_classes(record)}: {reason_in(str(error))}") from error


def kernel(*arguments: Any, nogil: bool = False) -> Callable[[Any], Kernel]:
    """Declare a kernel by the types of its arguments after `state` and `constants`. `nogil` lets threads overlap."""
    return lambda function: Kernel(function, arguments, nogil)


class _Announcer(event.Listener):
    """Numba signals a compilation only when its cache has missed."""

    def __init__(self, cached: bool) -> None:
        self.message = "Compiling for this CPU, which takes a few seconds" + (
            " the first time only." if cached else "."
        )

    def on_start(self, compilation: Any) -> None:
        if self.message:
            log.info(self.message)
            self.message = ""

    def on_end(self, compilation: Any) -> None:
        pass


def _users_classes(record: RecordType) -> str:
    """Where to look for a mistake that shows only in how our code calls the user's, such as a wrong return value."""
    for name, method in inspect.getmembers(record.cls, inspect.isfunction):
        if name == "act" and package_of(method) not in OURS:
            return f"{method.__code__.co_filename}:{method.__code__.co_firstlineno}: in {record.cls.__name__}"
    nested = (member.type for member in record.members.values() if isinstance(member.type, RecordType))
    return next((_users_classes(inner) for inner in nested if not inner.ours), record.cls.__name__)

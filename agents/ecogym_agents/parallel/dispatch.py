"""Calls on other processes, here or on a cluster. One whose worker dies is made again, and what it said is repeated."""

import logging
import logging.handlers
import queue
import warnings
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

log = logging.getLogger("ecogym")
Label = TypeVar("Label")
_DEATHS_IN_COMPANY, _DEATHS = 2, 3


class WorkerDied(OSError):
    def __init__(self) -> None:
        super().__init__(
            "its worker process keeps dying, as after a crash in an env's C code or with too little memory"
        )


@dataclass
class _Call(Generic[Label]):
    label: Label
    arguments: tuple[Any, ...]
    deaths: int = 0

    @property
    def is_suspect(self) -> bool:
        """A death takes every call in hand with it, so only one that runs alone can be blamed."""
        return self.deaths >= _DEATHS_IN_COMPANY


class Dispatcher(Generic[Label]):
    """Its length is the number of calls that have not yet been collected."""

    def __init__(self, executor: Executor) -> None:
        self.executor = executor
        self._waiting: deque[_Call[Label]] = deque()
        self._running: dict[Future[Any], _Call[Label]] = {}

    def __len__(self) -> int:
        return len(self._waiting) + len(self._running)

    def submit(self, label: Label, function: Callable[..., Any], *arguments: Any) -> None:
        self._waiting.append(_Call(label, (function, *arguments)))
        self._start_waiting()

    def collect(self, seconds: float = 0.2) -> list[tuple[Label, Any]]:
        """Wait a moment for calls to end, and give each one's label with its result, or with its exception."""
        if seconds:
            self._start_waiting()
        # With a time limit, Ctrl-C gets through on Windows too.
        finished, _ = wait(self._running, timeout=seconds, return_when=FIRST_COMPLETED)
        outcomes: list[tuple[Label, Any]] = []
        for future in finished:
            call = self._running.pop(future)
            try:
                outcomes.append((call.label, _repeating(*future.result())))
            except BrokenExecutor:
                call.deaths += 1
                if call.deaths < _DEATHS:
                    self._waiting.appendleft(call)
                else:
                    outcomes.append((call.label, WorkerDied()))
            except Exception as error:
                outcomes.append((call.label, error))
        return outcomes

    def _start_waiting(self) -> None:
        while self._waiting:
            if self._running and (self._waiting[0].is_suspect or next(iter(self._running.values())).is_suspect):
                return
            call = self._waiting.popleft()
            self._running[self.executor.submit(_listening, *call.arguments)] = call


def _listening(function: Callable[..., Any], *arguments: Any) -> tuple[Any, list[Any], list[Warning]]:
    """In a worker: the call's result, with what ecogym logged and what anyone warned of meanwhile."""
    records: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
    log.addHandler(handler := logging.handlers.QueueHandler(records))
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings(record=True) as warned:
            result = function(*arguments)
    finally:
        log.removeHandler(handler)
    return result, [records.get() for _ in range(records.qsize())], list(map(_as_built_in, warned))


def _as_built_in(warning: warnings.WarningMessage) -> Warning:
    """The nearest category that is sure to be had in the parent, so that the user's filters still apply."""
    return next(kind for kind in warning.category.__mro__ if kind.__module__ == "builtins")(str(warning.message))


def _repeating(result: Any, records: list[logging.LogRecord], warned: list[Warning]) -> Any:
    for record in records:
        log.log(record.levelno, "%s", record.getMessage())
    for warning in warned:
        warnings.warn(warning, stacklevel=1)
    return result

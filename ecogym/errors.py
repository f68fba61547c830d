"""The errors that a user can put right."""

import difflib
import linecache
from collections.abc import Iterable
from typing import Any


class InputError(ValueError):
    """A setting, file or argument cannot be used. The message is one line that names the cause."""


class UnknownKeyword(InputError, TypeError):
    """An env was given a keyword that is none of its settings.

    It has the type and words of Python's own error: libraries such as TorchRL try a keyword, and look for them.
    """

    def __init__(self, message: str) -> None:
        # gym.make raises a TypeError anew, with all the env's keywords after its message.
        super().__init__(message.partition(" was raised from the environment creator")[0])


class LaneCodeError(InputError):
    """A world or organism has a mistake in its lane code. The message starts with the file and line at fault."""

    reason: str

    @classmethod
    def at(cls, file: str, line: int, reason: str) -> "LaneCodeError":
        source = linecache.getline(file, line).strip()
        error = cls(f"{file}:{line}: {' '.join(reason.split())}" + (f" (in `{source}`)" if source else ""))
        error.reason = reason
        return error


class RunsFailed(RuntimeError):
    """Some runs of a batch failed. The others are stored, and `result` is made from them."""

    def __init__(self, failures: dict[str, str], result: Any) -> None:
        super().__init__(
            "\n".join(
                [f"{len(failures)} run(s) failed:", *(f"  {name}: {why}" for name, why in sorted(failures.items()))]
            )
        )
        self.failures, self.result = failures, result


def suggest(word: str, choices: Iterable[str]) -> str:
    """End a message about an unknown `word` with the nearest choice or, if none is near, with them all."""
    by_lower = {choice.lower(): choice for choice in choices}
    if near := difflib.get_close_matches(word.lower(), by_lower, n=1):
        return f"did you mean {by_lower[near[0]]!r}?"
    return f"choose from {', '.join(by_lower.values())}" if by_lower else "there is none to choose from"

"""The errors that a user can put right."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A setting, file or argument cannot be used. The message is one line that names the cause."""


class LaneCodeError(InputError):
    """A world or organism does not compile. The message starts with the file and line at fault."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """End a message about an unknown `word` with the nearest choice or, if none is near, with them all."""
    by_lower = {choice.lower(): choice for choice in choices}
    if near := difflib.get_close_matches(word.lower(), by_lower, n=1):
        return f"did you mean {by_lower[near[0]]!r}?"
    return f"choose from {', '.join(by_lower.values())}" if by_lower else "there is none to choose from"

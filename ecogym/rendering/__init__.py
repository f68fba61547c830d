"""Drawing, in pygame. Nothing imports this package until a picture is asked for."""

import os

from ecogym.errors import InputError

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or SDL would turn a request to terminate into a window event


def _require_pygame_ce() -> None:
    """pygame and pygame-ce install into one folder, so adding or removing either spoils the other."""
    try:
        import pygame
    except ImportError as error:
        problem = f"it cannot be imported ({' '.join(str(error).split())})"
    else:
        if getattr(pygame, "IS_CE", False):
            return
        problem = "the package pygame has replaced it" if hasattr(pygame, "init") else "its files have been removed"
    raise InputError(
        f"drawing needs pygame-ce, but {problem}; run `pip uninstall -y pygame pygame-ce`, then `pip install pygame-ce`"
    )


_require_pygame_ce()

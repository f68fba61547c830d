"""Drawing, in pygame. Nothing imports this package until a picture is asked for."""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or SDL would turn a request to terminate into a window event

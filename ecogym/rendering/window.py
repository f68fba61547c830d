"""Real windows. Each is its own, so closing one leaves the others, and anyone else's pygame, alone."""

import collections
import os
import weakref
from collections.abc import Callable, Iterator

import pygame

from ecogym.errors import InputError
from ecogym.rendering.canvas import PAPER, Canvas, Frame

MOST_UNREAD = 1_000
"""Events of one type that may wait for a reader. SDL's queue, once full, would drop a click on the close button."""
_open: "weakref.WeakSet[Window]" = weakref.WeakSet()


class Window:
    """`without_display` says what the user can do where there is no screen."""

    def __init__(self, title: str, size: tuple[int, int], without_display: str) -> None:
        _start_display(without_display)
        self._window = pygame.Window(title, size, resizable=True)
        self._clock = pygame.Clock()
        self._reads_keys = False
        self._keys: list[str] = []
        self.held: set[str] = set()
        """The names of the keys that are down now."""
        _open.add(self)
        pygame.register_quit(_forget_windows)

    @property
    def is_open(self) -> bool:
        return self in _open

    def show(self, frame: Frame, fps: int) -> None:
        """Show a frame, and wait for the next one's time. Key presses stay in pygame's queue, for the caller."""
        if self.is_open:
            screen, image = self._window.get_surface(), Canvas(frame).surface
            if screen.size != image.size:
                screen.fill(PAPER)
                image = pygame.transform.smoothscale(image, image.get_rect().fit(screen.get_rect()).size)
            screen.blit(image, image.get_rect(center=screen.get_rect().center))
            self._window.flip()
            self._clock.tick(fps)
            _deal_events()

    def until_quit(self, draw: Callable[[], Frame], fps: int) -> Iterator[list[str]]:
        """Show frame after frame, giving the keys pressed during each, until Esc, Q or the close button."""
        self._reads_keys = True
        pygame.event.clear(pygame.QUIT)  # left by an earlier window
        while self.is_open:
            self.show(draw(), fps)
            keys, self._keys = self._keys, []
            if {"escape", "q"} & set(keys):
                return
            yield keys

    def _take(self, event: pygame.event.Event) -> bool:
        """Act on an event if it is for this window alone, and return whether it is."""
        is_here = getattr(event, "window", None) is self._window
        if (is_here and event.type == pygame.WINDOWCLOSE) or (self._reads_keys and event.type == pygame.QUIT):
            self.close()
        elif not (is_here and self._reads_keys):
            return False
        elif event.type == pygame.KEYDOWN:
            self._keys.append(pygame.key.name(event.key))
            self.held.add(self._keys[-1])
        elif event.type == pygame.KEYUP:
            self.held.discard(pygame.key.name(event.key))
        return True

    def close(self) -> None:
        if self.is_open:
            _open.discard(self)
            if pygame.display.get_init():
                self._window.destroy()


def _deal_events() -> None:
    """The whole process shares one queue. Give our windows their events, and put the others back in their order."""
    windows = list(_open)
    others = [event for event in pygame.event.get() if not any(window._take(event) for window in windows)]
    waiting = collections.Counter(event.type for event in others)
    for event in others:
        if waiting[event.type] <= MOST_UNREAD:
            pygame.event.post(event)
        waiting[event.type] -= 1


def _forget_windows() -> None:
    """Another library is calling pygame.quit(), which destroys them all."""
    for window in list(_open):
        window.close()


def _start_display(advice: str) -> None:
    try:
        pygame.display.init()
    except pygame.error as error:
        raise InputError(f"there is no display for a window ({error}); {advice}") from None
    # With no screen, SDL quietly falls back on a driver that shows nothing.
    if pygame.display.get_driver() in ("offscreen", "dummy") and not os.environ.get("SDL_VIDEODRIVER"):
        raise InputError(f"there is no display for a window; {advice}")

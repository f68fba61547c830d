"""Real windows. Each is its own, so closing one leaves the others, and anyone else's pygame, alone."""

import os
import weakref
from collections.abc import Callable, Iterator

import pygame

from ecogym.errors import InputError
from ecogym.rendering.canvas import PAPER, Canvas, Frame

_open: "weakref.WeakSet[Window]" = weakref.WeakSet()


class Window:
    """`without_display` says what the user can do where there is no screen."""

    def __init__(self, title: str, size: tuple[int, int], without_display: str) -> None:
        _start_display(without_display)
        self._window = pygame.Window(title, size, resizable=True)
        self._clock = pygame.Clock()
        self._keys: list[str] = []
        self.held: set[str] = set()
        """The names of the keys that are down now."""
        _open.add(self)
        pygame.register_quit(_forget_windows)

    @property
    def is_open(self) -> bool:
        return self in _open

    def show(self, frame: Frame, fps: int) -> list[str]:
        """Show a frame, wait for the next one's time, and return the names of the keys pressed since the last."""
        if self.is_open:
            screen, image = self._window.get_surface(), Canvas(frame).surface
            if screen.size != image.size:
                screen.fill(PAPER)
                image = pygame.transform.smoothscale(image, image.get_rect().fit(screen.get_rect()).size)
            screen.blit(image, image.get_rect(center=screen.get_rect().center))
            self._window.flip()
            self._clock.tick(fps)
            # All windows share one queue of events.
            for event in pygame.event.get():
                for window in list(_open):
                    if getattr(event, "window", None) is window._window or event.type == pygame.QUIT:
                        window._handle(event)
        keys, self._keys = self._keys, []
        return keys

    def until_quit(self, draw: Callable[[], Frame], fps: int) -> Iterator[list[str]]:
        """Show frame after frame, giving the keys pressed during each, until Esc, Q or the close button."""
        while self.is_open and not {"escape", "q"} & set(keys := self.show(draw(), fps)):
            yield keys

    def _handle(self, event: pygame.event.Event) -> None:
        if event.type in (pygame.WINDOWCLOSE, pygame.QUIT):
            self.close()
        elif event.type == pygame.KEYDOWN:
            self._keys.append(pygame.key.name(event.key))
            self.held.add(self._keys[-1])
        elif event.type == pygame.KEYUP:
            self.held.discard(pygame.key.name(event.key))

    def close(self) -> None:
        if self.is_open:
            _open.discard(self)
            if pygame.display.get_init():
                self._window.destroy()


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

"""The shared look: colours, type, and anti-aliased shapes drawn straight into a NumPy frame."""

import contextlib
import functools
import importlib.util
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pygame
from numpy.typing import NDArray

Colour = tuple[int, int, int]
Point = tuple[float, float]
Frame = NDArray[np.uint8]

PAPER, WHITE, RULE, MUTED, INK = (244, 243, 239), (255, 255, 255), (217, 218, 220), (104, 111, 122), (29, 35, 45)
# From Okabe and Ito's palette for colour-blind readers. Shape or a word always repeats what a colour says.
BLUE, ORANGE, GREEN, PINK = (0, 114, 178), (213, 94, 0), (0, 158, 115), (204, 121, 167)


def tint(colour: Colour, strength: float) -> Colour:
    """White at 0, and the colour at 1."""
    red, green, blue = (round(255 + (channel - 255) * strength) for channel in colour)
    return red, green, blue


def toward(start: Point, turns: float, length: float) -> Point:
    """The point at this angle, anticlockwise from the right, on a screen whose y runs downward."""
    return start[0] + length * math.cos(turns * math.tau), start[1] - length * math.sin(turns * math.tau)


def arc(centre: Point, radius: float, first: float, last: float) -> list[Point]:
    return [toward(centre, first + (last - first) * i / 20, radius) for i in range(21)]


@functools.cache
def _font(size: int, bold: bool) -> pygame.font.Font:
    pygame.register_quit(_font.cache_clear)  # other libraries call pygame.quit(), which frees every font
    pygame.font.init()
    matplotlib: Any = importlib.util.find_spec("matplotlib")  # it ships the font, and is not imported
    return pygame.font.Font(Path(matplotlib.origin).parent / f"mpl-data/fonts/ttf/DejaVuSans{'-Bold' * bold}.ttf", size)


@functools.lru_cache(2048)
def _lettering(text: str, size: int, colour: Colour, bold: bool, room: int) -> pygame.Surface:
    font = _font(size, bold)
    while len(text) > 2 and font.size(text)[0] > room:
        text = text[:-2] + "…"
    return font.render(text, True, colour)


class Canvas:
    """Draws on `frame`, an RGB array of shape (height, width, 3), with no copy and no display."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.surface = pygame.image.frombuffer(frame.data, frame.shape[1::-1], "RGB")

    @classmethod
    def blank(cls, size: tuple[int, int]) -> "Canvas":
        return cls(_paper(size).copy())

    def text(
        self,
        text: str,
        at: Point,
        size: int = 13,
        colour: Colour = INK,
        *,
        anchor: str = "midleft",
        bold: bool = False,
        room: float = 9999,
    ) -> pygame.Rect:
        """`anchor` names the point of the text's rectangle to put `at`. Text wider than `room` is cut short."""
        image = _lettering(text, size, colour, bold, int(room))
        place = image.get_rect(**{anchor: (round(at[0]), round(at[1]))})
        self.surface.blit(image, place)
        return place

    def badge(self, text: str, at: Point, colour: Colour, size: int = 13, anchor: str = "center") -> pygame.Rect:
        """White words on a coloured label."""
        place = _lettering(text, size, WHITE, True, 9999).get_rect().inflate(14, 5).move_to(**{anchor: at})
        self.box(place, colour, radius=5)
        self.text(text, place.center, size, WHITE, anchor="center", bold=True)
        return place

    def box(self, place: Any, colour: Colour, width: int = 0, radius: int = 0) -> None:
        pygame.draw.rect(self.surface, colour, place, width, radius)

    def card(self, place: Any) -> None:
        self.box(place, WHITE)
        self.box(place, RULE, 1)

    def disc(self, at: Point, radius: float, colour: Colour, width: int = 0) -> None:
        pygame.draw.aacircle(self.surface, colour, at, radius, width)

    def line(self, start: Point, end: Point, colour: Colour, width: int = 1) -> None:
        pygame.draw.aaline(self.surface, colour, start, end, width)

    def path(self, points: Sequence[Point], colour: Colour, bold: bool = False) -> None:
        if len(points) > 1:
            for dx, dy in ((-0.4, -0.4), (0.4, 0.4), (0.4, -0.4)) if bold else ((0, 0),):
                pygame.draw.aalines(self.surface, colour, False, [(x + dx, y + dy) for x, y in points])

    def dashes(self, start: Point, end: Point, colour: Colour, width: int = 1) -> None:
        steps = max(1, round(math.dist(start, end) / 10))
        dx, dy = (end[0] - start[0]) / steps, (end[1] - start[1]) / steps
        for i in range(steps):
            self.line(
                (start[0] + i * dx, start[1] + i * dy),
                (start[0] + (i + 0.55) * dx, start[1] + (i + 0.55) * dy),
                colour,
                width,
            )

    def shape(self, points: Sequence[Point], colour: Colour, outline: Colour | None = None) -> None:
        pygame.draw.polygon(self.surface, colour, points)
        pygame.draw.aalines(self.surface, outline or colour, True, points)

    def dart(self, at: Point, turns: float, size: float, colour: Colour) -> None:
        """An arrowhead that points along `turns`."""
        corners = ((0, 1), (0.39, 0.9), (0.5, 0.35), (-0.39, 0.9))
        self.shape([toward(at, turns + angle, size * length) for angle, length in corners], colour)

    def cross(self, at: Point, size: float, colour: Colour) -> None:
        for slope in (size, -size):
            self.line((at[0] - size, at[1] - slope), (at[0] + size, at[1] + slope), colour, 2)

    def meter(self, place: pygame.Rect, share: float, colour: Colour) -> None:
        self.box(place, RULE, radius=3)
        self.box(place.move_to(width=round(place.width * min(max(share, 0), 1))), colour, radius=3)

    def picture(self, frame: Frame, place: pygame.Rect) -> None:
        """Another frame, as large as fits `place`."""
        image = Canvas(np.require(frame, np.uint8, ["C", "W"])).surface
        fitted = image.get_rect().fit(place)
        self.surface.blit(
            image if fitted.size == image.size else pygame.transform.smoothscale(image, fitted.size), fitted
        )

    @contextlib.contextmanager
    def within(self, place: pygame.Rect) -> Iterator[None]:
        self.surface.set_clip(place)
        yield
        self.surface.set_clip(None)


@functools.lru_cache(8)
def _paper(size: tuple[int, int]) -> Frame:
    return np.full((size[1], size[0], 3), PAPER, np.uint8)

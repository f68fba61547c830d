"""The picture of the grid world."""

import itertools
import math
from typing import Any

import pygame

from ecogym.rendering.canvas import BLUE, GREEN, INK, MUTED, PINK, RULE, WHITE, Canvas, Point, tint, toward
from ecogym.rendering.scene import ARENA, PANEL, Dial, Scene, heading, legend, tally

BOARD = ARENA.inflate(-8, -8)
EYE, EYE_RADIUS = (PANEL.centerx, PANEL.top + 195), 54
TRAIL = tint(BLUE, 0.45)
BORDERS = {"torus": "The edges wrap around.", "turn": "A wall turns you round.", "stop": "A wall stops you."}


def on_screen(x: float, y: float, size: int) -> Point:
    """The middle of a cell."""
    return BOARD.left + (x + 0.5) * BOARD.width / size, BOARD.bottom - (y + 0.5) * BOARD.height / size


def across_seams(x: float, y: float, dx: float, dy: float, size: int) -> list[tuple[Point, Point]]:
    """A straight way over the torus, as the copies of it that may show on the board."""
    laps = [
        range(0, round((start + move + 0.5) // size) + (1 if move > 0 else -1), 1 if move > 0 else -1)[:4]
        for start, move in ((x, dx), (y, dy))
    ]
    starts = [(x - i * size, y - j * size) for i, j in itertools.product(*laps)]
    return [(on_screen(u, v, size), on_screen(u + dx, v + dy, size)) for u, v in starts]


def mark_size(size: int) -> float:
    return min(max(BOARD.width / size * 0.45, 2.5), 22)


class GridScene(Scene):
    @classmethod
    def backdrop(cls, canvas: Canvas, settings: Any) -> None:
        canvas.card(ARENA)
        for i in range(0, settings.size + 1, math.ceil(settings.size / 72)):
            offset = round(i * BOARD.width / settings.size)
            canvas.box((BOARD.left + offset, BOARD.top, 1, BOARD.height), tint(RULE, 0.5))
            canvas.box((BOARD.left, BOARD.bottom - offset, BOARD.width, 1), tint(RULE, 0.5))
        if settings.border != "torus":
            canvas.box(BOARD.inflate(8, 8), INK, 4)
        heading(canvas, "Grid foraging", "Land exactly on the food.", BORDERS[settings.border])
        canvas.disc(EYE, EYE_RADIUS, WHITE)
        canvas.disc(EYE, EYE_RADIUS, RULE, 1)
        eaten = legend(canvas, "organism", "food that it ate")
        canvas.cross(eaten, 4, GREEN)

    def recall(self, state: Any) -> Any:
        world, size = state.world, state.world.settings.size
        dx, dy = (world.moved_x, world.moved_y) if state.cycle else (0, 0)
        return (
            on_screen(world.x, world.y, size),
            across_seams((world.x - dx) % size, (world.y - dy) % size, dx, dy, size),
            state.reward > 0,
        )

    def draw(self, canvas: Canvas, state: Any) -> None:
        world, size = state.world, state.world.settings.size
        radius, (angle, distance) = mark_size(size), world.observation.tolist()
        food = [
            on_screen(x, y, size) for x, y in zip(world.food_x.tolist(), world.food_y.tolist(), strict=True) if x < size
        ]
        with canvas.within(BOARD):
            for _, legs, _ in self.past:
                for start, end in legs:
                    canvas.line(start, end, TRAIL)
            if food:
                dx, dy = toward((0, 0), world.heading + angle - 0.5, distance * world.farthest)
                for start, end in across_seams(world.x, world.y, round(dx), round(-dy), size):
                    canvas.line(start, end, GREEN, 2)
                    canvas.disc(end, radius + 5, INK, 1)
        for place, _, ate in self.past:
            if ate:
                canvas.cross(place, radius, GREEN)
            else:
                canvas.box((place[0] - 1, place[1] - 1, 3, 3), TRAIL)
        for place in food:
            canvas.disc(place, radius, GREEN)
        canvas.dart(self.past[-1][0], world.heading, max(10, radius * 1.3), BLUE)
        if food:
            tip = toward(EYE, angle - 0.25, 14 + math.sqrt(distance) * (EYE_RADIUS - 20))
            canvas.line(EYE, tip, GREEN, 2)
            canvas.disc(tip, 5, GREEN)
        canvas.dart(EYE, 0.25, 8, BLUE)
        words = f"senses food {distance * world.farthest:.0f} away" if food else "no food is left"
        canvas.text(words, (EYE[0], EYE[1] + EYE_RADIUS + 16), 13, MUTED, anchor="center")
        tally(canvas, state, f"of {world.settings.food} eaten")

    @classmethod
    def dials(cls, world: Any) -> list[Dial]:
        return [
            Dial("turn", ("right", "left"), 1 / 12, lasting=False),
            Dial("stride", ("down", "up"), 2 / max(world.settings.max_stride, 1)),
        ]

    @classmethod
    def describe(cls, world: Any, index: int, value: float) -> str:
        return f"{math.floor(world.settings.max_stride * (value + 1) / 2 + 0.5)}" if index else f"{90 * value:+.0f}°"

    @classmethod
    def draw_aim(cls, canvas: Canvas, outcome: Any) -> None:
        world = outcome.world
        side = 2 * mark_size(world.settings.size) + 8
        canvas.box(
            pygame.Rect(0, 0, side, side).move_to(center=on_screen(world.x, world.y, world.settings.size)), PINK, 2
        )

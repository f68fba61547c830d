"""The picture of the foraging world."""

from typing import Any

import numpy as np

from ecogym.rendering.canvas import BLUE, GREEN, INK, ORANGE, RULE, WHITE, Canvas, Point, arc, tint, toward
from ecogym.rendering.scene import ARENA, PANEL, Dial, Scene, heading, legend, tally
from ecogym.worlds.forage import AHEAD, LEFT, RIGHT

FLOOR = ARENA.inflate(-16, -16)  # so that an organism at a wall shows whole
EYE, EYE_RADIUS = (PANEL.centerx, PANEL.top + 234), 58
FIELD, TRAIL, UNSEEN, FOG = tint(BLUE, 0.12), tint(BLUE, 0.6), tint(GREEN, 0.4), tint(ORANGE, 0.2)


def on_screen(x: Any, y: Any, size: float) -> Any:
    return FLOOR.left + x * (FLOOR.width / size), FLOOR.bottom - y * (FLOOR.height / size)


def bearing(reading: float) -> float:
    """The turn, left positive, that a reading stands for. Noise that would be more than a half turn is drawn behind."""
    return min(max((reading - AHEAD) / (LEFT - RIGHT) / 2, -0.5), 0.5)


def has_food_in_view(world: Any) -> bool:
    """The reading alone cannot tell, where the one for nothing is also one for food."""
    nothing = np.float32(world.settings.nothing_in_view)
    return bool(
        world.info.clear_observation != nothing or (RIGHT <= nothing <= LEFT and (world.seen_x or world.seen_y))
    )


class ForageScene(Scene):
    real_time = True

    @classmethod
    def backdrop(cls, canvas: Canvas, settings: Any) -> None:
        canvas.card(ARENA)
        canvas.box(FLOOR.inflate(2, 2), tint(RULE, 0.6), 1)
        heading(
            canvas, "Foraging", "Steer to the nearest food.", f"{settings.blind_probability:.0%} of readings are noise."
        )
        false = legend(canvas, "organism and its view", "false bearing")
        canvas.dashes((false[0] - 9, false[1]), (false[0] + 11, false[1]), ORANGE, 2)

    def recall(self, state: Any) -> Any:
        world = state.world
        return on_screen(world.x, world.y, world.settings.size), state.reward > 0

    def draw(self, canvas: Canvas, state: Any) -> None:
        world = state.world
        blind, here = world.info.blind, self.past[-1][0]
        with canvas.within(ARENA.inflate(-2, -2)):
            canvas.shape(arc(here, 42, world.heading - 0.25, world.heading + 0.25), FOG if blind else FIELD)
            if (reach := world.settings.eat_radius * FLOOR.width / world.settings.size) < 2 * FLOOR.width:
                canvas.disc(here, reach, TRAIL, 1)
            self.draw_trail(canvas)
            self.draw_food(canvas, world)
            if has_food_in_view(world):
                sensed = on_screen(world.x + world.seen_x, world.y + world.seen_y, world.settings.size)
                canvas.disc(sensed, 9, RULE if blind else INK, 1)
                if not blind:
                    canvas.line(here, sensed, GREEN, 2)
            if blind:
                self.draw_false_bearing(canvas, here, world.heading + bearing(world.observation[0]), 70)
            canvas.dart(here, world.heading, 10, BLUE)
        if blind:
            canvas.box(ARENA, ORANGE, 3)
        self.draw_eye(canvas, world)
        tally(canvas, state, "eaten")

    def draw_trail(self, canvas: Canvas) -> None:
        canvas.path([place for place, _ in self.past], TRAIL, bold=True)
        for place, ate in self.past:
            if ate:
                canvas.cross(place, 4, GREEN)

    def draw_food(self, canvas: Canvas, world: Any) -> None:
        xs, ys = on_screen(world.food_x, world.food_y, world.settings.size)
        for place in zip(xs.tolist(), ys.tolist(), strict=True):
            canvas.disc(place, 4 if len(xs) <= 200 else 2, GREEN)

    def draw_false_bearing(self, canvas: Canvas, start: Point, turns: float, length: float) -> None:
        tip = toward(start, turns, length)
        canvas.dashes(start, tip, ORANGE, 2)
        canvas.dart(tip, turns, 7, ORANGE)

    def draw_eye(self, canvas: Canvas, world: Any) -> None:
        """The reading from the organism's own point of view: ahead is up."""
        blind, reading = world.info.blind, float(world.observation[0])
        canvas.shape(arc(EYE, EYE_RADIUS, 0, 0.5), FOG if blind else WHITE, RULE)
        if has_food_in_view(world):
            tip = toward(EYE, 0.25 + bearing(world.info.clear_observation), EYE_RADIUS - 9)
            if not blind:
                canvas.line(EYE, tip, GREEN, 2)
            canvas.disc(tip, 5, UNSEEN if blind else GREEN)
        if blind:
            self.draw_false_bearing(canvas, EYE, 0.25 + bearing(reading), EYE_RADIUS - 16)
            canvas.badge(f"BLIND: reads {reading:.2f}", (EYE[0], EYE[1] - EYE_RADIUS - 16), ORANGE)
        else:
            canvas.text(
                f"sees food: reads {reading:.2f}" if has_food_in_view(world) else "sees nothing",
                (EYE[0], EYE[1] - EYE_RADIUS - 16),
                anchor="center",
            )
        canvas.dart(EYE, 0.25, 8, BLUE)

    @classmethod
    def dials(cls, world: Any) -> list[Dial]:
        return [Dial("turn", ("right", "left"), 1 / 3, lasting=False)]

    @classmethod
    def describe(cls, world: Any, index: int, value: float) -> str:
        return f"{90 * value:+.0f}°"

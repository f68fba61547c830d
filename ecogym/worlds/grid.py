"""Foraging on a grid.

Nolfi and Parisi, "Desired answers do not correspond to good teaching inputs in ecological neural networks".
"""

import math
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from ecogym.lanes import Row, atan2_turns, clip, cos_turns, floor, fma, number, rint, row, sin_turns, sqrt
from ecogym.worlds import Settings, World, setting

GONE = math.nan
"""The x of eaten food. Every comparison with it is false, so it is never sensed or eaten again."""
FAR = 1e30


class GridSettings(Settings):
    size: int = setting(40, "Cells along each side", ge=2, le=1_000)
    food: int = setting(10, "Food elements at the start of an episode", ge=0, le=2_000)
    max_stride: int = setting(5, "Most cells moved in one action", ge=0, le=1_000)
    border: Literal["torus", "turn", "stop"] = setting(
        "torus", "The edges wrap around; or a wall stops the move and reverses the heading; or it only stops the move"
    )

    @model_validator(mode="after")
    def _room_for_the_food(self) -> Self:
        if self.food >= self.size**2:
            raise ValueError(f"food = {self.food}: a grid of size {self.size} has room for at most {self.size**2 - 1}")
        return self


class Grid(World[GridSettings]):
    """`EcoGrid-v0`: land on the food that lies on a grid of cells.

    | | |
    |---|---|
    | Observation | The nearest food's `[angle, distance]`: angle 0.5 ahead, more to the left; `[0.5, 1]` if none |
    | Action | `[a, b]` in [-1, 1]: turn a × 90°, left positive, then move `max_stride` × (b + 1) / 2 cells |
    | Reward | 1 for food on the landing cell. Eaten food is gone for the episode |

    >>> import gymnasium as gym
    >>> env = gym.make("ecogym:EcoGrid-v0", food=0)
    >>> env.reset(seed=0)
    (array([0.5, 1. ], dtype=float32), {})
    """

    observations = actions = 2
    structural = ("size", "food")
    scene, render_fps = "ecogym.rendering.grid:GridScene", 5

    def __init__(self, settings: GridSettings) -> None:
        super().__init__(settings)
        self.x, self.y = number(), number()
        self.heading = number()  # in turns, anticlockwise from the x axis
        self.food_x, self.food_y = row(settings.food, resizable=True), row(settings.food, resizable=True)
        self.moved_x, self.moved_y = number(), number()  # for the picture
        self.middle = settings.size // 2
        self.farthest = (self.middle if settings.border == "torus" else settings.size - 1) * math.sqrt(2)

    def reset(self) -> None:
        size, food = self.settings.size, len(self.food_x)
        self.x = self.y = self.middle
        self.heading = self.random.uniform() - 0.5
        # Floyd's sampling picks distinct cells with one draw each, however full the grid. They wait in food_x.
        for i in range(food):
            last = size * size - 1 - food + i
            cell, taken = floor(self.random.uniform() * (last + 1)), False
            for earlier in range(i):
                taken |= self.food_x[earlier] == cell
            self.food_x[i] = last if taken else cell
        for i in range(food):
            cell = self.food_x[i] + (self.food_x[i] >= self.middle * size + self.middle)
            self.food_y[i] = floor((cell + 0.5) / size)
            self.food_x[i] = fma(self.food_y[i], -size, cell)

    def act(self, action: Row) -> float:
        heading = fma(action[0], 0.25, self.heading)
        self.heading = heading = heading - rint(heading)
        half = self.settings.max_stride / 2
        stride = floor(fma(action[1], half, half + 0.5))
        self.moved_x = floor(fma(stride, cos_turns(heading), 0.5))
        self.moved_y = floor(fma(stride, sin_turns(heading), 0.5))
        x, y = self.wrap(self.x + self.moved_x, 0), self.wrap(self.y + self.moved_y, 0)
        if self.settings.border != "torus":
            x, y = self.stop_at_wall(x, y)
        self.x, self.y = x, y
        cell, eaten = fma(y, self.settings.size, x), 0.0
        for i in range(len(self.food_x)):
            if fma(self.food_y[i], self.settings.size, self.food_x[i]) == cell:
                self.food_x[i], eaten = GONE, 1.0
        return eaten

    def sense(self) -> None:
        x, y = self.x, self.y
        nearest, near_x, near_y = FAR, 0.0, 0.0
        for food_x, food_y in zip(self.food_x, self.food_y, strict=True):
            dx, dy = self.wrap(food_x - x, -self.middle), self.wrap(food_y - y, -self.middle)
            squared = fma(dx, dx, dy * dy)
            if squared < nearest:
                nearest, near_x, near_y = squared, dx, dy
        angle = atan2_turns(near_y, near_x) - self.heading
        self.observation[0] = angle - rint(angle) + 0.5 if nearest < FAR else 0.5
        self.observation[1] = min(1.0, sqrt(nearest) / self.farthest)

    def stop_at_wall(self, x: float, y: float) -> tuple[float, float]:
        """The nearest cell to where it would have landed."""
        within_x, within_y = clip(x, 0.0, self.settings.size - 1), clip(y, 0.0, self.settings.size - 1)
        self.moved_x, self.moved_y = within_x - self.x, within_y - self.y
        if self.settings.border == "turn" and (within_x != x or within_y != y):
            self.heading += 0.5 if self.heading < 0 else -0.5
        return within_x, within_y

    def wrap(self, cell: float, lowest: int) -> float:
        """On a torus, the same place among the `size` whole numbers from `lowest` up."""
        if self.settings.border != "torus":
            return cell
        size = self.settings.size
        return fma(floor(fma(cell, 1 / size, (0.5 - lowest) / size)), -size, cell)

    def expert(self, observation: NDArray[np.float32]) -> NDArray[Any]:
        """Face the nearest food and jump at it, turning on the spot while it is behind."""
        turn = 4 * (observation[..., 0] - 0.5)
        stride = observation[..., 1] * self.farthest * (np.abs(turn) <= 1)
        return np.clip(np.stack([turn, 2 * stride / max(self.settings.max_stride, 1) - 1], axis=-1), -1, 1)

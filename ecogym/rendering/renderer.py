"""An env's rendering: a scene for each of its worlds, and a window in `human` mode."""

import collections
import math
import pkgutil
from collections.abc import Sequence
from typing import Any

import pygame

from ecogym.rendering.canvas import Canvas, Frame
from ecogym.rendering.scene import SIZE, Scene
from ecogym.rendering.window import Window

MOST_IN_A_WINDOW = 9


def scene_of(world: Any) -> type[Scene]:
    return pkgutil.resolve_name(world.scene) if isinstance(world.scene, str) else world.scene


class Renderer:
    def __init__(self, world: Any) -> None:
        self.title = f"ecogym: {type(world).__name__}"
        self.scenes: dict[int, Scene] = collections.defaultdict(scene_of(world))
        self.window: Window | None = None

    def frame(self, index: int, state: Any) -> Frame:
        return self.scenes[index].frame(state)

    def show(self, frames: Sequence[Frame], fps: int) -> None:
        """Once the user has closed the window, the env goes on without it."""
        frame = frames[0] if len(frames) == 1 else _tiled(frames)
        if self.window is None:
            self.window = Window(self.title, (frame.shape[1], frame.shape[0]), "use render_mode='rgb_array'")
        self.window.show(frame, fps)

    def close(self) -> None:
        if self.window:
            self.window.close()
        self.window = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"window": None}


def _tiled(frames: Sequence[Frame]) -> Frame:
    columns = math.ceil(math.sqrt(len(frames)))
    width, height = (2 * side // columns for side in SIZE)
    canvas = Canvas.blank((columns * width, math.ceil(len(frames) / columns) * height))
    for i, frame in enumerate(frames):
        canvas.picture(frame, pygame.Rect(i % columns * width, i // columns * height, width, height))
    return canvas.frame

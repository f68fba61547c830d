"""The worlds' settings and rules. Subclass `World` to add one."""

from ecogym.settings import Settings, setting
from ecogym.worlds.world import Info, World

__all__ = ["Info", "Settings", "World", "setting"]

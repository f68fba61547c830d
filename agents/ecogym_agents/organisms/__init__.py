"""Organisms, put together from modules. Subclass `Organism` to add one."""

from ecogym.settings import setting
from ecogym_agents.networks import Module
from ecogym_agents.organisms.organism import Organism, OrganismSettings, Task

__all__ = ["Module", "Organism", "OrganismSettings", "Task", "setting"]

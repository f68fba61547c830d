"""What every organism has, and what it must define."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ecogym.errors import InputError, suggest
from ecogym.lanes import Numbers, Row, number
from ecogym.lanes.declarations import check_declarations
from ecogym.lanes.entity import Entity, S
from ecogym.settings import OneOrMore, Settings, setting
from ecogym_agents.networks import Network
from ecogym_agents.organisms.parts import Parts

_MISTAKEN = {"reset": "start_episode", "step": "act", "forward": "act", "update": "learn"}

LayerSizes = Annotated[tuple[Annotated[int, Field(ge=1, le=1_000, strict=True)], ...], OneOrMore, Field(max_length=8)]
"""The type of a setting that gives the units in each hidden layer: 7 or [7, 7]."""
Genes = Mapping[str, NDArray[np.float32]]


class Task(NamedTuple):
    """What an organism may know of its life before birth."""

    observations: int
    """The numbers in a flattened observation."""
    outputs: int
    """The numbers that `act` returns: one for each dimension of a Box, or for each choice of a Discrete."""
    cycles: int
    """The longest that the life can be, infancy included."""


class OrganismSettings(Settings):
    inherit: Annotated[tuple[str, ...], OneOrMore] = setting((), "Learned modules whose weights at birth are genes")


class Organism(Entity[S]):
    """A named set of modules, written as lane code. Each cycle it acts, and then learns from what followed.

    The genome, the traces, the ablations and the viewer's drawing all follow from the modules and genes that
    `__init__` assigns.
    """

    Settings: type[S] = cast(Any, OrganismSettings)
    fits: ClassVar[tuple[int, int] | None] = None
    """The (observations, outputs) that it is made for, if it cannot size itself from the task."""
    reads: tuple[str, ...] = ()
    """The keys of `info` that it can see. `__init__` may assign them too."""
    lesson: ClassVar[tuple[str, str]] = ("output", "target")
    """What the viewer calls its learning modules' outputs and targets."""
    estimates: ClassVar[Mapping[str, str]] = {}
    """Its numbers that estimate one of the world's, for the viewer to chart together: `{"guess": "strength"}`."""

    def __init__(self, settings: S, task: Task) -> None:
        super().__init__(settings)
        self.age = number()  # cycles lived before this one

    @classmethod
    def build(cls, settings: Any, task: Task) -> Self:
        """An organism, checked so that nothing that it declares goes unused."""
        organism, name = cls(settings, task), cls.__name__
        if "age" not in vars(organism):
            raise InputError(f"{name}.__init__ must call super().__init__(settings, task)")
        check_declarations(organism, Organism, _MISTAKEN)
        if cls.act is Organism.act:
            raise InputError(f"{name} must define act(self, observation, info)")
        parts = Parts.of(organism)
        numbers = [path for path, field in parts.fields.items() if field.kind == "number"]
        for path in (path for path in cls.estimates if path not in numbers):
            raise InputError(f"{name}.estimates: it has no number {path!r}; {suggest(path, numbers)}")
        if any(len(last.action) != task.outputs for last in parts.last_steps):
            raise InputError(f"{name}'s LastStep must be made with task.outputs, which is {task.outputs}")
        return organism

    @property
    def modules(self) -> dict[str, Network]:
        """The modules by name or, where they are nested, by path: "lobes.0.net"."""
        return Parts.of(self).modules

    def descend(self, genes: Genes, shapes: Mapping[str, str], rng: np.random.Generator) -> Genes | None:
        """Let an evolution start from a run of another kind of organism. This is ordinary Python.

        Args:
            genes: For each of that kind's modules and genes, an array with a row for each organism.
            shapes: Its modules' shapes, such as "2-7-2".
            rng: For anything new that is random.

        Returns:
            The same for this kind, or None if it cannot descend from that one.
        """
        return None

    def start_life(self) -> None:
        """Set up a newborn. This runs once, after its genes and weights are in place."""

    def start_episode(self) -> None:
        """Forget whatever should not outlast an episode."""

    def act(self, observation: Row, info: Any) -> Numbers:
        """Choose what to do.

        Args:
            observation: The env's, flattened.
            info: The keys of the env's info that are in `reads`, as attributes.

        Returns:
            `task.outputs` numbers in [0, 1]. They are stretched over a Box; for a Discrete, the highest is chosen.
        """
        raise NotImplementedError("an organism must define act")

    def learn(self, observation: Row, reward: float, info: Any) -> None:
        """Learn from what the last action brought. This follows every action, an episode's last too.

        Args:
            observation: The one that followed.
            reward: The action's.
            info: As for `act`.
        """

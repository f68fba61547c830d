"""A run: an evolution, as far as it has got."""

import functools
import io
import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ecogym.errors import InputError
from ecogym_agents.experiments.experiment import Experiment
from ecogym_agents.experiments.sections import flatten
from ecogym_agents.release import release
from ecogym_agents.runs import checkpoint
from ecogym_agents.runs.checkpoint import CHECKPOINT
from ecogym_agents.runs.replay import Sample, changed_lives

if TYPE_CHECKING:
    from ecogym_agents.life.policy import Policy

log = logging.getLogger("ecogym")
_ARRAYS = ("champions", "population", "fitness", "parents")


@dataclass(frozen=True, eq=False)
class Run:
    """An evolution, as far as it has got."""

    experiment: Experiment
    provenance: dict[str, Any]
    """What else decides it: users' `operators` or `optimiser` by name, a digest of its `start`, the `key` of its random
    streams, and each module's `genes` and `shapes`."""
    history: dict[str, NDArray[Any]]
    """Columns with a row for each generation, ready for `pandas.DataFrame`: generation, mean, best, ..."""
    champions: NDArray[np.float32]
    """The best scorer of each generation."""
    population: NDArray[np.float32]
    """The last generation's genomes."""
    fitness: NDArray[np.float64]
    """The last generation's scores."""
    parents: NDArray[np.intp]
    """The indices of the last generation's selected organisms or, for an algorithm with no parents, of its best ten."""
    state: dict[str, NDArray[Any]] = field(default_factory=dict)
    """The optimiser's."""
    told: tuple[NDArray[np.float64], ...] = ()
    """Each generation's fitness, if the optimiser is the user's."""
    samples: dict[str, Sample] = field(default_factory=dict)
    """Lives of the "first" and the "last" generation, by which the run is checked."""
    nan_lives: int = 0
    """How many lives have scored NaN."""
    reached_target: bool = False
    chosen: NDArray[np.float32] | None = None
    """The champion, if it has been chosen already."""
    folder: Path | None = None

    @property
    def generations(self) -> int:
        """The number evaluated so far."""
        return len(self.champions)

    @functools.cached_property
    def champion(self) -> NDArray[np.float32]:
        """The best of the last generation's parents, on fresh lives."""
        if self.chosen is not None:
            return self.chosen
        if not self.generations:
            raise InputError(f"{self.folder} has no generation yet; run its command again to resume it")
        from ecogym_agents.evolution.champion import choose_champion  # Numba, which reading a finished run never needs

        return choose_champion(self.experiment.at(self.generations - 1), self.population[self.parents])

    def is_finished(self, experiment: Experiment) -> bool:
        """Whether it has reached its target, or has exactly the generations that this experiment asks for."""
        return self.reached_target or self.generations == experiment.evolution.generations

    def policy(self, seed: int = 0) -> "Policy":
        """Take the champion away.

        Args:
            seed: The first organism's.

        Returns:
            A policy for a vector env or `ecogym.score`.
        """
        from ecogym_agents.life.policy import Policy

        return Policy(self.variant(), self.champion, seed)

    def variant(self, overrides: dict[str, Any] | None = None) -> Experiment:
        """Change some of the run's settings, and check that its genomes still suit.

        Args:
            overrides: As for `Experiment.load`.

        Returns:
            The experiment. A scheduled setting has its value of the run's last generation, unless it is overridden.
        """
        overrides, schedule = overrides or {}, self.experiment.schedule
        implied: dict[str, Any] = {f"schedule.{key}": [] for key in flatten(overrides) if key in schedule}
        if schedule and not self.reached_target:
            implied["evolution.generations"] = max(self.generations, 1)
        experiment = self.experiment.replace(implied | overrides)
        self.check_genes_suit(experiment)
        if self._change_in_lives:
            log.warning("This run is not as it was: %s.", self._change_in_lives)
        return experiment

    @functools.cached_property
    def _change_in_lives(self) -> str | None:
        try:
            return self.changed_lives(self.experiment)
        except InputError:  # its own code is not at hand, so the overrides have supplied some
            return None

    def changed_lives(self, experiment: Experiment) -> str | None:
        """How its stored lives would differ if they were lived in this experiment now. None if they would not."""
        if problem := self._misfit(experiment):
            return problem
        numbers = {"first": 0, "last": self.generations - 1}
        return changed_lives(experiment, {numbers[name]: sample for name, sample in self.samples.items()})

    def check_genes_suit(self, experiment: Experiment) -> None:
        if problem := self._misfit(experiment):
            raise InputError(problem)

    def _misfit(self, experiment: Experiment) -> str | None:
        ours, theirs = self.provenance["genes"], experiment.plan.genes
        if list(ours.items()) != list(theirs.items()):
            return f"the run's genomes have the genes {ours}, but this organism has {theirs}"
        before, now = self.shapes, shapes_in(experiment)
        changed = (name for name in ours if name in before and before[name] != now.get(name))
        return next(
            (f"the run's {name} is {before[name]}, but this organism's is {now.get(name)}" for name in changed), None
        )

    @property
    def shapes(self) -> Mapping[str, str]:
        """Each module's, such as "2-7-2"."""
        try:  # format 1 did not record them
            return self.provenance["shapes"] or shapes_in(self.experiment)
        except InputError:
            return {}

    def write(self, file: IO[bytes]) -> None:
        """Write the checkpoint."""
        experiment = self.experiment
        header = {
            "release": release(),
            "name": experiment.name,
            "changes": experiment.changes,
            "settings": experiment.settings,
            "code_folder": self.code_folder(),
            "provenance": self.provenance,
            "columns": list(self.history),
            "nan_lives": self.nan_lives,
            "reached_target": self.reached_target,
        }
        arrays = {name: getattr(self, name) for name in _ARRAYS} | {
            f"state.{name}": values for name, values in self.state.items()
        }
        if arrays.get("state.pool") is self.population:
            arrays["state.pool"] = self.population[:0]
        arrays["history"] = np.array(list(self.history.values()), np.float64)
        for name, sample in self.samples.items():
            arrays |= checkpoint.sample_arrays(name, sample)
        if self.told:
            arrays |= {"told": np.concatenate(self.told), "told_counts": np.array(list(map(len, self.told)))}
        checkpoint.write(file, header, arrays | ({} if self.chosen is None else {"chosen": self.chosen}))

    def to_bytes(self) -> bytes:
        self.write(file := io.BytesIO())
        return file.getvalue()

    def code_folder(self) -> str | None:
        """The way from the run's folder to users' modules, if the experiment names any."""
        experiment = self.experiment
        if not (self.folder and experiment.folder and experiment.names_code):
            return None
        here = self.folder.resolve()
        return Path(
            os.path.relpath(experiment.folder, here) if experiment.folder.drive == here.drive else experiment.folder
        ).as_posix()

    @classmethod
    def read(cls, file: IO[bytes], folder: Path | None) -> "Run":
        """Read a checkpoint of any format."""
        where = Path(folder or "", CHECKPOINT)
        header, arrays = checkpoint.read(file, where)
        try:
            return cls._from_contents(header, arrays, folder)
        except (KeyError, TypeError, ValueError) as error:
            raise checkpoint.damaged(where, error) from error

    @classmethod
    def _from_contents(cls, header: dict[str, Any], arrays: dict[str, Any], folder: Path | None) -> "Run":
        code = (folder / header["code_folder"]).resolve() if folder and header["code_folder"] else None
        history = dict(zip(header["columns"], arrays["history"], strict=True))
        history["generation"] = history["generation"].astype(np.int64)

        if "state.pool" in arrays and not len(arrays["state.pool"]):
            arrays["state.pool"] = arrays["population"]

        def group(prefix: str) -> dict[str, Any]:
            return {name.removeprefix(prefix): values for name, values in arrays.items() if name.startswith(prefix)}

        return cls(
            Experiment(header["name"], header["settings"], code, header["changes"]),
            header["provenance"],
            history,
            state=group("state."),
            told=tuple(np.split(arrays["told"], np.cumsum(arrays["told_counts"])[:-1])) if "told" in arrays else (),
            samples={name: Sample(**found) for name in ("first", "last") if (found := group(f"{name}."))},
            nan_lives=header["nan_lives"],
            reached_target=header["reached_target"],
            chosen=arrays.get("chosen"),
            folder=folder,
            **{name: arrays[name] for name in _ARRAYS},
        )

    def __repr__(self) -> str:
        return f"<Run of {self.experiment.name}: {self.generations} generations, in {self.folder or 'memory'}>"


def load(folder: "str | os.PathLike[str] | Run") -> Run:
    """Open a stored run. This imports none of the code that its experiment names.

    Args:
        folder: A run folder of any release.

    Returns:
        The run, as far as it had got.
    """
    if isinstance(folder, Run):
        return folder
    path = Path(folder).expanduser()
    if not (path / CHECKPOINT).is_file():
        raise InputError(
            f"{path} is not a run folder: it has no {CHECKPOINT}" if path.exists() else f"there is no folder {path}"
        )
    with (path / CHECKPOINT).open("rb") as file:
        return Run.read(file, path)


def shapes_in(experiment: Experiment) -> dict[str, str]:
    return {name: module.shape for name, module in experiment.plan.parts.modules.items()}

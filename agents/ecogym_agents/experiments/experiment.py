"""An experiment: an env, an organism, a life and an evolution."""

import bisect
import functools
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ecogym.errors import InputError, suggest
from ecogym.registration import ENTRY_POINT
from ecogym_agents.experiments.builtin import EXPERIMENTS, STARTER
from ecogym_agents.experiments.frozen import frozen, refuse_change, thawed
from ecogym_agents.experiments.reading import read_file
from ecogym_agents.experiments.schedule import changes_in, parse_schedule, values_at
from ecogym_agents.experiments.sections import (
    AblationSettings,
    EvolutionSettings,
    LifeSettings,
    flatten,
    foreign_settings,
)
from ecogym_agents.experiments.user_code import find_spec, name_of

if TYPE_CHECKING:
    import gymnasium as gym

    from ecogym_agents.experiments.plan import Plan

Tables = dict[str, dict[str, Any]]
DEFAULTS: Tables = {
    "env": {"id": "EcoForage-v0"},
    "organism": {"kind": "feedforward"},
    "life": {},
    "evolution": {},
    "ablation": {},
    "schedule": {},
}


class Experiment:
    """An env, an organism, a life and an evolution. It never changes: `load` makes one, and `replace` a variant.

    Attributes:
        name: Its built-in name, its Gymnasium id, or its file's.
        folder: Where users' modules are looked for.
        env: The `[env]` section, as a read-only dict. So are `organism` and `schedule`.
        life: The `[life]` section, with its settings as attributes. So are `evolution` and `ablation`.
        changes: The overrides that made a difference.
    """

    name: str
    folder: Path | None
    env: dict[str, Any]
    organism: dict[str, Any]
    schedule: dict[str, Any]
    life: LifeSettings
    evolution: EvolutionSettings
    ablation: AblationSettings
    changes: dict[str, Any]

    def __init__(
        self, name: str, tables: Tables, folder: Path | None = None, changes: Mapping[str, Any] | None = None
    ) -> None:
        vars(self).update(
            name=name,
            folder=folder,
            env=frozen(tables["env"]),
            organism=frozen(tables["organism"]),
            schedule=frozen(parse_schedule(tables.get("schedule", {}))),
            life=LifeSettings.parse(tables["life"], "life."),
            evolution=EvolutionSettings.parse(tables["evolution"], "evolution."),
            ablation=AblationSettings.parse(tables["ablation"], "ablation."),
            changes=frozen(dict(changes or {})),
        )

    __setattr__ = __delattr__ = refuse_change

    @classmethod
    def load(
        cls, source: "str | os.PathLike[str] | Experiment", overrides: Mapping[str, Any] | None = None
    ) -> "Experiment":
        """Make an experiment, and check it.

        Args:
            source: A built-in name, a Gymnasium id, a TOML file or another experiment.
            overrides: Settings to change, as in `{"life.episodes": 20}`. `organism.kind` may be a class, and
                `env.wrappers` may hold any callables.

        Returns:
            The experiment, with every default filled in.

        Raises:
            InputError: If a setting is unknown or cannot be used.

        Examples:
            >>> Experiment.load("forage-autonomous").genome_size
            14
        """
        if isinstance(source, Experiment):
            return source.replace(overrides) if overrides else source
        if isinstance(source, str) and source in EXPERIMENTS:
            return cls._resolve(source, _merge(DEFAULTS, EXPERIMENTS[source].tables), None, overrides or {})
        path = Path(source).expanduser()
        if isinstance(source, str) and re.search(r"-v\d+$", source) and not path.is_file():
            return cls._resolve(source, _tables_for_env(source), None, overrides or {})
        if path.is_dir():
            raise InputError(f"{path} is a folder; to resume a run, give its experiment.toml, and the folder as --out")
        if not path.is_file():
            if path.suffix or len(path.parts) > 1:
                raise InputError(f"there is no file {path}")
            raise InputError(f"unknown experiment {str(source)!r}; {suggest(str(source), EXPERIMENTS)}")
        document = read_file(path)
        base, code = document.pop("base", None), document.pop("code", ".")
        if base is not None and str(base) not in EXPERIMENTS:
            raise InputError(f"unknown base {base!r}; {suggest(str(base), EXPERIMENTS)}")
        tables = _merge(_merge(DEFAULTS, EXPERIMENTS[base].tables if base else {}), document)
        return cls._resolve(path.stem, tables, (path.parent / str(code)).resolve(), overrides or {})

    def replace(self, overrides: Mapping[str, Any]) -> Self:
        """Make a variant.

        Args:
            overrides: Settings to change, as for `load`.

        Returns:
            A new experiment.
        """
        return self._resolve(self.name, self.tables, self.folder, overrides, self.changes)

    @classmethod
    def _resolve(
        cls,
        name: str,
        tables: Tables,
        folder: Path | None,
        overrides: Mapping[str, Any],
        earlier: Mapping[str, Any] | None = None,
    ) -> Self:
        """Apply the overrides, check the whole, and fill in the env's and the organism's defaults."""
        changed = tables
        # A new env, organism or algorithm clears settings of the old one, so those go first.
        for key in sorted(overrides, key=lambda key: key not in ("env.id", "organism.kind", "evolution.algorithm")):
            changed = _merge(changed, _nest(key, overrides[key]), folder)
        plan = (unscheduled := cls(name, changed | {"schedule": {}}, folder)).plan
        plan.check_evolution(unscheduled.evolution)
        resolved = unscheduled.tables | {"env": plan.env.table, "organism": plan.organism_table}
        resolved["schedule"] = schedule = parse_schedule(changed.get("schedule", {}))
        before, after = flatten(plain(tables)), flatten(plain(resolved))
        made = {key: value for key, value in after.items() if _within(key, overrides) and before.get(key) != value}
        experiment = cls(
            name, resolved, folder, {key: value for key, value in (earlier or {}).items() if key in after} | made
        )
        for key in (key for key in schedule if key in made and schedule[key][0][0] == 0):
            raise InputError(f"{key} has no effect, since the schedule sets it from generation 0")
        for generation in changes_in(schedule) if schedule else ():
            plan.check_stage(experiment.at(generation).plan, values_at(schedule, generation))
        if not schedule:
            vars(experiment)["plan"] = plan
        return experiment

    def at(self, generation: int) -> "Experiment":
        """Apply the schedule.

        Args:
            generation: Counted from 0.

        Returns:
            The experiment with the values that its schedule gives that generation, and no schedule.
        """
        if not self.schedule:
            return self
        start, stage = self._starts[bisect.bisect(self._starts, generation) - 1], vars(self).get("_stage")
        if not stage or stage[0] != start:
            tables = self.tables | {"env": self.env | values_at(self.schedule, start), "schedule": {}}
            stage = vars(self)["_stage"] = start, Experiment(self.name, tables, self.folder, self.changes)
        return stage[1]

    @functools.cached_property
    def _starts(self) -> list[int]:
        return changes_in(self.schedule)

    @functools.cached_property
    def plan(self) -> "Plan":
        """The env and the organism of the last generation, looked up. Only this imports Numba, and users' code."""
        from ecogym_agents.experiments.plan import Plan

        if self.schedule:
            return self.at(self.evolution.generations - 1).plan
        return Plan(self.env, self.organism, self.life, self.ablation, self.folder)

    @property
    def genome_size(self) -> int:
        """The number of genes."""
        return self.plan.genome_size

    @property
    def genes(self) -> dict[str, slice]:
        """Where the genes of each module, and each gene that is not a weight, lie in a genome."""
        ends = np.cumsum(list(self.plan.genes.values())).tolist()
        return {name: slice(end - count, end) for (name, count), end in zip(self.plan.genes.items(), ends, strict=True)}

    def matrices(self, genome: ArrayLike) -> dict[str, Any]:
        """Split a genome into plain arrays.

        Args:
            genome: `genome_size` numbers.

        Returns:
            By name, each gene that is not a weight, and for each module a dict for each layer. That has the `weights`
            (units × inputs) and any `recurrent` weights and `biases`, if those are inherited; and a `Hebbian`'s `rules`
            (units × synapses × 5).
        """
        values = np.array(genome, np.float32)
        if values.shape != (self.genome_size,):
            raise InputError(f"a genome must be {self.genome_size} numbers, not of shape {values.shape}")
        modules = self.plan.parts.modules
        return {
            name: modules[name].genes_by_layer(values[place]) if name in modules else values[place]
            for name, place in self.genes.items()
        }

    def make_env(self, **keywords: Any) -> "gym.Env":
        """Make the experiment's env, with its settings and wrappers.

        Args:
            **keywords: More for `gym.make`, such as `render_mode`.

        Returns:
            A new env.
        """
        return self.plan.env.make(**keywords)

    @property
    def settings(self) -> Tables:
        """Every setting as a TOML value, with code given by its name."""
        return plain(self.tables)

    @property
    def distinctions(self) -> list[str]:
        """The changes that tell this experiment from its namesake, other than seed and length, as "food=30"."""
        changes = {key: str(value).lower() if isinstance(value, bool) else value for key, value in self.changes.items()}
        return [
            f"{key.partition('.')[2]}={value}"
            for key, value in changes.items()
            if key not in ("evolution.seed", "evolution.generations")
        ]

    @property
    def names_code(self) -> bool:
        """Whether it names a module, which may be the user's own."""
        return ":" in self.env["id"] + plain(self.organism["kind"]) or bool(self.env.get("wrappers"))

    @property
    def tables(self) -> Tables:
        """Every setting, with code as it was given."""
        tables = {
            "env": self.env,
            "organism": self.organism,
            "life": self.life.model_dump(),
            "evolution": self.evolution.table(),
            "ablation": self.ablation.model_dump(),
        }
        return thawed(tables | ({"schedule": self.schedule} if self.schedule else {}))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("plan", "_stage")}

    def __repr__(self) -> str:
        return f"Experiment.load({self.name!r}, {self.changes!r})"


def _tables_for_env(env_id: str) -> Tables:
    """A fused world can afford the default budget."""
    is_fused = find_spec(env_id, None).entry_point == ENTRY_POINT
    return _merge(_merge(DEFAULTS, {} if is_fused else EXPERIMENTS[STARTER].tables), {"env": {"id": env_id}})


def _within(key: str, overrides: Mapping[str, Any]) -> bool:
    return any(f"{key}.".startswith(f"{override}.") for override in overrides)


def _nest(key: str, value: Any) -> dict[str, Any]:
    if "." not in key and key not in DEFAULTS:
        raise InputError(
            f"{key!r} must be section.key, such as evolution.population; the sections are {', '.join(DEFAULTS)}"
        )
    return functools.reduce(lambda inner, name: {name: inner}, reversed(key.split(".")), value)


def _merge(tables: Tables, changes: Mapping[str, Any], folder: Path | None = None) -> Tables:
    merged = dict(tables)
    for name, table in changes.items():
        if name not in DEFAULTS and isinstance(table, Mapping):
            raise InputError(f"unknown section {name!r}; {suggest(name, DEFAULTS)}")
        if not isinstance(table, Mapping):
            raise InputError(
                f"{name!r} is outside any section, where only base and code belong; "
                f"the sections are {', '.join(DEFAULTS)}"
            )
        old = merged.get(name, {})
        if name == "schedule":
            table = flatten(table)
        elif name == "env" and table.get("id", old["id"]) != old["id"]:
            old = {}  # a setting of the same name may mean something else there
            merged["schedule"] = {} if "schedule" not in changes else merged.get("schedule", {})
        elif name == "evolution" and table.get("algorithm", (algorithm := old.get("algorithm", "ga"))) != algorithm:
            old = {key: value for key, value in old.items() if key not in foreign_settings(table["algorithm"])}
        elif name == "organism" and len(old) > 1 and plain(table.get("kind", old["kind"])) != plain(old["kind"]):
            from ecogym_agents.experiments.plan import carried_over

            old = carried_over(old, table["kind"], folder)
        merged[name] = old | {
            key: old[key] | value if value and isinstance(value, dict) and isinstance(old.get(key), dict) else value
            for key, value in table.items()
        }
    return merged


def plain(value: Any) -> Any:
    """A setting as TOML values, with code given by its name."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return name_of(value) if callable(value) else value

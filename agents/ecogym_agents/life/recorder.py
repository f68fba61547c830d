"""What the drivers write down about a batch of lives: fitness and, on request, each episode's reward and a trace."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecogym.errors import InputError, suggest
from ecogym.lanes.batch import Batch
from ecogym.lanes.fields import Field, walk
from ecogym.lanes.kernels import Kernel, array, kernel
from ecogym.lanes.primitives import accumulate, slots_of
from ecogym_agents.experiments.plan import Plan
from ecogym_agents.life.body import Body
from ecogym_agents.networks import Hebbian, Module

MAX_TRACE_BYTES = 2 * 2**30

Trace = dict[str, NDArray[np.float32]]
_RECORDS: dict[str, Any] = {
    "episode_rewards": array("float64", 2),
    "before_slots": array("int64"),
    "before": array("float32", 3),
    "after_slots": array("int64"),
    "after": array("float32", 3),
}


def recording_kernel(**declared: Any) -> Callable[[Any], dict[bool, Kernel]]:
    """Declare a kernel whose last arguments are `Recorder.arrays`, in two forms: `[False]` keeps only fitness.

    A trace copies some slots `before` each cycle's outcome, and some `after`.
    """
    declared |= {"fitness": array("float64")}
    return lambda function: {False: kernel(**declared)(function), True: kernel(**declared, **_RECORDS)(function)}


def copy_to_trace(body: Body, life: int, slots: Any, trace: Any) -> None:
    if body.cycle < trace.shape[1]:
        for column in range(len(slots)):
            trace[life, body.cycle, column] = slots_of(body)[slots[column]]


def record_outcome(body: Body, life: int, episode_rewards: Any, slots: Any, trace: Any) -> None:
    accumulate(episode_rewards, (life, body.episode), body.reward)
    copy_to_trace(body, life, slots, trace)


class TraceColumns:
    """The names in a trace, with the fields to copy before and after each cycle's outcome."""

    def __init__(self, plan: Plan, body: Body, wanted: bool | Collection[str], has_world: bool) -> None:
        before: dict[str, list[Any]] = {
            "observation": [body.observation],
            "action": [body.motor.action],
            "episode": [body.episode],
        }
        after: dict[str, list[Any]] = {
            "reward": [body.reward],
            "terminated": [body.terminated],
            "next_observation": [body.observation],
        }
        for key, field in vars(body.info).items():
            before[f"info.{key}"] = after[f"next_info.{key}"] = [field]
        before |= {f"organism.{path}": [field] for path, field in plan.parts.fields.items()}
        self.errors = {}
        for name, module in plan.parts.modules.items():
            hidden = [layer.activation for layer in module.layers[:-1]]
            after |= {f"{name}.input": [module.input], f"{name}.hidden": hidden, f"{name}.output": [module.output]}
            if isinstance(module, Hebbian):
                after[f"{name}.modulation"] = [module.modulation]
            elif wanted and isinstance(module, Module) and name in plan.learners:
                after |= {f"{name}.target": [module.target], f"{name}.error": [module.shortfall]}
                self.errors[f"{name}.error"] = f"{name}.target"
        self.names = (
            [*before, *after] if wanted is True else [wanted] if isinstance(wanted, str) else list(wanted or ())
        )
        # These can be large, so they are traced only by name.
        after |= {f"{name}.weights": list(module.weights) for name, module in plan.parts.modules.items()}
        world = walk(plan.env.inner_world) if has_world else ()
        worldly = {f"world.{path}": [part] for path, part in world if isinstance(part, Field) and part.kind != "bits"}
        for name in self.names:
            if name not in (known := before | after | worldly):
                raise InputError(f"a trace of this life has no {name!r}; {suggest(name, known)}")
        needed = {*self.names, *(target for error, target in self.errors.items() if error in self.names)}
        parts = (before | worldly, after, {}) if body.world else (before, after, worldly)
        self.parts = [{name: fields for name, fields in part.items() if name in needed} for part in parts]
        """What kernels copy before and after each outcome, and what Python must fetch from envs."""

    def check_size(self, lives: int, cycles: int) -> None:
        numbers = sum(len(field) for part in self.parts for fields in part.values() for field in fields)
        size = 4 * lives * cycles * numbers
        if size > MAX_TRACE_BYTES:
            raise InputError(
                f"this trace needs {size / 2**30:.1f} GiB, but the limit is {MAX_TRACE_BYTES >> 30} GiB; "
                "trace fewer lives, or name what you need"
            )


class Recorder:
    """With no `columns`, only fitness is kept, at no cost to speed."""

    def __init__(self, batch: Batch, columns: TraceColumns | None, episodes: int, cycles: int) -> None:
        totals = np.zeros(batch.blocks * batch.width)  # whole blocks are the quickest to add to
        self.fitness, self.columns = totals[: batch.count], columns
        self.episode_rewards = np.zeros((batch.count if columns else 0, episodes))
        self._tables: list[NDArray[np.float32]] = []
        self.arrays: tuple[Any, ...] = (totals, self.episode_rewards) if columns else (totals,)
        for part in columns.parts if columns else ():
            fields = [field for fields in part.values() for field in fields]
            shape = batch.count if part else 0, cycles, sum(map(len, fields))
            self._tables.append(np.full(shape, np.nan, np.float32))
            if len(self._tables) <= 2:
                self.arrays += (batch.layout.slots(*fields), self._tables[-1])
        self.world_paths = [name.removeprefix("world.") for name in columns.parts[2]] if columns else []

    @property
    def info_keys(self) -> list[str]:
        """The keys of info that are traced."""
        names = self.columns.names if self.columns else ()
        return [name.partition(".")[2] for name in names if name.startswith(("info.", "next_info."))]

    def copy_from_env(self, batch: Batch, body: Body, env: Any) -> None:
        """Trace the world's fields, where that world is in a single or a vector env."""
        values = np.hstack([env.unwrapped.read_field(path) for path in self.world_paths])
        acting, cycle = batch.read(body.in_episode, body.cycle).T
        (lives,) = np.nonzero(acting * (cycle < self._tables[2].shape[1]))
        self._tables[2][lives, cycle[lives].astype(int)] = values[lives]

    def trace(self) -> Trace:
        if not self.columns:
            return {}
        trace = {}
        for part, table in zip(self.columns.parts, self._tables, strict=True):
            start = 0
            for name, fields in part.items():
                size = sum(map(len, fields))
                is_scalar = fields and fields[0].kind in ("number", "flag")
                trace[name] = table[..., start] if is_scalar else table[..., start : start + size]
                start += size
        for error, target in self.columns.errors.items():
            if error in trace:
                untaught = np.isnan(trace[target])
                squares = np.where(untaught, 0, np.square(trace[error])).sum(axis=-1)
                trace[error] = np.where(untaught.all(axis=-1), np.nan, squares)
        return {name: trace[name] for name in self.columns.names}

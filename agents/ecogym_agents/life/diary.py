"""What the drivers write down about a batch of lives: fitness and, on request, each episode's reward and a trace."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from ecogym.errors import InputError, suggest
from ecogym.lanes import lane_function
from ecogym.lanes.batch import Batch
from ecogym.lanes.fields import Field
from ecogym.lanes.kernels import array
from ecogym_agents.life.birth import Nursery
from ecogym_agents.life.body import Body

MAX_TRACE_BYTES = 2 * 2**30

Trace = dict[str, NDArray[np.float32]]
PAGES = types.Tuple(
    [array("intp"), array("float64", 2), array("intp"), array("float32", 3), array("intp"), array("float32", 3)]
)
"""The type of `Diary.pages`: the slots that mark a cycle, the episodes' rewards, and two pairs of slots and table."""


@lane_function
def _copy(state: Any, block: int, marks: Any, slots: Any, table: Any) -> None:
    first = block * state.shape[2]
    for lane in range(min(state.shape[2], len(table) - first)):
        cycle = int(state[block, marks[1], lane])
        if state[block, marks[0], lane] and cycle < table.shape[1]:
            for column in range(len(slots)):
                table[first + lane, cycle, column] = state[block, slots[column], lane]


@lane_function
def note_response(state: Any, block: int, pages: Any) -> None:
    """Call it after `respond`, while the observation is still the one that was acted on."""
    _copy(state, block, pages[0], pages[2], pages[3])


@lane_function
def note_outcome(state: Any, block: int, pages: Any) -> None:
    """Call it after `learn`."""
    marks, rewards, first = pages[0], pages[1], block * state.shape[2]
    for lane in range(min(state.shape[2], len(rewards) - first)):
        if state[block, marks[0], lane]:
            rewards[first + lane, int(state[block, marks[2], lane])] += state[block, marks[3], lane]
    _copy(state, block, marks, pages[4], pages[5])


class Contents:
    """The names in a trace, with the fields to copy before and after each cycle's outcome."""

    def __init__(self, body: Body, wanted: bool | Collection[str]) -> None:
        before: dict[str, list[Field]] = {
            "observation": [body.observation],
            "action": [body.motor.action],
            "episode": [body.episode],
        }
        after: dict[str, list[Field]] = {"reward": [body.reward], "next_observation": [body.observation]}
        for key, field in vars(body.info).items():
            before[f"info.{key}"] = after[f"next_info.{key}"] = [field]
        before |= {
            f"organism.{name}": [field] for name, field in vars(body.organism).items() if isinstance(field, Field)
        }
        errors = {}
        for name, module in body.organism.modules.items():
            hidden = [layer.activation for layer in module.layers[:-1]]
            after |= {f"{name}.input": [module.input], f"{name}.hidden": hidden, f"{name}.output": [module.output]}
            if module.learns:
                after[f"{name}.target"] = [module.target]
                errors[f"{name}.error"] = (f"{name}.target", f"{name}.output")
        known = [*before, *after, *errors]
        self.names = known if wanted is True else [wanted] if isinstance(wanted, str) else list(wanted or ())
        for name in self.names:
            if name not in known:
                raise InputError(f"a trace of this life has no {name!r}; {suggest(name, known)}")
        self.errors = {name: pair for name, pair in errors.items() if name in self.names}
        needed = {*self.names, *(name for pair in self.errors.values() for name in pair)}
        self.parts = [{name: fields for name, fields in part.items() if name in needed} for part in (before, after)]

    def check_size(self, lives: int, cycles: int) -> None:
        size = (
            4 * lives * cycles * sum(len(field) for part in self.parts for fields in part.values() for field in fields)
        )
        if size > MAX_TRACE_BYTES:
            raise InputError(
                f"this trace needs {size / 2**30:.1f} GiB, but the limit is {MAX_TRACE_BYTES >> 30} GiB; "
                "trace fewer lives, or name what you need"
            )


class Diary:
    """With no `contents`, only fitness is kept, at no cost to speed."""

    def __init__(self, nursery: Nursery, batch: Batch, contents: Contents | None, episodes: int, cycles: int) -> None:
        self.totals = np.zeros((batch.blocks, batch.layout.width))
        self.fitness = self.totals.reshape(-1)[: batch.count]
        self.contents = contents
        self.episode_rewards = np.zeros((batch.count if contents else 0, episodes))
        self._tables: list[NDArray[np.float32]] = []
        self.pages: tuple[Any, ...] = (nursery.marks, self.episode_rewards)
        for part in contents.parts if contents else ({}, {}):
            slots = batch.layout.slots(*(field for fields in part.values() for field in fields))
            self._tables.append(np.full((batch.count if part else 0, cycles, len(slots)), np.nan, np.float32))
            self.pages += (slots, self._tables[-1])

    def trace(self) -> Trace:
        if not self.contents:
            return {}
        trace = {}
        for part, table in zip(self.contents.parts, self._tables, strict=True):
            start = 0
            for name, fields in part.items():
                size = sum(map(len, fields))
                trace[name] = (
                    table[..., start]
                    if fields and fields[0].kind in ("number", "flag")
                    else table[..., start : start + size]
                )
                start += size
        for name, (target, output) in self.contents.errors.items():
            trace[name] = np.square(trace[target] - trace[output]).sum(axis=-1)
        return {name: trace[name] for name in self.contents.names}

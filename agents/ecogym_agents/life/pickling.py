"""Send an experiment to another process, with the user's code as it is here and now, and prove that it arrived.

Scripts, notebooks and single-file modules travel by value, with the globals that they read. Packages are imported
again, and so lose any change made at run time. The proof is the start of a life, which must be the same there.
"""

import contextlib
import dataclasses
import functools
import hashlib
import io
import itertools
import pickle
import pkgutil
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from gymnasium.envs.registration import EnvSpec

from ecogym.packages import OURS, is_ours
from ecogym.registration import ENTRY_POINT
from ecogym_agents.experiments.conversions import as_number
from ecogym_agents.experiments.experiment import Experiment
from ecogym_agents.experiments.user_code import ResolvedName, explain, find, searching
from ecogym_agents.life.agent import Agent

_PROOF_CYCLES, _PROOF_SECONDS = 200, 0.05
_packing = threading.Lock()


class NotPortable(Exception):
    """The experiment cannot be had in another process as it is in this one."""


class PickledExperiment(NamedTuple):
    code: bytes
    """Classes and functions. They are apart, so that a worker keeps their kernels from one experiment to the next."""
    experiment: bytes
    folder: Path | None
    proof: tuple[str, ...] = ()
    """A digest of each of a life's first cycles."""


def pack(experiment: Experiment, earlier: PickledExperiment | None = None) -> PickledExperiment:
    """If nothing has changed since an `earlier` pickling, that is returned, and so workers need not load it again."""
    try:
        pickler = _Pickler(content := io.BytesIO())
        pickler.dump(Experiment(experiment.name, _with_code(experiment), experiment.folder, experiment.changes))
        with _packing, _users_modules_by_value():
            _CodePickler(code := io.BytesIO()).dump(pickler.code)
    except Exception as error:
        raise NotPortable(f"it cannot be sent to another process ({explain(error)})") from error
    pickled = PickledExperiment(code.getvalue(), content.getvalue(), experiment.folder)
    if earlier and earlier[:3] == pickled[:3] and _repeats(experiment, earlier.proof):
        return earlier
    return pickled._replace(proof=_proof(experiment))


@functools.lru_cache(maxsize=1)
def unpack(pickled: PickledExperiment) -> Experiment:
    try:
        with searching(pickled.folder):
            experiment: Experiment = _Unpickler(pickled).load()
            if tuple(itertools.islice(_cycles(experiment), len(pickled.proof))) == pickled.proof:
                return experiment
    except Exception as error:
        raise NotPortable(f"it does not work in another process ({explain(error)})") from None
    raise NotPortable("its lives differ in another process, as when a package is changed after its import")


def _with_code(experiment: Experiment) -> dict[str, Any]:
    """Its tables, with the code that each name stands for."""

    def resolved(entry: Any) -> Any:
        if isinstance(entry, list | tuple):
            return list(map(resolved, entry))
        if isinstance(entry, dict):
            return entry | {"name": resolved(entry["name"])}
        return (
            ResolvedName.of(entry, find(entry, experiment.folder)) if isinstance(entry, str) and ":" in entry else entry
        )

    tables, plan = experiment.tables, experiment.plan
    env, organism, spec = tables["env"], tables["organism"], dataclasses.replace(plan.env.spec)
    if spec.entry_point == ENTRY_POINT:
        spec.kwargs = spec.kwargs | {"world": type(plan.env.inner_world)}
    elif isinstance(spec.entry_point, str):
        spec.entry_point = pkgutil.resolve_name(spec.entry_point)
    env["id"] = ResolvedName.of(env["id"], spec)
    if "wrappers" in env:
        env["wrappers"] = resolved(env["wrappers"])
    if isinstance(organism["kind"], str) and ":" in organism["kind"]:
        organism["kind"] = ResolvedName.of(organism["kind"], type(plan.organism))
    return tables


class _Pickler(pickle.Pickler):
    """Leaves the code out, and lists it."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.code: list[Any] = []

    def persistent_id(self, thing: Any) -> int | None:
        if not (callable(thing) or isinstance(thing, EnvSpec)):
            return None
        if not any(thing is listed for listed in self.code):
            self.code.append(thing)
        return next(i for i, listed in enumerate(self.code) if thing is listed)


class _CodePickler(cloudpickle.Pickler):
    """Keeps the names of source files, which cloudpickle drops, so that errors in a worker name the user's line."""

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, CodeType):
            return _in_file, (*self.dispatch_table[CodeType](thing), thing.co_filename)
        return super().reducer_override(thing)


def _in_file(make: Any, arguments: tuple[Any, ...], file: str) -> Any:
    return make(*arguments).replace(co_filename=file)


class _Unpickler(pickle.Unpickler):
    def __init__(self, pickled: PickledExperiment) -> None:
        super().__init__(io.BytesIO(pickled.experiment))
        self.code = _load_code(pickled.code)

    def persistent_load(self, index: int) -> Any:
        return self.code[index]


# Only the last can be kept: loading a class again changes the one that was loaded before.
_load_code = functools.lru_cache(maxsize=1)(cloudpickle.loads)


@contextlib.contextmanager
def _users_modules_by_value() -> Iterator[None]:
    taken = OURS | sys.stdlib_module_names | cloudpickle.list_registry_pickle_by_value()
    modules = [
        module
        for name, module in sys.modules.copy().items()
        if "." not in name and name not in taken and _is_loose(module) and module.__name__ == name
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _is_loose(module: Any) -> bool:
    """Whether it is one file of Python that was not installed."""
    file = getattr(module, "__dict__", {}).get("__file__") or ""
    return file.endswith(".py") and not file.endswith("__init__.py") and "-packages" not in file


def _proof(experiment: Experiment) -> tuple[str, ...]:
    """The first cycles, as far as this process repeats them. An experiment that is all ours needs none."""
    plan, cycles = experiment.plan, []
    if plan.env.world and is_ours(type(plan.env.world)) and is_ours(type(plan.organism)):
        return ()
    with contextlib.suppress(Exception):  # a real life will meet the fault, and report it
        for digest in itertools.islice(_cycles(experiment), _PROOF_CYCLES):
            cycles.append((time.monotonic(), digest))
            if cycles[-1][0] > cycles[0][0] + _PROOF_SECONDS:
                break
    proof = tuple(digest for _, digest in cycles)
    return proof if _repeats(experiment, proof) else ()


def _repeats(experiment: Experiment, proof: tuple[str, ...]) -> bool:
    with contextlib.suppress(Exception):
        return tuple(itertools.islice(_cycles(experiment), len(proof))) == proof
    return False


def _cycles(experiment: Experiment) -> Iterator[str]:
    plan = experiment.plan
    agent = Agent(experiment, np.random.default_rng(0).uniform(-1, 1, experiment.genome_size))
    with plan.env.make(disable_env_checker=True) as env:
        for episode in range(plan.life.length):
            observation, info = env.reset(seed=None if episode else 0)
            agent.start_episode()
            terminated = truncated = False
            while not (terminated or truncated):
                action = agent.act(observation, info)
                observation, reward, terminated, truncated, info = env.step(action)
                agent.learn(observation, reward, info)
                numbers = np.hstack(
                    [np.ravel(action), plan.env.flatten.one(observation), as_number(reward, "a reward")]
                )
                yield hashlib.sha256(numbers.tobytes()).hexdigest()[:8]

"""Share lives in other people's envs among processes, once there is enough work to repay starting them."""

import logging
import time
import weakref
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field

from ecogym_agents.experiments.experiment import Experiment
from ecogym_agents.experiments.plan import Plan
from ecogym_agents.life.birth import Newborns
from ecogym_agents.life.pickling import NotPortable, PickledExperiment, pack, unpack
from ecogym_agents.life.runner import GENES_AT_ONCE, Lives, Runner, joined
from ecogym_agents.parallel import processes
from ecogym_agents.parallel.dispatch import Dispatcher

log = logging.getLogger("ecogym")
_LEAST_CALL, _LEAST_PART = 0.02, 0.002
"""The seconds of work below which it is not worth sending a call's lives, or a part of them, to a running worker."""


@dataclass
class _Cost:
    """What an experiment's lives have cost lately, since a job is often many small calls."""

    recent: deque[float] = field(default_factory=lambda: deque(maxlen=3))
    lives: int = 0
    ended: float = 0.0
    pickled: PickledExperiment | None = None
    travels: bool = True

    @property
    def seconds(self) -> float:
        """Of a life. The first may have waited for the compiler, so one alone says nothing."""
        return sorted(self.recent)[(len(self.recent) - 1) // 2] if len(self.recent) > 1 else 0.0

    def add(self, seconds: float, lives: int) -> None:
        now = time.monotonic()
        self.lives = lives + self.lives * (now - seconds - self.ended < processes.IDLE_SECONDS)
        self.ended = now
        self.recent.append(seconds / lives)

    def repays(self, lives: int, workers: int) -> bool:
        if not self.travels or min(lives, workers) < 2 or lives * self.seconds < _LEAST_CALL:
            return False
        return processes.are_running() or processes.worth_starting((self.lives + lives) * self.seconds, workers)


_costs: "weakref.WeakKeyDictionary[Plan, _Cost]" = weakref.WeakKeyDictionary()


def live_on_processes(experiment: Experiment, runner: Runner, workers: int) -> list[Lives]:
    cost, count = _costs.setdefault(runner.plan, _Cost()), len(runner.newborns)
    parts: list[Lives] = []
    while len(parts) < count:
        if cost.repays(count - len(parts), workers):
            try:
                cost.pickled = pack(experiment, cost.pickled)
                return parts + _send(runner, cost, cost.pickled, len(parts), workers)
            except NotPortable as reason:
                log.warning("%s stays on one core: %s.", experiment.name, reason)
                cost.travels = False
        began = time.monotonic()
        parts.append(runner.live_part(slice(len(parts), len(parts) + 1)))
        cost.add(time.monotonic() - began, 1)
    return parts


def _send(runner: Runner, cost: _Cost, pickled: PickledExperiment, start: int, workers: int) -> list[Lives]:
    """The lives from `start` on. The parts shrink toward the end, so that the workers finish together."""
    count, done = len(runner.newborns), {}
    least, most = max(1, int(_LEAST_PART / cost.seconds)), max(1, GENES_AT_ONCE // runner.bodies.layout.size)
    with processes.borrowed_pool(min(workers, count), workers) as pool:
        calls: Dispatcher[slice] = Dispatcher(pool)
        while start < count or calls:
            while start < count and len(calls) < 2 * pool.size:
                size = min(max((count - start) // (2 * pool.size), least), most, count - start)
                part, start = slice(start, start + size), start + size
                calls.submit(part, _live_there, pickled, runner.newborns[part], runner.trace)
            for part, outcome in calls.collect():
                if isinstance(outcome, Exception):
                    raise outcome
                lives, seconds = outcome
                if lives is None:  # Meet the fault here, where the user can catch it and see its traceback.
                    for life in range(part.start, part.stop):
                        runner.live_part(slice(life, life + 1))
                    raise NotPortable("a life that works here failed in another process")
                done[part.start] = lives
                cost.add(seconds, part.stop - part.start)
    return [done[first] for first in sorted(done)]


def _live_there(
    pickled: PickledExperiment, newborns: Newborns, trace: bool | Collection[str] | None
) -> tuple[Lives | None, float]:
    plan, began = unpack(pickled).plan, time.monotonic()
    try:
        return joined(Runner(plan, newborns, trace).live_all(1)), time.monotonic() - began
    except Exception:
        return None, 0.0

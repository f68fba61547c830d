"""The fused life: world and organism together, in compiled code from birth to death."""

import threading
from typing import Any

from numba import types

from ecogym.lanes.batch import Batch
from ecogym.lanes.kernels import array, kernel, open_block
from ecogym.lanes.operations import accumulate
from ecogym_agents.life.diary import PAGES, Diary, note_outcome, note_response

# Python sees Ctrl-C only between calls. This many values of state, each taken through one cycle, last about 0.05 s.
_WORK_PER_CALL = 500_000_000


@kernel(types.intp, types.intp, array("float64", 2), PAGES, nogil=True)
def _live(state: Any, constants: Any, start: int, stop: int, fitness: Any, pages: Any) -> None:
    noting = len(pages[1]) > 0
    for block in range(len(state) - 1):
        body = open_block(state, constants, block)
        world, left = body.world, -start % body.steps
        for _ in range(start, stop):
            if left == 0:
                world.reset()
                world.sense()
                body.start_episode()
                left = body.steps
            left -= 1
            body.respond()
            if noting:
                note_response(state, block, pages)
            body.reward = world.act(body.motor.action)
            world.sense()
            body.learn()
            accumulate(fitness, block, body.score())
            if noting:
                note_outcome(state, block, pages)


def live_fused(batch: Batch, diary: Diary, cycles: int, stop: threading.Event) -> None:
    stride = max(1, _WORK_PER_CALL // batch.state.size)
    for start in range(0, cycles, stride):
        if not stop.is_set():
            batch.run(_live, start, min(start + stride, cycles), diary.totals, diary.pages)

import os

import pytest
from hypothesis import HealthCheck, settings

os.environ["SDL_VIDEODRIVER"] = "dummy"  # the tests of real windows start their own display
os.environ["OMP_NUM_THREADS"] = "1"  # the tests already use every core

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=25, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def performed(monkeypatch):
    """The experiments that batches go on to evolve from their first generation."""
    from ecogym_agents.batches.batch import RunBatch

    experiments, take_in = [], RunBatch._take_in

    def watching(batch, task, outcome):
        if task.segment.checkpoint is None:
            experiments.append(task.job.experiment)
        return take_in(batch, task, outcome)

    monkeypatch.setattr(RunBatch, "_take_in", watching)
    return experiments


@pytest.fixture
def eager(monkeypatch):
    """Even the smallest job goes to processes."""
    from ecogym_agents.life import multiprocess
    from ecogym_agents.parallel import processes

    monkeypatch.setattr(processes, "START_SECONDS", 0)
    monkeypatch.setattr(multiprocess, "_LEAST_CALL", 1e-9)
    yield
    processes.stop()

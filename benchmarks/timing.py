"""Time things side by side, and print tables."""

import itertools
import os
import subprocess
import sys
import tempfile
import time

import numpy as np

from ecogym_agents import Experiment, evaluate

PEERED = ("forage-autonomous", "grid-autoteaching", "stone-predictive")
ENV_IDS = ("EcoForage-v0", "EcoGrid-v0", "EcoStone-v0")
_scratch = tempfile.TemporaryDirectory()
_folders = itertools.count()


def new_folder():
    return f"{_scratch.name}/{next(_folders)}"


def pin_to_one_core():
    """Before JAX is imported, or it starts a thread for each core. Where pinning is not possible, JAX uses them all."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def seconds(*calls, rounds=7, warm_up=True):
    """The best time of each call. They take turns, so that a slow spell of the machine falls on them all."""
    times = np.empty((rounds + warm_up, len(calls)))
    for turn, i in np.ndindex(times.shape):
        began = time.perf_counter()
        calls[i]()
        times[turn, i] = time.perf_counter() - began
    return times[int(warm_up) :].min(axis=0)


def evaluating(experiment, count, workers=1, **options):
    experiment = Experiment.load(experiment)
    genomes = np.random.default_rng(0).uniform(-1, 1, (count, experiment.genome_size)).astype(np.float32)
    return lambda: evaluate(experiment, genomes, np.arange(count), workers, **options)


def python(*arguments, **env):
    return subprocess.run(
        [sys.executable, *map(str, arguments)], check=True, capture_output=True, text=True, env=os.environ | env
    ).stdout


def command(*arguments, **env):
    return python("-m", "ecogym_agents", *arguments, **env)


def seconds_and_megabytes(*arguments):
    """Of one `ecogym` command; the memory is that of its largest process. Unix only.

    A process inherits its parent's peak, so a small one starts the command.
    """
    script = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
    script += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    began = time.perf_counter()
    peak = int(python("-c", script, sys.executable, "-m", "ecogym_agents", *arguments))
    return time.perf_counter() - began, peak / (2**20 if sys.platform == "darwin" else 2**10)


def table(*columns):
    print()
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)

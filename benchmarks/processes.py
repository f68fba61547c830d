"""What goes to worker processes: lives in other envs, sweeps and the replication."""

import resource
import time

import gymnasium as gym
import numpy as np

from benchmarks.timing import evaluating, new_folder, row, seconds, table
from ecogym_agents import Experiment, evolve, replicate, sweep
from ecogym_agents.parallel import processes
from ecogym_agents.parallel.cores import worker_count


def on_processes():
    """All cores against one, once the processes have started."""
    cores = worker_count(None)
    wrapped = Experiment.load("forage-autonomous", {"env.wrappers": [gym.Wrapper], "life.episodes": 20})
    balancing = Experiment.load("CartPole-v1", {"evolution.generations": 10})
    jobs = {
        "`evaluate`, 100 lives in Acrobot-v1": lambda workers: evaluating("Acrobot-v1", 100, workers),
        "`evaluate`, 400 lives in a wrapped EcoForage-v0": lambda workers: evaluating(wrapped, 400, workers),
        "`evolve`, 10 generations in CartPole-v1": lambda workers: lambda: evolve(balancing, workers=workers),
    }
    table("Job", f"{cores} cores against 1")
    for label, job in jobs.items():
        one, many = seconds(job(1), job(cores), rounds=2)
        row(label, f"{one / many:.2f}×")
    processes.stop()
    stones = Experiment.load("stone-reactive", {"evolution.generations": 500})
    one, many = (_seconds_a_run(stones, workers) for workers in (1, cores))
    row("`sweep` of stone-reactive, whose generations are the shortest", f"{one / many:.2f}×")


def _seconds_a_run(experiment, workers):
    """The slope of time against runs done, from when the first few have finished."""
    times = []
    sweep(
        experiment,
        {"env.levels": [10]},
        seeds=max(20, 12 * workers),
        out=new_folder(),
        workers=workers,
        progress=lambda *_: times.append(time.perf_counter()),
    )
    steady = times[2 * workers : -2 * workers]
    return np.polyfit(range(len(steady)), steady, 1)[0]


def replication(out=None, **options):
    """A full replication: the share of its work that this process does alone, and what Amdahl's law makes of it."""
    began = time.perf_counter()
    replicate(out=out or new_folder(), **options)
    taken = time.perf_counter() - began
    serial, workers = (sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    serial += processes.START_SECONDS  # they all start at once, but nothing runs meanwhile
    share = serial / (serial + workers)
    table("Time", "Work", "Serial", "Estimate: 16 cores", "64 cores")
    estimates = (f"{1 / (share + (1 - share) / cores):.0f}×" for cores in (16, 64))
    row(f"{taken / 60:.1f} min", f"{serial + workers:,.0f} core-seconds", f"{serial:.1f} s, {share:.2%}", *estimates)

"""Lives, generations and batches, against JAX and against a plain script."""

import functools

import numpy as np

from benchmarks.timing import PEERED, command, evaluating, new_folder, pin_to_one_core, python, row, seconds, table
from ecogym_agents import Experiment, evaluate, evolve
from ecogym_agents.parallel.cores import worker_count

GENERATIONS = 200


def against_jax(whole_commands=True):
    """Per core, against tuned JAX."""
    pin_to_one_core()
    from benchmarks import jax_peer

    table(
        "Experiment",
        "JAX, ns a cycle",
        "Ours",
        "`evaluate`, 1,000 lives",
        "A generation of 100",
        *["The whole command"] * whole_commands,
    )
    for name in PEERED:
        experiment, brief = Experiment.load(name), Experiment.load(name, {"evolution.generations": GENERATIONS})
        calls = [
            jax_peer.lives(name, 1000),
            evaluating(name, 1000),
            jax_peer.lives(name, 100),
            lambda brief=brief: evolve(brief, new_folder(), workers=1),
        ]
        theirs, ours, their_100, our_run = seconds(*calls)
        cycles = 1000 * experiment.plan.task.cycles
        cells = [
            f"{theirs / cycles * 1e9:.0f}",
            f"{ours / cycles * 1e9:.1f}",
            f"{theirs / ours:.1f}×",
            f"{their_100 * GENERATIONS / our_run:.1f}×",
        ]
        if whole_commands:
            (whole,) = seconds(
                lambda name=name: command("evolve", name, "--workers", 1, "--out", new_folder()), rounds=2
            )
            cells.append(f"{their_100 * experiment.evolution.generations / whole:.1f}× ({whole:.1f} s)")
        row(name, *cells)


def networks():
    """Per core, general organisms on the grid, against the better of two ways in JAX."""
    pin_to_one_core()
    from benchmarks import jax_peer

    table("Organism", "JAX does", "JAX, ns a cycle", "Ours", "Ratio")
    cases = [("feedforward", [side, side], episodes) for side, episodes in ((32, 20), (64, 10), (256, 2))]
    for kind, hidden, episodes in [*cases, ("recurrent", [16], 20), ("plastic", [16], 20)]:
        settings = {"organism.kind": kind, "organism.hidden": hidden, "life.episodes": episodes}
        experiment, count = Experiment.load("EcoGrid-v0", settings), 128
        cycles, alone = experiment.plan.task.cycles, kind == "feedforward"
        if alone:
            peers = jax_peer.networks_alone(hidden, count, cycles)
        else:
            peers = jax_peer.lives_with_memory(kind, experiment.genome_size, count, episodes)
        ours, *theirs = seconds(evaluating(experiment, count), *peers, rounds=4) / (count * cycles) * 1e9
        work = "the network alone" if alone else "the same lives"
        row(f"`{kind}`, {hidden}", work, f"{min(theirs):,.0f}", f"{ours:,.0f}", f"{min(theirs) / ours:.1f}×")


def against_gymnax():
    """Per core, 1,024 lives of the cart-pole example, against gymnax's CartPole on the same genomes."""
    pin_to_one_core()
    from benchmarks import gymnax_peer
    from examples.pole_balancing import SETTINGS

    table("Genomes", "Steps in a life: gymnax", "Ours", "gymnax, ns a step", "Ours", "Ratio")
    for generations in (1, 5, 50):
        experiment = Experiment.load(
            "PoleBalancing-v0", SETTINGS | {"evolution.population": 1024, "evolution.parents": 102}
        )
        genomes = evolve(experiment.replace({"evolution.generations": generations})).population
        calls = (
            gymnax_peer.lives(genomes, experiment.life.episodes),
            functools.partial(evaluate, experiment, genomes, np.arange(1024), 1),
        )
        steps, times = [float(call().mean()) for call in calls], seconds(*calls)
        each = [f"{taken / count / 1024 * 1e9:.1f}" for taken, count in zip(times, steps, strict=True)]
        row(
            f"Generation {generations - 1}", *(f"{count:,.0f}" for count in steps), *each, f"{times[0] / times[1]:.1f}×"
        )


def without_avx512():
    """The same, with AVX-512 off for both."""
    avx2 = {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "+sse2,+sse4.1,+avx,+avx2,+fma,+bmi2",
        "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    }
    print(
        python("-c", "from benchmarks import envs, evolution; evolution.against_jax(False); envs.steps()", **avx2),
        end="",
    )


def against_a_plain_script():
    """A generation of forage-autonomous on one core, against Gymnasium, NumPy and DEAP."""
    from benchmarks import plain_peer

    brief = Experiment.load("forage-autonomous", {"evolution.generations": GENERATIONS})
    theirs, ours = seconds(lambda: plain_peer.generation(100), lambda: evolve(brief, new_folder(), workers=1), rounds=1)
    table("Plain script", "Ours", "Ratio")
    row(f"{theirs:.1f} s", f"{ours / GENERATIONS * 1e3:.1f} ms", f"{theirs * GENERATIONS / ours:,.0f}×")


def all_cores():
    """Threads against one core, and a 10-seed sweep against the peer's lives alone on the same cores."""
    cores = worker_count(None)
    table("Experiment", f"`evaluate`, {cores} cores against 1", "`evolve`", "10 seeds", "Against JAX")
    for name in PEERED:
        brief = Experiment.load(name, {"evolution.generations": GENERATIONS})
        runs = [lambda workers=workers, brief=brief: evolve(brief, workers=workers) for workers in (1, cores)]
        one, many, one_run, many_run = seconds(evaluating(name, 1000), evaluating(name, 1000, cores), *runs)
        # The peer is credited with a pinned process on each core, and with perfect scaling.
        script = "from benchmarks.timing import *; pin_to_one_core(); from benchmarks.jax_peer import lives; "
        script += f"print(*seconds(lives({name!r}, 100)))"
        theirs = float(python("-c", script)) * 10 * Experiment.load(name).evolution.generations / cores
        sweep = ["sweep", name, "--vary", "evolution.population=100", "--seeds", 10, "--out", new_folder()]
        (ours,) = seconds(lambda sweep=sweep: command(*sweep), rounds=1, warm_up=False)
        row(name, f"{one / many:.2f}×", f"{one_run / many_run:.2f}×", f"{ours:.1f} s", f"{theirs / ours:.1f}×")

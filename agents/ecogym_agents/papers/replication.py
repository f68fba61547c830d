"""Run the studies, and write what they found."""

import functools
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ecogym.errors import InputError, RunsFailed, suggest
from ecogym_agents.batches.batch import Job, Progress, check_size, open_batch
from ecogym_agents.experiments.experiment import Experiment
from ecogym_agents.files import csv_bytes, write_atomically
from ecogym_agents.papers import forage, grid, stone
from ecogym_agents.papers.evidence import FEWEST_SEEDS
from ecogym_agents.papers.report import Findings, write_report
from ecogym_agents.papers.study import PAPERS_SEEDS, Condition, Measurements, Results, measure_fitness
from ecogym_agents.runs.run import Run

STUDIES = {"forage": forage.STUDY, "stone": stone.STUDY, "grid": grid.STUDY}


@dataclass(frozen=True)
class Replication:
    folder: Path
    claims: list[dict[str, Any]]
    """The content of claims.json."""

    @property
    def report(self) -> Path:
        return self.folder / "report.html"


def replicate(
    studies: str | Iterable[str] = (),
    *,
    quick: bool = False,
    seeds: int | None = None,
    controls: bool = True,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> Replication:
    """Rerun the papers' simulations ("forage", "stone", "grid"; all by default), and judge their claims.

    `quick` runs few generations and seeds. `controls=False` leaves out the controls that need evolutions of their own.
    If any run fails, it writes the rest and raises `RunsFailed`.
    """
    names = _chosen([studies] if isinstance(studies, str) else list(studies))
    seeds = (FEWEST_SEEDS if quick else PAPERS_SEEDS) if seeds is None else seeds
    conditions = {
        (name, label): condition
        for name in names
        for label, condition in STUDIES[name].conditions.items()
        if controls or not condition.control
    }
    total = check_size(seeds, len(conditions))

    def experiment(name: str, condition: Condition, seed: int) -> Experiment:
        length = {"evolution.generations": STUDIES[name].quick_generations} if quick else {}
        return Experiment.load(condition.base, {**condition.overrides, **length, "evolution.seed": seed})

    # A study's conditions all run for the same number of generations.
    firsts = {name: next(iter(STUDIES[name].conditions.values())) for name in names}
    results = {name: Results(experiment(name, first, 0).evolution.generations) for name, first in firsts.items()}
    jobs = (
        Job((*key, seed), experiment(key[0], condition, seed), functools.partial(_measure, *key))
        for key, condition in conditions.items()
        for seed in range(seeds)
    )
    out = Path("runs", "replication" + "-quick" * quick) if out is None else out
    with open_batch(out, total, workers, cluster, progress) as batch:
        folders = []
        for (name, label, seed), folder, measured in batch.results(jobs):
            results[name].by_condition[label][seed] = measured
            folders.append((name, label, seed, folder))
        write_atomically(batch.folder / "runs.csv", csv_bytes(("study", "condition", "seed", "run"), sorted(folders)))
        write_atomically(
            batch.folder / "measurements.csv",
            csv_bytes(("study", "condition", "seed", "measure", "x", "value"), _tidy(results)),
        )
        findings = [Findings(name, STUDIES[name], results[name], STUDIES[name].claims(results[name])) for name in names]
        command = [
            "ecogym replicate",
            *(names if len(names) < len(STUDIES) else []),
            *["--quick"] * quick,
            *["--no-controls"] * (not controls),
            f"--seeds {seeds}",
        ]
        claims = write_report(batch.folder, findings, " ".join(command), seeds, batch.failures)
    replication = Replication(batch.folder, claims)
    if batch.failures:
        raise RunsFailed(batch.failures, replication)
    return replication


def _measure(study: str, condition: str, run: Run) -> Measurements:
    return measure_fitness(run) | STUDIES[study].conditions[condition].measure(run)


def _chosen(names: list[str]) -> list[str]:
    for name in names:
        if name not in STUDIES:
            raise InputError(f"unknown study {name!r}; {suggest(name, STUDIES)}")
    return [name for name in STUDIES if name in names or not names]


def _tidy(studies: dict[str, Results]) -> Iterator[tuple[Any, ...]]:
    for name, results in studies.items():
        for label, by_seed in sorted(results.by_condition.items()):
            for seed, measured in sorted(by_seed.items()):
                for measure, value in measured.items():
                    points: Any = zip(*value, strict=True) if isinstance(value, tuple) else [(None, value)]  # type: ignore[arg-type]
                    yield from (
                        (name, label, seed, measure, None if x is None else f"{x:g}", float(y)) for x, y in points
                    )

"""`python -m benchmarks.tracker` prints the tracker's table in docs/forage.md. It takes about five minutes."""

import numpy as np

from benchmarks.timing import row, table
from ecogym_agents import Experiment, evaluate, load, sweep

BOTH = ["predictor", "memory"]
CUTS = {
    "Intact": ([], []),
    "Predictor cut afterwards": ([], ["predictor"]),
    "Memory cut afterwards": ([], ["memory"]),
    "Evolved with both cut": (BOTH, BOTH),
}

if __name__ == "__main__":
    swept = sweep(Experiment.load("forage-tracker", {"evolution.seed": 10}), {"ablation.cut": [[], BOTH]}, seeds=10)
    runs = [load(swept.folder / name) for name in swept.table["run"]]
    table("Champions of seeds 10 to 19", "Median", "Each, over 1,000 fresh lives")
    for label, (during, after) in CUTS.items():
        chosen = [run for run in runs if list(run.experiment.ablation.cut) == during]
        scores = [evaluate(run.variant({"ablation.cut": after}), run.champion, range(1000)).mean() for run in chosen]
        row(label, f"{np.median(scores):.1f}", ", ".join(f"{score:.0f}" for score in scores))

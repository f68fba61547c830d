"""`python -m benchmarks.tracker` prints the tracker's table in docs/forage.md. It takes about three minutes."""

import numpy as np

from benchmarks.timing import row, table
from ecogym_agents import evaluate, load, sweep

CUTS = {"intact": [], "predictor cut": ["predictor"], "memory cut": ["memory"], "both cut": ["predictor", "memory"]}

if __name__ == "__main__":
    swept = sweep("forage-tracker", {"env.blind_probability": [0.6]}, seeds=10)
    runs = [load(swept.folder / name) for name in swept.table["run"]]
    table("Champions of seeds 0 to 9", "Median", "Each, over 1,000 fresh lives")
    for label, cut in CUTS.items():
        scores = [evaluate(run.variant({"ablation.cut": cut}), run.champion, range(1000)).mean() for run in runs]
        row(label, f"{np.median(scores):.1f}", ", ".join(f"{score:.0f}" for score in scores))

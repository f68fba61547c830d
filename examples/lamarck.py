"""Darwinian against Lamarckian inheritance, with a motor network that is inherited and also learns.

The Baldwin effect would show as Darwinian learners whose inborn skill, with learning off, ends above that of
organisms that evolved with no learning at all.
"""

import numpy as np

from ecogym_agents import Experiment, evaluate, evolve

REGIMES = {"no learning": {"ablation.learning": False}, "Darwinian": {}, "Lamarckian": {"evolution.lamarckian": True}}


def main(generations=100, seeds=10):
    base = Experiment.load("grid-autoteaching", {"organism.inherit": "motor", "evolution.generations": generations})
    unschooled, found = base.replace({"ablation.learning": False}), {}
    for name, changes in REGIMES.items():
        runs = [evolve(base.replace(changes | {"evolution.seed": seed})) for seed in range(seeds)]
        lived = np.median([run.history["mean"][-1] for run in runs])
        inborn = np.median([evaluate(unschooled, run.population, range(100)).mean() for run in runs])
        found[name] = {"lived": lived, "inborn": inborn}
        print(f"{name}: eats {lived:.0f} as it lives, and {inborn:.0f} with learning off (medians of {seeds} seeds)")
    baldwin = found["Darwinian"]["inborn"] > found["no learning"]["inborn"]
    print(
        "Learning sped the evolution of inborn skill."
        if baldwin
        else "No Baldwin effect: learning did not help inborn skill."
    )
    return found


if __name__ == "__main__":
    main()

"""Is a predictor that is learned during life more flexible than one that evolved?

Caligiore, Tria and Parisi say so in passing. Here a thrower's model of its arm is one or the other. Both evolve with
a strength of 1, and are then given arms that their ancestors never had.
"""

import numpy as np

from ecogym_agents import Experiment, evaluate, evolve

PREDICTORS = {"learned": {}, "evolved": {"organism.inherit": ["arm"], "ablation.learning": False}}
STRENGTHS = (0.5, 1.0, 2.0)


def main(generations=300, seeds=5):
    """For each kind of predictor, the champions' median reward at each strength."""
    found = {}
    for name, changes in PREDICTORS.items():
        scores = []
        for seed in range(seeds):
            settings = {"env.strength_range": [1, 1], "evolution.generations": generations, "evolution.seed": seed}
            run = evolve(Experiment.load("stone-unknown-arm", settings | changes))
            tests = (run.variant({"env.strength_range": [strength, strength]}) for strength in STRENGTHS)
            scores.append([evaluate(test, run.champion, range(200)).mean() for test in tests])
        found[name] = dict(zip(STRENGTHS, np.median(scores, axis=0), strict=True))
        print(f"{name}:", ", ".join(f"{score:.0f} at strength {strength}" for strength, score in found[name].items()))
    return found


if __name__ == "__main__":
    main()

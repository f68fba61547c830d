"""Does a learner still beat its evolved teacher where it does not choose its own inputs?

Nolfi and Parisi close with that question. In stone throwing, each situation is drawn whatever the last throw was.
"""

from ecogym_agents import Experiment, evaluate, evolve, live


def main(generations=600, seeds=6):
    """For each seed: the champion's reward as a learner and driven by its teacher, and how often it throws."""
    found = []
    for seed in range(seeds):
        settings = {"env.id": "EcoStone-v0", "evolution.generations": generations}
        experiment = Experiment.load("grid-autoteaching", settings | {"evolution.seed": seed})
        champion, fresh = evolve(experiment).champion, range(200)
        learner = live(experiment, champion, fresh, trace="next_info.thrown")
        teacher = evaluate(experiment.replace({"ablation.drive": "teacher"}), champion, fresh)
        found.append((learner.fitness.mean(), teacher.mean(), learner.trace["next_info.thrown"].mean()))
        print("seed {}: learner {:.0f}, teacher {:.0f}; it throws in {:.0%} of trials".format(seed, *found[-1]))
    return found


if __name__ == "__main__":
    main()

"""Evolve throwers with an infancy, and use traces to see what their predictions are for."""

from ecogym_agents import Experiment, evolve, live


def main(generations=1000):
    experiment = Experiment.load("stone-infancy", {"evolution.generations": generations})
    champion, found = evolve(experiment).champion, {}
    for name, changes in {"intact": {}, "link cut": {"ablation.cut": "implementation"}}.items():
        lives = live(experiment.replace(changes), champion, range(100), trace=["episode", "next_info.thrown"])
        adult = lives.trace["episode"] >= experiment.life.infancy
        found[name] = {"fitness": lives.fitness.mean(), "refused": 1 - lives.trace["next_info.thrown"][adult].mean()}
        print(f"{name}: fitness {found[name]['fitness']:.0f}, refusing {found[name]['refused']:.0%} of throws")
    return found


if __name__ == "__main__":
    main()

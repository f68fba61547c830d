"""Evolve a teacher, and then compare its pupil with the teacher itself and with no learning."""

from ecogym_agents import Experiment, evaluate, evolve, live


def main(generations=200):
    experiment = Experiment.load("grid-autoteaching", {"evolution.generations": generations})
    teacher, seeds = evolve(experiment).champion, range(200)
    lives = live(experiment, teacher, seeds)
    eaten = {
        "pupil, in its first 10 episodes": lives.episode_rewards[:, :10].mean(),
        "pupil, in its last 10 episodes": lives.episode_rewards[:, -10:].mean(),
        "the teacher driving": evaluate(experiment.replace({"ablation.drive": "teacher"}), teacher, seeds).mean() / 100,
        "learning off": evaluate(experiment.replace({"ablation.learning": False}), teacher, seeds).mean() / 100,
    }
    for name, food in eaten.items():
        print(f"{name}: {food:.1f} food an episode")
    return eaten


if __name__ == "__main__":
    main()

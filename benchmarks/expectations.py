"""`python -m benchmarks.expectations FOLDER` compares full-scale results with an independent implementation's.

FOLDER is that of `ecogym replicate --readings`.
z is the difference in standard errors; where the reference gave no standard
deviation, ours stands in for it.
"""

import csv
import math
import sys
from collections import defaultdict
from pathlib import Path

import gymnasium as gym
import numpy as np

import ecogym
from benchmarks.timing import row, table
from ecogym_agents import Experiment, sweep

# (mean, standard deviation), over 10 seeds for foraging and the grid, and over 20 for stones.
FORAGE = {
    "sighted": (108.2, 1.4),
    "blind": (62.6, 1.6),
    "assisted": (101.2, 2.9),
    "judging": (69.8, 6.7),
    "autonomous": (76.1, 10.3),
    "mental": (21.7, 1.1),
    "sighted, step 3": (614, 11),
    "blind, step 3": (327, 8),
    "assisted, step 3": (512, 9),
    "judging, step 3": (328, 18),
    "autonomous, step 3": (345, 31),
    "mental, step 3": (65, 3),
    "assisted, constant prediction": (95.9, None),
    "judging, constant prediction": (69.2, None),
    "autonomous, constant prediction": (82.1, None),
    "autonomous, no learning": (69.9, 7.8),
}
FORAGE_AT_STEP_3 = [
    ("forage-assisted", {"ablation.hold.predictor": 0.5}, 506, None),
    ("forage-autonomous", {"ablation.learning": False}, 317, 36),
]
GRID_GENERATIONS = (0, 50, 75, 100, 125, 199)
GRID_CURVES = {
    "training": (63, 215, 354, 394, 403, 416),
    "learner": (27, 150, 267, 310, 326, 328),
    "teacher": (32, 420, 455, 266, 141, 97),
}
GRID = {
    ("autoteaching", "learner_late"): (323, 86),
    ("autoteaching", "teacher_late"): (147, 64),
    ("autoteaching", "guide_late"): (583, 168),
    ("autoteaching", "pupil_a_late"): (405, 114),
    ("autoteaching", "pupil_b_late"): (184, 43),
    ("aging", "old_late"): (220, 91),
    ("aging", "young_late"): (155, 87),
}
STONE = {
    ("reactive", "final"): (720, 75),
    ("predictive", "final"): (882, 171),
    ("infancy", "final"): (1066, 57),
    ("predictive", "link_cut"): (677, None),
    ("infancy", "link_cut"): (664, None),
}
# By (reading, condition, measure, x): a mean, and its number of seeds. x = 989.5 is generations 980 to 999.
READINGS = {
    ("wide-noise", "judging", "right_when_blind", ""): (0.61, 10),
    ("wide-noise", "judging", "right_when_sighted", ""): (0.93, 10),
    ("wide-noise", "judging", "final", ""): (74, 10),
    ("wide-noise", "blind", "final", ""): (40, 5),
    ("wide-noise", "autonomous", "shift", ""): (0.07, 10),
    ("staged", "autonomous", "shift", ""): (0.55, 10),
    ("staged", "autonomous", "final", ""): (84, 10),
    ("clean-lessons", "assisted", "first_episode_error", ""): (0.023, 10),
    ("clean-lessons", "assisted", "fifth_episode_error", ""): (0.0038, 10),
    ("untaught-mental", "mental", "final", ""): (14.7, 10),
    ("step-5", "assisted", "final", ""): (550, 10),
    ("step-5", "sighted", "final", ""): (700, 5),
    ("step-5", "blind", "final", ""): (405, 5),
    ("walls", "autoteaching", "learner", "199"): (303, 10),
    ("walls", "autoteaching", "teacher", "199"): (82, 10),
    ("walls", "autoteaching", "guide", "199"): (524, 10),
    ("walls", "autoteaching", "pupil_a", "199"): (339, 10),
    ("walls", "autoteaching", "pupil_b", "199"): (126, 10),
    ("no-practice", "predictive", "mean", "989.5"): (83, 6),
    ("no-practice", "infancy", "mean", "989.5"): (55, 6),
    ("no-practice", "reactive", "mean", "989.5"): (675, 6),
    ("evolved-practice", "reactive", "mean", "1989.5"): (678, 6),
    ("evolved-practice", "predictive", "mean", "1989.5"): (756, 6),
    ("evolved-practice", "infancy", "mean", "1989.5"): (1072, 6),
    ("evolved-practice", "predictive", "practice", ""): (230, 6),
    ("evolved-practice", "infancy", "practice", ""): (1270, 6),
}
STONE_AT_100 = {"reactive": (494, 293), "predictive": (761, 251), "infancy": (995, 50)}


def compare(label, ours, mean, deviation, seeds=10):
    spread = np.std(ours, ddof=1)
    error = math.sqrt((deviation or spread) ** 2 / seeds + spread**2 / len(ours))
    reference = f"{mean:g}" + (f" ± {deviation:g}" if deviation else "")
    row(label, reference, f"{np.mean(ours):.4g} ± {spread:.3g}", f"{(np.mean(ours) - mean) / error:+.1f}")


def evolved(folder):
    measured = defaultdict(list)
    for line in csv.DictReader((folder / "measurements.csv").read_text().splitlines()):
        reading = () if line["reading"] == "default" else (line["reading"],)
        measured[*reading, line["condition"], line["measure"], line["x"]].append(float(line["value"]))

    def finals(name, overrides):
        experiment, seeds = Experiment.load(name, overrides), len(measured["blind", "final", ""])
        return sweep(experiment, {"evolution.population": [100]}, seeds=seeds, out=folder).table["final_mean"]

    table("Evolved", "Reference", "Ours", "z")
    for condition, reference in FORAGE.items():
        compare(condition, measured[condition, "final", ""], *reference)
    for name, ablation, *reference in FORAGE_AT_STEP_3:
        compare(f"{name}, step 3, {ablation}", finals(name, ablation | {"env.step_length": 3}), *reference)
    for episode, error in enumerate((0.018, 0.009, 0.006, 0.006, 0.005), start=1):
        compare(f"prediction error, episode {episode}", measured["assisted", "error", str(episode)], error, None)
    compare("error of always predicting 0.5", measured["assisted", "constant_error", "5"], 0.007, None)
    compare("the judge's accuracy", measured["judging", "right", ""], 0.72, None)
    for name, curve in GRID_CURVES.items():
        for generation, mean in zip(GRID_GENERATIONS, curve, strict=True):
            compare(
                f"grid {name}, generation {generation}", measured["autoteaching", name, str(generation)], mean, None
            )
    for key, reference in GRID.items():
        compare(" ".join(key), measured[*key, ""], *reference)
    for key, reference in STONE.items():
        compare(" ".join(key), measured[*key, ""], *reference, seeds=20)
    for name, reference in STONE_AT_100.items():
        compare(f"{name}, generations 90 to 99", finals(f"stone-{name}", {"evolution.generations": 100}), *reference)
    for reading in ("wide-noise", "staged"):
        shares = (measured[reading, "autonomous", f"share_when_{kind}", ""] for kind in ("blind", "sighted"))
        measured[reading, "autonomous", "shift", ""] = list(np.subtract(*shares))
    for key, (mean, seeds) in READINGS.items():
        if measured[key]:
            compare(" ".join(key), measured[key], mean, None, seeds)


def fixed():
    def straight(seen):
        return (seen - 0.5) / 0.3

    def never_refusing(seen, expert=ecogym.expert(gym.make("EcoStone-v0"))):  # noqa: B008
        return np.where(expert(seen) < -0.9, 1, expert(seen))

    cases = [
        ("EcoForage-v0", "random", {}, 9.7),
        ("EcoForage-v0", straight, {"blind_probability": 0}, 110.5),
        ("EcoForage-v0", straight, {"blind_probability": 0, "step_length": 3}, 668),
        ("EcoForage-v0", straight, {}, 55),
        ("EcoForage-v0", "expert", {}, 99.9),
        ("EcoForage-v0", "expert", {"blind_probability": 0.6}, 73.5),
        ("EcoGrid-v0", "random", {"episodes": 100}, 27.4),
        ("EcoGrid-v0", "expert", {"episodes": 100}, 1000),
        ("EcoStone-v0", "expert", {}, 1344),
        ("EcoStone-v0", never_refusing, {}, 840),
        ("EcoStone-v0", "random", {}, -440),
    ]
    table("Fixed policy, 4,000 lives", "Reference", "Ours ± s.e.")
    for env_id, policy, settings, reference in cases:
        scores = ecogym.score(env_id, policy, lives=4000, **settings)
        row(
            f"{env_id}, {getattr(policy, '__name__', policy)}, {settings}",
            reference,
            f"{scores.mean():.1f} ± {scores.std() / 4000**0.5:.1f}",
        )


if __name__ == "__main__":
    evolved(Path(sys.argv[1]))
    fixed()

"""Each claim compares what it says it does, on planted measurements."""

import collections

import numpy as np
import pytest

from ecogym_agents import Experiment
from ecogym_agents.papers.design import STUDIES
from ecogym_agents.papers.study import Results

NOISE = 1 + np.array([-9, -7, -5, -3, -1, 1, 3, 5, 7, 9]) / 10_000
FORAGE = {
    "sighted": {"final": 900},
    "blind": {"final": 300},
    "assisted": {"final": 600, "fifth_episode_error": 0.004, "fifth_episode_share": 0.8},
    "judging": {"final": 400, "right": 0.72, "right_when_blind": 0.2, "right_when_sighted": 0.9},
    "autonomous": {"final": 250, "share_when_blind": 0.7, "share_when_sighted": 0.3},
    "mental": {"final": 150, "early_error": 0.01, "late_error": 0.03},
}
STONE = {
    "reactive": {"final": 700, "hits": 2000},
    "predictive": {"final": 900, "hits": 1900},
    "infancy": {"final": 1000, "hits": 1950},
}
GRID = {
    "autoteaching": {
        "learner_first": 30,
        "learner_late": 330,
        "teacher_late": 150,
        "overtaking": 120,
        "guide_late": 580,
        "pupil_a_late": 400,
        "pupil_b_late": 190,
    },
    "aging": {"young_late": 150, "old_late": 220, "young_experiences_late": 90, "old_experiences_late": 50},
}
EXPECTED = {
    "forage": [
        ("sighted foragers eat more", [600], "holds"),
        ("about as well as a sighted", [2 / 3], "contradicted"),
        ("almost zero", [0.004], "holds, but"),
        ("lies between", [100, 500], "holds"),
        ("judge is right", [0.72], "holds, but"),
        ("fully autonomous", [-50], "contradicted"),
        ("gates pass", [0.4], "holds"),
        ("third of the assisted", [0.25], "holds"),
        ("third of the blind", [0.5], "contradicted"),
        ("accumulate", [0.02], "holds"),
        ("almost 600", [600], "holds"),
    ],
    "stone": [("better than reactive", [200], "holds, but"), ("infancy", [100], "holds")],
    "grid": [
        ("improves over generations", [300], "holds"),
        ("more than its own teacher", [180], "holds"),
        ("about generation 75", [120], "contradicted"),
        ("better than an “optimal”", [180], "holds"),
        ("guide's experiences", [-210], "contradicted"),
        ("better answers late", [70], "holds"),
        ("early answers give better experiences", [40], "holds"),
    ],
}


def claims_from(study, planted):
    results = Results()
    for label, numbers in planted.items():
        by_seed = {
            seed: collections.defaultdict(float, {name: value * noise for name, value in numbers.items()})
            for seed, noise in enumerate(NOISE)
        }
        results.add(label, Experiment.load(STUDIES[study].conditions[label].base), by_seed)
    return STUDIES[study].claims(results), results.generations


@pytest.mark.parametrize(("study", "planted"), [("forage", FORAGE), ("stone", STONE), ("grid", GRID)])
def test_effects_verdicts_and_reservations(study, planted):
    claims, generations = claims_from(study, planted)
    for claim, (words, effects, verdict) in zip(claims, EXPECTED[study], strict=True):
        assert words in claim.text and [check.effect for check in claim.checks] == pytest.approx(effects, rel=0.002)
        assert claim.verdict(generations) + ", but" * bool(claim.reservation(generations)) == verdict, words


def test_almost_600_is_judged_on_the_blind_population_where_that_is_the_better():
    claims, _ = claims_from("forage", FORAGE | {"blind": {"final": 650}})
    assert claims[-1].checks[0].effect == pytest.approx(650)

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import ecogym
from ecogym_agents import evaluate, evolve
from ecogym_agents.runs.scoring import final_fitness, score_champion
from support import short


def test_a_champion_is_scored_on_seeds_from_zero_with_its_standard_error_beside_the_fixed_policies():
    run = evolve(short("stone-reactive", env__throw_cost=0.1))
    scores = score_champion(run, {"env.throw_cost": 0.3}, lives=25)
    expected = {
        "champion": evaluate(run.variant({"env.throw_cost": 0.3}), run.champion, range(25)),
        "unchanged": evaluate(run.experiment, run.champion, range(25)),
        **{
            name: ecogym.score("EcoStone-v0", name, lives=25, episodes=4, throw_cost=0.3)
            for name in ("random", "expert")
        },
    }
    for name, lives in expected.items():
        assert scores[name] == pytest.approx({"mean": lives.mean(), "standard_error": stats.sem(lives), "lives": 25})


@pytest.mark.parametrize(("generations", "expected"), [(5, 4), (40, 37.5), (2000, 1949.5)])
def test_final_fitness_is_the_mean_of_the_last_tenth_and_of_100_at_most(generations, expected):
    run = SimpleNamespace(generations=generations, history={"mean": np.arange(generations)})
    assert final_fitness(run, "mean") == expected

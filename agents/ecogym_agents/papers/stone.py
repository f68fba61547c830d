"""The claims of section 3 of the prediction paper: predicted success or failure helps to take decisions."""

from typing import Any

import ecogym
from ecogym_agents.life.lives import evaluate, live
from ecogym_agents.papers.evidence import Check, difference, paired
from ecogym_agents.papers.study import (
    PAPERS_SEEDS,
    PREDICTION,
    Claim,
    Condition,
    Figure,
    Measurements,
    Results,
    Study,
    chart_of,
    fresh_seeds,
)
from ecogym_agents.runs.run import Run

LIVES, PRACTISED_EPISODES = 64, 40
NEEDS = 5000, PAPERS_SEEDS


def measure_throws(run: Run) -> Measurements:
    experiment = run.experiment
    lives = live(experiment, run.champion, fresh_seeds(run, LIVES), trace=["episode", "next_info.hit"])
    hits = lives.trace["next_info.hit"][lives.trace["episode"] >= experiment.life.infancy]
    return {"hits": float(hits.sum()) / LIVES, "practised": lives.episode_rewards[:, -PRACTISED_EPISODES:].mean()}


def measure_ablations(run: Run) -> Measurements:
    """The last population on fresh lives: as it is, and with a part taken out."""
    ablations: dict[str, Any] = {
        "intact": {},
        "link_cut": {"ablation.cut": "implementation"},
        "no_learning": {"ablation.learning": False},
    }
    seeds = fresh_seeds(run, len(run.population))
    return measure_throws(run) | {
        name: evaluate(run.variant(change), run.population, seeds).mean() for name, change in ablations.items()
    }


CONDITIONS = {
    "reactive": Condition("stone-reactive", measure=measure_throws),
    "predictive": Condition("stone-predictive", measure=measure_ablations),
    "infancy": Condition("stone-infancy", measure=measure_ablations),
}


def claims(results: Results) -> list[Claim]:
    levels = {policy: float(ecogym.score("EcoStone-v0", policy, lives=1000).mean()) for policy in ("expert", "random")}
    chart = chart_of(
        results, "Generation", "Total reward, population mean", {name: (name, "mean") for name in CONDITIONS}, levels
    )

    def beats(a: str, b: str, what: str = "", name: str = "final") -> Check:
        return difference(f"{what}{a} − {b}", results(a, name), results(b, name))

    def ablated(condition: str) -> list[Check]:
        return [
            paired(
                f"{condition}: intact − {name.replace('_', ' ')}",
                results(condition, "intact"),
                results(condition, name),
            )
            for name in ("link_cut", "no_learning")
        ]

    return [
        Claim(
            "Fig. 7: throwers that predict do better than reactive ones",
            "The difference in final fitness is above 0.",
            [beats("predictive", "reactive")],
            *NEEDS,
            [
                *ablated("predictive"),
                beats("predictive", "reactive", "champions' raw hits: ", "hits"),
                beats("predictive", "reactive", "champions on fresh lives: ", "champion"),
            ],
            "The paper leaves out the physics, the cost and the hit radius. In the trials that chose ours, "
            "this claim and the next held together in only 7 of 22 readings. "
            "The figure's caption says “number of successful throws”, but in those trials raw hits fell with "
            "prediction, and only fitness net of cost rose; a control counts them again.",
            [Figure("prediction-fig7", "Fig. 7", "Fitness is hits, less a cost for each throw.", chart)],
        ),
        Claim(
            "Fig. 7: an unscored infancy does better still",
            "The difference in final fitness is above 0.",
            [beats("infancy", "predictive")],
            *NEEDS,
            [
                *ablated("infancy"),
                beats(
                    "infancy",
                    "predictive",
                    f"champions' reward per episode, last {PRACTISED_EPISODES} episodes: ",
                    "practised",
                ),
            ],
            "This is largely built in: our thrower needs 1,500 trials of practice before it trusts its predictions, "
            "and infancy takes exactly those out of the score.",
        ),
    ]


STUDY = Study(
    PREDICTION,
    "Stone throwing",
    "Each throw has a cost, and some prey is out of reach. Does it pay to predict a miss, and refuse the throw?",
    CONDITIONS,
    claims,
    quick_generations=100,
)

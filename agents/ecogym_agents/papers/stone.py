"""The claims of section 3 of the prediction paper: predicted success or failure helps to take decisions."""

from ecogym_agents.papers import stone_protocols as protocols
from ecogym_agents.papers.evidence import Check, difference, paired
from ecogym_agents.papers.study import (
    PAPERS_SEEDS,
    PREDICTION,
    Claim,
    Condition,
    Figure,
    Results,
    Study,
    chart_of,
    unless,
)

NEEDS = 5000, PAPERS_SEEDS
CONDITIONS = {
    "reactive": Condition("stone-reactive", measure=protocols.throws, fixed=("life.infancy",)),
    "predictive": Condition("stone-predictive", measure=protocols.ablations, fixed=("life.infancy",)),
    "infancy": Condition("stone-infancy", measure=protocols.ablations),
}


def claims(results: Results) -> list[Claim]:
    levels = {policy: ("reactive", policy) for policy in ("expert", "random")}
    fitness, hits = (
        chart_of(results, "Generation", label, {name: (name, measure) for name in CONDITIONS}, lines)
        for label, measure, lines in (
            ("Total reward, population mean", "mean", levels),
            ("Successful throws", "hits_of_the_best", {}),
        )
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

    more_hits = beats("predictive", "reactive", "successful throws: ", "hits")
    more_hits_with_infancy = beats("infancy", "predictive", "successful throws: ", "hits")
    not_more_hits = "but not shown in successful throws, which the caption names"
    return [
        Claim(
            "Fig. 7: throwers that predict do better than reactive ones",
            "The difference in final fitness is above 0.",
            [beats("predictive", "reactive")],
            *NEEDS,
            [
                more_hits,
                *ablated("predictive"),
                beats("predictive", "reactive", "champions on fresh lives: ", "champion"),
            ],
            "The paper leaves out the physics, the cost and the hit radius. In the trials that chose ours, "
            "this claim and the next held together in only 7 of 22 readings. "
            "It also rests on our 1,500 trials of practice. The paper's text speaks of fitness, net of a cost, "
            "and its caption of successful throws; both are shown.",
            [
                Figure("prediction-fig7", "Fig. 7", "Fitness is hits, less a cost for each throw.", fitness),
                Figure(
                    "prediction-fig7-hits",
                    "Fig. 7, as its caption reads",
                    "Each generation's best organism, on fresh lives.",
                    hits,
                ),
            ],
            unless(more_hits, not_more_hits),
        ),
        Claim(
            "Fig. 7: an unscored infancy does better still",
            "The difference in final fitness is above 0.",
            [beats("infancy", "predictive")],
            *NEEDS,
            [
                more_hits_with_infancy,
                *ablated("infancy"),
                beats(
                    "infancy",
                    "predictive",
                    f"champions' reward per episode, last {protocols.PRACTISED_EPISODES} episodes: ",
                    "practised",
                ),
            ],
            "This is largely built in: our thrower needs 1,500 trials of practice before it trusts its predictions, "
            "and infancy takes exactly those out of the score.",
            but=unless(more_hits_with_infancy, not_more_hits),
        ),
    ]


STUDY = Study(
    PREDICTION,
    "Stone throwing",
    "Each throw has a cost, and some prey is out of reach. Does it pay to predict a miss, and refuse the throw?",
    CONDITIONS,
    claims,
    quick_generations=200,
)

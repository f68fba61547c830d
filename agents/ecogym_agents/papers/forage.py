"""The claims of section 2 of the prediction paper: predicted inputs replace missing ones."""

import math
from collections.abc import Mapping
from typing import Any

from ecogym_agents.figures.style import COLOURS, GREY
from ecogym_agents.papers import forage_protocols as protocols
from ecogym_agents.papers.evidence import NEGATIVE, Check, difference, level, paired, ratio
from ecogym_agents.papers.readings import READINGS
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

_NEVER_BLIND = ("env.blind_probability", "env.noise_range")
OWN = {
    "sighted": Condition("forage-sighted", fixed=_NEVER_BLIND),
    "blind": Condition("forage-blind"),
    "assisted": Condition("forage-assisted", measure=protocols.prediction_error),
    "judging": Condition("forage-judging", measure=protocols.judgements),
    "autonomous": Condition("forage-autonomous", measure=protocols.gates),
    "mental": Condition("forage-mental", measure=protocols.error_by_cycle, fixed=_NEVER_BLIND),
}
VARIANTS: dict[str, tuple[Mapping[str, Any], tuple[str, ...]]] = {
    "step 3": (READINGS["step-3"].settings, tuple(OWN)),
    "constant prediction": ({"ablation.hold.predictor": 0.5}, ("assisted", "judging", "autonomous")),
    "no learning": ({"ablation.learning": False}, ("autonomous",)),
    "biases": (READINGS["biases"].settings, ("blind", "judging", "autonomous")),
    "plausible noise": (READINGS["narrow-noise"].settings, ("blind", "judging", "autonomous")),
    "four sighted episodes": ({"organism.sighted_episodes": 4, "life.infancy": 4}, ("mental",)),
}
CONTROLS = {
    f"{name}, {variant}": Condition(OWN[name].base, overrides, control=True)
    for variant, (overrides, names) in VARIANTS.items()
    for name in names
}
A_THIRD, A_HALF_OR_MORE, NEARLY_600 = (-math.inf, 1 / 3), (0.5, math.inf), (500, 700)
ALMOST_ZERO = (-math.inf, 0.01)
READING = (
    "The paper does not say whether units have biases, or how noise is distributed. We use no biases, "
    "and noise over [0, 1], "
    "so that some noise is a reading that no food could cause. In the trials that chose this reading, "
    "the gain vanished or nearly so "
    "with biases, or with noise over [0.2, 0.8]; the controls repeat those trials."
)


def claims(results: Results) -> list[Claim]:
    levels = {"memoryless expert": ("blind", "expert"), "random": ("blind", "random")}

    def figure(number: int, title: str, *names: str) -> list[Figure]:
        curves = {name: (name, "mean") for name in ("sighted", "blind", *names)}
        chart = chart_of(results, "Generation", "Food eaten, population mean", curves, levels)
        return [Figure(f"prediction-fig{number}", f"Fig. {number}", title, chart)]

    def beats(a: str, b: str) -> Check:
        return difference(f"{a} − {b}", results(a), results(b))

    def beats_expert(name: str) -> Check:
        expert = results.baseline("blind", "expert")
        return paired(f"{name} champion on fresh lives − memoryless expert", results(name, "champion"), expert)

    def unless_prediction_helps(name: str) -> str:
        return unless(beats(name, f"{name}, constant prediction"), "but it is not shown to beat a constant prediction")

    def beats_blind_controls(name: str) -> list[Check]:
        return [
            beats(name, f"{name}, constant prediction"),
            beats_expert(name),
            *(
                difference(
                    f"with {variant}: {name} − blind", results(f"{name}, {variant}"), results(f"blind, {variant}")
                )
                for variant in ("biases", "plausible noise", "step 3")
            ),
        ]

    return [
        Claim(
            "Fig. 2: sighted foragers eat more than those with blind cycles",
            "The difference in final fitness is above 0.",
            [beats("sighted", "blind")],
            30,
            controls=[
                beats("sighted, step 3", "blind, step 3"),
                paired(
                    "blind: best training score − champion on fresh lives",
                    results("blind", "training_best"),
                    results("blind", "champion"),
                ),
            ],
            figures=figure(2, "With and without blind cycles. The expert and random levels are with blind cycles."),
        ),
        Claim(
            "Fig. 3: told when to use its prediction, a forager does about as well as a sighted one",
            "Final fitness is within 10% of the sighted population's.",
            [ratio("assisted ÷ sighted", results("assisted"), results("sighted"), (0.9, 1.1))],
            60,
            controls=[
                beats("sighted", "assisted"),
                beats("assisted", "assisted, constant prediction"),
                beats("assisted, constant prediction", "blind"),
                ratio(
                    "with step 3: assisted ÷ sighted",
                    results("assisted, step 3"),
                    results("sighted, step 3"),
                    (0.9, 1.1),
                ),
            ],
            but="but it is reliably lower" if beats("sighted", "assisted").verdict == "holds" else "",
            caveat="The margin of 10% is our reading of “about as well”. "
            "Hold the interval against your own: a stricter margin may not be met.",
            figures=figure(
                3,
                "The researcher swaps in the prediction on blind cycles.",
                "assisted",
                "assisted, constant prediction",
            ),
        ),
        _prediction_error(results),
        Claim(
            "Fig. 4: a forager that judges for itself lies between the blind and the sighted",
            "Final fitness is above the blind population's, and below the sighted one's.",
            [beats("judging", "blind"), beats("sighted", "judging")],
            1000,
            PAPERS_SEEDS,
            beats_blind_controls("judging"),
            READING,
            figure(4, "An evolved judge says when to swap.", "judging", "judging, constant prediction"),
            unless_prediction_helps("judging"),
        ),
        _judge(results),
        Claim(
            "Fig. 5: a fully autonomous forager eats more than a blind one",
            "The difference in final fitness is above 0.",
            [beats("autonomous", "blind")],
            500,
            PAPERS_SEEDS,
            [beats("autonomous", "autonomous, no learning"), *beats_blind_controls("autonomous")],
            f"The multiplying gates are our construction; additive inhibition did worse. {READING}",
            figure(
                5,
                "Evolved gates do the swapping.",
                "autonomous",
                "autonomous, constant prediction",
                "autonomous, no learning",
            ),
            unless_prediction_helps("autonomous"),
        ),
        Claim(
            "The gates pass the prediction on blind cycles, and the observation on others",
            "The prediction's share of the two gates is higher on blind cycles by more than 0.25. "
            "A full switch would give 1, and none 0.",
            [
                paired(
                    "prediction's share: blind − sighted cycles",
                    results("autonomous", "share_when_blind"),
                    results("autonomous", "share_when_sighted"),
                    (0.25, math.inf),
                )
            ],
            1000,
            PAPERS_SEEDS,
        ),
        *_mental_world(results),
        _scale(results),
    ]


def _judge(results: Results) -> Claim:
    when_blind, when_sighted = (
        level(f"share right on {kind} cycles", results("judging", f"right_when_{kind}"), A_HALF_OR_MORE)
        for kind in ("blind", "sighted")
    )
    beats_saying_same = paired(
        "share right − share right by always saying “same”",
        results("judging", "right"),
        results("judging", "always_same"),
    )
    return Claim(
        "The judge is right most of the time",
        "It is right on more than half of all cycles.",
        [level("share right", results("judging", "right"), A_HALF_OR_MORE)],
        1000,
        PAPERS_SEEDS,
        [when_blind, when_sighted, beats_saying_same],
        "Always saying “same” would pass this, being right on every sighted cycle. The controls ask for more.",
        but=unless(when_blind, "but it is not shown to be right on most blind cycles")
        or unless(when_sighted, "but it is not shown to be right on most sighted cycles"),
    )


def _scale(results: Results) -> Claim:
    better = max(("blind", "assisted"), key=lambda name: sum(results(name)) / max(len(results(name)), 1))
    return Claim(
        "Fitness reaches almost 600",
        "The paper says it of a population that sees on more than two thirds of its cycles. "
        "So the better of the blind and the assisted one ends between 500 and 700.",
        [level("the better of blind and assisted", results(better), NEARLY_600)],
        60,
        controls=[
            level(name, results(name), NEARLY_600)
            for name in ("sighted", "sighted, step 3", "assisted, step 3", "blind, step 3")
        ],
        caveat="We use the step of 0.5 that the paper states. Its figures may have come from a longer one.",
    )


def _prediction_error(results: Results) -> Claim:
    curves = {"learned prediction": ("assisted", "error"), "always predicting 0.5": ("assisted", "constant_error")}
    chart = chart_of(results, "Episode of life", "Squared error", curves, colours=[COLOURS[0], GREY])
    share = results("assisted", "fifth_episode_share")
    far_below_a_constant = level("fifth episode: error ÷ error of a constant", share, (-math.inf, 0.25))
    first, fifth = (results("assisted", f"{episode}_episode_error") for episode in ("first", "fifth"))
    return Claim(
        "Prediction error is almost zero after four episodes",
        "In the fifth episode, the mean squared error is under 0.01, on a scale of 0 to 1.",
        [level("squared error in the fifth episode", fifth, ALMOST_ZERO)],
        60,
        controls=[
            far_below_a_constant,
            paired("error in the fifth episode − in the first", fifth, first, NEGATIVE),
            level(
                "last ten episodes: error ÷ error of a constant",
                results("assisted", "last_episodes_share"),
                (-math.inf, 1),
            ),
        ],
        caveat="The limit of 0.01 is ours. Always predicting “dead ahead” needs no learning and comes close, so the "
        "controls compare with that. A quarter of its error is out of reach here: in trials, "
        "a lookup table got 0.56 to 0.68.",
        figures=[
            Figure(
                "prediction-error",
                "Prediction error",
                "The last assisted population's error, against what it would have seen.",
                chart,
            )
        ],
        but=unless(far_below_a_constant, "but it is not shown to be far below a constant guess's"),
    )


def _mental_world(results: Results) -> list[Claim]:
    strict = "mental, four sighted episodes"
    curves = {name: (name, "mean") for name in ("assisted", "blind", "mental", strict)}
    fitness = chart_of(
        results, "Generation", "Food eaten, population mean", curves, colours=[COLOURS[i] for i in (2, 1, 3, 4)]
    )
    drift = chart_of(results, "Cycle of the episode", "Squared error", {"mental": ("mental", "error")})
    under_a_third = [
        Claim(
            f"Living on predictions alone scores under a third of the {name} forager",
            "The ratio of final fitness is below 1/3. The paper can be read as comparing with either forager, "
            "so both are judged.",
            [ratio(f"mental ÷ {name}", results("mental"), results(name), A_THIRD)],
            generations,
            controls=[
                ratio(f"{strict} ÷ {name}", results(strict), results(name), A_THIRD),
                ratio(f"with step 3: mental ÷ {name}", results("mental, step 3"), results(f"{name}, step 3"), A_THIRD),
            ],
            caveat="Our mental organism goes on learning from real input, which the paper's wording excludes. "
            "The control sees and learns for four unscored episodes, and then does neither.",
            figures=figures,
        )
        for name, generations, figures in (
            (
                "assisted",
                30,
                [Figure("prediction-mental", "Mental world", "Seeing only on an episode's first cycle.", fitness)],
            ),
            ("blind", 1000, []),  # this ratio is still creeping past a third after hundreds of generations
        )
    ]
    accumulating = Claim(
        "Errors of successive predictions accumulate",
        "The last mental population's error is larger in an episode's last five cycles than in its first five.",
        [
            paired(
                "error: last five cycles − first five",
                results("mental", "late_error"),
                results("mental", "early_error"),
            )
        ],
        60,
        figures=[
            Figure(
                "prediction-drift",
                "Error by cycle",
                "The last mental population's error, from the fifth episode on.",
                drift,
            )
        ],
    )
    return [*under_a_third, accumulating]


STUDY = Study(
    PREDICTION,
    "Foraging with blind cycles",
    "An organism steers toward food, but 30% of its observations are noise. Can a prediction, learned during life, "
    "stand in for them?",
    OWN | CONTROLS,
    claims,
    quick_generations=60,
)

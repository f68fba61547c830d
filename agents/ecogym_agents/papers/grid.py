"""The claims of the teaching paper: good teaching inputs are not the desired answers."""

from ecogym_agents.figures.style import COLOURS, GREY
from ecogym_agents.papers import grid_protocols as protocols
from ecogym_agents.papers.evidence import Check, level, paired
from ecogym_agents.papers.study import PAPERS_SEEDS, TEACHING, Claim, Condition, Figure, Results, Study, chart_of

CONDITIONS = {
    "autoteaching": Condition("grid-autoteaching", measure=protocols.learners_and_pupils),
    "aging": Condition("grid-aging", measure=protocols.aging_teachers),
}
FOOD = "Food per 5,000 actions"
LATE = "averaged over the champions of generations 100, 125, 150, 175 and 199"
NEEDS = 200, PAPERS_SEEDS


def claims(results: Results) -> list[Claim]:
    def beats(what: str, a: str, b: str, condition: str = "autoteaching") -> Check:
        return paired(what, results(condition, f"{a}_late"), results(condition, f"{b}_late"))

    def curves(names: dict[str, str]) -> dict[str, tuple[str, str]]:
        return {label: ("autoteaching", name) for label, name in names.items()}

    second = curves(
        {
            "(a) learner, fresh lives": "learner",
            "(b) driven by its teacher": "teacher",
            "(a) learner, training score": "training",
        }
    )
    third = curves(
        {
            "(a) pupil, own experiences": "pupil_a",
            "(b) pupil, guide's experiences": "pupil_b",
            "guide, evolved teacher": "guide",
        }
    )
    generations = protocols.stops(results.generations)
    fifth = {f"generation {generations[i]}": ("aging", f"epochs_at_stop_{i}") for i in (0, 2, 4, 8)}
    return [
        Claim(
            "Eating improves over generations",
            f"On fresh lives, food {LATE} is above generation 0's.",
            [
                paired(
                    "late champions − generation 0's",
                    results("autoteaching", "learner_late"),
                    results("autoteaching", "learner_first"),
                )
            ],
            *NEEDS,
            [beats("training score − the same champions on fresh lives", "training", "learner")],
        ),
        Claim(
            "Fig. 2: in later generations, the learner eats more than its own teacher would",
            f"On the same fresh worlds, the difference {LATE} is above 0.",
            [beats("learner − driven by its teacher", "learner", "teacher")],
            *NEEDS,
            caveat="The paper does not say what happens at the grid's borders. "
            "We chose a torus because it reproduces this figure: with walls that only stop a move, "
            "evolution took off in 2 of 12 trials. "
            "In those trials, what explained the figure was exaggeration, not experience: "
            "a good teacher's turn was about three times as steep as its pupil's. "
            "The paper probably plots the training score, which is too high because it is the best of 100.",
            figures=[
                Figure(
                    "teaching-fig2",
                    "Fig. 2",
                    "Each generation's best organism.",
                    chart_of(
                        results,
                        "Generation",
                        FOOD,
                        second,
                        {"(c) random actions": ("autoteaching", "random")},
                        [*COLOURS[:2], GREY],
                    ),
                )
            ],
        ),
        Claim(
            "The learner overtakes its teacher at about generation 75",
            "Champions of every fifth generation live as learners, and driven by their teachers. The generation that "
            "best divides the teacher's lead from the learner's is between 50 and 100.",
            [level("generation of overtaking", results("autoteaching", "overtaking"), (50, 100))],
            *NEEDS,
            caveat="The margin of 25 generations is ours. A run in which the learner never overtakes counts as 200.",
        ),
        Claim(
            "The evolved teacher teaches better than an “optimal” one",
            f"Tested with learning off, the guide eats more than pupil (a), {LATE}. "
            "The optimal teacher is the champion's motor network at the end of its life.",
            [beats("guide − pupil (a)", "guide", "pupil_a")],
            *NEEDS,
        ),
        Claim(
            "Fig. 3: the guide's experiences teach better than self-selected ones",
            f"Tested with learning off, pupil (b) eats more than pupil (a), {LATE}.",
            [beats("pupil (b) − pupil (a)", "pupil_b", "pupil_a")],
            *NEEDS,
            caveat="In the trials that chose our reading, this held under none of more than 70.",
            figures=[
                Figure(
                    "teaching-fig3",
                    "Fig. 3",
                    "Pupils of the optimal teacher, born with the guide's weights.",
                    chart_of(results, "Generation", FOOD, third),
                )
            ],
        ),
        Claim(
            "Fig. 5: a teacher that knows its age gives better answers late in life",
            "Driven by the teacher, food in epochs 16 to 20 is above that in epochs 1 to 5, "
            f"per 5,000 actions and {LATE}.",
            [beats("late epochs − early epochs", "old", "young", "aging")],
            *NEEDS,
            figures=[
                Figure(
                    "teaching-fig5",
                    "Fig. 5",
                    "Aging champions, driven by their teachers.",
                    chart_of(results, "Epoch of life", "Food per epoch of 250 actions", fifth),
                )
            ],
        ),
        Claim(
            "An aging teacher's early answers give better experiences than its late ones",
            "Two guides learn all life from the same teacher, held at its age in the middle of epochs 1 to 5, or of "
            "16 to 20. As in Fig. 3, a pupil of the optimal teacher learns on each guide's experiences. "
            f"Tested with learning off, the first eats more, {LATE}.",
            [beats("pupil on early − on late experiences", "young_experiences", "old_experiences", "aging")],
            *NEEDS,
            caveat="The paper concludes this without testing it. The test is ours, after its Fig. 3.",
        ),
    ]


STUDY = Study(
    TEACHING,
    "Grid foraging with auto-teaching networks",
    "Evolution shapes a teacher, from which a motor network learns during life. "
    "Is the best teacher the one that gives the right answers?",
    CONDITIONS,
    claims,
    quick_generations=200,  # all of them: a shorter run would show the opposite of Fig. 2
)

"""Evolutionary reinforcement learning: an inherited evaluator teaches a learning actor, which has energy and dies.

After Ackley and Littman, "Interactions between learning and evolution" (1991). Their agents share one world and breed
in it; ours each live alone in a smaller one, and those that last longest become parents.
"""

import numpy as np
from gymnasium import spaces
from matplotlib.figure import Figure

import ecogym
from ecogym.lanes import number, row
from ecogym.worlds import World
from ecogym_agents import Experiment, evaluate, evolve
from ecogym_agents.organisms import Module, Organism

SIZE, PLANTS, HUNGER, MEAL, BITE = 16, 8, 0.02, 0.25, 0.25
STEPS = ((1, 0), (-1, 0), (0, 1), (0, -1))


def across_the_torus(difference):
    return (difference + SIZE // 2) % SIZE - SIZE // 2


def direction_of(dx, dy):
    return int(dx < 0) if abs(dx) >= abs(dy) else 2 + (dy < 0)


class Plain(World):
    """Plants regrow elsewhere when eaten. A carnivore, which is slower than its prey, gives chase."""

    observations = 9  # the nearness of a plant in each direction, then of the carnivore, and then its own energy
    action_space = spaces.Discrete(4)

    def __init__(self, settings):
        super().__init__(settings)
        self.energy = number()
        self.xs, self.ys = row(PLANTS + 1), row(PLANTS + 1)  # from the organism; the carnivore is last

    def place(self, thing):
        self.xs[thing], self.ys[thing] = self.random.integers(SIZE) - SIZE // 2, self.random.integers(SIZE) - SIZE // 2

    def reset(self):
        self.energy = 1
        for thing in range(PLANTS + 1):
            self.place(thing)

    def sense(self):
        for i in range(8):
            self.observation[i] = 0
        for thing, (x, y) in enumerate(zip(self.xs, self.ys, strict=True)):
            sensor = direction_of(x, y) + 4 * (thing == PLANTS)
            self.observation[sensor] = max(self.observation[sensor], 1 - (abs(x) + abs(y)) / SIZE)
        self.observation[8] = max(self.energy, 0)

    def act(self, action):
        dx, dy = STEPS[action]
        if self.random.uniform() < 0.3:
            away_x, away_y = STEPS[direction_of(self.xs[-1], self.ys[-1])]
            self.xs[-1] -= away_x
            self.ys[-1] -= away_y
        self.energy -= HUNGER
        for thing in range(PLANTS + 1):
            self.xs[thing], self.ys[thing] = (
                across_the_torus(self.xs[thing] - dx),
                across_the_torus(self.ys[thing] - dy),
            )
            if self.xs[thing] == self.ys[thing] == 0:
                self.energy = min(self.energy + (MEAL if thing < PLANTS else -BITE), 1)
                self.place(thing)
        self.terminated = self.energy <= 0
        return 1


class Evaluating(Organism):
    """It is taught by no reward, only by whether its own evaluator likes what came of an action."""

    def __init__(self, settings, task):
        super().__init__(settings, task)
        self.evaluator = Module(task.observations, 1, linear=True)
        self.actor = Module(task.observations, task.outputs, learning_rate=2.0, inherited=True)
        self.goodness, self.choice = number(), number()

    def act(self, observation, info):
        (self.goodness,) = self.evaluator.forward(observation)
        urges = self.actor.forward(observation)
        lot, self.choice = self.random.uniform(0, sum(urges)), 0
        for urge in urges[:-1]:
            lot -= urge
            self.choice += lot > 0
        return self.choice == 0, self.choice == 1, self.choice == 2, self.choice == 3

    def learn(self, observation, reward, info):
        """Complementary reinforcement: toward what it did if things got better, and toward the opposite if worse."""
        change, chosen = self.evaluator.forward(observation)[0] - self.goodness, self.choice
        if change != 0:
            better = change > 0
            self.actor.learn(
                (chosen == 0) == better, (chosen == 1) == better, (chosen == 2) == better, (chosen == 3) == better
            )


ecogym.register("Plain-v0", Plain, max_episode_steps=1_000)
SETTINGS = {"organism.kind": Evaluating, "life.episodes": 1, "life.mortal": True}


def main(generations=500, seed=0, picture="innate-and-learned.png"):
    """Steps survived in each generation, as it lived, and by the same genomes with learning off."""
    experiment = Experiment.load("Plain-v0", SETTINGS | {"evolution.generations": generations, "evolution.seed": seed})
    unlearning = experiment.replace({"ablation.learning": False})

    def measure(genomes, fitness, parents):
        return {"innate": evaluate(unlearning, genomes, range(len(genomes))).mean()}

    history = evolve(experiment, on_generation=measure).history
    figure = Figure(figsize=(6, 3.5), layout="constrained")
    axes = figure.subplots()
    axes.plot(history["mean"], label="with learning")
    axes.plot(history["innate"], label="innate: the same genomes with learning off")
    axes.set(xlabel="Generation", ylabel="Steps survived, of 1,000", ylim=(0, 1000))
    axes.legend()
    figure.savefig(picture)
    return history["mean"], history["innate"]


if __name__ == "__main__":
    learned, innate = main()
    print(f"Last 50 generations: {np.mean(learned[-50:]):.0f} steps, and {np.mean(innate[-50:]):.0f} with learning off")

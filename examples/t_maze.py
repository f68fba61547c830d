"""A T-maze whose large reward changes sides during life, for Hebbian organisms with and without neuromodulation.

After Soltoggio, Bullinaria, Mattiussi, Dürr and Floreano, "Evolutionary advantages of neuromodulated plasticity in
dynamic, reward-based scenarios" (2008). The map, the senses and the network's fixed shape are ours.
"""

import numpy as np
from gymnasium import spaces

import ecogym
from ecogym.lanes import number
from ecogym.rendering.canvas import BLUE, GREEN, MUTED
from ecogym.rendering.scene import ARENA, Scene, heading, tally
from ecogym.worlds import World
from ecogym_agents import Experiment, evaluate, evolve

MAP = [
    "#####",
    "#L.R#",
    "##.##",
    "##S##",
    "#####",
]
CELLS = np.array([[ord(cell) for cell in line] for line in MAP])
WALL, LEFT_END, RIGHT_END = map(ord, "#LR")
((START_Y, START_X),) = np.argwhere(ord("S") == CELLS).tolist()
STEPS = ((0, -1), (1, 0), (0, 1), (-1, 0))  # north, east, south and west
LARGE, SMALL, CRASH = 1.0, 0.2, -0.3


class MazeScene(Scene):
    keys = {"left": 0, "up": 1, "right": 2}  # noqa: RUF012
    side = ARENA.width // len(MAP)

    @classmethod
    def backdrop(cls, canvas, settings):
        heading(canvas, "T-maze", "The large reward", "changes sides.")
        for y, x in np.argwhere(CELLS == WALL).tolist():
            canvas.box((ARENA.left + x * cls.side, ARENA.top + y * cls.side, cls.side, cls.side), MUTED)

    def draw(self, canvas, state):
        def centre(x, y):
            return ARENA.left + (x + 0.5) * self.side, ARENA.top + (y + 0.5) * self.side

        for y, x in np.argwhere(np.isin(CELLS, (LEFT_END, RIGHT_END))).tolist():
            canvas.disc(centre(x, y), 24 if CELLS[y, x] == state.world.rich_end else 10, GREEN)
        canvas.dart(centre(state.world.x, state.world.y), (1 - state.world.facing) / 4, 16, BLUE)
        tally(canvas, state, "reward")


class Maze(World):
    observations = 3  # whether there is a wall to the left, ahead and to the right
    action_space = spaces.Discrete(3)  # step to the left, ahead or to the right
    scene, render_fps = MazeScene, 5

    def __init__(self, settings):
        super().__init__(settings)
        self.x, self.y, self.facing = number(), number(), number()
        self.rich_end, self.trials_to_change = number(), number()

    def start_life(self):
        self.rich_end = (LEFT_END, RIGHT_END)[self.random.integers(2)]
        self.trials_to_change = self.random.integers(35, 66)

    def reset(self):
        self.x, self.y, self.facing = START_X, START_Y, 0
        if self.trials_to_change == 0:
            self.rich_end = LEFT_END + RIGHT_END - self.rich_end
        self.trials_to_change -= 1

    def toward(self, action):
        dx, dy = STEPS[(self.facing + action - 1) % 4]
        return self.x + dx, self.y + dy

    def sense(self):
        for action in range(3):
            x, y = self.toward(action)
            self.observation[action] = CELLS[y, x] == WALL

    def act(self, action):
        x, y = self.toward(action)
        cell = CELLS[y, x]
        self.terminated = cell in (WALL, LEFT_END, RIGHT_END)
        if cell == WALL:
            return CRASH
        self.x, self.y, self.facing = x, y, (self.facing + action - 1) % 4
        if not self.terminated:
            return 0
        return LARGE if cell == self.rich_end else SMALL


ecogym.register("TMaze-v0", Maze, max_episode_steps=10)
SETTINGS = {
    "organism.kind": "plastic",
    "organism.hidden": [],
    "organism.plasticity": 1.0,
    "life.episodes": 100,
    "evolution.population": 512,
    "evolution.parents": 128,
    "evolution.mutation_probability": 0.05,
}
CONDITIONS = {"neuromodulated": {}, "modulation held constant": {"ablation.hold.modulator": 1.0}}


def main(generations=1_000, seed=0):
    """The champion's reward in 100 trials. Always going one way earns 60, and the best that can be done is 98.8."""
    scores = {}
    for name, changes in CONDITIONS.items():
        length = {"evolution.generations": generations, "evolution.seed": seed}
        experiment = Experiment.load("TMaze-v0", SETTINGS | length | changes)
        scores[name] = evaluate(experiment, evolve(experiment).champion, range(1000)).mean()
    return scores


if __name__ == "__main__":
    for name, score in main().items():
        print(f"{name}: {score:.1f}")

import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import ecogym
from ecogym.errors import LaneCodeError
from ecogym.fingerprint import fingerprint
from ecogym.worlds import World
from ecogym_agents import Experiment, evaluate, evolve
from support import cli, contents, python, refusal

SOURCE = """import math, random
import numpy as np
from ecogym.lanes import *
from ecogym_agents.organisms import Module, Organism

GAIN = 1.0

def plain(x):
    return x

@lane_function
def helper(x):
    return x * GAIN

class Mine(Organism):
    def __init__(self, settings, task):
        super().__init__(settings, task)
        self.motor, self.seen, self.rate = Module(2, 1), flag(), 0.5

    def act(self, observation, info):
        x = helper(self.motor.forward(observation)[0])
        MISTAKE
        return x
"""
SETTINGS = (
    '[env]\nid = "EcoStone-v0"\n[organism]\nkind = "mine:Mine"\n[life]\nepisodes = 1\n[evolution]\ngenerations = 2\n'
)


def write(mistake="pass", folder="lab", source=SOURCE):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "mine.py").write_text(source.replace("MISTAKE", mistake))
    Path(folder, "mine.toml").write_text(SETTINGS)
    return Path(folder, "mine.toml")


@pytest.fixture(autouse=True)
def _no_stale_modules(monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("if x > 0.5: x = x * 2", r"use where\(flag, a, b\)"),
        ("x = where((x > 0) and (x < 1), x, 0)", r"use where\(flag, a, b\)"),
        ("x += np.random.random()", r"use self.random.uniform\(\)"),
        ("x += random.random()", r"use self.random.uniform\(\)"),
        ("x = observation[2]", "index 2 is outside a row of 2"),
        ("observation[0] -= 0.5", "belongs to the world"),
        ("x = observation[-1]", "negative"),
        ("x = observation * 2", "cannot compute mul"),
        ("x = x * observation", r"not on numbers and a row \(index it"),
        ("x = self.motor.forward(x)[0]", r"2 value\(s\) are needed here, but 1 were given"),
        ("x = self.moter.output[0]", "did you mean 'motor'"),
        ("x = info.hit", "declares no 'hit'"),
        ("self.memory = x", "declares no 'memory'"),
        ("self.rate = 0.1", "rate cannot be assigned"),
        ("self.seen = x", "holds flags, not numbers"),
        ("x = where(x, 1, 0)", "where works on flags, not on numbers"),
        ("x = math.exp(x)", "cannot compute exp"),
        ("x = plain(x)", "decorate it with @lane_function"),
        ("self.start_episode(x)", "start_episode"),
    ],
)
def test_a_mistake_points_at_the_users_line(mistake, message):
    with pytest.raises(LaneCodeError, match=message) as caught:
        evaluate(Experiment.load(write(mistake)), np.zeros(3), [0])
    assert str(caught.value).startswith(f"{Path('lab/mine.py').resolve()}:22: ")
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("mistake", "message"), [("return x, x", r"1 value\(s\) are needed here, but 2"), ("return None", "not on none")]
)
def test_a_wrong_return_value_points_at_the_users_method(mistake, message):
    with pytest.raises(LaneCodeError, match=rf"mine\.py:20: .*{message}"):
        evaluate(Experiment.load(write(mistake)), np.zeros(3), [0])


def test_mistakes_reach_the_command_line_as_one_line_and_leave_nothing_in_the_way():
    assert "mine.py:22: lanes differ" in refusal("evolve", write("if x > 0: pass"))
    assert "mine.py:18" in refusal("evolve", write(source=SOURCE.replace("Module(2, 1)", "Modul(2, 1)")))
    assert "line 22" in refusal("evolve", write("x = = 1"))
    cli("evolve", write())


def test_two_folders_may_each_have_a_module_of_the_same_name():
    throwing, refusing = Experiment.load(write(folder="a")), Experiment.load(write("x = 0 * x", folder="b"))
    assert evaluate(throwing, np.zeros(3), [0])[0] != 0
    assert evaluate(refusing, np.zeros(3), [0])[0] == 0


def test_a_run_resumes_past_a_new_comment_but_not_past_changed_code():
    evolve(write(), "run")
    cli("evolve", write(source="# A note.\n" + SOURCE), "--out", "run", "--generations", 3)
    before = contents("run")
    edited = write(source=SOURCE.replace("GAIN = 1.0", "GAIN = 0.5"))
    assert "mine:Mine has changed since" in refusal("evolve", edited, "--out", "run", "--generations", 4)
    assert contents("run") == before
    assert "mine:Mine has changed since" in cli("evaluate", "run").stderr


def test_a_fingerprint_follows_constants_and_callable_objects_but_not_logs():
    config, log = {"gain": 1}, []

    class Scale:
        def __call__(self, x):
            return x * config["gain"]

    def noting(x):
        log.append(x)

    scale = Scale()
    before = fingerprint(scale), fingerprint(noting)
    noting(1)
    assert (fingerprint(scale), fingerprint(noting)) == before
    config["gain"] = 2
    changed = fingerprint(scale)
    scale.offset = 1
    assert len({before[0], changed, fingerprint(scale)}) == 3


def test_reading_a_run_imports_no_user_code():
    evolve(write(), "run")
    Path("lab/mine.py").write_text("raise SystemExit('imported')")
    python("-c", "import ecogym_agents as e; e.load('run').champion; e.plot('run')")


def test_a_changed_setting_of_an_organism_survives_a_change_of_kind():
    experiment = Experiment.load("forage-assisted", {"organism.biases": True, "organism.learning_rate": 0.1})
    assert experiment.replace({"organism.kind": "reactive"}).organism["biases"] is True
    assert experiment.replace({"organism.kind": "judging"}).organism["learning_rate"] == 0.1


def test_a_world_needs_only_its_rules_to_be_stepped_and_drawn():
    class Echo(World):
        observations = actions = 1

        def sense(self):
            self.observation[0] = self.random.uniform()

        def act(self, action):
            return -abs(action[0] - self.observation[0])

    ecogym.register("Echo-v0", Echo)
    assert ecogym.score("Echo-v0", lambda seen: seen).tolist() == [0] * 100
    env = gym.make("Echo-v0", render_mode="rgb_array")
    env.reset(seed=0)
    first = env.render()
    env.step([1])
    assert not np.array_equal(first, env.render())

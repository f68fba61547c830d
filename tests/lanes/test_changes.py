"""Compiled code never outlives what it was made from."""

import json
import sys
import types
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import ecogym
from ecogym.lanes import cache
from ecogym.lanes.batch import Batch
from ecogym.lanes.layout import Layout
from ecogym.worlds import World
from ecogym_agents import Experiment, evaluate
from harness import compute, lived, program
from support import python

BEFORE = """
import types
PAY, TABLE, LIST, PRICES, LONG = 1.0, np.ones((2, 2)), [1, 1], {"a": [1]}, [[1] * 5 for _ in range(5)]
CONFIG, SET = types.SimpleNamespace(cost=1), {1}

def helper(x, gain=1):
    return gain

def closure():
    value = 1
    return lambda: value

enclosed = closure()

class Base(Record):
    GAIN = 1

    def method(self):
        return 1

class Part(Base):
    pass
"""


@pytest.mark.parametrize(
    ("expression", "change"),
    [
        ("PAY", "PAY = 7.0"),
        ("TABLE[x, 1]", "TABLE = np.full((3, 3), 7)"),
        ("TABLE[x, 1]", "TABLE[0, 1] = 7"),
        ("self.table[x, 1]", "TABLE[0, 1] = 7"),
        ("LIST[x]", "LIST[0] = 7"),
        ("self.list[x]", "LIST[0] = 7"),
        ("LONG[x][4]", "LONG[0][4] = 7"),
        ("PRICES['a'][0]", "PRICES['a'][0] = 7"),
        ("CONFIG.cost", "CONFIG.cost = 7"),
        ("self.config.cost", "CONFIG.cost = 7"),
        ("1 + 6 * (2 in SET)", "SET.add(2)"),
        ("helper(x)", "helper = lambda x: 7"),
        ("helper(x)", "helper.__code__ = (lambda x, gain: 7).__code__"),
        ("helper(x)", "helper.__defaults__ = (7,)"),
        ("enclosed()", "enclosed.__closure__[0].cell_contents = 7"),
        ("self.part.GAIN", "Base.GAIN = 7"),
        ("self.part.method()", "Base.method = lambda self: 7"),
        ("self.part.method()", "Part.method = lambda self: 7"),
        ("abs(1)", "abs = lambda x: 7"),
    ],
)
def test_a_change_in_this_process_is_seen_by_a_layout_made_before_it(expression, change):
    record = program(
        f"out[0] = {expression}", "self.table, self.list, self.config, self.part = TABLE, LIST, CONFIG, Part()", BEFORE
    )
    batch = Batch(Layout(record), 1, 4)
    for expected in (1, 7):
        batch.run(compute, np.empty(0, np.uint64))
        assert batch.read(record.out).item() == expected
        exec(change, type(record).compute.__globals__)


def test_a_changed_global_reaches_the_next_reset_and_the_next_lives():
    config = types.SimpleNamespace(pay=1.0)

    class Flat(World):
        observations = actions = 1

        def act(self, action):
            return config.pay

    ecogym.register("Flat-v0", Flat, max_episode_steps=1)
    env, envs = gym.make("Flat-v0"), gym.make_vec("Flat-v0", 1)
    experiment = Experiment.load("forage-blind", {"env.id": "Flat-v0", "life.episodes": 1})
    for config.pay in (1.0, 7.0):
        env.reset(seed=0), envs.reset(seed=0)
        assert env.step([0])[1] == envs.step([[0]])[1] == evaluate(experiment, np.zeros(4), [0]) == config.pay


WORLD = """import json, logging, gymnasium as gym, numpy as np, ecogym, helpers
from ecogym.worlds import World
from ecogym_agents import Experiment, evaluate
from ecogym_agents.organisms import Module, Organism

logging.basicConfig(level="INFO")
TABLE = np.array(json.load(open("table.json")))

class Paid(World):
    observations = actions = 1

    def act(self, action):
        if action[0] > 0:
            return helpers.pay() + TABLE[1]
        return 0

class Eager(Organism):
    def __init__(self, settings, task):
        super().__init__(settings, task)
        self.motor = Module(1, 1)

    def act(self, observation, info):
        return 1 if self.age < 1 else 0

ecogym.register("Paid-v0", Paid)
experiment = Experiment.load("forage-blind", {"env.id": "Paid-v0", "organism.kind": Eager})
print(evaluate(experiment, [0, 0], [0])[0])
"""


def run_world(helpers="PAY = 1\ndef pay(): return PAY", table=(0, 10), arguments=("-",)):
    """Piped to a new process. Returns the fitness, and whether anything was compiled."""
    Path("helpers.py").write_text(helpers)
    Path("table.json").write_text(json.dumps(table))
    done = python("-B", *arguments, input=WORLD, env={"NUMBA_CACHE_DIR": str(Path("cache").resolve())})
    return float(done.stdout), "Compiling" in done.stderr


@pytest.mark.slow
def test_the_next_process_compiles_a_users_code_only_if_it_has_changed():
    assert run_world() == (11, True)
    assert run_world() == (11, False)
    assert run_world(table=(0, 20, 30)) == (21, False)
    assert run_world("PAY = 2\ndef pay(): return PAY") == (12, True)
    assert run_world("PAY = 2\ndef pay(): return -PAY") == (8, True)


@pytest.mark.slow
def test_a_damaged_cache_file_is_a_miss_and_is_mended():
    run_world()
    first, second = sorted(Path("cache").rglob("*.nbc"))
    good = first.read_bytes(), second.read_bytes()
    flipped = [bytes(byte ^ (i == len(content) // 2) for i, byte in enumerate(content)) for content in good]
    for damaged in ((b"", good[1][:100]), flipped, good[::-1]):
        first.write_bytes(damaged[0]), second.write_bytes(damaged[1])
        assert run_world() == (11, True)
    assert run_world() == (11, False)


def test_the_cache_keeps_only_its_newest_files(monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(Path("cache").resolve()))
    monkeypatch.setattr(cache, "MOST_FILES", 2)
    for value in (0.125, 0.375, 0.625):
        assert lived(program(f"out[0] = x + {value}"), [0]).item() == value
    assert len(list(Path("cache").rglob("*.nbc"))) == 2


def test_a_file_edited_after_its_import_runs_as_it_was_imported(monkeypatch):
    Path("edited.py").write_text("def pay(x):\n    return 1 if x > 0 else 2\n")
    monkeypatch.syspath_prepend(".")
    record = program("out[0] = edited.pay(x)", before="import edited")
    Path("edited.py").write_text("\n\ndef pay(x):\n    return 3\n")
    assert lived(record, [1, 0]).ravel().tolist() == [1, 2]
    del sys.modules["edited"]

"""Compiled code in other people's processes, caches and CPUs."""

import multiprocessing
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from ecogym_agents import evaluate, evolve
from support import ROOT, cli, posix_only, python, short

FIRST_STEP = (
    "import gymnasium as gym; env = gym.make('ecogym:EcoStone-v0'); env.reset(seed=0); print(env.step([-1])[1])"
)


def test_importing_ecogym_loads_nothing_heavy():
    python(
        "-c",
        "import sys, ecogym; assert not {'numba', 'pygame', 'deap', 'matplotlib', 'ecogym_agents'} & set(sys.modules)",
    )


def some_lives():
    envs = gym.make_vec("ecogym:EcoGrid-v0", 3)
    return envs.reset(seed=0)[0].tolist(), evaluate(short("stone-reactive"), np.ones(9), range(300), workers=2).tolist()


@pytest.mark.filterwarnings("ignore:.*fork.*")
@pytest.mark.parametrize("method", [pytest.param("fork", marks=posix_only), "spawn"])
def test_envs_and_lives_work_in_a_child_after_the_parent_has_used_them(method):
    expected = some_lives()
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(some_lives).get(120) == expected


@pytest.mark.slow
def test_many_processes_start_at_once_on_a_cold_cache_and_then_none_compiles():
    env = os.environ | {"NUMBA_CACHE_DIR": str(Path("cache").resolve())}
    command = [sys.executable, "-c", "import logging; logging.basicConfig(level='INFO'); " + FIRST_STEP]
    processes = [
        subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in range(4)
    ]
    outputs = [process.communicate() for process in processes]
    assert [out for out, _ in outputs] == ["0.0\n"] * 4
    assert any("Compiling for this CPU" in err for _, err in outputs)
    assert python(*command[1:], env=env).stderr == ""


def copy_of_the_package():
    return Path(shutil.copytree(ROOT / "ecogym", "ecogym", ignore=shutil.ignore_patterns("__pycache__")))


def test_editing_a_world_never_runs_stale_code(monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    stone = copy_of_the_package() / "worlds/stone.py"
    assert python("-c", FIRST_STEP).stdout == "0.0\n"
    assert list(Path("ecogym").rglob("*.nbc"))
    stone.write_text(stone.read_text("utf-8").replace("return 0.0", "return 17.0"), "utf-8")
    assert python("-c", FIRST_STEP).stdout == "17.0\n"


def test_an_edit_made_after_import_does_not_poison_the_cache():
    copy_of_the_package()
    edit = """import pathlib, ecogym.envs.single, ecogym.worlds.stone
stone = pathlib.Path("ecogym/worlds/stone.py")
stone.write_text(stone.read_text("utf-8").replace("return 0.0", "return 17.0"), "utf-8")
"""
    assert python("-c", edit + FIRST_STEP).stdout == "0.0\n"
    assert python("-c", FIRST_STEP).stdout == "17.0\n"


def test_it_runs_with_nowhere_to_write_a_cache():
    # Files where the cache folders would go stop even root, whom permissions would not.
    for folder in [path.parent for path in copy_of_the_package().rglob("__init__.py")]:
        (folder / "__pycache__").touch()
    Path("home").touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(Path("home").resolve()))
    assert python("-c", FIRST_STEP, env=nowhere).stdout == "0.0\n"


x86_only = pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs an x86 CPU")
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+sse2,+sse4.1,+avx,+avx2,+fma"}


@pytest.mark.parametrize(
    ("name", "workers", "env"),
    [
        ("forage-autonomous", 3, {"ECOGYM_LANES": "4"}),
        pytest.param("forage-autonomous", 1, AVX2, marks=x86_only),
        pytest.param("grid-aging", 2, AVX2, marks=x86_only),
        ("stone-predictive", 7, {"ECOGYM_LANES": "1"}),
    ],
)
def test_a_seed_gives_the_same_history_for_any_workers_width_and_cpu(name, workers, env):
    evolve(short(name, life__episodes=40), "here", workers=1)
    script = f"import ecogym_agents; ecogym_agents.evolve('here/experiment.toml', 'there', workers={workers})"
    python("-c", script, env=env)
    assert Path("there/history.csv").read_bytes() == Path("here/history.csv").read_bytes()


@x86_only
def test_a_cpu_without_fma_gets_the_same_results_and_a_warning():
    script = FIRST_STEP.replace("[-1])[1]", "[0.3])")
    old = python("-c", script, env={"NUMBA_CPU_NAME": "core2", "NUMBA_CPU_FEATURES": "+sse2"})
    assert "no FMA" in old.stderr
    assert old.stdout == python("-c", script).stdout


def test_help_needs_no_numba():
    assert "numba" not in python("-X", "importtime", "-m", "ecogym_agents", "--help").stderr
    assert "evolve" in cli("--help").stdout


@pytest.mark.slow
def test_a_class_with_no_file_travels_to_spawned_workers():
    script = """import gymnasium as gym, ecogym
from ecogym.worlds.stone import Stone

BONUS = [10, 20]

def bonus(force):
    return BONUS[force > 0]

class Generous(Stone):
    def act(self, action):
        if action[0] > -0.9:
            return bonus(action[0])
        return super().act(action)

def make():
    return gym.make(spec)

if __name__ == "__main__":
    ecogym.register("Generous-v0", Generous)
    spec = gym.spec("Generous-v0")
    envs = gym.vector.AsyncVectorEnv([make] * 2, context="spawn")
    envs.reset(seed=0)
    print(envs.step([[-1], [1]])[1].tolist())
    envs.close()
"""
    assert python("-c", script).stdout == "[0.0, 20.0]\n"

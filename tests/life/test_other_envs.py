"""The Gymnasium life, in envs that are not ours."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from ecogym import InputError
from ecogym.envs.single import WorldEnv
from ecogym_agents import Agent, Experiment, Policy, evaluate, evolve, live, rehearse, watch
from ecogym_agents.organisms import Organism, gene
from recipes import samples
from support import ROOT, live_by_hand, random_genomes, short


class Countdown(gym.Env):
    """Episodes of random length, whose observation is the steps left, and whose reward is the action."""

    observation_space = spaces.Box(0, 9, (1, 1), np.int64)

    def __init__(self, actions="discrete"):
        self.action_space = {
            "discrete": spaces.Discrete(3, start=5),
            "double": spaces.Box(0.1, 0.7, (1, 1), np.float64),
            "whole": spaces.Box(-3, 3, (1,), np.int32),
            "unbounded": spaces.Box(-np.inf, np.inf, (1,)),
            "binary": spaces.MultiBinary(2),
        }[actions]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = self.np_random.integers(1, 10)
        return np.array([[self.left]]), {}

    def step(self, action):
        assert action in self.action_space
        self.left -= 1
        return np.array([[self.left]]), float(np.sum(action)), self.left == 0, False, {}


class Generous(WorldEnv):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward + 1, *rest


gym.register("Countdown-v0", Countdown, max_episode_steps=6)
gym.register("Endless-v0", Countdown)
gym.register("Generous-v0", Generous, max_episode_steps=50, kwargs={"world": "ecogym.worlds.forage:Forage"})


def elsewhere(env_id, **overrides):
    return short("grid-autoteaching", env__id=env_id, life__infancy=1, **overrides)


@pytest.mark.parametrize(
    ("env_id", "overrides"),
    [
        ("CartPole-v1", {}),
        ("Pendulum-v1", {}),
        *(("Countdown-v0", {"env__actions": kind}) for kind in ("discrete", "double", "whole", "unbounded")),
    ],
)
def test_lives_that_end_at_different_times_score_as_they_do_alone(env_id, overrides):
    experiment = elsewhere(env_id, **overrides)
    genomes = random_genomes(experiment, 19)
    lives = live(experiment, genomes, range(19))
    for seed, genome in enumerate(genomes):
        fitness, agent = live_by_hand(experiment, genome, seed)
        assert lives.fitness[seed] == fitness
        assert np.array_equal(lives.weights["motor"][seed], agent.weights["motor"])


def test_nothing_leaks_across_a_reset_in_a_trace_or_its_rehearsal():
    experiment = elsewhere("Countdown-v0")
    genomes = random_genomes(experiment, 30)
    lives = live(experiment, genomes, range(30), trace=True)
    trace, lived = lives.trace, ~np.isnan(lives.trace["reward"])
    assert len(set(lived.sum(axis=1))) > 5
    assert np.array_equal(trace["next_observation"][lived], trace["observation"][lived] - 1)
    assert np.array_equal(trace["reward"][lived], trace["action"][lived, 0])
    assert np.array_equal(np.nansum(trace["reward"], axis=1), lives.episode_rewards.sum(axis=1))
    assert np.array_equal(rehearse(experiment, genomes, range(30), trace).weights["motor"], lives.weights["motor"])


def test_a_wrapper_with_a_memory_carries_nothing_between_lives():
    experiment = short("stone-reactive", env__wrappers=["gymnasium.wrappers:NormalizeObservation"])
    genomes = random_genomes(experiment, 3)
    expected = [live_by_hand(experiment, genome, seed)[0] for seed, genome in enumerate(genomes)]
    assert (
        evaluate(experiment, genomes, range(3)).tolist() == evaluate(experiment, genomes, range(3)).tolist() == expected
    )


def test_a_subclass_of_our_env_is_never_fused_behind_its_back():
    plain, generous = (
        evaluate(short("forage-assisted", env__id=name), np.ones(4), range(3))
        for name in ("EcoForage-v0", "Generous-v0")
    )
    assert np.array_equal(generous, plain + 200)


def test_a_wrapper_from_python_must_be_supplied_again_unchanged():
    def run(bonus, generations):
        wrappers = [lambda env: gym.wrappers.TransformReward(env, lambda reward: reward + bonus)]
        return evolve(
            short("stone-reactive", env__wrappers=wrappers, life__episodes=1, evolution__generations=generations), "run"
        )

    assert run(100, 1).history["worst"][0] > 4000
    with pytest.raises(InputError, match="its world, organism or wrappers have changed"):
        run(200, 2)
    with pytest.raises(InputError, match="pass it again from Python"):
        evolve("run/experiment.toml", "run")
    assert run(100, 2).generations == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"env.id": "Countdown-v0", "env.actions": "binary"}, "MultiBinary actions"),
        ({"env.id": "Endless-v0"}, "no time limit, so a life might never end; set env.max_episode_steps"),
        ({"env.id": "CartPole-v1", "env.gravity": 1}, "unexpected keyword argument 'gravity'"),
        ({"env.id": "Countdown-v0", "env.actions": "whole", "organism.kind": "assisted"}, "needs info keys blind"),
    ],
)
def test_an_unsupported_env_gets_a_clear_message(settings, message):
    with pytest.raises(InputError, match=message):
        Experiment.load("grid-aging", settings)


class Scripted(gym.Env):
    """Three steps to an episode. Its keywords replace its spaces, or what it returns."""

    def __init__(self, seen=None, actions=None, reward=lambda action: 1.0, info=lambda env: {}, seeder=None):
        self.observation_space, self.action_space = seen or spaces.Box(0, 1, (1,)), actions or spaces.Box(-1, 1, (1,))
        self.reward, self.info, self.seeder = reward, info, seeder

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.observation_space.seed(seed % 1000)
            self.given = self.seeder and self.seeder(seed)
        self.steps = 0
        return self.observation_space.sample(), self.info(self)

    def step(self, action):
        assert action in self.action_space or np.asarray(action) in self.action_space
        self.steps += 1
        return self.observation_space.sample(), self.reward(action), False, self.steps == 3, self.info(self)


gym.register("Scripted-v0", Scripted, max_episode_steps=3)


def scripted(**settings):
    tiny = {"life.episodes": 1, "evolution.generations": 2, "evolution.population": 4, "evolution.parents": 2}
    named = {key.replace("__", ".") if "__" in key else f"env.{key}": value for key, value in settings.items()}
    return Experiment.load("Scripted-v0", tiny | named)


class Reader(Organism):
    reads = ("hint",)

    def __init__(self, settings, task):
        super().__init__(settings, task)
        self.unused = gene()

    def act(self, observation, info):
        return info.hint


def test_observations_of_any_fixed_form_are_flattened_in_every_driver():
    parts = {"cell": spaces.Discrete(3, start=4), "more": spaces.Tuple([spaces.Box(0, 1, ()), spaces.MultiBinary(2)])}
    experiment = scripted(seen=spaces.Dict(parts), reward=lambda action: float(action[0]))
    genome = random_genomes(experiment, 1)[0]
    lives, (first, _) = live(experiment, genome, range(2), trace="observation"), experiment.make_env().reset(seed=0)
    one_hot = [first["cell"] == cell for cell in (4, 5, 6)]
    assert lives.trace["observation"][0, 0].tolist() == [*one_hot, first["more"][0], *first["more"][1]]
    assert lives.fitness.tolist() == [live_by_hand(experiment, genome, seed)[0] for seed in range(2)]
    envs, policy = gym.vector.SyncVectorEnv([experiment.make_env] * 2), Policy(experiment, genome)
    actions = policy.reset(*envs.reset(seed=0))
    assert actions[0] == Agent(experiment, genome).act(first) and policy.step(*envs.step(actions)).shape == (2, 1)
    assert watch(experiment, "life.gif", genome=genome).path.exists()


@pytest.mark.parametrize("env_id", ["FrozenLake-v1", "Blackjack-v1"])
def test_gymnasiums_toy_envs_evolve_from_their_id(env_id):
    changes = {
        "evolution.generations": 2,
        "evolution.population": 4,
        "evolution.parents": 1,
        "env.max_episode_steps": 9,
    }
    run = evolve(Experiment.load(env_id, changes), "run")
    assert run.generations == 2 and run.experiment.life.episodes == 2


def test_the_id_of_a_fused_world_gets_the_full_budget():
    assert Experiment.load("ecogym:EcoGrid-v0").life.episodes == 70
    with pytest.raises(InputError, match="did you mean 'Acrobot-v1'"):
        Experiment.load("Acrobat-v1")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"seen": spaces.Dict(x=spaces.Discrete(2), mission=spaces.Text(5))}, r"observation\['mission'\] is a Text"),
        ({"seen": spaces.Sequence(spaces.Discrete(2))}, "observation is a Sequence"),
        ({"reward": lambda action: np.ones(2)}, r"reward must be one number, but is of shape \(2,\)"),
        ({"reward": lambda action: None}, "reward must be one number, but is None"),
        ({"actions": spaces.Discrete(2, start=2**30)}, "count only to"),
        ({"seeder": lambda seed: 1 / 0}, "ZeroDivisionError"),
    ],
)
def test_what_cannot_be_lived_is_refused_at_load_with_its_cause(settings, message):
    with pytest.raises(InputError, match=message):
        scripted(**settings)


@pytest.mark.parametrize("reward", [np.array([0.5]), np.array(0.5), np.float32(0.5), [0.5]])
def test_a_reward_of_one_number_may_have_any_form(reward):
    experiment = scripted(reward=lambda action: reward)
    assert evaluate(experiment, np.zeros(experiment.genome_size), [0]).tolist() == [1.5]


@pytest.mark.parametrize(
    ("space", "middle"),
    [
        (spaces.Box(np.finfo("f").min, np.finfo("f").max, (1,)), 0),
        (spaces.Box(np.finfo("d").min, np.finfo("d").max, (1,), np.float64), 0),
        (spaces.Box(4, np.finfo("f").max, (1,)), 5),
        (spaces.Box(-np.inf, np.inf, (1,), np.int64), 0),
        (spaces.Box(0, 254, (1,), np.uint8), 127),
        (spaces.Box(2, 4, ()), 3),
    ],
)
def test_an_output_of_a_half_is_the_middle_of_a_box_and_the_largest_number_is_no_bound(space, middle):
    experiment = scripted(actions=space, organism__kind=Reader, info=lambda env: {"hint": 0.5})
    agent = Agent(experiment, [0])
    assert agent.act([0], {"hint": 0.5}) == middle and agent.act([0], {"hint": 1}) in space
    assert agent.act([0], {"hint": 1}) == (254 if middle == 127 else middle + 1)


@pytest.mark.parametrize(
    ("seeder", "expected"),
    [(int, 2**40 + 2**31 + 5), (lambda seed: np.random.RandomState(seed) and seed, 2**31 + 5), (np.int32, 5)],
)
def test_a_seed_is_cut_only_as_far_as_the_env_needs(seeder, expected):
    experiment = scripted(seeder=seeder, info=lambda env: {"hint": env.given == expected})
    lives = live(experiment, np.zeros(experiment.genome_size), [2**40 + 2**31 + 5, 6], trace="info.hint")
    assert lives.trace["info.hint"][:, 0].tolist() == [1, 0]


def test_info_keeps_its_value_whatever_its_first_type_and_unread_info_may_have_any_form():
    def info(env):
        return {"hint": 0.75 if env.steps else 0, "contacts": np.zeros(env.steps) if env.steps > 1 else 0}

    experiment = scripted(info=info, organism__kind=Reader, reward=lambda action: float(action[0]))
    assert live(experiment, [0], range(3)).fitness.tolist() == [-1 + 0.5 + 0.5] * 3
    with pytest.raises(InputError, match=r"info\['hint'\] was True or False at first, and is now 0.5"):
        evaluate(scripted(info=lambda env: {"hint": env.steps > 1 and 0.5}, organism__kind=Reader), [0], [0])


def test_one_env_is_open_at_a_time():
    opened, most = set(), []

    class Exclusive(gym.Wrapper):
        def __init__(self, env):
            super().__init__(env)
            opened.add(id(self))
            most.append(len(opened))

        def close(self):
            opened.remove(id(self))

    evolve(scripted(wrappers=[Exclusive]), workers=1)
    assert max(most) == 1 and not opened


def test_the_time_limit_is_found_where_the_spec_is_lost():
    class Uncopyable(gym.Wrapper):
        spec = None

    limits = {"env.max_episode_steps": 4}, {"env.wrappers": [lambda env: gym.wrappers.TimeLimit(env, 4), Uncopyable]}
    for limit in limits:
        assert Experiment.load("Endless-v0", {"env.wrappers": [Uncopyable]} | limit).plan.task.cycles == 2 * 4


def test_the_documented_scaling_gives_an_observation_the_same_meaning_all_life():
    scope = {}
    exec(next(sample for sample in samples(ROOT / "docs/extending.md", "python") if "standardised" in sample), scope)
    env = scope["scaled"].make_env()
    young = env.reset(seed=0)[0]
    for _ in range(50):
        env.reset(), env.step(1)
    assert np.array_equal(env.reset(seed=0)[0], young)
    seen = live(scope["scaled"], scope["genomes"], range(100), trace="observation").trace["observation"]
    assert np.nanstd(seen, axis=(0, 1)) == pytest.approx(1, abs=0.5)


def test_the_highest_output_is_the_choice_among_a_discretes_actions():
    class Chooser(Reader):
        def act(self, observation, info):
            return 0.3, info.hint, 0.1

    experiment = scripted(actions=spaces.Discrete(3, start=5), organism__kind=Chooser, info=lambda env: {"hint": 0})
    assert [Agent(experiment, [0]).act([0], {"hint": hint}) for hint in (0.0, 0.3, 0.9)] == [5, 5, 6]

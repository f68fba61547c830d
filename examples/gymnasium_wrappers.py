"""Gymnasium's own wrappers, on a single env and on both kinds of vector env."""

import gymnasium as gym
from gymnasium import wrappers

import ecogym  # noqa: F401 (registers the worlds)


def stack(env):
    return wrappers.FrameStackObservation(env, 4)


def main():
    single = wrappers.RecordEpisodeStatistics(stack(wrappers.NormalizeObservation(gym.make("EcoGrid-v0"))))
    # The native vector env takes vector wrappers. Wrappers of single envs need separate envs, in "sync" mode.
    native = wrappers.vector.NormalizeObservation(gym.make_vec("EcoGrid-v0", 8))
    separate = gym.make_vec("EcoGrid-v0", 8, vectorization_mode="sync", wrappers=[stack])
    envs = {
        "single": single,
        "native": wrappers.vector.RecordEpisodeStatistics(native),
        "sync": wrappers.vector.RecordEpisodeStatistics(separate),
    }
    found = {}
    for name, env in envs.items():
        env.reset(seed=0)
        for _ in range(50):
            observation, _, _, _, info = env.step(env.action_space.sample())
        found[name] = observation.shape, info["episode"]["l"]
        print(f"{name}: observations of shape {observation.shape}, episode returns {info['episode']['r']}")
    return found


if __name__ == "__main__":
    main()

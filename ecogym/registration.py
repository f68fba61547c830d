"""Put a world in Gymnasium's registry."""

import gymnasium as gym

ENTRY_POINT = "ecogym.envs.single:WorldEnv"
VECTOR_ENTRY_POINT = "ecogym.envs.vector:WorldVectorEnv"


def register(env_id: str, world: str | type, max_episode_steps: int = 50) -> None:
    """Give a world a single env, a native vector env and the fused life.

    Args:
        env_id: The id for `gym.make` and `Experiment.load`, such as "Maze-v0".
        world: A subclass of `World`, or its name as "module:Class".
        max_episode_steps: The length of an episode that does not terminate.
    """
    if isinstance(world, type) and world.__module__ != "__main__" and "." not in world.__qualname__:
        # A name keeps the spec fit for JSON. A class in a script or a function has none that others could import.
        world = f"{world.__module__}:{world.__qualname__}"
    gym.register(
        env_id,
        entry_point=ENTRY_POINT,
        vector_entry_point=VECTOR_ENTRY_POINT,
        max_episode_steps=max_episode_steps,
        kwargs={"world": world},
    )

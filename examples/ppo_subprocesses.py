"""Stable-Baselines3's PPO with envs in spawned workers, and a video of the result. It needs the `rl` extra."""

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecVideoRecorder

import ecogym

ENV_ID = "ecogym:EcoStone-v0"  # the prefix makes each new process import ecogym


def main(steps=40_000):
    envs = make_vec_env(ENV_ID, n_envs=2, seed=0, vec_env_cls=SubprocVecEnv, vec_env_kwargs={"start_method": "spawn"})
    model = PPO("MlpPolicy", envs, n_steps=500, batch_size=250, gamma=0, learning_rate=2e-3, seed=0).learn(steps)

    filmed = VecVideoRecorder(envs, "videos", lambda step: step == 0, video_length=20)
    observations = filmed.reset()
    for _ in range(20):
        observations, *_ = filmed.step(model.predict(observations, deterministic=True)[0])
    filmed.close()
    score = ecogym.score(ENV_ID, model).mean()
    print(f"PPO scores {score:.0f}")
    return score


if __name__ == "__main__":
    main()

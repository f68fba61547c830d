"""A plain Gymnasium loop: one life of foraging, with the expert policy where yours would go."""

import gymnasium as gym

import ecogym


def main(episodes=70):
    env = gym.make("EcoForage-v0")  # add render_mode="human" to watch
    policy, eaten = ecogym.expert(env), 0.0
    for episode in range(episodes):
        observation, _ = env.reset(seed=None if episode else 0)
        truncated = False
        while not truncated:
            observation, reward, _, truncated, _ = env.step(policy(observation))
            eaten += reward
    print(f"ate {eaten:.0f}; random actions eat {ecogym.score('EcoForage-v0', 'random', episodes=episodes).mean():.0f}")
    return eaten


if __name__ == "__main__":
    main()

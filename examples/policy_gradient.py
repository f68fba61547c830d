"""A single-file actor-critic in CleanRL's manner, with same-step autoreset. It needs PyTorch."""

import gymnasium as gym
import torch
from torch import nn

import ecogym

ENVS, STEPS, GAMMA, LAMBDA = 256, 20, 0.95, 0.9


def network():
    return nn.Sequential(nn.Linear(1, 16), nn.Tanh(), nn.Linear(16, 1))


def centred(observations):
    return 4 * torch.as_tensor(observations) - 2


def main(updates=300):
    torch.manual_seed(0)
    envs = gym.make_vec("EcoForage-v0", ENVS, autoreset_mode="SameStep", blind_probability=0)
    actor, critic = network(), network()
    optimiser = torch.optim.Adam([*actor.parameters(), *critic.parameters()], lr=0.01)
    observations, _ = envs.reset(seed=0)
    for _ in range(updates):
        rollout = []
        for _ in range(STEPS):
            policy, value = torch.distributions.Normal(actor(centred(observations)), 0.3), critic(centred(observations))
            actions = policy.sample()
            observations, rewards, _, truncated, info = envs.step(actions.numpy())
            # An episode that was cut short could have gone on, so its value is that of its final observation.
            following = observations.copy()
            for i in truncated.nonzero()[0]:
                following[i] = info["final_obs"][i]
            target = torch.as_tensor(rewards).float()[:, None] + GAMMA * critic(centred(following)).detach()
            rollout.append((policy.log_prob(actions), target - value, torch.as_tensor(~truncated)[:, None]))
        loss = advantage = 0
        for log_probability, surprise, going in reversed(rollout):
            advantage = surprise.detach() + GAMMA * LAMBDA * going * advantage
            loss += (surprise.square() - advantage * log_probability).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    score = ecogym.score("EcoForage-v0", lambda seen: actor(centred(seen)).detach(), blind_probability=0).mean()
    print(f"the policy eats {score:.0f}; random actions eat about 10")
    return score


if __name__ == "__main__":
    main()

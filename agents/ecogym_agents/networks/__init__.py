"""Small networks of logistic units, and backpropagation."""

from ecogym_agents.networks.module import Module

__all__ = ["Module"]

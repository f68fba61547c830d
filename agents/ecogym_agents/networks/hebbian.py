"""A module whose synapses change by a rule that evolves.

After Soltoggio and others, "Evolutionary advantages of neuromodulated plasticity in dynamic, reward-based scenarios",
Artificial Life XI (2008).
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecogym.errors import InputError
from ecogym.lanes import Row, fma, number, row
from ecogym_agents.networks.layers import Layer
from ecogym_agents.networks.network import Activation, Memory, Network

GENES_PER_SYNAPSE = 5


class Hebbian(Network):
    """A network whose weights are random at birth. Each synapse's A, B, C, D and rate are genes, in that order.

    `learn` adds modulation × rate × (A × pre × post + B × pre + C × post + D) to each weight. A bias is a synapse from
    a unit that is always 1.

    Args:
        *sizes: The inputs, the units in each hidden layer, and the outputs.
        biases: Whether units have a bias.
        inherited: True makes the weights at birth genes too.
        linear: Leave the outputs unsquashed, in place of logistic.
        activation: Of the hidden units: "logistic", "tanh" or "relu".
        recurrent: Hidden units also see their own last values, which last an "episode" or a "life".
        limit: Weights stay within ± this.
    """

    def __init__(
        self,
        *sizes: int,
        biases: bool = True,
        inherited: bool = False,
        linear: bool = False,
        activation: Activation = "logistic",
        recurrent: Memory | None = None,
        limit: float | None = None,
    ) -> None:
        super().__init__(sizes, biases, activation, recurrent, linear)
        if limit is not None and not limit > 0:
            raise InputError(f"a module's limit = {limit!r}: must be above 0")
        self.rules = tuple(row(GENES_PER_SYNAPSE * len(weights)) for weights in self.weights)
        self.learns, self.inherited, self.limit = True, inherited, None if limit is None else float(limit)
        self.modulation = number(math.nan)  # kept for traces and the viewer

    @property
    def shape(self) -> str:
        return f"{super().shape} Hebbian"

    @property
    def genes(self) -> tuple[Row, ...]:
        return *super().genes, *self.rules

    def genes_by_layer(self, genes: NDArray[Any]) -> list[dict[str, NDArray[Any]]]:
        weights, rules = np.split(genes, [self.weight_count * self.inherited])
        layers = self.by_layer(weights) if self.inherited else [{} for _ in self.layers]
        for found, layer, rule in zip(
            layers, self.layers, self._split(rules.reshape(-1, GENES_PER_SYNAPSE)), strict=True
        ):
            found["rules"] = rule.reshape(len(layer.activation), -1, GENES_PER_SYNAPSE)
        return layers

    def learn(self, modulation: float = 1.0) -> None:
        """Change every weight by its rule, from the activity in the last `forward`."""
        self.modulation = modulation
        if self.status == "intact":
            for layer, rules in zip(self.layers, self.rules, strict=True):
                self._change_layer(layer, rules, self.modulation)

    def _change_layer(self, layer: Layer, rules: Row, modulation: float) -> None:
        inputs, weights = layer.below.activation, layer.weights
        for unit, post in enumerate(layer.activation):
            first = unit * layer.stride
            for i, pre in enumerate(inputs):
                self._change(weights, rules, first + i, pre, post, modulation)
            for i, pre in enumerate(layer.context):
                self._change(weights, rules, first + len(inputs) + i, pre, post, modulation)
            if layer.stride > layer.sources:
                self._change(weights, rules, first + layer.sources, 1.0, post, modulation)

    def _change(self, weights: Row, rules: Row, synapse: int, pre: float, post: float, modulation: float) -> None:
        at = GENES_PER_SYNAPSE * synapse
        a, b, c, d, rate = rules[at], rules[at + 1], rules[at + 2], rules[at + 3], rules[at + 4]
        weight = fma(modulation * rate, fma(fma(a, post, b), pre, fma(c, post, d)), weights[synapse])
        weights[synapse] = weight if self.limit is None else max(min(weight, self.limit), -self.limit)

"""A module: one network within an organism, which is inherited, or learns by backpropagation, or both."""

import math
import numbers
from typing import Any

from ecogym.errors import InputError
from ecogym.lanes import Numbers, fill, row
from ecogym.lanes.primitives import require
from ecogym_agents.networks.network import Activation, Memory, Network

_NO_TARGET = 2.0**127
"""Stands for a target of None. NaN would not do, since a target that really is NaN must not pass unnoticed."""


class Module(Network):
    """A layered network that is inherited, or learns by backpropagation, or both.

    Args:
        *sizes: The inputs, the units in each hidden layer, and the outputs.
        biases: Whether units have a bias.
        learning_rate: With none, its weights are genes. With one, they are random at birth and changed by `learn`.
        inherited: True starts a learning module from genes.
        linear: Leave the outputs unsquashed, in place of logistic.
        activation: Of the hidden units: "logistic", "tanh" or "relu".
        recurrent: Hidden units also see their own last values, which last an "episode" or a "life".
    """

    def __init__(
        self,
        *sizes: int,
        biases: bool = True,
        learning_rate: float | None = None,
        inherited: bool | None = None,
        linear: bool = False,
        activation: Activation = "logistic",
        recurrent: Memory | None = None,
    ) -> None:
        super().__init__(sizes, biases, activation, recurrent, linear)
        if not (learning_rate is None or (isinstance(learning_rate, numbers.Real) and math.isfinite(learning_rate))):
            raise InputError(
                "a module's learning_rate must be a finite number; for a gene, write learn(..., rate=gene)"
            )
        self.learning_rate = None if learning_rate is None else float(learning_rate)
        self.learns = learning_rate is not None
        self.inherited = not self.learns if inherited is None else inherited
        # Kept for traces and the viewer: the last lesson, and how far the outputs then fell short of it.
        self.target, self.shortfall = row(sizes[-1], math.nan), row(sizes[-1])

    def learn(self, *targets: Numbers | None, rate: float | None = None) -> None:
        """Move the outputs of the last `forward` toward the targets: one step down half the squared error.

        Args:
            *targets: Numbers, rows or tuples, as many in all as the outputs. None teaches that output nothing.
            rate: Replaces the `learning_rate`. It may be a gene.
        """
        self.learn_where(True, *targets, rate=rate)

    def learn_where(self, taught: bool, *targets: Numbers | None, rate: float | None = None) -> None:
        """`learn`, but only if `taught`."""
        step: Any = self.learning_rate if rate is None else rate
        require(step is not None, "this module has no learning_rate, so it cannot learn; give it one, or pass rate=")
        given: tuple[Any, ...] = ()
        has_gaps = False
        for each in targets:
            given += (_NO_TARGET if each is None else each,)
            has_gaps |= each is None
        fill(self.target, given)
        for i in range(len(self.output)):
            target, output = self.target[i], self.output[i]
            counts = taught and not (has_gaps and target == _NO_TARGET)
            self.top.delta[i] = (target - output) * (self.top.slope(output) * step) if counts else 0.0
            self.target[i] = target if counts else math.nan
        if self.status == "intact":
            self.top.backpropagate()
        for i in range(len(self.output)):
            self.shortfall[i] = self.target[i] - self.output[i]

import numpy as np
import pytest

from ecogym.lanes import Record, flag, row
from ecogym.lanes.batch import Batch
from ecogym.lanes.kernels import kernel
from ecogym.lanes.layout import Layout
from ecogym_agents.organisms import Hebbian, Module, gene
from reference import Net


class Lesson(Record):
    def __init__(self, module):
        self.module, self.taught = module, flag()
        self.inputs, self.targets = row(len(module.input)), row(len(module.output))


@kernel()
def ask(lesson, index):
    lesson.module.forward(lesson.inputs)


@kernel()
def teach(lesson, index):
    lesson.module.learn_where(lesson.taught, lesson.targets)


@kernel()
def teach_the_last_output(lesson, index):
    if lesson.taught:
        lesson.module.learn(None, lesson.targets[1], rate=lesson.inputs[0] * 0 + 0.7)


@kernel(modulation=float)
def modulate(lesson, index, modulation):
    lesson.module.learn(modulation)


KINDS = [
    ((3, 1), {"biases": True}),
    ((2, 2, 1), {"biases": False}),
    ((4, 5, 3, 2), {"biases": True}),
    ((2, 3, 2), {"biases": True, "linear": True}),
    ((2, 4, 3, 2), {"biases": True, "activation": "tanh"}),
    ((3, 6, 2), {"biases": False, "activation": "relu"}),
    ((2, 3, 4, 2), {"biases": True, "activation": "tanh", "recurrent": "life"}),
    ((11, 6, 1), {"biases": True, "recurrent": "life"}),  # wide enough to sum four units at once, with two left over
]


def prepared(module):
    """Two copies with the same random weights, of which the first is taught."""
    lesson, rng = Lesson(module), np.random.default_rng(0)
    batch, weights = Batch(Layout(lesson), 2, 4), rng.uniform(-1, 1, module.weight_count).astype(np.float32)
    batch.write(weights, *module.weights)
    batch.write([[True], [False]], lesson.taught)
    return lesson, batch, weights, rng.uniform(-1, 1, (3, len(module.input))).astype(np.float32)


@pytest.mark.parametrize(
    ("sizes", "options", "teaching", "counted"),
    [*((*kind, teach, slice(None)) for kind in KINDS), (*KINDS[4], teach_the_last_output, slice(1, None))],
)
def test_a_learning_step_follows_the_numerical_gradient_where_it_is_taught(sizes, options, teaching, counted):
    module = Module(*sizes, **options, learning_rate=0.7 if teaching is teach else None)
    lesson, batch, weights, inputs = prepared(module)
    net, targets = Net(weights, sizes, **options), np.float32([0.9, -0.2][: sizes[-1]])
    for each in inputs:
        contexts = [context.copy() for context in net.contexts]
        batch.write([*each, *targets], lesson.inputs, lesson.targets)
        batch.run(ask)
        assert batch.read(module.output)[0] == pytest.approx(net(*each), abs=2e-6)
    batch.run(teaching)

    def error(at):
        changed = Net(at, sizes, **options)
        changed.contexts = [context.copy() for context in contexts]
        return np.square(changed(*inputs[-1]) - targets)[counted].sum() / 2

    steps = np.eye(len(weights)) * 1e-6
    gradient = np.array([(error(weights + step) - error(weights - step)) / 2e-6 for step in steps])
    taught, untaught = batch.read(*module.weights)
    assert taught - weights == pytest.approx(-0.7 * gradient, abs=2e-6) and np.abs(gradient).max() > 1e-3
    assert np.array_equal(untaught, weights)


@pytest.mark.parametrize(("sizes", "options", "limit"), [(*KINDS[1], None), (*KINDS[3], 0.8), (*KINDS[6], None)])
def test_hebbian_synapses_follow_their_rules(sizes, options, limit):
    module = Hebbian(*sizes, **options, limit=limit)
    lesson, batch, weights, inputs = prepared(module)
    net, rules = Net(weights, sizes, **options), np.random.default_rng(1).uniform(-1, 1, 5 * len(weights)).astype("f")
    batch.write(rules, *module.genes)
    for each, modulation in zip(inputs, (0.5, -1, 0.25), strict=True):
        batch.write(each, lesson.inputs)
        batch.run(ask)
        batch.run(modulate, modulation)
        assert batch.read(module.output)[0] == pytest.approx(net(*each), abs=1e-5)
        net.hebb(rules, modulation, limit or np.inf)
    assert batch.read(*module.weights)[0] == pytest.approx(net.weights, abs=1e-5)


@pytest.mark.parametrize(
    ("sizes", "options", "message"),
    [
        ((2, 2, 1), {"activation": "sigmoid"}, "must be one of 'logistic', 'tanh', 'relu'"),
        ((2, 2, 1), {"recurrent": True}, "must be one of None, 'episode', 'life'"),
        ((2, 1), {"activation": "tanh"}, "has none"),
        ((2, 1), {"recurrent": "life"}, "has none"),
        ((2, 1), {"learning_rate": gene()}, "rate=gene"),
        ((2, 1.5), {}, "whole number"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(sizes, options, message):
    with pytest.raises(ValueError, match=message):
        Module(*sizes, **options)


@pytest.mark.parametrize("sizes", [(3,), (2, 0, 1), (3000, 1), (1000, 1000)])
def test_impossible_and_oversized_shapes_are_refused(sizes):
    with pytest.raises(ValueError, match="module"):
        Module(*sizes)

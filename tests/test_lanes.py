import numpy as np
import pytest

from ecogym.lanes import Record, Stream, atan2_turns, clip, cos_turns, flag, logistic, number, row, sin_turns, where
from ecogym.lanes.batch import Batch
from ecogym.lanes.fields import Field
from ecogym.lanes.kernels import array, kernel, open_block
from ecogym.lanes.layout import Layout, fields_of
from ecogym.lanes.streams import NEWBORN, WORLD, fold_seeds, seed_lane


@kernel()
def compute(state, constants):
    for block in range(len(state) - 1):
        open_block(state, constants, block).compute()


@kernel(array("uint64"))
def seed_both(state, constants, seed):
    seed_lane(state[0], 0, 0, seed[0], WORLD)
    seed_lane(state[0], 0, 1, seed[0], NEWBORN)


class Functions(Record):
    def __init__(self):
        self.x, self.y, self.out = number(), number(), row(7)

    def compute(self):
        x, y = self.x, self.y
        self.out[0], self.out[1], self.out[2], self.out[3] = logistic(x), sin_turns(x), cos_turns(x), atan2_turns(y, x)
        self.out[4] = (1 - x) * 3 / (abs(-y) + 2)
        self.out[5] = where((x < y) & ~(x <= 0) | (x == 5) ^ (y != y), x, 7) + (x >= y)
        self.out[6] = clip(x, -1, 1)


def apply(x, y=0.0, width=16):
    record = Functions()
    batch = Batch(Layout(record, width), len(x))
    batch.write(np.stack(np.broadcast_arrays(x, y), axis=1), record.x, record.y)
    batch.run(compute)
    return batch.read(record.out).T


def test_logistic_is_within_its_stated_error():
    x = np.linspace(-40, 40, 1_000_001, dtype=np.float32)
    assert np.abs(apply(x)[0] - 1 / (1 + np.exp(-x.astype(float)))).max() < 3e-7


def test_logistic_stays_in_range_for_any_input():
    values = apply(np.array([-np.inf, -3e38, 0, 3e38, np.inf, np.nan]))[0]
    assert ((values > 1e-12) & (values <= 1)).all()
    assert values[2] == 0.5


def test_sine_and_cosine_are_within_their_stated_error():
    turns = np.linspace(-3, 3, 1_000_001, dtype=np.float32)
    _, sin, cos, *_ = apply(turns)
    assert np.abs(sin - np.sin(2 * np.pi * turns.astype(float))).max() < 3e-7
    assert np.abs(cos - np.cos(2 * np.pi * turns.astype(float))).max() < 3e-7


def test_arctangent_is_within_its_stated_error():
    rng = np.random.default_rng(0)
    x, y = (rng.normal(size=(2, 500_000)) * 10 ** rng.uniform(-6, 6, 500_000)).astype(np.float32)
    assert np.abs(apply(x, y)[3] - np.arctan2(y.astype(float), x) / (2 * np.pi)).max() < 4e-7
    assert apply([0, 1, 0, -1, 0], [0, 0, 1, 0, -1])[3].tolist() == [0, 0, 0.25, 0.5, -0.25]


def test_operators_round_as_float32_does():
    x, y = np.random.default_rng(0).normal(size=(2, 1000)).astype(np.float32)
    out = apply(x, y)
    assert np.array_equal(out[4], (1 - x) * 3 / (abs(y) + 2))
    assert np.array_equal(out[5], np.where((x < y) & (x > 0), x, 7) + (x >= y))
    assert np.array_equal(out[6], x.clip(-1, 1))


@pytest.mark.parametrize("width", [1, 4, 64])
def test_every_width_gives_the_same_bits(width):
    x, y = np.random.default_rng(0).normal(0, 5, (2, 1001))
    assert apply(x, y, width).tobytes() == apply(x, y).tobytes()


class Draws(Record):
    def __init__(self):
        self.random, self.wanted, self.value = Stream(), flag(), number()

    def compute(self):
        self.value = self.random.uniform_where(self.wanted)


def streams_at_1_2_3_4(wanted):
    record = Draws()
    batch = Batch(Layout(record, 4), len(wanted))
    batch.state.view(np.uint32)[0, :4] = [[1], [2], [3], [4]]
    batch.write(np.array(wanted)[:, None], record.wanted)
    return record, batch


def test_the_stream_is_xoshiro128_plus():
    published = [5, 12295, 25178119, 27286542, 39879690, 1140358681, 3276312097, 4110231701, 399823256, 2144435200]
    record, batch = streams_at_1_2_3_4([True])
    for output in published:
        s0, _, _, s3 = batch.read(*fields_of(record.random)).view(np.uint32)[0].tolist()
        batch.run(compute)
        assert (s0 + s3) % 2**32 == output
        assert batch.read(record.value).item() == (output >> 8) / 2**24


def test_a_masked_draw_leaves_other_lanes_alone():
    _, batch = streams_at_1_2_3_4([True, False])
    batch.run(compute)
    assert batch.state.view(np.uint32)[0, :4, :2].T.tolist() == [[7, 0, 1026, 12288], [1, 2, 3, 4]]


def test_streams_are_seeded_by_splitmix64():
    batch = Batch(Layout(Stream(), 2), 2)
    batch.run(seed_both, fold_seeds([1234567]))
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423, 4593380528125082431]
    assert batch.state[0].T.copy().view("<u8").ravel().tolist() == published


def test_a_kernel_rejects_arrays_of_another_dtype_or_stride():
    batch = Batch(Layout(Stream(), 2), 2)
    for wrong in (np.zeros(1), np.zeros(4, np.uint64)[::2], np.zeros((1, 1), np.uint64)):
        with pytest.raises(TypeError):
            batch.run(seed_both, wrong)


def test_a_field_has_no_truth_value_in_python():
    with pytest.raises(TypeError, match="only inside compiled"):
        bool(Field("flag"))

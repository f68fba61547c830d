"""What lane code may use, with results worked by hand. Each program also runs in the interpreter."""

import math

import numpy as np
import pytest

from ecogym.errors import LaneCodeError
from harness import INTERPRETED, lived, program, results


def test_each_organism_takes_its_own_way_through_loops_and_jumps():
    body = """
    steps = 0
    while x != 1:
        if x > 50:
            out[0] = -1
            return
        steps += 1
        if x % 2 == 0:
            x //= 2
            continue
        x = 3 * x + 1
    out[0] = steps
    """
    assert results(body, [1, 2, 3, 6, 7]) == [0, 1, 7, 8, -1]


def test_a_number_never_equals_a_string():
    assert results('fill(out, (x == "1", self.n != "1"))', [1], state="self.n = 1", outputs=2) == [[0, 1]]


def test_a_value_is_carried_round_a_loop_inside_a_branch():
    body = """
    if x > 0:
        last = 0
        for i in range(3):
            out[0] += last
            if i < x:
                last = i + 1
    """
    assert results(body, [0, 1, 2]) == [0, 2, 3]


def test_a_loops_counter_and_its_else_are_each_organisms_own():
    body = """
    for i, limit in enumerate((10, 20, 30)):
        if x < limit:
            break
    else:
        i = -1
    for j in range(5):
        if j * 10 > x:
            break
    fill(out, (i, j))
    """
    assert results(body, [5, 25, 99], outputs=2) == [[0, 1], [2, 3], [-1, 4]]


def test_and_or_and_if_expressions_do_not_run_what_they_skip():
    body = """
    out[0] = x < 3 and self.cells[x] or 7
    out[1] = self.cells[x] if 0 <= x < 3 else -1
    x > 1 and self.random.uniform()
    out[2] = self.random.uniform()
    """
    record = program(body, "self.cells = row(3, [0, 5, 6])", outputs=3)
    found = lived(record, [0, 1, 2, 9], seeds=[0] * 4)
    assert found[:, :2].tolist() == [[7, 0], [5, 5], [6, 6], [7, -1]]
    assert found[0, 2] == found[1, 2] != found[2, 2] == found[3, 2]


def test_shared_arithmetic_is_float64_and_an_organisms_own_is_float32():
    body = """
    big = self.big
    if x > 0:
        big = big + 1 if self.big > 0 else 0
        out[0] = big - self.big
    out[1] = (x + self.big) - self.big
    out[2] = -7 // self.two * 10 + -7 % self.two + math.floor(math.tan(self.two)) * 100 + 7.5 % -self.two
    """
    assert results(body, [1, 0], state="self.big, self.two = 1e10, 2", outputs=3) == [[1, 0, -339.5], [0, 0, -339.5]]


def test_rows_are_read_and_written_at_each_organisms_own_index():
    body = """
    for cells in (self.fixed, self.loose):
        cells[x] += 10
        cells[-1] *= 2
    fill(out, (self.fixed, self.loose))
    """
    state = "self.fixed, self.loose = row(3, [1, 2, 3]), row(2, [4, 5], resizable=True)"
    assert results(body, [0, 1, -2], state=state, outputs=5) == [
        [11, 2, 6, 14, 10],
        [1, 12, 6, 4, 30],
        [1, 12, 6, 14, 10],
    ]


@pytest.mark.parametrize("dtype", ["float64", "float32", "int64", "int8", "uint8", "uint64"])
def test_a_table_of_any_dtype_and_strides_is_looked_up(dtype):
    before = f"TABLE = np.arange(12).astype('{dtype}').reshape(3, 4).T[::-1]"
    body = "fill(out, (TABLE[x, y], self.table[x][-1], TABLE[1, 2], sum(TABLE[x]), TABLE.shape[0] + len(TABLE[0])))"
    found = results(body, [[0, 0], [3, 1]], before=before, state="self.table = TABLE", outputs=5)
    assert found == [[3, 11, 10, 21, 7], [4, 8, 10, 12, 7]]


def test_lists_tuples_and_dicts_are_looked_up_too():
    before = """
    WALLS = [[i == j for j in range(9)] for i in range(9)]
    MOVES, COSTS = ((0, 1), (1, 0), (0, -1)), {"step": 0.5, 1: 8}
    """
    body = """
    dx, dy = MOVES[x]
    fill(out, (WALLS[x][y], dx - dy, COSTS["step"] + self.prices[x], x in (0, 5), self.tastes[x]))
    """
    state = "self.prices, self.tastes = [1, 2.5, 3], {0: 4, 2: 6}"
    assert results(body, [[0, 0], [2, 1]], before=before, state=state, outputs=5) == [
        [1, -1, 1.5, 1, 4],
        [0, 1, 3.5, 0, 6],
    ]


def test_records_in_a_list_may_differ_and_be_picked_by_each_organism():
    before = """
    class Counter(Record):
        def __init__(self, size):
            self.cells = row(size)

        def add(self, amount=1):
            self.cells[-1] += amount
            return len(self.cells)

    class Doubler(Counter):
        def add(self, amount=1):
            return super().add(amount=2 * amount)

        @property
        def last(self):
            return self.cells[-1]
    """
    body = """
    for i in range(len(self.parts)):
        self.parts[i].add()
    size = self.parts[x].add(10)
    fill(out, (size, self.parts[0].cells[-1], self.parts[1].last))
    """
    state = "self.parts = [Counter(2), Doubler(3)]"
    assert results(body, [0, 1], before=before, state=state, outputs=3) == [[2, 11, 2], [3, 1, 22]]


def test_strings_and_none_may_be_compared_wherever_they_come_from():
    body = """
    best, side = None, "left" if x < 0 else "right"
    for value in (x, y):
        if value > 0 and (best is None or value > best):
            best = value
    fill(out, (-1 if best is None else best, side == "left", self.mode in ("fast", "slow"), self.mode != "fast"))
    """
    found = results(body, [[-1, -2], [1, 2], [-1, 3]], state="self.mode = 'fast'", outputs=4)
    assert found == [[-1, 1, 1, 0], [2, 0, 1, 0], [3, 1, 1, 0]]


def test_a_helper_may_return_a_number_a_tuple_or_a_row_by_turns():
    before = """
    def answer(x, cells):
        if x == 0:
            return 5
        return (6,) if x == 1 else cells
    """
    assert results("fill(out, answer(x, self.cells))", [0, 1, 2], before=before, state="self.cells = row(1, 7)") == [
        5,
        6,
        7,
    ]


def test_pythons_functions_work_on_rows_and_numbers():
    body = """
    c = self.cells
    fill(out, (min(c), max(x, 2, y), sum(c), any(c), all(c), *divmod(x, 2), round(x), int(-x), float(x > 0)))
    """
    assert results(body, [[2.5, 1]], state="self.cells = row(3, [2, 0, -1])", outputs=10) == [
        [-1, 2.5, 1, 1, 0, 1, 0.5, 2, -2, 1]
    ]


def test_closures_partials_and_numbas_functions_are_helpers_too():
    before = """
    import functools, numba

    def scaled(factor):
        def scale(x, *more, shift=0):
            return x * factor + sum(more) + shift
        return scale

    @numba.njit
    def halve(x):
        return x / 2

    triple = functools.partial(scaled(3), shift=1)
    """
    assert results(
        "out[0] = self.squash(halve(triple(x, 2, 3)))", [0, 2], before=before, state="self.squash = abs"
    ) == [3, 6]


def test_the_bits_do_not_depend_on_whether_python_copies_a_short_ending():
    before = "def times(x, n):\n    return (0.3 if x > 0 else 0.9) * n"
    found = lived(program("out[0] = times(x, 3)", before=before), [1, 0])[:, 0]
    assert found.tolist() == (np.float32([0.3, 0.9]) * 3).tolist() != np.float32([0.3 * 3, 0.9 * 3]).tolist()


ROWS = "self.fixed, self.loose, self.after, self.n, self.zero = row(3), row(3, resizable=True), number(), 3, 0"
FAULTS = [
    *(
        (statement.format(cells=cells, index=index), message)
        for cells in ("self.fixed", "self.loose")
        for statement in ("out[0] = {cells}[{index}]", "{cells}[{index}] = 1")
        for index, message in [
            ("3", "index 3 is outside a row of 3"),
            ("-self.n - 1", "index -4 is outside a row of 3"),
            ("x + 2", "index 3 is outside a row of 3"),
            ("-4 * x", "index -4 is outside a row of 3"),
            ("x / 2", "index 0.5 is not a whole number"),
            ("x * math.nan", "index nan is not a whole number"),
            ("x * 1e30", r"index 1\S+ is outside a row of 3"),
        ]
    ),
    ("out[0] = TABLE[x + 1, 0]", "index 2 is outside a table of 2"),
    ("out[0] = TABLE[0][-4 * x]", "index -4 is outside a table of 3"),
    ("out[0] = TABLE[0, self.n]", "index 3 is outside a table of 3"),
    ("out[0] = PAIR[2 * x]", "index 2 is outside a sequence of 2"),
    ("out[0] = 7 // self.zero", "by zero"),
    ("out[0] = 7 // 0", "by zero"),
    ("out[0] = 7.0 % self.zero", "by zero|modulo"),
    ("out[0] = 7 / self.zero", "by zero"),
    ("out[0] = math.log(self.zero)", "no finite result|domain|positive"),
    ("out[0] = self.random.integers(x - 1)", "integers needs whole bounds"),
    ("out[0] = unassigned", "before it is assigned|not associated"),
    ("out[0] = nothing + 1", "None"),
    ("a, b = self.loose", "2 value|too many"),
    ("fill(self.loose, (x, y))", r"3 value\(s\) are needed here, but 2"),
    ("assert x < 1, 'too far'", "too far"),
    ("raise ValueError('too far')", "too far"),
]


@pytest.mark.parametrize(("statement", "message"), FAULTS)
def test_a_fault_names_its_line_and_is_raised_only_by_organisms_that_get_there(statement, message):
    body = (
        f"nothing = None\nif x < 0:\n    unassigned = nothing = 1\nif x == 1:\n    {statement}\nout[0] = 5 + self.after"
    )
    record = program(body, ROWS, before="TABLE, PAIR = np.zeros((2, 3)), (1, 2)")
    for width in (8, INTERPRETED):
        assert lived(record, [0, 2, 7], width).ravel().tolist() == [5, 5, 5]
        with pytest.raises(LaneCodeError, match=rf"^program\.py:15: .*({message})"):
            lived(record, [0, 2, 1], width)


def test_a_shared_integer_never_wraps_around():
    with pytest.raises(LaneCodeError, match="does not fit in 64 bits"):
        lived(program("out[0] = self.n * self.n % 7", "self.n = 2**40"), [0])


@pytest.mark.parametrize("loop", ["while x > 0:", "for _ in range(x * 1e30):"])
def test_a_loop_that_never_ends_is_stopped(loop):
    record = program(f"{loop}\n    for i in range(50):\n        out[0] += 1")
    assert lived(record, [0, -1]).tolist() == [[0], [0]]
    with pytest.raises(LaneCodeError, match=r"program\.py:11: this loop has not ended"):
        lived(record, [0, 1])


def test_a_long_loop_is_not_stopped():
    assert lived(program("while out[0] < x:\n    out[0] += 1"), [10_000_000]).item() == 10_000_000


def test_shared_functions_are_pythons():
    body = """
    v = self.v
    fill(out, (math.exp(v), math.atan2(v, 2), v**1.5, np.log1p(v), math.log(v, 2), round(v), min(v, 9)))
    """
    expected = [math.exp(2.5), math.atan2(2.5, 2), 2.5**1.5, math.log1p(2.5), math.log2(2.5), 2, 2.5]
    assert results(body, [0], state="self.v = 2.5", outputs=7) == [np.float32(expected).tolist()]

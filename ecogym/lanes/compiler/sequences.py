"""Length, indexing and iteration, for rows, tables, tuples, ranges and what `zip` and its kin make of them."""

import dataclasses
import operator
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ecogym.errors import suggest
from ecogym.lanes.compiler import memory
from ecogym.lanes.compiler.arithmetic import binary, evaluate_now, select, unary, whole
from ecogym.lanes.compiler.merging import MISSING, merge
from ecogym.lanes.compiler.objects import resolve
from ecogym.lanes.compiler.values import (
    Cursor,
    Either,
    Indexed,
    Range,
    Register,
    Reversed,
    Zip,
    bounds_of,
    describe,
    is_own,
    kind_of,
)
from ecogym.lanes.primitives import WRONG_COUNT
from ecogym.lanes.shapes import RecordShape, RowShape, TableShape

if TYPE_CHECKING:
    from ecogym.lanes.compiler.translator import Translator


def as_sequence(t: "Translator", value: Any) -> Any:
    if isinstance(value, RowShape | TableShape | Indexed | Range | Zip | Reversed | tuple):
        return value
    if isinstance(value, range):
        return Range(value.start, value.step, len(value))
    if isinstance(value, str | frozenset):
        return tuple(value if isinstance(value, str) else sorted(value, key=repr))
    if isinstance(value, RecordShape) and issubclass(value.cls, tuple | Mapping):
        return resolve(t, value.members, "this tuple") if issubclass(value.cls, tuple) else value.names
    t.code.refuse(f"{describe(value)} is not a row or any other sequence")


def length(t: "Translator", value: Any) -> Any:
    sequence = as_sequence(t, value)
    if isinstance(sequence, TableShape | Indexed):
        return memory.remaining_shape(t.code, sequence)[0]
    return len(sequence) if isinstance(sequence, tuple) else memory.constant(t.code, sequence.length)


def item(t: "Translator", value: Any, at: Any) -> Any:
    """`at` is a position that is known to be in range."""
    code, sequence = t.code, as_sequence(t, value)
    match sequence:
        case RowShape():
            return memory.load_item(code, sequence, at)
        case Range(start, step):
            return binary(code, "+", binary(code, "*", at, step), start)
        case Zip(sequences):
            return tuple(t.apply(item, each, at) for each in sequences)
        case Reversed(inner, count):
            return t.apply(item, inner, binary(code, "-", binary(code, "-", count, 1), at))
        case tuple():
            return _choose(t, sequence, at) if isinstance(at, Register) else sequence[at]
    view = memory.as_indexed(sequence)
    return _element_or_part(t, Indexed(view.table, (*view.indices, at)))


def _element_or_part(t: "Translator", view: Indexed) -> Any:
    return memory.Element(t.code, view).load() if len(view.indices) == len(view.table.shape) else view


def _choose(t: "Translator", items: Sequence[Any], key: Register, keys: Sequence[Any] = ()) -> Any:
    code = t.code
    if not items:
        code.fail("an empty tuple has no items")
    hits = [binary(code, "==", key, each) for each in keys or range(len(items))]

    def pick(numbers: Sequence[Any]) -> Any:
        choices = [(hit, number) for hit, number in zip(hits, numbers, strict=True) if number is not MISSING]
        result = choices.pop()[1]
        for hit, number in choices:
            result = select(code, hit, number, result)
        return result

    return merge(items, [code.location] * len(items), pick)


def get_item(t: "Translator", value: Any, index: Any) -> Any:
    code = t.code
    if isinstance(value, RecordShape) and issubclass(value.cls, Mapping):
        return _look_up(t, value, index)
    if isinstance(index, slice):
        if not isinstance(value, tuple | str) or any(
            isinstance(end, Register) for end in (index.start, index.stop, index.step)
        ):
            code.refuse("only a tuple can be sliced, and only at fixed places; loop over a range instead")
        return evaluate_now(code, operator.getitem, value, index)
    if isinstance(value, TableShape | Indexed):
        return _element_or_part(t, memory.index_table(code, value, index if type(index) is tuple else (index,)))
    if isinstance(value, Zip | Reversed) or kind_of(value) or value is None:
        code.refuse(f"{describe(value)} cannot be indexed")
    if isinstance(value, RecordShape) and isinstance(index, str):
        code.refuse(f"{describe(value)} cannot be indexed; its members are attributes, so write .{index}")
    noun = "a row" if isinstance(value, RowShape) else "a sequence"
    return item(t, value, memory.position(code, index, length(t, value), noun))


def _look_up(t: "Translator", mapping: RecordShape, key: Any) -> Any:
    code = t.code
    if isinstance(key, Register):
        code.expect_numbers("looking up a number in a dict", *mapping.names)
        code.check(unary(code, "not", t.binary("in", key, mapping.names)), "the dict has no key {}", key)
        return _choose(t, resolve(t, mapping.members, "this dict"), key, mapping.names)
    if type(key) is tuple and any(isinstance(part, Register) for part in key):
        code.refuse("a dict cannot be indexed by a tuple that varies; use a NumPy array as a table")
    if key not in mapping.names:
        problem = f"the dict has no key {key!r}; {suggest(str(key), map(str, mapping.names))}"
        code.fail_verbatim(problem)
    return resolve(t, mapping.by_name[key], repr(key))


def set_item(t: "Translator", target: Any, index: Any, value: Any) -> None:
    code = t.code
    if isinstance(index, slice):
        code.refuse("a slice cannot be assigned; use a loop, or fill(row, values) for a whole row")
    if isinstance(target, RowShape):
        memory.store_item(code, target, memory.position(code, index, length(t, target), "a row"), value)
    elif isinstance(target, TableShape | Indexed):
        view = memory.index_table(code, target, index if type(index) is tuple else (index,))
        memory.Element(code, view).store(value)
    else:
        what = "a tuple or list, such as what forward returns," if type(target) is tuple else describe(target)
        code.refuse(f"{what} cannot be changed; declare a row() in __init__, and fill it")


def unpack(t: "Translator", value: Any, count: int | None = None) -> tuple[Any, ...]:
    """A sequence's items. There must be `count` of them or, with no `count`, a fixed number."""
    code, sequence = t.code, as_sequence(t, value)
    found = length(t, sequence)
    if count is not None:
        code.check(binary(code, "!=", found, count), WRONG_COUNT, count, found)
    elif isinstance(found, Register):
        code.refuse("the length of a tuple must be fixed, but this sequence's is known only at run time")
    if type(sequence) is tuple:
        return sequence
    return tuple(item(t, sequence, at) for at in range(found if count is None else count))


def make_range(t: "Translator", *arguments: Any) -> Range:
    code = t.code
    if not 1 <= len(arguments) <= 3:
        code.refuse(f"range takes 1 to 3 arguments, not {len(arguments)}")
    ends = [whole(code, argument, "range bound") for argument in arguments]
    start, stop, step = (0, *ends, 1) if len(ends) == 1 else (*ends, 1)[:3]
    code.check(binary(code, "==", step, 0), "a range's step cannot be 0")
    span = binary(code, "-", stop, start)
    count = span if type(step) is int and step == 1 else unary(code, "-", t.binary("//", unary(code, "-", span), step))
    return Range(start, step, select(code, binary(code, "<", count, 0), 0, count))


def make_zip(t: "Translator", *sequences: Any, strict: bool = False) -> Zip:
    code, lengths = t.code, [length(t, sequence) for sequence in sequences]
    shortest = lengths[0] if lengths else 0
    for other in lengths[1:]:
        if strict:
            code.check(binary(code, "!=", shortest, other), "zip was given lengths {} and {}", shortest, other)
        shortest = select(code, binary(code, "<", other, shortest), other, shortest)
    return Zip(sequences, shortest)


def make_enumerate(t: "Translator", iterable: Any, start: Any = 0) -> Zip:
    count = length(t, iterable)
    return Zip((Range(whole(t.code, start, "start"), 1, count), iterable), count)


def iterate(t: "Translator", value: Any) -> Cursor:
    sequence = value if isinstance(value, Either) else as_sequence(t, value)
    return Cursor(sequence, t.apply(length, sequence), 0)


def tuple_length(sequence: Any) -> int | None:
    """The length of the shortest tuple in what a loop goes over. Such a loop is written out, since items may differ."""
    if type(sequence) is tuple:
        return len(sequence)
    if isinstance(sequence, Reversed):
        return tuple_length(sequence.sequence)
    lengths = map(tuple_length, sequence.sequences if isinstance(sequence, Zip) else ())
    return min((found for found in lengths if found is not None), default=None)


def has_more(t: "Translator", cursor: Cursor) -> Any:
    if not isinstance(cursor.position, Register) and cursor.position == tuple_length(cursor.sequence):
        return False
    return binary(t.code, "<", cursor.position, cursor.length)


def advance(t: "Translator", cursor: Cursor) -> tuple[Cursor, Any]:
    at = cursor.position
    if isinstance(at, Register):
        most = 2**62 if is_own(cursor.length) else bounds_of(cursor.length)[1]
        at = dataclasses.replace(at, bounds=(0, max(most - 1, 0)))
    return Cursor(cursor.sequence, cursor.length, binary(t.code, "+", at, 1)), t.apply(item, cursor.sequence, at)

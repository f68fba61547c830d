"""One call of a function, stepped through as Python's stack machine would."""

from typing import TYPE_CHECKING, Any

from ecogym.lanes.compiler import bytecode, objects, sequences
from ecogym.lanes.compiler.arithmetic import unary
from ecogym.lanes.compiler.bytecode import END, NULL, Loop, Position
from ecogym.lanes.compiler.flow import Flow, State
from ecogym.lanes.compiler.loops import LoopFacts, Repetition
from ecogym.lanes.compiler.values import UNSET, Cursor, Dict, Either, Reversed, Zip, bounds_of, is_own
from ecogym.lanes.fields import MAX_LENGTH
from ecogym.packages import is_ours

if TYPE_CHECKING:
    from ecogym.lanes.compiler.translator import Translator


class Frame:
    """A state is the locals followed by the stack. Each `do_` method carries out one of `bytecode`'s operations."""

    def __init__(self, t: "Translator", function: Any, arguments: list[Any]) -> None:
        self.t, self.code, self.function, self.arguments = t, t.code, function, arguments
        self.parsed = bytecode.read(function.__code__)
        self.is_users = not is_ours(function)
        self.flow = Flow(t.code)
        self.locals: list[Any] = []
        self.stack: list[Any] = []
        self.place: tuple[Any, ...] = ()
        """Where this call has got to, with the round of each written-out loop that it is in."""
        self.rounds: tuple[int, ...] = ()
        self.result: Any = UNSET

    def run(self) -> Any:
        state = (*self.arguments, *[UNSET] * (len(self.parsed.names) - len(self.arguments)))
        if len(self.parsed.blocks) == 1 and not self.parsed.loops:
            self._run_block((0, 0), state)
            return self.result
        self.flow.guard(self._visit, (0, 0), state)
        return self.flow.finish(self._visit)[0]

    def _visit(self, position: Position, state: State) -> None:
        if loop := self.parsed.loops.get(position):
            self._run_loop(position, loop, state)
        else:
            self._run_block(position, state)

    def _run_block(self, position: Position, state: State) -> None:
        count, t = len(self.parsed.names), self.t
        self.locals, self.stack = list(state[:count]), list(state[count:])
        t.has_seen_users_code |= self.is_users
        file = self.function.__code__.co_filename
        for i, (name, argument, line) in enumerate(self.parsed.blocks[position]):
            # A mistake that shows in our code is blamed on the last line of the user's.
            if self.is_users or not t.has_seen_users_code:
                self.code.location = file, line
            self.place = position, i, self.rounds
            getattr(self, "do_" + name)(argument)

    def _run_loop(self, start: Position, loop: Loop, state: State) -> None:
        t, code = self.t, self.code
        cursor = state[-1] if self.parsed.blocks[start][0].name == "next" else None
        if cursor and sequences.tuple_length(cursor.sequence) is not None:
            return self._write_out(start, loop, state)
        bounded = cursor and not is_own(cursor.length) and bounds_of(cursor.length)[1] <= MAX_LENGTH
        endless, outer_meter = self.is_users and not bounded, t.meter
        if endless and not t.meter:
            t.meter = code.variable("i64")
            code.emit(f"store i64 0, ptr {t.meter}")
        self.place = start, -1, self.rounds
        facts = t.facts.setdefault(tuple((frame.function, frame.place) for frame in t.frames), LoopFacts())
        location = (self.function.__code__.co_filename, loop.line) if self.is_users else code.location
        assigned = sorted(loop.assigned & self.parsed.live[start]) + ([len(state) - 1] if cursor else [])

        def visit(position: Position, state: State) -> None:
            (self._run_block if position == start else self._visit)(position, state)

        Repetition(self.flow, facts, location, t.meter, endless).compile(visit, start, loop.latch, state, assigned)
        t.meter = outer_meter

    def _write_out(self, start: Position, loop: Loop, state: State) -> None:
        flow, outer = self.flow, self.rounds
        while True:
            self.rounds = (*outer, state[-1].position)
            flow.guard(self._run_block, start, state)
            flow.run(self._visit, loop.latch)
            if loop.latch not in flow.pending:
                break
            state = flow.arrive(loop.latch)
        self.rounds = outer

    def own_class_and_self(self) -> tuple[Any, Any]:
        if "__class__" not in self.function.__code__.co_freevars or not self.arguments:
            return None, None
        return objects.free_value(self.t, self.function, "__class__"), self.arguments[0]

    def _way(self, target: Position, stack: list[Any]) -> tuple[Position, State]:
        live = self.parsed.live[target]
        return target, (*[value if i in live else UNSET for i, value in enumerate(self.locals)], *stack)

    def _pop(self, count: int) -> tuple[Any, ...]:
        values = tuple(self.stack[len(self.stack) - count :])
        del self.stack[len(self.stack) - count :]
        return values

    def do_nothing(self, _: None) -> None:
        pass

    def do_unsupported(self, what: str) -> None:
        self.code.refuse(f"lane code cannot use {what}")

    def do_constant(self, value: Any) -> None:
        self.stack.append(objects.imported(self.t, value) if type(value) is tuple else value)

    def do_load(self, local: int) -> None:
        value = self.locals[local]
        if value is UNSET or isinstance(value, Either):
            value = self.locals[local] = self._assigned(value, self.parsed.names[local])
        self.stack.append(value)

    def _assigned(self, value: Any, name: str) -> Any:
        problem = f"{name} is used before it is assigned"
        if value is UNSET:
            self.code.fail(problem)
        for option in value.options:
            if option.value is UNSET:
                self.code.check(option.holds, problem)
        options = tuple(option for option in value.options if option.value is not UNSET)
        return options[0].value if len(options) == 1 else Either(options)

    def do_store(self, local: int) -> None:
        self.locals[local] = self.stack.pop()
        if isinstance(self.locals[local], Zip | Reversed):
            self.code.refuse("zip, enumerate and reversed cannot be kept in a variable; put them in the for statement")
        if isinstance(self.locals[local], Dict):
            self.code.refuse("lane code cannot make dicts; make one in __init__, or keep state in rows")

    def do_global(self, name: str) -> None:
        self.stack.append(objects.global_value(self.t, self.function, name))

    def do_free(self, name: str) -> None:
        self.stack.append(objects.free_value(self.t, self.function, name))

    def do_pop(self, _: None) -> None:
        self.stack.pop()

    def do_copy(self, depth: int) -> None:
        self.stack.append(self.stack[-depth])

    def do_swap(self, depth: int) -> None:
        self.stack[-1], self.stack[-depth] = self.stack[-depth], self.stack[-1]

    def do_attribute(self, name: str) -> None:
        self.stack.append(self.t.apply(objects.attribute, self.stack.pop(), name))

    def do_set_attribute(self, name: str) -> None:
        value, record = self._pop(2)
        self.t.apply(objects.set_attribute, record, name, value)

    def do_get_item(self, _: None) -> None:
        self.stack.append(self.t.apply(sequences.get_item, *self._pop(2)))

    def do_set_item(self, _: None) -> None:
        value, target, index = self._pop(3)
        self.t.apply(sequences.set_item, target, index, value)

    def do_slice(self, count: int) -> None:
        self.stack.append(slice(*self._pop(count)))

    def do_binary(self, symbol: str) -> None:
        self.stack.append(self.t.binary(symbol, *self._pop(2)))

    def do_unary(self, symbol: str) -> None:
        value = self.t.truth(self.stack.pop()) if symbol == "not" else self.stack.pop()
        self.stack.append(self.t.apply(lambda t, x: unary(t.code, symbol, x), value))

    def do_tuple(self, count: int) -> None:
        self.stack.append(self._pop(count))

    def do_extend(self, _: int) -> None:
        self.stack.append(self.t.apply(lambda t, first, more: first + sequences.unpack(t, more), *self._pop(2)))

    def do_unpack(self, count: int) -> None:
        self.stack += reversed(self.t.apply(sequences.unpack, self.stack.pop(), count))

    def do_call(self, argument: tuple[int, tuple[str, ...] | None]) -> None:
        count, names = argument
        names = self.stack.pop() if names is None else names
        callee, *values = [value for value in self._pop(count + 2) if value is not NULL]
        split = len(values) - len(names)
        self.stack.append(self.t.call(callee, tuple(values[:split]), dict(zip(names, values[split:], strict=True))))

    def do_keywords(self, count: int | None) -> None:
        """From a tuple of names on top of `count` values or, with no count, from one of names and values by turns."""
        top = self.stack.pop()
        self.stack.append(Dict(top[::2], top[1::2]) if count is None else Dict(top, self._pop(count)))

    def do_call_starred(self, _: None) -> None:
        given = self.stack.pop()
        keywords = {} if given is NULL else dict(zip(given.names, given.values, strict=True))
        callee, values = [value for value in self._pop(3) if value is not NULL]
        self.stack.append(self.t.apply(lambda t, values: t.call(callee, sequences.unpack(t, values), keywords), values))

    def do_iterate(self, _: None) -> None:
        self.stack.append(sequences.iterate(self.t, self.stack.pop()))

    def do_advance(self, _: None) -> None:
        self.stack += sequences.advance(self.t, self.stack.pop())

    def do_next(self, ways: tuple[Position, Position]) -> None:
        cursor: Cursor = self.stack[-1]
        more = sequences.has_more(self.t, cursor)
        self.flow.branch(more, self._way(ways[0], self.stack), self._way(ways[1], self.stack[:-1]))

    def do_branch(self, ways: tuple[Position, Position]) -> None:
        flag = self.t.truth(self.stack.pop())
        self.flow.branch(flag, self._way(ways[0], self.stack), self._way(ways[1], self.stack))

    def do_jump(self, target: Position) -> None:
        self.flow.go(*self._way(target, self.stack))

    def do_return(self, _: None) -> None:
        self.result = self.stack.pop()
        if len(self.parsed.blocks) > 1 or self.parsed.loops:
            self.flow.go(END, (self.result,))

    def do_raise(self, count: int) -> None:
        error = self._pop(count)[0] if count else RuntimeError
        problem = error.__name__ if isinstance(error, type) else f"{type(error).__name__}: {error}"
        self.code.fail_verbatim(problem)

"""Writes the program out on shares, following the plans."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from duomask import ir
from duomask.errors import Position, blame
from duomask.ir import Block, Loop, Op, Routine, RoutineCall, Value
from duomask.ir.builder import Builder
from duomask.machine.isa.ise import MASKED_BY_NAME
from duomask.masking.liveness import Usage
from duomask.masking.planner import Planner
from duomask.masking.remedies import Expander
from duomask.proof.decide import Judge
from duomask.proof.words import Word

_MAX_ONE_OFFS = 3


@dataclass(eq=False)
class Context:
    """One way in which the words that enter a block, or that it loads, are related."""

    judge: Judge
    words: dict[Value, Word]
    same: dict[Value, Value]  # loads of what the block stored


@dataclass
class MaskedProgram(ir.Program):
    """No value is secret any more. A routine that draws random words has a last parameter that points to them."""

    contexts: dict[Block, list[Context]]
    runs: dict[Block, int]  # in one call, at most
    sharings: list[tuple[Value, Value]]


def _constant_words(value: Value) -> list[Value]:
    return [replace(value, secret=False, control=True) for _ in range(1 + value.secret)]


class Lowering:
    def __init__(self, program: ir.Program, usage: Usage, planners: dict[Block, Planner]) -> None:
        # The verifier bounds an index from an input by its bits alone, so all that those allow must lie in the table.
        tables = {name: words + (0,) * (usage.table_words[name] - len(words)) for name, words in program.tables.items()}
        self.result = MaskedProgram([], tables, program.constants, {}, {}, [], table_costs=program.table_costs)
        self._usage, self._planners = usage, planners
        self._words: dict[Value, tuple[Value, ...]] = {}
        self._lowered: dict[Routine, tuple[Routine, int]] = {}  # with the random words that it draws
        self._result_words: dict[Routine, list[Value]] = {}  # with the constants and repeats that are not passed
        self._origin: Position | None = None
        self._code = Builder()
        self._pool, self._drawn = Value(), 0  # the pointer to the random words, and how many were drawn through it

    def routine(self, routine: Routine) -> None:
        self._code = Builder()
        self._pool, self._drawn = Value(control=True), 0
        parameters = [*self._declare(routine.parameters), self._pool]
        count = self._body(routine.body)
        words = self._read(routine.results)
        results = [word for word in dict.fromkeys(words) if word.constant is None]
        self._result_words[routine] = words
        ir.remove_unused(self._code.body, results)
        signature = routine.signature and replace(routine.signature, random_words=count)
        parameters = parameters if count or signature else parameters[:-1]
        lowered = replace(routine, parameters=parameters, body=self._code.body, results=results, signature=signature)
        self._lowered[routine] = lowered, count
        self.result.routines.append(lowered)

    def _declare(self, values: Sequence[Value]) -> list[Value]:
        for value in values:
            control = not value.secret and value not in self._usage.data
            self._define(value, [Value(possible=value.possible, control=control) for _ in range(1 + value.secret)])
        return self._read(values)

    def _define(self, value: Value, words: Sequence[Value]) -> None:
        self._words[value] = tuple(words)
        if value.secret:
            self.result.sharings.append((words[0], words[1]))

    def _read(self, values: Sequence[Value]) -> list[Value]:
        return [w for v in values for w in (self._words[v] if v.constant is None else _constant_words(v))]

    def _body(self, body: list[ir.Statement]) -> int:
        """Returns how many random words one run draws."""
        for number, statement in enumerate(body):
            if isinstance(statement, Block):
                if number and isinstance(body[number - 1], Block):
                    self._code.start_block()
                self._block(statement)
            else:
                drawn = self._loop(statement) if isinstance(statement, Loop) else self._call(statement)
                self._drawn += drawn
        return self._drawn

    def _next_random(self) -> Value:
        return self.run("add", [self._pool, ir.constant(4 * self._drawn)])[0]

    def _loop(self, loop: Loop) -> int:
        code, outer = self._code, (self._pool, self._drawn)
        initial = self._next_random()
        opened = code.open_loop(loop.count)
        changing = [c for c in loop.carried if c.bottom is not c.top]
        self._words.update((c.top, tuple(self._read([c.initial]))) for c in loop.carried if c.bottom is c.top)
        tops, finals = self._declare([c.top for c in changing]), self._declare([c.final for c in changing])
        self._pool, self._drawn = Value(control=True), 0
        pool = self._pool
        count = self._body(loop.body)
        initials, bottoms = self._read([c.initial for c in changing]), self._read([c.bottom for c in changing])
        opened.loop.carried = list(map(ir.Carried, initials, tops, bottoms, finals))
        opened.loop.carried.append(ir.Carried(initial, pool, self._next_random(), Value(control=True)))
        opened.loop.condition = loop.condition and self._read([loop.condition])[0]
        opened.loop.guard = loop.guard and self._read([loop.guard])[0]
        code.close_loop(opened)
        self._pool, self._drawn = outer
        return count * loop.count

    def _call(self, call: RoutineCall) -> int:
        routine, count = self._lowered[call.routine]
        args = self._read(call.args) + ([self._next_random()] if count else [])
        results = {word: Value(possible=word.possible, control=word.control) for word in routine.results}
        words = (results.get(word, word) for word in self._result_words[call.routine])
        for value in call.results:
            self._define(value, [next(words) for _ in range(1 + value.secret)])
        self._code.add_statement(RoutineCall(routine, args, list(results.values())))
        return count

    def _block(self, block: Block) -> None:
        usage, planner, code = self._usage, self._planners[block], self._code
        expander = Expander(self, self._words, planner.generator)
        code.widens_operands = not planner.operands_meet
        accesses: dict[Op, Op] = {}
        for op in block.ops:
            self._origin = code.origin = op.origin
            if op.kind == "gadget":
                expander.expand(op, planner.plans[op])
                for result in op.results:
                    self._define(result, self._words[result])
            elif op.kind == "shares":
                self._define(op.results[0], self._read(op.args))
            elif op.kind == "split":
                expander.split(op, planner.sealed.get(op))
            elif op.kind == ir.INDEX:
                self._define(op.results[0], self._index(op, *self._read(op.args)))
            elif op.kind == ir.STEADY:
                code.append(replace(op, args=tuple(self._read(op.args)[1::2])))
            elif op.by_bytes:
                self._store_bytes(op, *self._read(op.args))
            elif op.kind in ("load", "load_byte") or op in usage.live_stores:
                after = tuple(accesses[other] for other in usage.after[op] if other in accesses)
                args, results = tuple(self._read(op.args)), tuple(self._declare(op.results))
                access = Op(op.kind, args, results, offset=op.offset, blind=op in usage.blind_stores, after=after)
                accesses[op] = code.append(access)
            elif op.results:
                self._define(op.results[0], self.run(op.kind, self._read(op.args), op))
        self.result.runs[code.block] = usage.runs[block]
        self.result.contexts[code.block] = [
            Context(
                s.judge,
                {v: w for value, words in s.entering.items() for v, w in zip(self._read([value]), words, strict=True)},
                {self._words[load][0]: self._read([data])[0] for load, data in s.forwarded.items()},
            )
            for s in [*planner.situations.values(), *planner.one_offs[-_MAX_ONE_OFFS:]]
        ]

    def _store_bytes(self, op: Op, base: Value, word: Value) -> None:
        for index in range(op.by_bytes):
            (byte,) = self.run("shr", [word, ir.constant(8 * index)])
            blind = op in self._usage.blind_stores
            self._code.append(Op("store", (base, byte), offset=op.offset + index, by_bytes=1, blind=blind))

    def _index(self, op: Op, base: Value, distance: Value) -> Sequence[Value]:
        if distance.control or distance.literal is not None:
            return self.run("add", [base, distance])
        return [self._code.index(base, distance, op.offset)]

    # As a Sink

    def literal(self, number: int) -> Value:
        return ir.constant(number)

    def random(self) -> Value:
        self._drawn += 1
        self._code.origin = self._origin
        return self._code.append(Op("load", (self._pool,), (Value(),), offset=4 * (self._drawn - 1))).results[0]

    def run(self, kind: str, args: Sequence[Value], source: Op | None = None) -> Sequence[Value]:
        self._code.origin = blame(source.origin if source else None, self._origin)
        if source and source.reveals:
            return self._code.append(Op(kind, tuple(args), (Value(),), reveals=True)).results
        if kind in MASKED_BY_NAME:
            return self._code.append(Op(kind, tuple(args), (Value(), Value()))).results
        result = self._code.compute(kind, *args)
        result.control |= all(arg.control for arg in args)
        return [result]

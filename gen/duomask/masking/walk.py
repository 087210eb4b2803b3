"""The traversal that the passes of `masking` share: the one path that a call of an exported function takes.

Pointers and counters are numbers on it, so every address is known. A pass overrides the `on_` methods that it needs.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

from duomask import ir
from duomask.errors import DuomaskError
from duomask.ir import Block, Loop, Op, Routine, Value
from duomask.machine.algebra import INTEGERS, ONES, OPERATIONS
from duomask.machine.trace import Place

MAX_EXECUTED = 2_000_000  # operations in one call
_REGION_BITS = ir.MAX_REGION_BYTES.bit_length() - 1
_MAX_REGIONS = (1 << 32 - _REGION_BITS) - 1
Holding = int | tuple[Any, ...]  # a number, or what a pass knows of each word of data that depends on an input
DATA: Holding = ()  # data whose words are not followed


class Scattered(int):
    """A pointer into a table, to which an input has added up to `reach` bytes."""

    reach = 0

    def further(self, reach: int, address: int) -> "Scattered":
        moved = Scattered(address)
        moved.reach = self.reach + reach
        return moved

    def __add__(self, other: int) -> "Scattered":
        return self.further(0, int(self) + int(other))

    def __and__(self, other: int) -> "Scattered":
        return self.further(0, int(self) & other)

    __radd__ = __add__


class MemoryAccess(NamedTuple):
    op: Op
    place: Place
    writer: Op | None  # the store whose word is there before this access


@dataclass
class _Written:
    content: Holding
    op: Op


class Walk:
    max_executed: float = MAX_EXECUTED

    def __init__(self, program: ir.Program, export: Routine) -> None:
        assert export.signature
        self.export, self.signature, self.tables = export, export.signature, program.tables
        self.parameters = {pointer: p for p in self.signature.parameters for pointer in p.pointers}
        self.values: dict[Value, Holding] = {}
        self.data: set[Value] = set()  # the loaded, passed and carried values that are not always numbers
        self.memory: defaultdict[str, dict[int, _Written]] = defaultdict(dict)  # by region and offset
        self.table_words: Counter[str] = Counter()  # as far as an index from an input may lead into each
        self.may_have_left = 0  # how many of the loops around this point may have ended already
        self._pointers = self.signature.pointers[: len(export.parameters)]  # after lowering, `random` too
        self._regions = [*self._pointers, *program.tables, *(f"<{routine.name}>" for routine in program.routines)]
        self._starts = {region: number + 1 << _REGION_BITS for number, region in enumerate(self._regions)}
        self._frame = ""

    def on_promise(self, op: Op) -> None:
        """Comes before the access or the shift that the promise guards."""

    def on_block(self, block: Block, accesses: list[MemoryAccess], stores: dict[Place, Op]) -> None:
        """The block's numbers are computed. `stores` has its last store to each place, and is not yet in `memory`."""

    def unknown_number(self) -> Holding:
        """What stands for a number that depends on how many turns a loop ran."""
        return DATA

    def run(self) -> None:
        if len(self._regions) > _MAX_REGIONS:
            message = f"there are more than {_MAX_REGIONS} tables, routines and parameters"
            raise DuomaskError(message, self.export.position, "split the file")
        if _executed(self.export.body, {}) > self.max_executed:
            message = f"one call of '{self.export.name}' runs more than {MAX_EXECUTED} operations"
            raise DuomaskError(message, self.export.position, "export a part, and repeat it from C")
        self._call(self.export, [self._starts[pointer] for pointer in self._pointers])

    def content(self, value: Value) -> Holding:
        if value.constant is None:
            return self.values.get(value, DATA)
        symbol = self._frame if value.symbol == ir.FRAME else value.symbol
        return value.constant + (self._starts[symbol] if symbol else 0) & ONES

    def is_number(self, value: Value) -> bool:
        return isinstance(self.content(value), int)

    def writer(self, place: Place) -> Op | None:
        written = self.memory[place[0]].get(place[1])
        return written.op if written else None

    def _assign(self, values: list[Value], contents: list[Holding]) -> None:
        self.values.update(zip(values, contents, strict=True))
        self.data.update(value for value in values if type(self.content(value)) is not int)

    def _call(self, routine: Routine, arguments: list[Holding]) -> list[Holding]:
        caller, self._frame = self._frame, f"<{routine.name}>"
        self.memory[self._frame].clear()
        self._assign(routine.parameters, arguments)
        self._body(routine.body)
        results = list(map(self.content, routine.results))
        self._frame = caller
        return results

    def _body(self, body: list[ir.Statement]) -> None:
        for statement in body:
            if isinstance(statement, Block):
                self._block(statement)
            elif isinstance(statement, Loop):
                self._loop(statement)
            else:
                self._assign(statement.results, self._call(statement.routine, list(map(self.content, statement.args))))

    def _loop(self, loop: Loop) -> None:
        """Where data decides how many turns run, it follows all, and keeps only what holds after any of them."""
        contents = [self.content(carried.initial) for carried in loop.carried]
        endings: list[list[Holding]] = []
        surely_stored: dict[str, dict[int, _Written]] = {}
        for _ in range(loop.count if not loop.guard or self.content(loop.guard) else 0):
            self._assign([carried.top for carried in loop.carried], contents)
            self._body(loop.body)
            contents = [self.content(carried.bottom) for carried in loop.carried]
            condition = self.content(loop.condition) if loop.condition else 1
            if condition == 0:
                break
            if not isinstance(condition, int):
                if not endings:
                    surely_stored = {region: dict(cells) for region, cells in self.memory.items()}
                    self.may_have_left += 1
                endings.append(contents)
        if endings:
            self.may_have_left -= 1
            self._doubt_stores(surely_stored)
            contents = [self._either(last, *others) for last, *others in zip(contents, *endings, strict=True)]
        self._assign([carried.final for carried in loop.carried], contents)

    def _either(self, last: Holding, *others: Holding) -> Holding:
        return self.unknown_number() if isinstance(last, int) and any(other != last for other in others) else last

    def _doubt_stores(self, surely_stored: dict[str, dict[int, _Written]]) -> None:
        for region, cells in self.memory.items():
            for offset, written in list(cells.items()):
                earlier = surely_stored.get(region, {}).get(offset)
                if not earlier:
                    del cells[offset]
                elif earlier is not written:
                    written.content = self._either(written.content, DATA)

    def _block(self, block: Block) -> None:
        accesses: list[MemoryAccess] = []
        stores: dict[Place, Op] = {}
        for op in block.ops:
            if op.kind in OPERATIONS:
                args = list(map(self.content, op.args))
                are_numbers = all(isinstance(arg, int) for arg in args)
                self.values[op.results[0]] = OPERATIONS[op.kind](INTEGERS, *args)[0] if are_numbers else DATA
            elif op.kind == ir.INDEX:
                self.values[op.results[0]] = self._indexed(op)
            elif op.kind in ir.PROMISES:
                self.on_promise(op)
            elif op.kind in ir.ACCESSES:
                place = self._place(op)
                accesses.append(MemoryAccess(op, place, stores.get(place) or self.writer(place)))
                if op.kind == "store":
                    stores[place] = op
                else:
                    loaded = self.content(stores[place].args[1]) if place in stores else self._load(op, *place)
                    self._assign([op.results[0]], [loaded])
        self.on_block(block, accesses, stores)
        for (region, offset), op in stores.items():
            self.memory[region][offset] = _Written(self.content(op.args[1]), op)

    def _indexed(self, op: Op) -> int:
        base, distance = map(self.content, op.args)
        assert isinstance(base, int)
        if isinstance(distance, int):
            return base + distance & ONES
        return (base if isinstance(base, Scattered) else Scattered(base)).further(op.offset, base)

    def _place(self, op: Op) -> Place:
        base = self.content(op.args[0])
        assert isinstance(base, int)
        number, offset = divmod(base + op.offset & ONES, 1 << _REGION_BITS)
        if isinstance(base, Scattered) and self._regions[number - 1] not in self.tables:
            hint = "choose with 'a if c else b', so that every call uses its memory alike"
            raise DuomaskError("an index into memory cannot depend on an input", op.origin, hint)
        return self._regions[number - 1], offset

    def _load(self, op: Op, region: str, offset: int) -> Holding:
        if isinstance(base := self.content(op.args[0]), Scattered):
            self.table_words[region] = max(self.table_words[region], (offset + base.reach) // 4 + 1)
            return DATA
        if written := self.memory[region].get(offset):
            return written.content
        return self.tables[region][offset // 4] if region in self.tables else DATA


def _executed(body: list[ir.Statement], callees: dict[Routine, int]) -> int:
    total = len(body)
    for statement in body:
        if isinstance(statement, Block):
            total += len(statement.ops)
        elif isinstance(statement, Loop):
            total += statement.count * _executed(statement.body, callees)
        else:
            if statement.routine not in callees:
                callees[statement.routine] = _executed(statement.routine.body, callees)
            total += callees[statement.routine]
    return total

"""Follows the masks along the one path that an exported function takes.

Pointers and counters are numbers here, so the walk also checks bounds, and learns which accesses touch the same word.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cache, partial

from duomask import ir
from duomask.errors import DuomaskError
from duomask.ir import Block, Loop, Op, Routine, Value
from duomask.machine.algebra import INTEGERS, OPERATIONS, SELECTIVE, SHIFTS
from duomask.machine.leakage import Probe
from duomask.machine.signature import Parameter, limb_widths
from duomask.masking.planner import Planner, Situation
from duomask.proof.cuts import Cut, Piece, relate
from duomask.proof.decide import Judge
from duomask.proof.flat import Flat, Travelling, flatten, unflatten
from duomask.proof.inputs import Inputs, Place, UniformMasks
from duomask.proof.words import Word, Words, constant

MAX_EXECUTED = 2_000_000  # operations in one call
_REGION_BITS = ir.MAX_REGION_BYTES.bit_length() - 1
_MAX_REGIONS = (1 << 32 - _REGION_BITS) - 1
Holding = int | tuple[Travelling, ...]


class Incomplete(Exception):
    """These exported functions have to be elaborated again."""

    def __init__(self, amendments: dict[str, ir.Amendment]) -> None:
        self.amendments = amendments


@dataclass(eq=False)
class BlockFacts:
    """What all walks have learnt about one block."""

    planner: Planner
    entering: list[Value]
    leaving: set[Value]
    plain_ops: list[Op]
    operands: list[tuple[Op, Value, bool]]  # the plain operands, and whether only their exact value will do
    situations: dict[Hashable, Situation] = field(default_factory=dict)
    one_offs: list[Situation] = field(default_factory=list)  # those too tangled to compare, from the last walk
    order: defaultdict[Op, dict[Op, None]] = field(default_factory=lambda: defaultdict(dict))
    runs: Counter[Routine] = field(default_factory=Counter)


class Facts:
    def __init__(self, program: ir.Program, hardware_masks: bool) -> None:
        self.blocks: dict[Block, BlockFacts] = {}
        self.data: set[Value] = set()  # plain values that depend on an input
        self.useful_stores: set[Op] = set()
        self.blind_stores: set[Op] = set()
        for routine in program.routines:
            users: defaultdict[Value, set[object]] = defaultdict(set, {result: {routine} for result in routine.results})
            for statement in ir.statements(routine.body):
                for value in ir.reads(statement):
                    users[value].add(statement)
            for block in ir.blocks(routine.body):
                defined = {result for op in block.ops for result in op.results}
                leaving = {value for value in defined if users[value] - {block}}
                entering = [v for v in dict.fromkeys(ir.reads(block)) if v not in defined and v.constant is None]
                plain_ops = [op for op in block.ops if op.kind not in ("gadget", "shares", "split")]
                planner = Planner(block, leaving, hardware_masks)
                self.blocks[block] = BlockFacts(planner, entering, leaving, plain_ops, _operands(block))


def _operands(block: Block) -> list[tuple[Op, Value, bool]]:
    operands = []
    for op in block.ops:
        selective = op.kind in SELECTIVE or bool(op.circuit and any(i.kind in SELECTIVE for i in op.circuit.ops))
        for arg in op.args if op.kind not in ("load", "load_byte", "store", *ir.PROMISES) else ():
            if not arg.secret and arg.constant is None:
                operands.append((op, arg, selective))
    return operands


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


def _to_stage(read_late: set[tuple[Parameter, Parameter]]) -> set[str]:
    """Either the inputs are copied first or the outputs last, whichever moves less. An `inout` goes both ways."""

    def moved(parameters: set[Parameter]) -> int:
        return sum(p.size * len(p.pointers) * (p.is_read + p.is_written) for p in parameters)

    inputs, outputs = {read for read, _ in read_late}, {written for _, written in read_late}
    return {parameter.name for parameter in min(outputs, inputs, key=moved)}


@dataclass
class _Stored:
    content: Holding
    op: Op
    split: tuple[Planner, Op] | None


class Walk:
    def __init__(self, program: ir.Program, export: Routine, facts: Facts, probe: Probe) -> None:
        assert export.signature
        self.settled = True  # no plan changed under a result that was already used
        self._export, self._signature = export, export.signature
        self._tables, self._facts, self._probe = program.tables, facts, probe
        self._inputs = Inputs(export.signature)
        self._judge = Judge(self._inputs.space, probe)
        self._pieces = cache(Piece)
        self._pointers = export.signature.pointers[:-1]
        self._parameters = {pointer: p for p in export.signature.parameters for pointer in p.pointers}
        self._aliases = {pointer: export.signature.aliases(pointer) for pointer in self._pointers}
        self._secret_outputs = {
            name for p in export.signature.parameters if p.secret and not p.is_read for name in p.pointers
        }
        self._regions = [*self._pointers, *program.tables, *(f"<{routine.name}>" for routine in program.routines)]
        self._starts = {region: number + 1 << _REGION_BITS for number, region in enumerate(self._regions)}
        self._memory: defaultdict[str, dict[int, _Stored]] = defaultdict(dict)
        self._written: set[Place] = set()  # also where only a turn that may not run has stored
        self._read_late: set[tuple[Parameter, Parameter]] = set()  # inputs, with the outputs that may replace them
        self._values: dict[Value, Holding] = {}
        self._frame = ""
        self._may_have_left = 0  # how many of the loops around this point may have ended already

    def run(self) -> None:
        if len(self._regions) > _MAX_REGIONS:
            message = f"there are more than {_MAX_REGIONS} tables, routines and parameters"
            raise DuomaskError(message, self._export.position, "split the file")
        if _executed(self._export.body, {}) > MAX_EXECUTED:
            message = f"one call of '{self._export.name}' runs more than {MAX_EXECUTED} operations"
            raise DuomaskError(message, self._export.position, "export a part, and repeat it from C")
        for facts in self._facts.blocks.values():
            facts.runs.pop(self._export, 0)
        self._call(self._export, [self._starts[name] for name in self._pointers])
        staged, untouched = _to_stage(self._read_late), self._untouched()
        if staged or untouched:
            raise Incomplete({self._export.name: ir.Amendment(staged, untouched)})
        self._seal_outputs()

    def _place(self, address: int) -> Place:
        return self._regions[(address >> _REGION_BITS) - 1], address & (1 << _REGION_BITS) - 1

    def _content(self, value: Value) -> Holding:
        if value.constant is None:
            return self._values[value]
        symbol = self._frame if value.symbol == ir.FRAME else value.symbol
        return value.constant + (self._starts[symbol] if symbol else 0) & 0xFFFF_FFFF

    def _assign(self, values: list[Value], contents: list[Holding]) -> None:
        self._values.update(zip(values, contents, strict=True))
        self._facts.data.update(v for v, content in zip(values, contents, strict=True) if not isinstance(content, int))

    def _call(self, routine: Routine, arguments: list[Holding]) -> list[Holding]:
        caller, self._frame = self._frame, f"<{routine.name}>"
        self._memory[self._frame].clear()
        self._assign(routine.parameters, arguments)
        self._run(routine.body)
        results = list(map(self._content, routine.results))
        self._frame = caller
        return results

    def _run(self, body: list[ir.Statement]) -> None:
        for statement in body:
            if isinstance(statement, Block):
                self._block(self._facts.blocks[statement])
            elif isinstance(statement, Loop):
                self._loop(statement)
            else:
                self._assign(statement.results, self._call(statement.routine, list(map(self._content, statement.args))))

    def _loop(self, loop: Loop) -> None:
        """Where data decides how many turns run, it follows all, and keeps only what holds after any of them."""
        contents = [self._content(carried.initial) for carried in loop.carried]
        endings: list[list[Holding]] = []
        surely_stored: dict[str, dict[int, _Stored]] = {}
        for _ in range(loop.count):
            self._assign([carried.top for carried in loop.carried], contents)
            self._run(loop.body)
            contents = [self._content(carried.bottom) for carried in loop.carried]
            condition = self._content(loop.condition) if loop.condition else 1
            if condition == 0:
                break
            if not isinstance(condition, int):
                if not endings:
                    surely_stored = {region: dict(cells) for region, cells in self._memory.items()}
                    self._may_have_left += 1
                endings.append(contents)
        if endings:
            self._may_have_left -= 1
            self._doubt_stores(surely_stored)
            contents = [self._either(last, *others) for last, *others in zip(contents, *endings, strict=True)]
        self._assign([carried.final for carried in loop.carried], contents)

    def _either(self, last: Holding, *others: Holding) -> Holding:
        if isinstance(last, int) and any(other != last for other in others):
            return (flatten(self._inputs.space, self._judge.words.data(secret=False)),)
        return last

    def _doubt_stores(self, surely_stored: dict[str, dict[int, _Stored]]) -> None:
        for region, cells in self._memory.items():
            for offset, stored in list(cells.items()):
                earlier = surely_stored.get(region, {}).get(offset)
                if not earlier:
                    del cells[offset]
                elif earlier is not stored:
                    self._facts.useful_stores.add(earlier.op)
                    stored.content = self._either(stored.content, ())

    def _block(self, facts: BlockFacts) -> None:
        facts.runs[self._export] += 1
        ops, values = facts.planner.block.ops, self._values
        for op in ops:
            for result in op.results:
                values.pop(result, None)
        loaded, forwarded, stores = self._plain_part(facts)
        entering = {v: words for v in [*facts.entering, *loaded] if not isinstance(words := values[v], int)}
        # Where it can, a counter or round constant stands for any public word, so that all rounds share one proof.
        numbers: dict[Value, int | None] = {}
        for op, value, exact in facts.operands:
            if isinstance(number := values.get(value), int) and not isinstance(values.get(op.results[0]), int):
                numbers[value] = number if exact else numbers.get(value)
        # A shift of numbers is a number too, though it could not be computed from what stands for its amount.
        for op in facts.plain_ops:
            if op.kind in SHIFTS and op.args[1].constant is None and isinstance(values.get(op.results[0]), int):
                numbers.setdefault(op.results[0], None)
        situation, translate = self._situation(facts, entering, numbers, forwarded)
        wanted = [v for op in ops for v in op.results if v in facts.leaving] + [op.args[1] for op in stores.values()]
        for value in wanted:
            if value not in values and value.constant is None:
                values[value] = tuple(map(translate, situation.words[value]))
        self._facts.data.update(v for op in facts.plain_ops for v in op.results if not isinstance(values.get(v), int))
        splits = {op.results[1]: (facts.planner, op) for op in ops if op.kind == "split"} if stores else {}
        self._facts.useful_stores.update(stores.values() if self._may_have_left else ())
        for (region, offset), op in stores.items():
            if region in self._secret_outputs and offset not in self._memory[region]:
                self._facts.blind_stores.add(op)
            self._memory[region][offset] = _Stored(self._content(op.args[1]), op, splits.get(op.args[1]))

    def _situation(
        self,
        facts: BlockFacts,
        entering: dict[Value, tuple[Travelling, ...]],
        numbers: dict[Value, int | None],
        forwarded: dict[Value, Value],
    ) -> tuple[Situation, Callable[[Word], Travelling]]:
        inputs = [word for words in entering.values() for word in words]
        space = self._inputs.space
        relation = relate(space, inputs)
        key = (relation, tuple(entering), tuple(numbers.items()), tuple(forwarded.items()))
        situation = facts.situations.get(key)
        if situation is None:
            piece = None if relation is None else Piece(relation)
            judge = Judge(piece.space, self._probe) if piece else self._judge
            supply = iter(piece.inputs if piece else [unflatten(space, word) for word in inputs])
            given = {value: tuple(next(supply) for _ in words) for value, words in entering.items()}
            given |= {v: (judge.words.data(secret=False) if n is None else constant(n),) for v, n in numbers.items()}
            situation = Situation(judge, piece, given, forwarded, {})
            revision = facts.planner.revision
            facts.planner.run(situation)
            if facts.planner.revision != revision:
                self._forget(facts)
            if relation is None:
                facts.one_offs.append(situation)
            else:
                facts.situations[key] = situation
        return situation, Cut(situation.piece, space, inputs) if situation.piece else partial(flatten, space)

    def _forget(self, facts: BlockFacts) -> None:
        self.settled &= not (facts.situations or facts.one_offs)
        facts.situations.clear()
        facts.one_offs.clear()

    def _plain_part(self, facts: BlockFacts) -> tuple[list[Value], dict[Value, Value], dict[Place, Op]]:
        """Compute pointers and counters.

        Returns the loads from before the block, those from within it, and the stores.
        """
        values = self._values
        loaded, forwarded = [], {}
        stores: dict[Place, Op] = {}
        accesses: defaultdict[Hashable, list[Op]] = defaultdict(list)
        for op in facts.plain_ops:
            args = [self._content(arg) if arg.constant is not None else values.get(arg) for arg in op.args]
            if op.kind in ir.PROMISES:
                self._check_bound(op, args[0])
            elif op.kind in ("load", "load_byte", "store"):
                assert isinstance(args[0], int)
                place = self._place(args[0] + op.offset & 0xFFFF_FFFF)
                earlier = accesses[place[1] & ~3 if place[0] in self._pointers else place]  # parameters may alias
                facts.order[op].update((other, None) for other in earlier if "store" in (op.kind, other.kind))
                earlier.append(op)
                if op.kind == "store":
                    stores[place] = op
                    self._written.add(place)
                    continue
                self._check_alias(place)
                if place in stores:
                    self._facts.useful_stores.add(stores[place])
                    data = stores[place].args[1]
                    if data.constant is not None or isinstance(values.get(data), int):
                        values[op.results[0]] = self._content(data)
                    else:
                        forwarded[op.results[0]] = data
                else:
                    values[op.results[0]] = self._load(op, place)
                    loaded.append(op.results[0])
            elif all(isinstance(arg, int) for arg in args):
                (values[op.results[0]],) = OPERATIONS[op.kind](INTEGERS, *args)
        return loaded, forwarded, stores

    @staticmethod
    def _check_bound(op: Op, number: Holding | None) -> None:
        if not isinstance(number, int):
            hint = "use loop counters and constant tables, so that every call takes the same path"
            raise DuomaskError("an index or a shift amount cannot depend on an input", op.origin, hint)
        if op.kind == "zero" and number:
            raise DuomaskError("this index or shift amount does not fit in 32 bits", op.origin, "cut it with u32(...)")
        if op.kind == "below" and number >= (bound := op.args[1].literal or 0):
            raise DuomaskError(
                f"this reaches {number}, but must stay below {bound}", op.origin, "check the loop's bounds"
            )

    def _check_alias(self, place: Place) -> None:
        """If the caller passed the same memory for both, would this read an input that an output has replaced?"""
        region, offset = place[0], place[1] & ~3
        for output in self._aliases.get(region, ()):
            if (output, offset) in self._written:
                self._read_late.add((self._parameters[region], self._parameters[output]))

    def _load(self, op: Op, place: Place) -> Holding:
        region, offset = place
        if stored := self._memory[region].get(offset):
            self._facts.useful_stores.add(stored.op)
            return stored.content
        if region in self._tables:
            return self._tables[region][offset // 4]
        start, byte = self._parameters[region].locate(offset) if op.kind == "load_byte" else (offset, None)
        if (region, start) not in self._inputs:
            raise DuomaskError("this memory is read before it is written", op.origin, "assign it first")
        word = self._inputs.flat((region, start))
        return (word if byte is None else self._byte(word, byte),)

    def _byte(self, word: Flat, index: int) -> Travelling:
        piece = self._pieces(relate(self._inputs.space, [word]))
        return Cut(piece, self._inputs.space, [word])(Words(piece.space).byte(piece.inputs[0], index))

    def _untouched(self) -> dict[str, list[int]]:
        """What an `inout` keeps of the caller's masks, or above its width, would break the promises of a result."""
        untouched: dict[str, list[int]] = {}
        for parameter in (p for p in self._signature.parameters if p.is_written):
            keeps_masks = not parameter.secret or "independent" in parameter.qualifiers
            for number, cell in enumerate(parameter.cells()):
                region, offset = cell.places[-1]
                if offset in self._memory[region]:
                    continue
                if not parameter.is_read:
                    message = f"'{self._export.name}' does not write all of '{parameter.name}'"
                    raise DuomaskError(message, self._export.position, "write the rest, or make it 'inout'")
                if cell.width < 32 or not keeps_masks:
                    untouched.setdefault(parameter.name, []).append(number // len(limb_widths(parameter.width)))
        return untouched

    def _seal_outputs(self) -> None:
        """Each secret output must have uniform masks, independent of the inputs' that nothing was promised of."""
        for parameter in (p for p in self._signature.parameters if p.is_written):
            uniform, written = UniformMasks(self._inputs.space), []
            for cell in parameter.cells():
                stored = [self._memory[region].get(offset) for region, offset in cell.places]
                self._facts.useful_stores.update(word.op for word in stored if word)
                last = stored[-1]
                if last and last.split and not parameter.arithmetic:  # those are always refreshed
                    written.append((*last.split, last.content, cell.width))
                elif parameter.secret and not last:
                    uniform.add(self._inputs.flat(cell.places[1]), cell.width)
            # Sealed words go first: a later word may have been computed from one, and then inherits its fresh mask.
            for planner, split, content, width in sorted(written, key=lambda word: word[1] not in word[0].sealed):
                assert not isinstance(content, int)
                if not uniform.add(content[0], width) and split not in planner.sealed:
                    planner.sealed[split] = (1 << width) - 1
                    self._forget(self._facts.blocks[planner.block])

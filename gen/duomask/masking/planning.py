"""Follows the masks along the path of each exported function, and has each block planned for those that reach it."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial

from duomask import ir
from duomask.errors import DuomaskError
from duomask.ir import Block, Op, Routine, Value
from duomask.machine.algebra import SHIFTS
from duomask.machine.computations import field
from duomask.machine.generator import Generator
from duomask.machine.leakage import Probe
from duomask.machine.signature import Cell
from duomask.machine.trace import Place
from duomask.masking.planner import Planner, Situation
from duomask.masking.walk import Holding, MemoryAccess, Walk
from duomask.proof.cuts import Cut, Piece, relate
from duomask.proof.decide import Judge
from duomask.proof.flat import Flat, Travelling, flatten, same_masks, unflatten
from duomask.proof.inputs import Inputs, UniformMasks
from duomask.proof.masks import Masks
from duomask.proof.symbolic import run_meaning
from duomask.proof.words import Word, Words, constant


def plan(
    program: ir.Program, probe: Probe, generator: Generator | None = None, operands_meet: bool = False
) -> dict[Block, Planner]:
    planners: dict[Block, Planner] = {}
    for routine in program.routines:
        users: defaultdict[Value, set[object]] = defaultdict(set, {result: {routine} for result in routine.results})
        for statement in ir.statements(routine.body):
            for value in ir.reads(statement):
                users[value].add(statement)
        for block in ir.blocks(routine.body):
            leaving = [result for op in block.ops for result in op.results if users[result] - {block}]
            planners[block] = Planner(block, leaving, generator, operands_meet)
    settled = False
    while not settled:  # a plan that changes may change the masks that reach every other
        settled, flaws = True, list[DuomaskError]()
        for export in program.exports:
            walk = _MaskWalk(program, export, planners, probe)
            walk.run()
            walk.seal_outputs()
            settled &= walk.settled
            flaws += walk.unrepeated_masks()
    if flaws:
        raise flaws[0]
    return planners


class _MaskWalk(Walk):
    def __init__(self, program: ir.Program, export: Routine, planners: dict[Block, Planner], probe: Probe) -> None:
        super().__init__(program, export)
        self.settled = True  # no plan changed under a result that was already used
        self._planners, self._probe = planners, probe
        self._inputs = Inputs(self.signature)
        self._judge = Judge(self._inputs.space, probe)
        self._pieces = cache(Piece)
        self._stored_in: dict[Op, Planner] = {}  # the block of each store

    def unknown_number(self) -> Holding:
        return (flatten(self._inputs.space, self._judge.words.data(secret=False)),)

    def on_block(self, block: Block, accesses: list[MemoryAccess], stores: dict[Place, Op]) -> None:
        planner = self._planners[block]
        loaded, forwarded = self._loads(accesses)
        entering = {v: words for v in [*planner.entering, *loaded] if not isinstance(words := self.values[v], int)}
        situation, translate = self._situation(planner, entering, self._numbers(planner), forwarded)
        for value in dict.fromkeys([*planner.leaving, *(op.args[1] for op in stores.values())]):
            if value not in entering and not self.is_number(value):
                self.values[value] = tuple(map(translate, situation.words[value]))
        self._stored_in.update(dict.fromkeys(stores.values(), planner))

    def _loads(self, accesses: list[MemoryAccess]) -> tuple[list[Value], dict[Value, Value]]:
        """The data that a block loads from before it, and for what it loads from within it, the value stored."""
        loaded, forwarded, own_stores = [], {}, set()
        for op, place, writer in accesses:
            if op.kind == "store":
                own_stores.add(place)
            elif self.is_number(result := op.results[0]):
                continue
            elif writer and place in own_stores:
                forwarded[result] = writer.args[1]
            else:
                loaded.append(result)
                if place[0] in self.tables:
                    self.values[result] = self.unknown_number()
                elif not writer:
                    self.values[result] = (self._inputs.flat(place) if op.kind == "load" else self._byte(*place),)
        return loaded, forwarded

    def _byte(self, region: str, offset: int) -> Travelling:
        start, index = self.parameters[region].locate(offset)
        word = self._inputs.flat((region, start))
        piece = self._pieces(relate(self._inputs.space, [word]))
        return Cut(piece, self._inputs.space, [word])(
            *run_meaning(field(8 * index, 8).run, Words(piece.space), piece.inputs)
        )

    def _numbers(self, planner: Planner) -> dict[Value, int | None]:
        """The counters and round constants that meet data. None is any public word, so that rounds share a proof."""
        numbers: dict[Value, int | None] = {}
        for op, value, exact in planner.operands:
            if isinstance(number := self.values.get(value), int) and not self.is_number(op.results[0]):
                numbers[value] = number if exact else numbers.get(value)
        # A shift of numbers is a number too, though it could not be computed from what stands for its amount.
        for op in planner.block.ops:
            if op.kind in SHIFTS and op.args[1].constant is None and self.is_number(op.results[0]):
                numbers.setdefault(op.results[0], None)
        return numbers

    def _situation(
        self,
        planner: Planner,
        entering: dict[Value, tuple[Travelling, ...]],
        numbers: dict[Value, int | None],
        forwarded: dict[Value, Value],
    ) -> tuple[Situation, Callable[[Word], Travelling]]:
        """The block as planned for words related like these, and the way from its results back to the real masks."""
        inputs = [word for words in entering.values() for word in words]
        space = self._inputs.space
        relation = relate(space, inputs)
        key = (relation, tuple(entering), tuple(numbers.items()), tuple(forwarded.items()))
        situation = planner.situations.get(key)
        if situation is None:
            piece = None if relation is None else Piece(relation)
            judge = Judge(piece.space, self._probe) if piece else self._judge
            supply = iter(piece.inputs if piece else [unflatten(space, word) for word in inputs])
            given = {value: tuple(next(supply) for _ in words) for value, words in entering.items()}
            given |= {v: (judge.words.data(secret=False) if n is None else constant(n),) for v, n in numbers.items()}
            situation = Situation(judge, piece, given, forwarded, {})
            revision = planner.revision
            planner.run(situation)
            if planner.revision != revision:
                self._forget(planner)
            if relation is None:
                planner.one_offs.append(situation)
            else:
                planner.situations[key] = situation
        return situation, Cut(situation.piece, space, inputs) if situation.piece else partial(flatten, space)

    def _forget(self, planner: Planner) -> None:
        self.settled &= not (planner.situations or planner.one_offs)
        planner.situations.clear()
        planner.one_offs.clear()

    def seal_outputs(self) -> None:
        """Each secret output must have uniform masks, independent of the inputs' that nothing was promised of."""
        for parameter in (p for p in self.signature.parameters if p.is_written and p.secret):
            uniform, written = UniformMasks(self._inputs.space), []
            for cell in (cell for cell in parameter.cells() if not cell.lender):
                region, offset = cell.places[1]
                if not (mask := self.memory[region].get(offset)):
                    uniform.add(self._inputs.flat((region, offset)), cell.width)
                elif not parameter.arithmetic:  # those are always refreshed
                    planner = self._stored_in[mask.op]
                    written.append((planner, planner.splits[mask.op.args[1]], mask.content, cell.width))
            # Sealed words go first: a later word may have been computed from one, and then inherits its fresh mask.
            for planner, split, content, width in sorted(written, key=lambda word: word[1] not in word[0].sealed):
                assert not isinstance(content, int)
                if not uniform.add(content[0], width) and split not in planner.sealed:
                    planner.sealed[split] = (1 << width) - 1
                    self._forget(planner)

    def unrepeated_masks(self) -> Iterator[DuomaskError]:
        for parameter in (p for p in self.signature.parameters if p.is_written):
            for cell in parameter.cells():
                if cell.lender and not same_masks(self._last_mask(cell), self._last_mask(cell.lender), cell.width):
                    message = f"'{parameter.name}' does not end under {parameter.masks} masks"
                    hint = "write each element under the mask that is its turn, with gates.under"
                    yield DuomaskError(message, self.export.position, hint)
                    break

    def _last_mask(self, cell: Cell) -> Travelling:
        region, offset = cell.places[1]
        if not (written := self.memory[region].get(offset)):
            return self._inputs.flat((region, offset))
        return Flat(Masks(), constant(written.content)) if isinstance(written.content, int) else written.content[0]

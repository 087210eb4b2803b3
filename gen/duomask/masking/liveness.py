"""Finds the stores that matter, the order that accesses must keep, and the elements that no store reaches."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

from duomask import ir
from duomask.ir import Block, Op, Routine, Value
from duomask.machine.signature import limb_widths
from duomask.machine.trace import Place
from duomask.masking.walk import MemoryAccess, Walk


@dataclass
class Usage:
    """What the calls of all exported functions make of a program."""

    live_stores: set[Op] = field(default_factory=set)  # a load or the caller may read what they write
    blind_stores: set[Op] = field(default_factory=set)  # as in `Op.blind`
    after: defaultdict[Op, dict[Op, None]] = field(default_factory=lambda: defaultdict(dict))  # as in `Op.after`
    data: set[Value] = field(default_factory=set)  # as in `Walk.data`
    runs: Counter[Block] = field(default_factory=Counter)  # in one call, at most
    table_words: Counter[str] = field(default_factory=Counter)  # as in `Walk.table_words`


def find_usage(program: ir.Program) -> Usage:
    usage = Usage()
    for export in program.exports:
        walk = _LivenessWalk(program, export, usage)
        walk.run()
        usage.live_stores.update(word.op for pointer in walk.parameters for word in walk.memory[pointer].values())
        usage.data |= walk.data
        usage.runs |= walk.runs
        usage.table_words |= walk.table_words
    return usage


def elements_to_rewrite(program: ir.Program, export: Routine) -> dict[str, list[int]]:
    """What an `inout` keeps of the caller's masks, or above its width, would break the promises of a result."""
    walk = Walk(program, export)
    walk.run()
    elements: dict[str, list[int]] = {}
    for parameter in (p for p in walk.signature.parameters if p.is_written):
        keeps_masks = not parameter.secret or "independent" in parameter.qualifiers
        for number, cell in enumerate(parameter.cells()):
            if not walk.writer(cell.places[-1]) and (cell.width < 32 or not keeps_masks):
                elements.setdefault(parameter.name, []).append(number // len(limb_widths(parameter.width)))
    return elements


class _LivenessWalk(Walk):
    def __init__(self, program: ir.Program, export: Routine, usage: Usage) -> None:
        super().__init__(program, export)
        self.runs: Counter[Block] = Counter()
        self._usage = usage

    def on_block(self, block: Block, accesses: list[MemoryAccess], stores: dict[Place, Op]) -> None:
        usage = self._usage
        self.runs[block] += 1
        by_word: defaultdict[Hashable, list[Op]] = defaultdict(list)
        for op, place, writer in accesses:
            earlier = by_word[place[1] & ~3 if place[0] in self.parameters else place]  # parameters may alias
            usage.after[op].update((other, None) for other in earlier if "store" in (op.kind, other.kind))
            earlier.append(op)
            if writer and op.kind != "store":
                usage.live_stores.add(writer)
        for place, op in stores.items():
            replaced, parameter = self.writer(place), self.parameters.get(place[0])
            if self.may_have_left:  # either word may be the one that stays
                usage.live_stores.update(filter(None, (op, replaced)))
            if parameter and parameter.secret and not parameter.is_read and not replaced:
                usage.blind_stores.add(op)

"""Finds the words that depend on steady masks alone, in a program that is written out on shares.

Each such word gets a `Term`. Two words have the same term only if they are equal, so nothing here is a guess.
"""

import math
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from duomask import ir
from duomask.ir import Block, Op, Routine, Value
from duomask.machine.algebra import COMMUTATIVE, OPERATIONS
from duomask.machine.trace import Place
from duomask.masking.walk import MemoryAccess, Walk

_MAX_ADDENDS = 64  # a longer sum is not taken apart again


@dataclass(eq=False, slots=True)
class Term:
    """One of the masks that a `steady` was given, or an operation on earlier terms of those, and on numbers."""

    addends: frozenset[Hashable]  # it is their XOR
    number: int  # in the order of their making
    root: Value | None = None
    op: Op | None = None
    args: tuple["Term | int", ...] = ()


class Sighting(NamedTuple):
    steady: Op  # the latest
    term: Term


@dataclass
class Recurrence:
    """What the calls of all exported functions make of a program."""

    # Of the values that enter a block or are made in it: one for each run. None if any run had something else.
    sightings: defaultdict[Block, dict[Value, list[Sighting] | None]] = field(default_factory=lambda: defaultdict(dict))
    writers: defaultdict[Op, set[Op]] = field(default_factory=lambda: defaultdict(set))  # of what each load reads
    outputs: set[Op] = field(default_factory=set)  # the stores to parameters
    terms: defaultdict[Op, dict[frozenset[Hashable], Term]] = field(default_factory=lambda: defaultdict(dict))


def find_recurrence(program: ir.Program) -> Recurrence:
    recurrence = Recurrence()
    for export in program.exports:
        _TermWalk(program, export, recurrence).run()
    return recurrence


@dataclass(eq=False, slots=True)
class _Word:
    """One result of one operation, wherever it is copied to."""

    term: Term | None = None
    epoch: int = -1  # the term holds until the next `steady` runs


class _TermWalk(Walk):
    max_executed = math.inf  # the source was within the limit

    def __init__(self, program: ir.Program, export: Routine, recurrence: Recurrence) -> None:
        super().__init__(program, export)
        self._found = recurrence
        self._steady: Op | None = None
        self._epoch = 0
        self._inputs: defaultdict[Place, _Word] = defaultdict(_Word)
        for cell in (cell for parameter in self.signature.parameters for cell in parameter.cells()):
            if cell.lender and cell.width == 32:  # above a narrower mask there may be anything
                self._inputs[cell.places[1]] = self._inputs[cell.lender.places[1]]

    def on_block(self, block: Block, accesses: list[MemoryAccess], stores: dict[Place, Op]) -> None:
        pending, own_stores = iter(accesses), set[Place]()
        for op in block.ops:
            if op.kind == ir.STEADY:
                self._begin(op)
            elif op.kind in ir.ACCESSES:
                self._access(next(pending), own_stores)
            else:
                self.values.update((x, (self._computed(op),)) for x in op.results if not self.is_number(x))
        seen = self._found.sightings[block]
        if not seen:
            seen.update((x, []) for op in block.ops for x in (*op.args, *op.results) if x.constant is None)
        for value, sightings in seen.items():
            if sightings is not None:
                term = self._term(value)
                if self._steady and isinstance(term, Term):
                    sightings.append(Sighting(self._steady, term))
                else:
                    seen[value] = None

    def _begin(self, steady: Op) -> None:
        self._steady, self._epoch = steady, self._epoch + 1
        for root in steady.args:
            if not isinstance(held := self.content(root), int) and held[0].epoch != self._epoch:
                held[0].term, held[0].epoch = self._intern(frozenset({root}), root=root), self._epoch

    def _access(self, access: MemoryAccess, own_stores: set[Place]) -> None:
        op, place, writer = access
        if op.kind == "store":
            own_stores.add(place)
            if place[0] in self.parameters:
                self._found.outputs.add(op)
            return
        (result,) = op.results
        if writer:
            self._found.writers[op].add(writer)
            if place in own_stores:
                self.values[result] = self.content(writer.args[1])
        elif not self.is_number(result):
            is_input = op.kind == "load" and place[0] not in self.tables
            self.values[result] = (self._inputs[place] if is_input else _Word(),)

    def _term(self, value: Value) -> Term | int | None:
        if isinstance(held := self.content(value), int):
            return held
        word: _Word = held[0]
        return word.term if word.epoch == self._epoch else None

    def _computed(self, op: Op) -> _Word:
        args = [term for arg in op.args if (term := self._term(arg)) is not None]
        if len(args) < len(op.args) or op.kind not in OPERATIONS or op.reveals:
            return _Word()
        if op.kind == "xor":
            first, second = (x.addends if isinstance(x, Term) else frozenset({x} - {0}) for x in args)
            addends = first ^ second
        else:
            addends = frozenset({(op.kind, frozenset(args) if op.kind in COMMUTATIVE else tuple(args))})
        if len(addends) > _MAX_ADDENDS:
            addends = frozenset({addends})
        return _Word(self._intern(addends, op=op, args=tuple(args)), self._epoch)

    def _intern(
        self,
        addends: frozenset[Hashable],
        root: Value | None = None,
        op: Op | None = None,
        args: tuple[Term | int, ...] = (),
    ) -> Term:
        assert self._steady
        terms = self._found.terms[self._steady]
        return terms.get(addends) or terms.setdefault(addends, Term(addends, len(terms), root, op, args))

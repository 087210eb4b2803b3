"""Two pieces in one space, to judge what the later one overwrites of the earlier.

Each was proved alone, which says nothing of how a word of one is related to a word of the other. A joint is a third
piece that has the inputs of both, and runs one after the other. All executions with the same `Link` share it.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from duomask.machine.leakage import Probe
from duomask.machine.ports import Meeting
from duomask.proof.cuts import Cut, Introduced, Piece, Relation, relate
from duomask.proof.decide import Judge
from duomask.proof.flat import Flat, unflatten
from duomask.proof.space import Space
from duomask.proof.words import Word

Pair = tuple[int, int, Meeting]  # the numbers of an old word and a new one


class Link(NamedTuple):
    """All that a joint depends on."""

    earlier: Piece
    later: Piece
    passed: tuple[int | None, ...]  # for each input of the later piece, its number in the earlier, if it has one
    returning: Introduced  # what the earlier one made, and comes back through a third
    relation: Relation  # of the earlier inputs, what is returning, and the later inputs that are not passed


def link_of(space: Space, earlier: Cut, later: Cut, passed: tuple[int | None, ...], exact: bool) -> Link:
    # Only a flat word is passed. The parts of any other are related to the earlier piece by their masks.
    products = later.piece.relation.products
    passed = (*(None if n in products else number for n, number in enumerate(passed)), *[None] * (2 * len(products)))
    others = [word for word, number in zip(later.inputs, passed, strict=True) if number is None]
    # A mask that the earlier piece drew may come back through a third one. The relation has to show that.
    returning, stand_ins = earlier.introduced_in(others)
    relation = relate(space, [*earlier.inputs, *stand_ins, *others], exact or bool(stand_ins))
    assert relation
    return Link(earlier.piece, later.piece, passed, returning, relation)


class Joint:
    def __init__(self, judge: Judge, first: Cut, old: Sequence[Word], second: Cut, new: Sequence[Word]) -> None:
        self._judge, self._first, self._old, self._second, self._new = judge, first, old, second, new
        self.may_meet = cache(self._may_meet)

    def _may_meet(self, pair: Pair) -> bool:
        old, new, how = pair
        words = self._first(self._old[old]), self._second(self._new[new])
        a, b = (unflatten(self._judge.space, word) for word in words)
        return self._judge.may_meet(a, b, how)


def joint_of(link: Link, old: Sequence[Word], new: Sequence[Word], probe: Probe) -> Joint | None:
    """`old` and `new` are the words of the earlier piece and of the later. None if one that is passed is not flat."""
    piece = Piece(link.relation)
    supply = iter(piece.flat_inputs)  # in the order of `Link.relation`
    first = Cut(link.earlier, piece.space, [next(supply) for _ in link.earlier.flat_inputs])
    first.adopt(link.returning, supply)
    inputs = [next(supply) if number is None else first(old[number]) for number in link.passed]
    if not all(isinstance(word, Flat) for word in inputs):
        return None
    return Joint(Judge(piece.space, probe), first, old, Cut(link.later, piece.space, inputs), new)

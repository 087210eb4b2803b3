"""Executions of stretches, and the spaces in which their words are judged: one for a stretch, and one for a pair."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from duomask.machine.leakage import Probe
from duomask.proof.cuts import Cut, Introduced, Piece, Relation, relate
from duomask.proof.decide import Judge
from duomask.proof.flat import Flat, Travelling, unflatten
from duomask.proof.inputs import Place
from duomask.proof.space import Space
from duomask.proof.words import Word

Pair = tuple[int, int, bool]  # the numbers of two words, and whether one is mirrored


@dataclass(eq=False)
class Summary:
    """A stretch, run on the simplest words that are related as its inputs are. Words are numbered, inputs first."""

    judge: Judge
    words: list[Word]
    piece: Piece | None  # None if an input is not flat, and these are the real words
    unsafe: list[tuple[int, str]] = field(default_factory=list)  # by step number
    verdicts: dict[Pair, bool] = field(default_factory=dict)
    joints: dict["_Link", "Joint | None"] = field(default_factory=dict)  # with what ran before it

    def may_meet(self, pair: Pair) -> bool:
        if (verdict := self.verdicts.get(pair)) is None:
            verdict = self.verdicts[pair] = self.judge.may_meet(self.words[pair[0]], self.words[pair[1]], pair[2])
        return verdict


@dataclass(eq=False, slots=True)
class Run:
    """One execution of a stretch."""

    number: int
    summary: Summary
    inputs: dict["Provenance", int]  # with their numbers
    cut: Cut | None
    joints: dict["Run", "Joint | None"] = field(default_factory=dict)

    def number_of(self, source: "Provenance") -> int | None:
        return source[1] if source[0] is self else self.inputs.get(source)


Provenance = Place | tuple[Run, int]  # where a word was made


@dataclass
class Library:
    """The stretches seen so far, which the functions of a file share."""

    programs: dict[Hashable, int] = field(default_factory=dict)
    summaries: dict[tuple[int, Relation], Summary] = field(default_factory=dict)


class _Link(NamedTuple):
    """All that a joint depends on, besides the later stretch."""

    earlier: Summary
    passed: tuple[int | None, ...]  # for each input of the later stretch, its number in the earlier, if it has one
    returning: Introduced  # what the earlier one made, and comes back through a third
    relation: Relation  # of the earlier inputs, what is returning, and the later inputs that are not passed


class Joint:
    """Two stretches in one space, for what the later one overwrites of the earlier."""

    def __init__(self, judge: Judge, earlier: Callable[[int], Travelling], later: Callable[[int], Travelling]) -> None:
        self._judge, self._earlier, self._later = judge, earlier, later
        self._verdicts: dict[Pair, bool] = {}

    def may_meet(self, pair: Pair) -> bool:
        if pair not in self._verdicts:
            words = self._earlier(pair[0]), self._later(pair[1])
            old, new = (unflatten(self._judge.space, word) for word in words)
            self._verdicts[pair] = self._judge.may_meet(old, new, pair[2])
        return self._verdicts[pair]


def join(space: Space, earlier: Run, later: Run, probe: Probe, exact: bool) -> Joint | None:
    """None if either has an input that is not flat. `exact` is as for `relate`."""
    if not (earlier.cut and later.cut):
        return None
    passed = tuple(map(earlier.number_of, later.inputs))
    others = [word for word, number in zip(later.cut.inputs, passed, strict=True) if number is None]
    # A mask that the earlier run drew may come back through a third one. The relation has to show that.
    returning, stand_ins = earlier.cut.introduced_in(others)
    relation = relate(space, [*earlier.cut.inputs, *stand_ins, *others], exact or bool(stand_ins))
    assert relation
    link = _Link(earlier.summary, passed, returning, relation)
    if link not in later.summary.joints:
        later.summary.joints[link] = _new_joint(link, later.summary, probe)
    return later.summary.joints[link]


def _new_joint(link: _Link, later: Summary, probe: Probe) -> Joint | None:
    earlier, piece = link.earlier, Piece(link.relation)
    assert earlier.piece and later.piece
    supply = iter(piece.flat_inputs)
    first = Cut(earlier.piece, piece.space, [next(supply) for _ in earlier.piece.flat_inputs])
    first.adopt(link.returning, supply)
    inputs = [next(supply) if number is None else first(earlier.words[number]) for number in link.passed]
    if not all(isinstance(word, Flat) for word in inputs):
        return None
    second = Cut(later.piece, piece.space, inputs)
    return Joint(Judge(piece.space, probe), lambda n: first(earlier.words[n]), lambda n: second(later.words[n]))

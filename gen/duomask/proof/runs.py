"""Executions of stretches, and what is remembered of them, so that each kind of stretch is judged once."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cache

from duomask.machine.leakage import Probe
from duomask.machine.trace import Place
from duomask.proof.cuts import Cut, Piece, Relation
from duomask.proof.decide import Judge
from duomask.proof.joints import Joint, Link, Pair, joint_of, link_of
from duomask.proof.space import Space
from duomask.proof.words import Word


@dataclass(eq=False)
class Summary:
    """A stretch, run on the simplest words that are related as its inputs are. Words are numbered, inputs first."""

    judge: Judge
    words: list[Word]
    piece: Piece | None  # None if an input is not flat, and these are the real words
    unsafe_products: list[int] = field(default_factory=list)  # the steps whose multiplier mixes related masks
    joints: dict[Link, Joint | None] = field(default_factory=dict)  # with what ran before it

    def __post_init__(self) -> None:
        self.may_meet = cache(self._may_meet)

    def _may_meet(self, pair: Pair) -> bool:
        old, new, how = pair
        return self.judge.may_meet(self.words[old], self.words[new], how)


@dataclass(eq=False, slots=True)
class Run:
    """One execution of a stretch."""

    number: int
    summary: Summary
    inputs: dict["Provenance", int]  # with their numbers
    cut: Cut | None
    joints: dict["Run", Joint | None] = field(default_factory=dict)  # with earlier runs

    def number_of(self, source: "Provenance") -> int | None:
        maker, number = source
        return number if maker is self else self.inputs.get(source)


# Where a word was made: in the caller's memory, or by a run, with its number there.
Provenance = Place | tuple[Run, int]


@dataclass
class Library:
    """The stretches seen so far, which the functions of a file share."""

    scripts: dict[Hashable, int] = field(default_factory=dict)  # a number for each sequence of steps
    summaries: dict[tuple[int, Relation], Summary] = field(default_factory=dict)  # by program and inputs


def join(space: Space, earlier: Run, later: Run, probe: Probe, exact: bool) -> Joint | None:
    """None if either has an input that is not flat. `exact` is as for `relate`."""
    if not (earlier.cut and later.cut):
        return None
    link = link_of(space, earlier.cut, later.cut, tuple(map(earlier.number_of, later.inputs)), exact)
    if link not in later.summary.joints:
        later.summary.joints[link] = joint_of(link, earlier.summary.words, later.summary.words, probe)
    return later.summary.joints[link]

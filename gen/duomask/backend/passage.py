"""What an instruction does to the latches whatever its words are, found by running the latch machine on stand-ins."""

from collections.abc import Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from duomask.machine.isa import Form, Opcode
from duomask.machine.latches import Handled, Latches, T
from duomask.machine.leakage import Pipeline

_LOADS, _STORE = (Form.LOAD, Form.POP), Form.STORE


class StandIn(IntEnum):
    FIRST = auto()  # source
    SECOND = auto()  # source, or a later one
    RESULT = auto()
    REPLACED = auto()  # what the destination held
    FORMER = auto()  # what the latch held


class Passage(NamedTuple):
    """Public words are left out."""

    meeting: dict[str, list[StandIn]]  # by latch: the words that may directly follow what it held
    left: dict[str, list[StandIn]]  # by latch: the words that it may keep of them all, the latest last
    flushed: set[str]  # the latches that are sure to lose what they held
    exposing: set[str]  # those that the old content of the destination enters


def handled(form: Form, sources: Sequence[T], results: Sequence[T], replaced: Sequence[T]) -> Handled[T | None]:
    """An instruction's words as the latch machine takes them. None is public."""
    return sources, results, replaced, results if form in _LOADS else sources[-1:] if form is _STORE else (), (None,)


def passage(pipeline: Pipeline, opcode: Opcode, sources: int, results: int) -> Passage:
    latches = Latches[StandIn | None](pipeline.names, StandIn.FORMER, lambda word: word is None)
    read = [StandIn.SECOND if position else StandIn.FIRST for position in range(sources)]
    words = handled(opcode.form, read, [StandIn.RESULT] * results, [StandIn.REPLACED] * results)
    transitions = latches.run(pipeline.touches(opcode), words)
    found = Passage({}, {}, set(), {latch for latch, _, new, _ in transitions if new is StandIn.REPLACED})
    for latch, held in latches.held.items():
        found.meeting[latch] = [new for at, old, new, _ in transitions if at == latch and old is StandIn.FORMER and new]
        found.left[latch] = [word for word, _ in held if word and word is not StandIn.FORMER]
        if all(word is not StandIn.FORMER for word, _ in held):
            found.flushed.add(latch)
    return found

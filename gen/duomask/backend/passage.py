"""What an instruction does to the latches whatever its words are, found by running the latch machine on stand-ins."""

from collections.abc import Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from duomask.machine.isa import Form, Opcode
from duomask.machine.latches import Handled, Latches
from duomask.machine.leakage import Pipeline
from duomask.machine.ports import MAX_PORTS, T

_LOADS, _STORE = (Form.LOAD, Form.POP), Form.STORE
_PUBLIC = (None,) * MAX_PORTS  # so is a stray sum, since `Dialect` keeps data out of the registers that enter one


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
    lingering: set[str]  # those that may keep what they held after all, if that is the second source


def handled(opcode: Opcode, sources: Sequence[T], results: Sequence[T], replaced: Sequence[T]) -> Handled[T | None]:
    """An instruction's words as the latch machine takes them. None is public."""
    moved = results if opcode.form in _LOADS else sources[-1:] if opcode.form is _STORE else ()
    # Logic sets two flags, and a shift three. Only public words enter the arithmetic that sets all four.
    flagged = {0: (), 2: results, 3: (*results, *sources[:1])}.get(len(opcode.writes), _PUBLIC)
    return sources, results, replaced, moved, _PUBLIC, _PUBLIC, flagged


def passage(pipeline: Pipeline, opcode: Opcode, sources: int, results: int) -> Passage:
    latches = Latches[StandIn | None](pipeline.names, StandIn.FORMER, lambda word: word is None)
    read = [StandIn.SECOND if position else StandIn.FIRST for position in range(sources)]
    words = handled(opcode, read, [StandIn.RESULT] * results, [StandIn.REPLACED] * results)
    transitions = latches.run(pipeline.touches(opcode), words)
    exposing = {latch for latch, _, new, _ in transitions if new is StandIn.REPLACED}
    found = Passage({}, {}, set(), exposing, {touch.latch for touch in pipeline.touches(opcode) if touch.lingers})
    for latch, held in latches.held.items():
        found.meeting[latch] = [new for at, old, new, _ in transitions if at == latch and old is StandIn.FORMER and new]
        found.left[latch] = [word for word, _ in held if word and word is not StandIn.FORMER]
        if all(word is not StandIn.FORMER for word, _ in held):
            found.flushed.add(latch)
    return found

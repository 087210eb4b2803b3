"""What a processor writes down as it follows a call. The prover, the t-test and the cycle models read nothing else.

Counters and whatever else is the same for all inputs are plain ints. Every other word is a `Datum`, which says only
how it was computed.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from duomask.machine.computations import Computation
from duomask.machine.ports import Transition
from duomask.machine.symbols import Symbol

Place = tuple[str, int]  # a pointer parameter and a byte offset
DRAWN = "random"  # the pointer to fresh words
CALLER = "the caller's data"


class Datum(Symbol):
    """An input at `place`, a result of `step`, or something `opaque` that has no model."""

    __slots__ = ("opaque", "place", "step", "taint", "value")

    def __init__(self, taint: int, step: "Step | None" = None, place: Place | None = None, opaque: str = "") -> None:
        self.taint, self.step, self.place, self.opaque = taint, step, place, opaque
        self.value = 0  # for the inputs that pick the path, if the call has any


Content = int | Symbol


def taint_of(word: Content) -> int:
    return word.taint if isinstance(word, Symbol) else 0


@dataclass(eq=False, slots=True)
class Step:
    number: int  # of instructions executed before it
    address: int
    computation: Computation
    operands: list[int | Datum]
    results: tuple[Datum, ...] = ()


class Flaw(StrEnum):
    """Reasons other than a sample for which a call does not pass."""

    UNSUPPORTED = "unsupported"  # the machine does not know an instruction
    PATH = "path"  # a branch depends on the data
    ADDRESS = "address"  # so does an address
    TIMING = "timing"  # a secret enters an instruction of variable duration
    REVEAL = "reveal"  # a result marked as public still depends on a mask
    IDLE = "idle"  # the call did not do its work, so a pass would mean nothing


class Guard(NamedTuple):
    """The trace holds only where this word, in which no secret occurs, has the value that it had on the way."""

    datum: Datum
    address: int
    flaw: Flaw
    message: str  # for when it may have another


class Exposure(NamedTuple):
    """A word that an interrupt may see."""

    address: int
    where: str
    datum: Datum


Samples = tuple[int, list[Transition[Content]]]  # the number of an executed instruction, and the XORs that it shows


@dataclass
class Stretch:
    """What happened between two labels or jumps."""

    steps: list[Step] = field(default_factory=list)
    samples: list[Samples] = field(default_factory=list)
    shadow: list[Samples] = field(default_factory=list)  # from the instructions that the jump at its end discards
    guards: list[Guard] = field(default_factory=list)
    exposures: list[Exposure] = field(default_factory=list)


class Fault(Exception):
    """The code breaks a rule in a way that ends the analysis."""

    def __init__(self, channel: str, reason: str, address: int | None = None) -> None:
        super().__init__(reason)
        self.channel, self.address = channel, address

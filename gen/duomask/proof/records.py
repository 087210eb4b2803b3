"""What a trace is made of."""

from dataclasses import dataclass, field
from typing import NamedTuple

from duomask.machine.isa import Instruction
from duomask.proof.inputs import Place

CALLER = "the caller's data"


@dataclass(eq=False, slots=True)
class Datum:
    """A word that depends on the inputs: an input, a result of `step`, or something `opaque` that has no model."""

    place: Place | None = None
    step: "Step | None" = None
    opaque: str = ""


class Address(NamedTuple):
    """A public word whose number only the caller or the linker knows. No offset leads into another region."""

    region: str
    offset: int = 0


Content = int | Address | Datum


@dataclass(eq=False, slots=True)
class Step:
    at: int
    instruction: Instruction
    operands: list[int | Datum]
    results: tuple[Datum, ...] = ()
    byte: int | None = None  # for a byte load: the result is this byte of the operand


Meeting = tuple[int, str, Datum, Datum, bool]  # where, on which channel, the old and new word, and whether mirrored


class Exposure(NamedTuple):
    """A word that an interrupt may see."""

    at: int
    where: str
    datum: Datum


@dataclass
class Stretch:
    """What happened between two labels or jumps."""

    steps: list[Step] = field(default_factory=list)
    meetings: list[Meeting] = field(default_factory=list)
    exposures: list[Exposure] = field(default_factory=list)


class Fault(Exception):
    """The code breaks a rule in a way that ends the analysis."""

    def __init__(self, channel: str, reason: str, at: int | None = None) -> None:
        super().__init__(reason)
        self.channel, self.at = channel, at

"""Reasons other than a t-test for which a function does not pass."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class Flaw(StrEnum):
    UNSUPPORTED = "unsupported"  # the simulator does not know an instruction
    PATH = "path"  # a branch depends on the data
    ADDRESS = "address"  # so does an address, other than in a constant table
    TIMING = "timing"  # a secret enters an instruction of variable duration
    REVEAL = "reveal"  # a result marked as public still depends on a mask
    IDLE = "idle"  # the call did not do its work, so a pass would mean nothing


@dataclass(frozen=True)
class Finding:
    flaw: Flaw
    address: int
    instruction: str
    message: str


class Check(NamedTuple):
    """A finding that applies only if the replayed traces bear it out."""

    finding: Finding
    by_chance: bool = False  # only randomness can fail it, so a rare failure says nothing about any input

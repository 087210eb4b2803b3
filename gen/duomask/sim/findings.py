"""Reasons other than a t-test for which a function does not pass."""

from dataclasses import dataclass
from typing import NamedTuple

from duomask.machine.trace import Flaw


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

"""What the verifier says of a function."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from duomask.errors import Position
from duomask.machine.signature import Signature
from duomask.proof.witness import Witness

Verdict = Literal["proved", "leak", "unknown"]


@dataclass(frozen=True)
class Objection:
    """A sample that leaks, with a witness; or one that is not proved, with the reason."""

    address: int
    instruction: str
    source: Position | None
    channel: str
    reason: str
    witness: Witness | None = None
    place: str = ""  # in a firmware: the function and the offset


@dataclass(frozen=True)
class FunctionReport:
    signature: Signature
    findings: tuple[Objection, ...]
    method: str
    cycles: int
    stack_bytes: int
    code_bytes: int  # with the outlined routines that it calls
    executed: Counter[str]  # instructions, by role
    longest_wait: int | None = None  # cycles for which interrupts are held off; None if they are left open
    assumptions: tuple[str, ...] = ()  # that the proof of a call needed

    @property
    def verdict(self) -> Verdict:
        return "leak" if any(finding.witness for finding in self.findings) else "unknown" if self.findings else "proved"

"""Adds clears where the verifier asks for them."""

from collections import defaultdict

from duomask.backend.dialects import Dialect
from duomask.machine.contract.interrupts import INTERRUPT, WAIT
from duomask.machine.isa import Instruction, Line
from duomask.machine.listing import Code, Listing
from duomask.proof.verdicts import Objection


def repair(listing: Listing, verified: Listing, findings: list[Objection], dialect: Dialect) -> bool:
    """Insert a clear for each finding in `verified`, which is `listing` padded. False if that cannot help."""
    instructions = Code(verified).instructions
    channels: defaultdict[Instruction, set[str]] = defaultdict(set)
    for finding in (f for f in findings if f.channel not in (INTERRUPT, WAIT)):  # no clear mends those
        channels[instructions[finding.address]].add(finding.channel)
    clears: dict[Line, list[Instruction]] = {line: dialect.clear(line, found) for line, found in channels.items()}
    changed = False
    for function in listing.functions:
        lines = [new for line in function.lines for new in (*clears.get(line, ()), line)]
        changed |= len(lines) > len(function.lines)
        function.lines = lines
    return changed

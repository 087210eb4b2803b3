"""The last changes to a listing: clears where the verifier asks for them, and padding."""

from collections import defaultdict
from dataclasses import replace

from duomask.backend.dialects import Dialect
from duomask.listing import Code, Listing
from duomask.options import LEVELS
from duomask.proof.verdicts import Finding
from duomask.targets.isa import Form, Instruction, Label, Line
from duomask.targets.ise import may_be_held
from duomask.targets.leakage import Level

_JUMPS = (Form.BRANCH, Form.JUMP, Form.CALL, Form.RETURN, Form.POP)


def repair(listing: Listing, verified: Listing, findings: list[Finding], dialect: Dialect) -> bool:
    """Insert a clear for each finding in `verified`, which is `listing` padded. False if that cannot help."""
    instructions = Code(verified).instructions
    channels: defaultdict[Line, set[str]] = defaultdict(set)
    for finding in findings:
        channels[instructions[finding.index]].add(finding.channel)
    changed = False
    for function in listing.functions:
        lines: list[Line] = []
        for line in function.lines:
            lines += [
                *(dialect.clear(line, channels[line]) if line in channels and not isinstance(line, Label) else ()),
                line,
            ]
        changed |= len(lines) > len(function.lines)
        function.lines = lines
    return changed


def padded(listing: Listing, dialect: Dialect) -> Listing:
    """Keep shares out of the shadow of every jump, and masked ANDs away from memory accesses."""
    shadow = dialect.core.pipeline.shadow if LEVELS[listing.options.leakage] >= Level.PIPELINE else 0
    functions = []
    for function in listing.functions:
        lines: list[Line] = []
        recent: list[Instruction] = []
        for line in function.lines:
            if isinstance(line, Label):
                lines.append(line)
                continue
            while may_be_held(line, recent):
                lines.append(dialect.nop())
                recent.append(dialect.nop())
            added = [line, *(dialect.nop() for _ in range(shadow * (line.opcode.form in _JUMPS)))]
            lines += added
            recent += added
        functions.append(replace(function, lines=lines))
    return replace(listing, functions=functions)

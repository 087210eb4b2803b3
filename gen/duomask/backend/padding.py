"""What depends on the final place of each instruction: nops where a core needs them, and branches out of reach."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise, repeat

from duomask.backend.dialects import Dialect
from duomask.machine.cores.timing import Executed
from duomask.machine.isa import JUMPS, Form, Instruction, Label, Line
from duomask.machine.leakage import Level
from duomask.machine.listing import Listing
from duomask.machine.options import LEVELS

_ACCESSES = (Form.LOAD, Form.STORE)
_BRANCHES = (Form.BRANCH, Form.JUMP)
_STRADDLING = 3  # instructions in a row that lie across two words, before the fetch falls behind
_AFTER_CALL = ""  # where a return goes: it has no label


def padded(listing: Listing, dialect: Dialect) -> Listing:
    """Keep shares out of the shadow of every jump, and what a wait state would spoil away from loads and stores."""
    shadow = dialect.core.pipeline.shadow if LEVELS[listing.options.leakage] >= Level.PIPELINE else 0
    instructions = [line for function in listing.functions for line in function.lines if isinstance(line, Instruction)]
    exposed = {
        jump.label for access, jump in pairwise(instructions) if access.opcode.form in _ACCESSES and _may_jump(jump)
    }
    functions = []
    for function in listing.functions:
        lines = [Label(function.name), *function.lines]
        # An assembler would rewrite a branch that is out of reach, into code that nobody has verified.
        while far := _out_of_reach(final := _aligned(with_nops(lines, dialect, shadow, exposed), dialect), dialect):
            lines = [new for line in lines for new in far.get(line, [line])]
        functions.append(replace(function, lines=final[1:]))
    return replace(listing, functions=functions)


def with_nops(lines: Sequence[Line], dialect: Dialect, shadow: int = 0, exposed: Collection[str] = ()) -> list[Line]:
    """The `exposed` places are reached by a jump that directly follows an access."""
    result: list[Line] = []
    hazard = dialect.core.hazards.wait_state
    held = 0  # how many of the next slots an access can hold
    running: set[int] = set()  # the registers that no port may select yet
    for line in lines:
        if isinstance(line, Label):
            held = max(held, (hazard.slots - 1) * (line.name in exposed))
            result.append(line)
            continue
        if running.intersection(line.src):
            result.append(dialect.nop())
        running = set(line.dst) if dialect.shows_steps(line) else set()
        if running and len(line.src) < 4:  # the second port would keep whatever it has
            result.append(dialect.clear_operands())
            held = max(0, held - 1)
        if line.opcode.name in hazard.instructions:
            result += (dialect.nop() for _ in range(held))
            held = 0
        form = line.opcode.form
        nops = shadow * _may_jump(line)
        result += [line, *(dialect.nop() for _ in range(nops))]
        if form is Form.CALL and _AFTER_CALL in exposed:
            held = hazard.slots
        held = hazard.slots if form in _ACCESSES else max(0, held - 1 - nops)
    return result


def _aligned(lines: list[Line], dialect: Dialect) -> list[Line]:
    """With a nop after each load where that saves a cycle, by putting what follows on word boundaries."""
    result: list[Line] = []
    address = 0

    def cycles(window: Sequence[Line]) -> int:
        instructions = [line for line in window if isinstance(line, Instruction)]
        sizes = list(map(dialect.isa.size, instructions))
        return dialect.core.cycles(
            list(map(Executed, instructions, accumulate(sizes, initial=address), sizes, repeat(False)))
        )

    for at, line in enumerate(lines):
        added = [line]
        if isinstance(line, Instruction):
            if dialect.pairs_loads and line.opcode.form is Form.LOAD and (address + dialect.isa.size(line)) % 4:
                following = lines[at + 1 : at + 1 + _STRADDLING]
                added = min([line], [line, dialect.nop()], key=lambda start: cycles([*start, *following]))
            address += sum(dialect.isa.size(new) for new in added if isinstance(new, Instruction))
        result += added
    return result


def _may_jump(instruction: Instruction) -> bool:
    form = instruction.opcode.form
    return form in JUMPS or (form is Form.POP and instruction.moves_stack)


def _out_of_reach(lines: list[Line], dialect: Dialect) -> dict[Line, list[Line]]:
    """Those branches, each with what replaces it."""
    addresses = dict(zip(lines, accumulate((_most_bytes(line, dialect) for line in lines), initial=0), strict=False))
    branches = [line for line in lines if isinstance(line, Instruction) and line.opcode.form in _BRANCHES]
    return {
        branch: dialect.far_branch(branch)
        for branch in branches
        if addresses[Label(branch.label)] - addresses[branch] not in dialect.isa.reach(branch.opcode.form)
    }


def _most_bytes(line: Line, dialect: Dialect) -> int:
    if isinstance(line, Label):
        return 0
    return dialect.isa.size(line) + dialect.hook_bytes * (line.opcode.operation == "hold")

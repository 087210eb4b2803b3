"""What a linker may still do to a listing: put a veneer in a jump between sections, or relax an address."""

from collections.abc import Iterator, Sequence

from duomask.machine.cores.timing import Executed
from duomask.machine.isa import TIED
from duomask.machine.listing import Code

LINKER = "linker"  # the channel


def linker_doubts(code: Code, executed: Sequence[Executed]) -> Iterator[tuple[int, str]]:
    """Each address at which either would change the call, and why."""
    names, veneer_registers = code.core.isa.names, code.core.isa.veneer_registers
    doubtful: set[int] = set()  # registers that hold what the trace says, or what a veneer left
    for instruction, address, _, taken in executed:
        if doubtful:
            for register in doubtful.intersection(instruction.src):
                yield address, f"a veneer for a jump between sections may have changed {names[register]}"
            doubtful.difference_update(instruction.dst)
        if taken and code.crosses_sections(address):
            doubtful.update(veneer_registers)
            for register in filter(code.reserved.__contains__, veneer_registers):
                yield address, f"a veneer may change {names[register]}, which is reserved"
        if instruction.label and code.is_removable(address) and not _is_completed_at_once(code, address):
            yield address, "relaxation may remove this instruction"


def _is_completed_at_once(code: Code, address: int) -> bool:
    """Without the first half of an address its register keeps its word, which shows nowhere if that is so."""
    first, second = (
        code.instructions[address],
        code.instructions[address if code.is_last(address) else code.next[address]],
    )
    return second.opcode.operation in TIED and second.dst == second.src == first.dst

"""A file of final instructions: what the backend produces, and what the verifier reads from text or from firmware."""

from dataclasses import dataclass, field
from itertools import pairwise

from duomask.machine.isa import JUMPS, Form, Instruction, Label, Line
from duomask.machine.options import Options
from duomask.machine.signature import Signature

FORMAT = 1  # of the comments in an assembly file that `duomask verify` reads
REVEAL = "duo_reveal"  # the label of an instruction whose result the source revealed


@dataclass(eq=False)
class Function:
    name: str
    lines: list[Line]
    signature: Signature | None = None  # None for an outlined routine
    section: str = ""  # a linker script places by this name
    may_relax: bool = False  # a linker may shorten its sequences
    layout: list[range] | None = None  # the addresses of each line's bytes, once it is linked
    fingerprint: str = ""  # of the answers that it should give, if it is linked


@dataclass
class Listing:
    options: Options
    functions: list[Function]
    tables: dict[str, tuple[int, ...]]
    table_addresses: dict[str, int] = field(default_factory=dict)  # once they are linked


class Code:
    """A listing's instructions by address. Until it is linked, its functions follow each other, each word-aligned."""

    def __init__(self, listing: Listing) -> None:
        self.core, self.tables, self.table_addresses = listing.options.profile, listing.tables, listing.table_addresses
        isa = self.core.isa
        self.reserved = {*isa.platform_registers, *(isa.register(name.lower()) for name in listing.options.reserve)}
        self.instructions: dict[int, Instruction] = {}
        self.next: dict[int, int] = {}  # the address after each
        self.owners: dict[int, Function] = {}
        self.labels: dict[str, int] = {}  # but for those at the end of a function, where anything may follow
        self.sizes: dict[str, int] = {}
        end = 0
        for function in listing.functions:
            waiting, layout = [function.name], iter(function.layout or ())
            self.sizes[function.name], end = 0, end + end % 4
            for line in function.lines:
                if isinstance(line, Label):
                    waiting.append(line.name)
                    continue
                extent = next(layout) if function.layout else range(end, end + isa.size(line))
                while waiting:
                    self.labels[waiting.pop()] = extent.start
                self.instructions[extent.start], self.owners[extent.start] = line, function
                self.next[extent.start] = end = extent.stop
                self.sizes[function.name] += len(extent)
        self.targets = {at: to for at in self.instructions if (to := self._target(at)) in self.instructions}
        self.starts = {*self.labels.values(), *self.targets.values()}
        parts = [at for at, line in self.instructions.items() if line.opcode in isa.distance_parts]
        self.part_before = {at: before for before, at in pairwise(parts) if self.owners[before] is self.owners[at]}

    def _target(self, address: int) -> int:
        """Negative, unless it is a jump to a fixed place."""
        instruction = self.instructions[address]
        form = instruction.opcode.form
        if form not in JUMPS or (instruction.src and form is not Form.BRANCH):
            return -1
        return self.labels.get(instruction.label, -1) if instruction.label else address + (instruction.imm or 0)

    def is_last(self, address: int) -> bool:
        return self.owners.get(self.next[address]) is not self.owners[address]

    def is_removable(self, address: int) -> bool:
        """By a linker that finds a table near the global pointer."""
        starts_address = self.instructions[address].opcode.operation in ("address_start", "distance_start")
        return starts_address and self.owners[address].may_relax

    def crosses_sections(self, jump: int) -> bool:
        return jump in self.targets and self.owners[jump].section != self.owners[self.targets[jump]].section

    def reaches(self, jump: int) -> bool:
        """Whether the jump can be assembled as it stands. Between functions, the linker answers for calls."""
        form, target = self.instructions[jump].opcode.form, self.targets[jump]
        if self.owners[jump] is not self.owners[target]:
            return form is not Form.BRANCH
        return target - jump in self.core.isa.reach(form)

"""A file of final instructions: what the backend produces, and what the verifier reads."""

from dataclasses import dataclass

from duomask.machine.isa import Form, Instruction, Label, Line
from duomask.machine.options import Options
from duomask.machine.signature import Signature

FORMAT = 1  # of the comments in an assembly file that `duomask verify` reads
REVEAL = "duo_reveal"  # the label of an instruction whose result the source revealed


@dataclass
class Function:
    name: str
    lines: list[Line]
    signature: Signature | None = None  # None for an outlined routine
    section: str = ""  # a linker script places by this name
    may_relax: bool = False  # a linker may shorten its sequences


@dataclass
class Listing:
    options: Options
    functions: list[Function]
    tables: dict[str, tuple[int, ...]]


class Code:
    """A listing's instructions, numbered through. Each function starts on a multiple of four bytes."""

    def __init__(self, listing: Listing) -> None:
        isa = self._isa = listing.options.profile.isa
        self.tables = listing.tables
        self.reserved = {*isa.platform_registers, *(isa.register(name.lower()) for name in listing.options.reserve)}
        self.instructions: list[Instruction] = []
        self.layout: list[tuple[int, int]] = []  # address and size
        self.function_at: list[Function] = []
        self.labels: dict[str, int] = {}  # but for those at the end of a function, where anything may follow
        self.ends: set[int] = set()
        self.owners: dict[Instruction, str] = {}
        self.sizes: dict[str, int] = {}
        self.removable: set[Instruction] = set()  # by a linker that finds a table near the global pointer
        for function in listing.functions:
            address, waiting = 0, [function.name]
            for line in function.lines:
                if isinstance(line, Label):
                    waiting.append(line.name)
                    continue
                while waiting:
                    self.labels[waiting.pop()] = len(self.instructions)
                self.instructions.append(line)
                self.layout.append((address, isa.size(line)))
                self.function_at.append(function)
                self.owners[line] = function.name
                address += self.layout[-1][1]
                if function.may_relax and line.opcode.operation == "address_start":
                    self.removable.add(line)
            self.ends.add(len(self.instructions))
            self.sizes[function.name] = address
        self.starts = set(self.labels.values())

    def reaches(self, jump: int, target: int) -> bool:
        """Whether the jump can be assembled as it stands. Between functions, the linker answers for calls."""
        form = self.instructions[jump].opcode.form
        if self.function_at[jump] is not self.function_at[target]:
            return form is not Form.BRANCH
        return self.layout[target][0] - self.layout[jump][0] in self._isa.reach(form)

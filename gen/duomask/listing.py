"""A file of final instructions: what the backend produces, and what the verifier reads."""

from dataclasses import dataclass

from duomask.options import Options
from duomask.signature import Signature
from duomask.targets import CORES
from duomask.targets.isa import Instruction, Label, Line

FORMAT = 1  # of the comments in an assembly file that `duomask verify` reads
REVEAL = "duo_reveal"  # the label of an instruction whose result the source revealed


@dataclass
class Function:
    name: str
    lines: list[Line]
    signature: Signature | None = None  # None for an outlined routine


@dataclass
class Listing:
    options: Options
    functions: list[Function]
    tables: dict[str, tuple[int, ...]]


class Code:
    """A listing's instructions, numbered through. Each function starts on a multiple of four bytes."""

    def __init__(self, listing: Listing) -> None:
        isa = CORES[listing.options.target].isa
        self.tables = listing.tables
        self.instructions: list[Instruction] = []
        self.layout: list[tuple[int, int]] = []  # address and size
        self.labels: dict[str, int] = {}
        self.ends: set[int] = set()
        self.owners: dict[Instruction, str] = {}
        self.sizes: dict[str, int] = {}
        for function in listing.functions:
            address = 0
            for line in [Label(function.name), *function.lines]:
                if isinstance(line, Label):
                    self.labels[line.name] = len(self.instructions)
                else:
                    self.instructions.append(line)
                    self.layout.append((address, isa.size(line)))
                    self.owners[line] = function.name
                    address += self.layout[-1][1]
            self.ends.add(len(self.instructions))
            self.sizes[function.name] = address
        self.starts = set(self.labels.values())

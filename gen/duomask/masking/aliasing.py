"""Finds the parameters that a function must work on a copy of, since an input may be the same memory as an output."""

from duomask import ir
from duomask.ir import Block, Op, Routine
from duomask.machine.signature import Parameter
from duomask.machine.trace import Place
from duomask.masking.walk import MemoryAccess, Walk


def parameters_to_copy(program: ir.Program, export: Routine) -> set[str]:
    """Either the inputs are copied first or the outputs last, whichever moves less."""
    walk = _AliasWalk(program, export)
    walk.run()
    return {parameter.name for parameter in min(walk.written_early, walk.read_late, key=_bytes_moved)}


def _bytes_moved(parameters: set[Parameter]) -> int:
    """An `inout` goes both ways."""
    return sum(p.size * len(p.pointers) * (p.is_read + p.is_written) for p in parameters)


class _AliasWalk(Walk):
    def __init__(self, program: ir.Program, export: Routine) -> None:
        super().__init__(program, export)
        self.read_late: set[Parameter] = set()  # inputs that are read after an output may have replaced them
        self.written_early: set[Parameter] = set()  # those outputs
        self._aliases = self.signature.aliases()
        self._written: set[Place] = set()  # unlike `memory`, also where only a turn that may not run has stored

    def on_block(self, block: Block, accesses: list[MemoryAccess], stores: dict[Place, Op]) -> None:
        for op, (region, offset), _ in accesses:
            if op.kind == "store":
                self._written.add((region, offset))
                continue
            for output in self._aliases.get(region, ()):
                if (output, offset & ~3) in self._written:
                    self.read_late.add(self.parameters[region])
                    self.written_early.add(self.parameters[output])

"""The cores that duomask generates code for. A new core is one row of `CORES`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from duomask.machine.cores.pipelines import CORTEX_M, SCARV
from duomask.machine.cores.timing import Executed, cortex_m_cycles, scarv_cycles
from duomask.machine.isa import InstructionSet
from duomask.machine.isa.riscv import RV32I, RV32I_ISE, RV32I_ZBB
from duomask.machine.isa.thumb import THUMB2
from duomask.machine.leakage import Pipeline


@dataclass(frozen=True, eq=False)
class Core:
    name: str
    isa: InstructionSet
    pipeline: Pipeline
    costs: Callable[[Iterable[Executed]], Iterator[int]]  # the cycles of each instruction
    model: str  # the core whose latches and cycles stand in for this one's

    def cycles(self, trace: Iterable[Executed]) -> int:
        return sum(self.costs(trace))


CORES = {
    core.name: core
    for core in (
        Core("cortex-m3", THUMB2, CORTEX_M, cortex_m_cycles, "Cortex-M3/M4"),
        Core("cortex-m4", THUMB2, CORTEX_M, cortex_m_cycles, "Cortex-M3/M4"),
        Core("cortex-m33", THUMB2, CORTEX_M, cortex_m_cycles, "Cortex-M3/M4"),
        Core("rv32i", RV32I, SCARV, scarv_cycles, "SCARV"),
        Core("rv32i-zbb", RV32I_ZBB, SCARV, scarv_cycles, "SCARV"),
        Core("rv32i-ise", RV32I_ISE, SCARV, scarv_cycles, "SCARV"),
    )
}
TARGETS = (*CORES, "c")

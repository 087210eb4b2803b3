"""An RV32 core's registers, in machine mode."""

from duomask.machine.isa.riscv import MIE
from duomask.sim.machine import Machine
from duomask.sim.tape import Word

STATUS_BITS = MIE | 0x80  # with MPIE, all that is kept of mstatus


class State(Machine):
    REGISTERS = 32
    mstatus = MIE

    @property
    def holds_interrupts(self) -> bool:
        return not self.mstatus & MIE

    def write(self, register: int, word: Word) -> Word:
        return super().write(register, word) if register else self.result(word)

"""RV32IMC with Zbb and the masking extension."""

from functools import cache

from duomask.sim.decoding import Decoded
from duomask.sim.machine import Machine
from duomask.sim.rv32.base import BASE
from duomask.sim.rv32.compressed import COMPRESSED
from duomask.sim.tape import Word


@cache
def decode(word: int) -> Decoded | None:
    return (BASE if word & 3 == 3 else COMPRESSED).decode(word)


class RiscV(Machine):
    REGISTERS = 32

    def fetch(self, address: int) -> tuple[Decoded | None, int]:
        low = self.halfword(address)
        if low is None or low & 3 != 3:
            return None if low is None else decode(low), 2
        high = self.halfword(address + 2)
        return None if high is None else decode(high << 16 | low), 4

    def write(self, register: int, word: Word) -> Word:
        return super().write(register, word) if register else self.result(word)


class ForeignRiscV(RiscV):
    """A core with another vendor's extension. Its custom opcodes mean something else."""

    def fetch(self, address: int) -> tuple[Decoded | None, int]:
        now, size = super().fetch(address)
        return None if now and now.text.startswith(("mask.", "xc.")) else now, size

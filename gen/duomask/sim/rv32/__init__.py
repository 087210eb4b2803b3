"""RV32IMC with Zbb, the masking extension, and access to mstatus."""

from functools import cache

from duomask.sim.decoding import Decoded
from duomask.sim.rv32.base import BASE
from duomask.sim.rv32.compressed import COMPRESSED
from duomask.sim.rv32.state import State


@cache
def decode(word: int) -> Decoded | None:
    return (BASE if word & 3 == 3 else COMPRESSED).decode(word)


class RiscV(State):
    def fetch(self, address: int) -> tuple[Decoded | None, int]:
        low = self.halfword(address)
        if low is None or low & 3 != 3:
            return None if low is None else decode(low), 2
        high = self.halfword(address + 2)
        return None if high is None else decode(high << 16 | low), 4


class ForeignRiscV(RiscV):
    """A core with another vendor's extension. Its custom opcodes mean something else."""

    def fetch(self, address: int) -> tuple[Decoded | None, int]:
        now, size = super().fetch(address)
        return None if now and now.text.startswith(("mask.", "xc.")) else now, size

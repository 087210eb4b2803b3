"""The integer part of Thumb-2 as the Cortex-M3 and M4 have it, and moves through floating-point registers."""

from functools import cache

from duomask.sim.decoding import Decoded
from duomask.sim.thumb.dsp import DSP
from duomask.sim.thumb.narrow import NARROW
from duomask.sim.thumb.state import State
from duomask.sim.thumb.system import SYSTEM
from duomask.sim.thumb.wide import WIDE

_FIRST_WIDE = 0xE800


@cache
def decode(word: int) -> Decoded | None:
    """A 32-bit instruction has its first halfword on top."""
    return NARROW.decode(word) if word < _FIRST_WIDE else WIDE.decode(word) or DSP.decode(word) or SYSTEM.decode(word)


class Thumb(State):
    def fetch(self, address: int) -> tuple[Decoded | None, int]:
        first = self.halfword(address)
        if first is None or first < _FIRST_WIDE:
            return None if first is None else decode(first), 2
        second = self.halfword(address + 2)
        return None if second is None else decode(first << 16 | second), 4

"""The masking extension's source of masks, as SCARV builds it: two shift registers, P and Q, that step in every cycle.

A mask is thus a shifted copy of the one before it, and a wait state changes how far it is shifted. A proof holds for
every timing, since it takes each mask as uniform by itself and as related to the others in any way. A t-test and a
witness need numbers, so they run the registers at the modelled timing.
"""

from enum import IntEnum, StrEnum, auto
from functools import reduce

from duomask.machine import operations as ops
from duomask.machine.algebra import Algebra, AnyWord

# Both registers run through one sequence, at a distance that their reset values fix. So Q is the XOR of P after each
# of these numbers of steps.
_Q_FROM_P = [steps for steps in range(32) if 0x7EFF_2E51 >> steps & 1]


class Generator(StrEnum):
    IDEAL = auto()  # every mask is new
    LFSR = auto()


class Stream(IntEnum):
    P = auto()
    Q = auto()
    BOTH = auto()  # their XOR


class ShiftRegisters:
    """P and Q in some algebra, from the moment at which P is the inverse of `seed`."""

    def __init__(self, on: Algebra, seed: AnyWord) -> None:
        self._on, self._cycle = on, 0
        self._inverses = [seed, reduce(on.xor, [self._stepped(seed, steps) for steps in _Q_FROM_P])]

    def mask(self, stream: int, cycle: int, delay: int) -> AnyWord:
        """What it has `delay` cycles after `cycle`, which cannot be less than the last time."""
        self._inverses = [self._stepped(inverse, cycle - self._cycle) for inverse in self._inverses]
        self._cycle = cycle
        on, (p, q) = self._on, self._inverses
        if stream == Stream.BOTH:
            return self._stepped(on.xor(p, q), delay)
        return on.not_(self._stepped(p if stream == Stream.P else q, delay))

    def _stepped(self, word: AnyWord, steps: int) -> AnyWord:
        return self._on.apply(ops.STEP, word, steps) if steps else word

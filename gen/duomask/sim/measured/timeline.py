"""Which instructions a core runs around each sample of a trace, in its cycle model."""

import math
from bisect import bisect_left, bisect_right
from typing import NamedTuple

from duomask.errors import DuomaskError
from duomask.machine.cores.timing import Clock
from duomask.sim.call import Call
from duomask.support.typecheck import checked

_REACH = 2  # cycles: an instruction is decoded before it executes, and written back after


class Nearby(NamedTuple):
    cycle: int  # in which it starts to execute, counted from the trigger
    address: int
    instruction: str


class Timeline:
    """Sample 0 is taken `offset` samples after the call first reaches `trigger`, which by default is its start."""

    @checked
    def __init__(self, call: Call, samples_per_cycle: float | int, offset: int = 0, trigger: str | None = None) -> None:
        if not 0 < samples_per_cycle < math.inf:
            raise DuomaskError("the samples a cycle must be more than 0")
        if not call.has_returned:
            last = call.findings[-1]
            raise DuomaskError(f"at {call.firmware.place(last.address)}: {last.message}")
        self.call, self._samples_per_cycle, self._offset = call, samples_per_cycle, offset
        start = call.executed[0].address if trigger is None else call.firmware.address(trigger)
        first = next((step for step, now in enumerate(call.executed) if now.address == start), None)
        if first is None:
            raise DuomaskError(f"the call runs no instruction at {trigger}, which is named as the trigger")
        clock = Clock(call.firmware.core.costs, call.executed)
        self._cycles = [clock(step) - clock(first) for step in range(len(call.executed))]

    def cycle(self, sample: int) -> int:
        return math.floor((sample + self._offset) / self._samples_per_cycle)

    def near(self, sample: int) -> tuple[Nearby, ...]:
        """None, if the call is over by then."""
        cycle = self.cycle(sample)
        steps = range(bisect_left(self._cycles, cycle - _REACH), bisect_right(self._cycles, cycle + _REACH))
        return tuple(
            Nearby(self._cycles[step], self.call.executed[step].address, self.call._text(step)) for step in steps
        )

"""The backend's driver: from a masked program to the lines of each function."""

import sys
from collections.abc import Mapping

from duomask.backend import frame
from duomask.backend.allocator import Policy
from duomask.backend.dialects import Dialect
from duomask.backend.dispatch import Dispatcher
from duomask.backend.windows import Windows
from duomask.ir import Routine
from duomask.machine.listing import Function, Listing
from duomask.machine.options import LEVELS, Options
from duomask.masking.lower import MaskedProgram
from duomask.support.team import Team


class Backend:
    def __init__(
        self, program: MaskedProgram, dialect: Dialect, options: Options, dispatcher: Dispatcher, team: Team
    ) -> None:
        self._program, self._dialect, self._options = program, dialect, options
        self._level = LEVELS[options.leakage]
        self._dispatcher, self._team = dispatcher, team
        self._in_place = True
        self._far = dialect.unallocated
        self._windows = self._emit()

    def listing(self) -> Listing:
        dialect, functions, shown = self._dialect, [], dict[Routine, set[int]]()
        try:
            for routine, body in self._windows.inserted().items():
                shown[routine] = frame.glimpsed(body, dialect).union(*map(shown.__getitem__, routine.callees))
                lines = frame.finish(routine, body, shown[routine], dialect, self._level, self._far)
                functions.append(Function(routine.name, lines, routine.signature))
        except frame.FrameTooLarge:
            self._far = dialect.helper
            self._windows = self._emit()
            return self.listing()
        return Listing(self._options, functions, self._program.tables)

    def shorten_waits(self, waits: Mapping[str, int], repaired: Listing) -> None:
        """The next listing has the windows of these functions closer together."""
        self._windows.tighten(waits, repaired.functions)

    def keep_operands(self) -> None:
        """In the next listing no instruction overwrites its own operand, so that a clear can go before each."""
        self._in_place = False
        self._windows = self._emit()

    def _emit(self) -> Windows:
        policy = Policy(tuple(r for r in self._dialect.registers if r != self._far), self._in_place)
        bodies, conflicts = self._dispatcher.bodies(self._team, policy), self._dispatcher.conflicts(self._team)
        return Windows(bodies, self._dialect, conflicts, self._level, self._options.wait_limit or sys.maxsize)

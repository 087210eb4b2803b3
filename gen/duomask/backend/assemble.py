"""The backend's driver: from a masked program to the lines of each function."""

import sys
from collections.abc import Iterable, Mapping

from duomask.backend import frame
from duomask.backend.allocator import Policy
from duomask.backend.conflicts import Conflicts
from duomask.backend.dialects import Dialect
from duomask.backend.emitter import Emitter
from duomask.backend.liveness import Prepared, prepare
from duomask.backend.routines import Emitted, RoutineWriter
from duomask.backend.windows import Windows
from duomask.ir import Routine
from duomask.listing import Function, Listing
from duomask.masking.lower import MaskedProgram
from duomask.options import LEVELS, Options

_SMALL = 200  # tasks; a straight function of this size is worth several attempts
_FEWER = 4  # registers, at most
_HOT = 200  # instructions that a block runs in one call
_REGISTER_COST = 4  # cycles to save, clear twice and restore one


class Backend:
    def __init__(self, program: MaskedProgram, dialect: Dialect, options: Options) -> None:
        self._program, self._dialect, self._options = program, dialect, options
        self._level = LEVELS[options.leakage]
        self._conflicts = Conflicts(program.sharings)
        self._routines = [prepare(routine, program, dialect, self._conflicts) for routine in program.routines]
        self._in_place = True
        self._far: int | None = None if dialect.spare in dialect.registers else dialect.spare
        self._windows = self._emit()

    def listing(self) -> Listing:
        dialect = self._dialect
        try:
            functions = [
                Function(routine.name, frame.finish(routine, body, dialect, self._level, self._far), routine.signature)
                for routine, body in self._windows.inserted().items()
            ]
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
        emitted: dict[Routine, Emitted] = {}
        policy = Policy(tuple(r for r in self._dialect.registers if r != self._far), self._in_place)
        for prepared in self._routines:
            emitted[prepared.routine] = self._best(prepared, emitted, policy)
        return Windows(emitted, self._dialect, self._conflicts, self._level, self._options.wait_limit or sys.maxsize)

    def _best(self, prepared: Prepared, callees: dict[Routine, Emitted], policy: Policy) -> Emitted:
        """A short function spends much of its time on the registers that it uses, so try it with fewer."""
        dialect, routine = self._dialect, prepared.routine

        def attempt(registers: Iterable[int], polish: int | None) -> Emitted:
            code = Emitter(dialect, self._conflicts, self._level)
            # The second pass knows nothing of register pairs, and it writes in place.
            polish = polish if policy.in_place and not dialect.paired else None
            return RoutineWriter(
                prepared, code, callees, self._program.runs, Policy(tuple(registers), policy.in_place), polish
            ).write()

        def cost(body: Emitted) -> float:
            return body.cycles + _REGISTER_COST * len(body.soiled) + body.frame_bytes / 2

        if len(routine.body) > 1 or not routine.signature or sum(map(len, prepared.tasks.values())) > _SMALL:
            return attempt(policy.registers, _HOT)
        saved = sorted(attempt(policy.registers, None).written.intersection(dialect.isa.preserved))
        limits = [*saved[-_FEWER:], len(dialect.isa.registers)]
        choices = [[r for r in policy.registers if r < limit or r not in dialect.isa.preserved] for limit in limits]
        return attempt(
            min(choices[-1:] + list(filter(dialect.suffices, choices[:-1])), key=lambda c: cost(attempt(c, None))), 0
        )

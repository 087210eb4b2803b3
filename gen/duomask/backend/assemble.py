"""The backend's driver: from a masked program to the lines of each function."""

from collections.abc import Iterable

from duomask.backend import frame
from duomask.backend.allocator import Policy
from duomask.backend.conflicts import Conflicts
from duomask.backend.dialects import Dialect
from duomask.backend.emitter import Emitter
from duomask.backend.liveness import Prepared, prepare
from duomask.backend.routines import Emitted, RoutineWriter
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

    def listing(self, in_place: bool) -> Listing:
        """Unless `in_place`, no instruction overwrites its own operand, so that a clear can go before each."""
        dialect = self._dialect
        try:
            functions = self._functions(None if dialect.spare in dialect.registers else dialect.spare, in_place)
        except frame.FrameTooLarge:
            functions = self._functions(dialect.helper, in_place)
        return Listing(self._options, functions, self._program.tables)

    def _functions(self, far: int | None, in_place: bool) -> list[Function]:
        emitted: dict[Routine, Emitted] = {}
        functions = []
        policy = Policy(tuple(register for register in self._dialect.registers if register != far), in_place)
        for prepared in self._routines:
            routine = prepared.routine
            emitted[routine] = self._best(prepared, emitted, policy)
            lines = frame.finish(routine, emitted[routine], self._dialect, self._level, far)
            functions.append(Function(routine.name, lines, routine.signature))
        return functions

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

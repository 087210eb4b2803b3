"""The backend's driver: from a masked program to the lines of each function."""

import random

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
_ATTEMPTS = 8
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
        """A short function spends much of its time on the registers that it uses, so try it with fewer, and in other orders."""

        def attempt(policy: Policy, noise: random.Random | None = None) -> Emitted:
            code = Emitter(self._dialect, self._conflicts, self._level)
            return RoutineWriter(prepared, code, callees, self._program.runs, policy, noise).write()

        def cost(body: Emitted) -> float:
            return body.cycles + _REGISTER_COST * len(body.soiled) + body.frame_bytes / 2

        best = attempt(policy)
        if (
            len(prepared.routine.body) > 1
            or not prepared.routine.signature
            or sum(map(len, prepared.tasks.values())) > _SMALL
        ):
            return best
        while saved := best.written.intersection(self._dialect.isa.preserved):
            limit = max(saved) - self._dialect.paired
            registers = tuple(r for r in policy.registers if r < limit or r not in self._dialect.isa.preserved)
            tighter = Policy(registers, policy.in_place)
            if not self._dialect.suffices(registers) or cost(body := attempt(tighter)) >= cost(best):
                break
            best, policy = body, tighter
        return min([best, *(attempt(policy, random.Random(seed)) for seed in range(_ATTEMPTS))], key=cost)

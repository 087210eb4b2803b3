"""The backend's driver: from a masked program to the lines of each function."""

import random

from duomask.backend import frame
from duomask.backend.conflicts import Conflicts
from duomask.backend.dialects import Dialect
from duomask.backend.emitter import Emitter
from duomask.backend.routines import Emitted, Prepared, RoutineWriter, prepare
from duomask.ir import Routine
from duomask.listing import Function, Listing
from duomask.masking.lower import MaskedProgram
from duomask.options import LEVELS, Options

_EFFORT = 1200  # tasks scheduled for one routine, over all its attempts
_MAX_ATTEMPTS = 10


def assemble(program: MaskedProgram, dialect: Dialect, options: Options) -> Listing:
    conflicts = Conflicts(program.sharings)
    routines = [prepare(routine, program, dialect, conflicts) for routine in program.routines]
    try:
        far = None if dialect.spare in dialect.registers else dialect.spare
        functions = _write_all(routines, program, dialect, conflicts, options, far)
    except frame.FrameTooLarge:
        far = next(r for r in dialect.registers if r not in dialect.isa.arguments)
        functions = _write_all(routines, program, dialect, conflicts, options, far)
    return Listing(options, functions, program.tables)


def _write_all(
    routines: list[Prepared],
    program: MaskedProgram,
    dialect: Dialect,
    conflicts: Conflicts,
    options: Options,
    far: int | None,
) -> list[Function]:
    level = LEVELS[options.leakage]
    emitted: dict[Routine, Emitted] = {}
    functions = []
    for prepared in routines:
        routine, size = prepared.routine, sum(map(len, prepared.tasks.values()))
        noises = [None, *map(random.Random, range(min(_MAX_ATTEMPTS, _EFFORT // (size + 1))))]
        attempts = [
            RoutineWriter(prepared, Emitter(dialect, conflicts, level), emitted, program.runs, far, noise).write()
            for noise in noises
        ]
        emitted[routine] = min(
            attempts, key=lambda attempt: attempt.cost + 3 * len(attempt.written) + attempt.frame_bytes / 2
        )
        lines = frame.finish(routine, emitted[routine], dialect, level, far)
        functions.append(Function(routine.name, lines, routine.signature))
    return functions

"""Schedules the routines of a program, in whichever processes of a team."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial

from duomask import ir
from duomask.backend.allocator import REGISTER_COST, Allocator, Policy
from duomask.backend.conflicts import Conflicts, ConflictTest
from duomask.backend.dialects import Dialect
from duomask.backend.emitter import Emitter
from duomask.backend.liveness import Prepared, prepare
from duomask.backend.passage import Passage
from duomask.backend.routines import Emitted, RoutineWriter
from duomask.backend.slots import cycles
from duomask.ir import Routine, Value
from duomask.machine.isa import Role
from duomask.machine.leakage import Level
from duomask.machine.ports import Meeting
from duomask.masking.lower import MaskedProgram
from duomask.support.team import Task, Team

_SMALL = 200  # tasks; a straight function of this size is worth several attempts
_FEWER = 4  # registers, at most
_HOT = 200  # instructions that a block runs in one call


class Dispatcher:
    """Each process has its own.

    A judge's answer may depend on what it was asked before. So all questions to one judge are tasks of one chain.
    """

    def __init__(self, program: MaskedProgram, dialect: Dialect, level: Level) -> None:
        self._program, self._dialect, self._level = program, dialect, level
        self._conflicts = Conflicts(program.sharings, dialect.core.pipeline.masks_overlap)
        self._prepared = {routine: prepare(routine, program, dialect, self._conflicts) for routine in program.routines}
        if level >= Level.PIPELINE:
            dialect.require_clears(_data_passages(self._prepared.values(), dialect))
        self._chains = _chains(program)
        self._homes = {value: routine for routine in program.routines for value in self._judged(routine)}

    def landmarks(self) -> list[object]:
        """The objects that tasks and their results name. Other values conflict with nothing, so copies will do."""
        shares = [share for sharing in self._program.sharings for share in sharing]
        routines = [*self._prepared, *self._prepared.values()]
        return [self, self._conflicts, *self._dialect.isa.opcodes, *routines, *self._homes, *shares]

    def bodies(self, team: Team, policy: Policy) -> dict[Routine, Emitted]:
        """Callees first."""
        done: dict[str, Emitted] = {}
        for wave in _waves(self._program.routines):
            tasks = []
            for routine in sorted(wave, key=lambda routine: -_size(self._prepared[routine])):
                callees = {callee: replace(done[callee.name], snapshots={}) for callee in routine.callees}
                do = partial(self._best, self._prepared[routine], callees, policy)
                tasks.append(Task(routine.name, do, self._chains[routine]))
            done |= team.run("scheduling", tasks)
        return {routine: done[routine.name] for routine in self._program.routines}

    def conflicts(self, team: Team) -> ConflictTest:
        """For later questions. Each goes to the process that scheduled the routine."""

        @cache
        def ask(a: Value | None, b: Value | None, how: Meeting) -> bool:
            if not (a and b and a in self._homes):
                return self._conflicts(a, b, how)
            routine = self._homes[a]
            task = Task(routine.name, partial(self._conflicts, a, b, how), self._chains[routine])
            return team.run("scheduling", [task])[routine.name]

        return ask

    def _judged(self, routine: Routine) -> Iterator[Value]:
        for block, tasks in self._prepared[routine].tasks.items():
            yield from (value for task in tasks for value in (*task.args, *task.results))
            for context in self._program.contexts[block]:
                yield from (*context.words, *context.same.values())

    def _best(self, prepared: Prepared, callees: dict[Routine, Emitted], policy: Policy) -> Emitted:
        """A short function spends much of its time on the registers that it uses, so try it with fewer."""
        dialect, routine = self._dialect, prepared.routine
        table = range(dialect.first_slot, dialect.first_slot + routine.table_words)
        first_slot = max([table.stop, *(callee.frame_bytes // 4 for callee in callees.values())])
        may_polish = policy.in_place and not (dialect.paired or dialect.has_two_addresses)  # the beam knows neither

        def attempt(registers: Iterable[int], polish: int | None) -> Emitted:
            code = Emitter(dialect, self._conflicts, self._level)
            allocator = Allocator(code, first_slot, Policy(tuple(registers), policy.in_place), prepared.mates, table)
            return RoutineWriter(prepared, allocator, callees, polish if may_polish else None).write()

        def cost(registers: list[int]) -> float:
            body = attempt(registers, None)
            return cycles(body.lines, dialect) + REGISTER_COST * len(body.soiled) + body.frame_bytes / 2

        if len(routine.body) > 1 or not routine.signature or _size(prepared) > _SMALL:
            return attempt(policy.registers, _HOT)
        saved = sorted(attempt(policy.registers, None).written.intersection(dialect.isa.preserved))
        limits = [*saved[-_FEWER:], len(dialect.isa.registers)]
        choices = [[r for r in policy.registers if r < limit or r not in dialect.isa.preserved] for limit in limits]
        enough = choices[-1:] + list(filter(dialect.suffices, choices[:-1]))
        return attempt(min(enough, key=cost), 0)


def _size(prepared: Prepared) -> int:
    return sum(map(len, prepared.tasks.values()))


def _data_passages(routines: Iterable[Prepared], dialect: Dialect) -> Iterator[Passage]:
    for task in (task for prepared in routines for tasks in prepared.tasks.values() for task in tasks):
        if task.instruction.role is not Role.CONTROL:
            yield dialect.passage(task.instruction.opcode, len(task.sources(task.args)), len(task.results))


def _waves(routines: list[Routine]) -> Iterable[list[Routine]]:
    """The routines of a wave call only those of earlier ones."""
    heights: dict[Routine, int] = {}
    for routine in routines:
        heights[routine] = 1 + max((heights[callee] for callee in routine.callees), default=0)
    return ([routine for routine in routines if heights[routine] == height] for height in sorted({*heights.values()}))


def _chains(program: MaskedProgram) -> dict[Routine, Routine]:
    """For each routine, one that stands for all that are linked to it by judges in common."""
    linked = {routine: [routine] for routine in program.routines}
    first_users: dict[object, Routine] = {}
    for routine in program.routines:
        for context in (context for block in ir.blocks(routine.body) for context in program.contexts[block]):
            ours, theirs = linked[routine], linked[first_users.setdefault(context.judge, routine)]
            if ours is not theirs:
                theirs += ours
                linked |= dict.fromkeys(ours, theirs)
    return {routine: others[0] for routine, others in linked.items()}

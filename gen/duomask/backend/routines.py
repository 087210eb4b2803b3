"""Emits a routine's loops and calls, and chooses its register convention.

Nothing recurses, so one frame serves a whole call: a routine's slots and buffers lie above those of all its callees.
"""

from dataclasses import dataclass
from itertools import count, zip_longest
from typing import NamedTuple

from duomask import ir
from duomask.backend.allocator import Allocator, Home
from duomask.backend.emitter import Snapshot
from duomask.backend.liveness import AFTER_LOOP, Distances, Prepared, recalled
from duomask.backend.loops import enter_loop, leave_loop, plan_loop, tested
from duomask.backend.polish import MAX_TASKS, polished
from duomask.backend.scheduler import WINDOW, BlockScheduler
from duomask.backend.select import BlockTask
from duomask.backend.slots import cycles, filled
from duomask.ir import Block, Loop, Routine, RoutineCall, Value
from duomask.machine.isa import Form, Instruction, Label, Line

_TEMPORARIES = 3  # registers that are free before one more parameter arrives in a register
_SHARERS = 5  # a register that an outlined routine takes is likely to serve so many of them


class LoopFacts(NamedTuple):
    turns: int
    counter: int  # its register. Only `branch` depends on it
    branch: Instruction  # back to the top
    may_end_early: bool
    may_be_skipped: bool


@dataclass
class Emitted:
    lines: list[Line]
    parameters: list[Home]
    results: list[Home]
    written: set[int]
    soiled: set[int]
    buffer_start: int  # bytes
    frame_bytes: int
    loops: dict[Line, LoopFacts]  # by the label at the top
    snapshots: dict[Line, Snapshot]  # of all instructions but the tests that end a loop


class RoutineWriter:
    def __init__(
        self, prepared: Prepared, allocator: Allocator, callees: dict[Routine, Emitted], polish: int | None
    ) -> None:
        """A block that runs `polish` instructions in one call gets a second pass."""
        self._prepared, self._callees, self._polish = prepared, callees, polish
        self._allocator, self._dialect = allocator, allocator.dialect
        self._loops: dict[Line, LoopFacts] = {}
        self._labels = count(1)

    def write(self) -> Emitted:
        routine, allocator, code = self._prepared.routine, self._allocator, self._allocator.code
        allocator.next_use = dict(self._prepared.live_at_entry)
        allocator.origin = routine.position
        if routine.signature:
            parameters = [Home(register) for register in self._dialect.isa.arguments[: len(routine.parameters)]]
            for parameter, home in zip(routine.parameters, parameters, strict=False):
                allocator.declare(parameter, home)
            code.written.update(home.number for home in parameters)
        else:
            allocator.declare(self._prepared.return_address, Home(self._dialect.link))
            code.written.add(self._dialect.link)
            code.enter_by(self._dialect.call(routine.name))
            parameters = self._receive(routine.parameters)
        self._body(routine.body)
        results = [] if routine.signature else self._return()
        buffers = 4 * max([allocator.first_slot, *(slot + 1 for slot in code.slots)])
        frame = buffers + routine.buffer_bytes
        kept = {line: code.snapshots[line] for line in code.lines if line in code.snapshots}  # not of first passes
        return Emitted(code.lines, parameters, results, code.written, code.soiled, buffers, frame, self._loops, kept)

    def _receive(self, parameters: list[Value]) -> list[Home]:
        """The parameters that are used first arrive in registers."""
        allocator, code = self._allocator, self._allocator.code
        allocator.runs = 100
        homes = {}
        allocator.next_use.update((value, AFTER_LOOP) for value in parameters if value not in allocator.next_use)
        for value in sorted(parameters, key=allocator.next_use.__getitem__):
            _, register = allocator.cheapest([value])
            if sum(map(allocator.is_free, allocator.for_data)) >= _TEMPORARIES and allocator.is_free(register):
                homes[value] = Home(register)
                code.written.add(register)
                code.soiled.add(register)
            else:
                homes[value] = Home(allocator.free_slot(value), True)
            allocator.declare(value, homes[value])
        return [homes[value] for value in parameters]

    def _return(self) -> list[Home]:
        """Results stay where they are."""
        allocator, results = self._allocator, self._prepared.routine.results
        register = allocator.fetch(self._prepared.return_address)
        allocator.emit(self._dialect.make("", Form.RETURN, None, register))
        homes = [home for value in results if (home := allocator.home_of(value))]
        assert len(homes) == len(results)
        return homes

    def _body(self, body: list[ir.Statement]) -> None:
        for statement, following in zip_longest(body, body[1:]):
            allocator, live = self._allocator, self._prepared.live_after[statement]
            if isinstance(following, RoutineCall):
                allocator.hints.update(zip(following.args, self._callees[following.routine].parameters, strict=True))
            if isinstance(statement, Block):
                allocator.runs = self._prepared.runs[statement]
                for value, word in recalled(statement).items():
                    allocator.declare(value, Home(allocator.table[word], True))
                self._block(self._prepared.tasks[statement], live)
            elif isinstance(statement, Loop):
                self._loop(statement)
            else:
                self._call(statement, live)
            allocator.next_use, allocator.now = dict(live), 0

    def _block(self, tasks: list[BlockTask], live: Distances) -> None:
        allocator, code = self._allocator, self._allocator.code
        start, first_line, first_request = code.fork(), len(code.lines), len(code.requests)
        if self._polish is not None and 0 < len(tasks) <= MAX_TASKS and len(tasks) * allocator.runs >= self._polish:
            BlockScheduler(allocator, tasks, live, window=1).run()  # only its spills are kept
            weight = allocator.runs * (1 if self._prepared.routine.signature else _SHARERS)
            best = polished(start, code.requests[first_request:], allocator, live, self._polish == 0, weight)
        else:
            BlockScheduler(allocator, tasks, live, WINDOW).run()
            if not self._dialect.paired:
                return
            best = filled(start, code.requests[first_request:])
            if cycles(best.lines, self._dialect) >= cycles(code.lines[first_line:], self._dialect):
                return
        code.lines[first_line:] = best.lines
        code.registers, code.latches, code.last_form = best.registers, best.latches, best.last_form
        code.written, code.soiled = best.written, best.soiled

    def _call(self, call: RoutineCall, live: Distances) -> None:
        allocator, code, callee = self._allocator, self._allocator.code, self._callees[call.routine]
        allocator.hints = {
            v: home for v, home in allocator.hints.items() if not home.is_slot or home.number >= allocator.first_slot
        }
        survivors = [value for value in live if value not in call.results and value.constant is None]

        def protect_survivors(busy: list[int]) -> None:
            for value in survivors:
                if not any(held is value and r not in callee.written for r, held in enumerate(code.registers)):
                    allocator.shelter(value, busy=busy)

        protect_survivors([])
        allocator.arrange(list(zip(call.args, callee.parameters, strict=True)))
        protect_survivors([home.number for home in callee.parameters if not home.is_slot])  # arranging moves some
        allocator.emit(self._dialect.call(call.routine.name))
        for register in callee.written:
            allocator.declare(None, Home(register))
        for slot in [slot for slot in code.slots if slot < allocator.first_slot]:
            allocator.declare(None, Home(slot, True))
        code.latches = code.public_latches
        code.written |= callee.written
        code.soiled |= callee.soiled
        for value, home in zip(call.results, callee.results, strict=True):
            allocator.declare(value, home)

    def _loop(self, loop: Loop) -> None:
        allocator, lines = self._allocator, self._allocator.code.lines

        def try_body(fork: Allocator) -> None:
            RoutineWriter(self._prepared, fork, self._callees, polish=None)._body(loop.body)

        plan = plan_loop(loop, self._prepared.live_in_body[loop], allocator, try_body)
        enter_loop(allocator, plan)
        label = f".L{self._prepared.routine.name}_{next(self._labels)}"
        *condition, counter = (next(home.number for v, home in plan if v is variable) for variable in tested(loop))
        lines.append(Label(label))
        if loop.guard:
            lines += self._dialect.leave(counter, label + "_early")
        self._body(loop.body)
        allocator.arrange([(variable.bottom, home) for variable, home in plan])
        branch = self._dialect.repeat(counter, label)
        self._loops[Label(label)] = LoopFacts(loop.count, counter, branch, bool(condition), bool(loop.guard))
        if condition:
            lines += [*self._dialect.leave(condition[0], label + "_early"), *self._dialect.test(counter), branch]
        else:
            lines += [*self._dialect.retest(counter), branch]
        lines += [Label(label + "_early")] * bool(condition or loop.guard)
        leave_loop(allocator, loop, plan)

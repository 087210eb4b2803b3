"""Emits a routine's loops and calls, and chooses its register convention.

Nothing recurses, so one frame serves a whole call: a routine's slots and buffers lie above those of all its callees.
"""

from dataclasses import dataclass
from typing import NamedTuple

from duomask import ir
from duomask.backend.allocator import Allocator, Home, Policy
from duomask.backend.emitter import Emitter, Snapshot
from duomask.backend.liveness import AFTER_LOOP, Distances, Prepared
from duomask.backend.polish import MAX_TASKS, polished
from duomask.backend.scheduler import WINDOW, BlockScheduler
from duomask.backend.select import BlockTask
from duomask.backend.slots import cycles, filled
from duomask.ir import Block, Carried, Invocation, Loop, Routine, Value
from duomask.machine.isa import Form, Instruction, Label, Line


class LoopFacts(NamedTuple):
    turns: int
    counter: int  # its register. Only `branch` depends on it
    branch: Instruction  # back to the top
    may_end_early: bool


@dataclass
class Emitted:
    lines: list[Line]
    parameters: list[Home]
    results: list[Home]
    written: set[int]
    soiled: set[int]
    buffer_start: int  # bytes
    frame_bytes: int
    cycles: float  # an estimate, for choosing between attempts
    loops: dict[Line, LoopFacts]  # by the label at the top
    snapshots: dict[Line, Snapshot]  # of all instructions but the tests that end a loop


def _tested(loop: Loop) -> list[Carried]:
    """The condition, if there is one, and the counter."""
    return loop.carried[-2 if loop.condition else -1 :]


class RoutineWriter:
    def __init__(
        self,
        prepared: Prepared,
        code: Emitter,
        callees: dict[Routine, Emitted],
        runs: dict[Block, int],
        policy: Policy,
        polish: int | None,
    ) -> None:
        """A block that runs `polish` instructions in one call gets a second pass."""
        self._prepared, self._callees, self._runs = prepared, callees, runs
        self._polish = polish
        self._dialect = code.dialect
        first_slot = max([self._dialect.first_slot, *(callee.frame_bytes // 4 for callee in callees.values())])
        self._allocator = Allocator(code, first_slot, policy)
        self._allocator.mates = prepared.mates
        self._labels = 0
        self._loops: dict[Line, LoopFacts] = {}
        self._cost = 0.0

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
            parameters = self._receive(routine.parameters)
        self._body(routine.body)
        results = [] if routine.signature else self._return()
        slots = max([allocator.first_slot, *(slot + 1 for slot in code.slots)])
        frame_bytes = 4 * slots + routine.buffer_bytes
        # Trial runs have left entries for lines that were never kept.
        loops = {line: self._loops[line] for line in code.lines if line in self._loops}
        snapshots = {line: code.snapshots[line] for line in code.lines if line in code.snapshots}
        return Emitted(
            code.lines,
            parameters,
            results,
            code.written,
            code.soiled,
            4 * slots,
            frame_bytes,
            self._cost,
            loops,
            snapshots,
        )

    def _receive(self, parameters: list[Value]) -> list[Home]:
        """The parameters that are used first arrive in registers."""
        allocator, code = self._allocator, self._allocator.code
        allocator.runs = 100
        homes = {}
        allocator.next_use.update((value, AFTER_LOOP) for value in parameters if value not in allocator.next_use)
        for value in sorted(parameters, key=allocator.next_use.__getitem__):
            _, register = allocator.cheapest([value])
            if sum(map(allocator.is_free, allocator.usable)) > 2 and allocator.is_free(register):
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
        homes = [allocator.home_of(value) for value in results]
        wanted = [(v, home) for v, home in zip(results, homes, strict=True) if home]
        assert len(wanted) == len(results)
        return [home for _, home in wanted]

    def _body(self, body: list[ir.Statement]) -> None:
        for statement in body:
            allocator, live = self._allocator, self._prepared.live_after[statement]
            start = len(allocator.code.lines)
            if isinstance(statement, Block):
                allocator.runs = self._runs[statement]
                self._hint_arguments(statement, body)
                self._block(self._prepared.tasks[statement], live)
            elif isinstance(statement, Loop):
                start = self._loop(statement)
            else:
                self._call(statement, live)
            self._count(start)
            allocator.next_use, allocator.now = dict(live), 0

    def _block(self, tasks: list[BlockTask], live: Distances) -> None:
        allocator, code = self._allocator, self._allocator.code
        start, first_line, first_request = code.fork(), len(code.lines), len(code.requests)
        if self._polish is not None and 0 < len(tasks) <= MAX_TASKS and len(tasks) * allocator.runs >= self._polish:
            BlockScheduler(allocator, tasks, live, window=1).run()  # only its spills are kept
            best = polished(start, code.requests[first_request:], allocator, live, self._polish == 0)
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

    def _count(self, start: int) -> None:
        """Add the cycles of the lines from `start` on to the routine's cost."""
        self._cost += self._allocator.runs * cycles(self._allocator.code.lines[start:], self._dialect)

    def _hint_arguments(self, block: Block, body: list[ir.Statement]) -> None:
        following = body[body.index(block) + 1 :][:1]
        for call in (statement for statement in following if isinstance(statement, Invocation)):
            self._allocator.hints.update(zip(call.args, self._callees[call.routine].parameters, strict=True))

    def _call(self, call: Invocation, live: Distances) -> None:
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

    def _loop(self, loop: Loop) -> int:
        """A trial run of the body shows which values are best kept in registers from one iteration to the next."""
        real, runs, cost = self._allocator, self._allocator.runs, self._cost
        inside = self._prepared.live_in_body[loop]
        tops = {carried.top for carried in loop.carried}
        fixed = [Carried(value, value, value, value) for value in inside if value not in tops]
        variables = sorted([*loop.carried, *fixed], key=lambda carried: inside.get(carried.top, 0))
        self._allocator, polish, self._polish = real.fork(), self._polish, None
        used = [v for v in variables if inside.get(v.top, 0) < AFTER_LOOP]
        room = len(real.usable) - 3
        self._enter(loop, variables, set(used[:room]) | set(variables[:room]), set())
        self._body(loop.body)
        trial, self._allocator, self._cost, self._polish = self._allocator, real, cost, polish
        in_registers = {v for v in variables if trial.register_of(v.bottom) in real.usable}
        tops_in_registers = {v.top for v in in_registers}  # half a pair is of no use
        in_registers = {v for v in in_registers if real.mates.get(v.top, (v.top,))[0] in tops_in_registers}
        evicted = {v for v in fixed if trial.slot_of(v.top) is not None or v not in in_registers}

        start = len(real.code.lines)
        homes = self._enter(loop, variables, in_registers, evicted)
        self._count(start)
        self._labels += 1
        label = f".L{self._prepared.routine.name}_{self._labels}"
        real.code.lines.append(Label(label))
        self._body(loop.body)
        start = len(real.code.lines)
        real.arrange([(variable.bottom, home) for variable, home in homes])
        *condition, counter = (next(home.number for v, home in homes if v is tested) for tested in _tested(loop))
        branch = self._dialect.repeat(counter, label)
        self._loops[Label(label)] = LoopFacts(loop.count, counter, branch, bool(condition))
        ending: list[Line] = [branch]
        if condition:
            ending = [*self._dialect.leave(condition[0], counter, label + "_early"), *ending, Label(label + "_early")]
        real.code.lines += ending
        self._count(start)
        for variable, home in homes:
            real.declare(variable.final, home)
        real.runs = runs
        return len(real.code.lines)

    def _enter(
        self, loop: Loop, variables: list[Carried], in_registers: set[Carried], evicted: set[Carried]
    ) -> list[tuple[Carried, Home]]:
        """Give each variable its home for the whole loop. An unchanging one that may be evicted has a slot as well."""
        allocator = self._allocator
        tested = _tested(loop)
        homes: list[tuple[Carried, Home]] = []
        planner = allocator.fork()
        planner.code.registers = [None] * len(planner.code.registers)
        planner.next_use = {variable.top: 0 for variable in variables}
        planner.hints = {v.top: home for v in variables if (home := allocator.home_of(v.initial))}
        resident = [v for v in variables if v in in_registers or v in tested]
        for variable in sorted(
            resident, key=lambda v: (v not in tested and v.top not in planner.hints, v not in tested)
        ):
            wishes = {
                home.number
                for v in resident
                if v is not variable and (home := planner.hints.get(v.top)) and not home.is_slot
            }
            own = planner.hints.get(variable.top)
            choices = [planner.cheapest([variable.top], keep)[1] for keep in (wishes - {own and own.number}, ())]
            register = next((r for r in choices if r >= 0 and planner.is_free(r)), None)
            if register is not None:
                planner.declare(variable.top, Home(register))
                homes.append((variable, Home(register)))
        placed, slots = {variable for variable, _ in homes}, set[int]()
        for variable in variables:
            if (variable not in placed or variable in evicted) and variable.top.constant is None:
                slot = allocator.slot_of(variable.initial)
                if slot is None or slot < allocator.first_slot or slot in slots:
                    slot = allocator.free_slot(variable.top, slots)
                slots.add(slot)
                homes.append((variable, Home(slot, True)))
        allocator.arrange([(variable.initial, home) for variable, home in homes])
        code = allocator.code
        code.registers, code.slots = [None] * len(code.registers), dict.fromkeys(code.slots)
        for variable, home in homes:
            allocator.declare(variable.top, home)
        code.latches = code.public_latches
        allocator.hints.update((variable.bottom, home) for variable, home in reversed(homes))
        return homes

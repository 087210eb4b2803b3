"""Prepares a routine for emission: selects and orders its tasks, and finds how far each value's next use is."""

from dataclasses import dataclass, field

from duomask import ir
from duomask.backend.allocator import ARGUMENTS, Mates
from duomask.backend.conflicts import Conflicts
from duomask.backend.dialects import Dialect
from duomask.backend.order import first_order
from duomask.backend.select import BlockTask, Selector
from duomask.ir import Block, Carried, Loop, Routine, Value
from duomask.machine.isa import Form
from duomask.masking.lower import MaskedProgram

Distances = dict[Value, float]  # from a point to each live value's next use
AFTER_LOOP = 10_000  # added to the distance of a use that comes only after a loop


@dataclass
class Prepared:
    """A routine after selection, with what is live after each statement."""

    routine: Routine
    runs: dict[Block, int]  # in one call
    tasks: dict[Block, list[BlockTask]] = field(default_factory=dict)
    live_after: dict[ir.Statement, Distances] = field(default_factory=dict)
    live_in_body: dict[Loop, Distances] = field(default_factory=dict)
    live_at_entry: Distances = field(default_factory=dict)
    mates: Mates = field(default_factory=dict)
    return_address: Value = field(default_factory=lambda: Value(control=True))


def prepare(routine: Routine, program: MaskedProgram, dialect: Dialect, conflicts: Conflicts) -> Prepared:
    prepared, selector = Prepared(routine, program.runs), Selector(dialect)
    if routine.signature:  # what the caller put on the stack can be loaded again at any time, like a constant
        for number, parameter in enumerate(routine.parameters[len(dialect.isa.arguments) :]):
            parameter.symbol, parameter.constant = ARGUMENTS, 4 * number

    def live_before(body: list[ir.Statement], live: Distances) -> Distances:
        for statement in reversed(body):
            prepared.live_after[statement] = live
            if isinstance(statement, Block):
                live = before_block(statement, live)
            elif isinstance(statement, Loop):
                live = before_loop(statement, live)
            else:
                statement.args = list(map(selector.intern, statement.args))
                live = {
                    v: distance + 100
                    for v, distance in live.items()
                    if v not in statement.results and v.constant is None
                }
                live |= dict.fromkeys(statement.args, 0)
        return live

    def before_block(block: Block, live: Distances) -> Distances:
        if block not in prepared.tasks:
            tasks = selector.select(block.ops, set(live)) + counting.get(block, [])
            _step_last(tasks, steps)
            conflicts.add_block(tasks, program.contexts[block])
            touched = {value for task in tasks for value in (*task.args, *task.results)}
            leaving = [value for value in live if value in touched]
            prepared.tasks[block] = first_order(tasks, leaving, dialect)
        tasks = prepared.tasks[block]
        live = {value: distance + len(tasks) for value, distance in live.items()}
        for position, task in reversed(list(enumerate(tasks))):
            live.update(dict.fromkeys(task.args, position))
            for result in task.results:
                live.pop(result, None)
        for value in recalled(block):
            live.pop(value, None)
        return live

    def before_loop(loop: Loop, live: Distances) -> Distances:
        tops = {carried.top: carried for carried in loop.carried}
        finals = {carried.final for carried in loop.carried}
        through = {v: distance + AFTER_LOOP for v, distance in live.items() if v not in finals and v.constant is None}
        inside = live_before(loop.body, through | {carried.bottom: 0 for carried in loop.carried})
        again = {v: distance for v, distance in inside.items() if v not in tops}
        for top, carried in tops.items():
            again[carried.bottom] = min(inside.get(top, 0), again.get(carried.bottom, AFTER_LOOP))
        inside = prepared.live_in_body[loop] = live_before(loop.body, again)
        return {v: d for v, d in inside.items() if v not in tops} | {
            c.initial: inside.get(top, 0) for top, c in tops.items()
        }

    counting: dict[ir.Statement, list[BlockTask]] = {}
    steps: dict[Value, Value] = {}  # each pointer or counter at the bottom of its loop, and at the top
    for loop in ir.statements(routine.body):
        if isinstance(loop, Loop):
            if loop.condition:  # it is tested just before the counter, so it too needs a register there
                loop.carried.append(Carried(ir.constant(0), Value(), loop.condition, Value()))
            top, bottom, final = (Value(control=True) for _ in range(3))
            loop.carried.append(Carried(loop.guard or ir.constant(loop.count), top, bottom, final))
            counting[loop.body[-1]] = [BlockTask(dialect.count_down(dialect.spare), (top,), (bottom,))]  # any register
            for carried in loop.carried:
                carried.initial, carried.bottom = selector.intern(carried.initial), selector.intern(carried.bottom)
            steps.update((carried.bottom, carried.top) for carried in loop.carried if carried.top.control)
    results = routine.results if routine.signature else [*routine.results, prepared.return_address]
    prepared.live_at_entry = live_before(routine.body, dict.fromkeys(results, 0))
    if dialect.paired:
        prepared.mates = _mates(prepared, program)
    return prepared


def recalled(block: Block) -> dict[Value, int]:
    """The words that it finds in the table of masks, and where."""
    return {op.results[0]: op.offset for op in block.ops if op.kind == ir.RECALL}


def _step_last(tasks: list[BlockTask], steps: dict[Value, Value]) -> None:
    """A pointer moves on only after its last use, so that it can stay in its register."""
    used = {arg for task in tasks for arg in task.args}
    for number, task in enumerate(tasks):
        if task.results and task.results[0] not in used and task.args == (steps.get(task.results[0]),):
            task.after += tuple(other for other in tasks[:number] if task.args[0] in other.args)


def _mates(prepared: Prepared, program: MaskedProgram) -> Mates:
    """Two shares go in a register pair, as does any two words that a masked instruction reads as one."""
    pairs = list(program.sharings)
    for task in (task for tasks in prepared.tasks.values() for task in reversed(tasks) if task.form is Form.MASKED):
        pairs += zip(task.args[::2], task.args[1::2], strict=False)
    mates = {value: (pair[1 - half], half) for pair in pairs for half, value in enumerate(pair)}
    # A result that takes over its operand's mask is built in that one's register. There the two steps need no clear.
    makers = {
        task.results: task for tasks in prepared.tasks.values() for task in tasks if task.form is Form.TWO_REGISTER
    }
    for (result,), task in makers.items():
        if result in mates and (half_done := makers.get(task.args[:1])) and mates[result][0] in half_done.args:
            mates.setdefault(task.args[0], mates[result])
    return mates

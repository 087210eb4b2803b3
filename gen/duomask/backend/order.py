"""A first order for a block's tasks, which keeps few values live. The scheduler departs from it only locally."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection

from duomask.backend.dialects import Dialect
from duomask.backend.select import BlockTask
from duomask.ir import Value
from duomask.machine.isa import Form

_LINEAR = ("xor", "not", "shl", "shr", "sar", "ror", "word", "byte")


def predecessors(tasks: list[BlockTask]) -> dict[BlockTask, list[BlockTask]]:
    producer, present = {result: task for task in tasks for result in task.results}, set(tasks)
    earlier = {task: dict.fromkeys([*map(producer.get, task.args), *task.after]) for task in tasks}
    return {task: [other for other in others if other in present] for task, others in earlier.items()}


def first_order(tasks: list[BlockTask], leaving: Collection[Value], dialect: Dialect) -> list[BlockTask]:
    registers, load_lead = len(dialect.registers) - 2, dialect.load_lead
    before = predecessors(tasks)
    used = {arg for task in tasks for arg in task.args}
    demands: list[Callable[[BlockTask], bool]] = [
        lambda task: task.form is not Form.LOAD,  # source order
        lambda task: task.form is not Form.LOAD and len(set(task.args)) > 1,
        lambda task: task.instruction.opcode.operation not in _LINEAR,
        lambda task: used.isdisjoint(task.results),  # depth first from the results
    ]
    orders = [_order(tasks, before, leaving, demand, eagerness) for demand in demands for eagerness in range(3)]
    orders.append(_by_layers(tasks, before))
    orders.insert(0 if load_lead else len(orders), tasks)  # it wins ties where the author may have planned for stalls
    order = min(orders, key=lambda order: spill_cost(order, leaving, registers))
    if not load_lead:
        return order
    hoisted = _hoist_loads(order, before, load_lead)
    loads = sum(task.form is Form.LOAD for task in tasks)
    spills = spill_cost(hoisted, leaving, registers) - spill_cost(order, leaving, registers)
    # Where shares go in pairs, a spill also breaks a pair up, and takes the slots after it.
    return hoisted if spills < (1 if dialect.paired else loads / 2) else order


def _order(
    tasks: list[BlockTask],
    before: dict[BlockTask, list[BlockTask]],
    leaving: Collection[Value],
    demand: Callable[[BlockTask], bool],
    eagerness: int,
) -> list[BlockTask]:
    """The demanded tasks in source order, each preceded by what it needs.

    A store runs as soon as it can. From an `eagerness` of 1, so does any task that ends the life of a value. At 2,
    they do not wait for their loads and addresses.
    """
    users: defaultdict[Value, list[BlockTask]] = defaultdict(list)
    for task in tasks:
        for arg in dict.fromkeys(task.args):
            users[arg].append(task)
    uses_left = Counter({value: len(users[value]) + (value in leaving) for value in users})
    done: dict[BlockTask, None] = {}

    def is_at_hand(task: BlockTask) -> bool:
        is_cheap = task.form is Form.LOAD or any(result.control for result in task.results)
        return task in done or (eagerness > 1 and is_cheap and all(map(is_at_hand, before[task])))

    def is_due(task: BlockTask) -> bool:
        if task in done or not all(map(is_at_hand, before[task])):
            return False
        freed = sum(uses_left[arg] == 1 and arg.constant is None for arg in set(task.args))
        taken = len(task.results) + sum(earlier not in done for earlier in before[task])
        return task.form is Form.STORE or (eagerness > 0 and freed >= taken)

    for root in [*filter(demand, tasks), *tasks]:
        stack = [root]
        while stack:
            task = stack.pop()
            if waiting := [earlier for earlier in before[task] if earlier not in done]:
                stack += [task, *sorted(waiting, key=lambda earlier: earlier.form is Form.LOAD)[::-1]]
            elif task not in done:
                done[task] = None
                uses_left.subtract(set(task.args))
                touched = [*task.results, *(arg for arg in task.args if uses_left[arg] == 1)]
                stack += [user for value in touched for user in users[value] if is_due(user)][::-1]
    return list(done)


def _by_layers(tasks: list[BlockTask], before: dict[BlockTask, list[BlockTask]]) -> list[BlockTask]:
    """For a state far larger than the registers: one layer at a time, going on with the words that were touched last.

    A layer has the tasks with the same number of products on the way to them.
    """
    users: defaultdict[Value, list[BlockTask]] = defaultdict(list)
    layers: dict[BlockTask, int] = {}
    for task in tasks:
        data = [arg for arg in task.args if not arg.control]
        is_product = len(data) > 1 and task.instruction.opcode.operation not in _LINEAR
        layers[task] = max(map(layers.__getitem__, before[task]), default=0) + is_product
        for arg in data:
            users[arg].append(task)
    done: dict[BlockTask, None] = {}
    for root in sorted((task for task in tasks if len(task.args) > 1), key=layers.__getitem__):
        nearby = [root]
        while nearby:
            for task in _pending_cone(nearby.pop(), before, done):
                done[task] = None
                touched = (user for value in (*task.results, *task.args) for user in users[value])
                nearby += [user for user in touched if user not in done and layers[user] == layers[root]][::-1]
    for root in tasks:
        done.update(dict.fromkeys(_pending_cone(root, before, done)))
    return list(done)


def _pending_cone(
    root: BlockTask, before: dict[BlockTask, list[BlockTask]], done: Collection[BlockTask]
) -> list[BlockTask]:
    """A task and what it still waits for, depth first."""
    cone: dict[BlockTask, None] = {}
    stack = [] if root in done else [root]
    while stack:
        if waiting := [earlier for earlier in before[stack[-1]] if earlier not in done and earlier not in cone]:
            stack.append(waiting[0])
        else:
            cone[stack.pop()] = None
    return list(cone)


def spill_cost(order: list[BlockTask], leaving: Collection[Value], registers: int) -> int:
    """The cycles that spills would take, evicting the value whose next use is furthest."""
    uses: defaultdict[Value, list[int]] = defaultdict(list)
    for position, task in enumerate(order):
        for arg in task.args:
            uses[arg].append(position)
    for value in leaving:
        uses[value].append(len(order))
    held: dict[Value, int] = {}
    saved: set[Value] = set()
    cost = 0
    for position, task in enumerate(order):
        cost += 2 * sum(arg not in held for arg in task.args)
        saved.update(arg for arg in task.args if arg not in held)
        for value in (*task.args, *task.results):
            later = bisect_right(uses[value], position)
            if later < len(uses[value]):
                held[value] = uses[value][later]
            else:
                held.pop(value, None)
        while len(held) > registers:
            victim = max(held, key=held.__getitem__)
            del held[victim]
            cost += victim not in saved
    return cost


def _hoist_loads(order: list[BlockTask], before: dict[BlockTask, list[BlockTask]], lead: int) -> list[BlockTask]:
    result: list[BlockTask] = []
    for task in order:
        position, passed = len(result), 0
        while task.form is Form.LOAD and position and passed < lead and result[position - 1] not in before[task]:
            position -= 1
            passed += result[position].form is not Form.LOAD
            if len(result) - position > 3 * lead:
                break
        while position < len(result) and result[position].form is Form.LOAD:
            position += 1
        result.insert(position, task)
    return result

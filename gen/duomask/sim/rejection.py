"""Rejection sampling: a loop that draws again until a random word will do.

All traces have to follow one path. So each trace draws those words again, until its branches go the way of that path.
"""

from collections.abc import Iterable

from duomask.machine import operations as ops
from duomask.machine.elf import Firmware
from duomask.machine.isa import Form
from duomask.sim.tape import FRESH, RETRY, Node

_MAX_LOOP = 200  # instructions
_MAX_CONE = 500  # operations


def is_loop_test(firmware: Firmware, branch: int) -> bool:
    """Whether one way from this branch comes back to it, or to a twin with the same two ways, as after unrolling."""
    start = firmware.instruction_at(branch)[0]
    if not start or start.opcode.form is not Form.BRANCH:
        return False
    ways = _successors(firmware, branch)
    for address in ways:
        for _ in range(_MAX_LOOP):
            following = _successors(firmware, address)
            if set(following) == set(ways):
                return True
            if len(following) != 1:
                break
            (address,) = following
    return False


def _successors(firmware: Firmware, address: int) -> tuple[int, ...]:
    """A call counts as returning."""
    instruction, size = firmware.instruction_at(address)
    if not instruction or instruction.opcode.form is Form.RETURN or firmware.core.isa.pc in instruction.dst:
        return ()
    target = address + (instruction.imm or 0)
    return {Form.BRANCH: (target, address + size), Form.JUMP: (target,)}.get(instruction.opcode.form, (address + size,))


def with_retries(nodes: list[Node], guards: Iterable[Node]) -> list[Node]:
    """Moves the draws behind these guards to the front, in blocks that share none. A RETRY ends each block."""
    blocks: dict[Node, tuple[set[Node], list[Node]]] = {}  # by its latest guard: its nodes, and all its guards
    homes: dict[Node, Node] = {}  # the key of each node's block
    for guard in guards:
        if cone := _cone(guard):
            joined = [blocks.pop(home) for home in {homes[node] for node in cone if node in homes}]
            cone.update(*(own for own, _ in joined))
            blocks[guard] = cone, [guard, *(test for _, tests in joined for test in tests)]
            homes |= dict.fromkeys(cone, guard)
    order = {node: index for index, node in enumerate(nodes)} if blocks else {}
    front: list[Node] = []
    for cone, tests in blocks.values():
        front += sorted(cone, key=order.__getitem__)
        wrong: Node | int = 0
        for test in tests:
            front.append(difference := Node(ops.XOR, test.a, test.b))
            front.append(wrong := Node(ops.OR, wrong, difference))
        front.append(Node(RETRY, wrong, 0))
    moved = set(front)
    return front + [node for node in nodes if node not in moved]


def _cone(guard: Node) -> set[Node]:
    """What its word is computed from. Empty, unless that is a little arithmetic on fresh words."""
    cone: set[Node] = set()
    waiting = [guard.a]
    while waiting:
        if isinstance(node := waiting.pop(), Node) and node not in cone:
            if node.op > FRESH or len(cone) > _MAX_CONE:
                return set()
            cone.add(node)
            waiting += (node.a, node.b)
    return cone

"""Rejection sampling: a loop that draws again until a random word will do.

All traces have to follow one path. So each trace draws those words again, until its branches go the way of that path.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from duomask.machine import operations as ops
from duomask.machine.elf import Firmware
from duomask.machine.isa import Form
from duomask.sim.tape import FRESH, RETRY, Node

_MAX_LOOP = 200  # instructions
_MAX_CONE = 500  # operations


@dataclass(eq=False)
class _Block:
    """Nodes that have to be computed again together, and the guards that say when."""

    nodes: set[Node] = field(default_factory=set)
    tests: list[Node] = field(default_factory=list)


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
    blocks = _blocks(guards)
    members: dict[_Block, list[Node]] = {}
    for node in nodes:
        if node in blocks:
            members.setdefault(blocks[node], []).append(node)
    front: list[Node] = []
    for block, own in members.items():
        front += own
        wrong: Node | int = 0
        for test in block.tests:
            front.append(difference := Node(ops.XOR, test.a, test.b))
            front.append(wrong := Node(ops.OR, wrong, difference))
        front.append(Node(RETRY, wrong, 0))
    return front + [node for node in nodes if node not in blocks]


def _blocks(guards: Iterable[Node]) -> dict[Node, _Block]:
    """The block of each node behind a guard. Where blocks meet, the largest takes the others in, so few nodes move."""
    blocks: dict[Node, _Block] = {}
    for guard in guards:
        if cone := _cone(guard):
            met = {blocks[node] for node in cone if node in blocks}
            largest = max(met, key=lambda block: len(block.nodes), default=_Block())
            for block in met - {largest}:
                cone |= block.nodes
                largest.tests += block.tests
            largest.nodes |= cone
            largest.tests.append(guard)
            blocks |= dict.fromkeys(cone, largest)
    return blocks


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

"""The t-test's reading of a trace: straight-line operations on words, which can be replayed on any number of inputs."""

from collections.abc import Callable
from functools import cache, cached_property

from duomask.machine import operations as ops
from duomask.machine.algebra import Algebra
from duomask.machine.generator import ShiftRegisters

# Besides the algebra's operations, there are words that come from outside the computation,
FRESH = 17  # uniform and new
INPUT = 18  # word `b` of the unshared inputs
LOOKUP = 19  # the byte at address `a` of read-only region `b`; checked like a guard
HOLD = 20  # `a` as it is in the fixed class, in every trace
# and nodes that yield no word.
SAMPLE = 21  # add the weight of `a ^ b` to the moments
GUARD = 22  # check that `a` equals `b` in every trace
STEADY = 23  # check that `a` is the same throughout the fixed class
RECORD = 24  # hand `a` to the caller
RETRY = 25  # the traces in which `a` is not zero draw again, from the start or the last RETRY on


class Node:
    __slots__ = ("a", "b", "number", "op")

    def __init__(self, op: int, a: "Taped", b: "Taped", number: int = 0) -> None:
        self.op, self.a, self.b = op, a, b
        self.number = number  # which draw, sample or check this is


Taped = int | Node


class Tape(Algebra):
    def __init__(self, *, stuck_hardware: bool = False) -> None:
        self.nodes: list[Node] = []
        self.loop_tests: list[Node] = []  # the guards of loops that draw until a random word will do
        self.samples: dict[tuple[Taped, Taped], int] = {}
        self.products: list[Taped] = []  # for whoever runs a meaning to sample and clear
        self._stuck_hardware = stuck_hardware
        self.cycle = 0  # in which the meaning that runs next starts
        self.mirrored: Callable[[Taped], Taped] = cache(self.mirror)

    def operate(self, op: int, a: Taped, b: Taped, number: int = 0) -> Node:
        self.nodes.append(node := Node(op, a, b, number))
        return node

    def draw(self) -> Node:
        return self.operate(FRESH, 0, 0, len(self.nodes))

    def fresh(self) -> Taped:
        return 0 if self._stuck_hardware else self.draw()

    def generated(self, stream: int, delay: int = 0) -> Taped:
        if self._stuck_hardware:
            return 0
        mask: Taped = self._generator.mask(stream, self.cycle, delay)
        return mask

    @cached_property
    def _generator(self) -> ShiftRegisters:
        """Each trace starts at another point of the sequence."""
        return ShiftRegisters(self, self.draw())

    def input(self, index: int) -> Node:
        return self.operate(INPUT, 0, index, len(self.nodes))

    def meet(self, a: Taped, b: Taped) -> None:
        self.products.append(self.gf_mul(a, b))

    def look_up(self, address: Taped, region: int, check: int) -> Node:
        return self.operate(LOOKUP, self._node(address), region, check)

    def reveal(self, word: Taped, check: int) -> Node:
        """The word as a public one. `check` fails if it is not a function of the unshared inputs alone.

        Both classes go on with the fixed class's value, so whatever differs between them later is not due to it.
        """
        self.operate(STEADY, word, 0, check)
        return self.operate(HOLD, word, 0)

    def guard(self, word: Taped, value: int, check: int) -> Node:
        return self.operate(GUARD, self._node(word), value, check)

    def sample(self, a: Taped, b: Taped) -> int | None:
        """The number of the sample `a ^ b`, or None if there is nothing to test in it."""
        if a is b or (isinstance(a, int) and isinstance(b, int)):
            return None
        if id(a) > id(b) if isinstance(a, Node) and isinstance(b, Node) else isinstance(a, int):
            a, b = b, a  # either order is the same sample
        number = self.samples.get((a, b))
        if number is None:
            number = self.samples[a, b] = len(self.samples)
            self.operate(SAMPLE, a, b, number)
        return number

    def _node(self, word: Taped) -> Node:
        """A row of a `Replayer` has room for one constant."""
        return word if isinstance(word, Node) else self.operate(ops.XOR, word, 0)

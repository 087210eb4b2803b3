"""One call, recorded as straight-line operations on words.

Constant-time code takes one path, so it is decoded and followed only once. Pointers, counters and whatever else is the
same in every trace are plain integers and fold away. What differs is a `Node`, and only nodes are replayed.
"""

import random

from duomask.machine import operations as ops
from duomask.machine.operations import ONES, SIGN, evaluate

# What a word was computed from. With one path, this is the same in every trace.
PUBLIC, RANDOM, SECRET = 1, 2, 4


class Node:
    """A step of the tape. `value` is its result in the witness, the one trace that picks the path."""

    __slots__ = ("a", "b", "number", "op", "taint", "value")

    def __init__(self, op: int, a: "Word", b: "Word", taint: int = 0, value: int = 0, number: int = 0) -> None:
        self.op = op
        self.a = a
        self.b = b
        self.taint = taint
        self.value = value
        self.number = number  # which draw, sample or check this is


Word = int | Node


def witness(word: Word) -> int:
    return word if isinstance(word, int) else word.value


def taint(word: Word) -> int:
    return 0 if isinstance(word, int) else word.taint


class Tape:
    """An `Algebra` whose operations are written down."""

    def __init__(self, *, stuck_hardware: bool = False) -> None:
        self.nodes: list[Node] = []
        self.samples: dict[tuple[Word, Word], int] = {}
        self.products: list[Word] = []  # formed inside the current instruction
        self._stuck_hardware = stuck_hardware
        self._mirrored: dict[Node, Word] = {}
        self._random = random.Random(0)

    def _append(self, node: Node) -> Node:
        self.nodes.append(node)
        return node

    def apply(self, op: int, a: Word, b: Word = 0) -> Word:
        if isinstance(a, int):
            if isinstance(b, int):
                return evaluate(op, a, b)
            node = Node(op, a, b, b.taint, evaluate(op, a, b.value))
        elif isinstance(b, int):
            node = Node(op, a, b, a.taint, evaluate(op, a.value, b))
        else:
            node = Node(op, a, b, a.taint | b.taint, evaluate(op, a.value, b.value))
        self.nodes.append(node)
        return node

    # Sources.

    def constant(self, value: int) -> Word:
        return value & ONES

    def draw(self, origin: int = RANDOM) -> Word:
        return self._append(Node(ops.FRESH, 0, 0, origin, self._random.getrandbits(32), len(self.nodes)))

    def fresh(self) -> Word:
        """A mask from the core's own generator."""
        return 0 if self._stuck_hardware else self.draw()

    def input(self, index: int, origin: int, value: int) -> Word:
        return self._append(Node(ops.INPUT, 0, index, origin, value, len(self.nodes)))

    def lookup(self, address: Node, region: int, value: int, check: int) -> Node:
        return self._append(Node(ops.LOOKUP, address, region, address.taint, value, check))

    def reveal(self, word: Node, check: int) -> Node:
        """The word as a public one. `check` fails if it is not a function of the unshared inputs alone.

        Both classes go on with the fixed class's value, so whatever differs between them later is not due to it.
        """
        self._append(Node(ops.STEADY, word, 0, number=check))
        return self._append(Node(ops.HOLD, word, 0, PUBLIC, word.value))

    # Sinks.

    def sample(self, a: Word, b: Word) -> int | None:
        """The number of the sample `a ^ b`, or None if there is nothing to test in it."""
        if a is b or ((isinstance(a, int) or a.taint == PUBLIC) and (isinstance(b, int) or b.taint == PUBLIC)):
            return None
        if id(a) > id(b) if isinstance(a, Node) and isinstance(b, Node) else isinstance(a, int):
            a, b = b, a  # either order is the same sample
        number = self.samples.get((a, b))
        if number is None:
            number = self.samples[a, b] = len(self.samples)
            self.nodes.append(Node(ops.SAMPLE, a, b, 0, 0, number))
        return number

    def guard(self, word: Node, check: int) -> None:
        self._append(Node(ops.GUARD, word, word.value, number=check))

    def meet(self, a: Word, b: Word) -> None:
        self.products.append(self.gf_mul(a, b))

    # Arithmetic. The identities keep a cleared register from staying tainted.

    def xor(self, a: Word, b: Word) -> Word:
        return 0 if a is b else a if b == 0 else b if a == 0 else self.apply(ops.XOR, a, b)

    def and_(self, a: Word, b: Word) -> Word:
        if a == 0 or b == 0:
            return 0
        return a if b == ONES or a is b else b if a == ONES else self.apply(ops.AND, a, b)

    def or_(self, a: Word, b: Word) -> Word:
        return a if b == 0 or a is b else b if a == 0 else self.apply(ops.OR, a, b)

    def not_(self, a: Word) -> Word:
        return self.apply(ops.XOR, a, ONES)

    def add(self, a: Word, b: Word, carry: Word = 0) -> Word:
        total = a if b == 0 else b if a == 0 else self.apply(ops.ADD, a, b)
        return total if carry == 0 else self.apply(ops.ADD, total, carry)

    def sub(self, a: Word, b: Word) -> Word:
        return 0 if a is b else a if b == 0 else self.apply(ops.SUB, a, b)

    def shl(self, a: Word, amount: Word) -> Word:
        return a if amount == 0 else self.apply(ops.SHL, a, amount)

    def shr(self, a: Word, amount: Word) -> Word:
        return a if amount == 0 else self.apply(ops.SHR, a, amount)

    def sar(self, a: Word, amount: Word) -> Word:
        return a if amount == 0 else self.apply(ops.SAR, a, amount)

    def ror(self, a: Word, amount: Word) -> Word:
        return a if amount == 0 else self.apply(ops.ROR, a, amount)

    def mul(self, a: Word, b: Word) -> Word:
        return self.apply(ops.MUL, a, b)

    def gf_mul(self, a: Word, b: Word) -> Word:
        return self.apply(ops.GF_MUL, a, b)

    def mirror(self, a: Word) -> Word:
        if isinstance(a, int):
            return evaluate(ops.MIRROR, a, 0)
        if a not in self._mirrored:
            self._mirrored[a] = self.apply(ops.MIRROR, a)
        return self._mirrored[a]

    # Comparisons yield 0 or 1.

    def below(self, a: Word, b: Word) -> Word:
        return self.apply(ops.BELOW, a, b)

    def less(self, a: Word, b: Word) -> Word:
        return self.below(self.xor(a, SIGN), self.xor(b, SIGN))

    def is_zero(self, a: Word) -> Word:
        return self.below(a, 1)

    def select(self, bit: Word, if_set: Word, if_clear: Word) -> Word:
        if isinstance(bit, int):
            return if_set if bit else if_clear
        return self.xor(if_clear, self.and_(self.sub(0, bit), self.xor(if_set, if_clear)))

    def field(self, a: Word, low: int, width: int, signed: bool = False) -> Word:
        if signed:
            return self.sar(self.shl(a, 32 - low - width), 32 - width)
        return self.shr(a, low) if low + width == 32 else self.and_(self.shr(a, low), (1 << width) - 1)

    def join(self, parts: list[Word], width: int) -> Word:
        """Fields that already fit `width` bits, lowest first."""
        word: Word = 0
        for index, part in enumerate(parts):
            word = self.or_(word, self.shl(part, index * width))
        return word


class Witness(Tape):
    """Computes one trace and writes nothing down, which is all that timing a call needs."""

    def draw(self, origin: int = RANDOM) -> Word:
        return self._random.getrandbits(32)

    def input(self, index: int, origin: int, value: int) -> Word:
        return value

    def meet(self, a: Word, b: Word) -> None:
        pass

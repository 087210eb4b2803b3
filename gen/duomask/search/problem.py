"""What is searched for, as truth tables: bit r of a table is its value when the input shares are the bits of r."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import permutations, product
from typing import Any, NamedTuple

import numpy as np
import psutil
from numpy.typing import NDArray

from duomask.errors import DuomaskError
from duomask.lang.parser import Tree, parse
from duomask.machine.isa import Form
from duomask.machine.options import Options

Tables = NDArray[np.uint64]
PLAIN = Options("rv32i", "value")  # it has just the logic that C has
MAX_INPUTS = 3  # so that a table fits 64 bits
ALL = (1 << 64) - 1
SHARES = [sum(1 << row for row in range(64) if row >> share & 1) for share in range(2 * MAX_INPUTS)]
# The rows in which the secrets have each of their values.
CLASSES = np.array(
    [sum(1 << r for r in range(64) if (r ^ r >> 1) & 0b10101 == value) for value in (0, 1, 4, 5, 16, 17, 20, 21)],
    np.uint64,
)


class Operation(NamedTuple):
    name: str
    text: str
    apply: Callable[[Any, Any], Any]


OPERATIONS = (
    Operation("xor", "{0} ^ {1}", lambda a, b: a ^ b),
    Operation("and", "{0} & {1}", lambda a, b: a & b),
    Operation("or", "{0} | {1}", lambda a, b: a | b),
    Operation("xnor", "{0} ^ ~{1}", lambda a, b: a ^ b ^ ALL),
    Operation("andn", "{0} & ~{1}", lambda a, b: a & (b ^ ALL)),
    Operation("orn", "{0} | ~{1}", lambda a, b: a | (b ^ ALL)),
    Operation("not", "~{0}", lambda a, b: a ^ ALL),
)


class Gate(NamedTuple):
    operation: Operation
    left: int  # tables
    right: int

    @property
    def table(self) -> int:
        return int(self.operation.apply(self.left, self.right))


class Solution(NamedTuple):
    gates: list[Gate]
    results: list[tuple[int, int]]  # the tables of each one's shares


class LimitReached(DuomaskError):
    """The search stopped without a result."""


def are_safe(tables: Tables) -> NDArray[np.bool_]:
    """Whether each is 1 equally often for all values of the secrets."""
    counts = np.bitwise_count(tables[..., None] & CLASSES)
    return np.asarray((counts == counts[..., :1]).all(axis=-1))


class Problem:
    def __init__(self, expressions: Sequence[str], target: str, linear_masks: bool) -> None:
        self.expressions, self.options = [" ".join(text.split()) for text in expressions], Options(target, "value")
        self.linear_masks = linear_masks
        self.inputs: list[str] = []
        if not expressions:
            raise DuomaskError("there is nothing to search for", hint='give a function, such as "a & b"')
        self.targets = [self._table(_parsed(text)) for text in self.expressions]
        if {0, ALL}.intersection(self.targets):
            raise DuomaskError("a function is constant", hint="leave it out")
        self.shares = SHARES[: 2 * len(self.inputs)]
        isa = (self.options if self.options.has_core else PLAIN).profile.isa
        self.operations = [o for o in OPERATIONS if o.name == "not" or isa.find(o.name, Form.TWO_REGISTER)]
        self.linear = [0]  # entry n is the sum of the shares that are set in n
        for share in self.shares:
            self.linear += [table ^ share for table in self.linear]

    def symmetries(self) -> Iterator[list[int]]:
        """The renamings of shares that keep the functions, each as what it makes of every set of shares."""
        inputs = range(len(self.inputs))
        for order, swaps in product(permutations(inputs), product((0, 1), repeat=len(inputs))):
            places = [2 * order[i] + (half ^ swaps[i]) for i in inputs for half in (0, 1)]
            places += range(len(places), 6)
            rows = [sum(1 << place for share, place in enumerate(places) if row >> share & 1) for row in range(64)]
            if all(target >> row & 1 == target >> rows[row] & 1 for target in self.targets for row in range(64)):
                yield rows

    def _table(self, node: Tree) -> int:
        if node.kind == "name":
            self.inputs += [name for name in node.parts if name not in self.inputs]
            if len(self.inputs) > MAX_INPUTS:
                raise DuomaskError(f"there are more than {MAX_INPUTS} inputs", node.position, "search for a part")
            index = self.inputs.index(node.parts[0])
            return SHARES[2 * index] ^ SHARES[2 * index + 1]
        if node.kind == "unary" and node.parts[0] == "~":
            return self._table(node.parts[1]) ^ ALL
        if node.kind == "binary" and node.parts[1] in ("^", "&", "|"):
            operation = OPERATIONS["^&|".index(node.parts[1])]
            return int(operation.apply(self._table(node.parts[0]), self._table(node.parts[2])))
        raise DuomaskError("this is not a Boolean function", node.position, "use names, ~, &, ^, | and parentheses")


def _parsed(expression: str) -> Tree:
    first, *rest = parse(f"const f = {expression}", "<function>").parts
    if rest:
        raise DuomaskError("this is more than one function", rest[0].position, "give each as an argument of its own")
    node: Tree = first.parts[3]
    return node


@dataclass
class Budget:
    seconds: float
    megabytes: float
    show: Callable[[str], None]
    known: str = ""  # what the search has established so far
    _start: float = field(default_factory=time.monotonic)

    def check(self, doing: str, more_bytes: int = 0) -> None:
        self.show(doing)
        if time.monotonic() - self._start > self.seconds:
            raise LimitReached(f"stopped after {self.seconds:g} s{self.known}", hint="raise --time-limit")
        if psutil.Process().memory_info().rss + more_bytes > self.megabytes * 2**20:
            raise LimitReached(f"stopped at {self.megabytes:g} MB{self.known}", hint="raise --memory-limit")

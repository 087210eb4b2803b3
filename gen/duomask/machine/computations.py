"""What an instruction computes, whatever its registers, and how much of that can be known without the inputs."""

from enum import Enum, auto
from functools import cache

from duomask.machine import operations as ops
from duomask.machine.algebra import Algebra, AnyWord, Meaning, signed
from duomask.machine.symbols import Pointer, Token


class Pending:
    """A word that has to be computed from data. Each is an object of its own, since x ^ x folds to zero."""

    __slots__ = ()


class Folding(Algebra):
    """Keeps only constants, copies and moved pointers."""

    has_drawn = False

    def fresh(self) -> Pending:
        self.has_drawn = True
        return Pending()

    def operate(self, op: int, a: AnyWord, b: AnyWord) -> AnyWord:
        if op == ops.ADD and isinstance(a, int):
            a, b = b, a
        if isinstance(a, Pointer) and isinstance(b, int) and op in (ops.ADD, ops.SUB):
            return Pointer(a.region, signed(a.offset + b if op == ops.ADD else a.offset - b))
        is_public = isinstance(a, int | Pointer | Token) and isinstance(b, int | Pointer | Token)
        return Token("a word computed from an address") if is_public else Pending()


class Constants(Enum):
    """Whether a proof has to know the value of a constant operand. If not, one proof serves all values."""

    NEEDED = auto()
    NEEDED_UNLESS_VARYING = auto()  # as a loop's counter does
    IGNORED = auto()


class Computation:
    """A meaning with its constants filled in. Steps that have the same one are proved once."""

    def __init__(self, run: Meaning, operands: int, constants: Constants = Constants.NEEDED) -> None:
        self.run, self.constants = run, constants
        algebra, words = Folding(), [Pending() for _ in range(operands)]
        results = run(algebra, *words)
        self.results, self.draws = len(results), algebra.has_drawn
        # Most instructions fold only if an operand is a constant or is given twice, which is quick to see.
        self.may_fold = operands > 2 or any(word in words or not isinstance(word, Pending) for word in results)


SELECT = Computation(lambda on, bit, if_set, if_clear: (on.select(bit, if_set, if_clear),), 3)
ADD = Computation(lambda on, a, b: (on.add(a, b),), 2)
AND = Computation(lambda on, a, b: (on.and_(a, b),), 2)
BY_ANY_FACTOR = Computation(lambda on, a, b: (on.mul(a, b),), 2, Constants.IGNORED)
SHIFT_LEFT = Computation(lambda on, a, amount: (on.shl(a, amount),), 2)
# Each reader of a trace has its own way with these two.
REVEAL = Computation(lambda on, word: (word,), 1)  # the same word, public from here on
LOOK_UP = Computation(lambda on, address, region: (address,), 2)  # a byte of a read-only region


@cache
def field(low: int, width: int, is_signed: bool = False) -> Computation:
    return Computation(lambda on, word: (on.field(word, low, width, is_signed),), 1)


@cache
def joined_bytes(count: int) -> Computation:
    return Computation(lambda on, *parts: (on.join(parts, 8),), count)


@cache
def changed_flags(count: int) -> Computation:
    """Takes their old values, then their new ones."""
    return Computation(lambda on, *flags: (on.join(map(on.xor, flags[:count], flags[count:]), 1),), 2 * count)

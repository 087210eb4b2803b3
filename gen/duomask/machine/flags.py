"""Flags on a core whose logic always sets them. Hardly any is read, so a proof works one out only then.

What they show is judged by the words that they come from, which pass through two latches: the result for N and Z, and
the word that is shifted for C. Z is a function of a whole word, so an old and a new word must be hidden together.
"""

from dataclasses import dataclass

from duomask.machine.computations import Computation
from duomask.machine.symbols import Symbol
from duomask.machine.trace import Content

SIGN_AND_ZERO = Computation(lambda on, result: (on.shr(result, 31), on.is_zero(result)), 1)
CARRY_AND_OVERFLOW = Computation(lambda on, carry, overflow: (on.join((carry, overflow), 1),), 2)


@dataclass(eq=False, slots=True)
class Deferred(Symbol):
    """One result of a computation that has not been made. It is a function of `basis`, and of public words."""

    computation: Computation
    operands: list[Content]
    index: int
    basis: Content

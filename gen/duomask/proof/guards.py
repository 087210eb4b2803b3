"""What the path of a call depends on, where that is no secret."""

from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from duomask.machine.computations import REVEAL, Computation
from duomask.machine.trace import DRAWN, Datum, Fault, Step
from duomask.proof import bdd, cone
from duomask.proof.effort import Effort
from duomask.proof.evaluate import history
from duomask.proof.space import Space
from duomask.proof.symbolic import run_meaning
from duomask.proof.words import Undecidable, Word, Words, constant

_MAX_STEPS = 200
_MAX_EFFORT = 10_000_000  # for one test; comparing two random words takes a fortieth of that


class Causes(NamedTuple):
    revealed: list[Datum]
    inputs: frozenset[Datum]  # with the words from the core's generator
    chance: Fraction  # that the word has another value, although those have not; 1 if a public input can change it


class _Variable(NamedTuple):
    number: int  # the random words come first, and then the result of each step


_Formula = tuple[tuple[Computation, tuple[int | _Variable, ...]], ...]


def causes_of(word: Datum) -> Causes:
    steps = history([word], past_reveals=False)
    computing = [step for step in steps if step.computation is not REVEAL]
    revealed = [step.results[0] for step in steps if step.computation is REVEAL]
    operands = [word, *(x for step in computing for x in step.operands)]
    inputs = {x: x.place[0] for x in operands if isinstance(x, Datum) and x.place}
    if set(inputs.values()) - {DRAWN} or len(computing) > _MAX_STEPS:
        return Causes(revealed, frozenset(inputs), Fraction(1))
    generated = (step.results[0] for step in computing if step.computation.draws)
    return Causes(revealed, frozenset(inputs).union(generated), _chance(word, list(inputs), computing))


def _chance(word: Datum, drawn: list[Datum], steps: list[Step]) -> Fraction:
    variables = {x: _Variable(n) for n, x in enumerate([*drawn, *(x for step in steps for x in step.results)])}

    def operand(x: int | Datum) -> int | _Variable:
        return x if isinstance(x, int) else variables.get(x, x.value)

    formula = tuple((step.computation, tuple(map(operand, step.operands))) for step in steps)
    return _chance_to_differ(len(drawn), formula, operand(word), word.value)


@lru_cache(1 << 10)  # each request to a random source is followed by the same test
def _chance_to_differ(drawn: int, formula: _Formula, result: int | _Variable, value: int) -> Fraction:
    """A bound: the sum over its bits."""
    algebra = Words(space := Space())
    words = [algebra.fresh() for _ in range(drawn)]

    def word(x: int | _Variable) -> Word:
        return constant(x) if isinstance(x, int) else words[x.number]

    try:
        with Effort(_MAX_EFFORT).counting():
            for computation, operands in formula:
                words += run_meaning(computation.run, algebra, [x if isinstance(x, int) else word(x) for x in operands])
            wrong = [bit ^ expected for bit, expected in zip(word(result), constant(value), strict=True)]
            return Fraction(sum(abs((bit & 1) - cone.probability(space.cone(bit, plain=True)[0])) for bit in wrong))
    except (bdd.TooLarge, Undecidable, Fault):
        return Fraction(1)

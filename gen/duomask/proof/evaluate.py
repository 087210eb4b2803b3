"""The symbolic words of traced data."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from operator import attrgetter

from duomask.machine.computations import REVEAL
from duomask.machine.generator import ShiftRegisters
from duomask.machine.trace import Datum, Step
from duomask.proof.inputs import Inputs
from duomask.proof.symbolic import Symbolic, run_meaning
from duomask.proof.words import Word, Words


def results_of(step: Step, algebra: Words, operands: Sequence[Word | int]) -> tuple[Word, ...]:
    results = run_meaning(step.computation.run, algebra, operands)
    return (algebra.revealed(results[0]),) if step.computation is REVEAL else results


def history(data: Iterable[Datum], past_reveals: bool = True) -> list[Step]:
    """The steps that these words depend on, each after those that it needs."""
    done: dict[Step, None] = {}
    stack = [datum.step for datum in data if datum.step]
    while stack:
        operands = stack[-1].operands if past_reveals or stack[-1].computation is not REVEAL else ()
        waiting = [x.step for x in operands if isinstance(x, Datum) and x.step and x.step not in done]
        if waiting:
            stack += waiting
        else:
            done[stack.pop()] = None
    return list(done)


class _TimedWords(Words):
    """Its hardware masks are what the generator as built makes of one unknown state."""

    cycle = 0
    is_timed = False  # it has drawn one

    @cached_property
    def _generator(self) -> ShiftRegisters:
        return ShiftRegisters(Symbolic(self), self.fresh())

    def generated(self, stream: int, delay: int) -> Word:
        self.is_timed = True
        mask: Word = self._generator.mask(stream, self.cycle, delay)
        return mask

    def noise(self, data: Word) -> None:
        """It is computed."""


class Unfolding:
    """Runs steps straight from the inputs, without cuts. If they are `concrete`, so is what is revealed.

    `clock` gives the cycle of an instruction that takes a mask from the generator as built.
    """

    def __init__(self, inputs: Inputs, steps: list[Step], concrete: bool, clock: Callable[[int], int] = int) -> None:
        self.algebra = _TimedWords(inputs.space)
        self.revealed: list[Word] = []
        self._inputs = inputs
        self._words: dict[Datum, Word] = {}
        for step in sorted(steps, key=attrgetter("number")) if any(s.computation.draws for s in steps) else steps:
            if step.computation.draws:
                self.algebra.cycle = clock(step.number)
            operands = [x if isinstance(x, int) else self[x] for x in step.operands]
            if concrete and step.computation is REVEAL:
                self.revealed += (results := run_meaning(REVEAL.run, self.algebra, operands))
            else:
                results = results_of(step, self.algebra, operands)
            self._words.update(zip(step.results, results, strict=True))

    def __getitem__(self, datum: Datum) -> Word:
        return self._inputs[datum.place] if datum.place else self._words[datum]

"""The symbolic words of traced data."""

from collections.abc import Iterable, Sequence

from duomask.proof.inputs import Inputs
from duomask.proof.records import Datum, Step
from duomask.proof.symbolic import run_meaning
from duomask.proof.words import Word, Words, constant


def results_of(step: Step, algebra: Words, operands: Sequence[Word]) -> tuple[Word, ...]:
    """Before anything is revealed."""
    if step.byte is not None:
        return (algebra.byte(operands[0], step.byte),)
    return run_meaning(step.instruction.run, algebra, operands)


def history(data: Iterable[Datum]) -> list[Step]:
    """The steps that these words depend on, each after those that it needs."""
    done: dict[Step, None] = {}
    stack = [datum.step for datum in data if datum.step]
    while stack:
        waiting = [x.step for x in stack[-1].operands if isinstance(x, Datum) and x.step and x.step not in done]
        if waiting:
            stack += waiting
        else:
            done[stack.pop()] = None
    return list(done)


class Replay:
    """Runs steps straight from the inputs, without cuts."""

    def __init__(self, inputs: Inputs, steps: list[Step], concrete: bool) -> None:
        self.algebra = Words(inputs.space)
        self.revealed: list[Word] = []
        self._inputs = inputs
        self._words: dict[Datum, Word] = {}
        for step in steps:
            results = results_of(
                step, self.algebra, [constant(x) if isinstance(x, int) else self[x] for x in step.operands]
            )
            if step.instruction.reveals:
                self.revealed.append(results[0])
                results = results if concrete else (self.algebra.revealed(results[0]),)
            self._words.update(zip(step.results, results, strict=True))

    def __getitem__(self, datum: Datum) -> Word:
        return self._inputs[datum.place] if datum.place else self._words[datum]

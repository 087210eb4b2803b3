"""Judges every value and every meeting of a trace, one stretch at a time, and each kind of stretch once."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from itertools import count, repeat

from duomask.machine.algebra import ONES, SELECTIVE
from duomask.machine.leakage import VALUE, Probe
from duomask.proof.cuts import Cut, Piece, relate
from duomask.proof.decide import Judge
from duomask.proof.evaluate import results_of
from duomask.proof.flat import Flat, Travelling, flatten, unflatten
from duomask.proof.inputs import Inputs
from duomask.proof.masks import Masks
from duomask.proof.records import CALLER, Datum, Fault, Step, Stretch
from duomask.proof.runs import Library, Provenance, Run, Summary, join
from duomask.proof.words import Undecidable, Word, Words, constant

CROSS_PRODUCTS = "multiplier"
_NO_STEPS = -1  # the program that only holds its inputs
# The number of a word of the summary; None and a constant; or a width, and the number of any public word.
Operand = int | tuple[int | None, int]
Operands = tuple[tuple[Operand, ...], ...]  # of each step
Suspect = tuple[int, str, tuple[Datum, ...], bool]  # where, on which channel, the XOR of what, and whether mirrored


class Prover:
    """Serves one function. It remembers its runs, so a second trace that differs only in clears costs little.

    A word in the function's own space is as long as all the masks before it, so only what is not flat is put there.
    """

    def __init__(self, inputs: Inputs, probe: Probe, library: Library) -> None:
        self.inputs = inputs
        self._judge = Judge(inputs.space, probe)
        self._probe, self._programs, self._summaries = probe, library.programs, library.summaries
        self._runs: dict[Hashable, Run] = {}
        self._travelling = cache(self._compute)
        self._holding = cache(lambda source: self._new_run(_NO_STEPS, [], (), (source,)))
        self.start_trace()

    def start_trace(self) -> None:
        self._made: dict[Datum, tuple[Run, int]] = {}
        self._latest: dict[Datum, tuple[Run, int]] = {}  # the last run that made or used it
        self._first_seen: dict[int, int] = {}  # the number that an instruction was first given
        self._count = 0

    def travelling(self, content: int | Datum) -> Travelling:
        if isinstance(content, int):
            return Flat(Masks(), constant(content))
        return self._travelling(content.place or self._made[content])

    def simplest(self, words: Sequence[Travelling]) -> tuple[Words, list[Word]]:
        """Words that are related as these are, and their algebra."""
        summary = self._summary(_NO_STEPS, [], (), words)
        return summary.judge.words, summary.words

    def is_share(self, datum: Datum) -> bool:
        """Or a mask, or anything computed from either."""
        if datum.opaque or not self._is_flat(datum):  # a product without masks would have been named
            return True
        word = self.travelling(datum)
        return not isinstance(word, Flat) or bool(word.masks.pages) or word.is_secret

    def _is_flat(self, datum: Datum) -> bool:
        """Without translating a word that is not."""
        if datum.place:
            return True
        run, number = self._made[datum]
        if piece := run.summary.piece:
            return piece.recipe(run.summary.words[number]) is not None
        return isinstance(self.travelling(datum), Flat)

    def _word(self, datum: Datum) -> Word:
        return unflatten(self.inputs.space, self.travelling(datum))

    def _compute(self, source: Provenance) -> Travelling:
        owner, number = source
        if isinstance(owner, str):
            return self.inputs.flat((owner, number))
        word = owner.summary.words[number]
        return owner.cut(word) if owner.cut else flatten(self.inputs.space, word)

    def suspects(self, stretch: Stretch) -> Iterator[Suspect]:
        """The samples of this stretch that could not be proved safe."""
        if stretch.steps:
            for number, channel in self._run(stretch.steps).summary.unsafe:
                step = stretch.steps[number]
                yield from ((step.at, channel, (result,), False) for result in step.results)
        for at, channel, old, new, mirrored in stretch.meetings:
            if not self._meet_safely(old, new, mirrored):
                yield at, channel, (old, new), mirrored

    def _run(self, steps: list[Step]) -> Run:
        made = dict.fromkeys([result for step in steps for result in step.results])
        used = dict.fromkeys([x for step in steps for x in step.operands if isinstance(x, Datum) and x not in made])
        numbers = dict(zip([*used, *made], count(), strict=False))
        varying: dict[int, int] = {}

        def number_operand(step: Step, number: int) -> Operand:
            """A counter that is only XORed or added stands for any public word, so that rounds share a summary."""
            if step.instruction.opcode.operation in SELECTIVE or self._first_seen.setdefault(step.at, number) == number:
                return (None, number)
            # Beside narrow words, the proof needs to know that the bits above their width are zero.
            width = next(width for width in self.inputs.widths if not (number & ONES) >> width)
            return (width, varying.setdefault(number, len(varying)))

        operands = tuple(
            [tuple([number_operand(s, x) if isinstance(x, int) else numbers[x] for x in s.operands]) for s in steps]
        )
        program = self._programs.setdefault(
            (tuple([(s.byte, s.instruction.meaning) for s in steps]), operands), len(self._programs)
        )
        sources = tuple([datum.place or self._made[datum] for datum in used])
        self._count += 1
        if (self._count, program, sources) not in self._runs:
            self._runs[self._count, program, sources] = self._new_run(program, steps, operands, sources)
        run = self._runs[self._count, program, sources]
        self._latest.update(zip(used, zip(repeat(run), count()), strict=False))
        results = dict(zip(made, zip(repeat(run), count(len(used))), strict=False))
        self._latest.update(results)
        self._made.update(results)
        return run

    def _new_run(self, program: int, steps: list[Step], operands: Operands, sources: tuple[Provenance, ...]) -> Run:
        words = list(map(self._travelling, sources))
        summary = self._summary(program, steps, operands, words)
        inputs = {source: number for number, source in enumerate(sources)}
        return Run(
            self._count, summary, inputs, Cut(summary.piece, self.inputs.space, words) if summary.piece else None
        )

    def _summary(self, program: int, steps: list[Step], operands: Operands, words: Sequence[Travelling]) -> Summary:
        space = self.inputs.space
        relation = relate(space, words)
        if relation is None:
            return _summarise(Summary(self._judge, [unflatten(space, word) for word in words], None), steps, operands)
        if (summary := self._summaries.get((program, relation))) is None:
            piece = Piece(relation)
            summary = Summary(Judge(piece.space, self._probe), list(piece.inputs), piece)
            self._summaries[program, relation] = _summarise(summary, steps, operands)
        return summary

    def _meet_safely(self, old: Datum, new: Datum, mirrored: bool) -> bool:
        if old.opaque or new.opaque:
            known = new if old.opaque else old
            return old.opaque == new.opaque == CALLER or (not known.opaque and self._is_harmless(known))
        earlier, later = self._latest.get(old), self._latest.get(new)
        if earlier and later:
            (first, a), (second, b) = earlier, later
            if first is second:
                return first.summary.may_meet((a, b, mirrored))
            if first.number > second.number:
                first, a, second, b = second, b, first, a
        else:  # one is an input that has only been moved so far
            other, moved = (old, new) if earlier else (new, old)
            first, a = self._alone(other) if self._is_flat(other) else self._made[other]
            second, b = self._alone(moved)
        if first not in second.joints:
            second.joints[first] = join(self.inputs.space, first, second, self._probe, exact=not (earlier and later))
        if joint := second.joints[first]:
            return joint.may_meet((a, b, mirrored))
        return self._judge.may_meet(self._word(old), self._word(new), mirrored)

    def _alone(self, datum: Datum) -> tuple[Run, int]:
        return self._holding(datum.place or self._made[datum]), 0

    def _is_harmless(self, datum: Datum) -> bool:
        """Only public words and fresh randomness may meet what has no model."""
        word, algebra, given = self.travelling(datum), self._judge.words, self.inputs.space.given
        if isinstance(word, Flat):
            return not (word.is_secret or word.masks.has_any_of(given))
        return not (algebra.is_secret(word) or algebra.masks_in(word) & given)


def _summarise(summary: Summary, steps: list[Step], operands: Operands) -> Summary:
    judge, algebra = summary.judge, summary.judge.words
    any_public = cache(lambda number: algebra.data(secret=False))

    def word(operand: Operand) -> Word:
        if isinstance(operand, int):
            return summary.words[operand]
        width, number = operand
        return constant(number) if width is None else algebra.cut(any_public(number), width)

    for number, step in enumerate(steps):
        try:
            results = results_of(step, algebra, list(map(word, operands[number])))
            if step.instruction.reveals:
                results = tuple(map(algebra.revealed, results))
        except Undecidable as error:
            raise Fault(VALUE, str(error), step.at) from None
        summary.words += results
        if not all(map(judge.is_safe, results)):
            summary.unsafe.append((number, VALUE))
        if not all(map(judge.are_safe_together, algebra.meetings)):
            summary.unsafe.append((number, CROSS_PRODUCTS))
        algebra.meetings.clear()
    return summary

"""Judges every value and every meeting of a trace, one stretch at a time, and each kind of stretch once."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cache

from duomask.proof.cuts import Cut, Flat, Piece, Travelling, flatten, relate, unflatten
from duomask.proof.decide import Judge
from duomask.proof.evaluate import results_of
from duomask.proof.inputs import Inputs, Place
from duomask.proof.records import CALLER, Datum, Fault, Step, Stretch
from duomask.proof.words import Undecidable, Word, constant
from duomask.targets.algebra import ONES, SELECTIVE
from duomask.targets.leakage import VALUE, Probe

CROSS_PRODUCTS = "multiplier"
# The number of a word of the summary; None and a constant; or a width, and the number of any public word.
Operand = int | tuple[int | None, int]
Suspect = tuple[int, str, tuple[Datum, ...], bool]  # where, on which channel, the XOR of what, and whether mirrored
Pair = tuple[int, int, bool]  # the numbers of two words, and whether one is mirrored


@dataclass(eq=False)
class Summary:
    """A stretch, run on the simplest words that are related as its inputs are. Words are numbered, inputs first."""

    judge: Judge
    words: list[Word]
    piece: Piece | None  # None if its inputs are too tangled for that, and these are the real words
    unsafe: list[tuple[int, str]] = field(default_factory=list)  # by step number
    verdicts: dict[Pair, bool] = field(default_factory=dict)
    joints: dict[Hashable, "Joint | None"] = field(default_factory=dict)


@dataclass(eq=False)
class Joint:
    """Two stretches in one space, for what the later one overwrites of the earlier."""

    judge: Judge
    earlier: Cut
    later: Cut
    verdicts: dict[Pair, bool] = field(default_factory=dict)


@dataclass(eq=False)
class Run:
    """One execution of a stretch."""

    number: int
    summary: Summary
    inputs: dict["Source", int]  # with their numbers
    cut: Cut | None
    joints: dict["Run", Joint | None] = field(default_factory=dict)

    def number_of(self, source: "Source") -> int | None:
        return source[1] if source[0] is self else self.inputs.get(source)


Source = Place | tuple[Run, int]  # where a word was made


@dataclass
class Library:
    """The stretches seen so far, which the functions of a file share."""

    programs: dict[Hashable, int] = field(default_factory=dict)
    summaries: dict[Hashable, Summary] = field(default_factory=dict)


class Prover:
    """Serves one function. It remembers its runs, so a second trace that differs only in clears costs little."""

    def __init__(self, inputs: Inputs, probe: Probe, library: Library) -> None:
        self.inputs = inputs
        self.judge = Judge(inputs.space, probe)
        self._probe, self._programs, self._summaries = probe, library.programs, library.summaries
        self._runs: dict[Hashable, Run] = {}
        self._travelling = cache(self._compute)
        self.start_trace()

    def start_trace(self) -> None:
        self._made: dict[Datum, Source] = {}
        self._latest: dict[Datum, tuple[Run, int]] = {}  # the last run that made or used it
        self._first_seen: dict[int, int] = {}  # the number that an instruction was first given
        self._count = 0

    def word(self, datum: Datum) -> Word:
        return unflatten(self.inputs.space, self._travelling(datum.place or self._made[datum]))

    def _compute(self, source: Source) -> Travelling:
        owner, number = source
        if isinstance(owner, str):
            return flatten(self.inputs.space, self.inputs[owner, number])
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
        numbers = {datum: number for number, datum in enumerate([*used, *made])}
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
        self._latest.update([(datum, (run, number)) for datum, number in numbers.items()])
        self._made.update([(datum, self._latest[datum]) for datum in made])
        return run

    def _new_run(
        self, program: int, steps: list[Step], operands: tuple[tuple[Operand, ...], ...], sources: tuple[Source, ...]
    ) -> Run:
        space, words = self.inputs.space, list(map(self._travelling, sources))
        relation = relate(space, words)
        summary = self._summaries.get((program, relation))
        if relation is None:
            summary = _summarise(Summary(self.judge, [unflatten(space, word) for word in words], None), steps, operands)
        elif summary is None:
            piece = Piece(relation)
            summary = Summary(Judge(piece.space, self._probe), list(piece.inputs), piece)
            self._summaries[program, relation] = _summarise(summary, steps, operands)
        assert summary
        inputs = {source: number for number, source in enumerate(sources)}
        return Run(self._count, summary, inputs, Cut(summary.piece, space, words) if summary.piece else None)

    def _meet_safely(self, old: Datum, new: Datum, mirrored: bool) -> bool:
        if old.opaque or new.opaque:
            known = new if old.opaque else old
            return old.opaque == new.opaque == CALLER or (not known.opaque and self._is_harmless(self.word(known)))
        if old in self._latest and new in self._latest:
            (first, a), (second, b) = self._latest[old], self._latest[new]
            if first is second:
                summary = first.summary
                if (a, b, mirrored) not in summary.verdicts:
                    summary.verdicts[a, b, mirrored] = summary.judge.may_meet(
                        summary.words[a], summary.words[b], mirrored
                    )
                return summary.verdicts[a, b, mirrored]
            if first.number > second.number:
                first, a, second, b = second, b, first, a
            if first not in second.joints:
                second.joints[first] = self._join(first, second)
            if joint := second.joints[first]:
                if (a, b, mirrored) not in joint.verdicts:
                    words = joint.earlier(first.summary.words[a]), joint.later(second.summary.words[b])
                    x, y = (unflatten(joint.judge.space, word) for word in words)
                    joint.verdicts[a, b, mirrored] = joint.judge.may_meet(x, y, mirrored)
                return joint.verdicts[a, b, mirrored]
        return self.judge.may_meet(self.word(old), self.word(new), mirrored)

    def _is_harmless(self, word: Word) -> bool:
        """Only public words and fresh randomness may meet what has no model."""
        return not (self.judge.words.is_secret(word) or self.judge.words.masks_in(word) & self.inputs.space.given)

    def _join(self, earlier: Run, later: Run) -> Joint | None:
        passed = tuple(map(earlier.number_of, later.inputs))
        others = [source for source, number in zip(later.inputs, passed, strict=True) if number is None]
        words = list(map(self._travelling, [*earlier.inputs, *others]))
        # A mask that the earlier run drew may come back through a third one, and the relation would not show that.
        if not (earlier.cut and earlier.summary.piece and later.summary.piece) or earlier.cut.drew_any_of(words):
            return None
        relation = relate(self.inputs.space, words)
        if relation is None:
            return None
        key = (earlier.summary, passed, relation)
        if key not in later.summary.joints:
            space, count = Piece(relation).space, len(earlier.inputs)
            first, rest = Cut(earlier.summary.piece, space, relation[:count]), iter(relation[count:])
            inputs = [next(rest) if number is None else first(earlier.summary.words[number]) for number in passed]
            is_flat = all(isinstance(word, Flat) for word in inputs)
            later.summary.joints[key] = (
                Joint(Judge(space, self._probe), first, Cut(later.summary.piece, space, inputs)) if is_flat else None
            )
        return later.summary.joints[key]


def _summarise(summary: Summary, steps: list[Step], operands: tuple[tuple[Operand, ...], ...]) -> Summary:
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

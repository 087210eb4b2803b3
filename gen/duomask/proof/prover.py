"""Judges every value and every meeting of a trace, one stretch at a time, and each kind of stretch once."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cache

from duomask.proof.cuts import Binding, realise, relate
from duomask.proof.decide import Judge
from duomask.proof.evaluate import results_of
from duomask.proof.inputs import Inputs
from duomask.proof.trace import Content, Datum, Fault, Meeting, Step, Stretch
from duomask.proof.words import Undecidable, Word, constant
from duomask.targets.algebra import SELECTIVE
from duomask.targets.leakage import VALUE, Probe

CROSS_PRODUCTS = "multiplier"
Operand = int | tuple[str, int]  # the number of a word of the summary, or a constant
Suspect = tuple[int, str, tuple[Datum, ...], bool]  # where, on which channel, the XOR of what, and whether mirrored


@dataclass(eq=False)
class Summary:
    """A stretch, run on the simplest words that are related as its inputs are. Words are numbered, inputs first."""

    judge: Judge
    words: list[Word]
    unsafe: list[tuple[int, str]] = field(default_factory=list)  # by step number
    verdicts: dict[tuple[int, int, bool], bool] = field(default_factory=dict)
    joints: dict[Hashable, "Joint"] = field(default_factory=dict)


@dataclass(eq=False)
class Joint:
    """Two stretches in one space, for what the later one overwrites of the earlier."""

    judge: Judge
    earlier: Binding
    later: Binding
    verdicts: dict[tuple[int, int, bool], bool] = field(default_factory=dict)


@dataclass(eq=False)
class Run:
    """One execution of a stretch. Without a binding, its summary is on the real words."""

    number: int
    summary: Summary
    inputs: list[Datum]
    numbers: dict[Datum, int]
    binding: Binding | None
    joints: dict["Run", Joint | None] = field(default_factory=dict)


def _meets_safely(judge: Judge, old: Word, new: Word, mirrored: bool) -> bool:
    return judge.may_meet(old, judge.words.mirror(new) if mirrored else new)


class Prover:
    def __init__(self, inputs: Inputs, probe: Probe, summaries: dict[Hashable, Summary]) -> None:
        self.judge = Judge(inputs.space, probe)
        self._inputs, self._probe, self._summaries = inputs, probe, summaries
        self._maker: dict[Datum, Run] = {}
        self._latest: dict[Datum, Run] = {}  # the last run that made or used it
        self._words: dict[Datum, Word] = {}
        self._first_seen: dict[int, int] = {}  # the number that an instruction was first given
        self._runs = 0

    def word(self, datum: Datum) -> Word:
        if datum.place:
            return self._inputs[datum.place]
        if datum not in self._words:
            run = self._maker[datum]
            word = run.summary.words[run.numbers[datum]]
            self._words[datum] = run.binding(word) if run.binding else word
        return self._words[datum]

    def suspects(self, stretch: Stretch) -> Iterator[Suspect]:
        """The samples of this stretch that could not be proved safe."""
        if stretch.steps:
            for number, channel in self._run(stretch.steps).summary.unsafe:
                step = stretch.steps[number]
                yield from ((step.at, channel, (result,), False) for result in step.results)
        for meeting in stretch.meetings:
            if not self._is_safe(meeting):
                yield meeting.at, meeting.channel, (meeting.old, meeting.new), meeting.mirrored

    def _run(self, steps: list[Step]) -> Run:
        made = dict.fromkeys(result for step in steps for result in step.results)
        inputs = list(
            dict.fromkeys(x for step in steps for x in step.operands if isinstance(x, Datum) and x not in made)
        )
        numbers = {datum: number for number, datum in enumerate([*inputs, *made])}
        varying: dict[int, int] = {}

        def operand(step: Step, content: Content) -> Operand:
            """A counter or round constant that is only XORed or added stands for any public word, so rounds share a summary."""
            if isinstance(content, Datum):
                return numbers[content]
            if (
                step.instruction.opcode.operation in SELECTIVE
                or self._first_seen.setdefault(step.at, content) == content
            ):
                return ("exactly", content)
            return ("any", varying.setdefault(content, len(varying)))

        operands = [tuple([operand(step, content) for content in step.operands]) for step in steps]
        program = (tuple([(step.byte, *step.instruction.meaning) for step in steps]), tuple(operands))
        words = list(map(self.word, inputs))
        relation = relate(self._inputs.space, words)
        if relation is None:
            summary, binding = self._summarise(Summary(self.judge, words), steps, operands), None
        else:
            if (program, relation) not in self._summaries:
                space, simplest = realise(relation)
                self._summaries[program, relation] = self._summarise(
                    Summary(Judge(space, self._probe), simplest), steps, operands
                )
            summary = self._summaries[program, relation]
            binding = Binding(summary.judge.space, self._inputs.space, words)
        self._runs += 1
        run = Run(self._runs, summary, inputs, numbers, binding)
        self._maker.update(dict.fromkeys(made, run))
        self._latest.update(dict.fromkeys(numbers, run))
        return run

    @staticmethod
    def _summarise(summary: Summary, steps: list[Step], operands: list[tuple[Operand, ...]]) -> Summary:
        judge, algebra = summary.judge, summary.judge.words
        any_public = cache(lambda number: algebra.data(secret=False))

        def word(operand: Operand) -> Word:
            if isinstance(operand, int):
                return summary.words[operand]
            return constant(operand[1]) if operand[0] == "exactly" else any_public(operand[1])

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

    def _is_safe(self, meeting: Meeting) -> bool:
        _, _, old, new, mirrored = meeting
        if old.opaque or new.opaque:
            known = new if old.opaque else old
            return old.opaque == new.opaque or (not known.opaque and self._is_harmless(self.word(known)))
        first, second = self._latest.get(old), self._latest.get(new)
        if first and second:
            if first.number > second.number:
                first, second, old, new = second, first, new, old
            key = (first.numbers[old], second.numbers[new], mirrored)
            words = first.summary.words[key[0]], second.summary.words[key[1]]
            if first is second:
                if key not in first.summary.verdicts:
                    first.summary.verdicts[key] = _meets_safely(first.summary.judge, *words, mirrored)
                return first.summary.verdicts[key]
            if joint := self._joint(first, second):
                if key not in joint.verdicts:
                    joint.verdicts[key] = _meets_safely(
                        joint.judge, joint.earlier(words[0]), joint.later(words[1]), mirrored
                    )
                return joint.verdicts[key]
        return _meets_safely(self.judge, self.word(old), self.word(new), mirrored)

    def _is_harmless(self, word: Word) -> bool:
        """Only public words and fresh randomness may meet what has no model."""
        return not (self.judge.words.is_secret(word) or self.judge.words.masks_in(word) & self._inputs.space.given)

    def _joint(self, earlier: Run, later: Run) -> Joint | None:
        if earlier not in later.joints:
            later.joints[earlier] = self._join(earlier, later) if earlier.binding and later.binding else None
        return later.joints[earlier]

    def _join(self, earlier: Run, later: Run) -> Joint | None:
        passed = tuple(earlier.numbers.get(datum) for datum in later.inputs)
        others = [datum for datum in later.inputs if datum not in earlier.numbers]
        relation = relate(self._inputs.space, list(map(self.word, earlier.inputs + others)))
        if relation is None:
            return None
        key = (earlier.summary, passed, relation)
        if key not in later.summary.joints:
            space, words = realise(relation)
            first = Binding(earlier.summary.judge.space, space, words[: len(earlier.inputs)])
            rest = iter(words[len(earlier.inputs) :])
            inputs = [next(rest) if number is None else first(earlier.summary.words[number]) for number in passed]
            judge = Judge(space, self._probe)
            if not all(map(judge.words.is_linear, inputs)):
                return None
            later.summary.joints[key] = Joint(judge, first, Binding(later.summary.judge.space, space, inputs))
        return later.summary.joints[key]

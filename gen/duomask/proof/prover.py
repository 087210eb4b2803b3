"""Judges every value and every meeting of a trace, one stretch at a time, and each kind of stretch once."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import cache
from itertools import chain, count, repeat
from typing import NamedTuple

from duomask.machine.computations import Computation, Constants
from duomask.machine.leakage import VALUE, Probe
from duomask.machine.ports import MIRRORED, PLAINLY, Meeting
from duomask.machine.symbols import RANDOM, SECRET, UNKNOWN, Symbol
from duomask.machine.trace import Datum, Fault, Step, Stretch
from duomask.proof.cuts import Cut, Piece, relate
from duomask.proof.decide import Judge
from duomask.proof.effort import Effort
from duomask.proof.evaluate import results_of
from duomask.proof.flat import Flat, Travelling, flatten, unflatten
from duomask.proof.inputs import Inputs
from duomask.proof.masks import Masks
from duomask.proof.runs import Library, Provenance, Run, Summary, join
from duomask.proof.words import Undecidable, Word, Words, constant

CROSS_PRODUCTS = "multiplier"
_NOT_PUBLIC = RANDOM | SECRET | UNKNOWN
# Code for an ideal generator goes on with masks that the hardware has mixed with data. They grow with each instruction.
_MAX_TANGLED_STEPS = 3_000_000
_TANGLED = "masked instructions build on each other's masks, as if the generator were ideal: generate the file again"


class Suspect(NamedTuple):
    """A sample that the quick proof leaves open."""

    number: int  # of the executed instruction
    channel: str
    data: tuple[Datum, ...]
    how: Meeting


class _Literal(NamedTuple):
    value: int


class _AnyPublic(NamedTuple):
    """Stands for a counter that is only XORed or added, so that rounds share a summary."""

    width: int  # beside narrow words, the proof needs to know that the bits above their width are zero
    number: int  # the same for equal counters


_Argument = int | _Literal | _AnyPublic  # an int numbers a word of the summary


class _Script(NamedTuple):
    """What a stretch computes, whatever its registers and its inputs."""

    computations: tuple[Computation, ...] = ()
    arguments: tuple[tuple[_Argument, ...], ...] = ()


class _RunKey(NamedTuple):
    position: int  # in the trace
    script: int
    sources: tuple[Provenance, ...]


class Prover:
    """Serves one function. It remembers its runs, so a second trace that differs only in clears costs little.

    A word in the function's own space is as long as all the masks before it, so only what is not flat is put there.
    """

    def __init__(self, inputs: Inputs, probe: Probe, library: Library) -> None:
        self.inputs = inputs
        self._judge = Judge(inputs.space, probe)
        self._probe, self._scripts, self._summaries = probe, library.scripts, library.summaries
        self._runs: dict[_RunKey, Run] = {}
        self._tangles = Effort(_MAX_TANGLED_STEPS, excuse=_TANGLED)
        self._travelling = cache(self._compute)
        self._holding = cache(lambda source: self._new_run(_Script(), [], (source,)))
        self.forget_trace()

    def forget_trace(self) -> None:
        self._made: dict[Datum, tuple[Run, int]] = {}
        self._latest: dict[Datum, tuple[Run, int]] = {}  # the last run that made or used it
        self._first_seen: dict[int, int] = {}  # the number that an instruction was first given
        self._judged: set[Datum] = set()  # by themselves
        self._count = 0

    def travelling(self, content: int | Datum) -> Travelling:
        if isinstance(content, int):
            return Flat(Masks(), constant(content))
        return self._travelling(content.place or self._made[content])

    def simplest(self, words: Sequence[Travelling]) -> tuple[Words, list[Word]]:
        """Words that are related as these are, and their algebra."""
        summary = self._summary(_Script(), [], words)
        return summary.judge.words, summary.words

    def is_share(self, datum: Datum) -> bool:
        """Or a mask, or anything computed from either."""
        if datum.opaque or not self._is_flat(datum):  # a product without masks would have been named
            return True
        word = self.travelling(datum)
        return not isinstance(word, Flat) or bool(word.masks.pages) or word.is_secret

    def varying_lanes(self, datum: Datum) -> list[int]:
        """All of them, if the trace ended in a fault before the prover came to this word."""
        return [lane for lane, bit in enumerate(self._word(datum) if datum in self._made else [2] * 32) if bit > 1]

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
            for step in map(stretch.steps.__getitem__, self._run(stretch.steps).summary.unsafe_products):
                yield Suspect(step.number, CROSS_PRODUCTS, step.results, PLAINLY)
        safe: set[tuple[Datum, Datum, Meeting]] = set()  # many pairs meet on several channels
        for number, transitions in chain(stretch.samples, stretch.shadow):
            for channel, old, new, how in transitions:
                left, right = old.taint if isinstance(old, Symbol) else 0, new.taint if isinstance(new, Symbol) else 0
                if not (left | right) & SECRET:
                    continue
                if left & _NOT_PUBLIC and right & _NOT_PUBLIC:
                    assert isinstance(old, Datum) and isinstance(new, Datum)
                    if (pair := (old, new, how)) in safe or (old is new and how != MIRRORED):
                        continue
                    if self._meet_safely(*pair):
                        safe.add(pair)
                    else:
                        yield Suspect(number, channel, (old, new), how)
                elif (datum := old if left & SECRET else new) not in self._judged:
                    # XORed with a public word, it is as safe as by itself.
                    assert isinstance(datum, Datum)
                    self._judged.add(datum)
                    if not (datum.opaque or self._is_safe(datum)):
                        yield Suspect(number, channel, (datum,), PLAINLY)

    def is_safe_at_second_look(self, suspect: Suspect) -> bool:
        """A slower look at two words of one run. The run that made them may know more than the last to use them."""
        if len(suspect.data) != 2 or suspect.channel == CROSS_PRODUCTS or not all(x.step for x in suspect.data):
            return False
        homes = dict.fromkeys(tuple(map(runs.__getitem__, suspect.data)) for runs in (self._made, self._latest))
        return any(
            run.summary.judge.may_meet_at_second_look(run.summary.words[a], run.summary.words[b], suspect.how)
            for (run, a), (other, b) in homes
            if run is other
        )

    def _run(self, steps: list[Step]) -> Run:
        made = dict.fromkeys([result for step in steps for result in step.results])
        used = dict.fromkeys([x for step in steps for x in step.operands if isinstance(x, Datum) and x not in made])
        script = self._script(steps, dict(zip([*used, *made], count(), strict=False)))
        sources = tuple([datum.place or self._made[datum] for datum in used])
        self._count += 1
        key = _RunKey(self._count, self._scripts.setdefault(script, len(self._scripts)), sources)
        if key not in self._runs:
            self._runs[key] = self._new_run(script, steps, sources)
        run = self._runs[key]
        self._latest.update(zip(used, zip(repeat(run), count()), strict=False))
        results = dict(zip(made, zip(repeat(run), count(len(used))), strict=False))
        self._latest.update(results)
        self._made.update(results)
        return run

    def _script(self, steps: list[Step], numbers: dict[Datum, int]) -> _Script:
        counters: dict[int, int] = {}

        def argument(step: Step, value: int) -> _Argument:
            if self._needs(step, value):
                return _Literal(value)
            width = next(width for width in self.inputs.widths if not value >> width)
            return _AnyPublic(width, counters.setdefault(value, len(counters)))

        arguments = [tuple([argument(s, x) if isinstance(x, int) else numbers[x] for x in s.operands]) for s in steps]
        return _Script(tuple([step.computation for step in steps]), tuple(arguments))

    def _needs(self, step: Step, constant: int) -> bool:
        if step.computation.constants is Constants.NEEDED_UNLESS_VARYING:
            return self._first_seen.setdefault(step.address, constant) == constant
        return step.computation.constants is Constants.NEEDED

    def _new_run(self, script: _Script, steps: list[Step], sources: tuple[Provenance, ...]) -> Run:
        words = list(map(self._travelling, sources))
        summary = self._summary(script, steps, words)
        cut = Cut(summary.piece, self.inputs.space, words) if summary.piece else None
        return Run(self._count, summary, {source: number for number, source in enumerate(sources)}, cut)

    def _summary(self, script: _Script, steps: list[Step], words: Sequence[Travelling]) -> Summary:
        space = self.inputs.space
        relation = relate(space, words)
        if relation is None:
            summary = Summary(self._judge, [unflatten(space, word) for word in words], None)
            return _summarise(summary, script, steps, self._tangles)
        key = self._scripts.setdefault(script, len(self._scripts)), relation
        if key not in self._summaries:
            piece = Piece(relation)
            summary = Summary(Judge(piece.space, self._probe), list(piece.inputs), piece)
            self._summaries[key] = _summarise(summary, script, steps, self._tangles)
        return self._summaries[key]

    def _is_safe(self, datum: Datum) -> bool:
        run, number = self._alone(datum) if datum.place else self._made[datum]
        return run.summary.judge.is_safe(run.summary.words[number])

    def _meet_safely(self, old: Datum, new: Datum, how: Meeting) -> bool:
        if old.opaque or new.opaque:
            known = new if old.opaque else old
            return not known.opaque and self._is_harmless(known)
        earlier, later = self._latest.get(old), self._latest.get(new)
        if earlier and later:
            (first, a), (second, b) = earlier, later
            if first is second:
                return first.summary.may_meet((a, b, how))
            if first.number > second.number:
                first, a, second, b = second, b, first, a
        else:  # one is an input that has only been moved so far
            other, moved = (old, new) if earlier else (new, old)
            first, a = self._alone(other) if self._is_flat(other) else self._made[other]
            second, b = self._alone(moved)
        if first not in second.joints:
            second.joints[first] = join(self.inputs.space, first, second, self._probe, exact=not (earlier and later))
        if joint := second.joints[first]:
            return joint.may_meet((a, b, how))
        return self._judge.may_meet(self._word(old), self._word(new), how)

    def _alone(self, datum: Datum) -> tuple[Run, int]:
        return self._holding(datum.place or self._made[datum]), 0

    def _is_harmless(self, datum: Datum) -> bool:
        """Only public words and fresh randomness may meet what has no model."""
        word, algebra, given = self.travelling(datum), self._judge.words, self.inputs.space.given
        if isinstance(word, Flat):
            return not (word.is_secret or word.masks.has_any_of(given))
        word = unflatten(self.inputs.space, word)
        return not (algebra.is_secret(word) or algebra.masks_in(word) & given)


def _summarise(summary: Summary, script: _Script, steps: list[Step], tangles: Effort) -> Summary:
    judge, algebra = summary.judge, summary.judge.words
    any_public = cache(lambda number: algebra.data(secret=False))

    def word(argument: _Argument) -> Word | int:
        if isinstance(argument, _AnyPublic):
            return algebra.cut(any_public(argument.number), argument.width)
        return argument.value if isinstance(argument, _Literal) else summary.words[argument]

    for number, (step, arguments) in enumerate(zip(steps, script.arguments, strict=True)):
        operands = list(map(word, arguments))
        is_tangled = step.computation.draws and any(isinstance(x, tuple) and algebra.is_tangled(x) for x in operands)
        try:
            with tangles.counting() if is_tangled else nullcontext():
                summary.words += results_of(step, algebra, operands)
        except Undecidable as error:
            raise Fault(VALUE, str(error), step.address) from None
        if not all(map(judge.are_safe_together, algebra.meetings)):
            summary.unsafe_products.append(number)
        algebra.meetings.clear()
    return summary

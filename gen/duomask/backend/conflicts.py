"""Which values must not follow each other, by the prover's own decision procedure.

It knows each block on its own. Pairs that span blocks are left to the verifier, whose findings `repair` then mends.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import NamedTuple

from duomask.backend.likeness import Likeness
from duomask.backend.select import BlockTask
from duomask.ir import Value
from duomask.machine.isa import Form
from duomask.machine.ports import MIRRORED, PLAINLY, Meeting
from duomask.masking.lower import Context
from duomask.proof.decide import Judge
from duomask.proof.symbolic import run_meaning
from duomask.proof.words import Undecidable, Word, constant

# Whether two values must not meet in that way. None stands for anything public.
ConflictTest = Callable[[Value | None, Value | None, Meeting], bool]


def _evaluate(tasks: list[BlockTask], context: Context, masks_overlap: bool) -> dict[Value, Word]:
    words, algebra = dict(context.words), context.judge.words

    def read(value: Value) -> Word:
        if value not in words:
            words[value] = algebra.data(secret=False) if value.literal is None else constant(value.literal)
        return words[value]

    for task in tasks:
        if not task.results or task.results[0] in words:
            continue
        if task.results[0] in context.same:
            words[task.results[0]] = read(context.same[task.results[0]])
        elif task.form is Form.LOAD and not task.results[0].control:
            words[task.results[0]] = algebra.fresh()  # what no context names is a random word
        elif task.instruction.reveals:
            words[task.results[0]] = algebra.data(secret=False)
        elif (run := (task.instruction.as_built if masks_overlap else task.instruction).quiet.run) and (
            not task.results[0].control or all(arg in words or arg.literal is not None for arg in task.args)
        ):
            # The context names the amount of every shift of data. Any other shift gives a public number.
            with suppress(Undecidable):
                results = run_meaning(run, algebra, map(read, task.args))
                words.update(zip(task.results, results, strict=False))
    algebra.meetings.clear()
    return words


class _View(NamedTuple):
    """One block in one of its contexts."""

    judge: Judge
    words: dict[Value, Word]
    likeness: Likeness


class Conflicts:
    def __init__(self, sharings: list[tuple[Value, Value]], masks_overlap: bool) -> None:
        self._masks_overlap = masks_overlap
        self._sharings = set(map(frozenset, sharings))
        self._homes: defaultdict[Value, list[_View]] = defaultdict(list)
        self._known: dict[tuple[Value, Value, Meeting], bool] = {}
        self._known_alike: dict[Hashable, bool] = {}
        self._numbers: dict[Hashable, int] = {}

    def add_block(self, tasks: list[BlockTask], contexts: list[Context]) -> None:
        for context in contexts:
            words = _evaluate(tasks, context, self._masks_overlap)
            view = _View(context.judge, words, Likeness(tasks, words, context.judge.words, self._numbers))
            for value in words:
                self._homes[value].append(view)

    def __call__(self, a: Value | None, b: Value | None, how: Meeting) -> bool:
        if a is None or b is None or a.control or b.control or (a is b and how != MIRRORED):
            return False
        verdict = self._known.get((a, b, how))
        if verdict is None:
            shared = [view for view in self._homes[a] if b in view.words]
            verdict = not all(self._may_meet(view, a, b, how) for view in shared)
            verdict |= not shared and how != MIRRORED and {a, b} in self._sharings
            self._known[a, b, how] = self._known[b, a, how] = verdict
        return verdict

    def _may_meet(self, view: _View, a: Value, b: Value, how: Meeting) -> bool:
        judge, words, likeness = view
        if how == PLAINLY and judge.is_covered(words[a], words[b]):
            return True  # the judge would say so too, but this is far quicker than making a key
        key = how != MIRRORED and (alike := likeness.key(a, b)) and (alike, how)
        verdict = self._known_alike.get(key)
        if verdict is None:
            verdict = judge.may_meet(words[a], words[b], how, thorough=False)
            if key:
                self._known_alike[key] = verdict
        return verdict

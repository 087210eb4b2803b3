"""Which values must not follow each other, by the prover's own decision procedure.

It knows each block on its own. Pairs that span blocks are left to the verifier, whose findings `repair` then mends.
"""

from collections import defaultdict
from contextlib import suppress

from duomask.backend.select import Task
from duomask.ir import Value
from duomask.masking.lower import Context
from duomask.proof.words import Undecidable, Word, constant
from duomask.targets.isa import Form


class BlockWords:
    """The symbolic words of one block's values, in each of its contexts."""

    def __init__(self, tasks: list[Task], contexts: list[Context]) -> None:
        self.contexts = contexts
        self.words = [self._evaluate(tasks, context) for context in contexts]

    @staticmethod
    def _evaluate(tasks: list[Task], context: Context) -> dict[Value, Word]:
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
            elif task.form is not Form.LOAD and (
                not task.results[0].control or all(arg in words or arg.literal is not None for arg in task.args)
            ):
                # The context names the amount of every shift of data. Any other shift gives a public number.
                with suppress(Undecidable):
                    results = task.instruction.compute(algebra, list(map(read, task.args)))
                    words.update(zip(task.results, results, strict=False))
        algebra.meetings.clear()
        return words

    def conflict(self, a: Value, b: Value, mirrored: bool) -> bool:
        pairs = zip(self.contexts, self.words, strict=True)
        return any(
            a in words and b in words and not c.judge.may_meet(words[a], words[b], mirrored, thorough=False)
            for c, words in pairs
        )


class Conflicts:
    def __init__(self, sharings: list[tuple[Value, Value]]) -> None:
        self._sharings = set(map(frozenset, sharings))
        self._homes: defaultdict[Value, list[BlockWords]] = defaultdict(list)
        self._known: dict[tuple[Value, Value, bool], bool] = {}

    def add_block(self, tasks: list[Task], contexts: list[Context]) -> None:
        block = BlockWords(tasks, contexts)
        for value in dict.fromkeys(value for words in block.words for value in words):
            self._homes[value].append(block)

    def __call__(self, a: Value | None, b: Value | None, mirrored: bool = False) -> bool:
        """None stands for anything public. If `mirrored`, one of the two is bit-reversed."""
        if a is None or b is None or a.control or b.control or (a is b and not mirrored):
            return False
        verdict = self._known.get((a, b, mirrored))
        if verdict is None:
            shared = [block for block in self._homes[a] if block in self._homes[b]]
            verdict = any(block.conflict(a, b, mirrored) for block in shared)
            verdict |= not shared and not mirrored and {a, b} in self._sharings
            self._known[a, b, mirrored] = self._known[b, a, mirrored] = verdict
        return verdict

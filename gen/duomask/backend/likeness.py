"""Recognises pairs of values that are computed alike, so that a scheduler asks about one adder, and not about each.

Two pairs are alike if the same instructions make them from linear words that are related in the same way. That forgets
how the secrets in those words are related, which a scheduler can afford: the verifier judges the real code.
"""

from collections.abc import Hashable
from functools import cache
from operator import itemgetter

from duomask.backend.select import BlockTask
from duomask.ir import Value
from duomask.proof.cuts import relate
from duomask.proof.flat import flatten
from duomask.proof.words import Word, Words


class Likeness:
    """Serves one block in one context."""

    def __init__(
        self, tasks: list[BlockTask], words: dict[Value, Word], algebra: Words, numbers: dict[Hashable, int]
    ) -> None:
        """`numbers` shortens the keys, and is shared by all whose keys are compared."""
        self._words, self._space, self._numbers = words, algebra.space, numbers
        self._makers = {
            result: task
            for task in tasks
            for result in task.results
            if result in words and all(arg in words for arg in task.args) and not algebra.is_linear(words[result])
        }
        self._flat = cache(lambda value: flatten(self._space, words[value]))
        self._recipe = cache(self._trace)
        self._relation = cache(self._relate)

    def key(self, a: Value, b: Value) -> Hashable:
        """None if it is quicker to judge the pair: both words are linear, or all their lanes do the same."""
        if not any(value in self._makers and len(set(self._words[value])) > 1 for value in (a, b)):
            return None
        (first, first_leaves), (second, second_leaves) = sorted(map(self._recipe, (a, b)), key=itemgetter(0))
        leaves = tuple(dict.fromkeys(first_leaves + second_leaves))
        relation = self._relation(leaves)
        return relation and (first, second, tuple(map(leaves.index, second_leaves)), relation)

    def _number(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers) + 1)

    def _trace(self, value: Value) -> tuple[int, tuple[Value, ...]]:
        """A number for how the value is computed, and the linear words that it is computed from."""
        task = self._makers.get(value)
        if task is None:
            return 0, (value,)
        recipes = list(map(self._recipe, task.args))
        leaves = tuple(dict.fromkeys(leaf for _, some in recipes for leaf in some))
        operands = tuple((number, tuple(map(leaves.index, some))) for number, some in recipes)
        return self._number((task.instruction.behaviour, task.results.index(value), operands)), leaves

    def _relate(self, leaves: tuple[Value, ...]) -> int | None:
        relation = relate(self._space, list(map(self._flat, leaves)), exact=True)
        return relation and self._number(relation)

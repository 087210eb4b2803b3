"""Runs the meaning of an instruction on symbolic words."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce

from duomask.machine import operations as ops
from duomask.machine.algebra import ONES, Algebra, AnyWord, Meaning, gf_product
from duomask.proof import products
from duomask.proof.words import Undecidable, Word, Words, constant, number_of

_NAMES = {ops.MUL: "multiplication", ops.MUL_HIGH: "multiplication", ops.DIVIDE: "division", ops.WEIGHT: "bit count"}


def run_meaning(meaning: Meaning, words: Words, operands: Iterable[Word | int]) -> tuple[Word, ...]:
    return tuple(map(_lifted, meaning(Symbolic(words), *operands)))


def _lifted(word: Word | int) -> Word:
    return constant(word) if isinstance(word, int) else word


class Symbolic(Algebra):
    def __init__(self, words: Words) -> None:
        self._words = words

    def fresh(self) -> Word:
        return self._words.fresh()

    def generated(self, stream: int, delay: int = 0) -> Word:
        return self._words.generated(stream, delay)

    def _exact(self, word: AnyWord) -> Word:
        if (lifted := _lifted(word)) in self._words.space.opaque:
            raise products.unfinished()
        return lifted

    def noise(self, data: AnyWord, compute: Callable[[], AnyWord]) -> Word:
        return self._words.noise(self._exact(data)) or _lifted(compute())

    def carries(self, generate: AnyWord, propagate: AnyWord) -> Word:
        return self._words.carries(self._exact(generate), self._exact(propagate))

    def entry(self, table: Sequence[AnyWord], index: AnyWord) -> Word:
        return self._words.on_data(self._exact(index), (), lambda: _lifted(Algebra.entry(self, table, index)))

    def meet(self, a: AnyWord, b: AnyWord) -> None:
        self._words.meetings.append((_lifted(a), _lifted(b)))

    def operate(self, op: int, a: AnyWord, b: AnyWord) -> AnyWord:
        words, a, b = self._words, _lifted(a), _lifted(b)
        if (opaque := words.space.opaque) and (a in opaque or b in opaque):
            if op not in (ops.ADD, ops.SUB):
                raise products.unfinished()
            return products.add(words, a, b, 1 if op == ops.ADD else -1)
        match op:
            case ops.XOR:
                return words.xor(a, b)
            case ops.AND:
                return words.and_(a, b)
            case ops.OR:
                return self.not_(words.and_(self.not_(a), self.not_(b)))
            case ops.ADD:
                return words.add(a, b)
            case ops.SUB:
                return words.subtract(a, b)
            case ops.SHL:
                return words.shl(a, b)
            case ops.SHR:
                return words.shr(a, b)
            case ops.SAR:
                return words.sar(a, b)
            case ops.ROR:
                return words.ror(a, b)
            case ops.MIRROR:
                return words.mirror(a)
            case ops.STEP:
                return words.stepped(a, b)
            case ops.GF_MUL:
                return words.on_data(a, b, lambda: _lifted(gf_product(self, a, b)))
        return self._arithmetic(op, a, b)

    def _arithmetic(self, op: int, a: Word, b: Word) -> AnyWord:
        words = self._words
        if max(a + b) < 2:
            return ops.evaluate(op, number_of(a), number_of(b))
        if op == ops.BELOW:
            return words.below(a, b)
        factor, other = sorted((a, b), key=max)
        if op == ops.MUL and max(factor) < 2:
            return reduce(self.add, [self.shl(other, lane) for lane, bit in enumerate(factor) if bit], 0)
        if op == ops.MUL and words.masks_in(a + b) and words.takes_opaque_words:
            return products.multiply(words, a, b)
        if words.masks_in(a + b):
            raise Undecidable(f"a share enters a {_NAMES[op]}, of which there is no exact model", "use logic instead")
        return words.and_(words.data(words.is_secret(a + b)), constant(63 if op == ops.WEIGHT else ONES))

"""Symbolic words: the algebra in which the prover runs instructions."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache, reduce
from itertools import repeat

from duomask.proof.bdd import TooLarge
from duomask.proof.space import Bit, LowLanes, Space
from duomask.proof.spelled import SpelledOut
from duomask.proof.sums import Sums

Word = tuple[Bit, ...]  # 32 lanes, lowest first


class Undecidable(Exception):
    """An operation that the prover has no exact model of, or a result with masks left in it."""

    def __init__(self, message: str, hint: str) -> None:
        super().__init__(message)
        self.hint = hint


@cache
def constant(value: int) -> Word:
    return tuple(value >> lane & 1 for lane in range(32))


@cache
def number_of(word: Word) -> int:
    return sum(bit << lane for lane, bit in enumerate(word))


class Words:
    def __init__(self, space: Space, takes_opaque_words: bool = False) -> None:
        """Only a reader that knows the words of products.py may take them. Any other would trust their bits."""
        self.space, self.takes_opaque_words = space, takes_opaque_words
        self._sums = Sums(space)
        self.meetings: list[tuple[Word, Word]] = []  # for whoever runs the instructions to check and clear
        # The XOR of an operand and its result. Their bits may not show it, if the data in one has a new name.
        self.differences: dict[tuple[Word, Word], Word] = {}

    def fresh(self) -> Word:
        return (self.space.bit(1 << self.space.mask_atom()),) * 32

    def generated(self, stream: int, delay: int) -> Word:
        """Which one, and when, does not matter to a proof."""
        return (self.space.bit(1 << self.space.hardware_atom(is_generated=True)),) * 32

    def noise(self, data: Word) -> Word | None:
        """Any function of hardware masks and lower lanes of `data`. None if that has masks, which it would hide.

        A new secret stands for it, but depends on the generator. So it comes with a mask that no proof relies on.
        """
        if self.masks_in(data):
            return None
        space = self.space
        public = space.bit(1 << space.hardware_atom(is_generated=False))
        secret = space.exact_xor(public, space.data_bit(secret=True))
        return tuple(secret if self.is_secret(data[:lane]) else public for lane in range(32))

    def data(self, secret: bool) -> Word:
        return (self.space.data_bit(secret),) * 32

    def xor(self, a: Word, b: Word) -> Word:
        low = (self._goubin(a, b) or self._goubin(b, a)) if self.space.summands else ()
        result = low + tuple(map(self.space.abstracting_xor, a[len(low) :], b[len(low) :]))
        self.differences[a, result], self.differences[b, result] = b, a
        return result

    def and_(self, a: Word, b: Word) -> Word:
        result, addends = tuple(map(self.space.and_, a, b)), self.space.addends
        if addends and a in addends and max(b) < 2:
            addends.setdefault(result, addends[a])
        return result

    def ror(self, a: Word, amount: Word) -> Word:
        by = self._amount(amount)
        return tuple(map(self.space.turn, a[by:] + a[:by], repeat(by))) if by else a

    def shl(self, a: Word, amount: Word) -> Word:
        by = self._amount(amount)

        def shift(bits: LowLanes) -> LowLanes:
            return (0,) * by + tuple(map(self.space.turn, bits, repeat(-by % 32)))

        shifted = shift(a[: 32 - by])
        self._sums.record_shift(shifted, a, shift)
        return shifted

    def shr(self, a: Word, amount: Word) -> Word:
        by = self._amount(amount)
        return tuple(map(self.space.turn, a[by:], repeat(by))) + (0,) * by

    def sar(self, a: Word, amount: Word) -> Word:
        by = self._amount(amount)
        return self.shr(a, amount)[: 32 - by] + tuple(self.space.turn(a[31], 31 - lane) for lane in range(32 - by, 32))

    def cut(self, a: Word, width: int) -> Word:
        return a[:width] + (0,) * (32 - width)

    def mirror(self, a: Word) -> Word:
        return tuple(self.space.turn(a[31 - lane], (31 - 2 * lane) % 32) for lane in range(32))

    def stepped(self, a: Word, steps: Word) -> Word:
        """As `operations.STEP`."""
        space = self.space
        lanes = deque(map(space.turn, a, range(32)), maxlen=32)
        for _ in range(number_of(steps)):
            lanes.appendleft(reduce(space.exact_xor, [lanes[tap] for tap in (31, 21, 1, 0)]))
        return tuple(space.turn(bit, -lane % 32) for lane, bit in enumerate(lanes))

    def add(self, a: Word, b: Word, carry: int = 0) -> Word:
        total = self.on_data(a, b, lambda: self._ripple(a, b, carry))
        if not self.masks_in(total):
            return total
        self._sums.record(total, a, b)
        if self.masks_in(a) and self.masks_in(b) and self.is_linear(a + b) and not carry:
            self.space.summands.update((total[:width], (a[:width], b[:width])) for width in range(2, 33))
        if not (self.is_linear(a + b) and 0 in (self.masks_in(a), self.masks_in(b))):
            total = self._simplified(total)
        self.space.addends[total] = a, b
        return total

    def subtract(self, a: Word, b: Word) -> Word:
        return self.add(a, self.xor(b, constant(0xFFFF_FFFF)), 1)

    def carries(self, generate: Word, propagate: Word) -> Word:
        space, lanes = self.space, [0]
        for g, p in zip(generate[:-1], propagate, strict=False):
            lanes.append(space.turn(space.exact_xor(g, space.and_(p, lanes[-1])), 31))
        return tuple(lanes)

    def below(self, a: Word, b: Word) -> Word:
        """1 if a < b, else 0: the borrow out of a - b."""
        space, borrow = self.space, 0
        for x, y in zip(a, b, strict=True):
            borrow = space.turn(
                space.exact_xor(space.and_(space.exact_xor(x, y) ^ 1, space.exact_xor(y, borrow)), y), 31
            )
        return (borrow,) + (0,) * 31

    def as_masked_sum(self, word: Word) -> tuple[LowLanes, LowLanes] | None:
        """Data and a linear mask whose sum is the low lanes of the word, as in an arithmetic share.

        Those lanes are the mask plus something that no mask changes, which must be their value when masks are zero.
        """
        mask = self._sums.plain_mask(word) if self.space.sums else ()
        return (tuple(map(self.space.without_masks, word[: len(mask)])), mask) if any(mask) else None

    def masked_sum(self, data: LowLanes, mask: LowLanes) -> LowLanes:
        """The inverse of `as_masked_sum`."""
        width, above = len(mask), (0,) * (32 - len(mask))
        return self.and_(self.add(data + above, mask + above), constant((1 << width) - 1))[:width]

    def _simplified(self, total: Word) -> Word:
        """Where all masks cancel but for one linear word m, the sum is d + m, and d is its value when masks are zero.

        A secret d becomes a new variable, which can only make a proof harder. So a sum of any length is small again.
        """
        mask = self._sums.plain_mask(total)
        low = total[: len(mask)]
        if self.is_linear(low):
            return total
        if self.is_secret(low):
            named = self.space.data_bit(True, lambda lane: self.space.without_masks(low[lane]))
            data = tuple([named if self.masks_in((bit,)) else bit for bit in low])
        else:
            data = tuple(map(self.space.without_masks, low))
        simple = self._ripple(data, mask, 0) + total[len(mask) :]
        self._sums.record(simple, total)
        return simple

    def _goubin(self, total: Word, rest: Word) -> LowLanes:
        """As many low lanes of total ^ rest as follow from Goubin's theorem, written as one sum.

        (x ^ r) + r is affine in r, so ((x ^ g) + g) ^ x ^ ((x ^ h) + h) = (x ^ g ^ h) + (g ^ h).
        """
        xor, summands = self.space.exact_xor, self.space.summands
        for width in reversed(range(2, 33)) if total[:2] in summands else ():
            if first := summands.get(total[:width]):
                x = tuple(map(xor, *first))
                second = summands.get(tuple(map(xor, rest, x)))
                if second and tuple(map(xor, *second)) == x:
                    a, b = (tuple(map(xor, summand, second[0])) for summand in first)
                    low = self._ripple(a, b, 0)
                    self._sums.record(low, a, b)
                    return low
        return ()

    def is_secret(self, word: Word) -> bool:
        return any(self.space.nodes[bit >> 1].secret for bit in set(word))

    def masks_in(self, word: Word) -> int:
        masks = 0
        for bit in set(word):
            masks |= self.space.nodes[bit >> 1].mask | self.space.nodes[bit >> 1].inner
        return masks

    def depends_on_masks(self, word: Word, width: int = 32) -> bool:
        """Masks that occur in a word may still cancel. True also if that cannot be decided."""
        try:
            return self._has_masks(word, width)
        except TooLarge:
            return True

    def require_no_masks(self, word: Word, what: str, hint: str) -> None:
        """Both errors speak of gadgets, since the operators of the language never leave masks to be found by a BDD."""
        try:
            if self._has_masks(word, 32):
                raise Undecidable(f"{what} depends on masks", hint)
        except TooLarge:
            hint = "the gadgets that lead here are too large to decide: split them, so that each returns a sharing"
            raise Undecidable(f"the masks in {what} could not be shown to cancel", hint) from None

    def _has_masks(self, word: Word, width: int) -> bool:
        if self._sums.cancels(word[:width]):
            return False
        if pair := self._sums.difference(word[:width]):
            word = self._ripple(pair[0], tuple(bit ^ 1 for bit in pair[1]), 1)
        bits = list(zip(word, range(width), strict=False))
        with suppress(TooLarge):  # masks that cancel for any data do so for the real data, which may be far larger
            if not SpelledOut(self.space, bits, keep_names=True).has_masks():
                return False
        return SpelledOut(self.space, bits).has_masks()

    def is_linear(self, word: Word) -> bool:
        return not any(self.space.nodes[bit >> 1].products for bit in set(word))

    def is_tangled(self, word: Word) -> bool:
        """Whether it has hardware masks, and is not linear."""
        return bool(self.masks_in(word) & self.space.hardware) and not self.is_linear(word)

    def revealed(self, word: Word) -> Word:
        """A word that may be known from now on. If masks remain in it, it is not what the source revealed."""
        self.require_no_masks(word, "a revealed word", "a gadget that leads here returns shares that do not match")
        public = self.space.data_bit(secret=False)
        return tuple(bit if bit < 2 else public for bit in word)

    def _amount(self, word: Word) -> int:
        if max(word) > 1:
            raise Undecidable("a shift amount depends on the inputs", "use loop counters and constant tables")
        return number_of(word) % 32

    def on_data(self, a: Word, b: Word, compute: Callable[[], Word]) -> Word:
        """Without masks, a result is just more data. It is spelled out only if a witness needs it."""
        if max(a + b) < 2 or self.masks_in(a + b):
            return compute()
        spelled_out = cache(compute)
        return (self.space.data_bit(self.is_secret(a + b), lambda lane: spelled_out()[lane]),) * 32

    def _ripple(self, a: Word, b: Word, carry: Bit) -> Word:
        space, lanes = self.space, []
        for pair in zip(a, b, strict=True):
            # The carry inherits the products of x, and a running total has many.
            x, y = sorted(pair, key=lambda bit: len(space.nodes[bit >> 1].products))
            lanes.append(space.exact_xor(space.exact_xor(x, y), carry))
            carry = space.turn(space.exact_xor(space.and_(space.exact_xor(x, y), space.exact_xor(x, carry)), x), 31)
        return tuple(lanes)

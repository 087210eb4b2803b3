"""Rewrites bits that the tests of `word_rule.py` leave open, until those tests pass or nothing more can be tried.

A rewrite is sound if the old bits are hidden whenever the new ones are. Each method says why that holds for it.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_

from duomask.proof.linear import Basis, ones_of
from duomask.proof.space import Bit, BitInLane, Space
from duomask.proof.word_rule import left_open, sweep

System = dict[Bit, int]  # each bit and its users: the set of original bits that it is a term of
_MAX_RESAMPLINGS = 64


def are_hidden(space: Space, placed: Iterable[BitInLane], thorough: bool = True) -> bool:
    """True is a proof that the bits, taken together, are independent of the secrets.

    Unless `thorough`, it leaves out the rewrites that cost most and succeed least.
    """
    bits = [space.turn(bit, lane) for bit, lane in left_open(space, placed)]
    if not bits:
        return True
    untrusted = space.untrusted_below(bits)
    return _Rewriter(space, untrusted, False).run(bits) or (thorough and _Rewriter(space, untrusted, True).run(bits))


class _Rewriter:
    def __init__(self, space: Space, untrusted: int, thorough: bool) -> None:
        self._space, self._nodes = space, space.nodes
        self._untrusted, self._thorough = untrusted, thorough
        self._resamplings = _MAX_RESAMPLINGS if thorough else 1  # that may yet be tried

    def run(self, bits: list[Bit]) -> bool:
        while bits:
            simpler = self._rewritten(bits)
            if simpler is None:
                return False
            bits = [bit for bit, _ in left_open(self._space, [(bit, 0) for bit in simpler])]
        return True

    def _rewritten(self, bits: list[Bit]) -> Sequence[Bit] | None:
        nested = {factor for bit in bits for factor in self._space.operands(bit) if self._has_products(factor)}
        system = dict.fromkeys(bits, 0)
        if (self._thorough or not nested) and self._drop_in_any_order(system):
            return list(system)
        if nested and self._resamplings:
            self._resamplings -= 1
            if resampled := self._resampled(bits, nested - set(self._space.factors(nested))):
                return resampled
        return self._taken_apart(bits) if self._thorough and any(map(self._has_products, bits)) else None

    def _has_products(self, bit: Bit) -> bool:
        return bool(self._nodes[bit >> 1].products)

    def _mask(self, bit: Bit) -> int:
        return self._nodes[bit >> 1].mask >> self._untrusted

    # Dropping uniform bits. Each method takes some out of the system, and returns their users.

    def _drop_last(self, system: System) -> list[int]:
        bits = list(system)
        kept, _ = sweep(self._space, [(bit, 0) for bit in bits])
        return [system.pop(bit) for bit in bits[kept:]]

    def _drop_in_any_order(self, system: System) -> list[int]:
        """A bit is uniform, given the rest, if its mask is outside the span of the other bits' and all factors' masks.

        Only if there is none are bits XORed into each other, since that obscures their structure.
        """
        inner = Basis.modulo(map(self._mask, self._space.factors(system)))
        for assumed in (None, Basis(), inner):
            if assumed is not None and not self._cancel(system, assumed):
                continue
            span = inner.copy()
            coordinates = {bit: span.express(self._mask(bit), number) for number, bit in enumerate(system)}
            dependent = reduce(or_, (c | 1 << n for n, c in enumerate(coordinates.values()) if c != 1 << n), 0)
            if uniform := [bit for number, bit in enumerate(system) if not dependent >> number & 1]:
                return [system.pop(bit) for bit in uniform]
        return []

    def _cancel(self, system: System, assumed: Basis) -> bool:
        """Where a bit's mask is a sum of earlier bits' and `assumed` masks, XOR those into it, and put it first.

        Nothing is lost: XORing them in again gives the old bit back, and the users record that.
        """
        span, bits, users = assumed.copy(), list(system), list(system.values())
        dependent, others = [], []
        for number, bit in enumerate(bits):
            coordinates = span.express(self._mask(bit), number)
            if coordinates == 1 << number:
                others.append(number)
                continue
            dependent.append(number)
            for earlier in ones_of(coordinates):
                bits[number] = self._space.exact_xor(bits[number], bits[earlier])
                users[earlier] ^= users[number]
        changed = bits != list(system)
        system.clear()
        for number in dependent + others:
            system[bits[number]] = system.get(bits[number], 0) ^ users[number]
        return changed

    # Opening products

    def _taken_apart(self, bits: list[Bit]) -> list[Bit]:
        """The factors and the linear part of each bit. The bits are a function of those, so they show no more."""
        space = self._space
        parts = ((*space.operands(bit), space.bit(*self._nodes[bit >> 1][:2])) for bit in bits)
        return list(dict.fromkeys(part for some in parts for part in some))

    def _resampled(self, bits: list[Bit], outermost: set[Bit]) -> list[Bit] | None:
        """The same distribution, with new masks for the `outermost` factors, if those are uniform.

        Each bit is split into its products of such factors, and a rest. All these parts are replaced at once by parts
        with the same joint distribution, so the bits that are put together from those have the same one too.
        """
        space, splits = self._space, []
        parts: dict[Bit, None] = {}
        seen: set[Bit] = set()

        def novelty(part: Bit) -> int:
            return len([f for f in space.operands(part) if f not in seen and self._nodes[f >> 1].mask])

        for bit in bits:
            mask, data, products, _, _ = self._nodes[bit >> 1]
            outer = sorted([(a, b) for a, b in products if a & ~1 in outermost or b & ~1 in outermost])
            rest = space.bit(mask, data, products.difference(outer))
            splits.append((rest, outer))
            # A part that brings new factors may have the others' masks in them, so it is to be dropped before them.
            for part in sorted([rest, *[factor & ~1 for pair in outer for factor in pair]], key=novelty):
                parts[part] = None
                seen.update(space.operands(part))
        new = self._linearised(list(parts))
        if 2 * sum([self._has_products(new[factor]) for factor in outermost]) >= len(outermost):
            return None  # most are not uniform
        return [
            self._joined(new[rest], [(new[a & ~1] ^ a & 1, new[b & ~1] ^ b & 1) for a, b in outer])
            for rest, outer in splits
        ]

    def _joined(self, rest: Bit, pairs: list[tuple[Bit, Bit]]) -> Bit:
        space = self._space
        if self._thorough:  # products that share a factor are multiplied out
            return reduce(space.exact_xor, [space.and_(a, b) for a, b in pairs], rest)
        mask, data, products, _, _ = self._nodes[rest >> 1]
        for a, b in pairs:
            products ^= {(a, b) if a < b else (b, a)}
        return space.bit(mask, data, products)

    def _linearised(self, bits: list[Bit]) -> dict[Bit, Bit]:
        """Bits with the same joint distribution, in which what is uniform is a mask of its own.

        A bit that can be dropped is uniform and independent of all that stays, and so is a mask that none of them has.
        """
        space, nodes = self._space, self._nodes
        system = {bit: 1 << number for number, bit in enumerate(bits) if not nodes[bit >> 1].products}
        others = {bit: 1 << number for number, bit in enumerate(bits) if nodes[bit >> 1].products}
        self._cancel(others, Basis.modulo(map(self._mask, system)))
        for bit, users in others.items():
            system[bit] = system.get(bit, 0) ^ users
        uniform = self._drop_last(system)
        while left := sum(map(self._has_products, system)):
            # The lowest lanes of a shifted word are irregular. If more than those are left, there is little hope.
            is_promising = self._thorough or 3 * left <= len(others)
            if not (is_promising and (more := self._drop_in_any_order(system))):
                break
            uniform += more + self._drop_last(system)
        unused = max(space.related_bits, *[(nodes[bit >> 1].mask | nodes[bit >> 1].inner).bit_length() for bit in bits])
        terms = [(space.bit(1 << variable), users) for variable, users in enumerate(uniform, unused)]
        new = [0] * len(bits)
        for term, users in [*terms, *system.items()]:
            for user in ones_of(users):
                new[user] = space.exact_xor(new[user], term) if new[user] else term
        return dict(zip(bits, new, strict=True))

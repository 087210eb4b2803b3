"""A sufficient test for the joint distribution of many bits, built on one rule:

a bit that is XORed with an otherwise unused uniform mask is itself uniform, and independent of all else.
"""

from collections.abc import Iterable
from functools import reduce
from operator import or_

from duomask.proof.linear import Basis, ones_of
from duomask.proof.space import SECRET, Bit, Space

System = dict[Bit, int]  # each bit, and which of the original bits it is a term of


def are_hidden(space: Space, bits: set[Bit]) -> bool:
    return _Sampler(space, bits).are_hidden(bits)


def uncovered(space: Space, bits: Iterable[tuple[Bit, int]]) -> list[tuple[Bit, int]]:
    """Of bits in their lanes, those that the rule leaves when it looks for single variables only, which is quick.

    A sum goes from its top lane down, since a mask is unused once the carries out of its lane are gone.
    Nothing is left if the rest is harmless. Related masks count only while they are all of one group.
    """
    left: dict[tuple[Bit, int], tuple[int, int]] = {}
    for bit, lane in bits:
        node = space.nodes[bit >> 1]
        if node.mask or node.inner or node.secret:
            left[bit & ~1, lane] = space.turn_mask(node.mask, lane), space.turn_mask(node.inner, lane)
    while True:
        unused, used = _census(left.values())
        if sum(1 for group in space.related if group & (unused | used)) > 1:
            unused &= -1 << space.related_bits
        elif not any(space.nodes[bit >> 1].secret for bit, _ in left):
            return []
        rest = {place: masks for place, masks in left.items() if not masks[0] & unused}
        if len(rest) == len(left):
            return list(left)
        left = rest


def _census(bits: Iterable[tuple[int, int]]) -> tuple[int, int]:
    """From each bit's linear and inner masks: those that are XORed to one bit and otherwise unused, and the others."""
    seen = used = 0
    for mask, inner in bits:
        used |= inner | mask & seen
        seen |= mask
    return seen & ~used, used


class _Sampler:
    def __init__(self, space: Space, bits: set[Bit]) -> None:
        self._space, self._nodes = space, space.nodes
        self._untrusted = 0  # the masks below this bit count as secrets
        if len(space.related) > 1:
            span = Basis()
            for bit in [*bits, *space.factors(bits)]:
                span.express(space.nodes[bit >> 1].mask)
            self._untrusted = space.related_bits * space.is_entangled(span)

    def are_hidden(self, bits: set[Bit]) -> bool:
        exposed = (1 << self._untrusted) - 1
        while any((node := self._nodes[bit >> 1]).secret or (node.mask | node.inner) & exposed for bit in bits):
            rest = dict.fromkeys(bits, 0)
            if self._peel(rest):
                bits = set(rest)
            elif any(self._nodes[bit >> 1].products for bit in bits):
                if self._have_hidden_leaves(bits):
                    return True
                bits = self._resampled(bits) or self._taken_apart(bits)
            else:
                return False
        return True

    def _have_hidden_leaves(self, bits: set[Bit]) -> bool:
        """The bits are a function of the linear parts of all that is in them. Those are hidden together unless some
        XOR of them has secrets and no mask.
        """
        nodes = [self._nodes[bit >> 1] for bit in [*bits, *self._space.factors(bits)]]
        secrets = {variable for node in nodes for variable in node.data if variable & SECRET}
        places = {variable: 1 << place for place, variable in enumerate(secrets)}
        span = Basis.modulo(node.mask << len(places) | sum(places.get(v, 0) for v in node.data) for node in nodes)
        return not span.span_below(len(places) + self._untrusted)

    def _peel(self, system: System) -> list[int]:
        """Take some uniform bits out of the system, and return their users.

        XORing one bit into another loses nothing but obscures the structure, so it is done sparingly.
        """
        nodes = {bit: self._nodes[bit >> 1] for bit in system}
        unused = _census([(node.mask, node.inner) for node in nodes.values()])[0] & -1 << self._untrusted
        if unused:
            return [system.pop(bit) for bit, node in nodes.items() if node.mask & unused]
        inner = Basis.modulo(map(self._mask, self._space.factors(system)))
        for assumed in (None, Basis(), inner):
            if assumed is not None:
                self._cancel(system, assumed)
            span = inner.copy()
            coordinates = {bit: span.express(self._mask(bit), number) for number, bit in enumerate(system)}
            entangled = reduce(or_, (c | 1 << n for n, c in enumerate(coordinates.values()) if c != 1 << n), 0)
            if uniform := [bit for number, bit in enumerate(system) if not entangled >> number & 1]:
                return [system.pop(bit) for bit in uniform]
        return []

    def _mask(self, bit: Bit) -> int:
        return self._nodes[bit >> 1].mask >> self._untrusted

    def _cancel(self, system: System, assumed: Basis) -> None:
        """Where a bit's mask is a sum of other bits' and `assumed` masks, XOR those bits into it."""
        span, bits = assumed.copy(), sorted(system)
        changed = []
        for number, bit in enumerate(bits):
            coordinates = span.express(self._mask(bit), number)
            if coordinates not in (0, 1 << number):
                users, others = system.pop(bit), [bits[other] for other in ones_of(coordinates)]
                for other in others:
                    system[other] ^= users
                changed.append((reduce(self._space.mix, others, bit), users))
        for bit, users in changed:
            system[bit] = system.get(bit, 0) ^ users

    def _taken_apart(self, bits: set[Bit]) -> set[Bit]:
        """What the bits are computed from, which can only show more."""
        nodes = [self._nodes[bit >> 1] for bit in bits]
        factors = {factor & ~1 for node in nodes for pair in node.products for factor in pair}
        return factors | {self._space.bit(node.mask, node.data) for node in nodes}

    def _resampled(self, bits: set[Bit]) -> set[Bit] | None:
        """The same distribution, with new masks for the outermost non-linear factors, if those are uniform."""
        space, nodes = self._space, self._nodes
        factors = space.factors(bits)
        outermost = {factor for factor in factors if nodes[factor >> 1].products} - set(space.factors(factors))
        if not outermost:
            return None
        outer = {
            bit: [pair for pair in nodes[bit >> 1].products if outermost & {pair[0] & ~1, pair[1] & ~1}] for bit in bits
        }
        rests = {bit: space.bit(*nodes[bit >> 1][:2], nodes[bit >> 1].products.difference(outer[bit])) for bit in bits}
        linear = self._linearised(
            {*rests.values(), *(factor & ~1 for pairs in outer.values() for pair in pairs for factor in pair)}
        )
        if any(nodes[linear[factor] >> 1].products for factor in outermost):
            return None
        return {
            reduce(
                space.mix,
                (space.and_(linear[a & ~1] ^ a & 1, linear[b & ~1] ^ b & 1) for a, b in outer[bit]),
                linear[rests[bit]],
            )
            for bit in bits
        }

    def _linearised(self, bits: set[Bit]) -> dict[Bit, Bit]:
        """Bits with the same joint distribution, in which all that is uniform is a mask of its own."""
        space, order = self._space, sorted(bits)
        system = {bit: 1 << number for number, bit in enumerate(order)}
        unused = max(
            space.related_bits, *((node.mask | node.inner).bit_length() for node in (self._nodes[b >> 1] for b in bits))
        )
        terms: list[tuple[Bit, int]] = []
        while uniform := self._peel(system):
            terms += [(space.bit(1 << unused + n), users) for n, users in enumerate(uniform, len(terms))]
        linear = dict.fromkeys(order, 0)
        for term, users in [*terms, *system.items()]:
            for user in ones_of(users):
                linear[order[user]] = space.mix(linear[order[user]], term)
        return linear

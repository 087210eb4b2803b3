"""Builds symbolic bits, each form once, so that bits are compared and remembered as ints.

A bit without masks may be *named*: replaced by one new data variable, which is secret if the bit is. That is sound
because a proof holds for every value of the new variable, and so for the one that it really has.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, reduce
from operator import or_, xor
from typing import Any, NamedTuple

from duomask.proof import cone
from duomask.proof.effort import spend
from duomask.proof.forms import SECRET, Bit, BitForm, BitInLane, turn_mask, turned
from duomask.proof.linear import Basis, ones_of

__all__ = ["Bit", "BitForm", "BitInLane", "LowLanes", "Opaque", "Space"]

LowLanes = tuple[Bit, ...]  # the lowest lanes of a word: a number modulo 2 ** len
_NOTHING: frozenset[int] = frozenset()
_MAX_DATA_TERMS = 12
_STEPS_FOR_A_NODE = 50  # to make or visit one takes so much longer than in a BDD


class Opaque(NamedTuple):
    """What is known of a word that has no exact bits: see products.py. It may be neither of these."""

    factors: tuple[LowLanes, ...] = ()  # of a product
    terms: dict[LowLanes, int] | None = None  # of a sum, each with its factor


class Space:
    """The bits of one proof. `related` masks come first: each group is uniform, but groups may depend on each other."""

    def __init__(self, data_pairs: int = 0) -> None:
        self.nodes = [BitForm(0, _NOTHING, frozenset(), 0, False)]
        self.related: list[int] = []  # the masks of each group
        self.related_bits = 0
        self.given = 0  # masks that came with the inputs, or may be related to the caller's
        self.hardware = 0  # masks that are not to be trusted as others are: see hardware.py
        self.generated = 0  # those of them that are whole words of the generator, and so uniform
        self.definitions: dict[int, Callable[[int], Bit]] = {}  # data atom -> lane -> what it stands for
        self.addends: dict[LowLanes, tuple[LowLanes, ...]] = {}  # a masked sum is a function of these words
        self.summands: dict[LowLanes, tuple[LowLanes, LowLanes]] = {}  # it is exactly the sum of these linear words
        self.sums: dict[LowLanes, dict[LowLanes, int]] = {}  # for sums.py
        # For products.py
        self.opaque: dict[LowLanes, Opaque] = {}
        self.finished: dict[LowLanes, dict[LowLanes, int]] = {}  # the terms of each sum whose products have cancelled
        self.polynomials: dict[LowLanes, dict[Any, int]] = {}
        self._sum_terms: dict[int, int] = {}  # of each data atom that names a sum of data
        self._mask_atoms = 0
        self._data_pairs = data_pairs  # of atoms: a public one, then a secret one
        self._index: dict[tuple[int, frozenset[int], frozenset[tuple[Bit, Bit]]], Bit] = {self.nodes[0][:3]: 0}
        self._parts: dict[Any, Any] = {}
        self.abstracting_xor = cache(self._abstracting_xor)
        self.exact_xor = cache(self._exact_xor)
        self.and_ = cache(self._and)
        self.turn = cache(self._turn)
        self.operands = cache(self._operands)
        self.without_masks = cache(self._without_masks)
        self.without_named_sums = cache(self._without_named_sums)
        self._named = cache(self._name)

    # Variables

    def mask_atom(self) -> int:
        """The first variable of a new atom."""
        self._mask_atoms += 1
        return 32 * (self._mask_atoms - 1)

    def hardware_atom(self, is_generated: bool) -> int:
        first = self.mask_atom()
        self.hardware |= (atom := 0xFFFF_FFFF << first)
        self.generated |= atom * is_generated
        self.given |= atom
        return first

    def atom_like(self, other: "Space", variable: int) -> int:
        """For a mask that has been drawn in another space."""
        if other.hardware >> variable & 1:
            return self.hardware_atom(bool(other.generated >> variable & 1))
        return self.mask_atom()

    def related_atoms(self, count: int) -> list[int]:
        assert self.related_bits == 32 * self._mask_atoms
        self.related.append((1 << 32 * count) - 1 << self.related_bits)
        self.related_bits += 32 * count
        return [self.mask_atom() for _ in range(count)]

    def data_atom(self, secret: bool, definition: Callable[[int], Bit] | None = None) -> int:
        variable = 64 * self._data_pairs + SECRET * secret
        self._data_pairs += 1
        if definition:
            self.definitions[variable >> 5] = definition
        return variable

    def data_bit(self, secret: bool, definition: Callable[[int], Bit] | None = None) -> Bit:
        return self.bit(0, frozenset([self.data_atom(secret, definition)]))

    def untrusted_below(self, bits: Sequence[Bit]) -> int:
        """The masks below this number must count as secrets, in a proof about these bits.

        Related masks must if they are *entangled*: those of two groups can be told from the fresh ones that cover them.
        """
        if len(self.related) < 2:
            return 0
        span = Basis.modulo(self.nodes[bit >> 1].mask for bit in [*bits, *self.factors(bits)])
        return self.related_bits if self.groups_in(span.span_below(self.related_bits)).bit_count() > 1 else 0

    def groups_in(self, masks: int) -> int:
        """A bit for each related group that has some of these masks."""
        return sum([1 << number for number, group in enumerate(self.related) if group & masks])

    # Construction

    def bit(
        self, mask: int, data: frozenset[int] = _NOTHING, products: frozenset[tuple[Bit, Bit]] = frozenset()
    ) -> Bit:
        key = (mask, data, products)
        bit = self._index.get(key)
        if bit is None:
            spend(_STEPS_FOR_A_NODE * (1 + len(products)))
            inner, secret = 0, bool(data) and bool(reduce(or_, data) & SECRET)
            for factors in products:
                for factor in factors:
                    node = self.nodes[factor >> 1]
                    inner |= node.mask | node.inner
                    secret |= node.secret
            # Many nodes have the same masks and sets, which are most of their size.
            once = self._parts.setdefault
            mask, inner = once(mask, mask), once(inner, inner)
            data, products = once(data, data), once(products, products)
            bit = self._index[mask, data, products] = 2 * len(self.nodes)
            self.nodes.append(BitForm(mask, data, products, inner, secret))
        return bit

    def _name(self, bit: Bit, secret: bool) -> frozenset[int]:
        return frozenset([self.data_atom(secret, lambda lane: bit)])

    def public(self, bit: Bit) -> Bit:
        """A public variable in its place, for a bit that no secret and no software mask affects."""
        return self.bit(0, self._named(bit, False))

    def as_one_variable(self, data: frozenset[int]) -> frozenset[int]:
        """Names a sum of data variables, and remembers its terms, so that they can still be seen to cancel."""
        if len(data) < 2:
            return data
        whole = self.bit(0, data)
        named = self._named(whole, self.nodes[whole >> 1].secret)
        if (atom := min(named) >> 5) not in self._sum_terms:
            self._sum_terms[atom] = self._terms(data)
        return named

    def _terms(self, data: frozenset[int]) -> int:
        """The variables of a sum as a vector, with named sums spelled out."""
        terms = 0
        for variable in data:
            whole = self._sum_terms.get(variable >> 5)
            terms ^= 1 << variable if whole is None else turn_mask(whole, variable)
        return terms

    def has_secret_terms(self, data: frozenset[int]) -> bool:
        """Whether a secret is left in a sum of data variables, once named sums are spelled out."""
        return any(variable & SECRET for variable in ones_of(self._terms(data)))

    def _cancelled(self, bit: Bit) -> Bit:
        """A constant, if the bit is a named sum and its own terms."""
        mask, data, products, _, _ = self.nodes[bit >> 1]
        return bit if mask or products or self._terms(data) else bit & 1

    def _exact_xor(self, a: Bit, b: Bit) -> Bit:
        """a ^ b with every term kept, but products that share a factor merged: fx ^ fy = f(x ^ y)."""
        left, right = self.nodes[a >> 1], self.nodes[b >> 1]
        products, merged = left.products or right.products, []
        if left.products and right.products:
            products = left.products ^ right.products
            owners = {factor >> 1: pair for pair in sorted(left.products - right.products) for factor in pair}
            for second in sorted(right.products - left.products):
                for g, y in (second, second[::-1]):
                    if (first := owners.get(g >> 1)) and first in products and second in products:
                        products -= {first, second}
                        f, x = first if first[0] >> 1 == g >> 1 else first[::-1]
                        rest = self._cancelled(self.abstracting_xor(x, y))
                        # If one has f and the other ~f, a term is left over: fx ^ ~fy = f(x ^ y) ^ y.
                        merged += [self.and_(min(f, g), rest), 0 if f == g else x if f & 1 else y]
        bit = self.bit(left.mask ^ right.mask, left.data ^ right.data, products) | (a ^ b) & 1
        return reduce(self.exact_xor, merged, bit) if merged else bit

    def _abstracting_xor(self, a: Bit, b: Bit) -> Bit:
        """a ^ b, kept small: if its masks turn out to be linear, the rest is named, and so is a long sum of data.

        That cuts a proof at the edges of gadgets, without being told where those are.
        """
        bit = self.exact_xor(a, b)
        mask, data, products, _, _ = self.nodes[bit >> 1]
        if len(products) > 1 and self.nodes[a >> 1].products and self.nodes[b >> 1].products:
            # Masks may cancel only because the factors are linearly related, which a named sum would hide.
            forms = self._forms(self.bit(0, _NOTHING, products))
            gates, masks = cone.extract({part: self._with_terms(form) for part, form in forms.items()}, 0)
            if parts := cone.separate(gates):
                linear = reduce(xor, [masks[index] for index in ones_of(parts.masks)], 0)
                if parts.constant is None:
                    data ^= self._named(self.bit(linear, _NOTHING, products), parts.secret)
                else:
                    bit ^= parts.constant
                mask, products = mask ^ linear, frozenset()
        if len(data) > _MAX_DATA_TERMS and not products:  # products may still have to cancel against it
            data = self.as_one_variable(data)
        return self.bit(mask, data, products) | bit & 1

    def _and(self, a: Bit, b: Bit) -> Bit:
        a, b = sorted((a, b))
        if a < 2:  # a constant
            return a and b
        if a >> 1 == b >> 1:
            return a if a == b else 0
        product = self.bit(0, _NOTHING, frozenset([(a, b)]))
        node = self.nodes[product >> 1]
        if node.inner:  # only a product without masks can be named
            return product
        if (a | b) & 1:  # one name for the product of two data, however they are inverted
            return self.exact_xor(self.and_(a ^ 1, b), b) if a & 1 else self.exact_xor(self.and_(a, b ^ 1), a)
        return self.bit(0, self._named(product, node.secret))

    def _turn(self, bit: Bit, by: int) -> Bit:
        """The same bit, as seen from `by` lanes further down."""
        mask, data, products, _, _ = self.nodes[bit >> 1]
        if products:
            pairs = [(self.turn(a, by), self.turn(b, by)) for a, b in products]
            products = frozenset([(a, b) if a < b else (b, a) for a, b in pairs])
        if data:
            data = frozenset([turned(variable, by) for variable in data])
        return self.bit(turn_mask(mask, by), data, products) | bit & 1

    def _without_masks(self, bit: Bit) -> Bit:
        """The bit when all masks are zero."""
        _, data, products, _, _ = self.nodes[bit >> 1]
        return self.rebuilt(0, data, products, self.without_masks) ^ bit & 1

    def _without_named_sums(self, bit: Bit) -> Bit:
        """The same bit with its sums of data spelled out, so that two names for one sum are seen to be equal."""
        mask, data, products, _, _ = self.nodes[bit >> 1]
        return self.rebuilt(mask, frozenset(ones_of(self._terms(data))), products, self.without_named_sums) ^ bit & 1

    def rebuilt(
        self, mask: int, data: frozenset[int], products: Iterable[tuple[Bit, Bit]], change: Callable[[Bit], Bit]
    ) -> Bit:
        """The bit of these parts, with each factor changed."""
        terms = [self.and_(change(a), change(b)) for a, b in sorted(products)]
        return reduce(self.exact_xor, terms, self.bit(mask, data))

    # Inspection

    def factors(self, bits: Iterable[Bit]) -> list[Bit]:
        """Everything inside the products of `bits`, not inverted, each after what it contains."""
        found = self.factors_from([factor for bit in bits for factor in self.operands(bit)], set())
        spend(_STEPS_FOR_A_NODE * len(found))
        return found

    def factors_from(self, factors: Iterable[Bit], seen: set[Bit]) -> list[Bit]:
        """The same for `factors` themselves, less those already `seen`, which it adds to."""
        found = []
        for factor in factors:
            if factor not in seen:
                seen.add(factor)
                if inside := self.operands(factor):
                    found += self.factors_from(inside, seen)
                found.append(factor)
        return found

    def _operands(self, bit: Bit) -> tuple[Bit, ...]:
        """The factors of its own products, not inverted."""
        return tuple(dict.fromkeys([factor & ~1 for pair in sorted(self.nodes[bit >> 1].products) for factor in pair]))

    def cone(self, bit: Bit, plain: bool = False) -> tuple[cone.Cone, list[int]]:
        """As `cone.extract`, for `bit` without its inversion. Unless `plain`, entangled masks count as secrets."""
        return cone.extract(self._forms(bit), 0 if plain else self.untrusted_below([bit]))

    def _forms(self, bit: Bit) -> dict[Bit, BitForm]:
        return {part: self.nodes[part >> 1] for part in [*self.factors([bit]), bit & ~1]}

    def _with_terms(self, form: BitForm) -> BitForm:
        if any(variable >> 5 in self._sum_terms for variable in form.data):
            return form._replace(data=frozenset(ones_of(self._terms(form.data))))
        return form

"""Symbolic bits.

A bit is the XOR of masks, of data (secret or public), and of products of other bits. Whenever the masks in a bit turn
out to be linear, the rest becomes one new data variable. That is how proofs are cut at the edges of gadgets without
being told where those are: the new variable may take any value, which can only make a proof harder.

Variables come in atoms of 32, and are named relative to the lane that holds the bit: in lane i, variable 32a + d is bit
(i + d) % 32 of atom a. Lanes that do the same thing therefore hold the same bit, and it is decided once.
"""

from collections.abc import Callable, Iterable
from functools import cache, reduce
from operator import or_
from typing import Any, NamedTuple

from duomask.proof import cone
from duomask.proof.linear import Basis, ones_of

Bit = int  # twice the index of a node, plus 1 if inverted
BitInLane = tuple[Bit, int]
SECRET = 32  # set in the data variables that are secret: odd atoms
_NOTHING: frozenset[int] = frozenset()
_MAX_DATA_TERMS = 12
_SMALL_CONE = 32  # gates; the order of the variables hardly matters below this


class BitForm(NamedTuple):
    mask: int
    data: frozenset[int]
    products: frozenset[tuple[Bit, Bit]]
    inner: int  # the masks that occur inside the products
    secret: bool  # a secret occurs anywhere


class Space:
    """The bits of one proof.

    `related` masks come first: each group is uniform, but the groups may depend on each other.
    """

    def __init__(self, mask_atoms: int = 0, data_pairs: int = 0) -> None:
        self.nodes = [BitForm(0, _NOTHING, frozenset(), 0, False)]
        self.related: list[int] = []
        self.related_bits = 0
        self.given = 0  # masks that came with the inputs
        self.definitions: dict[int, Callable[[int], Bit]] = {}  # data atom -> lane -> what it stands for
        self.addends: dict[tuple[Bit, ...], tuple[tuple[Bit, ...], ...]] = {}  # of a masked sum, or some of its lanes
        self.sums: dict[tuple[Bit, ...], dict[tuple[Bit, ...], int]] = {}  # for sums.py
        self.summands: dict[
            tuple[Bit, ...], tuple[tuple[Bit, ...], ...]
        ] = {}  # of sums of two linear words, by low lanes
        self._sum_terms: dict[int, int] = {}  # of each data atom that names a sum of data
        self._mask_atoms = mask_atoms
        self._data_pairs = data_pairs
        self._index: dict[tuple[int, frozenset[int], frozenset[tuple[Bit, Bit]]], Bit] = {self.nodes[0][:3]: 0}
        self._parts: dict[Any, Any] = {}
        self.abstracting_xor = cache(self._abstracting_xor)
        self.exact_xor = cache(self._exact_xor)
        self.and_ = cache(self._and)
        self.turn = cache(self._turn)
        self.operands = cache(self._operands)
        self.without_masks = cache(self._without_masks)
        self._named = cache(self._name)

    # Variables

    def mask_atom(self) -> int:
        """The first variable of a new atom."""
        self._mask_atoms += 1
        return 32 * (self._mask_atoms - 1)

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

    def is_entangled(self, span: Basis) -> bool:
        """Whether masks of two related groups can be told from the fresh ones that cover them."""
        return len(self.related) > 1 and self.groups_in(span.span_below(self.related_bits)).bit_count() > 1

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

    def single(self, data: frozenset[int]) -> frozenset[int]:
        """A sum of data variables as one."""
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
            terms ^= 1 << variable if whole is None else self.turn_mask(whole, variable)
        return terms

    def has_secret_terms(self, data: frozenset[int]) -> bool:
        """Whether a secret is left in a sum of data variables, once named sums are spelled out."""
        return any(variable & SECRET for variable in ones_of(self._terms(data)))

    def _cancelled(self, bit: Bit) -> Bit:
        """A constant, if the bit is a named sum and its own terms."""
        mask, data, products, _, _ = self.nodes[bit >> 1]
        return bit if mask or products or self._terms(data) else bit & 1

    def _exact_xor(self, a: Bit, b: Bit) -> Bit:
        """a ^ b, with products that share a factor multiplied out: fx ^ fy = f(x ^ y)."""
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
                        merged += [self.and_(min(f, g), rest), 0 if f == g else x if f & 1 else y]
        bit = self.bit(left.mask ^ right.mask, left.data ^ right.data, products) | (a ^ b) & 1
        return reduce(self.exact_xor, merged, bit) if merged else bit

    def _abstracting_xor(self, a: Bit, b: Bit) -> Bit:
        bit = self.exact_xor(a, b)
        mask, data, products, _, _ = self.nodes[bit >> 1]
        if len(products) > 1 and self.nodes[a >> 1].products and self.nodes[b >> 1].products:
            gates, masks = self.cone(self.bit(0, _NOTHING, products), plain=True)
            if parts := cone.separate(gates):
                linear = 0
                for index in ones_of(parts.masks):
                    linear ^= masks[index]
                if parts.constant is None:
                    data ^= self._named(self.bit(linear, _NOTHING, products), parts.secret)
                else:
                    bit ^= parts.constant
                mask, products = mask ^ linear, frozenset()
        if len(data) > _MAX_DATA_TERMS and not products:  # products may still have to cancel against it
            data = self.single(data)
        return self.bit(mask, data, products) | bit & 1

    def _and(self, a: Bit, b: Bit) -> Bit:
        a, b = sorted((a, b))
        if a < 2:
            return a and b
        if a >> 1 == b >> 1:
            return a if a == b else 0
        product = self.bit(0, _NOTHING, frozenset([(a, b)]))
        node = self.nodes[product >> 1]
        if node.inner:
            return product
        if (a | b) & 1:  # one name for the product of two data, however they are inverted
            return self.exact_xor(self.and_(a ^ 1, b), b) if a & 1 else self.exact_xor(self.and_(a, b ^ 1), a)
        return self.bit(0, self._named(product, node.secret))

    @staticmethod
    def turn_mask(mask: int, by: int) -> int:
        by %= 32
        if not (by and mask):
            return mask
        staying = mask & _low_lanes(mask.bit_length().bit_length())[32 - by]
        return staying << by | (mask ^ staying) >> 32 - by

    def _turn(self, bit: Bit, by: int) -> Bit:
        """The same bit, as seen from `by` lanes further down."""
        mask, data, products, _, _ = self.nodes[bit >> 1]
        if products:
            turned = [(self.turn(a, by), self.turn(b, by)) for a, b in products]
            products = frozenset([(a, b) if a < b else (b, a) for a, b in turned])
        if data:
            data = frozenset([variable & ~31 | variable + by & 31 for variable in data])
        return self.bit(self.turn_mask(mask, by), data, products) | bit & 1

    def _without_masks(self, bit: Bit) -> Bit:
        """The bit when all masks are zero."""
        _, data, products, _, _ = self.nodes[bit >> 1]
        terms = [self.and_(self.without_masks(a), self.without_masks(b)) for a, b in sorted(products)]
        return reduce(self.exact_xor, terms, self.bit(0, data) | bit & 1)

    # Inspection

    def factors(self, bits: Iterable[Bit]) -> list[Bit]:
        """Everything inside the products of `bits`, not inverted, each after what it contains."""
        return self.factors_from([factor for bit in bits for factor in self.operands(bit)], set())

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
        """`bit`, but for its inversion, over a basis of what occurs in it; and that basis for the masks.

        Unless `plain`, entangled masks count as secrets.
        """
        order = {factor: 2 * index for index, factor in enumerate([*self.factors([bit]), bit & ~1])}
        nodes = [self.nodes[factor >> 1] for factor in order]
        masks, secrets, publics = Basis(), Basis(), Basis()
        coordinates = [masks.express(node.mask) for node in nodes]
        demoted = 0
        if not plain and self.is_entangled(masks):
            demoted, masks = self.related_bits, Basis()
            coordinates = [masks.express(node.mask >> demoted) for node in nodes]
        places: dict[int, int] = {}
        gates = []
        for node, mask in zip(nodes, coordinates, strict=True):
            secret, public = node.mask & (1 << demoted) - 1, 0
            for variable in node.data:
                place = 1 << places.setdefault(variable, demoted + len(places))
                if variable & SECRET:
                    secret |= place
                else:
                    public |= place
            products = tuple([(order[a & ~1] | a & 1, order[b & ~1] | b & 1) for a, b in sorted(node.products)])
            gates.append(cone.ConeGate(mask, secrets.express(secret), publics.express(public), products))
        if len(gates) > _SMALL_CONE:
            variables, offsets = [*range(demoted), *map(_as_data, places)], _alignment(nodes)
            members = [[member.bit_length() - 1 for member in masks.members]]
            members[0] = [variable + demoted for variable in members[0]]
            members += [
                [variables[member.bit_length() - 1] for member in basis.members] for basis in (secrets, publics)
            ]
            lanes = [[(v + offsets.get(v >> 5, 0)) % 32 for v in some] for some in members]
            gates[-1] = gates[-1]._replace(order=_by_lane(lanes))
        return tuple(gates), masks.members


@cache
def _low_lanes(size: int) -> list[int]:
    """For each count, that many lanes of every atom, in vectors of 2 ** size bits."""
    lowest = ((1 << max(32, 1 << size)) - 1) // 0xFFFF_FFFF
    return [(lowest << count) - lowest for count in range(32)]


def count_atoms(masks: int) -> int:
    """How many have a variable among `masks`."""
    for distance in (16, 8, 4, 2, 1):
        masks |= masks >> distance
    return (masks & _low_lanes(masks.bit_length().bit_length())[1]).bit_count()


def _as_data(variable: int) -> int:
    """A number for a data variable that no mask has, in the same lane."""
    return variable % 32 - 32 * (1 + variable // 32)


def _alignment(nodes: list[BitForm]) -> dict[int, int]:
    """How far to turn each atom, so that variables which are XORed together share a lane, as in ror(x, 8) + y."""
    groups = []
    for node in nodes:
        group, mask = list(map(_as_data, sorted(node.data))), node.mask
        while mask:
            group.append(mask.bit_length() - 1)
            mask &= (1 << (group[-1] & ~31)) - 1
        groups.append(group)
    offsets: dict[int, int] = {}
    for group in sorted(filter(None, groups), key=len, reverse=True):
        lane = next((v + offsets[v >> 5] for v in group if v >> 5 in offsets), group[-1])
        for variable in group:
            offsets.setdefault(variable >> 5, lane - variable)
    # With more atoms than lanes, most of them name carries, which belong to the lanes that they are in.
    return offsets if len(offsets) <= 32 else {}


def _by_lane(lanes: list[list[int]]) -> tuple[tuple[int, int], ...]:
    """Carries only travel up, so a BDD stays small if the variables of each lane are together.

    Lanes are relative and wrap around, so the order starts after the widest gap.
    """
    used = sorted({lane for some in lanes for lane in some}) or [0]
    top = max(zip(used, [*used[1:], used[0] + 32], strict=True), key=lambda gap: gap[1] - gap[0])[0]
    ranked = [((top - lane) % 32, kind, index) for kind, some in enumerate(lanes) for index, lane in enumerate(some)]
    return tuple([(kind, index) for _, kind, index in sorted(ranked)])

"""Two rules that show a set of bits to be hidden: independent of the secrets, all together.

*Dropping.* A bit that is XORed with a mask that occurs nowhere else is uniform whatever the other bits are, so the set
is hidden if it is without that bit. Carries only travel up, so a sum can be dropped lane by lane from the top.

*Rank.* Bits are a function of the linear parts of all that is in them. Those parts are hidden, and so are the bits,
unless some XOR of them has secrets and no mask: any other XOR is uniform or public, and XORs fix a distribution.

Each test here goes through the lanes once, from the lowest up. What they leave open goes to `rewrites.py`.
"""

from collections.abc import Iterable
from functools import lru_cache, reduce
from itertools import accumulate, compress
from operator import and_, eq, ne, or_, xor
from typing import NamedTuple

from duomask.proof.forms import SECRET, count_atoms, turn_mask, turned
from duomask.proof.linear import ones_of
from duomask.proof.space import Bit, BitInLane, Space
from duomask.proof.words import Word, constant


class _Footprint(NamedTuple):
    """The masks of a word, each named by its own lane."""

    linear: tuple[int, ...]  # by lane
    inner: tuple[int, ...]  # by lane: those inside the products of this lane and all below it
    masked_lanes: int
    secret_lanes: int
    used: int  # all its masks
    has_own_masks: bool  # each lane has one that occurs nowhere else in it or below it
    groups: int  # of related masks, a bit for each that occurs


@lru_cache(maxsize=2048)  # a scheduler asks about few words at a time, and a footprint may take 50 KB
def _footprint(space: Space, word: Word) -> _Footprint:
    nodes = [space.nodes[bit >> 1] for bit in word]
    linear = tuple(map(turn_mask, [node.mask for node in nodes], range(32)))
    inner = tuple(accumulate(map(turn_mask, [node.inner for node in nodes], range(32)), or_))
    used = list(accumulate(linear, or_, initial=0))
    return _Footprint(
        linear,
        inner,
        sum([1 << lane for lane, node in enumerate(nodes) if node.mask or node.inner]),
        sum([1 << lane for lane, node in enumerate(nodes) if node.secret]),
        used[-1] | inner[-1],
        all(map(ne, linear, map(and_, linear, map(or_, used, inner)))),
        space.groups_in(used[-1] | inner[-1]) if space.related else 0,
    )


def lanes_are_apart(space: Space, *words: Word) -> bool:
    """Whether all lanes do the same with masks of their own, as in bitsliced code.

    For any data such lanes are independent, so they are hidden together if one of them is hidden.
    """
    masks = 0
    for word in words:
        if word[0] != word[-1] or word.count(word[0]) < 32:
            return False
        masks |= space.nodes[word[0] >> 1].mask | space.nodes[word[0] >> 1].inner
    return len(space.related) < 2 and masks.bit_count() == count_atoms(masks)


def has_own_masks(space: Space, word: Word) -> bool:
    """Then it is uniform for any data: each lane has a mask that occurs nowhere else in it or below it."""
    return _footprint(space, word).has_own_masks


def lanes_share_no_mask(space: Space, *words: Word) -> bool:
    used = 0
    for lane, bits in enumerate(zip(*words, strict=True)):
        own = turn_mask(reduce(or_, [space.nodes[bit >> 1].mask | space.nodes[bit >> 1].inner for bit in bits]), lane)
        if own & used:
            return False
        used |= own
    return space.groups_in(used).bit_count() < 2


def share_no_mask(space: Space, first: Word, second: Word) -> bool:
    """For any data such words are independent, so they are hidden together if each is."""
    a, b = _footprint(space, first), _footprint(space, second)
    return not a.used & b.used and not (a.groups and b.groups and (a.groups | b.groups).bit_count() > 1)


def xor_is_covered(space: Space, first: Word, second: Word) -> bool:
    """Whether every secret lane of `first ^ second` can be dropped. Quick: it never builds that word."""
    if lanes_are_apart(space, first, second):
        x, y = space.nodes[first[0] >> 1], space.nodes[second[0] >> 1]
        return not (x.secret or y.secret) or bool((x.mask ^ y.mask) & ~(x.inner | y.inner))
    a, b = _footprint(space, first), _footprint(space, second)
    if (a.groups | b.groups).bit_count() > 1:  # the masks of two related groups may be equal
        return False
    secret_lanes = a.secret_lanes | b.secret_lanes
    if not secret_lanes:
        return True
    if any(x.has_own_masks and not x.used & y.used for x, y in ((a, b), (b, a))):
        return True
    # From the lowest secret lane up, each lane that is not public needs a mask that is not used inside it or below it.
    masks = list(map(xor, a.linear, b.linear))
    used = map(or_, accumulate(masks, or_, initial=0), map(or_, a.inner, b.inner))
    are_all_reused = map(eq, masks, map(and_, masks, used))
    lowest_secret = secret_lanes & -secret_lanes
    lanes = (secret_lanes | a.masked_lanes | b.masked_lanes) & -lowest_secret
    return not any(compress(are_all_reused, constant(lanes)))


def left_open(space: Space, bits: Iterable[BitInLane]) -> list[BitInLane]:
    """The bits that remain once the last ones are dropped, or none if their rank shows those to be hidden."""
    nodes = space.nodes
    private = [(bit & ~1, lane) for bit, lane in bits if (node := nodes[bit >> 1]).secret or node.mask or node.inner]
    private.sort(key=lambda placed: bool(nodes[placed[0] >> 1].mask))  # those without a mask will have to stay
    kept, are_hidden = sweep(space, private)
    return [] if are_hidden else private[:kept]


def sweep(space: Space, bits: Iterable[BitInLane]) -> tuple[int, bool]:
    """How many bits remain once the last ones are dropped, and whether their rank shows those to be hidden.

    Here "nowhere else" means outside the span of all earlier masks: in another basis, that is a variable of its own.
    """
    span, seen = _Span(space), set[Bit]()
    kept, are_hidden = 0, True
    for count, (bit, lane) in enumerate(bits, 1):
        if operands := space.operands(bit):
            for factor in space.factors_from([space.turn(f, lane) for f in operands] if lane else operands, seen):
                span.add(factor, 0)
        if not span.add(bit, lane):
            kept, are_hidden = count, not span.exposes_secrets
    return kept, are_hidden


class _Span:
    """Linear parts of bits, reduced by their masks."""

    def __init__(self, space: Space) -> None:
        self.exposes_secrets = False
        self._space = space
        self._rows: dict[int, tuple[int, int]] = {}  # by leading mask: the masks, and the secrets that they hide
        self._secrets: dict[int, int] = {}  # a place for each variable, to keep those vectors short
        self._groups = 0

    def add(self, bit: Bit, lane: int) -> bool:
        """True if its mask is new, and cannot depend on the earlier ones."""
        space, rows, places = self._space, self._rows, self._secrets
        node = space.nodes[bit >> 1]
        mask, secrets = turn_mask(node.mask, lane) if lane else node.mask, 0
        for variable in () if self.exposes_secrets else node.data:
            if variable & SECRET:
                secrets ^= 1 << places.setdefault(turned(variable, lane), len(places))
        while mask:
            row = rows.get(length := mask.bit_length())
            if row is None:
                rows[length] = mask, secrets
                if length > space.related_bits:
                    return True
                # Related masks are as good as fresh ones while all that can be seen of them is of one group.
                self._groups |= space.groups_in(mask)
                self.exposes_secrets |= self._groups.bit_count() > 1
                return self._groups.bit_count() == 1
            mask ^= row[0]
            secrets ^= row[1]
        if secrets and not self.exposes_secrets:  # named sums may yet cancel, as in a linear map that is not one to one
            variables = list(places)
            self.exposes_secrets = space.has_secret_terms(frozenset([variables[place] for place in ones_of(secrets)]))
        return False

"""The form in which words travel between the pieces of a proof: in each lane, linear masks and one code for the data.

A code is the constant 0 or 1, or a data variable that may be inverted. Only the functions of this module look inside.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from operator import xor
from typing import NamedTuple

from duomask.proof.forms import SECRET, turn_mask, turned
from duomask.proof.masks import Masks
from duomask.proof.space import Bit, Space
from duomask.proof.words import Word, Words

LaneCode = int  # variable v is 2 + 2v, and 3 + 2v when inverted
CONSTANTS = frozenset([0, 1])


def encode(variable: int, inverted: int = 0) -> LaneCode:
    return 2 + 2 * variable + inverted


def variable_of(code: LaneCode) -> int:
    """The code must not be constant."""
    return code - 2 >> 1


@lru_cache(1 << 12)
def inversions_of(codes: tuple[LaneCode, ...]) -> tuple[int, ...]:
    """1 in each lane that is inverted, or is the constant 1."""
    return tuple([code & 1 for code in codes])


def invert(codes: Sequence[LaneCode], inversions: Sequence[int]) -> tuple[LaneCode, ...]:
    return tuple(map(xor, codes, inversions) if 1 in inversions else codes)


def is_secret(code: LaneCode) -> bool:
    return code > 1 and bool(variable_of(code) & SECRET)


@lru_cache(1 << 10)
def codes_of_atom(first: int) -> tuple[LaneCode, ...]:
    return tuple(range(encode(first), encode(first + 32), 2))


class Flat(NamedTuple):
    """A word whose masks are linear, with its variables named by their own lanes."""

    masks: Masks
    data: tuple[LaneCode, ...]
    added: int = 0  # in this many low lanes the masks are added to the data, as in an arithmetic share, and not XORed

    @property
    def is_secret(self) -> bool:
        return any(map(is_secret, self.data))


@dataclass(frozen=True)
class Quadratic:
    """Flat but for products of masks, as in a table of steady ones."""

    parts: tuple[Flat, ...]  # what is linear, and then two factors for each product


Travelling = Flat | Quadratic | Word  # the simplest that it can be


class Parts(NamedTuple):
    words: list[Flat]  # what is linear in each word, and then two factors for each product
    products: tuple[int, ...]  # the word that each is added to


def parts_of(words: Sequence[Travelling]) -> Parts | None:
    """None if a word has none."""
    linear, factors, products = [], list[Flat](), list[int]()
    for number, word in enumerate(words):
        if isinstance(word, Flat):
            linear.append(word)
        elif isinstance(word, Quadratic):
            linear.append(word.parts[0])
            factors += word.parts[1:]
            products += [number] * (len(word.parts) // 2)
        else:
            return None
    return Parts(linear + factors, tuple(products))


def joined(space: Space, parts: Parts) -> list[Word]:
    """The words that have these parts."""
    words = [unflatten(space, word) for word in parts.words]
    count = len(words) - 2 * len(parts.products)
    for number, a, b in zip(parts.products, words[count::2], words[count + 1 :: 2], strict=True):
        words[number] = tuple(map(space.exact_xor, words[number], map(space.and_, a, b)))
    return words[:count]


def quadratic_parts(space: Space, word: Word) -> list[Word]:
    """As in `Quadratic`. Empty unless all lanes do the same, to linear masks alone."""
    mask, data, products, _, _ = space.nodes[word[0] >> 1]
    factors = list(chain.from_iterable(sorted(products)))
    if data or len(set(word)) > 1 or any(node.data or node.products for node in (space.nodes[x >> 1] for x in factors)):
        return []
    return [(bit,) * 32 for bit in (space.bit(mask) | word[0] & 1, *factors)]


def same_masks(a: Travelling, b: Travelling, width: int) -> bool:
    """Whether two masks are known to be equal in their low lanes."""
    if not (isinstance(a, Flat) and isinstance(b, Flat)):
        return False
    return len({(word.masks.vectors()[:width], word.data[:width], word.added) for word in (a, b)}) == 1


def linear_masks(space: Space, word: Word) -> Masks:
    return Masks.of(space, [turn_mask(space.nodes[bit >> 1].mask, lane) for lane, bit in enumerate(word)])


def flatten(space: Space, word: Word) -> Flat | Word:
    """A lane has room for one variable, so a sum of several is named."""
    nodes = [space.nodes[bit >> 1] for bit in word]
    if any(node.products for node in nodes):
        return _flat_sum(space, word) or word
    data = []
    for lane, (bit, node) in enumerate(zip(word, nodes, strict=True)):
        (variable,) = space.as_one_variable(node.data) or (None,)
        data.append(bit & 1 if variable is None else encode(turned(variable, lane), bit & 1))
    return Flat(linear_masks(space, word), tuple(data))


def _flat_sum(space: Space, word: Word) -> Flat | None:
    words = Words(space)
    if parts := words.as_masked_sum(word):
        added = len(parts[0])
        xored = tuple(map(space.exact_xor, *parts)) + word[added:]
        if words.is_linear(xored) and isinstance(flat := flatten(space, xored), Flat):
            return flat._replace(added=added)
    return None


def unflatten(space: Space, word: Travelling) -> Word:
    if isinstance(word, Quadratic):
        return joined(space, Parts(list(word.parts), (0,) * (len(word.parts) // 2)))[0]
    if not isinstance(word, Flat):
        return word
    bits = tuple(map(partial(lane_bit, space), word.masks.vectors(), word.data, range(32)))
    if not word.added:
        return bits
    data = tuple(map(space.without_masks, bits[: word.added]))
    return Words(space).masked_sum(data, tuple(map(space.exact_xor, bits, data))) + bits[word.added :]


def lane_bit(space: Space, mask: int, code: LaneCode, lane: int) -> Bit:
    """The bit that has these masks and this data in `lane`, with its variables named relative to that lane."""
    data = frozenset([] if code in CONSTANTS else [turned(variable_of(code), -lane)])
    return space.bit(turn_mask(mask, -lane), data) | code & 1

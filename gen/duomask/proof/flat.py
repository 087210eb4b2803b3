"""The form in which words travel between the pieces of a proof."""

from functools import partial
from typing import NamedTuple

from duomask.proof.masks import Masks
from duomask.proof.space import SECRET, Bit, Space
from duomask.proof.words import Word, Words

# One lane's data: 0, 1, or a variable that may be inverted. Variable 5 is 138, and 139 when inverted.
LaneData = int
_FIRST_CODE = 128


def code_of(variable: int) -> LaneData:
    return _FIRST_CODE + 2 * variable


def variable_of(code: LaneData) -> int:
    return code - _FIRST_CODE >> 1


def codes_of_atom(first: int) -> tuple[LaneData, ...]:
    return tuple(range(code_of(first), code_of(first + 32), 2))


class Flat(NamedTuple):
    """A word whose masks are linear, with its variables named by their own lanes."""

    masks: Masks
    data: tuple[LaneData, ...]
    added: int = 0  # in this many low lanes the masks are added to the data, as in an arithmetic share, and not XORed

    @property
    def is_secret(self) -> bool:
        return any(code > 1 and variable_of(code) & SECRET for code in self.data)


Travelling = Flat | Word  # a word, only if it cannot be flat


def linear_masks(space: Space, word: Word) -> Masks:
    return Masks.of(space, [space.turn_mask(space.nodes[bit >> 1].mask, lane) for lane, bit in enumerate(word)])


def flatten(space: Space, word: Word) -> Travelling:
    nodes = [space.nodes[bit >> 1] for bit in word]
    if any(node.products for node in nodes):
        return _flat_sum(space, word) or word
    data = []
    for lane, (bit, node) in enumerate(zip(word, nodes, strict=True)):
        (variable,) = space.single(node.data) or (None,)
        data.append(bit & 1 if variable is None else code_of(turned(variable, lane)) | bit & 1)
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
    if not isinstance(word, Flat):
        return word
    bits = tuple(map(partial(lane_bit, space), word.masks.vectors(), word.data, range(32)))
    if not word.added:
        return bits
    data = tuple(map(space.without_masks, bits[: word.added]))
    return Words(space).masked_sum(data, tuple(map(space.exact_xor, bits, data))) + bits[word.added :]


def lane_bit(space: Space, mask: int, code: LaneData, lane: int) -> Bit:
    data = frozenset([turned(variable_of(code), -lane)] if code > 1 else [])
    return space.bit(space.turn_mask(mask, -lane), data) | code & 1


def turned(variable: int, by: int) -> int:
    """The variable of the same atom that is `by` lanes further up."""
    return variable & ~31 | variable + by & 31

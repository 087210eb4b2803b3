"""What a symbolic bit is made of: the XOR of masks, of data (secret or public), and of products of other bits.

Masks and data are numbered apart, and a set of masks is an int with a bit for each. Variables come in atoms of 32, and
are named relative to the lane that holds the bit: in lane i, variable 32a + d is bit (i + d) % 32 of atom a. So every
lane of m ^ ror(m, 8) holds the same bit, made of the variables 0 and 8 of the atom m, and that bit is decided once.
"""

from functools import cache
from typing import NamedTuple

Bit = int  # twice the index of its form in a `Space`, plus 1 if inverted. So 0 and 1 are the constants.
BitInLane = tuple[Bit, int]
SECRET = 32  # set in the data variables that are secret: odd atoms


class BitForm(NamedTuple):
    mask: int
    data: frozenset[int]
    products: frozenset[tuple[Bit, Bit]]
    inner: int  # the masks that occur inside the products
    secret: bool  # a secret occurs anywhere


def turned(variable: int, by: int) -> int:
    """The variable of the same atom that is `by` lanes further up."""
    return variable & ~31 | variable + by & 31


def turn_mask(mask: int, by: int) -> int:
    """A set of masks, with each of them `turned`."""
    by %= 32
    if not (by and mask):
        return mask
    staying = mask & _low_lanes(mask.bit_length().bit_length())[32 - by]
    return staying << by | (mask ^ staying) >> 32 - by


def count_atoms(masks: int) -> int:
    """How many have a variable among `masks`."""
    return _first_variables(masks).bit_count()


def whole_atoms(masks: int) -> int:
    """All the variables of those atoms."""
    return _first_variables(masks) * 0xFFFF_FFFF


def _first_variables(masks: int) -> int:
    for distance in (16, 8, 4, 2, 1):
        masks |= masks >> distance
    return masks & _low_lanes(masks.bit_length().bit_length())[1]


@cache
def _low_lanes(size: int) -> list[int]:
    """For each count, that many lanes of every atom, in vectors of 2 ** size bits."""
    lowest = ((1 << max(32, 1 << size)) - 1) // 0xFFFF_FFFF
    return [(lowest << count) - lowest for count in range(32)]

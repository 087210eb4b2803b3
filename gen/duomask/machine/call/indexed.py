"""Loads and stores in RAM at an address that differs between inputs, as masked tables need.

Such an access reads, or may change, every word that its address can reach.
"""

from functools import cache

from duomask.machine.algebra import ONES, Algebra, AnyWord
from duomask.machine.bounds import interval_of
from duomask.machine.call.memory import Memory
from duomask.machine.computations import Computation
from duomask.machine.trace import Datum

MAX_TABLE_BYTES = 4096


def reachable_words(memory: Memory, base: Datum, offset: int, size: int) -> range:
    """Their addresses. There are none, unless they are few and lie in one writable region."""
    low, high = (end + offset & ONES for end in interval_of(base))
    region = memory.region(low, high - low + size)
    is_table = region and region.writable and 0 <= high - low < MAX_TABLE_BYTES and (base.value + offset) % size == 0
    return range(low & ~3, high + 1, 4) if is_table else range(0)


@cache
def chosen_word(words: range) -> Computation:
    """Takes the address, and then the contents of the `words`."""
    return Computation(
        lambda on, address, *table: (on.entry(table, on.shr(on.sub(address, words.start), 2)),), 1 + len(words)
    )


@cache
def part_at(size: int) -> Computation:
    """Takes the address, and the word that holds it."""
    return Computation(lambda on, address, word: (on.field(on.shr(word, _lane(on, address)), 0, 8 * size),), 2)


@cache
def with_part(size: int) -> Computation:
    """Takes the address, the word that holds it, and the new bytes."""

    def merge(on: Algebra, address: AnyWord, word: AnyWord, part: AnyWord) -> tuple[AnyWord]:
        lane = _lane(on, address)
        return (on.or_(on.and_(word, on.not_(on.shl((1 << 8 * size) - 1, lane))), on.shl(part, lane)),)

    return Computation(merge, 3)


# Takes the address, that of a word, and that word's contents if they are the same and if not.
REPLACED = Computation(
    lambda on, address, own, new, old: (on.select(on.is_zero(on.shr(on.xor(address, own), 2)), new, old),), 4
)


def _lane(on: Algebra, address: AnyWord) -> AnyWord:
    return on.shl(on.and_(address, 3), 3)

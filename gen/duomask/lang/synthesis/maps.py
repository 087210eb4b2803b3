"""A linear map on the bits of a word, as swaps of bits before and after one step of rotations.

That step can do any map: it masks and rotates a limb once for each diagonal of the matrix that is not empty. The
swaps, each of which moves many bits, are there to leave it few diagonals.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from duomask.lang.synthesis.xors import members

Positions = NDArray[np.int64]
_SWAP_COST, _DIAGONAL_COST = 5, 3  # about the instructions for each limb, or pair of limbs
_BEAM = 6
_MAX_SEARCHED = 1 << 13  # ones in the matrix, times the limbs


class Move(NamedTuple):
    """Bits of one limb go `left` places up, into another or the same."""

    source: int
    target: int
    left: int


Moves = Mapping[Move, int]  # each with its bits, in the source


class MapPlan(NamedTuple):
    before: list[Moves]  # each exchanges its bits with those at their targets
    diagonals: Moves  # these rotate
    after: list[Moves]


class _Partial(NamedTuple):
    """A swap is the position that each bit goes to. The rest of the matrix has its ones at `sources`, `targets`."""

    sources: Positions
    targets: Positions
    before: tuple[Positions, ...] = ()
    after: tuple[Positions, ...] = ()
    spent: int = 0

    @property
    def cost(self) -> int:
        diagonals = (self.sources >> 5 << 16 | self.targets >> 5) << 5 | (self.targets - self.sources) % 32
        return self.spent + _DIAGONAL_COST * len(np.unique(diagonals))

    def swapping_first(self, swap: Positions) -> "_Partial":
        spent = self.spent + _cost(swap, self.sources)
        return self._replace(sources=swap[self.sources], before=(*self.before, swap), spent=spent)

    def swapping_last(self, swap: Positions) -> "_Partial":
        spent = self.spent + _cost(swap, self.targets)
        return self._replace(targets=swap[self.targets], after=(swap, *self.after), spent=spent)


@cache
def plan_map(columns: tuple[int, ...], width: int) -> MapPlan:
    """`columns[i]` is the image of bit i, and has `width` bits."""
    ones = [(source, target) for source, column in enumerate(columns) for target in members(column)]
    direct = _Partial(*np.array(ones, np.int64).reshape(-1, 2).T)
    levels = (max(len(columns), width) - 1).bit_length()
    candidates = [direct]
    if len(ones) << max(levels - 5, 0) <= _MAX_SEARCHED:
        candidates += _by_index_swaps(direct, levels)
    if len(ones) == len(set(direct.sources)) == len(set(direct.targets)):
        turns = [[*range(start, levels), *range(start)] for start in range(levels)]
        candidates += [_by_network(direct, order) for turn in turns for order in (turn, turn[::-1])]
    best = min(candidates, key=lambda candidate: candidate.cost)
    diagonals: defaultdict[Move, int] = defaultdict(int)
    for source, target in zip(best.sources.tolist(), best.targets.tolist(), strict=True):
        diagonals[Move(source // 32, target // 32, (target - source) % 32)] |= 1 << source % 32
    return MapPlan(list(map(_moves, best.before)), diagonals, list(map(_moves, best.after)))


def _moves(swap: Positions) -> Moves:
    moves: defaultdict[Move, int] = defaultdict(int)
    for low, high in enumerate(swap.tolist()):
        if low < high:
            moves[Move(low // 32, high // 32, high % 32 - low % 32)] |= 1 << low % 32
    return moves


def _cost(swap: Positions, used: Positions) -> int:
    moved = used[swap[used] != used]
    return _SWAP_COST * len(np.unique(np.minimum(moved, swap[moved]) >> 5))


def _by_index_swaps(start: _Partial, levels: int) -> Iterator[_Partial]:
    """Transpositions, shuffles and reversals only exchange or invert the binary digits of positions."""
    at = np.arange(1 << levels)
    swaps = [at ^ 1 << digit for digit in range(levels)]
    for a, b in combinations(range(levels), 2):
        swaps += [np.where((at >> a ^ at >> b) & 1 == differ, at ^ (1 << a | 1 << b), at) for differ in (1, 0)]
    beam, least = [start], start.cost
    while beam:
        children = [step(swap) for old in beam for step in (old.swapping_first, old.swapping_last) for swap in swaps]
        distinct = {(new.sources.tobytes(), new.targets.tobytes()): new for new in reversed(children)}
        beam = sorted((new for new in distinct.values() if new.spent > beam[0].spent), key=lambda new: new.cost)[:_BEAM]
        least = min([least, *(new.cost for new in beam)])
        yield from beam[:1]
        beam = [new for new in beam if new.spent + _SWAP_COST < least and len(new.before + new.after) < 2 * levels]


def _by_network(start: _Partial, digits: Sequence[int]) -> _Partial:
    """A Benes network does any permutation. A swap at each end makes one digit of all sources and targets agree."""
    for digit in digits[:-1]:
        sides = _sides(start.sources.tolist(), start.targets.tolist(), 1 << digit)
        start = start.swapping_first(_to_sides(start.sources, sides, digit, len(digits)))
        start = start.swapping_last(_to_sides(start.targets, sides, digit, len(digits)))
    return start.swapping_first(_to_sides(start.sources, start.targets >> digits[-1] & 1, digits[-1], len(digits)))


def _sides(sources: list[int], targets: list[int], distance: int) -> Positions:
    """For each bit, 0 or 1. Two that are `distance` apart, at either end, get different ones."""
    owners = [{position: bit for bit, position in enumerate(ends)} for ends in (sources, targets)]
    sides: dict[int, int] = {}
    for first, source in enumerate(sources):
        pending = [(first, int(bool(source & distance)))]
        while pending:
            bit, side = pending.pop()
            if bit not in sides:
                sides[bit] = side
                partners = owners[0].get(sources[bit] ^ distance), owners[1].get(targets[bit] ^ distance)
                pending += [(partner, 1 - side) for partner in partners if partner is not None]
    return np.array([sides[bit] for bit in range(len(sources))], np.int64)


def _to_sides(positions: Positions, sides: Positions, digit: int, levels: int) -> Positions:
    swap, crossing = np.arange(1 << levels), positions[positions >> digit & 1 != sides]
    swap[np.union1d(crossing, crossing ^ 1 << digit)] ^= 1 << digit
    return swap

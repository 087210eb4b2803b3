"""Writes a linear map on a plain word, as `synthesis.maps` has planned it."""

from collections import defaultdict
from functools import partial

from duomask.ir import Value, constant
from duomask.ir.builder import Builder
from duomask.lang.synthesis.maps import MapPlan, Move, Moves
from duomask.lang.synthesis.xors import Summation, share_xors
from duomask.lang.wide import Wide, cut
from duomask.machine.algebra import ONES
from duomask.machine.signature import limb_widths


def linear(code: Builder, plan: MapPlan, width: int, given: Wide) -> Wide:
    limbs = defaultdict(lambda: constant(0), enumerate(given))
    for swap in plan.before:
        _exchange(code, limbs, swap)
    terms = {(move.source, move.left, bits): None for move, bits in sorted(plan.diagonals.items(), key=_by_rotation)}
    numbers, sums = {term: number for number, term in enumerate(terms)}, defaultdict[int, int](int)
    for move, bits in plan.diagonals.items():
        sums[move.target] |= 1 << numbers[move.source, move.left, bits]
    diagonals = [partial(_diagonal, code, limbs[source], left, bits) for source, left, bits in terms]
    totals = Summation(share_xors(list(sums.values())), lambda n: diagonals[n](), partial(code.compute, "xor"))
    limbs = defaultdict(lambda: constant(0), {target: totals.total(n) or constant(0) for n, target in enumerate(sums)})
    for swap in plan.after:
        _exchange(code, limbs, swap)
    return cut(code, width, [limbs[at] for at in range(len(limb_widths(width)))])


def _by_rotation(diagonal: tuple[Move, int]) -> int:
    """Unrotated terms go first, since only the second operand of an XOR rotates for free."""
    return diagonal[0].left


def _diagonal(code: Builder, limb: Value, left: int, bits: int) -> Value:
    """A shift is cheaper than a rotation on some cores, and it may drop the other bits by itself."""
    staying = ONES >> left
    ways = ("shl", left, staying), ("shr", 32 - left, ONES - staying), ("ror", 32 - left, ONES)
    kind, amount, kept = next(way for way in ways if not bits & ~way[2])
    return code.compute(kind, code.compute("and", limb, bits) if limb.possible & kept & ~bits else limb, amount)


def _exchange(code: Builder, limbs: defaultdict[int, Value], swap: Moves) -> None:
    """Swap-moves: the XOR of the two sides, in the lanes of the lower one, is added to both."""
    for move, bits in swap.items():
        low, high, places = (move.source, move.target, move.left)
        if places < 0:
            low, high, places, bits = high, low, -places, bits >> -places
        if bits == ONES:
            limbs[low], limbs[high] = limbs[high], limbs[low]
            continue
        change = code.compute("and", code.compute("xor", limbs[low], code.compute("shr", limbs[high], places)), bits)
        limbs[low] = code.compute("xor", limbs[low], change)
        limbs[high] = code.compute("xor", limbs[high], code.compute("shl", change, places))

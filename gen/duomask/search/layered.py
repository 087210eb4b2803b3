"""Searches only among sequences in three layers, as the paper on the bitsliced full adder does. It proves no optimum.

The first layer XORs input shares. The second has up to four other gates on those. The last XORs them in two pairs, and
adds up to two signals of the first layer.
"""

from itertools import combinations, permutations

import numpy as np

from duomask.errors import DuomaskError
from duomask.search.problem import ALL, OPERATIONS, Budget, Gate, Problem, Solution, Tables, are_safe

_XOR = OPERATIONS[0]
_MOST_SUMS = 9  # gates of the first layer
Chain = list[int]  # tables to XOR, in order


def search(problem: Problem, budget: Budget) -> Solution:
    curved = [target for target in problem.targets if target not in problem.linear]
    if len(curved) != 1 or not _is_quadratic(curved[0]):
        hint = "any others must be XORs of inputs; or use --mode exhaustive"
        raise DuomaskError("the layered search needs exactly one function of degree 2", hint=hint)
    layers = _FirstLayers(problem, budget)
    for gates in range(_MOST_SUMS + 1):  # besides the six on the pairs
        for added in range(problem.linear_masks, min(gates, 2) + 1):
            candidates = layers.of_size(gates - added)
            for number, sums in enumerate(candidates):
                budget.check(f"{gates + 6} operations: first layer {number + 1} of {len(candidates)}")
                if solution := _complete(problem, sums, curved[0], added):
                    return solution
        budget.known = f"; no layered sequence with four products has {gates + 6} operations or fewer"
    raise DuomaskError("no layered sequence was found", hint="use --mode exhaustive")


def _is_quadratic(table: int) -> bool:
    cubes = (rows for rows in range(64) if rows.bit_count() > 2)
    return not any(sum(table >> row & 1 for row in range(64) if not row & ~cube) % 2 for cube in cubes)


class _FirstLayers:
    """A layer is a set of numbers in `Problem.linear`, as the bits of a word. It stands for its mirror images too."""

    def __init__(self, problem: Problem, budget: Budget) -> None:
        self._problem, self._budget = problem, budget
        safe = np.flatnonzero(are_safe(np.array(problem.linear, np.uint64)))[1:].tolist()
        self._steps = [(1 << a | 1 << b, 1 << (a ^ b)) for a, b in combinations(safe, 2) if a ^ b in safe]
        self._levels = [np.array([sum(1 << (1 << share) for share in range(len(problem.shares)))], np.uint64)]
        self._images = list(map(_byte_tables, problem.symmetries()))

    def of_size(self, gates: int) -> list[list[int]]:
        """Those that hold both shares of every linear function, as their tables."""
        while len(self._levels) <= gates:
            self._levels.append(self._grown(self._levels[-1]))
        layers, linear = self._levels[gates], self._problem.linear
        for wanted in (linear.index(target) for target in self._problem.targets if target in linear):
            pairs = {np.uint64(1 << share | 1 << (share ^ wanted)) for share in range(len(linear))}
            layers = layers[np.any([layers & pair == pair for pair in pairs], axis=0)]
        return [[table for number, table in enumerate(linear) if layer >> number & 1] for layer in layers.tolist()]

    def _grown(self, layers: Tables) -> Tables:
        self._budget.check(f"first layers of {len(self._levels)} gates", more_bytes=2000 * len(layers))
        grown = np.unique(np.concatenate([layers[layers & (have | new) == have] | new for have, new in self._steps]))
        parts, least = grown.astype("<u8").view(np.uint8).reshape(-1, 8).T, grown
        for image in self._images:
            self._budget.check(f"first layers of {len(self._levels)} gates")
            least = np.minimum(least, np.bitwise_or.reduce(np.take_along_axis(image, parts, axis=1)))
        return np.unique(least)


def _byte_tables(renamed: list[int]) -> Tables:
    return np.array(
        [
            [sum(1 << renamed[8 * at + bit] for bit in range(8) if byte >> bit & 1) for byte in range(256)]
            for at in range(8)
        ],
        np.uint64,
    )


def _complete(problem: Problem, sums: list[int], target: int, added: int) -> Solution | None:
    operations = [operation for operation in problem.operations if operation.name not in ("xor", "xnor", "not")]
    gates = {
        g.table: g for o in operations for a, b in permutations(sums, 2) if (g := Gate(o, a, b)).table not in (0, ALL)
    }
    terms = np.array([0, *gates], np.uint64)
    terms = terms[are_safe(terms)]
    first, second = np.triu_indices(len(terms), 1)
    pairs, where = np.unique(terms[first] ^ terms[second], return_index=True)
    pairs, where = pairs[safe := are_safe(pairs)], where[safe]
    for extra in permutations(sums, added):
        wanted = pairs ^ np.bitwise_xor.reduce(np.array([target, *extra], np.uint64))
        places = np.minimum(np.searchsorted(pairs, wanted), len(pairs) - 1)
        for match in np.flatnonzero(pairs[places] == wanted):
            halves = [(int(terms[first[at]]), int(terms[second[at]])) for at in where[[match, places[match]]]]
            for chains in _groupings([a ^ b for a, b in halves], extra, problem.linear_masks):
                if are_safe(np.concatenate([np.bitwise_xor.accumulate(np.array(c, np.uint64)) for c in chains])).all():
                    middle = [gates[term] for half in halves for term in half if term]
                    middle += [Gate(_XOR, *half) for half in halves if all(half)]
                    return _solution(problem, sums, middle, chains)
    return None


def _groupings(halves: list[int], extra: tuple[int, ...], linear_mask: bool) -> list[tuple[Chain, Chain]]:
    a, b = halves
    with_linear_mask = [([a, *extra[1:], b], [extra[0]])] if extra else []
    return with_linear_mask if linear_mask else [([a, *extra[:1]], [b, *extra[1:]]), *with_linear_mask]


def _solution(problem: Problem, sums: list[int], middle: list[Gate], chains: tuple[Chain, Chain]) -> Solution:
    gates, known = [], list(problem.shares)
    while len(known) < len(sums):
        gates.append(next(Gate(_XOR, a, b) for a, b in combinations(known, 2) if a ^ b in set(sums) - set(known)))
        known.append(gates[-1].table)
    gates += dict.fromkeys(middle)
    shares = []
    for share, *terms in chains:
        for term in terms:
            gates.append(Gate(_XOR, share, term))
            share ^= term
        shares.append(share)

    def result(target: int) -> tuple[int, int]:
        if target not in problem.linear:
            return shares[0], shares[1]
        return next((target ^ mask, mask) for mask in known if target ^ mask in known)

    return Solution(gates, list(map(result, problem.targets)))

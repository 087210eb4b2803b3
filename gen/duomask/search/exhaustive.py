"""Tries every sequence of each length in turn, so the first one found is the shortest.

This is Algorithm 1 of Biryukov et al. (CARDIS 2017), but depth first, which needs no memory. Where they remember the
sets that they have seen, this takes independent gates only in the order of their tables.
"""

from itertools import count

import numpy as np
from numpy.typing import NDArray

from duomask.search.problem import CLASSES, OPERATIONS, Budget, Gate, Problem, Solution, Tables
from duomask.support import jit

Indices = NDArray[np.int64]
_PAUSED, _FOUND, _EXHAUSTED = range(3)
_STEPS = 1 << 24  # between two looks at the limits


def search(problem: Problem, budget: Budget) -> Solution:
    inputs = len(problem.shares)
    targets, masks = (
        np.array(tables, np.uint64) for tables in (problem.targets, problem.linear * problem.linear_masks)
    )
    for length in count():
        choices = _choices(problem, inputs + length)
        ends = np.searchsorted(choices[:, 1:].max(axis=1), np.arange(inputs + length + 1))
        first = _first_choices(problem, choices[: ends[inputs]])
        tables = np.array(problem.shares + [0] * length, np.uint64)
        chosen, used, depth = np.full(len(tables) + 1, -1), np.zeros(len(tables) + 1, np.int64), np.array([inputs])
        while (state := _advance(tables, chosen, used, depth, inputs, choices, ends, first, targets, masks)) == _PAUSED:
            budget.check(f"{length} operations: first gate {chosen[inputs] + 1} of {ends[inputs]}")
        if state == _FOUND:
            found = tables.tolist()
            gates = [Gate(OPERATIONS[kind], found[a], found[b]) for kind, a, b in choices[chosen[inputs:-1]]]
            shares = [found[_mask_of(tables, len(tables), target, masks)] for target in targets]
            return Solution(gates, [(t ^ mask, mask) for t, mask in zip(problem.targets, shares, strict=True)])
        budget.known = f"; no sequence has {length} operations or fewer"
    raise AssertionError


def _first_choices(problem: Problem, choices: Indices) -> Indices:
    """Of the mirror images of a sequence, only the one whose first gate has the least table is tried."""
    tables = [Gate(OPERATIONS[kind], problem.shares[a], problem.shares[b]).table for kind, a, b in choices]
    symmetries = list(problem.symmetries())
    images = [[sum((table >> row & 1) << to for row, to in enumerate(rows)) for rows in symmetries] for table in tables]
    return np.array([int(table == min(mirrored)) for table, mirrored in zip(tables, images, strict=True)])


def _choices(problem: Problem, size: int) -> Indices:
    """Each operation and its operands, those on the earliest signals first."""
    rows = []
    for latest in range(size):
        for operation in problem.operations:
            pairs = [(latest, latest)] if operation.name == "not" else [(other, latest) for other in range(latest)]
            pairs += [pair[::-1] for pair in pairs if operation.name in ("andn", "orn")]
            rows += [(OPERATIONS.index(operation), *pair) for pair in pairs]
    return np.array(rows)


@jit.compiled
def _is_safe(table: np.uint64) -> bool:
    weight = jit.weight(table & CLASSES[0])
    for rows in CLASSES[1:]:
        if jit.weight(table & rows) != weight:
            return False
    return bool(0 < weight < 8)


@jit.compiled
def _holds(tables: Tables, size: int, table: np.uint64) -> bool:
    for index in range(size):  # noqa: SIM110
        if tables[index] == table:
            return True
    return False


@jit.compiled
def _mask_of(tables: Tables, size: int, target: np.uint64, masks: Tables) -> int:
    """Which signal is share 1 of the target, or -1. If there are `masks`, it must be one of them."""
    for index in range(size):
        if _holds(tables, size, tables[index] ^ target) and (
            not len(masks) or _holds(masks, len(masks), tables[index])
        ):
            return index
    return -1


@jit.compiled
def _advance(
    tables: Tables,
    chosen: Indices,
    used: Indices,
    depth: Indices,
    inputs: int,
    choices: Indices,
    ends: Indices,
    first: Indices,
    targets: Tables,
    masks: Tables,
) -> int:
    """Goes on from signal `depth`. Each signal has its choice, and the set of those before it that have been read."""
    size, at = len(tables), depth[0]
    for _ in range(_STEPS):
        if at == size:
            missing = False
            for target in targets:
                missing |= _mask_of(tables, size, target, masks) < 0
            if not missing:
                return _FOUND
            at -= 1
        if at < inputs:
            return _EXHAUSTED
        chosen[at] += 1
        if chosen[at] == ends[at]:
            chosen[at], at = -1, at - 1
            continue
        kind, left, right = choices[chosen[at], 0], choices[chosen[at], 1], choices[chosen[at], 2]
        a, b = tables[left], tables[right]
        table = (a ^ b, a & b, a | b, a ^ ~b, a & ~b, a | ~b, ~a)[kind]
        if at == inputs and not first[chosen[at]]:
            continue
        if at > inputs and max(left, right) < at - 1 and table < tables[at - 1]:
            continue
        used[at + 1] = used[at] | 1 << left | 1 << right
        # Every gate is read or is a share of a result, and each one still to come leaves at most one fewer unread.
        unread = at + 1 - inputs - jit.weight(used[at + 1] >> inputs)
        if unread > 2 * len(targets) + size - 1 - at:
            continue
        if at == size - 1:
            is_share = False
            for target in targets:
                is_share |= _holds(tables, at, table ^ target)
            if not is_share:
                continue
        if _is_safe(table) and not _holds(tables, at, table):
            tables[at], at = table, at + 1
    depth[0] = at
    return _PAUSED

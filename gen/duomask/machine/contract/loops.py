"""Foresees a loop that runs too long, so that nobody waits for the limit to be reached."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from duomask.machine.cores.timing import Executed
from duomask.machine.trace import Fault

MAX_EXECUTED = 5_000_000
_PATIENCE = 16  # turns before a loop is looked at,
_LONG_CALL = 10_000  # or instructions, if that comes first
_WRAP = 1 << 32


class LoopWatch:
    """If three turns take one path, and what each branch tests moves by equal steps, the loop is taken to go on so.

    That is a guess, but a wrong one can only cost a proof. Counted loops always behave that way.
    """

    def __init__(self, executed: Sequence[Executed]) -> None:
        self.tested: list[int] = []  # by each conditional branch, against zero
        self._executed = executed
        self._marks: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)

    def jumped(self, at: int) -> None:
        done, marks = len(self._executed), self._marks[at]
        marks.append((done, len(self.tested)))
        is_due = len(marks) >= (4 if done > _LONG_CALL else _PATIENCE) and len(marks).bit_count() == 1
        # Turns are also taken in groups, since a counter that is rotated or XORed repeats only after several.
        groups = (marks[-4:], marks[len(marks) // 4 - 1 :: len(marks) // 4]) if is_due else ()
        if done + max(map(self._still_to_run, groups), default=0) > MAX_EXECUTED:
            raise Fault("control", f"it does not return within {MAX_EXECUTED} instructions")

    def _still_to_run(self, marks: list[tuple[int, int]]) -> float:
        paths = [self._executed[start:end] for (start, _), (end, _) in pairwise(marks)]
        if not paths[0] == paths[1] == paths[2]:
            return 0
        tests = zip(*(self.tested[start:end] for (_, start), (_, end) in pairwise(marks)), strict=True)
        return len(paths[0]) * min((_turns_unchanged(*numbers) for numbers in tests), default=math.inf)


def _turns_unchanged(first: int, second: int, last: int) -> float:
    """For how many more turns a branch that has tested these numbers goes the same way."""
    step = (last - second) % _WRAP
    if step != (second - first) % _WRAP:
        return 0
    divisor = math.gcd(step, _WRAP)
    if not step or last % divisor:
        return math.inf
    period = _WRAP // divisor
    return max(0, -last // divisor * pow(step // divisor, -1, period) % period - 1)

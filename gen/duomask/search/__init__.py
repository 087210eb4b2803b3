"""Finds short sequences of operations that compute Boolean functions on shares, with no value that leaks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from duomask.errors import DuomaskError
from duomask.lang.names import check_name
from duomask.machine.options import require_one_of
from duomask.search import exhaustive, layered
from duomask.search.gadget import proved_gadget
from duomask.search.problem import Budget, LimitReached, Problem
from duomask.support.typecheck import checked

__all__ = ["Found", "LimitReached", "search"]

_MODES = {"exhaustive": exhaustive.search, "layered": layered.search}


@dataclass(frozen=True)
class Found:
    source: str  # a gadget
    operations: int
    optimal: bool  # no shorter sequence exists


@checked
def search(
    expressions: Sequence[str],
    target: str,
    *,
    mode: str = "exhaustive",
    linear_masks: bool = False,
    name: str = "found",
    seconds: float = 600,
    megabytes: float = 2048,
    progress: Callable[[str], None] = lambda _: None,
) -> Found:
    """The gadget has one result for each expression. Raises `LimitReached` if time or memory runs out first."""
    require_one_of("mode", mode, tuple(_MODES))
    check_name(name)
    if not (seconds > 0 and megabytes > 0):
        raise DuomaskError("a limit must be positive")
    problem = Problem(expressions, target, linear_masks)
    solution = _MODES[mode](problem, Budget(seconds, megabytes, progress))
    optimal = mode == "exhaustive"
    return Found(proved_gadget(problem, solution, name, optimal), len(solution.gates), optimal)

"""A limit on the work of a proof. It counts steps and not seconds, so a verdict does not depend on the machine."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from duomask.machine.trace import Fault

LIMIT = "limit"  # the channel of an objection that says where a proof gave up


@dataclass
class Effort:
    limit: float = math.inf
    spent: int = 0
    excuse: str = ""  # for giving up, if more is known than that it took long

    @contextmanager
    def counting(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_current: ContextVar[Effort | None] = ContextVar("effort", default=None)


def spend(steps: int) -> None:
    """A step is about what it takes to visit one node of a BDD."""
    if effort := _current.get():
        effort.spent += steps
        if effort.spent > effort.limit:
            reason = f"the proof gives up before here, at its limit of {effort.limit:,} steps"
            raise Fault(LIMIT, f"{reason}: {effort.excuse}" if effort.excuse else reason)

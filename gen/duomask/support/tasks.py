"""Runs tasks on any executor."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from typing import TypeVar

T = TypeVar("T")


def results_in_order(tasks: Iterable[Callable[[], T]], executor: Executor, jobs: int) -> Iterator[T]:
    """Only a few are in flight, so memory does not grow with their number. `Executor.map` would submit them all."""
    pending: deque[Future[T]] = deque()
    try:
        for task in tasks:
            pending.append(executor.submit(task))
            if len(pending) > jobs:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()

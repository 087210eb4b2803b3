"""Room for the depth to which sources and proofs nest."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from duomask.errors import DuomaskError

_RECURSION_LIMIT = 20_000


@contextmanager
def deep_recursion() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        yield
    except RecursionError:
        raise DuomaskError("the program nests too deeply", hint="split long expressions and gadgets") from None
    finally:
        sys.setrecursionlimit(limit)

"""Room in the interpreter for sources and proofs, which nest deeply and make millions of small objects."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from duomask.errors import DuomaskError

SELDOM = (200_000, 50, 100)  # thresholds for the collector: a proof keeps most of its objects
_RECURSION_LIMIT = 20_000


@contextmanager
def room() -> Iterator[None]:
    limit, thresholds, promotions = sys.getrecursionlimit(), gc.get_threshold(), gc.get_count()[2]
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    gc.set_threshold(*SELDOM)
    try:
        yield
    except RecursionError:
        raise DuomaskError("the program nests too deeply", hint="split long expressions and gadgets") from None
    finally:
        sys.setrecursionlimit(limit)
        gc.set_threshold(*thresholds)
        if thresholds != SELDOM and gc.get_count()[2] > promotions:  # a large job's garbage would outlast the next ones
            gc.collect()

"""numba's decorators with types, and a Hamming weight for the code that they compile."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])


def inlined(function: F) -> F:
    return cast(F, numba.njit(forceinline=True, error_model="numpy")(function))


def compiled(function: F) -> F:
    try:
        return cast(F, numba.njit(nogil=True, cache=True, error_model="numpy")(function))
    except RuntimeError:  # there is nowhere to keep the cache
        return cast(F, numba.njit(nogil=True, error_model="numpy")(function))


def _count_ones(context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, operands: builder.ctpop(operands[0])


weight = intrinsic(_count_ones)

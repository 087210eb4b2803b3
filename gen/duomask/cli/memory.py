"""Running out of memory inside a C library. OpenBLAS and CUDD would exit with status 1, which means a leak."""

import ctypes
import mmap
import os
import sys
from contextlib import suppress
from importlib.machinery import PathFinder

from duomask.errors import DuomaskError

OUT_OF_MEMORY = DuomaskError("out of memory", hint="allow more, or make the input smaller")
_MESSAGE = f"{OUT_OF_MEMORY}\n".encode()
_BYTES_TO_LOAD = 144 << 20


def is_short() -> bool:
    try:
        mmap.mmap(-1, _BYTES_TO_LOAD, access=mmap.ACCESS_COPY).close()
    except (OSError, MemoryError):
        return True
    return False


def prepare() -> None:
    if "numpy" not in sys.modules:  # OpenBLAS reserves memory as it loads, for each thread
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        if is_short():
            raise MemoryError
    package = PathFinder.find_spec("dd")  # importing it would slow down the commands that prove nothing
    if package and (cudd := PathFinder.find_spec("dd.cudd", package.submodule_search_locations)):
        with suppress(AttributeError):  # a build that hides its symbols
            ctypes.CDLL(cudd.origin).Cudd_InstallOutOfMemoryHandler(_give_up)


def _exit(_size: int) -> None:
    try:
        os.write(2, _MESSAGE)
    finally:
        os._exit(OUT_OF_MEMORY.status)


_give_up = ctypes.CFUNCTYPE(None, ctypes.c_size_t)(_exit)

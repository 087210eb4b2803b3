"""Running out of memory inside a C library. OpenBLAS would exit with status 1, which means a leak."""

import mmap
import os
import sys

from duomask.errors import DuomaskError

OUT_OF_MEMORY = DuomaskError("out of memory", hint="allow more, or make the input smaller")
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

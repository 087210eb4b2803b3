"""The command line, and how it ends.

Exit status: 0 done; 1 a leak or an unproved claim; 2 bad input or a failure of the environment; 3 a fault of our own.
"""

import atexit
import gc
import io
import os
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from duomask.cli import memory
from duomask.errors import DuomaskError, InternalError
from duomask.support.room import SELDOM


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        return _run(arguments)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as after `| head`
        return 141
    except MemoryError:  # what filled the memory is freed only once this block is left
        error = memory.OUT_OF_MEMORY
    except Exception as unexpected:
        error = _explained(unexpected)
    finally:
        _settle(sys.stdout)
    gc.collect()
    if sys.stderr:
        with suppress(OSError):
            print(error, file=sys.stderr)
        _settle(sys.stderr)
    return error.status


def _run(arguments: Sequence[str] | None) -> int:
    if sys.stdout is None:
        raise DuomaskError("standard output is closed", hint="to discard it, send it to /dev/null")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a path need not fit the terminal's encoding
    memory.prepare()
    gc.set_threshold(*SELDOM)
    atexit.register(gc.freeze)  # or it would take seconds to free a proof's objects one by one
    from duomask.cli.commands import run  # here, since loading can fail or be interrupted too

    status = run(arguments)
    sys.stdout.flush()
    return status


def _explained(error: Exception) -> DuomaskError:
    if isinstance(error, DuomaskError):
        return error
    if isinstance(error, RecursionError):
        return DuomaskError("the input nests too deeply", hint="split it up")
    if memory.is_short():  # libraries then fail in many ways: a thread does not start, or a module does not load
        return memory.OUT_OF_MEMORY
    if isinstance(error, OSError):
        what = f"cannot use {error.filename}" if error.filename else "input or output failed"
        return DuomaskError(f"{what}: {error.strerror or error}")
    if isinstance(error, ImportError):
        cause = str(error).strip().rpartition("\n")[2]
        return DuomaskError(f"cannot load a library: {cause}", hint="install duomask again")
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}:{frame.lineno}"
    return InternalError(f"duomask failed at {place} ({type(error).__name__}: {error})")


def _settle(stream: TextIO | None) -> None:
    """Python would try a broken stream again on its way out, and end with a complaint and a status of its own."""
    if stream:
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())

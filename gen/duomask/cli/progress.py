"""Shows on a terminal what a long command is doing."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from duomask.support.team import Progress

_PATIENCE = 1.0  # seconds


class _Line:
    _text = "starting"

    def update(self, stage: str, function: str) -> None:
        self._text = f"{stage}: {function}" if function else stage

    def __rich__(self) -> str:
        return self._text

    def show(self, until: ExitStack) -> None:
        with suppress(ImportError, MemoryError, OSError, RuntimeError):  # no command fails for want of this
            from rich.console import Console

            if (console := Console(stderr=True, markup=False, emoji=False, highlight=False)).is_interactive:
                until.enter_context(console.status(self, spinner="line"))


@contextmanager
def shown_progress(quiet: bool) -> Iterator[Progress | None]:
    """One line on standard error. It appears after a while, and is gone at the end."""
    if quiet or not (sys.stderr and sys.stderr.isatty()):
        yield None
        return
    line = _Line()
    with ExitStack() as shown:
        timer = threading.Timer(_PATIENCE, line.show, [shown])
        timer.start()
        try:
            yield line.update
        finally:
            timer.cancel()
            timer.join()

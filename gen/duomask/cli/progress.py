"""Shows on a terminal what a long command is doing."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from duomask.support.team import Progress

_PATIENCE = 1.0  # seconds


class _Line:
    def __init__(self) -> None:
        self._text = "starting"

    def update(self, stage: str, function: str) -> None:
        self._text = f"{stage}: {function}" if function else stage

    def show(self, until: ExitStack) -> None:
        with suppress(ImportError, MemoryError, OSError, RuntimeError):  # no command fails for want of this
            from rich.console import Console
            from rich.live import Live
            from rich.spinner import Spinner
            from rich.text import Text

            console, spinner = Console(stderr=True), Spinner("line")

            def current() -> Spinner:
                spinner.update(text=Text(self._text))
                return spinner

            if console.is_interactive:
                until.enter_context(Live(console=console, get_renderable=current, transient=True))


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

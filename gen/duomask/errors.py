"""Errors that reach users: a cause, a place and a way out."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

STANDARD_PREFIX = "<std>/"  # how positions name the files of the standard library


@dataclass(frozen=True)
class Position:
    file: str
    line: int
    column: int = 1
    text: str = field(default="", compare=False)  # the whole line, for the caret

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


def blame(inner: Position | None, outer: Position | None) -> Position | None:
    """The place to report: the user's innermost line, and the standard library's only if there is none."""
    in_library = [place is None or place.file.startswith(STANDARD_PREFIX) for place in (inner, outer)]
    return outer if inner is None or in_library == [True, False] else inner


class DuomaskError(Exception):
    """Bad input, or a failure of the environment. The command line prints it and exits with `status`."""

    status = 2

    def __init__(self, message: str, position: Position | None = None, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.position = position
        self.hint = hint
        self.callers: list[Position] = []

    def __str__(self) -> str:
        lines = [f"error: {self.message}"]
        if at := self.position:
            lines[0] = f"{at}: {lines[0]}"
            if at.text:
                indent = len(at.text[: at.column - 1].expandtabs(4))
                lines += ["    " + at.text.expandtabs(4), "    " + " " * indent + "^"]
        lines += [f"  called from {caller}" for caller in dict.fromkeys(self.callers)]
        if self.hint:
            lines.append(f"  help: {self.hint}")
        return "\n".join(lines)


class LeakError(DuomaskError):
    """The code leaks, or could not be proved not to."""

    status = 1

    def __init__(self, message: str, report: Any = None, hint: str = "") -> None:
        super().__init__(message, hint=hint)
        self.report = report  # a `Report`


class InternalError(DuomaskError):
    """A wrong result, or another fault of duomask's own."""

    status = 3

    def __init__(self, message: str, position: Position | None = None, hint: str = "") -> None:
        fault = "the fault is the compiler's, not yours: please report it, with the command and its input"
        super().__init__(message, position, hint or fault)


def suggest(name: str, known: Iterable[str], otherwise: str = "") -> str:
    """A hint that names the nearest known spelling."""
    nearest = difflib.get_close_matches(name, sorted(known), n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else otherwise

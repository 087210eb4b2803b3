"""The Make rule that says which files a compilation read. Ninja and CMake read it too, so it has no comments."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from duomask.errors import DuomaskError
from duomask.lang.modules import STANDARD_LIBRARY
from duomask.support.outputs import OutputFile

# Every compilation reads the standard library, which no rule of a user's would name in this shape.
_RULES = re.compile(r"(?=.+\.[Sch]: )(?=.*/duomask/std/\w+\.duo).+\n(.+:\n)*")


def depfile(path: Path, targets: Iterable[Path], sources: Iterable[Path], *, relative: bool) -> OutputFile:
    """Make knows a file by its spelling: targets keep theirs, and the user's sources are `relative` or absolute."""
    read = [
        Path(os.path.relpath(source)) if relative and source.parent != STANDARD_LIBRARY else source
        for source in sources
    ]
    read.sort(key=lambda source: "=" in str(source))  # as the first, it would make the line an assignment
    # CMake gives absolute paths, and knows neither of Make's spellings for `%` and `=`.
    written = [_escaped(target) if target.is_absolute() else _make_target(target) for target in targets]
    rules = [f"{' '.join(written)}: {' '.join(_escaped(source, '|') for source in read)}\n"]
    # With a rule of its own, an import that has been deleted does not stop Make.
    rules += [f"{_make_target(source)}:\n" for source in read if "=" not in str(source)]
    return OutputFile(path, "".join(rules), lambda text: bool(_RULES.fullmatch(text)))


def _make_target(path: Path) -> str:
    return _escaped(path, "%").replace("=", "?")  # there is no escape for it, but a wildcard finds the file


def _escaped(path: Path, also_special: str = "") -> str:
    text = (path.absolute() if str(path).startswith("~") else path).as_posix()
    if re.search(r"[;\t\n\r\f\v]|[)\\]$", text):
        raise DuomaskError(f"a Make rule cannot name {text!r}", hint="rename it, or drop --depfile")
    return re.sub(rf"(\\*)([ #:{also_special}])", r"\1\1\\\2", text).replace("$", "$$")

"""The Python interface: everything that the command line does."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from duomask.lang import interpreter
from duomask.lang.modules import Loader
from duomask.options import Options


def interpret(
    path: str | Path,
    function: str,
    *inputs: Any,
    options: Options | None = None,
    defines: Mapping[str, int] | None = None,
) -> list[Any]:
    """Run an exported function on plain ints (nested lists for arrays). Returns its outputs, in parameter order."""
    return interpreter.run(Loader().load(Path(path)), function, inputs, options or Options("c"), defines or {})

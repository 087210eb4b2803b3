"""Writes plots."""

import io
import os
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from duomask.errors import DuomaskError
from duomask.support import outputs
from duomask.support.typecheck import checked

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@checked
def check_path(path: str | os.PathLike[str], inputs: Collection[str | Path] = ()) -> None:
    if Path(path).suffix.lower() not in (".png", ".svg"):
        raise DuomaskError(f"cannot draw to {os.fspath(path)}", hint="name a .png or .svg file")
    if not os.path.isdir(Path(path).parent):
        raise DuomaskError(f"cannot write {os.fspath(path)}: there is no such folder")
    outputs.check([outputs.OutputFile(Path(path), b"", _is_plot)], list(map(Path, inputs)))


def save(figure: "Figure", path: str | os.PathLike[str]) -> None:
    import matplotlib

    check_path(path)
    kind, image = Path(path).suffix.lower()[1:], io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "duomask"}):  # the same bytes on every run
        figure.savefig(image, format=kind, dpi=120, metadata={"Date": None} if kind == "svg" else None)
    outputs.write([outputs.OutputFile(Path(path), image.getvalue(), _is_plot)])


def _is_plot(text: str) -> bool:
    """Both formats name the program that drew them near their start."""
    return "https://matplotlib.org/" in text[:2000]

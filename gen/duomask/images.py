"""Writes plots."""

import io
import os
from pathlib import Path
from typing import TYPE_CHECKING

from duomask.errors import DuomaskError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def check_path(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in (".png", ".svg"):
        raise DuomaskError(f"cannot draw to {os.fspath(path)}", hint="name a .png or .svg file")
    if not Path(path).parent.is_dir():
        raise DuomaskError(f"cannot write {os.fspath(path)}: there is no such folder")


def save(figure: "Figure", path: str | os.PathLike[str]) -> None:
    import matplotlib

    check_path(path)
    kind, image = Path(path).suffix.lower()[1:], io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "duomask"}):  # the same bytes on every run
        figure.savefig(image, format=kind, dpi=120, metadata={"Date": None} if kind == "svg" else None)
    try:
        Path(path).write_bytes(image.getvalue())
    except OSError as error:
        raise DuomaskError(f"cannot write {os.fspath(path)}: {error.strerror}") from error

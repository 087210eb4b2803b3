"""Writing results, so that a failure leaves earlier files as they were."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from duomask.errors import DuomaskError


def write_all(contents: Mapping[Path, str]) -> None:
    """Every file is written under another name first, and all are renamed at the end."""
    staged: dict[Path, Path] = {}
    path = Path()
    try:
        for path, text in contents.items():
            if path.is_dir():
                raise IsADirectoryError(0, "it is a folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            staged[path] = path.with_name(f".{path.name}.{os.getpid()}.tmp")
            staged[path].write_bytes(text.encode(errors="surrogateescape"))
        for path, temporary in staged.items():
            temporary.replace(path)
    except OSError as error:
        raise DuomaskError(f"cannot write {path}: {error.strerror}") from None
    finally:
        for temporary in staged.values():
            with suppress(OSError):
                temporary.unlink()

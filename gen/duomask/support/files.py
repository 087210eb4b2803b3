"""Writing files, so that all of them change or none does."""

import os
import re
import secrets
import shutil
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from duomask.errors import DuomaskError

Payload = str | bytes | None  # None removes a file

_DESCRIPTOR = re.compile(r"/dev/(stdout|stderr)|/(?:dev|proc/self)/fd/(\d{1,9})")
_ENDING_SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")]


def write_all(contents: Mapping[Path, Payload]) -> None:
    """Every file is written under another name first, and all are renamed at the end."""
    streams = [path for path in contents if is_stream(path)]
    for path in streams:  # a pipe may block, so Ctrl-C must still work
        number = _descriptor(path)
        with reported("write", path), open(path if number is None else os.dup(number), "wb") as stream:
            stream.write(encoded(contents[path]))
    with _signals_held(), ExitStack() as undo, ExitStack() as scratch, ExitStack() as restore:
        for change in [_staged(path, contents[path], undo, scratch) for path in contents if path not in streams]:
            change(restore)
        restore.pop_all()
        undo.pop_all()


def encoded(content: Payload) -> bytes:
    return content.encode(errors="surrogateescape") if isinstance(content, str) else content or b""


def is_stream(path: Path) -> bool:
    """Such as /dev/null: it takes what is written, and is never replaced."""
    with reported("write", path):
        return _descriptor(path) is not None or path.is_char_device() or path.is_fifo()


@contextmanager
def reported(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DuomaskError(f"cannot {verb} {path}: {error.strerror or error}") from None


def _staged(given: Path, content: Payload, undo: ExitStack, scratch: ExitStack) -> Callable[[ExitStack], None]:
    """Does all that needs room on the disk. Returns the step that makes the change, and notes how to take it back."""
    # A write follows a symbolic link, and a removal takes only the link.
    path = given if content is None else Path(os.path.realpath(given))
    new, old = (path.parent / f".duomask-{secrets.token_hex(8)}.tmp" for _ in range(2))
    with reported("write", given):
        for folder in reversed(path.parents):
            if not folder.is_dir():
                folder.mkdir(exist_ok=True)
                undo.callback(_quietly, folder.rmdir)
        scratch.callback(_quietly, new.unlink)
        scratch.callback(_quietly, old.unlink)
        if content is not None:
            new.write_bytes(encoded(content))
        if existed := os.path.lexists(path):
            shutil.copy2(path, old, follow_symlinks=False)

    def change(restore: ExitStack) -> None:
        with reported("write", given):
            if content is None:
                path.unlink(missing_ok=True)
            else:
                new.replace(path)
        restore.callback(_quietly, (lambda: old.replace(path)) if existed else path.unlink)

    return change


def _descriptor(path: Path) -> int | None:
    """The open file that a name such as /dev/stdout stands for. Opening it again would lose its position."""
    match = _DESCRIPTOR.fullmatch(str(path))
    return int(match[2] or 1 + (match[1] == "stderr")) if match else None


def _quietly(action: Callable[[], object]) -> None:
    with suppress(OSError):
        action()


@contextmanager
def _signals_held() -> Iterator[None]:
    """Ctrl-C and its kin take effect afterwards. A signal mask would not do: another thread could take the signal."""
    with ExitStack() as resend, ExitStack() as handlers:
        for number in _ENDING_SIGNALS if threading.current_thread() is threading.main_thread() else ():
            if (handler := signal.getsignal(number)) is not None:
                handlers.callback(signal.signal, number, handler)
                signal.signal(number, lambda caught, _: resend.callback(signal.raise_signal, caught))
        yield

"""Remembers proved compilations, by everything that went into them.

Anyone may have written the cache's folder. So an entry counts only if it is signed, together with its key, by a secret
that the user keeps elsewhere. Nothing in it is parsed before that, and whatever goes wrong is a miss.
"""

import hashlib
import hmac
import os
import re
import secrets
import sys
import tempfile
import zlib
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import platformdirs

MAX_BYTES = 1 << 28
_BYTES_PER_FILE = 4096  # at least, on a disk
_DIGEST = "sha256"
_DIGEST_BYTES = 32
_OUR_FILES = re.compile(r"[0-9a-f]{64}\.duomask(\.\w+)?")  # the folder may hold others
_OUR_SOURCES = (".py", ".lark", ".duo", ".j2", ".toml", ".json")
_LIBRARIES = ("cattrs", "jinja2", "lark", "numpy", "oxidd", "webencodings")
_MISHAPS = (OSError, RuntimeError)  # the second if the user has no home
_PACKAGE = Path(__file__).resolve().parent.parent


def _fingerprint() -> bytes | None:
    """Of the compiler: its code, grammar, standard library and templates, and what it runs on."""
    with suppress(OSError, ImportError):
        parts: list[object] = [sys.version, sys.flags.optimize, *map(version, _LIBRARIES)]
        for root in _PACKAGE, _PACKAGE.parents[1] / "templates", _PACKAGE.parents[1] / "cmake":  # as in a checkout
            files = sorted(file for file in root.rglob("*") if file.suffix in _OUR_SOURCES)
            parts += [(file.relative_to(root).as_posix(), hashlib.sha256(file.read_bytes()).digest()) for file in files]
        return hashlib.sha256(ascii(parts).encode()).digest()
    return None


_AS_LOADED = _fingerprint()


def _is_usable() -> bool:
    """Not once the compiler's files have changed under a running program, which may hold parts of both versions."""
    return not os.environ.get("DUOMASK_NO_CACHE") and _AS_LOADED is not None and _fingerprint() == _AS_LOADED


def _folder() -> Path:
    return Path(os.environ.get("DUOMASK_CACHE_DIR") or platformdirs.user_cache_path("duomask", appauthor=False))


def _secret(create: bool) -> bytes:
    """Raises `OSError` if there is none that is safe to use. One that is damaged or exposed is as good as none."""
    path = platformdirs.user_state_path("duomask", appauthor=False) / "cache-secret"
    if not path.is_absolute() or Path(os.path.realpath(path)).is_relative_to(os.path.realpath(_folder())):
        raise PermissionError("the secret would travel with the cache or the project")
    if path.is_file():
        with path.open("rb") as file:
            if _is_private(os.fstat(file.fileno())) and len(secret := file.read()) == _DIGEST_BYTES:
                return secret
    if not create:
        raise FileNotFoundError(path)
    _replace(path, secret := secrets.token_bytes(_DIGEST_BYTES))
    return secret


def _is_private(status: os.stat_result) -> bool:
    """Windows has no such modes, and keeps a user's profile private."""
    return sys.platform == "win32" or (status.st_uid == os.geteuid() and not status.st_mode & 0o077)


def _place(secret: bytes, key: str) -> Path:
    """The name gives nothing away, and users who share a folder do not replace each other's entries."""
    return _folder() / f"{hmac.digest(secret, ascii(('name', _AS_LOADED, key)).encode(), _DIGEST).hex()}.duomask"


def _signature(secret: bytes, place: Path, packed: bytes) -> bytes:
    return hmac.digest(secret, place.name.encode() + packed, _DIGEST)


def load(key: str) -> str | None:
    with suppress(*_MISHAPS):
        if not _is_usable():
            return None
        place = _place(secret := _secret(create=False), key)
        if not place.is_file() or (size := place.stat().st_size) > MAX_BYTES:  # a pipe or a device might never end
            return None
        with place.open("rb") as file:
            signature, packed = file.read(_DIGEST_BYTES), file.read(size)
        if hmac.compare_digest(signature, _signature(secret, place, packed)):
            with suppress(OSError):
                os.utime(place)
            return zlib.decompress(packed).decode()
    return None


def store(key: str, value: str) -> None:
    with suppress(*_MISHAPS):
        if _is_usable():
            place, packed = _place(secret := _secret(create=True), key), zlib.compress(value.encode())
            _replace(place, _signature(secret, place, packed) + packed)
            _evict()


def _replace(path: Path, content: bytes) -> None:
    """At once, so that no reader sees a part. Only the user can read the file, and a link there is not followed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(prefix=path.name + ".", dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def _evict() -> None:
    """What was used least recently goes first, and with it whatever a crash has left."""
    files = []
    for path in _folder().iterdir():
        with suppress(OSError):  # another build may be removing it too
            files += [(path.lstat(), path)] if _OUR_FILES.fullmatch(path.name) else []
    total = 0
    for status, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
        total += max(status.st_size, _BYTES_PER_FILE)
        if total > MAX_BYTES:
            with suppress(OSError):
                path.unlink()

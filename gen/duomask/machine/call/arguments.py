"""The arguments of a simulated call, as Python objects and as text. A plain `int` is passed as it is."""

import re
from dataclasses import dataclass, field
from typing import ClassVar

from duomask.errors import DuomaskError, suggest
from duomask.machine.algebra import ONES
from duomask.machine.signature import BYTES, UNMASKED, Parameter
from duomask.support.typecheck import checked

MAX_BYTES = 1 << 20


def _check_size(what: str, size: int, least: int = 1) -> None:
    if not least <= size <= MAX_BYTES:
        raise DuomaskError(f"{what} would take {size} bytes", hint=f"an argument takes from {least} to {MAX_BYTES}")


def _tagged(name: str) -> str:
    """So that no pointer of it is named like another input's, or like the one to fresh words."""
    return f"<{name}>"


@dataclass(frozen=True)
class Secret:
    """A pointer to `count` secrets of `bits` bits, freshly shared in the layout of generated functions.

    `value`, one integer for each element, pins the fixed class. `other` pins the second class, if that is fixed.
    `masks` is for a parameter that is declared `under` so many masks.
    """

    name: str
    bits: int = 32
    count: int = 1
    value: tuple[int, ...] | None = None
    other: tuple[int, ...] | None = None
    masks: int | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        _check_size(f"'{self.name}'", 8 * self.limbs * max(self.count, 0))
        if self.masks is not None and not 1 <= self.masks <= self.count:
            raise DuomaskError(f"'{self.name}' cannot have {self.masks} masks", hint=f"it has {self.count} element(s)")
        for value in (self.value, self.other):
            if value is not None and (len(value) != self.count or any(element >> self.bits for element in value)):
                raise DuomaskError(f"'{self.name}' needs {self.count} value(s) of at most {self.bits} bits")

    @property
    def limbs(self) -> int:
        return -(-self.bits // 32)

    def _parameter(self) -> Parameter:
        return Parameter(_tagged(self.name), self.bits, (self.count,), frozenset({"independent"}), masks=self.masks)

    def _bytes(self) -> int:
        return 8 * self.limbs * self.count

    def _pinned(self) -> list[list[int] | None]:
        return [None if value is None else self._words(value) for value in (self.value, self.other)]

    def _full(self) -> list[int]:
        return self._words(((1 << self.bits) - 1,) * self.count)

    def _words(self, value: tuple[int, ...]) -> list[int]:
        return [element >> 32 * limb & ONES for element in value for limb in range(self.limbs)]

    def _text(self, words: list[int]) -> str:
        starts = range(0, len(words), self.limbs)
        return ",".join(hex(sum(words[at + limb] << 32 * limb for limb in range(self.limbs))) for at in starts)


@dataclass(frozen=True)
class _Bytes:
    _QUALIFIERS: ClassVar[tuple[str, ...]]
    name: str
    size: int
    value: bytes | None = None
    other: bytes | None = None

    def __post_init__(self) -> None:
        _check_size(f"'{self.name}'", self.size)
        for value in (self.value, self.other):
            if value is not None and len(value) != self.size:
                raise DuomaskError(f"'{self.name}' takes {self.size} bytes, but its value has {len(value)}")

    def _parameter(self) -> Parameter:
        return Parameter(_tagged(self.name), 8 * self.size, (), frozenset({BYTES, *self._QUALIFIERS}))

    def _bytes(self) -> int:
        return self.size

    def _pinned(self) -> list[list[int] | None]:
        return [None if value is None else self._words(value) for value in (self.value, self.other)]

    def _full(self) -> list[int]:
        return self._words(b"\xff" * self.size)

    def _words(self, value: bytes) -> list[int]:
        return [int.from_bytes(value[at : at + 4], "little") for at in range(0, self.size, 4)]

    def _text(self, words: list[int]) -> str:
        return b"".join(word.to_bytes(4, "little") for word in words)[: self.size].hex()


class Split(_Bytes):
    """Two pointers, to the two fresh shares of a secret of `size` bytes. `value` and `other` are as for `Secret`."""

    _QUALIFIERS = ("split", "independent")


class Unmasked(_Bytes):
    """A pointer to a secret of `size` bytes, given whole."""

    _QUALIFIERS = ("public", UNMASKED)


class Public(_Bytes):
    """A pointer to `size` bytes that an attacker may know."""

    _QUALIFIERS = ("public",)


@dataclass(frozen=True)
class Random:
    """A pointer to fresh uniform words."""

    words: int

    def __post_init__(self) -> None:
        _check_size("the random words", 4 * self.words, least=0)


@dataclass(frozen=True)
class Scratch:
    """A pointer to `size` zero bytes for the call to use."""

    size: int

    def __post_init__(self) -> None:
        _check_size("a buffer", self.size)


class Output(Scratch):
    """A pointer to `size` bytes that the call must write in full, which shows that it did its work."""


@dataclass(frozen=True)
class Rng:
    """A `duo_rng`, by value. The simulator provides its `fill`."""


Input = Secret | Split | Unmasked | Public
Argument = Input | Random | Scratch | Rng | int

_BYTES: dict[str, type[Split | Unmasked | Public]] = {"split": Split, "unmasked": Unmasked, "public": Public}
_BUFFERS: dict[str, type[Random | Scratch]] = {"random": Random, "out": Output, "scratch": Scratch}
_SHAPE = re.compile(r"u(\d+)(?:x(\d+)(?:/(\d+))?)?")
_EXAMPLES = {
    "secret": "secret:x:u32, secret:keys:u32x27, secret:keys:u32x88/4 or secret:x:u64=0x1234",
    **{kind: f"{kind}:name:16 or {kind}:name:2=00ff, with the size in bytes" for kind in _BYTES},
    **{kind: f"{kind}:16, with the size in bytes" for kind in ("out", "scratch")},
    "random": "random:3, with the number of words",
    "rng": "rng",
}


@checked
def parse_argument(text: str) -> Argument:
    """Read an argument as `duomask tvla` takes it."""
    try:
        return _parse(text)
    except (ValueError, TypeError):
        kind = text.partition(":")[0]
        kinds = f"write an integer, or one of: {', '.join(_EXAMPLES)}"
        hint = f"write {_EXAMPLES[kind]}" if kind in _EXAMPLES else suggest(kind, _EXAMPLES, kinds)
        raise DuomaskError(f"cannot read the argument '{text}'", hint=hint) from None


def _parse(text: str) -> Argument:
    head, equals, tail = text.partition("=")
    values = tail.split("/") if equals else []
    match head.split(":"):
        case ["secret", name, shape] if name.isidentifier() and (found := _SHAPE.fullmatch(shape)):
            numbers = [tuple(int(element, 0) for element in value.split(",")) for value in values]
            masks = int(found[3]) if found[3] else None
            return Secret(name, int(found[1]), int(found[2] or 1), *numbers, masks=masks)
        case [kind, name, size] if kind in _BYTES and name.isidentifier():
            return _BYTES[kind](name, int(size, 0), *map(bytes.fromhex, values))
        case [kind, size] if kind in _BUFFERS and not values:
            return _BUFFERS[kind](int(size, 0))
    return Rng() if text == "rng" else int(text, 0)

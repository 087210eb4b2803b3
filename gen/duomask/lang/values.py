"""What an expression evaluates to: an int, a string, a `Scalar`, a list, `Stored` memory, or something to call."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from duomask.errors import DuomaskError
from duomask.ir import Value
from duomask.lang.affine import Affine
from duomask.lang.modules import Module
from duomask.machine.algebra import signed
from duomask.machine.signature import MAX_WIDTH, Parameter, limb_widths

MAX_LENGTH = 1 << 16


@dataclass(frozen=True)
class Scalar:
    """A run-time word."""

    width: int
    secret: bool
    limbs: tuple[Value, ...]
    sum: Affine | None = None
    most: int | None = None  # if it is known to stay below what its width allows

    @property
    def number(self) -> int | None:
        """Its value, if it is public and known."""
        parts = [limb.literal for limb in self.limbs if limb.literal is not None]
        return sum(part << 32 * index for index, part in enumerate(parts)) if len(parts) == len(self.limbs) else None

    @property
    def highest(self) -> int:
        return next(bound for bound in (self.number, self.most, (1 << self.width) - 1) if bound is not None)

    def as_sum(self) -> Affine:
        number = self.limbs[0].literal
        return self.sum or (Affine(0, ((self.limbs[0], 1),)) if number is None else Affine(signed(number)))


@dataclass(frozen=True)
class Arithmetic:
    """The secret `shares[0] - shares[1]`. To the later stages these are two plain words."""

    shares: tuple[Scalar, ...]

    @property
    def width(self) -> int:
        return self.shares[0].width


@dataclass(frozen=True)
class Stored:
    """A word or an array in memory.

    `places` holds (base, byte offset) for a public word, or for each share of a secret. `axes` holds (length, byte
    stride).
    """

    width: int
    secret: bool
    places: tuple[tuple[Any, int], ...]
    axes: tuple[tuple[int, int], ...] = ()
    writable: bool = False
    volatile: bool = False  # something may write it while this view exists
    unaligned: bool = False
    arithmetic: bool = False
    exposed: bool = False  # a parameter, whose masks the caller may know
    independent: bool = False
    limbs_of: int = 0  # if the elements are limbs, the width of them all
    most: int | None = None  # of a table: its largest entry

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return self.axes[0][0]

    def moved(self, elements: int) -> "Stored":
        places = tuple((base, offset + elements * self.axes[0][1]) for base, offset in self.places)
        return replace(self, places=places, limbs_of=self.limbs_of and self.limbs_of - 32 * elements)

    def first(self) -> "Stored":
        return replace(self, axes=self.axes[1:], width=min(self.width, self.limbs_of or self.width), limbs_of=0)

    def prefix(self, length: int) -> "Stored":
        return replace(self, axes=((length, self.axes[0][1]), *self.axes[1:]))

    def flattened(self) -> "Stored":
        """All its words as one array."""
        count = math.prod(length for length, _ in self.axes)
        return replace(self, axes=((count, self.axes[-1][1] if self.axes else 0),))

    def elements(self) -> list["Stored"]:
        return [self.moved(index).first() for index in range(len(self))]

    def ends(self) -> list["Stored"]:
        """The first element, and the last if it may be a narrower limb. All others are like the first."""
        indices = (0, len(self) - 1) if self.limbs_of else (0,)
        return [self.moved(index).first() for index in indices if len(self)]

    def limbs(self) -> "Stored":
        return replace(self, width=32, axes=((len(limb_widths(self.width)), 4),), limbs_of=self.width, most=None)


def lay_out(like: Parameter, bases: list[Any], start: int = 0) -> Stored:
    """The layout of parameters and buffers. Two bases hold one share each; one holds both, share 0 first."""
    stride = like.share_bytes
    places = [(base, start) for base in bases]
    if like.secret and len(bases) == 1:
        places.append((bases[0], start + stride))
        stride *= 2
    axes: list[tuple[int, int]] = []
    for length in reversed(like.lengths):
        axes.insert(0, (length, stride))
        stride *= length
    return Stored(like.width, like.secret, tuple(places), tuple(axes), arithmetic=like.arithmetic)


def is_array(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, Stored) and bool(value.axes))


def is_word(value: Any) -> bool:
    return isinstance(value, Scalar) or (isinstance(value, Stored) and not value.axes and not value.arithmetic)


def elements(value: Any) -> list[Any]:
    if not is_array(value):
        raise DuomaskError(f"expected an array, found {describe(value)}", hint="only arrays have elements")
    return value if isinstance(value, list) else value.elements()


def leaves(value: Any) -> list[Any]:
    """What lies below all its lists, in order."""
    return [leaf for element in value for leaf in leaves(element)] if isinstance(value, list) else [value]


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    return [map_leaves(function, element) for element in value] if isinstance(value, list) else function(value)


def scalars(value: Any) -> list[Scalar]:
    words = (word for leaf in leaves(value) for word in (leaf.shares if isinstance(leaf, Arithmetic) else [leaf]))
    return [word for word in words if isinstance(word, Scalar)]


def holds_secret(value: Any) -> bool:
    return any(isinstance(x, Arithmetic) or (isinstance(x, Scalar | Stored) and x.secret) for x in leaves(value))


def rebuild(template: Any, words: Iterable[Scalar]) -> Any:
    """`template`, with its words replaced in order."""
    supply = iter(words)

    def fill(value: Any) -> Any:
        if isinstance(value, Arithmetic):
            return Arithmetic((next(supply), next(supply)))
        return next(supply) if isinstance(value, Scalar) else value

    return map_leaves(fill, template)


def all_limbs(values: Any) -> list[Value]:
    return [limb for word in scalars(values) for limb in word.limbs]


def rewire(template: Any, limbs: Iterable[Value]) -> Any:
    """`template`, with the limbs of its words replaced in order."""
    supply = iter(limbs)
    return rebuild(
        template, [Scalar(w.width, w.secret, tuple(next(supply) for _ in w.limbs)) for w in scalars(template)]
    )


def ranged_limbs(values: Any) -> list[tuple[Value, int]]:
    """Each limb, with all the bits that its type allows."""
    ranges = [(1 << bits) - 1 for word in scalars(values) for bits in limb_widths(word.width)]
    return list(zip(all_limbs(values), ranges, strict=True))


def describe(value: Any) -> str:
    if is_array(value):
        return f"an array of {len(value)}"
    if isinstance(value, Arithmetic) or (isinstance(value, Stored) and value.arithmetic):
        return f"an arith{value.width}"
    if isinstance(value, Scalar | Stored):
        return f"a {'secret' if value.secret else 'public'} u{value.width}"
    names = {int: "an int", str: "a string", Module: "a module", type(None): "no value"}
    return names.get(type(value), "a function")


def as_int(value: Any, what: str) -> int:
    if not isinstance(value, int):
        hint = "it must be known at compile time: use a constant or a 'for' variable"
        raise DuomaskError(f"{what} must be an int, but is {describe(value)}", hint=hint)
    return value


def as_width(value: Any) -> int:
    if not 1 <= as_int(value, "a width") <= MAX_WIDTH:
        raise DuomaskError(f"there is no word of that width: widths run from 1 to {MAX_WIDTH}")
    return int(value)


def as_arithmetic_width(width: int) -> int:
    if width > 32:
        raise DuomaskError("an arithmetic sharing has at most 32 bits", hint="add wider words as they are, with +")
    return width


def as_length(value: Any) -> int:
    if not 0 <= as_int(value, "a length") <= MAX_LENGTH:
        raise DuomaskError(f"a length must be between 0 and {MAX_LENGTH}")
    return int(value)

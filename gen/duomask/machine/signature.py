"""The C interface of a generated function: what each pointer points to, and what the caller promises of it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

MAX_WIDTH = 4096
MAX_WORDS = 1 << 14  # in one parameter or buffer
QUALIFIERS = ("public", "independent", "split", "unaligned", "out", "inout")
# Only the argument of a call can have these: a string of bytes, and a secret that is laid out like a public input.
BYTES, UNMASKED = "bytes", "unmasked"


def limb_widths(width: int) -> list[int]:
    return [min(32, width - low) for low in range(0, width, 32)]


def contradiction(qualifiers: frozenset[str]) -> tuple[str, str] | None:
    """Why no parameter can have these qualifiers, and a way out."""
    for pair in (("out", "inout"), ("public", "independent"), ("public", "split"), ("out", "independent")):
        if qualifiers.issuperset(pair):
            return f"a parameter cannot be both '{pair[0]}' and '{pair[1]}'", "drop one of them"
    if "unaligned" in qualifiers and ("inout" in qualifiers or not qualifiers & {"public", "split"}):
        return "only an input or an 'out' that is 'public' or 'split' can be 'unaligned'", "pass aligned words instead"
    return None


@dataclass(frozen=True)
class Cell:
    """One 32-bit limb of a parameter.

    `places` holds (pointer, byte offset): one for a public limb, one for each share.
    """

    width: int
    places: tuple[tuple[str, int], ...]
    lender: "Cell | None" = None  # the earlier cell whose mask it has


@dataclass(frozen=True)
class Parameter:
    name: str
    width: int
    lengths: tuple[int, ...] = ()  # outermost first
    qualifiers: frozenset[str] = frozenset()
    arithmetic: bool = False  # the secret is the difference of its shares
    masks: int | None = None  # so many elements have masks of their own, which the others repeat in turn

    def flaw_of_masks(self) -> tuple[str, str] | None:
        """Why it cannot have that number of masks, and a way out."""
        if self.masks is None:
            return None
        if self.arithmetic or not self.secret:
            return "only a Boolean secret can repeat its masks", "drop 'under'"
        if self.is_read and "independent" not in self.qualifiers:
            return "an input that repeats its masks must be 'independent'", "add that qualifier"
        if not 1 <= self.masks <= math.prod(self.lengths):
            return (
                f"'{self.name}' cannot have {self.masks} masks",
                "give one at least, and one for each element at most",
            )
        return None

    @property
    def secret(self) -> bool:
        return "public" not in self.qualifiers

    @property
    def is_sensitive(self) -> bool:
        return self.secret or UNMASKED in self.qualifiers

    @property
    def is_read(self) -> bool:
        return "out" not in self.qualifiers

    @property
    def is_written(self) -> bool:
        return not self.qualifiers.isdisjoint(("out", "inout"))

    @property
    def pointers(self) -> tuple[str, ...]:
        return (f"{self.name}0", f"{self.name}1") if "split" in self.qualifiers else (self.name,)

    @property
    def share_bytes(self) -> int:
        """What one share of one element takes: whole words, or just its own bytes if it is `unaligned`."""
        return -(-self.width // 8) if "unaligned" in self.qualifiers else 4 * len(limb_widths(self.width))

    @property
    def size(self) -> int:
        """How many bytes each of its pointers points to."""
        interleaved = self.secret and "split" not in self.qualifiers
        return math.prod(self.lengths) * self.share_bytes * (2 if interleaved else 1)

    @property
    def words(self) -> int:
        return -(-self.size // 4)

    def may_be(self, output: "Parameter") -> bool:
        """Whether the caller may pass this parameter's memory as `output` too.

        An `inout` then starts with these words, so the two are not independent, nor is only one of them secret.
        """
        if self.is_written or not output.is_written or self.masks or output.masks:
            return False
        are_alike = self.secret == output.secret and "independent" not in self.qualifiers | output.qualifiers
        return are_alike or not output.is_read

    def locate(self, offset: int) -> tuple[int, int]:
        """Where the limb that holds the byte at `offset` starts, and which of its bytes that is."""
        byte = offset % self.share_bytes % 4
        return offset - byte, byte

    def cells(self) -> list[Cell]:
        widths, cells = limb_widths(self.width), list[Cell]()
        own = len(widths) * (self.masks or math.prod(self.lengths))
        for start in range(0, self.size, self.size // math.prod(self.lengths)):
            for limb, width in enumerate(widths):
                places = [(pointer, start + 4 * limb) for pointer in self.pointers]
                if self.secret and len(places) == 1:
                    places.append((self.name, start + 4 * (limb + len(widths))))
                cells.append(Cell(width, tuple(places), cells[len(cells) % own] if len(cells) >= own else None))
        return cells

    def __str__(self) -> str:
        kind = f"{'arith' if self.arithmetic else 'u'}{self.width}"
        for length in reversed(self.lengths):
            kind = f"[{kind}; {length}]"
        if self.masks:
            kind += f" under {self.masks} masks"
        return " ".join([*(q for q in QUALIFIERS if q in self.qualifiers), f"{self.name}: {kind}"])


@dataclass(frozen=True)
class Signature:
    name: str
    parameters: tuple[Parameter, ...]
    random_words: int = 0

    @property
    def pointers(self) -> list[str]:
        return [*(pointer for parameter in self.parameters for pointer in parameter.pointers), "random"]

    def in_place(self) -> Iterator[tuple[Parameter, Parameter]]:
        """Each input with each output that the caller may have put in the same memory."""
        outputs = [parameter for parameter in self.parameters if parameter.is_written]
        return ((read, output) for read in self.parameters for output in outputs if read.may_be(output))

    def aliases(self) -> dict[str, list[str]]:
        """The same by pointer."""
        aliases: dict[str, list[str]] = {pointer: [] for pointer in self.pointers}
        for read, output in self.in_place():
            for pointer in read.pointers:
                aliases[pointer] += output.pointers
        return aliases

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.parameters))})"

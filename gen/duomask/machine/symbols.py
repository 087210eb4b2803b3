"""Public words whose numbers only the caller or the linker knows."""

from dataclasses import dataclass

# A word's taint says what it was computed from. Along one path, that is the same for all inputs.
PUBLIC = 1  # a public input, or a revealed value
RANDOM = 2
SECRET = 4  # a secret, or a share of one
UNKNOWN = 8  # something that has no model, such as what the caller left in a register
PLACE = 16  # a pointer or a token


class Symbol:
    """Any word that is not a number."""

    __slots__ = ()
    taint = PLACE


@dataclass(slots=True, unsafe_hash=True)
class Pointer(Symbol):
    """No offset leads into another region."""

    region: str
    offset: int = 0


@dataclass(slots=True, unsafe_hash=True)
class Token(Symbol):
    """A word that can be moved, and loses its meaning in any computation: a return address, or an interrupt mask."""

    meaning: str
    address: int = 0

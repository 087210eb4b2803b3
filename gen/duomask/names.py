"""Names that go into C and assembly."""

import re

from duomask.errors import DuomaskError, Position

_KEYWORDS = """
    alignas alignof and asm auto bool break case catch char class const constexpr continue default delete do double else
    enum explicit export extern false float for friend goto if inline int linux long mutable namespace new not nullptr
    operator or private protected public register restrict return short signed sizeof static struct switch template
    this throw true try typedef typename typeof union unix unsigned using virtual void volatile while xor
"""


def check_name(name: str, position: Position | None = None, is_function: bool = True) -> None:
    if not re.fullmatch(r"[A-Za-z_]\w{0,199}", name, flags=re.ASCII):
        raise DuomaskError(f"{name!r} is not a C identifier", position, "use letters, digits and '_', a letter first")
    taken = name in _KEYWORDS.split() or re.fullmatch(r"u?int\w*_t|__\w*|_[A-Z]\w*", name)
    if taken or (is_function and re.fullmatch(r"duo_opaque|duo_table_\d+|main", name)):
        raise DuomaskError(f"the name '{name}' is taken in C or C++", position, "choose another")

"""Names that go into C and assembly."""

import re

from duomask.errors import DuomaskError, Position
from duomask.support.typecheck import require

# Of C and C++, with what their compilers define unasked.
_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char16_t char32_t char8_t class co_await
    co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype default delete do
    double dynamic_cast else enum explicit export extern false float for friend goto i386 if inline int linux long
    mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register
    reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch
    template this thread_local throw true try typedef typeid typename typeof typeof_unqual union unix unsigned using
    virtual void volatile wchar_t while xor xor_eq NULL
"""
# For the implementation, and by <stdint.h>.
_RESERVED = r"""(?x) __\w* | _[A-Z]\w* | u?int\w*_t
    | (U?INT(\d+|_LEAST\d+|_FAST\d+|PTR|MAX) | SIZE | PTRDIFF | SIG_ATOMIC | WCHAR | WINT) _ (MIN|MAX|WIDTH)
    | U?INT(\d+|MAX)_C
"""
# Only outside a function: what generated C defines, what C++ and the standard headers declare, and what a C compiler
# calls of its own accord.
_GLOBAL = r"""(?x) duo_opaque | duo_table_\d+ | DUO_WORD | DUO_BYTE
    | main | std | defined | offsetof | size_t | ptrdiff_t | mem(cpy|move|set|cmp)
"""


def check_name(name: str, position: Position | None = None, is_function: bool = True) -> None:
    require("name", name, str)
    if not re.fullmatch(r"[A-Za-z_]\w{0,199}", name, flags=re.ASCII):
        hint = "use up to 200 letters, digits and '_', a letter first"
        raise DuomaskError(f"{name!r} is not a C identifier", position, hint)
    if name in _KEYWORDS.split() or re.fullmatch(_RESERVED, name) or (is_function and re.fullmatch(_GLOBAL, name)):
        raise DuomaskError(f"the name '{name}' is taken in C or C++", position, "choose another")

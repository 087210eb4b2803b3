"""Operations on plain words of any width, as operations on 32-bit limbs. Bits above the width are always zero."""

from collections.abc import Sequence

from duomask.ir import Value, constant
from duomask.ir.builder import Builder
from duomask.machine.algebra import ONES
from duomask.machine.signature import limb_widths

Wide = Sequence[Value]
_BITWISE = {"xor": "xor", "bit_and": "and", "bit_or": "or"}


def operate(code: Builder, name: str, width: int, a: Wide, b: Wide | int = 0) -> Wide:
    """`name` is as in std/operators.duo."""
    if isinstance(b, int):
        if name == "invert":
            return [
                code.compute("xor", limb, (1 << bits) - 1) for limb, bits in zip(a, limb_widths(width), strict=True)
            ]
        if name == "resize":
            return cut(code, b, a)
        if name == "times":
            return _times(code, width, a, b)
        if name == "ror":
            return _rotate(code, width, a, b)
        if name == "sar":
            return _shift_signed(code, width, a, b)
        return _shift(code, width, a, b if name == "shl" else -b)
    if name in _BITWISE:
        return [code.compute(_BITWISE[name], x, y) for x, y in zip(a, b, strict=True)]
    if name in ("add", "sub"):
        return _add(code, name, width, a, b)
    if name == "mul":
        return [code.compute(name, *a, *b)]
    if name == "sar":
        return _shift_signed(code, width, a, b)
    if width > 32:
        return _move_limbs(code, name, width, a, b[0])
    return cut(code, width, [_shift_by_register(code, name, width, a[0], b[0])])


def literal(width: int, number: int) -> Wide:
    return [constant(number >> 32 * index & ONES) for index in range(len(limb_widths(width)))]


def cut(code: Builder, width: int, limbs: Wide) -> Wide:
    """Cut or zero-extend."""
    padded = [*limbs, *literal(width, 0)]
    return [code.compute("and", limb, (1 << bits) - 1) for limb, bits in zip(padded, limb_widths(width), strict=False)]


def _shift(code: Builder, width: int, limbs: Wide, left: int) -> Wide:
    def window(low: int) -> Value:
        index, bits = divmod(low, 32)
        below, above = (limbs[i] if 0 <= i < len(limbs) else constant(0) for i in (index, index + 1))
        if not bits:
            return below
        return code.compute("xor", code.compute("shr", below, bits), code.compute("shl", above, 32 - bits))

    return cut(code, width, [window(low - left) for low in range(0, width, 32)])


def _rotate(code: Builder, width: int, limbs: Wide, right: int) -> Wide:
    if width == 32:
        return [code.compute("ror", limbs[0], right)]
    return operate(code, "xor", width, _shift(code, width, limbs, -right), _shift(code, width, limbs, width - right))


def _shift_by_register(code: Builder, name: str, width: int, word: Value, amount: Value) -> Value:
    if name in ("shl", "shr") or (name, width) == ("ror", 32):
        return code.compute(name, word, amount)
    rest = code.compute("sub", width, amount)
    if width == 32:
        return code.compute("ror", word, code.compute("and", rest, 31))
    right, left = (amount, rest) if name == "ror" else (rest, amount)
    return code.compute("xor", code.compute("shr", word, right), code.compute("shl", word, left))


def _move_limbs(code: Builder, name: str, width: int, limbs: Wide, amount: Value) -> Wide:
    """By a run-time amount: within the limbs first, and then by whole limbs, for each further bit of the amount."""
    if name == "rol":
        return _move_limbs(code, "ror", width, _rotate(code, width, limbs, 1), code.compute("sub", width - 1, amount))
    if name == "ror" and width % 32:
        around = _move_limbs(code, "shl", width, _shift(code, width, limbs, 1), code.compute("sub", width - 1, amount))
        return operate(code, "xor", width, _move_limbs(code, "shr", width, limbs, amount), around)
    forth, back, step = ("shl", "shr", -1) if name == "shl" else ("shr", "shl", 1)

    def limb(at: int) -> Value:
        return limbs[at % len(limbs)] if name == "ror" or 0 <= at < len(limbs) else constant(0)

    bits = code.compute("and", amount, 31)
    rest = code.compute("xor", bits, 31)  # in two steps, since 32 places are too many for one
    spills = [code.compute(back, code.compute(back, limb(at + step), 1), rest) for at in range(len(limbs))]
    limbs = operate(code, "xor", width, [code.compute(forth, x, bits) for x in limbs], spills)
    for level in range((len(limbs) - 1).bit_length()):
        moves = _spread(code, amount, 5 + level)
        moved = [code.compute("and", limb(at + (step << level)), moves) for at in range(len(limbs))]
        kept = [code.compute("and", x, code.compute("not", moves)) for x in limbs]
        limbs = operate(code, "xor", width, kept, moved)
    return cut(code, width, limbs)


def _spread(code: Builder, word: Value, bit: int) -> Value:
    return code.compute("sar", code.compute("shl", word, 31 - bit), 31)


def _shift_signed(code: Builder, width: int, limbs: Wide, amount: Wide | int) -> Wide:
    if width <= 32:
        places = code.compute("add", min(amount, width - 1) if isinstance(amount, int) else amount[0], 32 - width)
        return cut(code, width, [code.compute("sar", code.compute("shl", limbs[0], 32 - width), places)])
    ones, sign = literal(width, (1 << width) - 1), _spread(code, limbs[-1], (width - 1) % 32)
    vacated = operate(code, "xor", width, ones, operate(code, "shr", width, ones, amount))
    filling = [code.compute("and", sign, lanes) for lanes in vacated]
    return operate(code, "xor", width, operate(code, "shr", width, limbs, amount), filling)


def _add(code: Builder, name: str, width: int, a: Wide, b: Wide) -> Wide:
    carry, result = constant(0), []
    for x, y in zip(a, b, strict=True):
        result.append(code.compute(name, code.compute(name, x, y), carry))
        if len(result) < len(a):  # the carry out is a majority of the top bits
            p, q = (x, code.compute("not", result[-1])) if name == "add" else (code.compute("not", x), result[-1])
            majority = code.compute("or", code.compute("and", p, y), code.compute("and", code.compute("or", p, y), q))
            carry = code.compute("shr", majority, 31)
    return cut(code, width, result)


def _times(code: Builder, width: int, limbs: Wide, factor: int) -> Wide:
    product = literal(width, 0)
    for bit in range(factor.bit_length()):
        if factor >> bit & 1:
            product = _add(code, "add", width, product, _shift(code, width, limbs, bit))
    return product

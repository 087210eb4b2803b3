"""Operators: computed here on ints, spread over arrays, and left to the runtime on words."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from duomask.errors import DuomaskError
from duomask.lang.ranges import at_most, bounded, shifted
from duomask.lang.runtime import Runtime
from duomask.lang.values import Arithmetic, Scalar, as_length, describe, elements, holds_secret, is_array
from duomask.machine.signature import MAX_WIDTH

MAX_INT_BITS = 16 * MAX_WIDTH
_MAX_MULTIPLIED_BITS = 256  # the code grows with their square
_ON_INTS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.floordiv,
    "%": operator.mod,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ON_WORDS = {"+": "add", "-": "sub", "&": "bit_and", "|": "bit_or", "^": "xor"}
_SHIFTS = {"<<": "shl", ">>": "shr"}
# Each with whether it swaps the operands, and whether it inverts the answer.
_COMPARISONS = {
    "==": ("equal", False, False),
    "!=": ("equal", False, True),
    "<": ("less", False, False),
    ">=": ("less", False, True),
    ">": ("less", True, False),
    "<=": ("less", True, True),
}


def spread(runtime: Runtime, function: Callable[..., Any], *operands: Any) -> Any:
    """Apply `function` to each element. An operand that is no array serves all."""
    lengths = sorted({len(operand) for operand in operands if is_array(operand)})
    if not lengths:
        return function(*map(runtime.fetch, operands))
    if len(lengths) > 1:
        raise DuomaskError(f"the arrays have {lengths[0]} and {lengths[1]} elements", hint="slice the longer one")
    runtime.spend(lengths[0])
    columns = [elements(operand) if is_array(operand) else [operand] * lengths[0] for operand in operands]
    return [spread(runtime, function, *row) for row in zip(*columns, strict=True)]


def binary(runtime: Runtime, symbol: str, left: Any, right: Any) -> Any:
    if symbol == "++":
        joined = elements(runtime.fetch(left)) + elements(runtime.fetch(right))
        as_length(len(joined))
        return runtime.nested(joined)
    return spread(runtime, partial(_binary, runtime, symbol), left, right)


def unary(runtime: Runtime, symbol: str, operand: Any) -> Any:
    if symbol == "-":
        return binary(runtime, "-", 0, operand)
    return spread(runtime, lambda a: ~a if isinstance(a, int) else runtime.operate("invert", runtime.word(a)), operand)


def shift(runtime: Runtime, name: str, operand: Any, amount: Any) -> Scalar:
    word = runtime.word(operand)
    if not isinstance(amount, int):
        amount = run_time_index(runtime, amount, "a shift amount")
    elif name in ("rol", "ror"):
        name, amount = "ror", (amount if name == "ror" else -amount) % word.width
    elif amount < 0:
        raise DuomaskError("a shift amount cannot be negative", hint="shift the other way")
    else:
        amount = min(amount, word.width)
    return word if amount == 0 else runtime.operate(name, word, amount)


def run_time_index(runtime: Runtime, value: Any, what: str) -> Scalar:
    word = runtime.word(value)
    if word.secret:
        hint = "it would show in power or timing; choose with 'a if c else b' instead"
        raise DuomaskError(f"{what} cannot be secret", hint=hint)
    for upper in runtime.limbs(word)[1:] if word.highest >> 32 else ():
        runtime.require_zero(upper)
    return word if word.width == 32 else at_most(runtime.operate("resize", word, 32), word.highest)


def truth(runtime: Runtime, value: Any) -> Scalar:
    """A u1 that is set unless the value is zero."""
    if isinstance(value, int):
        return runtime.constant(1, int(bool(value)))
    word = runtime.word(value)
    if runtime.in_gadget and word.secret:
        raise DuomaskError("in a gadget, a condition cannot be secret", hint="make this a 'fn'")
    return word if word.width == 1 else _compare(runtime, "!=", word, runtime.constant(word.width, 0))


def choose(runtime: Runtime, condition: Scalar, then: Any, otherwise: Any) -> Scalar:
    """Two ints give a u32, as in a table."""
    width = next((runtime.word(side).width for side in (then, otherwise) if not isinstance(side, int)), 32)
    a, b = runtime.word(then, width), runtime.word(otherwise, width)
    return at_most(runtime.library("conditions", "choose", condition, a, b), max(a.highest, b.highest))


def field(runtime: Runtime, word: Scalar, start: Any, length: int) -> Scalar:
    """`length` bits of a word."""
    moved = _binary(runtime, ">>", word, _first_bit(runtime, word, start, length))
    return at_most(runtime.operate("resize", moved, length), moved.highest)


def with_field(runtime: Runtime, word: Scalar, start: Any, length: int, new: Any) -> Scalar:
    start = _first_bit(runtime, word, start, length)
    lanes = shift(runtime, "shl", runtime.constant(word.width, (1 << length) - 1), start)
    placed = shift(runtime, "shl", runtime.operate("resize", runtime.word(new, length), word.width), start)
    return runtime.operate("xor", runtime.operate("bit_and", word, runtime.operate("invert", lanes)), placed)


def _first_bit(runtime: Runtime, word: Scalar, start: Any, length: int) -> Scalar | int:
    if not 1 <= length <= word.width or (isinstance(start, int) and not 0 <= start <= word.width - length):
        hint = "bits count from 0; ranges leave out their end"
        raise DuomaskError(f"these are not bits of {describe(word)}", hint=hint)
    if isinstance(start, int):
        return start
    position = run_time_index(runtime, start, "the number of a bit")
    runtime.require_below(position, word.width - length + 1)
    return position


def _binary(runtime: Runtime, symbol: str, left: Any, right: Any) -> Any:
    if isinstance(left, int) and isinstance(right, int):
        return _on_ints(symbol, left, right)
    if isinstance(left, Arithmetic) or isinstance(right, Arithmetic):
        return _on_arithmetic(runtime, symbol, left, right)
    if symbol in _SHIFTS:
        word = runtime.word(left, 32 if isinstance(left, int) else None)
        result = shift(runtime, _SHIFTS[symbol], word, right)
        return shifted(result, symbol, word, right)
    if symbol == "*":
        return bounded(_product(runtime, left, right), symbol, left, right)
    width = runtime.word(right if isinstance(left, int) else left).width
    if symbol in ("/", "%"):
        return bounded(_divided(runtime, runtime.word(left, width), right)[symbol == "%"], symbol, left, right)
    left, right = runtime.word(left, width), runtime.word(right, width)
    secrets = left.secret + right.secret
    if runtime.in_gadget and symbol != "^" and secrets > (symbol == "&"):
        hint = "name the shares, or call a gadget"
        raise DuomaskError(f"in a gadget, '{symbol}' does not apply to secrets", hint=hint)
    if symbol in _COMPARISONS:
        return _compare(runtime, symbol, left, right)
    return bounded(runtime.operate(_ON_WORDS[symbol], left, right), symbol, left, right)


def _compare(runtime: Runtime, symbol: str, left: Scalar, right: Scalar) -> Scalar:
    name, swaps, inverts = _COMPARISONS[symbol]
    answer: Scalar = runtime.library("conditions", name, *((right, left) if swaps else (left, right)))
    return runtime.operate("invert", answer) if inverts else answer


def _product(runtime: Runtime, left: Any, right: Any) -> Scalar:
    word, factor = (runtime.word(right), left) if isinstance(left, int) else (runtime.word(left), right)
    if holds_secret([word, factor]):
        is_easy = isinstance(factor, int) and word.width <= 32
        hint = f"write u{word.width}(arith(...) * {factor})" if is_easy else "shift and add"
        raise DuomaskError(f"'*' does not apply to {describe(left)} and {describe(right)}", hint=hint)
    if isinstance(factor, int):
        return runtime.operate("times", word, factor % (1 << word.width))
    a, b = sorted((word, runtime.word(factor, word.width)), key=lambda x: (x.number is not None, -x.highest))
    if b.number is not None:
        return runtime.operate("times", a, b.number)
    if runtime.in_gadget and a.width == 32 and runtime.has_multiplier:
        return runtime.operate("mul", a, b)
    product: Scalar = _without_multiplier(runtime, "product", a, b, b.highest)
    return product


def _divided(runtime: Runtime, word: Scalar, by: Any) -> list[Scalar]:
    """The quotient and the remainder."""
    divisor = runtime.word(by, word.width).number
    if word.secret:
        raise DuomaskError("a secret cannot be divided", hint="for a power of two, use >> or &")
    if divisor is None:
        raise DuomaskError("a divisor must be known at compile time", hint="unroll the loop with 'for'")
    if isinstance(by, int) and by < 0:
        raise DuomaskError("a word has no sign, so its divisor cannot be negative", hint="negate the result instead")
    _on_ints("/", 0, divisor)
    return list(_without_multiplier(runtime, "divided", word, divisor, word.highest))


def _without_multiplier(runtime: Runtime, name: str, word: Scalar, *rest: Any) -> Any:
    if word.width > _MAX_MULTIPLIED_BITS:
        message = f"words of more than {_MAX_MULTIPLIED_BITS} bits cannot be divided, or multiplied with each other"
        raise DuomaskError(message, hint="cut them, or work on their limbs(...)")
    return runtime.library("plain", name, word, *rest)


def _on_arithmetic(runtime: Runtime, symbol: str, left: Any, right: Any) -> Arithmetic:
    """Share by share in a gadget, or with a public word. Two sharings may be related, so they go to a gadget."""
    sharing, other = (left, right) if isinstance(left, Arithmetic) else (right, left)
    width = sharing.width
    if symbol == "*":
        return _multiple(runtime, sharing, other)
    if symbol in ("/", "%"):
        raise DuomaskError("a secret cannot be divided", hint="for a power of two, convert it and use >> or &")
    if symbol not in ("+", "-"):
        raise DuomaskError(f"'{symbol}' does not apply to an arithmetic sharing", hint="convert it, as in u32(...)")

    def shares(value: Any) -> tuple[Scalar, ...]:
        if holds_secret(value):
            return runtime.arithmetic_word(value, width).shares
        return runtime.word(value, width), runtime.constant(width, 0)

    x, y = shares(left), shares(right)
    if not runtime.in_gadget and isinstance(right, Arithmetic):
        if isinstance(left, Arithmetic):
            total: Arithmetic = runtime.arithmetic(_ON_WORDS[symbol], left, right)
            return total
        if symbol == "-":  # swapping the shares negates a sharing, and leaves its mask as simple as it is
            return Arithmetic((runtime.operate("add", x[0], y[1]), y[0]))
    return Arithmetic(tuple(runtime.operate(_ON_WORDS[symbol], a, b) for a, b in zip(x, y, strict=True)))


def _multiple(runtime: Runtime, sharing: Arithmetic, by: Any) -> Arithmetic:
    factor = by if isinstance(by, int) else None if holds_secret(by) else runtime.word(by, sharing.width).number
    if factor is None:
        hint = "the factor must be known at compile time: use a constant or a 'for' variable"
        raise DuomaskError(f"an arithmetic sharing cannot be multiplied by {describe(by)}", hint=hint)
    factor %= 1 << sharing.width
    if runtime.in_gadget:
        return Arithmetic(tuple(runtime.operate("times", share, factor) for share in sharing.shares))
    product: Arithmetic = runtime.arithmetic("times", sharing, factor)
    return product


def _on_ints(symbol: str, left: int, right: int) -> int:
    if symbol in ("/", "%") and right == 0:
        raise DuomaskError("division by zero", hint="guard it with 'if'")
    if symbol in _SHIFTS and not 0 <= right <= MAX_INT_BITS:
        raise DuomaskError(f"a shift amount must be between 0 and {MAX_INT_BITS}")
    result = int(_ON_INTS[symbol](left, right))
    if result.bit_length() > MAX_INT_BITS:
        raise DuomaskError(f"an int is limited to {MAX_INT_BITS} bits")
    return result

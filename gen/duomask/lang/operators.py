"""Operators: computed here on ints, spread over arrays, and left to the runtime on words."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from duomask.errors import DuomaskError
from duomask.lang.runtime import Runtime
from duomask.lang.values import Arithmetic, Scalar, as_length, describe, elements, holds_secret, is_array
from duomask.machine.signature import MAX_WIDTH

MAX_INT_BITS = 16 * MAX_WIDTH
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
_PRODUCTS = "only a public word and an int can be multiplied; for a secret, shift and add"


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
        if word.width > 32:
            raise DuomaskError("a word wider than 32 bits shifts only by an int", hint="unroll the loop with 'for'")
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
        hint = "it would show in power or timing; compute with logic instead"
        raise DuomaskError(f"{what} cannot be secret", hint=hint)
    for upper in runtime.limbs(word)[1:]:
        runtime.require_zero(upper)
    return word if word.width == 32 else runtime.operate("resize", word, 32)


def _binary(runtime: Runtime, symbol: str, left: Any, right: Any) -> Any:
    if isinstance(left, int) and isinstance(right, int):
        return _on_ints(symbol, left, right)
    if isinstance(left, Arithmetic) or isinstance(right, Arithmetic):
        return _on_arithmetic(runtime, symbol, left, right)
    if symbol in _SHIFTS:
        return shift(runtime, _SHIFTS[symbol], runtime.word(left, 32) if isinstance(left, int) else left, right)
    if symbol == "*":
        word, factor = (right, left) if isinstance(left, int) else (left, right)
        if isinstance(word, Scalar) and not word.secret and isinstance(factor, int):
            return runtime.operate("times", word, factor % (1 << word.width))
    if symbol not in _ON_WORDS:
        hint = _PRODUCTS if symbol == "*" else "this operator is for compile-time ints"
        raise DuomaskError(f"'{symbol}' does not apply to {describe(left)} and {describe(right)}", hint=hint)
    width = runtime.word(right if isinstance(left, int) else left).width
    left, right = runtime.word(left, width), runtime.word(right, width)
    secrets = left.secret + right.secret
    if runtime.in_gadget and symbol != "^" and secrets > (symbol == "&"):
        hint = "name the shares, or call a gadget"
        raise DuomaskError(f"in a gadget, '{symbol}' does not apply to secrets", hint=hint)
    return runtime.operate(_ON_WORDS[symbol], left, right)


def _on_arithmetic(runtime: Runtime, symbol: str, left: Any, right: Any) -> Arithmetic:
    """Share by share in a gadget, or with a public word. Two sharings may be related, so they go to a gadget."""
    if symbol not in ("+", "-"):
        hint = "convert it, as in u32(...)" if symbol in _ON_WORDS | _SHIFTS else "it has only + and -"
        raise DuomaskError(f"'{symbol}' does not apply to an arithmetic sharing", hint=hint)
    width = (left if isinstance(left, Arithmetic) else right).width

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


def _on_ints(symbol: str, left: int, right: int) -> int:
    if symbol in ("/", "%") and right == 0:
        raise DuomaskError("division by zero", hint="guard it with 'if'")
    if symbol in _SHIFTS and not 0 <= right <= MAX_INT_BITS:
        raise DuomaskError(f"a shift amount must be between 0 and {MAX_INT_BITS}")
    result = int(_ON_INTS[symbol](left, right))
    if result.bit_length() > MAX_INT_BITS:
        raise DuomaskError(f"an int is limited to {MAX_INT_BITS} bits")
    return result

"""Operators: computed here on ints, spread over arrays, and left to the machine on words."""

import operator
from collections.abc import Callable
from typing import Any

from duomask.errors import DuomaskError
from duomask.lang.machine import Machine
from duomask.lang.values import Arithmetic, Word, as_length, describe, elements, holds_secret, is_array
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


def spread(machine: Machine, function: Callable[..., Any], *operands: Any) -> Any:
    """Apply `function` to each element. An operand that is no array serves all."""
    lengths = sorted({len(operand) for operand in operands if is_array(operand)})
    if not lengths:
        return function(*operands)
    if len(lengths) > 1:
        raise DuomaskError(f"the arrays have {lengths[0]} and {lengths[1]} elements", hint="slice the longer one")
    machine.spend(lengths[0])
    columns = [elements(operand) if is_array(operand) else [operand] * lengths[0] for operand in operands]
    return [spread(machine, function, *row) for row in zip(*columns, strict=True)]


def binary(machine: Machine, symbol: str, left: Any, right: Any) -> Any:
    if symbol == "++":
        joined = elements(machine.fetch(left)) + elements(machine.fetch(right))
        as_length(len(joined))
        return machine.nested(joined)
    return spread(machine, lambda a, b: _binary(machine, symbol, machine.fetch(a), machine.fetch(b)), left, right)


def unary(machine: Machine, symbol: str, operand: Any) -> Any:
    if symbol == "-":
        return binary(machine, "-", 0, operand)
    return spread(machine, lambda a: ~a if isinstance(a, int) else machine.operate("invert", machine.word(a)), operand)


def shift(machine: Machine, name: str, operand: Any, amount: Any) -> Word:
    word, amount = machine.word(operand), machine.fetch(amount)
    if not isinstance(amount, int):
        amount = run_time_index(machine, amount, "a shift amount")
        if word.width > 32:
            raise DuomaskError("a word wider than 32 bits shifts only by an int", hint="unroll the loop with 'for'")
    elif name in ("rol", "ror"):
        name, amount = "ror", (amount if name == "ror" else -amount) % word.width
    elif amount < 0:
        raise DuomaskError("a shift amount cannot be negative", hint="shift the other way")
    else:
        amount = min(amount, word.width)
    return word if amount == 0 else machine.operate(name, word, amount)


def run_time_index(machine: Machine, value: Any, what: str) -> Word:
    word = machine.word(value)
    if word.secret:
        raise DuomaskError(
            f"{what} cannot be secret", hint="it would show in power or timing; compute with logic instead"
        )
    for upper in machine.limbs(word)[1:]:
        machine.require_zero(upper)
    return word if word.width == 32 else machine.operate("resize", word, 32)


def _binary(machine: Machine, symbol: str, left: Any, right: Any) -> Any:
    if isinstance(left, int) and isinstance(right, int):
        return _on_ints(symbol, left, right)
    if isinstance(left, Arithmetic) or isinstance(right, Arithmetic):
        return _on_arithmetic(machine, symbol, left, right)
    if symbol in _SHIFTS:
        return shift(machine, _SHIFTS[symbol], machine.word(left, 32) if isinstance(left, int) else left, right)
    if symbol == "*":
        word, factor = (right, left) if isinstance(left, int) else (left, right)
        if isinstance(word, Word) and not word.secret and isinstance(factor, int):
            return machine.operate("times", word, factor % (1 << word.width))
    if symbol not in _ON_WORDS:
        hint = _PRODUCTS if symbol == "*" else "this operator is for compile-time ints"
        raise DuomaskError(f"'{symbol}' does not apply to {describe(left)} and {describe(right)}", hint=hint)
    width = machine.word(right if isinstance(left, int) else left).width
    left, right = machine.word(left, width), machine.word(right, width)
    secrets = left.secret + right.secret
    if machine.in_gadget and symbol != "^" and secrets > (symbol == "&"):
        raise DuomaskError(
            f"in a gadget, '{symbol}' does not apply to secrets", hint="name the shares, or call a gadget"
        )
    return machine.operate(_ON_WORDS[symbol], left, right)


def _on_arithmetic(machine: Machine, symbol: str, left: Any, right: Any) -> Arithmetic:
    """Share by share in a gadget, or with a public word. Two sharings may be related, so they go to a gadget."""
    if symbol not in ("+", "-"):
        hint = "convert it, as in u32(...)" if symbol in _ON_WORDS | _SHIFTS else "it has only + and -"
        raise DuomaskError(f"'{symbol}' does not apply to an arithmetic sharing", hint=hint)
    width = (left if isinstance(left, Arithmetic) else right).width

    def shares(value: Any) -> tuple[Word, ...]:
        if holds_secret(value):
            return machine.arithmetic_word(value, width).shares
        return machine.word(value, width), machine.constant(width, 0)

    x, y = shares(left), shares(right)
    if not machine.in_gadget and isinstance(right, Arithmetic):
        if isinstance(left, Arithmetic):
            total: Arithmetic = machine.arithmetic(_ON_WORDS[symbol], left, right)
            return total
        if symbol == "-":  # swapping the shares negates a sharing, and leaves its mask as simple as it is
            return Arithmetic((machine.operate("add", x[0], y[1]), y[0]))
    return Arithmetic(tuple(machine.operate(_ON_WORDS[symbol], a, b) for a, b in zip(x, y, strict=True)))


def _on_ints(symbol: str, left: int, right: int) -> int:
    if symbol in ("/", "%") and right == 0:
        raise DuomaskError("division by zero", hint="guard it with 'if'")
    if symbol in _SHIFTS and not 0 <= right <= MAX_INT_BITS:
        raise DuomaskError(f"a shift amount must be between 0 and {MAX_INT_BITS}")
    result = int(_ON_INTS[symbol](left, right))
    if result.bit_length() > MAX_INT_BITS:
        raise DuomaskError(f"an int is limited to {MAX_INT_BITS} bits")
    return result

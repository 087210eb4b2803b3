"""The built-in functions. Each takes the machine, then its arguments."""

from collections.abc import Callable
from typing import Any

from duomask.errors import DuomaskError, suggest
from duomask.lang.machine import Machine
from duomask.lang.operators import shift, spread
from duomask.lang.values import (
    Arithmetic,
    Cast,
    Memory,
    Word,
    as_arithmetic_width,
    as_int,
    as_width,
    describe,
    elements,
    holds_secret,
    is_array,
)
from duomask.machine.isa.ise import MASKED_BY_NAME
from duomask.machine.options import Options


def cast(machine: Machine, width: int, value: Any) -> Any:
    def one(item: Any) -> Word:
        if isinstance(item, int):
            return machine.constant(width, item % (1 << width))
        word = machine.word(machine.arithmetic("to_boolean", item) if isinstance(item, Arithmetic) else item)
        return word if word.width == width else machine.operate("resize", word, width)

    return spread(machine, lambda item: one(machine.fetch(item)), value)


def require_gadget(machine: Machine, what: str) -> None:
    if not machine.in_gadget:
        raise DuomaskError(f"{what} belongs in a gadget", hint="move this code into a 'gadget'")


def _of_secrecy(machine: Machine, value: Any, secret: bool, name: str, width: int | None = None) -> Word:
    word = machine.word(value, width)
    if word.secret != secret:
        wanted = "secret" if secret else "public"
        raise DuomaskError(f"{name} takes a {wanted} word, not {describe(word)}", hint="check what is passed here")
    return word


def _mask(machine: Machine, value: Any) -> Any:
    return spread(machine, lambda x: machine.operate("mask_fresh", _of_secrecy(machine, x, False, "mask")), value)


def _refresh(machine: Machine, value: Any) -> Any:
    def one(x: Any) -> Any:
        if isinstance(x, Arithmetic):
            return machine.arithmetic("remask", x)
        return machine.operate("remask", _of_secrecy(machine, x, True, "refresh"))

    return spread(machine, lambda x: one(machine.fetch(x)), value)


def _arith(machine: Machine, value: Any) -> Any:
    def one(x: Any) -> Any:
        word = _of_secrecy(machine, x, True, "arith")
        as_arithmetic_width(word.width)
        return machine.arithmetic("from_boolean", word)

    return spread(machine, one, value)


def _reveal(machine: Machine, value: Any) -> Any:
    if machine.in_gadget:
        raise DuomaskError("a gadget cannot reveal", hint="return the secret, and reveal it in a function")

    def one(x: Any) -> Any:
        if isinstance(x, Arithmetic):
            return machine.arithmetic("reveal", x)
        return machine.reveal(_of_secrecy(machine, x, True, "reveal"))

    return spread(machine, lambda x: one(machine.fetch(x)), value)


def _limbs(machine: Machine, value: Any) -> Any:
    return value.limbs() if isinstance(value, Memory) and not value.axes else machine.limbs(machine.word(value))


def _from_limbs(machine: Machine, array: Any) -> Word:
    limbs = [machine.word(limb) for limb in elements(array)]
    if not limbs or any(limb.width != 32 for limb in limbs[:-1]) or limbs[-1].width > 32:
        raise DuomaskError("limbs must be u32, but for the last, which may be narrower", hint="convert them first")
    if len({limb.secret for limb in limbs}) > 1:
        raise DuomaskError("limbs must be all secret or all public", hint="mask the public ones")
    as_width(sum(limb.width for limb in limbs))
    return machine.from_limbs(limbs)


def _field(machine: Machine, name: str, words: list[Any], *rest: Any) -> Any:
    return spread(machine, lambda *row: machine.operate(name, *(machine.word(x, 32) for x in row), *rest), *words)


def _gf_affine(machine: Machine, x: Any, columns: Any) -> Any:
    if not is_array(columns):
        return _field(machine, "field_matrix", [x], _of_secrecy(machine, columns, False, "a matrix", 64))
    images = [machine.number(machine.word(column, 8)) for column in elements(columns)]
    if len(images) != 8 or None in images:
        raise DuomaskError("gf_affine takes eight constant bytes", hint="give the image of each bit, lowest first")
    return _field(machine, "field_linear", [x], images)


def _describes(value: Any) -> Word | Memory | Arithmetic:
    if is_array(value) and len(value):
        return _describes(elements(value)[0])
    if not isinstance(value, Word | Memory | Arithmetic):
        raise DuomaskError(f"expected a word, found {describe(value)}", hint="give it a width, as in u32(...)")
    return value


def _two_shares(machine: Machine, first: Any, second: Any) -> tuple[Word, ...]:
    require_gadget(machine, "making a secret from shares")
    width = machine.word(second if isinstance(first, int) else first).width
    return tuple(_of_secrecy(machine, share, False, "shares", width) for share in (first, second))


def _arith_shares(machine: Machine, first: Any, second: Any) -> Arithmetic:
    sharing = Arithmetic(_two_shares(machine, first, second))
    as_arithmetic_width(sharing.width)
    return sharing


def _draw(machine: Machine, kind: str) -> Word:
    require_gadget(machine, f"{kind}()")
    return machine.draw(kind)


def _instruction(machine: Machine, name: Any, *operands: Any) -> Word | Arithmetic:
    require_gadget(machine, "instruction()")
    if not isinstance(name, str) or name not in MASKED_BY_NAME:
        raise DuomaskError("there is no such instruction", hint=suggest(str(name), MASKED_BY_NAME, "see std/ise.duo"))
    opcode = MASKED_BY_NAME[name]
    if len(operands) != len(opcode.operands) - 1:
        raise DuomaskError(f"{name} takes {len(opcode.operands) - 1} operands", hint="see std/ise.duo")
    checked: list[Any] = []
    for kind, operand in zip(opcode.operands[1:], operands, strict=True):
        if kind == "i" and not 0 <= as_int(operand, "a shift amount") < 32:
            raise DuomaskError("a shift amount must be between 0 and 31")
        if name == "mask.f.aff" and checked:
            checked += machine.limbs(_of_secrecy(machine, operand, False, "a matrix", 64))
        elif kind == "P" and name.startswith("mask.a"):
            checked.append(machine.shares(*machine.arithmetic_word(operand, 32).shares))
        else:
            checked.append(operand if kind == "i" else _of_secrecy(machine, operand, kind == "P", name, 32))
    result = machine.instruction(opcode, checked)
    if result.secret and name.startswith(("mask.a.", "mask.b2a")):
        return Arithmetic((machine.share(result, 0), machine.share(result, 1)))
    return result


FLAGS: dict[str, Callable[[Options], bool]] = {
    "true": lambda options: True,
    "false": lambda options: False,
    "TARGET_ISE": lambda options: options.target == "rv32i-ise",
    "TARGET_THUMB": lambda options: options.target.startswith("cortex-m"),
    "PROBE_WORD": lambda options: options.probe == "word",
}
BUILTINS: dict[str, Callable[..., Any]] = {
    "rol": lambda machine, x, n: spread(machine, lambda a, b: shift(machine, "rol", a, b), x, n),
    "ror": lambda machine, x, n: spread(machine, lambda a, b: shift(machine, "ror", a, b), x, n),
    "u": lambda machine, width: Cast(as_width(width)),
    "mask": _mask,
    "reveal": _reveal,
    "refresh": _refresh,
    "limbs": _limbs,
    "from_limbs": _from_limbs,
    "gf_mul": lambda machine, x, y: _field(machine, "field_product", [x, y]),
    "gf_square": lambda machine, x: _field(machine, "field_square", [x]),
    "gf_affine": _gf_affine,
    "len": lambda machine, array: len(array if is_array(array) else elements(array)),
    "min": lambda machine, a, b: min(as_int(a, "an argument of min"), as_int(b, "an argument of min")),
    "max": lambda machine, a, b: max(as_int(a, "an argument of max"), as_int(b, "an argument of max")),
    "width": lambda machine, x: _describes(x).width,
    "is_secret": lambda machine, x: int(not isinstance(x, int) and holds_secret(_describes(x))),
    "is_int": lambda machine, x: int(isinstance(x, int)),
    "shares": lambda machine, first, second: machine.shares(*_two_shares(machine, first, second)),
    "arith": _arith,
    "arith_shares": _arith_shares,
    "random": lambda machine: _draw(machine, "random"),
    "spare": lambda machine: _draw(machine, "spare"),
    "instruction": _instruction,
}

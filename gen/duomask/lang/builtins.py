"""The built-in functions. Each takes the runtime, then its arguments."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any

from duomask.errors import DuomaskError, suggest
from duomask.lang import tables
from duomask.lang.operators import shift, spread
from duomask.lang.ranges import at_most
from duomask.lang.runtime import Runtime
from duomask.lang.values import (
    Arithmetic,
    Scalar,
    Stored,
    all_limbs,
    as_arithmetic_width,
    as_int,
    as_width,
    describe,
    elements,
    holds_secret,
    is_array,
)
from duomask.machine.generator import Generator
from duomask.machine.isa.ise import MASKED_BY_NAME
from duomask.machine.options import Options


def _elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    return wraps(function)(lambda runtime, *operands: spread(runtime, partial(function, runtime), *operands))


@dataclass(frozen=True)
class Cast:
    """The function `u32`, and the like."""

    width: int

    def __call__(self, runtime: Runtime, value: Any) -> Any:
        return spread(runtime, partial(self._convert, runtime), value)

    def _convert(self, runtime: Runtime, value: Any) -> Scalar:
        if isinstance(value, int):
            return runtime.constant(self.width, value % (1 << self.width))
        word = runtime.word(runtime.arithmetic("to_boolean", value) if isinstance(value, Arithmetic) else value)
        return word if word.width == self.width else at_most(runtime.operate("resize", word, self.width), word.highest)


def require_gadget(runtime: Runtime, what: str) -> None:
    if not runtime.in_gadget:
        raise DuomaskError(f"{what} belongs in a gadget", hint="move this code into a 'gadget'")


def _of_secrecy(runtime: Runtime, value: Any, secret: bool, name: str, width: int | None = None) -> Scalar:
    word = runtime.word(value, width)
    if word.secret != secret:
        wanted = "secret" if secret else "public"
        raise DuomaskError(f"{name} takes a {wanted} word, not {describe(word)}", hint="check what is passed here")
    return word


def _mask(runtime: Runtime, value: Any) -> Scalar:
    word = _of_secrecy(runtime, value, False, "mask")
    return at_most(runtime.operate("mask_fresh", word), word.highest)


def _refresh(runtime: Runtime, value: Any) -> Any:
    if isinstance(value, Arithmetic):
        return runtime.arithmetic("remask", value)
    word = _of_secrecy(runtime, value, True, "refresh")
    return at_most(runtime.operate("remask", word), word.highest)


def _arith(runtime: Runtime, value: Any) -> Any:
    word = _of_secrecy(runtime, value, True, "arith")
    as_arithmetic_width(word.width)
    return runtime.arithmetic("from_boolean", word)


def _reveal(runtime: Runtime, value: Any) -> Any:
    if runtime.in_gadget:
        raise DuomaskError("a gadget cannot reveal", hint="return the secret, and reveal it in a function")
    if isinstance(value, Arithmetic):
        return runtime.reveal_difference(value)
    return runtime.reveal(_of_secrecy(runtime, value, True, "reveal"))


def _steady(runtime: Runtime, value: Any) -> Any:
    if runtime.in_gadget:
        raise DuomaskError("steady() belongs in a function", hint="call it before the gadget")
    secrets = spread(runtime, lambda x: _of_secrecy(runtime, x, True, "steady"), value)
    runtime.steady(all_limbs(secrets))
    return secrets


def _limbs(runtime: Runtime, value: Any) -> Any:
    return value.limbs() if isinstance(value, Stored) and not value.axes else runtime.limbs(runtime.word(value))


def _from_limbs(runtime: Runtime, array: Any) -> Scalar:
    limbs = [runtime.word(limb) for limb in elements(array)]
    if not limbs or any(limb.width != 32 for limb in limbs[:-1]) or limbs[-1].width > 32:
        raise DuomaskError("limbs must be u32, but for the last, which may be narrower", hint="convert them first")
    if len({limb.secret for limb in limbs}) > 1:
        raise DuomaskError("limbs must be all secret or all public", hint="mask the public ones")
    as_width(sum(limb.width for limb in limbs))
    return runtime.from_limbs(limbs)


def _field(runtime: Runtime, name: str, words: list[Any], *rest: Any) -> Any:
    return spread(runtime, lambda *row: runtime.operate(name, *(runtime.word(x, 32) for x in row), *rest), *words)


def _gf_affine(runtime: Runtime, x: Any, columns: Any) -> Any:
    if not is_array(columns):
        return _field(runtime, "field_matrix", [x], _of_secrecy(runtime, columns, False, "a matrix", 64))
    images = [runtime.word(column, 8).number for column in elements(columns)]
    if len(images) != 8 or None in images:
        raise DuomaskError("gf_affine takes eight constant bytes", hint="give the image of each bit, lowest first")
    return _field(runtime, "field_linear", [x], images)


def _int(runtime: Runtime, value: Any) -> int:
    number = value if isinstance(value, int) else runtime.word(value).number
    if number is None:
        raise DuomaskError(f"{describe(value)} is not known at compile time", hint="use a constant or a 'for' variable")
    return number


def _describes(value: Any) -> Scalar | Stored | Arithmetic:
    if is_array(value) and len(value):
        return _describes(elements(value)[0])
    if not isinstance(value, Scalar | Stored | Arithmetic):
        raise DuomaskError(f"expected a word, found {describe(value)}", hint="give it a width, as in u32(...)")
    return value


def _two_shares(runtime: Runtime, first: Any, second: Any) -> tuple[Scalar, ...]:
    require_gadget(runtime, "making a secret from shares")
    width = runtime.word(second if isinstance(first, int) else first).width
    return tuple(_of_secrecy(runtime, share, False, "shares", width) for share in (first, second))


def _arith_shares(runtime: Runtime, first: Any, second: Any) -> Arithmetic:
    sharing = Arithmetic(_two_shares(runtime, first, second))
    as_arithmetic_width(sharing.width)
    return sharing


def _draw(runtime: Runtime, kind: str) -> Scalar:
    require_gadget(runtime, f"{kind}()")
    return runtime.draw(kind)


def _instruction(runtime: Runtime, name: Any, *operands: Any) -> Scalar | Arithmetic:
    require_gadget(runtime, "instruction()")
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
            checked += runtime.limbs(_of_secrecy(runtime, operand, False, "a matrix", 64))
        elif kind == "P" and name.startswith("mask.a"):
            checked.append(runtime.shares(*runtime.arithmetic_word(operand, 32).shares))
        else:
            checked.append(operand if kind == "i" else _of_secrecy(runtime, operand, kind == "P", name, 32))
    result = runtime.instruction(opcode, checked)
    if result.secret and name.startswith(("mask.a.", "mask.b2a")):
        return Arithmetic((runtime.share(result, 0), runtime.share(result, 1)))
    return result


FLAGS: dict[str, Callable[[Options], bool]] = {
    "true": lambda options: True,
    "false": lambda options: False,
    "TARGET_ISE": lambda options: options.has_masked_instructions,
    "HARDWARE_MASKS": lambda options: options.generator is Generator.IDEAL,
    "TARGET_THUMB": lambda options: options.has_core and options.profile.isa.shifts_operands,
    "TARGET_MULTIPLIES": lambda options: options.has_multiplier,
    "PROBE_WORD": lambda options: options.probe == "word",
}
BUILTINS: dict[str, Callable[..., Any]] = {
    "rol": _elementwise(lambda runtime, x, n: shift(runtime, "rol", x, n)),
    "ror": _elementwise(lambda runtime, x, n: shift(runtime, "ror", x, n)),
    "sar": _elementwise(lambda runtime, x, n: shift(runtime, "sar", x, n)),
    "int": _elementwise(_int),
    "u": lambda runtime, width: Cast(as_width(width)),
    "mask": _elementwise(_mask),
    "reveal": _elementwise(_reveal),
    "refresh": _elementwise(_refresh),
    "steady": _steady,
    "limbs": _limbs,
    "from_limbs": _from_limbs,
    "gf_mul": lambda runtime, x, y: _field(runtime, "field_product", [x, y]),
    "gf_square": lambda runtime, x: _field(runtime, "field_square", [x]),
    "gf_affine": _gf_affine,
    "len": lambda runtime, array: len(array if is_array(array) else elements(array)),
    "min": lambda runtime, a, b: min(as_int(a, "an argument of min"), as_int(b, "an argument of min")),
    "max": lambda runtime, a, b: max(as_int(a, "an argument of max"), as_int(b, "an argument of max")),
    "width": lambda runtime, x: _describes(x).width,
    "is_secret": lambda runtime, x: int(not isinstance(x, int) and holds_secret(_describes(x))),
    "is_int": lambda runtime, x: int(isinstance(x, int)),
    "is_array": lambda runtime, x: int(is_array(x)),
    "shares": lambda runtime, first, second: runtime.shares(*_two_shares(runtime, first, second)),
    "arith": _elementwise(_arith),
    "arith_shares": _arith_shares,
    "random": lambda runtime: _draw(runtime, "random"),
    "spare": lambda runtime: _draw(runtime, "spare"),
    "instruction": _instruction,
    # For std/bits.duo.
    "_map_word": tables.map_word,
    "_map_slices": tables.map_slices,
    "_substitute_slices": tables.substitute_slices,
}

"""The 22 instructions of the masking extension (Gao et al., TCHES 2021), as the SCARV core's RTL defines them.

A secret lives in a register pair: share 0 in the even register, share 1 in the odd one. Hardware masks are modelled as
independent and uniform, so every refreshing instruction yields (value ^ t, t) whatever the hardware's own split.
"""

from dataclasses import dataclass

from duomask.machine.algebra import ONES, OPERATIONS, Algebra, AnyWord, Meaning, gf_linear
from duomask.machine.isa import Form, Instruction, Opcode, Route

FIELDS = (7, 15, 20)  # where rd, rs1 and rs2 sit in an instruction word


@dataclass(frozen=True, eq=False)
class MaskedOpcode(Opcode):
    """`operands` spells the result, then the sources: P a pair, R a single register, i a shift amount."""

    operands: str = ""
    match: int = 0

    @property
    def mask(self) -> int:
        """The bits of an instruction word that belong to the opcode. A pair leaves its field's lowest bit to it."""
        free = {"P": 0b11110, "R": 0b11111, "i": 0b11111}
        return ~sum(free[kind] << at for kind, at in zip(self.operands, FIELDS, strict=False)) & 0xFFFF_FFFF


_ROUTES = {"PR": Route.MASK, "RP": Route.UNMASK, "PPP": Route.TWO_PAIRS}


def _boolean(on: Algebra, value: AnyWord) -> tuple[AnyWord, AnyWord]:
    mask = on.fresh()
    return on.xor(value, mask), mask


def _arithmetic(on: Algebra, value: AnyWord) -> tuple[AnyWord, AnyWord]:
    mask = on.fresh()
    return on.add(value, mask), mask


def _refreshed(operation: str) -> Meaning:
    return lambda on, x0, x1, y0, y1: _boolean(on, *OPERATIONS[operation](on, on.xor(x0, x1), on.xor(y0, y1)))


def _shift(kind: str) -> Meaning:
    """Both shares get the same random bits in the vacated positions."""

    def meaning(on: Algebra, x0: AnyWord, x1: AnyWord, amount: AnyWord) -> tuple[AnyWord, ...]:
        (kept,) = OPERATIONS[kind](on, ONES, amount)
        noise = on.and_(on.fresh(), on.not_(kept))
        return tuple(on.xor(OPERATIONS[kind](on, share, amount)[0], noise) for share in (x0, x1))

    return meaning


def _multiply(on: Algebra, x0: AnyWord, x1: AnyWord, y0: AnyWord, y1: AnyWord) -> tuple[AnyWord, AnyWord]:
    # The multiplier forms all four products of shares, which is why it needs independently masked inputs.
    for x, y in ((x0, y0), (x0, y1), (x1, y0), (x1, y1)):
        on.meet(x, y)
    return _boolean(on, on.gf_mul(on.xor(x0, x1), on.xor(y0, y1)))


def _row(name: str, operands: str, match: int, meaning: Meaning, cycles: int = 1) -> MaskedOpcode:
    name, route = f"mask.{name}", _ROUTES.get(operands, Route.ONE_PAIR)
    return MaskedOpcode(name, Form.MASKED, name, meaning, cycles, own_route=route, operands=operands, match=match)


MASKED_OPCODES = (
    _row("b2a", "PP", 0x0000005B, lambda on, x0, x1: _arithmetic(on, on.xor(x0, x1)), cycles=6),
    _row("a2b", "PP", 0x0000805B, lambda on, x0, x1: _boolean(on, on.sub(x0, x1)), cycles=6),
    _row("b.mask", "PR", 0x0020005B, _boolean),
    _row("b.unmask", "RP", 0x0030005B, OPERATIONS["xor"]),
    _row("b.remask", "PP", 0x0030805B, lambda on, x0, x1: _boolean(on, on.xor(x0, x1))),
    _row("b.not", "PP", 0x8000205B, lambda on, x0, x1: (x0, on.not_(x1))),
    _row("b.and", "PPP", 0x8000705B, _refreshed("and")),
    _row("b.ior", "PPP", 0x8000605B, _refreshed("or")),
    _row("b.xor", "PPP", 0x8000405B, _refreshed("xor")),
    _row("b.add", "PPP", 0x8000005B, _refreshed("add"), cycles=6),
    _row("b.sub", "PPP", 0x8000105B, _refreshed("sub"), cycles=6),
    _row("b.slli", "PPi", 0xC000005B, _shift("shl")),
    _row("b.srli", "PPi", 0xC000105B, _shift("shr")),
    _row("b.rori", "PPi", 0xC000205B, lambda on, x0, x1, amount: (on.ror(x0, amount), on.ror(x1, amount))),
    _row("a.mask", "PR", 0x0040005B, _arithmetic),
    _row("a.unmask", "RP", 0x0050005B, OPERATIONS["sub"]),
    _row("a.remask", "PP", 0x0050805B, lambda on, x0, x1: _arithmetic(on, on.sub(x0, x1))),
    _row("a.add", "PPP", 0x4000005B, lambda on, x0, x1, y0, y1: (on.add(x0, y0), on.add(x1, y1))),
    _row("a.sub", "PPP", 0x4000105B, lambda on, x0, x1, y0, y1: (on.sub(x0, y0), on.sub(x1, y1))),
    _row("f.sqr", "PP", 0xF000205B, lambda on, x0, x1: _boolean(on, on.gf_mul(on.xor(x0, x1), on.xor(x0, x1)))),
    _row("f.mul", "PPP", 0xE000005B, _multiply),
    _row("f.aff", "PPP", 0xE000205B, lambda on, x0, x1, *matrix: _boolean(on, gf_linear(on, on.xor(x0, x1), *matrix))),
)
MASKED_BY_NAME = {opcode.name: opcode for opcode in MASKED_OPCODES}
MEANINGS: dict[str, Meaning] = OPERATIONS | {opcode.name: opcode.meaning for opcode in MASKED_OPCODES if opcode.meaning}


def encode_masked(instruction: Instruction) -> int:
    assert isinstance(instruction.opcode, MaskedOpcode)
    fields = [instruction.dst[0], *instruction.src[::2], instruction.imm or 0]
    return instruction.opcode.match | sum(field << at for field, at in zip(fields, FIELDS, strict=False))


def decode_masked(word: int) -> Instruction | None:
    for opcode in MASKED_OPCODES:
        if word & opcode.mask == opcode.match:
            fields = [(word & ~opcode.mask) >> at & 31 for at in FIELDS]
            groups = [{"P": (n, n + 1), "R": (n,), "i": ()}[k] for k, n in zip(opcode.operands, fields, strict=False)]
            amount = fields[2] if opcode.operands.endswith("i") else None
            return Instruction(opcode, groups[0], tuple(r for group in groups[1:] for r in group), amount)
    return None

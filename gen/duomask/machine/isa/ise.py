"""The 22 instructions of the masking extension (Gao et al., TCHES 2021), as the SCARV core's RTL defines them.

A secret lives in a register pair: share 0 in the even register, share 1 in the odd one. A refreshing instruction has
two meanings. With an ideal generator its result is (value ^ t, t) for a new t, whatever the hardware's own split. As
built, the generator's masks overlap, so it matters what share 1 keeps of the operands' masks.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from duomask.machine.algebra import ONES, OPERATIONS, Algebra, AnyWord, Meaning, gf_linear, prefix_sums
from duomask.machine.generator import Stream
from duomask.machine.isa import Form, Instruction, Opcode, Route

FIELDS = (7, 15, 20)  # where rd, rs1 and rs2 sit in an instruction word
_STAGES = (1, 2, 4, 8, 16)  # of the shifter, and of the adder
_SQUARING = (0x4010_0401, 0x9AAB_6C1B)  # as a matrix

_Pair = tuple[AnyWord, AnyWord]
_Formula = Callable[..., AnyWord]  # (algebra, *operands) -> one word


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


def _shared(on: Algebra, value: AnyWord, mask: AnyWord) -> _Pair:
    return on.xor(value, mask), mask


def _refreshing(
    share: Callable[[Algebra, AnyWord, AnyWord], _Pair],
    name: str,
    operands: str,
    match: int,
    value: _Formula,
    mask: _Formula,
    cycles: int = 1,
) -> MaskedOpcode:
    """`mask` is share 1 as the RTL computes it."""

    def ideal(on: Algebra, *words: AnyWord) -> _Pair:
        return share(on, value(on, *words), on.fresh())

    def built(on: Algebra, *words: AnyWord) -> _Pair:
        return share(on, value(on, *words), mask(on, *words))

    return _row(name, operands, match, ideal, built, cycles)


_boolean = partial(_refreshing, _shared)
_arithmetic = partial(_refreshing, lambda on, value, mask: (on.add(value, mask), mask))


def _shift(name: str, match: int, kind: str) -> MaskedOpcode:
    """Both shares get the same random bits in the vacated positions."""

    def shifted(on: Algebra, shares: _Pair, amount: int, noise: AnyWord) -> tuple[AnyWord, ...]:
        return tuple(on.xor(OPERATIONS[kind](on, share, amount)[0], noise) for share in shares)

    def ideal(on: Algebra, x0: AnyWord, x1: AnyWord, amount: int) -> tuple[AnyWord, ...]:
        return shifted(on, (x0, x1), amount, on.and_(on.fresh(), on.not_(OPERATIONS[kind](on, ONES, amount)[0])))

    def built(on: Algebra, x0: AnyWord, x1: AnyWord, amount: int) -> tuple[AnyWord, ...]:
        word, noise = on.generated(Stream.P), 0
        for size in (size for size in _STAGES if amount & size):  # each fills from bits of its own
            fill = on.field(word, 33 - 2 * size if kind == "shl" else size - 1, size)
            noise = on.xor(OPERATIONS[kind](on, noise, size)[0], fill if kind == "shl" else on.shl(fill, 32 - size))
        return shifted(on, (x0, x1), amount, noise)

    return _row(name, "PPi", match, ideal, built)


def _row(
    name: str, operands: str, match: int, ideal: Meaning, built: Meaning | None = None, cycles: int = 1
) -> MaskedOpcode:
    name, route = f"mask.{name}", _ROUTES.get(operands, Route.ONE_PAIR)
    row = MaskedOpcode(name, Form.MASKED, name, ideal, cycles, own_route=route, operands=operands, match=match)
    return replace(row, as_built=built and replace(row, meaning=built))


# The values of results.


def _of_one(on: Algebra, x0: AnyWord, x1: AnyWord = 0) -> AnyWord:
    return on.xor(x0, x1)


def _of_two(operation: str) -> _Formula:
    return lambda on, x0, x1, y0, y1: OPERATIONS[operation](on, on.xor(x0, x1), on.xor(y0, y1))[0]


def _difference(on: Algebra, x0: AnyWord, x1: AnyWord = 0) -> AnyWord:
    return on.sub(x0, x1)


def _square(on: Algebra, x0: AnyWord, x1: AnyWord) -> AnyWord:
    return on.gf_mul(x := on.xor(x0, x1), x)


def _product(on: Algebra, x0: AnyWord, x1: AnyWord, y0: AnyWord, y1: AnyWord) -> AnyWord:
    # The multiplier forms all four products of shares, which is why it needs independently masked inputs.
    for x, y in ((x0, y0), (x0, y1), (x1, y0), (x1, y1)):
        on.meet(x, y)
    return on.gf_mul(on.xor(x0, x1), on.xor(y0, y1))


def _image(on: Algebra, x0: AnyWord, x1: AnyWord, *matrix: AnyWord) -> AnyWord:
    return gf_linear(on, on.xor(x0, x1), *matrix)


# Their masks, as built.


def _with(stream: Stream, carried: _Formula = lambda on, x0, x1=0: x1) -> _Formula:
    """A mask from the generator, and what the result has of its operands' masks."""
    return lambda on, *words: on.xor(carried(on, *words), on.generated(stream))


def _mask_of_sum(on: Algebra, x0: AnyWord, x1: AnyWord, y0: AnyWord, y1: AnyWord, subtracts: int = 0) -> AnyWord:
    """A Kogge-Stone adder, in which share 1 of the carries meets the unmasked propagate word."""
    y1 = on.xor(y1, ONES * subtracts)
    y, both = on.xor(y0, y1), on.xor(x1, y1)
    propagate = on.xor(on.xor(x0, x1), y)

    def from_generator() -> AnyWord:
        first, *others = (on.generated(Stream.P if delay else Stream.Q, delay) for delay in range(len(_STAGES) + 1))
        carries = prefix_sums(on, on.and_(first, ONES ^ subtracts), propagate, others)
        return on.xor(on.shl(carries, 1), on.generated(Stream.Q, len(_STAGES)))

    carries = on.carries(on.xor(on.and_(x1, y), on.and_(both, subtracts)), propagate)
    return on.xor(on.xor(both, on.noise(propagate, from_generator)), on.xor(carries, subtracts))


_MASK_OF_AND = _with(Stream.Q, lambda on, x0, x1, y0, y1: on.and_(x1, on.xor(y0, y1)))
_MASK_OF_OR = _with(Stream.Q, lambda on, x0, x1, y0, y1: on.or_(x1, on.xor(y0, y1)))
_MASK_OF_XOR = _with(Stream.Q, lambda on, x0, x1, y0, y1: on.xor(x1, y1))
_MASK_OF_SQUARE = _with(Stream.P, lambda on, x0, x1: gf_linear(on, x1, *_SQUARING))
_MASK_OF_PRODUCT = _with(Stream.P, lambda on, x0, x1, y0, y1: on.gf_mul(x1, on.xor(y0, y1)))
_MASK_OF_IMAGE = _with(Stream.P, lambda on, x0, x1, *matrix: gf_linear(on, x1, *matrix))

MASKED_OPCODES = (
    _arithmetic("b2a", "PP", 0x0000005B, _of_one, lambda on, x0, x1: on.generated(Stream.BOTH, 1), cycles=6),
    _boolean("a2b", "PP", 0x0000805B, _difference, lambda on, x0, x1: _mask_of_sum(on, x0, 0, 0, x1, 1), cycles=6),
    _boolean("b.mask", "PR", 0x0020005B, _of_one, _with(Stream.P)),
    _row("b.unmask", "RP", 0x0030005B, OPERATIONS["xor"]),
    _boolean("b.remask", "PP", 0x0030805B, _of_one, _with(Stream.P)),
    _row("b.not", "PP", 0x8000205B, lambda on, x0, x1: (x0, on.not_(x1))),
    _boolean("b.and", "PPP", 0x8000705B, _of_two("and"), _MASK_OF_AND),
    _boolean("b.ior", "PPP", 0x8000605B, _of_two("or"), _MASK_OF_OR),
    _boolean("b.xor", "PPP", 0x8000405B, _of_two("xor"), _MASK_OF_XOR),
    _boolean("b.add", "PPP", 0x8000005B, _of_two("add"), _mask_of_sum, cycles=6),
    _boolean("b.sub", "PPP", 0x8000105B, _of_two("sub"), partial(_mask_of_sum, subtracts=1), cycles=6),
    _shift("b.slli", 0xC000005B, "shl"),
    _shift("b.srli", 0xC000105B, "shr"),
    _row("b.rori", "PPi", 0xC000205B, lambda on, x0, x1, amount: (on.ror(x0, amount), on.ror(x1, amount))),
    _arithmetic("a.mask", "PR", 0x0040005B, _difference, _with(Stream.P)),
    _row("a.unmask", "RP", 0x0050005B, OPERATIONS["sub"]),
    _arithmetic("a.remask", "PP", 0x0050805B, _difference, lambda on, x0, x1: on.add(x1, on.generated(Stream.P))),
    _row("a.add", "PPP", 0x4000005B, lambda on, x0, x1, y0, y1: (on.add(x0, y0), on.add(x1, y1))),
    _row("a.sub", "PPP", 0x4000105B, lambda on, x0, x1, y0, y1: (on.sub(x0, y0), on.sub(x1, y1))),
    _boolean("f.sqr", "PP", 0xF000205B, _square, _MASK_OF_SQUARE),
    _boolean("f.mul", "PPP", 0xE000005B, _product, _MASK_OF_PRODUCT),
    _boolean("f.aff", "PPP", 0xE000205B, _image, _MASK_OF_IMAGE),
)
MASKED_BY_NAME = {opcode.name: opcode for opcode in MASKED_OPCODES}
MEANINGS: dict[str, Meaning] = OPERATIONS | {opcode.name: opcode.meaning for opcode in MASKED_OPCODES if opcode.meaning}
MEANINGS_AS_BUILT = MEANINGS | {
    opcode.name: opcode.as_built.meaning for opcode in MASKED_OPCODES if opcode.as_built and opcode.as_built.meaning
}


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

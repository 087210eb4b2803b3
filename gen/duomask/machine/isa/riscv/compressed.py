"""The 16-bit encodings. Their three-bit register fields count from x8."""

from duomask.machine.algebra import signed
from duomask.machine.isa import Instruction
from duomask.machine.isa.decoding import Decoder
from duomask.machine.isa.riscv import rows

COMPRESSED = Decoder()
_LINK, _SP = 1, 2


def _unscramble(field: int, *positions: int) -> int:
    """Move the bits of `field`, highest first, to `positions`."""
    return sum((field >> index & 1) << position for index, position in enumerate(reversed(positions)))


@COMPRESSED.rule("000 iiiiiiii ddd 00")
def _stack_address(i: int, d: int) -> Instruction | None:
    return rows.immediate("add", d + 8, _SP, _unscramble(i, 5, 4, 9, 8, 7, 6, 2, 3)) if i else None


@COMPRESSED.rule("s10 iii aaa ii ddd 00")
def _transfer(s: int, i: int, a: int, d: int) -> Instruction:
    offset = _unscramble(i, 5, 4, 3, 2, 6)
    return rows.store("sw", d + 8, a + 8, offset) if s else rows.load("lw", d + 8, a + 8, offset)


@COMPRESSED.rule("0z0 i ddddd iiiii 01")
def _add_or_set(z: int, i: int, d: int) -> Instruction:
    return rows.immediate("add", d, 0 if z else d, signed(i, 6))


@COMPRESSED.rule("j01 iiiiiiiiiii 01")
def _jump(j: int, i: int) -> Instruction:
    return rows.jump(0 if j else _LINK, signed(_unscramble(i, 11, 4, 9, 8, 10, 6, 7, 3, 2, 1, 5), 12))


@COMPRESSED.rule("011 i ddddd iiiii 01")
def _upper_or_move_stack(i: int, d: int) -> Instruction | None:
    if not i:
        return None
    if d == _SP:
        return rows.immediate("add", _SP, _SP, signed(_unscramble(i, 9, 4, 6, 8, 7, 5), 10))
    return rows.upper(d, signed(i, 6))


@COMPRESSED.rule("100 0 0s ddd iiiii 01")
def _shift_right(s: int, d: int, i: int) -> Instruction:
    return rows.immediate("sra" if s else "srl", d + 8, d + 8, i)


@COMPRESSED.rule("100 i 10 ddd iiiii 01")
def _and(i: int, d: int) -> Instruction:
    return rows.immediate("and", d + 8, d + 8, signed(i, 6))


@COMPRESSED.rule("100 0 11 ddd ff bbb 01")
def _register(d: int, f: int, b: int) -> Instruction:
    return rows.of_registers(("sub", "xor", "or", "and")[f], d + 8, d + 8, b + 8)


@COMPRESSED.rule("11n iii aaa iiiii 01")
def _branch(n: int, i: int, a: int) -> Instruction:
    return rows.branch("bne" if n else "beq", a + 8, 0, signed(_unscramble(i, 8, 4, 3, 7, 6, 2, 1, 5), 9))


@COMPRESSED.rule("000 0 ddddd iiiii 10")
def _shift_left(d: int, i: int) -> Instruction:
    return rows.immediate("sll", d, d, i)


@COMPRESSED.rule("010 i ddddd iiiii 10")
def _load_from_stack(i: int, d: int) -> Instruction | None:
    return rows.load("lw", d, _SP, _unscramble(i, 5, 4, 3, 2, 7, 6)) if d else None


@COMPRESSED.rule("110 iiiiii bbbbb 10")
def _store_to_stack(i: int, b: int) -> Instruction:
    return rows.store("sw", b, _SP, _unscramble(i, 5, 4, 3, 2, 7, 6))


@COMPRESSED.rule("100 k aaaaa 00000 10")
def _jump_to_register(k: int, a: int) -> Instruction | None:
    return rows.jump(_LINK if k else 0, 0, a) if a else None


@COMPRESSED.rule("100 k ddddd bbbbb 10")
def _move_or_add(k: int, d: int, b: int) -> Instruction:
    return rows.of_registers("add", d, d if k else 0, b)

"""The 32-bit word of an instruction, which read ports follow. A compressed instruction counts as its expansion."""

from duomask.machine.isa import Form, Instruction
from duomask.machine.isa.ise import MaskedOpcode, encode_masked

# By the row's operation: funct7 and funct3, which a register form shares with the form that has a constant.
_FUNCTIONS = {
    **{name: funct3 << 12 for name, funct3 in {"add": 0, "shl": 1, "xor": 4, "shr": 5, "or": 6, "and": 7}.items()},
    **{name: 0x20 << 25 | f << 12 for name, f in {"sub": 0, "xnor": 4, "sar": 5, "orn": 6, "andn": 7}.items()},
    "ror": 0x30 << 25 | 5 << 12,
    "move": 0,
    "not": 0xFFF << 20 | 4 << 12,
    "word": 2 << 12,
    "byte": 4 << 12,
    "equal": 0,
    "differ": 1 << 12,
    "hold": 0x300 << 20 | 8 << 15 | 7 << 12,
    "restore_mask": 0x300 << 20 | 2 << 12,
}
# By its name, where the operation does not tell. These may also flip a bit of the major opcode.
_OWN_FUNCTIONS = {
    **{name: funct3 << 12 for name, funct3 in {"sb": 0, "sh": 1, "lh": 1, "lhu": 5}.items()},
    "mul": 1 << 25,
    "sext.b": 0x604 << 20 | 1 << 12,
    "sext.h": 0x605 << 20 | 1 << 12,
    "zext.h": 0x080 << 20 | 4 << 12 | 0x20,
    "auipc": 0x20,
}
_MAJOR = {
    **dict.fromkeys((Form.IMMEDIATE, Form.MOVE, Form.NOP), 0x13),
    Form.TWO_REGISTER: 0x33,
    Form.CONSTANT: 0x37,
    Form.LOAD: 0x03,
    Form.STORE: 0x23,
    Form.BRANCH: 0x63,
    Form.JUMP: 0x6F,
    Form.CALL: 0x6F,
    Form.RETURN: 0x67,
    Form.SYSTEM: 0x73,
}
# By the major opcode: the bit of the constant that each bit of the word holds, from bit 31 down to bit 7.
_SKIP = (None,) * 5
_CONSTANT_BITS: dict[int, tuple[int | None, ...]] = {
    **dict.fromkeys((0x13, 0x03, 0x67), tuple(range(11, -1, -1))),
    0x23: (*range(11, 4, -1), *_SKIP, *_SKIP, *_SKIP[:3], *range(4, -1, -1)),
    0x63: (12, *range(10, 4, -1), *_SKIP, *_SKIP, *_SKIP[:3], *range(4, 0, -1), 11),
    0x37: tuple(range(19, -1, -1)),
    0x6F: (20, *range(10, 0, -1), 11, *range(19, 11, -1)),
}


def encode(instruction: Instruction) -> tuple[int, int]:
    """The word, and those of its bits that only the linker knows. Takes what was decoded, and what is generated."""
    opcode = instruction.opcode
    if instruction.encoding is not None and instruction.encoding & 3 == 3:
        return instruction.encoding, 0
    if isinstance(opcode, MaskedOpcode):
        return encode_masked(instruction), 0
    major = _MAJOR[Form.RETURN if opcode.form is Form.CALL and instruction.src else opcode.form]
    registers = (*zip(instruction.dst, (7,), strict=False), *zip(instruction.src, (15, 20), strict=False))
    function = _OWN_FUNCTIONS.get(opcode.name, _FUNCTIONS.get(opcode.operation, 0))
    word = major ^ function | sum((register & 31) << at for register, at in registers)
    is_linked = (instruction.label and instruction.imm is None) or opcode.operation == "distance_end"
    return word | _placed(instruction.imm or 0, major), _placed(-1, major) if is_linked else 0


def _placed(constant: int, major: int) -> int:
    bits = enumerate(_CONSTANT_BITS.get(major, ()))
    return sum((constant >> bit & 1) << 31 - place for place, bit in bits if bit is not None)

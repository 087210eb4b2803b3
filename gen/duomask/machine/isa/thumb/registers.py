"""The numbers of a Thumb core's registers. The flags and the interrupt masks count as registers too."""

CORE_REGISTERS = (*(f"r{n}" for n in range(13)), "sp", "lr", "pc")
FLOATS = tuple(f"s{n}" for n in range(32))  # compilers and hand-written code use them as storage
STATE = ("N", "Z", "C", "V", "GE", "primask", "basepri", "faultmask")
NAMES = CORE_REGISTERS + FLOATS + STATE

SP, LR, PC = 13, 14, 15
FIRST_FLOAT = len(CORE_REGISTERS)
# A flag holds 0 or 1, and GE holds its four bits as a mask of bytes.
N, Z, C, V, GE, PRIMASK, BASEPRI, FAULTMASK = map(NAMES.index, STATE)
INTERRUPT_MASKS = (PRIMASK, BASEPRI, FAULTMASK)


def is_special(*registers: int) -> bool:
    """Most 32-bit encodings are unpredictable with sp or pc, and Armv8.1-M gives some of those another meaning."""
    return SP in registers or PC in registers

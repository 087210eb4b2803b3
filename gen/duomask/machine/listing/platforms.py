"""The fixed lines of a .S file that fit it to a firmware's compiler options. The verifier allows no change."""

from duomask.machine.isa import InstructionSet
from duomask.machine.isa.riscv import RiscV
from duomask.machine.isa.thumb import Thumb
from duomask.machine.isa.thumb.baseline import Baseline

EXECUTE_ONLY = "0x20000006"  # "ax" and SHF_ARM_PURECODE, for which GNU as has no letter
LANDING_PAD = "DUO_LANDING_PAD"

# GNU ld warns unless all objects or none have the note, and GCC writes it only for a hosted system.
_STACK_NOTE = """\
#if defined(__clang__) || defined(__linux__)
    .pushsection .note.GNU-stack, "", %progbits
    .popsection
#endif
    .cfi_sections .debug_frame
"""
# GNU as always writes a section `.text`. Even empty, it would make lld's output readable.
_EMPTY_TEXT = f"""\
#ifndef __clang__
    .pushsection .text, "{EXECUTE_ONLY}", %progbits
    .popsection
#endif
"""
# The number is `bti`, which older assemblers do not know.
_LANDING_PADS = f"""\
#ifdef __ARM_FEATURE_BTI_DEFAULT
#define {LANDING_PAD} .inst.w 0xf3af800f
#else
#define {LANDING_PAD}
#endif
"""
FIXED_ADDRESS = """\
#if (defined(__PIC__) || defined(__ARM_ROPI)) && !defined(DUO_FIXED_ADDRESS)
#error "Armv6-M code with tables is not position-independent. Define DUO_FIXED_ADDRESS if it runs where it is linked"
#endif
"""
_BLOCKS: dict[type[InstructionSet], str] = {
    Thumb: _STACK_NOTE + _EMPTY_TEXT + _LANDING_PADS,
    Baseline: _STACK_NOTE + _EMPTY_TEXT,
    RiscV: _STACK_NOTE,
}


def platform_block(isa: InstructionSet) -> str:
    return _BLOCKS[type(isa)]


def has_landing_pads(isa: InstructionSet) -> bool:
    return type(isa) is Thumb


def code_flags(isa: InstructionSet) -> str:
    """Generated code reads no constant from its own section."""
    return EXECUTE_ONLY if isinstance(isa, Thumb) else "ax"

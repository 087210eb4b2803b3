"""What critical sections use: the interrupt masks, the barriers, and moves to and from special registers.

A call runs privileged, in thread mode. The manual gives `mrs`, `msr` and `cps` "1 or 2" cycles. A wait is a bound, so
the rows take 2.
"""

from functools import cache

from duomask.machine.algebra import Algebra, AnyWord, Meaning
from duomask.machine.isa import Form, Instruction, Opcode
from duomask.machine.isa.decoding import Decoder
from duomask.machine.isa.thumb.registers import BASEPRI, FAULTMASK, GE, PRIMASK, C, N, V, Z, is_special

SYSTEM = Decoder()
BARRIERS = (
    Opcode("dsb", Form.SYSTEM),
    Opcode("dmb", Form.SYSTEM),
    Opcode("isb", Form.SYSTEM, "synchronize", cycles=3),
)


def _packed_flags(on: Algebra, n: AnyWord, z: AnyWord, c: AnyWord, v: AnyWord, ge: AnyWord) -> tuple[AnyWord]:
    """No supported instruction sets Q, so it reads as zero."""
    ge_bits = on.join([on.field(ge, 8 * byte, 1) for byte in range(4)], 1)
    return (on.xor(on.shl(on.join([v, c, z, n], 1), 28), on.shl(ge_bits, 16)),)


def _raised_priority(on: Algebra, old: AnyWord, word: AnyWord) -> tuple[AnyWord]:
    """Zero masks nothing, and of the other values a lower one masks more."""
    new = on.and_(word, 0xFF)
    return (on.select(on.below(on.sub(new, 1), on.sub(old, 1)), new, old),)


def _reading(name: str, *reads: int, meaning: Meaning = lambda on, word=0: (word,), operation: str = "") -> Opcode:
    return Opcode(f"mrs {{d}}, {name}", Form.SYSTEM, operation, meaning, cycles=2, reads=reads)


def _writing(name: str, writes: tuple[int, ...], meaning: Meaning, operation: str = "") -> Opcode:
    reads = writes * (name == "basepri_max")
    return Opcode(f"msr {name}, {{a}}", Form.SYSTEM, operation, meaning, cycles=2, reads=reads, writes=writes)


# By the number of the special register.
READS = {
    0: _reading("apsr", N, Z, C, V, GE, meaning=_packed_flags),
    5: _reading("ipsr"),
    16: _reading("primask", PRIMASK, operation="read_mask"),
    17: _reading("basepri", BASEPRI),
    18: _reading("basepri_max", BASEPRI),
    19: _reading("faultmask", FAULTMASK),
    20: _reading("control"),
}
WRITES = {
    0: _writing("apsr_nzcvq", (N, Z, C, V), lambda on, word: tuple(on.field(word, at, 1) for at in (31, 30, 29, 28))),
    16: _writing("primask", (PRIMASK,), lambda on, word: (on.and_(word, 1),), "restore_mask"),
    17: _writing("basepri", (BASEPRI,), lambda on, word: (on.and_(word, 0xFF),)),
    18: _writing("basepri_max", (BASEPRI,), _raised_priority),
    19: _writing("faultmask", (FAULTMASK,), lambda on, word: (on.and_(word, 1),)),
}


@cache
def change_state(disables: int, interrupts: int, faults: int) -> Opcode:
    writes = (PRIMASK,) * interrupts + (FAULTMASK,) * faults
    return Opcode(
        f"cpsi{'ed'[disables]} {'i' * interrupts}{'f' * faults}",
        Form.SYSTEM,
        "" if faults else ("enable", "hold")[disables],
        lambda on: (disables,) * len(writes),
        cycles=2,
        writes=writes,
        unconditional=True,
    )


@SYSTEM.rule("11110011 11101111 1000 dddd ssssssss")
def _read(d: int, s: int) -> Instruction | None:
    return Instruction(READS[s], dst=(d,)) if s in READS and not is_special(d) else None


@SYSTEM.rule("11110011 1000 nnnn 10001000 ssssssss")
def _write(n: int, s: int) -> Instruction | None:
    return Instruction(WRITES[s], src=(n,)) if s in WRITES and not is_special(n) else None

"""Each channel catches a leak that only it can see, and passes the repaired code."""

import pytest
from replay import refuse_proof
from simulation import assemble

from duomask.machine.isa.ise import MASKED_BY_NAME
from duomask.machine.options import LEVELS
from duomask.sim import Firmware, Random, Secret, trace, tvla

ARGUMENTS = [Secret("x"), Random(2), Secret("y")]


def channels(folder, cpu, body, sweep=2, core=None, **options):
    call = trace(Firmware(assemble(folder, cpu, body), core), "f", ARGUMENTS, **options)
    report = tvla(call, traces=10_000, sweep=sweep, vary=["x"])
    assert not report.findings
    if report.leaks and not call.stuck:
        refuse_proof(call, ARGUMENTS)
    return {leak.channel for leak in report.leaks}


# The shares of x in r4 and r5, with every latch cleared. r0 points to them, r1 to random words, and r3 is zero.
CLEAR = "orr.w r3, r3, r3"
THUMB = f"ldr r4, [r0]; ldr r6, [sp]; ldr r5, [r0, #4]; ldr r6, [sp]; {CLEAR};"
SHADOW = "eor.w r6, r4, r3; b 1f; {}; 1: " + CLEAR
THUMB_LEAKS = [
    ({"value", "register", "result"}, "eor.w r6, r4, r5", "eor.w r6, r4, r3"),
    ({"register"}, f"mov r6, r4; {CLEAR}; mov r6, r5", f"mov r6, r4; {CLEAR}; mov r7, r5"),
    ({"flags"}, f"movs r6, r4; {CLEAR}; movs r7, r5", f"movs r6, r4; {CLEAR}; cmp r3, #0; movs r7, r5"),
    ({"operand A"}, "and.w r6, r4, r3; and.w r7, r5, r3", "and.w r6, r4, r3; and.w r7, r3, r5"),
    ({"operand B"}, "and.w r6, r3, r4; and.w r7, r3, r5, lsl #9", "and.w r6, r3, r4; and.w r7, r5, r3"),
    (
        {"operand A"},
        "and.w r6, r4, r3; nop; mov r8, r3; and.w r7, r5, r3",
        f"and.w r6, r4, r3; {CLEAR}; and r7, r5, r3",
    ),
    ({"result"}, "orr.w r6, r4, r3; orr.w r7, r3, r5", f"orr.w r6, r4, r3; {CLEAR}; orr.w r7, r3, r5"),
    ({"operand B"}, "and.w r6, r3, r4; ldr.w r5, [r1]", "and.w r6, r3, r4; ldr.n r5, [r1]"),
    ({"operand B"}, "and.w r6, r3, r4; movw r5, #1", "and.w r6, r3, r4; mov.w r5, #1"),
    ({"operand A"}, "and.w r6, r4, r3; ubfx r5, r3, #0, #8", "and.w r6, r4, r3; ubfx r7, r3, #0, #8"),
    ({"operand A"}, "and.w r6, r4, r3; push {r5}; add sp, #4", "and.w r6, r4, r3; push {r3, r5}; add sp, #8"),
    ({"operand A"}, "and.w r6, r4, r3; it eq; andeq r7, r5, r3", "and.w r6, r4, r3; it eq; andeq r7, r3, r5"),
    ({"load bus", "memory bus"}, "ldrd r6, r7, [r0]", "ldr r6, [r0]; ldr r2, [r1]; ldr r7, [r0, #4]"),
    ({"load bus", "memory bus"}, "ldrb r6, [r0, #1]; ldrb r7, [r0, #6]", "ldrb r6, [r0, #1]; ldrb r7, [r0, #2]"),
    ({"load bus"}, "ldr r6, [r0]; str r3, [r1]; ldr r7, [r0, #4]", "ldr r6, [r0]; ldr r2, [r1]; ldr r7, [r0, #4]"),
    (
        {"store bus"},
        f"str r4, [r1]; {CLEAR}; ldr r6, [sp]; str r5, [r1, #4]",
        "str r4, [r1]; str r3, [sp]; str r5, [r1, #4]",
    ),
    ({"memory bus"}, "ldr.w r6, [r0]; str.w r5, [r1]", "ldr r6, [r0]; str r3, [sp]; str r5, [r1]"),
    ({"overwrite"}, "str r5, [r0]", "str r3, [r0]; str r5, [r0]"),
    ({"branch shadow"}, SHADOW.format("nop; eor.w r7, r5, r3"), SHADOW.format("nop; nop; eor.w r7, r5, r3")),
    # The target meets the latches both as the shadow left them, and as they were before it.
    (
        {"operand A"},
        "b 1f; and.w r6, r4, r3; nop; 1: and.w r7, r5, r3",
        f"b 1f; and r6, r4, r3; {CLEAR}; 1: and r7, r5, r3",
    ),
    (
        {"operand A"},
        f"and.w r6, r4, r3; b 1f; {CLEAR}; nop; 1: and.w r7, r5, r3",
        f"and.w r6, r4, r3; {CLEAR}; b 1f; nop; nop; 1: and.w r7, r5, r3",
    ),
]


@pytest.mark.parametrize(("expected", "leaky", "repaired"), THUMB_LEAKS)
def test_cortex_m(tmp_path, expected, leaky, repaired):
    assert channels(tmp_path, "cortex-m4", THUMB + leaky) == expected
    assert channels(tmp_path, "cortex-m4", THUMB + repaired) == set()


def masked(name, rd, rs1, rs2=0):
    return f".word {MASKED_BY_NAME['mask.' + name].match | rd << 7 | rs1 << 15 | rs2 << 20:#x}"


# The shares of x in x14 and x15, and those of y in x16 and x17.
RISCV = "lw x14, 0(a0); lw x16, 0(a2); lw x15, 4(a0); lw x17, 4(a2); lw t0, 0(sp); nop;"
IDLE = "or x0, x0, x0"  # unlike a nop, it moves every read port
NOT_X = masked("b.not", 28, 14)
RISCV_LEAKS = [
    ({"value", "register", "result", "writeback"}, "xor t0, x14, x15", "xor t0, x14, x16"),
    ({"register"}, "mv t0, x14; nop; mv t0, x15", "mv t0, x14; nop; mv t1, x15"),
    (
        {"operand A", "held port 1"},
        "andi t0, x14, 0; lui t1, 1; andi t1, x15, 0",
        "andi t0, x14, 0; nop; andi t1, x15, 0",
    ),
    ({"operand B", "held port 2"}, "and t0, x0, x14; and t1, x0, x15", f"and t0, x0, x14; {IDLE}; and t1, x0, x15"),
    ({"held port 2"}, "and t0, x0, x14; nop; and t1, x0, x15", f"and t0, x0, x14; {IDLE}; and t1, x0, x15"),
    ({"result", "writeback"}, "or t0, x14, x0; or t1, x0, x15", "or t0, x14, x0; nop; or t1, x0, x15"),
    ({"load bus"}, "lw t0, 0(a0); nop; lw t1, 4(a0)", "lw t0, 0(a0); lw t2, 0(a1); lw t1, 4(a0)"),
    (
        {"operand C", "store bus", "odd result", "held port 2"},
        "sw x14, 0(a1); nop; lw t0, 0(sp); sw x15, 4(a1)",
        "sw x14, 0(a1); sw x0, 0(sp); sw x15, 4(a1)",
    ),
    ({"overwrite"}, "sw x15, 0(a0)", "sw x0, 0(a0); sw x15, 0(a0)"),
    (
        {"branch shadow", "result", "writeback"},
        "j 1f; nop; nop; xor t0, x14, x15; 1:",
        "j 1f; nop; nop; nop; xor t0, x14, x15; 1:",
    ),
    ({"operand A", "held port 1"}, f"{NOT_X}; andi t0, x15, 0", f"{NOT_X}; nop; andi t0, x15, 0"),
    ({"value", "register", "result", "writeback"}, masked("b.unmask", 5, 14), masked("b.xor", 28, 14, 16)),
]


@pytest.mark.parametrize(("expected", "leaky", "repaired"), RISCV_LEAKS)
def test_scarv(tmp_path, expected, leaky, repaired):
    assert channels(tmp_path, "rv32i-ise", f"{RISCV} {leaky}; nop", core="scarv") == expected
    assert channels(tmp_path, "rv32i-ise", f"{RISCV} {repaired}; nop", core="scarv") == set()


def test_the_multiplier_needs_independent_masks(tmp_path):
    # A product of the two shares has a biased bit for only one byte value in 32.
    assert channels(tmp_path, "rv32i-ise", RISCV + masked("f.mul", 28, 14, 14), sweep=40) == {"partial product"}
    assert channels(tmp_path, "rv32i-ise", RISCV + masked("f.mul", 28, 14, 16), sweep=40) == set()


def mirrored(register):
    """Leaves the bit-reversed `register` in t0."""
    return "li t0, 0;" + "".join(
        f"srli t1, {register}, {n}; andi t1, t1, 1; slli t0, t0, 1; or t0, t0, t1;" for n in range(32)
    )


def test_masked_instructions_carry_share_1_mirrored(tmp_path):
    assert channels(tmp_path, "rv32i-ise", f"{RISCV} sw x14, 0(a1); {NOT_X}") == set()
    found = channels(tmp_path, "rv32i-ise", f"{RISCV} {mirrored('x14')} sw t0, 0(a1); nop; {NOT_X}")
    assert found == {"operand C", "odd result", "odd port 1"}


def test_each_level_includes_only_those_below(tmp_path):
    body = THUMB + "mov.w r6, r4; mov.w r6, r5"
    found = {level: channels(tmp_path, "cortex-m4", body, leakage=level) for level in LEVELS}
    assert found == {
        "value": set(),
        "register": {"register"},
        "pipeline": {"register", "operand B", "result"},
    }


def test_a_return_casts_its_shadow_on_the_next_function(tmp_path):
    body = f"{RISCV} ret; xor t0, x14, x15"
    assert channels(tmp_path, "rv32i", body) == {"branch shadow"}


@pytest.mark.parametrize(
    ("source", "body"),
    [
        ("random", f"lw t0, 0(a1); nop; xor t0, t0, x14; {IDLE}; xor t1, t0, x15"),
        ("masks", "nop"),
        ("hardware", f"{masked('b.mask', 28, 14)}; {IDLE}; xor t0, x28, x15"),
    ],
)
def test_a_source_stuck_at_zero_fails(tmp_path, source, body):
    others = [other for other in ("random", "hardware") if other != source]
    assert channels(tmp_path, "rv32i-ise", RISCV + body, stuck=others) == set()
    assert "value" in channels(tmp_path, "rv32i-ise", RISCV + body, stuck=[source])

"""What the verifier does not model exactly is never proved. Each case has a harmless twin, which is."""

import time

import pytest
from enumeration import listing
from test_verifier_rules import ISE, M4, PAUSE, RV, SHARES, Y_SHARES, X, masked, store_riscv_pair, twins

import duomask

XZ, BYTES = X.replace("u3", "u32") + ", out z: u32", "split unaligned k: [u8; 3]"
OUT_BYTES, ZERO_BYTES = "public unaligned out q: u16", "sb zero, 0(a0); sw zero, 0(sp); sb zero, 1(a0); sw zero, 0(sp)"
NOPS = "nop; nop; nop"
STORE_Z = SHARES[RV] + store_riscv_pair("t1", "t2")
TABLE = '.section .rodata.t, "a", %progbits; .balign 4; duo_table.0:; .word 0x1, 0x2'
ADDRESS = "lui t0, %hi(duo_table.0); addi t0, t0, %lo(duo_table.0)"
ELSEWHERE = '.section .text<<.g|>>, "ax", %progbits; g:; bx lr; nop; nop'


@pytest.fixture
def reasons(tmp_path):
    def verify(target, parameters, code, leakage="pipeline"):
        """What follows "..." in the code comes after the function."""
        body, _, rest = code.partition("...")
        text = listing(target, parameters, body) + rest.replace(";", "\n")
        (tmp_path / "f.S").write_text(text)
        report = duomask.verify_assembly(tmp_path / "f.S", leakage=leakage).functions[0]
        return " | ".join(f"{finding.channel}: {finding.reason}" for finding in report.findings)

    return verify


CASES = [
    # Jumps
    (RV, X, "after a call", f"jal t0, g; {NOPS}; {NOPS} ... g:; <<addi t0, t0, 4|nop>>; jr t0; {NOPS}"),
    (M4, X, "after a call", "bl g; nop; nop ... g:; <<addw lr, lr, #2|nop>>; bx lr; nop; nop"),
    (RV, X, "after a call", f"<<jr a0|nop>>; {NOPS}"),
    (RV, X, "after a call", f"jal t0, g; {NOPS} ... g:; jal t1, h; <<{NOPS}; jr t0; {NOPS}>>; h:; jr t1; {NOPS}"),
    (RV, X, "no code at", f"j .L1<<+4|>>; {NOPS}; .L1:; nop"),
    (RV, X, "no code at", f"bnez zero, <<.L2|.L1>>; {NOPS}; .L1:"),
    (RV, X, "no code at", f"jal t0, g; {NOPS} ... g:; <<.section .text.h; h:|>>; jr t0; {NOPS}"),
    (RV, X, "no code at", f"jal t0, .L1; {NOPS} ... .L1:; <<h:|>>; jr t0; {NOPS}"),
    (RV, X, "past the end", f"jal t0, g; {NOPS} ... g:; nop; <<h:|>>; jr t0; {NOPS}"),
    (RV, X, "out of reach", f"beqz zero, .L1; {'nop;' * 1022} <<nop|>>; .L1:"),
    (RV, X, "on an address", f"bnez <<a0|zero>>, .L1; {NOPS}; .L1:"),
    (RV, XZ, "on an address", f"{STORE_Z} sub t0, <<a1, a0|zero, zero>>; bnez t0, .L1; {NOPS}; .L1:"),
    (M4, X, "on an address", "subs.w r4, <<r0|r11>>, #0; bne.w .L1; nop; nop; .L1:"),
    # Pointers
    (RV, "public p: u32, x: u32", "outside 'p'", "lui t0, <<0x1000|0>>; add t0, a0, t0; lw zero, 0(t0)"),
    (RV, "x: u32, public p: u32", "outside 'p'", "lui t0, <<0x1000|0>>; sub t0, a1, t0; lw zero, 0(t0)"),
    (RV, X, "outside 'x'", "lw zero, <<-4|0>>(a0)"),
    (RV, X, "outside 'random'", "lw zero, 0(<<a1|sp>>)"),
    (RV, X, "not given", "<<sub t0, zero, a0|sub t0, a0, zero>>; lw zero, 0(t0)"),
    (RV, X, "not given", "add t0, a0, <<a0|zero>>; lw zero, 0(t0)"),
    (RV, X, "not given", "<<andi t0, a0, -4|addi t0, a0, 4>>; lw zero, 0(t0)"),
    (RV, X, "not given", "lw zero, 0(<<ra|sp>>)"),
    (M4, X, "not given", "add.w r4, r11, r0<<, lsl #1|>>; ldr r5, [r4, #0]"),
    (RV, "public out p: u32", "not written whole", "sw <<a0|zero>>, 0(a0)"),
    (RV, X, "outside 'duo_table.0'", f"{ADDRESS}; lw t0, <<8|4>>(t0) ... {TABLE}"),
    (RV, X, "writes outside", f"{ADDRESS}; <<sw|lw>> t0, 0(t0) ... {TABLE}"),
    (RV, X, "parts", f"lui t0, %hi(duo_table.0<<+4|>>); addi t0, t0, %lo(duo_table.0) ... {TABLE}"),
    # Sizes and alignment
    (RV, X, "misaligned", "lw zero, <<2|4>>(a0)"),
    (RV, X, "misaligned", "sw zero, <<2|4>>(sp)"),
    (RV, BYTES, "by the byte", "<<lw|lbu>> zero, 0(a0); lw zero, 0(sp)"),
    (RV, BYTES, "outside 'k1'", "lbu zero, <<3|2>>(a1); lw zero, 0(sp)"),
    (RV, X, "by the byte", "<<lbu|lw>> zero, 0(sp)"),
    (RV, BYTES, "outside its frame and its outputs", "<<sb zero, 0(a0)|nop>>; sw zero, 0(sp)"),
    (RV, OUT_BYTES, "by the byte", f"<<sw|sb>> zero, 0(a0); sw zero, 0(sp); {ZERO_BYTES}"),
    (RV, OUT_BYTES, "outside 'q'", f"{ZERO_BYTES}; <<sb zero, 2(a0)|nop>>; sw zero, 0(sp)"),
    (RV, OUT_BYTES, "not written whole", "sb zero, 0(a0); sw zero, 0(sp); <<nop|sb zero, 1(a0)>>; sw zero, 0(sp)"),
    (RV, OUT_BYTES, "reads back", f"{ZERO_BYTES}; <<lbu zero, 1(a0)|nop>>; lw zero, 0(sp)"),
    (
        RV,
        f"{OUT_BYTES}, x: u32",
        "replaces data",
        f"<<lw t1, 0(a1); sb t1, 0(a0); sw zero, 0(sp)|nop>>; {ZERO_BYTES}",
    ),
    # Outputs
    (RV, XZ, "before it is written", f"<<lw zero, 0(a1)|>>; {STORE_Z}"),
    (RV, XZ, "what 'z' held", f"<<sw s4, 0(a1)|>>; {STORE_Z}"),
    # The stack
    (RV, X, "outside its frame", "sw zero, <<-4|0>>(sp)"),
    (RV, X, "outside its frame", "addi sp, sp, -16; addi sp, sp, 16; sw zero, <<-4|0>>(sp)"),
    (RV, X, "outside its frame", "lw zero, <<32|0>>(sp)"),
    (RV, X, "has not written", "lw zero, <<28|12>>(sp)"),
    (RV, X, "has not written", "addi sp, sp, 16; addi sp, sp, -16; lw zero, <<0|16>>(sp)"),
    (RV, X, "stack pointer leaves", "addi sp, sp, <<48|-48>>; addi sp, sp, <<-48|48>>"),
    (RV, X, "stack pointer leaves", "mv t0, sp; mv sp, <<a0|sp>>; mv sp, t0"),
    (RV, X, "stack pointer is misaligned", "addi sp, sp, <<-2|-16>>; addi sp, sp, <<2|16>>"),
    (RV, X, "bytes of stack", "lui t0, <<0x40000|1>>; sub sp, sp, t0; add sp, sp, t0"),
    (RV, X, "gp is reserved", "mv t0, gp; mv <<gp|t1>>, zero; mv <<gp|t1>>, t0"),
    (M4, X, "operand B", f"{SHARES[M4]} mov r8, r5; {PAUSE}; and.w r6, r11, r4; <<{PAUSE}>>; push {{r11}}; pop {{r8}}"),
    # Shifts
    (M4, X, "shift amount", f"{SHARES[M4]} and.w r6, r4, #<<1|0>>; add.w r6, r6, #32; ror.w r7, r11, r6"),
    # Linkers
    (M4, X, "veneer", f"mov.w r12, #0; bl g; nop; nop; mov r4, r12 ... {ELSEWHERE}"),
    (M4, X, "veneer", f"bl g; nop; nop; <<mov.w r12, #0>>; mov r4, r12 ... {next(twins(ELSEWHERE))}"),
    (
        M4,
        X,
        "operand B",
        f"{SHARES[M4]} orr.w r12, r11, r11; mov r12, r4; {PAUSE}; mov r6, r5; bl g; nop; nop; {PAUSE};"
        f"orr.w r12, r11, r11 ... {ELSEWHERE}",
    ),
    (RV, X, "relaxation", f"lui t0, %hi(duo_table.0); addi <<t1|t0>>, t0, %lo(duo_table.0) ... {TABLE}"),
    (RV, X, "shadow", f"{SHARES[RV]} j .L1; nop; <<nop; nop>>; {ADDRESS}; mv t3, t1; .L1: ... {TABLE}"),
    (
        ISE,
        "independent x: u32, independent y: u32",
        "hazard",
        f"{SHARES[ISE]} {Y_SHARES} sw zero, 0(sp); <<nop>>; {ADDRESS}; {masked('b.and', 't5', 't1', 't3')} ... {TABLE}",
    ),
]


@pytest.mark.parametrize(("target", "parameters", "reason", "code"), CASES, ids=[case[2] for case in CASES])
def test_only_the_harmless_twin_is_proved(reasons, target, parameters, reason, code):
    broken, mended = (reasons(target, parameters, twin) for twin in twins(code))
    assert reason in broken
    assert not mended


AND = masked("b.and", "t5", "t1", "t3")


@pytest.mark.parametrize(
    "code",
    [
        f"sw zero, 0(sp); <<nop>>; j .L1; .L1:; {AND}",
        f"sw zero, 0(sp); <<nop>>; bnez zero, .L1; .L1:; {AND}",
        f"sw zero, 0(sp); <<nop>>; jal t0, g ... g:; {AND}; jr t0",
        f"jal t0, g; {AND} ... g:; sw zero, 0(sp); <<nop>>; jr t0",
        f"lw <<t0|t1>>, 0(a0); nop; {AND}",  # the core waits for its own operand
    ],
)
def test_an_access_holds_two_slots_across_jumps(reasons, code):
    parameters = "independent x: u32, independent y: u32"
    broken, mended = (reasons(ISE, parameters, SHARES[ISE] + Y_SHARES + twin, "value") for twin in twins(code))
    assert "hazard" in broken and not mended


@pytest.mark.parametrize(
    ("parameter", "reason"),
    [
        ("<<|independent >>inout x: u32", "not uniform"),
        ("<<|independent >>inout x: arith32", "not uniform"),
        ("<<|independent >>split inout x: [u32; 2]", "not uniform"),
        ("independent inout x: <<u8|u32>>", "above the width"),
        ("public inout x: <<u40|u64>>", "above the width"),
    ],
)
def test_an_inout_that_is_left_alone_is_an_output_too(reasons, parameter, reason):
    broken, mended = (reasons(RV, twin, "") for twin in twins(parameter))
    assert reason in broken and not mended


def test_a_reserved_register_is_never_written(tmp_path):
    for reserved, verdict in (("r4", "unknown"), ("r12", "proved")):
        (tmp_path / "f.S").write_text(listing(M4, X, "").replace(" */", f" * reserve: {reserved}\n */", 1))
        assert duomask.verify_assembly(tmp_path / "f.S").verdict == verdict


LOOPS = {
    "a jump to itself": ".L1:; <<j .L1|nop>>",
    "a counter that does not count": "addi t0, zero, 3; .L1:; addi t0, t0, <<0|-1>>; bnez t0, .L1",
    "a counter that starts at zero": "addi t0, zero, <<0|300>>; .L1:; addi t0, t0, -1; bnez t0, .L1",
    "a counter that steps over zero": "addi t0, zero, <<301|300>>; .L1:; addi t0, t0, -2; bnez t0, .L1",
    "a counter that counts up": "addi t0, zero, <<90|-90>>; .L1:; addi t0, t0, 3; beqz t0, .L2; j .L1; .L2:",
    "an inner loop that resets the outer": "addi t0, zero, 40; .L1:; addi <<t0|t1>>, zero, 200; .L2:;"
    "addi <<t0, t0|t1, t1>>, -1; bnez <<t0|t1>>, .L2; addi t0, t0, -1; bnez t0, .L1",
    "a return that comes back": "jal t0, .L1; .L1:; <<jr t0|nop>>",
    "recursion": ".L1:; <<addi sp, sp, -16; jal t0, .L1|nop>>",
    "a counter that shifts": "addi t0, zero, 1; .L1:; slli t0, t0, <<0|1>>; bnez t0, .L1",
    "a test of data, then of a number": SHARES[RV] + "addi t0, zero, 15; .L1:; <<bnez t1, .L2|nop>>; addi t0, t0, -1;"
    "bnez t0, .L3; mv t1, zero; .L3:; <<j .L1|nop>>; .L2:",
    "a counter that toggles": "addi t0, zero, <<1|3>>; .L1:; xori t0, t0, 3; bnez t0, .L1",
    "a counter that rotates": "addi t0, zero, 1; .L1:; srli t1, t0, 31; slli t0, t0, 1; <<or t0, t0, t1|nop>>;"
    "bnez t0, .L1",
    "work on shares": SHARES[RV] + ".L1:; not t1, t1; <<j .L1|nop>>",
}


@pytest.mark.parametrize("name", LOOPS)
def test_an_endless_loop_is_refused_quickly(reasons, name):
    start = time.process_time()
    broken, mended = (reasons(RV, X, twin, "value") for twin in twins(LOOPS[name]))
    assert "does not return" in broken and not mended
    assert time.process_time() - start < 3


def test_many_calls_of_a_short_loop_are_no_endless_loop(reasons):
    routine = "g:; addi t1, zero, 2; .L1:; addi t1, t1, -1; bnez t1, .L1; jr t0"
    assert not reasons(RV, X, "jal t0, g;" * 70 + "..." + routine, "value")

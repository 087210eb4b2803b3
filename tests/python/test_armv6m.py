"""The Cortex-M0+: its channels, its flags, and what its short reach and few registers ask of the backend."""

import re

import pytest
from running import Program, gnu_command, link, llvm_command
from simulation import assemble
from test_interrupt_switches import HOOKS, OPEN, build
from test_tvla_channels import ARGUMENTS

from duomask import DuomaskError, Options, compile_file, generate_adder, interpret, verify_assembly, verify_firmware
from duomask.backend.dialects.choice import dialect_for
from duomask.machine.algebra import INTEGERS
from duomask.sim import Firmware, Output, Random, Secret, trace, tvla

M0 = "cortex-m0plus"
CLEAR = "cmp r3, r3;"
BLANK = "str r3, [sp, #0];"
# The shares of x in r4 and r5, with every channel cleared. r3, r6 and r7 are zero.
START = f"ldr r4, [r0]; ldr r6, [sp]; ldr r5, [r0, #4]; ldr r6, [sp]; {CLEAR}"
CONTROLS = [  # each leaks without what stands between the bars, and not with it
    ("operand A", f"lsls r6, r4, #1; |{CLEAR}| lsls r7, r5, #1"),
    ("operand A", f"mov r4, r3; |{CLEAR}| movs r5, #0"),  # these put their destinations there
    ("operand B", f"mov r6, r4; |{CLEAR}| mov r7, r5"),
    ("operand B", f"mov r6, r4; |{CLEAR}| ldr r5, [sp]"),
    ("A against B", "|adds r5, r3, r3;| ands r4, r5"),
    ("load bus", f"ldr r6, [r0]; {CLEAR} |ldr r2, [sp];| ldr r7, [r0, #4]"),
    ("store bus", f"str r4, [r1]; {CLEAR} |{BLANK}| str r5, [r1, #4]"),
    ("stored register", f"str r6, [sp]; {CLEAR} mov r6, r4; {CLEAR} |{BLANK}| str r5, [r1]"),
    ("second register", f"mov r7, r6; ldr r6, [r0]; |{CLEAR}| mov r7, r5"),
    ("sign and zero flags", f"orrs r6, r4; mov r3, r3; |{CLEAR}| orrs r7, r5"),
    ("carry flag", f"lsrs r6, r4, #8; ands r3, r3; |{CLEAR}| lsls r7, r5, #25"),
]


def found(folder, body):
    elf = assemble(folder, M0, f"{START} {body}; {CLEAR}")
    report = tvla(trace(elf, "f", ARGUMENTS[:2]), traces=5000, sweep=2)
    (proof,) = verify_firmware(elf, "f", ARGUMENTS[:2]).functions
    assert not report.findings
    return {leak.channel for leak in report.leaks}, {finding.channel for finding in proof.findings}


@pytest.mark.parametrize(("channel", "body"), CONTROLS)
def test_a_channel_catches_its_control(tmp_path, channel, body):
    before, clear, after = body.split("|")
    tested, proved = found(tmp_path, before + after)
    assert channel in proved and ("flags" if "flag" in channel else channel) in tested
    assert found(tmp_path, before + clear + after) == (set(), set())


def test_every_channel_has_a_control():
    assert set(Options(M0).profile.pipeline.channels) == {channel for channel, _ in CONTROLS}


def test_the_zero_flag_shows_what_the_xor_of_two_words_hides(tmp_path):
    """One bit of each share, in different places. Their XOR leaks too, but no latch takes it."""
    narrow = f"lsls r4, r4, #31; {CLEAR} lsls r5, r5, #31; {CLEAR} lsrs r5, r5, #1; {CLEAR} lsrs r4, r4, #2; {CLEAR}"
    tested, proved = found(tmp_path, f"{narrow} orrs r6, r4; mov r3, r3; orrs r7, r5")
    assert (tested, proved) == ({"flags"}, {"sign and zero flags"})


def test_a_flag_that_is_read_is_worked_out(tmp_path):
    elf = assemble(tmp_path, M0, f"{START} lsrs r6, r4, #1; bcc 1f; {CLEAR} 1: {CLEAR}")
    assert "path" in {finding.channel for finding in verify_firmware(elf, "f", ARGUMENTS[:2]).functions[0].findings}


@pytest.mark.parametrize(("cpu", "core"), [(M0, M0), ("cortex-m23", M0), ("cortex-m3", "cortex-m4")])
def test_a_firmware_says_which_core_it_is_for(tmp_path, cpu, core):
    (tmp_path / "f.S").write_text(".syntax unified\n.thumb\nbx lr\n")
    assert Firmware(link([tmp_path / "f.S"], cpu)).core.name == core


def test_single_bits_prove_nothing_of_the_flags(tmp_path):
    with pytest.raises(DuomaskError, match="zero flag follows whole words"):
        Options(M0, probe="bit")
    with pytest.raises(DuomaskError, match="zero flag follows whole words"):
        verify_firmware(assemble(tmp_path, M0, START), "f", ARGUMENTS[:2], probe="bit")


@pytest.mark.parametrize("leakage", ["value", "pipeline"])
def test_no_share_stays_in_the_flags(tmp_path, source, leakage):
    path = source("export fn f(x: u32) -> u32 { return x >> 3 }")
    code = compile_file(path, Options(M0, leakage, interrupts="open")).code
    assert verify_assembly(source(code, "f.S")).verdict == "proved"
    quietly = re.sub(r"adds (r\d), r7, r7", r"mov \1, r7", code).replace("cmp r7, r7", "mov r7, r7")
    assert re.search("a share remains in [NC]", str(verify_assembly(source(quietly, "f.S"), leakage="value")))


def test_the_default_adder(tmp_path):
    generated = generate_adder(32, Options(M0))
    generated.write(tmp_path)
    assert generated.report.functions[0].cycles <= 300
    elf, arguments = link([tmp_path / "duo_add32.S"], M0), [Output(8), Secret("x"), Secret("y"), Random(1)]
    assert verify_firmware(elf).verdict == verify_firmware(elf, "duo_add32", arguments).verdict == "proved"
    assert tvla(trace(elf, "duo_add32", arguments), traces=5000, second_moment=True).passed


@pytest.mark.parametrize(
    "number", [0, 255, 256, 0x1FE, 0x8000_0000, 0xFFFF_FFFF, 0xFFFF_00FF, 0x0F0F_0F0F, 0x9E37_79B9]
)
def test_a_constant_takes_at_most_seven_instructions(number):
    dialect, word = dialect_for(Options(M0).profile, (), holds=True), None
    lines = dialect.constant(0, number)
    for line in lines:
        assert dialect.isa.allows(line)
        word = line.run(INTEGERS, *[word] * len(line.src))[0]
    assert word == number and len(lines) <= 7


STEP = "x = rol(x, 3) ^ 0x12345678"
PROGRAMS = {
    "a table": ("const T = [5, 9, 300]\nexport fn f(inout x: u32) { loop i in 0..3 { x ^= T[i] } }", "#:lower0_7:"),
    "a long loop": (f"export fn f(inout x: u32) {{ loop i in 0..3 {{ for k in 0..50 {{ {STEP} }} }} }}", "b .Lf"),
    "a longer loop": (f"export fn f(inout x: u32) {{ loop i in 0..2 {{ for k in 0..400 {{ {STEP} }} }} }}", "bl .Lf"),
    "groups of turns": ("export fn f(inout x: u32) { loop i in 0..900 { x = rol(x, 1) } }", "_group_last"),
    "a large frame": (
        """export fn f(inout x: u32) {
            buffer b: [u32; 400]
            loop i in 0..400 { b[i] = x ^ i }
            b[130] = ~b[399]
            b[398] = rol(b[140], 1)
            loop i in 0..2 { x = b[130 + 268 * i] }
        }""",
        "mov lr, r7",
    ),
    "a difference": ("export fn f(inout x: u32) { a = arith(x); x = u32(a - a - a) }", "mvns"),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_what_is_out_of_reach(tmp_path, source, name):
    text, mark = PROGRAMS[name]
    generated = compile_file(path := source(text), Options(M0))
    assert mark in generated.code and ".word" not in generated.code.partition(".rodata")[0]
    assert Program(generated, M0).call("f", 0x600D_F00D) == [interpret(path, "f", 0x600D_F00D)]
    for assembler, flags in ((gnu_command, ()), (gnu_command, [HOOKS]), (llvm_command, [HOOKS])):
        assert verify_firmware(build(generated.code, M0, assembler, tmp_path, *flags)).verdict == "proved"
    assert verify_firmware(build(generated.code, M0, gnu_command, tmp_path, OPEN)).verdict == "proved"

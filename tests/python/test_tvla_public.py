"""Public inputs and revealed values are exempt, and nothing else is."""

import pytest
from replay import refuse_proof
from simulation import assemble

from duomask.errors import DuomaskError
from duomask.sim import Flaw, Public, Scratch, Secret, trace, tvla

ARGUMENTS = [Secret("x", count=2), Public("p", 4), Scratch(16)]
CLEAR = "orr.w r3, r3, r3"
# x[0] in r4 and r5, x[1] in r6 and r7, and p in r1.
LOAD = f"ldr r4, [r0]; ldr r6, [r0, #8]; ldr r5, [r0, #4]; ldr r7, [r0, #12]; ldr r1, [r1]; {CLEAR};"
REVEAL = "duo_reveal.0: eor.w r8, r4, r5;"
BIASED = f"{CLEAR}; lsl.w r9, r7, #16; {CLEAR};"  # harmless, but half of it is always zero


def assess(folder, body, reveal=(), **options):
    call = trace(assemble(folder, "cortex-m4", LOAD + body), "f", ARGUMENTS, reveal=reveal)
    report = tvla(call, traces=1000, sweep=3, vary=["x", "p"], **options)
    if not report.passed:
        refuse_proof(call, ARGUMENTS, reveal)
    return report


def leaks(report):
    assert not report.findings
    return {(leak.instruction, leak.channel) for leak in report.leaks}


@pytest.mark.parametrize("against", ["random", "fixed"])
@pytest.mark.parametrize("word", ["r8", "r1"])
@pytest.mark.parametrize(
    "use",
    [
        "str {0}, [r2]; ldrb r9, [r2, #1]; strb r9, [r2, #7]; adds r9, {0}, r1; mov {0}, #0",
        BIASED + "mov r9, {0}",
        f"and.w r9, r6, {{0}}; {CLEAR}",
        f"eor.w r9, r7, {{0}}; {CLEAR}; mov r9, r7",  # both shares of the word, masked again
        BIASED + "str r9, [r2]; str {0}, [r2]",
        "str r7, [r2]; strb {0}, [r2, #1]; ldrb r9, [r2, #1]; add r9, r9, r9",
    ],
)
def test_public_words_do_not_count(tmp_path, use, word, against):
    assert assess(tmp_path, REVEAL + use.format(word), against=against).passed


def test_without_the_mark_it_leaks(tmp_path):
    assert ("eor r8, r4, r5", "value") in leaks(assess(tmp_path, "eor.w r8, r4, r5"))


@pytest.mark.parametrize("vary", [["p"], ["x"], ["p", "x"]])
@pytest.mark.parametrize("against", ["random", "fixed"])
def test_a_secret_shows_through_a_public_word(tmp_path, vary, against):
    """The first sample is p, the second p ^ x, and the third moves with p far more than with x."""
    public = f"eor.w r9, r1, r5; {CLEAR}; mov r9, r5; {CLEAR};"
    mixed = f"eor.w r10, r1, r4; {CLEAR}; mov r10, r5; {CLEAR};"
    mostly = f"and.w r11, r6, #3; orr.w r11, r11, r1, lsl #2; {CLEAR}; and.w r11, r7, #3"
    call = trace(assemble(tmp_path, "cortex-m4", LOAD + public + mixed + mostly), "f", ARGUMENTS)
    report = tvla(call, traces=1000, vary=vary, against=against)
    assert leaks(report) == {("mov r10, r5", "register"), ("and r11, r7, #3", "register")}
    assert bool(report.public_only) == ("p" in vary)
    refuse_proof(call, ARGUMENTS)


def test_users_can_name_the_instruction(tmp_path):
    body = "unmask: eors r4, r5; str r4, [r2]"
    assert assess(tmp_path, body, reveal=["unmask"]).passed
    assert assess(tmp_path, body, reveal=["f+14"]).passed
    assert not assess(tmp_path, body, reveal=["unmask+2"]).passed
    with pytest.raises(DuomaskError, match="runs no instruction"):
        assess(tmp_path, body, reveal=["f+0x100"])


@pytest.mark.parametrize(
    ("body", "leak"),
    [
        # The shares of a revealed word still may not meet elsewhere, before or after.
        (f"and.w r9, r5, r3; {REVEAL}", ("eor r8, r4, r5", "operand A")),
        (f"{REVEAL} and.w r9, r5, r3", ("and r9, r5, r3", "operand A")),
        (f"{REVEAL} {CLEAR}; mov r4, r5", ("mov r4, r5", "register")),
        (f"{REVEAL} eor.w r9, r4, r5", ("eor r9, r4, r5", "value")),
        # Another secret stays one, even combined with public words or overwritten by them.
        (f"{REVEAL} eor.w r9, r8, r6; {CLEAR}; eor.w r10, r9, r7", ("eor r10, r9, r7", "value")),
        (f"eor.w r9, r1, r6; {CLEAR}; eor.w r10, r9, r7", ("eor r10, r9, r7", "value")),
        (f"eor.w r8, r6, r7; {REVEAL}", ("eor r8, r4, r5", "register")),
        (f"eor.w r9, r6, r7; str r9, [r2]; strb r1, [r2]; {CLEAR}; ldr r10, [r2]", ("ldr r10, [r2, #0]", "value")),
    ],
)
def test_the_exemption_hides_no_leak(tmp_path, body, leak):
    assert leak in leaks(assess(tmp_path, body))


@pytest.mark.parametrize("body", ["mov r8, r4", "eor.w r8, r4, r7", "ldr r8, [r0, #4]"])
def test_a_share_cannot_be_passed_off_as_revealed(tmp_path, body):
    report = assess(tmp_path, f"duo_reveal.0: {body}; {CLEAR}; eor.w r9, r8, r5")
    assert [finding.flaw for finding in report.findings] == [Flaw.REVEAL]


def test_a_discarded_instruction_reveals_nothing(tmp_path):
    body = "lw a4, 0(a0); lw t0, 0(sp); lw a5, 4(a0); nop; j 1f; duo_reveal.0: xor t0, a4, a5; nop; nop; 1: nop"
    report = tvla(trace(assemble(tmp_path, "rv32i", body), "f", ARGUMENTS), traces=1000)
    assert {leak.channel for leak in report.leaks} == {"branch shadow"}
    refuse_proof(report.call, ARGUMENTS)

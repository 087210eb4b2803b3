"""The simulator never runs other instructions than the core would."""

import pytest
from simulation import assemble, run

from duomask.errors import DuomaskError
from duomask.sim import Firmware, Flaw, Secret, trace, tvla

JOIN = "ldr r2, [r0]; ldr r3, [r0, #4]; eors r2, r3"


def findings(elf):
    return [(finding.flaw, finding.instruction) for finding in trace(elf, "f", [Secret("x")]).findings]


@pytest.mark.parametrize(
    "instruction",
    [
        *("lsll r2, r3, r1", "asrl r2, r3, r1", "uqrshl r2, r1", "sqrshrl r2, r3, #64, r1", "lsrl r2, r3, #5"),
        *("csel r2, r2, r3, eq", "dls lr, r1", "clrm {r2, r3}", "vscclrm {s0, vpr}", "bxns lr", "sg", "tt r2, r0"),
        *("lda r2, [r0]", "veor q0, q1, q2", "vldrw.u32 q0, [r0]", "vmov.32 q0[1], r2", "pac r12, lr, sp"),
    ],
)
def test_armv8_additions(source, tmp_path, instruction):
    text = f".syntax unified\n.globl f\n.type f, %function\nf: {instruction}\nbx lr\n"
    features = ["-triple=thumbv8.1m.main", "-mattr=+mve,+lob,+pacbti,+8msecext"]
    run("llvm-mc", *features, "-filetype=obj", source(text, "f.s"), "-o", tmp_path / "f.o")
    run("ld.lld", "-e0", tmp_path / "f.o", "-o", tmp_path / "f.elf")
    assert [flaw for flaw, _ in findings(tmp_path / "f.elf")] == [Flaw.UNSUPPORTED]


@pytest.mark.parametrize(
    ("body", "instruction"),
    [
        (".inst.n 0xbf04; .inst.n 0x4770; nop", "bx lr"),  # itt eq, with a return that is not last
        (".inst.n 0xbf08; .inst.n 0xbf08; nop", "it eq"),
        (".inst.n 0xbf08; .inst.n 0xb100; nop; nop", "cbz r0, .+4"),
        ("adr r1, 1f; bx r1; .balign 4; 1: nop", "bx r1"),
        ("adr r1, 1f; push {r1}; pop {pc}; .balign 4; 1: nop", "pop {pc}"),
    ],
)
def test_unpredictable_places_and_other_states(tmp_path, body, instruction):
    assert findings(assemble(tmp_path, "cortex-m4", "cmp r0, r0;" + body)) == [(Flaw.UNSUPPORTED, instruction)]


def test_a32_code(source, tmp_path):
    options = ["-mcpu=cortex-r4", "-marm", "-nostdlib", "-e0"]
    run("arm-none-eabi-gcc", *options, source("int f(int *x) { return x[0] ^ x[1]; }", "f.c"), "-o", tmp_path / "f.elf")
    with pytest.raises(DuomaskError, match="A32"):
        findings(tmp_path / "f.elf")


@pytest.mark.parametrize(("architecture", "refused"), [("rv32i2p0", False), ("rv32i2p0_xcvalu1p0", True)])
def test_custom_opcodes_of_another_vendor(tmp_path, architecture, refused):
    body = f'.attribute arch, "{architecture}"; lw t0, 0(a0); .insn r 0x5b, 4, 0x40, t1, t1, t3'
    assert [flaw for flaw, _ in findings(assemble(tmp_path, "rv32i", body))] == [Flaw.UNSUPPORTED] * refused


def test_code_that_the_call_replaces(tmp_path):
    """The routine in RAM runs twice. Only the second time does it join the shares."""
    body = """push {r4, lr}; ldr r2, [r0]; ldr r3, [r0, #4]; ldr r4, =patched; orr r4, #1; blx r4;
              movw r1, #0x405a; strh r1, [r4, #-1]; blx r4; pop {r4, lr}"""
    elf = assemble(tmp_path, "cortex-m4", body, ".data; .balign 4; patched: nop; bx lr")
    report = tvla(trace(elf, "f", [Secret("x")], leakage="value"), traces=500, sweep=1)
    assert report.leaks


def test_code_that_the_file_does_not_hold(tmp_path):
    elf = assemble(tmp_path, "cortex-m4", "ldr r1, =absent + 1; bx r1", ".bss; .balign 4; absent: .space 64")
    with pytest.raises(DuomaskError, match=r"goes to .* no code") as refusal:
        findings(elf)
    assert hex(Firmware(elf).symbol("absent")) in refusal.value.message


@pytest.mark.parametrize(("second", "overlap"), [(0x1000, True), (0x1006, True), (0xFFE, True), (0x1008, False)])
def test_overlapping_sections(source, tmp_path, second, overlap):
    text = f""".syntax unified; .thumb; .globl f
        .section .one, "ax"; .thumb_func; f: {JOIN}; bx lr
        .section .two, "ax"; bx lr; bx lr\n"""
    script = source(f"SECTIONS {{ .one 0x1000 : {{ *(.one) }} .two {second} : AT(0x8000) {{ *(.two) }} }}", "f.ld")
    options = ["-mcpu=cortex-m4", "-nostdlib", "-e0", "-Wl,--no-check-sections", "-T", script]
    run("arm-none-eabi-gcc", *options, source(text, "f.s"), "-o", tmp_path / "f.elf")
    if overlap:
        with pytest.raises(DuomaskError, match=r"sections \.(one|two) and \.(one|two) .* overlap"):
            Firmware(tmp_path / "f.elf")
    else:
        assert tvla(trace(tmp_path / "f.elf", "f", [Secret("x")]), traces=500, sweep=1).leaks

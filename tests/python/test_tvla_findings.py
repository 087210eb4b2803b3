"""Code that no t-test should be run on gets a finding, and bad input an error."""

import random

import pytest
from simulation import assemble, run

from duomask.errors import DuomaskError
from duomask.sim import Firmware, Flaw, Output, Public, Random, Rng, Scratch, Secret, Split, Unmasked, trace, tvla
from duomask.sim import parse_argument as parse

ARGUMENTS = [Secret("x"), Public("p", 4), Random(1), Scratch(256)]
LOAD = "ldr r4, [r0]; ldr r5, [r1]; ldr r6, [r2];"
TABLE = ".section .rodata; table: .set n, 0; .rept 256; .byte n; .set n, n + 1; .endr"


def assess(folder, body, arguments=ARGUMENTS, cpu="cortex-m4", **options):
    return tvla(trace(assemble(folder, cpu, body, TABLE), "f", arguments), traces=1000, sweep=1, **options)


@pytest.mark.parametrize(
    ("body", "flaw", "instruction", "cause"),
    [
        ("lsls r4, #31; beq 1f; nop; 1:", Flaw.PATH, "beq .+4", "secret"),
        ("cbz r4, 1f; nop; nop; 1:", Flaw.PATH, "cbz r4, .+6", "secret"),  # though no trace takes it
        ("lsls r5, #31; beq 1f; nop; 1:", Flaw.PATH, "beq .+4", "public"),
        ("lsls r6, #31; beq 1f; nop; 1:", Flaw.PATH, "beq .+4", "randomness"),
        ("lsls r4, #31; it eq; streq r5, [r3]", Flaw.PATH, "str r5, [r3, #0]", "secret"),
        (
            "uxtb r4, r4; rbit r4, r4; rbit r4, r4; ldrb r4, [r3, r4]",
            Flaw.ADDRESS,
            "ldrb r4, [r3, r4]",
            "secret",
        ),  # no bound
        ("uxtb r6, r6; rbit r6, r6; rbit r6, r6; strb r4, [r3, r6]", Flaw.ADDRESS, "strb r4, [r3, r6]", "randomness"),
        ("udiv r4, r5, r4", Flaw.TIMING, "udiv r4, r5, r4", "division"),
        ("svc #1", Flaw.UNSUPPORTED, ".short 0xdf01", "not support"),
        ("msr control, r0", Flaw.UNSUPPORTED, ".short 0xf380, 0x8814", "not support"),
        ("msr primask, r4", Flaw.PATH, "msr primask, r4", "secret"),
    ],
)
def test_findings(tmp_path, body, flaw, instruction, cause):
    report = assess(tmp_path, LOAD + body, vary=["x", "p"])
    (finding,) = report.findings
    assert (finding.flaw, finding.instruction, report.passed) == (flaw, instruction, False)
    assert cause in finding.message


def test_a_branch_on_a_share_on_riscv(tmp_path):
    (finding,) = assess(tmp_path, "lw t0, 4(a0); bltz t0, 1f; nop; 1:", cpu="rv32imac").findings
    assert (finding.flaw, finding.instruction) == (Flaw.PATH, "blt t0, zero, .+6")


def test_branches_that_every_trace_agrees_on_are_followed(tmp_path):
    body = LOAD + "cbz r6, 1f; cmp r5, #7; bne 1f; ldr r7, [r0, #4]; eors r4, r7; 1:"
    for value, leaky in (7, True), (8, False):
        report = assess(tmp_path, body, [Secret("x"), Public("p", 4, bytes([value, 0, 0, 0])), Random(1)])
        assert (bool(report.leaks), report.findings) == (leaky, ())


def test_only_randomness_may_leave_the_path_and_only_rarely(tmp_path):
    def findings(register, bits):
        body = f"{LOAD} lsrs {register}, #{32 - bits}; beq 1f; nop; 1:"
        arguments = [Secret("x"), Public("p", 4, b"\xff" * 4), Random(1)]
        call = trace(assemble(tmp_path, "cortex-m4", body), "f", arguments)
        return len(tvla(call, traces=4_000_000, sweep=1, vary=["p"]).findings)

    assert (findings("r6", 19), findings("r5", 19), findings("r6", 12)) == (0, 1, 1)


def test_constant_tables_may_be_indexed_by_data(tmp_path):
    look_up = "ldr r7, =table; uxtb r4, r4; ldrb r4, [r7, r4]"
    assert assess(tmp_path, LOAD + look_up).passed
    report = assess(tmp_path, LOAD + look_up, [Unmasked("x", 4), *ARGUMENTS[1:]])
    assert {"value", "load bus"} <= {leak.channel for leak in report.leaks if leak.instruction.startswith("ldrb")}


def test_ports_stand_in_for_a_hardware_generator(tmp_path):
    wait = "mov r1, #0x50000000; 1: ldr r2, [r1]; cmp r2, #1; bne 1b;"
    body = wait + "ldr r2, [r1, #4]; ldr r3, [r1, #4]; eors r2, r3; ldm r0, {r4, r5}; eors r2, r4; eors r2, r5"
    elf = assemble(tmp_path, "cortex-m4", body)
    for word, stuck, passes in (None, [], True), (None, ["random"], False), (7, [], False):
        call = trace(elf, "f", [Secret("x")], leakage="value", stuck=stuck, ports={0x5000_0000: 1, 0x5000_0004: word})
        assert (tvla(call, traces=1000).passed, call.random_bytes) == (passes, 0 if word else 8)
    with pytest.raises(DuomaskError, match="not an aligned address"):
        trace(elf, "f", ports={0x5000_0001: 1})


def test_a_call_that_does_no_work_does_not_pass(tmp_path):
    (finding,) = assess(tmp_path, "nop").findings
    assert (finding.flaw, finding.message) == (Flaw.IDLE, "the call never reads 'x'")
    (finding,) = assess(tmp_path, "ldr r0, [r0]; str r0, [r1]; movs r0, #3", [Secret("x"), Output(8)]).findings
    assert finding.message == "the call returns 0x3 and leaves 4 bytes of argument 2 unwritten"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("ldr r0, [r2, #4]", r"at f\+0x0: 'ldr r0, \[r2, #4\]' reads .* past the 4 bytes of argument 3"),
        ("mov r0, #0x50000000; str r0, [r0]", "writes 0x50000000, where there is no memory"),
        ("ldr r0, =table; str r0, [r0]", "read-only .rodata"),
        ("movs r0, #1; bx r0", "goes to 0x0, where there is no code"),
        ("b .", "has not returned"),
        ("1: nop; b 1b", "has not returned after 1,002 instructions"),
    ],
)
def test_calls_that_cannot_finish(tmp_path, body, message):
    with pytest.raises(DuomaskError, match=message):
        trace(assemble(tmp_path, "cortex-m4", body, TABLE), "f", ARGUMENTS, max_instructions=1000)


def test_files_that_are_not_firmware(tmp_path):
    elf = assemble(tmp_path, "cortex-m4", "nop")
    run("arm-none-eabi-gcc", "-mcpu=cortex-m4", "-c", tmp_path / "f.S", "-o", tmp_path / "f.o")
    (tmp_path / "cut.elf").write_bytes(elf.read_bytes()[:200])
    for name, message in {
        "absent.elf": "cannot read",
        "f.S": "not an ELF file",
        "f.o": "not a linked executable",
        "cut.elf": "damaged",
        "/bin/sh": "64-bit code",
    }.items():
        with pytest.raises(DuomaskError, match=message):
            Firmware(tmp_path / name)
    with pytest.raises(DuomaskError, match=r"no function 'ff'\n.*did you mean 'f'"):
        trace(elf, "ff")
    with pytest.raises(DuomaskError, match="no code at 0x30000000"):
        trace(elf, "0x30000000")


@pytest.mark.parametrize("cpu", ["cortex-m4", "rv32imac"])
def test_damaged_files_never_crash(tmp_path, cpu):
    body = "ldr r4, [r0]; ldr r5, [r0, #4]" if cpu == "cortex-m4" else "lw a4, 0(a0); lw a5, 4(a0)"
    content, generator, outcomes = assemble(tmp_path, cpu, body).read_bytes(), random.Random(1), set()
    used = [at for at, byte in enumerate(content) if byte]
    for _ in range(300):
        damaged = bytearray(content)
        for _ in range(generator.choice((1, 4, 16))):
            damaged[min(generator.choice(used) + generator.randrange(4), len(content) - 1)] = generator.getrandbits(8)
        (tmp_path / "damaged.elf").write_bytes(damaged)
        try:
            call = trace(tmp_path / "damaged.elf", "f", ARGUMENTS, max_instructions=1000)
            outcomes.add(tvla(call, traces=100, sweep=1).to_json()["verdict"])
        except DuomaskError:
            outcomes.add("error")
    assert {"leak", "error"} <= outcomes


@pytest.mark.parametrize(
    ("text", "argument"),
    [
        ("secret:x:u32", Secret("x")),
        ("secret:keys:u70x2=1,0xff/2,3", Secret("keys", 70, 2, (1, 255), (2, 3))),
        ("split:key:16", Split("key", 16)),
        ("unmasked:key:1=aa/bb", Unmasked("key", 1, b"\xaa", b"\xbb")),
        ("public:nonce:2=00ff", Public("nonce", 2, b"\x00\xff")),
        ("random:0", Random(0)),
        ("out:0x10", Output(16)),
        ("scratch:3", Scratch(3)),
        ("rng", Rng()),
        ("-1", -1),
    ],
)
def test_arguments_parse(text, argument):
    assert parse(text) == argument


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("secrt:x:u32", "did you mean 'secret'"),
        ("secret:x:32", "secret:x:u32"),
        ("secret:x:u0", "0 bytes"),
        ("secret:x:u8=256", "at most 8 bits"),
        ("secret:x:u8=-1", "at most 8 bits"),
        ("secret:x:u8=1/2/3", "cannot read"),
        ("split:key:2=00", "value has 1"),
        ("public:p:1=zz", "cannot read"),
        ("out:99999999999", "from 1 to"),
        ("", "an integer"),
    ],
)
def test_bad_arguments(text, message):
    with pytest.raises(DuomaskError, match=message):
        parse(text)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([Secret("x"), Secret("x")], {}, "two inputs"),
        ([Secret("x"), 1 << 32], {}, "does not fit"),
        ([Public("p", 4)], {}, "no secret input"),
        ([Secret("key")], {"vary": ["kye"]}, "did you mean 'key'"),
        ([Secret("x", other=(1,))], {}, "second value"),
        ([Secret("x")], {"against": "fxed"}, "did you mean 'fixed'"),
        ([Secret("x")], {"jobs": 0}, "at least 1"),
    ],
)
def test_bad_campaigns(tmp_path, arguments, options, message):
    with pytest.raises(DuomaskError, match=message):
        assess(tmp_path, "ldr r0, [r0]", arguments, **options)

"""Each channel and rule of the verifier: the least code that breaks it, and that code mended."""

import json
import random
import re

import pytest
from enumeration import leaks, listing

import duomask
from duomask.cli import main

M4, RV, ISE = "cortex-m4", "rv32i", "rv32i-ise"
X, XY = "independent x: u3", "independent x: u3, independent y: u3"
# Both shares of x in r4 and r5, or t1 and t2, and none in a latch.
PAUSE = "orr.w r11, r11, r11"
IDLE = "or zero, zero, zero"  # unlike a nop, it moves every read port
BLANK = "push {r11}; pop {r8}"  # the word below the stack pointer
SHARES = {
    M4: f"ldr r4, [r0, #0]; ldr r10, [sp, #0]; ldr r5, [r0, #4]; ldr r10, [sp, #0]; {PAUSE};",
    RV: "lw t1, 0(a0); lw zero, 0(sp); nop; lw t2, 4(a0); lw zero, 0(sp); nop;",
}
SHARES[ISE] = SHARES[RV]
Y_SHARES = "lw t3, 0(a1); lw zero, 0(sp); nop; lw t4, 4(a1); lw zero, 0(sp); nop;"
MASKED = {  # funct3, funct7, and the part of the opcode that is in the rs2 field
    "b.and": "7, 0x40, {}, {}, {}",
    "b.ior": "6, 0x40, {}, {}, {}",
    "b.add": "0, 0x40, {}, {}, {}",
    "b.sub": "1, 0x40, {}, {}, {}",
    "b.xor": "4, 0x40, {}, {}, {}",
    "b.not": "2, 0x40, {}, {}, zero",
    "b.rori": "2, 0x60, {}, {}, x{}",
    "b.unmask": "0, 0x00, {}, {}, x3",
    "a.add": "0, 0x20, {}, {}, {}",
    "f.mul": "0, 0x70, {}, {}, {}",
}


def masked(name, *operands):
    """A pair is named by its even register: t1, t3, t5 or s2."""
    return f".insn r 0x5b, {MASKED[name].format(*operands)}"


MASKED_PAUSE = masked("a.add", "s2", "s2", "s2")


@pytest.fixture
def verify(tmp_path):
    def report(text, **options):
        (tmp_path / "f.S").write_text(text)
        return duomask.verify_assembly(tmp_path / "f.S", **options).functions[0]

    return report


def channels(report):
    return {finding.channel for finding in report.findings}


def twins(code):
    """`<<a|b>>` is a in the broken code and b in the mended one. `<<b>>` is only in the mended one."""
    return (re.sub(r"<<(?:([^|>]*)\|)?(.*?)>>", part, code) for part in (r"\1", r"\2"))


TRANSITIONS = [
    (M4, "value", "eor.w r6, r4, r5<<, lsl #1>>"),
    (M4, "register", f"mov r6, r4; <<{PAUSE}|orr.w r6, r11, r11>>; mov r6, r5"),
    (M4, "operand A", f"and.w r6, r4, r11; <<{PAUSE}>>; and.w r7, r5, r11"),
    (M4, "operand A", f"and.w r6, r4, r11; <<eor.w r8, r11, #1|{PAUSE}>>; and.w r7, r5, #0"),
    (M4, "operand A", f"{BLANK}; and.w r6, r4, r11; <<{PAUSE}>>; push {{r5}}; addw sp, sp, #4; {BLANK}"),
    (M4, "operand B", f"and.w r6, r11, r4; <<nop|{PAUSE}>>; and.w r7, r11, r5"),
    (M4, "operand B", f"and.w r6, r11, r4; <<{PAUSE}>>; and.w r7, r11, r5, lsl #1"),  # before the shifter
    (M4, "operand B", f"and.w r6, r11, r4; <<{PAUSE}>>; ldr r5, [sp, #0]"),  # the old destination
    (M4, "operand B", f"and.w r6, r11, r4; <<{PAUSE}>>; movw r5, #0"),
    (M4, "operand B", f"and.w r6, r11, r4; <<{PAUSE}>>; str r5, [sp, #0]"),
    (M4, "result", f"orr.w r6, r4, r11; <<{PAUSE}>>; orr.w r7, r11, r5"),
    (M4, "load bus", "ldr r6, [r0, #0]; <<str r11, [sp, #0]|ldr r8, [sp, #0]>>; ldr r7, [r0, #4]"),
    (M4, "store bus", f"str r4, [sp, #0]; <<ldr r8|str r11>>, [sp, #8]; {PAUSE}; str r5, [sp, #4]"),
    (M4, "memory bus", "ldr r6, [r0, #0]; <<ldr r8, [sp, #8]>>; str r5, [sp, #4]"),
    (M4, "overwrite", f"str r4, [sp, #0]; str r11, [sp, <<#4|#0>>]; {PAUSE}; str r5, [sp, #0]"),
    (RV, "value", "slli t3, t2, <<0|1>>; nop; xor t4, t1, t3"),
    (RV, "register", "mv t3, t1; <<nop|mv t3, zero>>; mv t3, t2"),
    (RV, "operand A", "and t3, t1, zero; <<nop>>; and t4, t2, zero"),
    (RV, "operand B", f"and t3, zero, t1; <<{IDLE}>>; and t4, zero, t2"),
    (RV, "operand C", "sw t1, 0(sp); nop; <<sw zero, 8(sp)>>; sw t2, 4(sp)"),
    (RV, "store bus", "sw t1, 0(sp); <<lw|sw>> zero, 8(sp); sw t2, 4(sp)"),
    (RV, "result", "or t3, t1, zero; <<nop>>; or t4, zero, t2"),
    (RV, "writeback", "lw t3, 0(a0); <<nop>>; or t4, zero, t2"),
    (RV, "load bus", "lw t3, 0(a0); nop; <<sw|lw>> zero, 0(sp); lw t4, 4(a0)"),
    (RV, "overwrite", "sw t1, 0(sp); sw zero, <<4|0>>(sp); sw t2, 0(sp)"),
]


@pytest.mark.parametrize(("target", "channel", "code"), TRANSITIONS)
def test_each_channel(verify, target, channel, code):
    broken, mended = (listing(target, X, SHARES[target] + body) for body in twins(code))
    assert channel in {finding.channel for finding in verify(broken).findings if finding.witness}
    assert channel in {channel for _, channel in leaks(broken, "bit")}
    assert verify(mended).verdict == "proved" and not leaks(mended, "bit")
    seen_at = {"value": ["value", "register"], "register": ["register"]}.get(channel, [])
    for level in ("value", "register"):
        assert verify(broken, leakage=level).verdict == ("leak" if level in seen_at else "proved")


@pytest.mark.parametrize("target", ["cortex-m3", "cortex-m33", "rv32i-zbb", ISE])
def test_related_cores_have_the_same_channels(verify, target):
    for family, channel, code in TRANSITIONS:
        if family[:2] == target[:2] and (target, channel) != (ISE, "writeback"):  # SCARV has no such latch
            assert channel in channels(verify(listing(target, X, SHARES[family] + next(twins(code)))))


@pytest.mark.parametrize("distance", [0, 1, 2])
def test_two_thumb_instructions_are_in_the_shadow_of_a_branch(verify, distance):
    loop = "mov.w r10, #2; .L1:; subs.w r10, r10, #1; and.w r6, r4, r11; bne.w .L1;"
    text = listing(M4, X, SHARES[M4] + loop + f"{PAUSE};" * distance + "and.w r7, r5, r11")
    in_shadow = [finding for finding in verify(text).findings if finding.instruction.startswith("bne")]
    assert [finding.channel for finding in in_shadow if finding.witness] == ["operand A"] * (distance < 2)


@pytest.mark.parametrize("distance", [0, 1, 2, 3])
def test_three_riscv_instructions_are_in_the_shadow_of_a_jump(verify, distance):
    text = listing(RV, X, SHARES[RV] + "j .L1;" + "nop;" * distance + "xor t3, t1, t2; .L1:; nop")
    assert channels(verify(text)) & {"branch shadow"} == ({"branch shadow"} if distance < 3 else set())
    assert (verify(text).verdict == "proved") == (distance == 3)
    assert verify(text, leakage="register").verdict == "proved"


@pytest.mark.parametrize("target", [M4, RV])
def test_the_shadow_of_a_return_stays_in_the_function(verify, target):
    assert channels(verify(listing(target, X, "").removesuffix("nop\n"))) == {"branch shadow"}


ON_THE_EXTENSION = [
    ("value", masked("b.unmask", "t5", "<<t1|s2>>"), "bit"),
    ("operand A", f"{masked('b.xor', 't5', 't1', 't3')}; <<nop>>; and t0, t2, zero", "bit"),
    ("operand B", f"{masked('b.xor', 't5', 't3', 't1')}; <<{IDLE}>>; and t0, zero, t2", "bit"),
    # Share 1 is mirrored in latches C and D, so there it meets a mirrored copy of share 0, or both in one word.
    ("operand C", f"{masked('b.not', 't5', 't1')}; <<{MASKED_PAUSE}>>; sw t1, 0(sp)", "word"),
    (
        "operand C",
        f"slli t0, t1, 31; nop; {masked('b.not', 't5', 't1')}; <<{MASKED_PAUSE}>>; sw t0, 0(sp)",
        "bit",
    ),
    (
        "operand D",
        f"mv t6, t1; nop; {masked('b.xor', 't3', 't3', 't1')}; <<nop|{MASKED_PAUSE}>>; "
        + masked("b.xor", "t3", "t3", "t5"),
        "bit",
    ),
    (
        "odd result",
        f"mv t6, t1; nop; {masked('b.not', 't1', 't1')}; <<nop|{MASKED_PAUSE}>>; {masked('b.not', 't5', 't5')}",
        "bit",
    ),
    ("multiplier", masked("f.mul", "t5", "t1", "<<t1|t3>>"), "bit"),
    ("multiplier", f"{masked('b.rori', 't3', 't1', 1)}; {masked('f.mul', 't5', 't1', '<<t3|s2>>')}", "bit"),
    *(
        ("hazard", f"{access}; {gap}; {masked(name, 't5', 't1', 't3')}", "bit")
        for access in ("lw t0, 0(sp)", "sw zero, 0(sp)")
        for gap in ("<<nop; nop>>", "nop; <<nop>>", "nop; .L1:; <<nop>>")
        for name in ("b.and", "b.ior", "b.add", "b.sub")
    ),
]


@pytest.mark.parametrize(("channel", "code", "probe"), ON_THE_EXTENSION)
def test_the_masking_extension(verify, channel, code, probe):
    wide = XY.replace("u3", "u32")
    broken, mended = (listing(ISE, wide, SHARES[ISE] + Y_SHARES + body) for body in twins(code))
    assert channel in channels(verify(broken, probe=probe))
    assert verify(mended, probe=probe).verdict == "proved"
    if probe == "word":
        assert verify(broken).verdict == "proved"


@pytest.mark.parametrize("cuts", ["", "a", "b", "ab"])
def test_a_hardware_mask_is_followed_across_labels(verify, cuts):
    """(t3, t4) is a new sharing of x. Share 1 goes through t5, and then replaces share 0."""
    a, b = (f".L{name}:;" * (name in cuts) for name in "ab")
    body = f"{masked('b.xor', 't3', 't1', 's2')}; nop; {a} not t5, t4; nop; {b} not t3, t5"
    assert "register" in channels(verify(listing(ISE, "independent x: u32", SHARES[ISE] + body)))


def store_pair(first, second):
    return f"str r11, [r1, #0]; str {first}, [r1, #0]; {PAUSE}; str r11, [r1, #4]; str {second}, [r1, #4]; {PAUSE};"


def store_riscv_pair(first, second):
    return f"sw zero, 0(a1); sw {first}, 0(a1); sw zero, 4(a1); sw {second}, 4(a1);"


XZ, XP = "independent x: u32, out z: u32", "independent x: u32, public out p: u32"
RULES = [  # the code comes after SHARES; what follows "..." comes after the final clears
    (M4, "flags", X, "subs.w r6, <<r4|r11>>, #0; bne.w .L1; nop; nop; .L1:"),
    (RV, "branch", X, "bnez <<t1|zero>>, .L1; nop; nop; nop; .L1:"),
    (M4, "address", X, "ldr r6, [<<r4|r0>>, #0]"),
    (RV, "address", X, "sw zero, 0(<<t1|sp>>)"),
    (M4, "address", X, "ldr r6, [r0, <<#8|#4>>]"),
    (RV, "address", X, "sw zero, 0(<<a0|sp>>)"),
    (RV, "address", X, "sw zero, <<32|12>>(sp)"),
    (M4, "exit", X, "orr.w r12, r11, r11; mov r12, r4 ... <<orr.w r12, r11, r11>>"),
    (RV, "exit", X, "mv a5, zero; mv a5, t1 ... <<mv a5, zero>>"),
    (M4, "load bus", X, "... ldr r4, [r0, #0]; orr.w r4, r11, r11; <<ldr r4, [sp, #0]>>"),  # then the pop
    (RV, "exit", X, "... lw t1, 0(a0); sw t1, 0(sp); mv t1, zero; sw zero, 4(sp); <<sw zero, 0(sp)>>"),  # in the frame
    (M4, "exit", X, f"... ldr r4, [r0, #0]; ldr r5, [sp, #0]; and.w r4, r4, #0; <<{PAUSE}>>"),  # in latch A
    (M4, "register", X, "<<orr.w r12, r11, r11>>; mov r12, r4; orr.w r12, r11, r11"),  # the caller's data
    (RV, "register", X, "<<mv a5, zero>>; mv a5, t1; mv a5, zero"),
    (M4, "value", X, "eor.w r6, r4, <<r12|r11>>"),
    (RV, "overwrite", XZ, store_riscv_pair("t1", "t2").replace("sw zero, 0(a1)", "<<sw zero, 0(a1)>>")),
    (M4, "aliasing", XZ, f"<<|ldr r6, [r0, #0];>> {store_pair('r4', 'r5')} <<ldr r10, [sp, #0]; ldr r6, [r0, #0]|>>"),
    (RV, "aliasing", XZ, store_riscv_pair("t1", "t2") + "lw t3, 0(<<a0|a1>>)"),
    (M4, "output", XZ, store_pair("r4", "<<r11|r5>>")),  # its value depends on masks
    (RV, "output", XZ, "sw zero, 0(a1); sw t1, 0(a1); sw zero, 8(sp); <<sw zero, 4(a1); sw t2, 4(a1)>>"),
    (RV, "output", XZ, "andi t3, t1, <<-2|-1>>; nop; andi t4, t2, <<-2|-1>>;" + store_riscv_pair("t3", "t4")),
    (RV, "output", "<<independent >>x: u32, out z: u32", store_riscv_pair("t1", "t2")),
    (RV, "output", XP, "sw zero, 0(a1); sw <<t1|zero>>, 0(a1)"),
    (RV, "convention", X, "mv <<s4|t4>>, zero"),
    (M4, "convention", X, "str r11, [sp, <<#16|#12>>]"),
    (M4, "value", XP, "<<duo_reveal.0:>>; eor.w r6, r4, r5; str r11, [r1, #0]; str r6, [r1, #0]"),
    (M4, "value", X, "<<duo_reveal.0:|>>; eor.w r6, r4, r5, lsl #1"),  # masks remain in it
    (RV, "value", X, "<<duo_reveal.0:|>>; not t3, t1"),
    (RV, "value", X, "duo_reveal.0:; <<nop|>>; xor t3, t1, t2"),
    (RV, "value", "<<independent >>x: u3, y: u3", Y_SHARES + "xor t5, t1, t4"),
    (RV, "control", X, "<<j elsewhere|nop>>"),
]


@pytest.mark.parametrize(("target", "channel", "parameters", "code"), RULES)
def test_each_rule(verify, target, channel, parameters, code):
    broken, mended = (
        listing(target, declared, SHARES[target] + body, last=last)
        for declared, (body, _, last) in zip(twins(parameters), (x.partition("...") for x in twins(code)), strict=True)
    )
    assert channel in channels(verify(broken))
    assert verify(mended).findings == ()


WIDE, REFRESHED = "independent x: u32", f"{PAUSE}; eor.w r8, r7, r5"
TRAPS = {  # each leaks on a real core, for a reason that a model might overlook
    "bytes of both shares": (WIDE, "ldrb r6, [r0, #0]; ldrb r7, [r0, #4]"),
    "a shift by 32 gives zero": (WIDE, "ldr r6, [r1, #0]; eor.w r7, r4, r6, lsr #32;" + REFRESHED),
    "also by a register": (WIDE, "ldr r6, [r1, #0]; mov.w r10, #32; lsl.w r6, r6, r10; eor.w r7, r4, r6;" + REFRESHED),
    "a pointer is not a constant": (X, "and.w r7, r4, r0;" + REFRESHED),
    "nor is the return address": (X, "bic.w r7, r4, lr;" + REFRESHED),
    "octal": (WIDE, f"ror.w r7, r4, #010; {PAUSE}; eor.w r8, r7, r5, ror #8"),
    "a clear in another section": (X, f"mov r6, r4; .section .other; {PAUSE}; .section .text; mov r7, r5"),
    "a jump by mov": (X, "mov r6, pc; mov pc, lr; mov pc, r6"),
    "shares in the flags": (X, f"subs.w r6, r4, #0; {PAUSE}; subs.w r7, r5, #0"),
    "a share above an output's width": (WIDE + ", out z: u1", store_pair("r4", "r4")),
}


@pytest.mark.parametrize("name", TRAPS)
def test_what_has_no_model_is_never_proved(verify, name):
    parameters, body = TRAPS[name]
    try:
        verdict = verify(listing(M4, parameters, SHARES[M4] + body, random_words=1)).verdict
    except duomask.DuomaskError:
        verdict = "refused"
    assert verdict != "proved"


def test_the_word_probe_sees_more_than_the_bit_probe(verify):
    text = listing(M4, X, SHARES[M4] + "eor.w r6, r4, r5, lsl #1")
    assert verify(text).verdict == "proved" and verify(text, probe="word").verdict == "leak"
    assert verify(text.replace("probe:   bit", "probe:   word")).verdict == "leak"


def test_exit_statuses_and_json(tmp_path, capsys):
    def run(text, *options):
        (tmp_path / "f.S").write_text(text)
        return main(["verify", str(tmp_path / "f.S"), *options]), capsys.readouterr()

    leaky = listing(RV, X, SHARES[RV] + "mv t3, t1; nop; mv t3, t2")
    status, printed = run(leaky, "--json")
    report = json.loads(printed.out)
    (finding,) = report["functions"][0]["findings"]
    assert (status, report["verdict"], report["target"]) == (1, "leak", RV)
    assert (finding["instruction"], finding["channel"]) == ("mv t3, t2", "register")
    assert finding["source"] == f"{tmp_path / 'f.S'}:{leaky.splitlines().index('mv t3, t2') + 1}"
    assert sorted(finding["witness"]["probabilities"]) == ["0", "1"]

    status, printed = run(leaky)
    assert status == 1 and "leak on channel 'register' at `mv t3, t2`" in printed.out
    status, printed = run(leaky, "--leakage", "value")
    assert status == 0 and "f: proved" in printed.out
    status, printed = run(listing(RV, X, "mv s4, zero"), "--json")
    assert (status, json.loads(printed.out)["verdict"]) == (1, "unknown")
    for text, options in [("f:\nnop\n", []), (listing(RV, X, "mul t1, t1, t1"), []), (leaky, ["--target", RV])]:
        status, printed = run(text, *options)
        assert status == 2 and "error" in printed.err and not printed.out
    assert main(["verify", str(tmp_path / "missing.S")]) == 2


@pytest.mark.parametrize(
    ("parameters", "body"),
    [(X, "mov.w r4, #" + "9" * 5000), ("x: u0", ""), ("x: u3, random: u3", ""), ("x: u3, x: u3", ""), (X, "f:")],
    ids=["a huge number", "no width", "a reserved name", "a name twice", "a label twice"],
)
def test_nonsense_is_refused(verify, parameters, body):
    with pytest.raises(duomask.DuomaskError):
        verify(listing(M4, parameters, body))


DAMAGED = """
const T: [u32; 2] = [5, 9]
outline fn mix(a: u32, b: u32) { return a ^ ror(b, 3) }
export fn f(inout x: u32, independent y: u32, unaligned public p: u8, public out q: u32) {
    x = mix(x, y) ^ u32(p)
    loop i in 0..2 { x ^= T[i] }
    q = reveal(y)
}
"""


def damage(code, generator):
    lines = code.split("\n")
    at, kind = generator.randrange(len(lines)), generator.randrange(6)
    words = re.split(r"([\w.]+)", lines[at])
    if kind == 0:
        del lines[at]
    elif kind == 1:
        lines.insert(generator.randrange(len(lines)), lines[at])
    elif kind == 2:
        return code[: generator.randrange(len(code))]
    else:
        odd = ["", "0", "-1", "33", "4096", "0xffffffffff", "pc", "sp", "zero", "\0", "/*", "\u0663", "\u00e9"]
        words[generator.randrange(len(words))] = generator.choice(generator.choice([odd, re.findall(r"[\w.]+", code)]))
        lines[at] = "".join(words)
    return "\n".join(lines)


@pytest.mark.parametrize("target", [M4, RV, ISE])
def test_a_damaged_file_gives_an_error_or_a_verdict(target, tmp_path):
    (tmp_path / "f.duo").write_text(DAMAGED)
    code = duomask.compile_file(tmp_path / "f.duo", duomask.Options(target)).code
    generator, outcomes = random.Random(0), set()
    for _ in range(120):
        (tmp_path / "f.S").write_text(damage(code, generator))
        try:
            report = duomask.verify_assembly(tmp_path / "f.S")
            outcomes.add(json.loads(json.dumps(report.as_json()))["verdict"])
            assert str(report)
        except duomask.DuomaskError as error:
            outcomes.add("refused")
            assert "error: " in str(error)
    assert outcomes >= {"refused", "proved", "unknown"}

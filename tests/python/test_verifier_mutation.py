"""Damage to real 32-bit code is caught, and a mutant that is still proved must pass an independent judge.

No test here depends on which schedule the compiler chose.
"""

import random
import re
from collections import Counter
from functools import cache

import pytest
from judge import objections

import duomask
from duomask.machine.signature import Parameter, Signature

SOURCES = {
    "adder": "export fn f(out z: u32, independent x: u32, independent y: u32) { z = x + y }",
    "related": "export fn f(out z: u32, x: u32, y: u32) { z = x & y }",
    "mixed": "export fn f(inout x: u32, independent y: u32) { x = (ror(x, 8) + y) & rol(y, 3) }",
    "loop": "export fn f(inout x: u32, independent k: [u32; 4]) { loop i in 0..4 { x = rol(x, 5) ^ (x & k[i]) } }",
    "calls": """
        const T: [u32; 3] = [5, 9, 2]
        outline fn mix(a: u32, b: u32) { return a ^ ror(b, 3) }
        export fn f(out z: u32, independent x: u32, independent k: [u32; 3]) {
            t = x
            loop i in 0..3 { t = mix(t, k[i]) ^ T[i] }
            z = t
        }""",
}
CASES = [
    ("adder", "cortex-m4"),
    ("adder", "rv32i"),
    ("mixed", "rv32i-ise"),
    ("loop", "cortex-m4"),
    ("loop", "rv32i"),
]
SHARE_REGISTER = r"\b[rtas]\d+\b"


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    @cache
    def code(name, target):
        path = tmp_path_factory.mktemp("source") / "f.duo"
        path.write_text(SOURCES[name])
        return duomask.compile_file(path, duomask.Options(target)).code

    def lines(name, target):
        """The prelude counts as one line, since it is read whole or not at all."""
        head, prelude, rest = re.split(r"\n(#ifndef.*#endif)\n", code(name, target), flags=re.DOTALL)
        return [*head.split("\n"), prelude, *rest.split("\n")]

    return lines


@pytest.fixture
def verify(tmp_path):
    def report(lines):
        (tmp_path / "f.S").write_text(text := "\n".join(lines))
        whole = duomask.verify_assembly(tmp_path / "f.S")
        (function,) = whole.functions
        if function.verdict == "proved":
            assert not objections(tmp_path / "f.S", whole.options.target, function.signature), text
        return function

    return report


def clears(lines):
    return [n for n, line in enumerate(lines) if re.search(r"/\* (mask\.\S+ )?clear", line)]


def operations(lines):
    """The lines that compute on shares and have three registers, with those registers."""
    found = ((n, re.findall(SHARE_REGISTER, line.partition("/*")[0])) for n, line in enumerate(lines))
    return [
        (n, names) for n, names in found if len(names) == 3 and not re.search("clear|control|rori|s[lr]li", lines[n])
    ]


def replaced(lines, at, registers):
    supply = iter(registers)
    return [*lines[:at], re.sub(SHARE_REGISTER, lambda _: next(supply), lines[at], count=3), *lines[at + 1 :]]


def some(items, count):
    return random.Random(0).sample(items, min(count, len(items)))


@pytest.mark.parametrize(("name", "target"), CASES)
def test_dropping_a_clear(compiled, verify, name, target):
    """A clear may be redundant, as when another follows it. Most are not, and without any the code always leaks."""
    lines = compiled(name, target)
    assert verify(lines).verdict == "proved"
    assert verify([line for n, line in enumerate(lines) if n not in clears(lines)]).verdict == "leak"
    verdicts = Counter(verify(lines[:n] + lines[n + 1 :]).verdict for n in some(clears(lines), 12))
    print(verdicts)
    assert verdicts["proved"] < verdicts.total() / 2


@pytest.mark.parametrize(("name", "target"), CASES)
def test_dropping_an_instruction_for_the_interrupt_mask(compiled, verify, name, target):
    lines = compiled(name, target)
    places = [n for n, line in enumerate(lines) if re.match(r" +(mrs|msr|cpsid|csr|andi ra)", line)]
    assert len(places) >= 3
    for n in places:
        assert verify(lines[:n] + lines[n + 1 :]).verdict != "proved"


@pytest.mark.parametrize("target", ["cortex-m4", "rv32i"])
def test_dropping_an_instruction_around_a_window(source, verify, target):
    text = SOURCES["loop"].replace("4", "12")
    lines = duomask.compile_file(source(text), duomask.Options(target, interrupts=200)).code.split("\n")
    window, _ = [n for n, line in enumerate(lines) if re.match(r" +(msr primask|csrs mstatus)", line)][-2:]
    verdicts = Counter(verify(lines[:n] + lines[n + 1 :]).verdict for n in range(window - 5, window + 5))
    print(verdicts)
    assert verdicts["proved"] < verdicts.total() / 2


@pytest.mark.parametrize("target", ["cortex-m4", "rv32i"])
def test_dropping_the_refresh(compiled, verify, target):
    """The random pointer is the fourth argument. A zero takes the place of what is loaded through it."""
    lines = compiled("related", target)
    assert verify(lines).verdict == "proved"
    load, zero = (
        (r"ldr (\w+), \[r3, #0\]", r"mov.w \1, #0") if target == "cortex-m4" else (r"lw (\w+), 0\(a3\)", r"mv \1, zero")
    )
    mutant, count = re.subn(load, zero, "\n".join(lines))
    assert count
    assert any(finding.witness and finding.witness.equal_masks for finding in verify([mutant]).findings)


@pytest.mark.parametrize("target", ["cortex-m4", "rv32i"])
def test_dropping_the_promise_of_independence(compiled, verify, target):
    report = verify([line.replace("independent ", "") for line in compiled("adder", target)])
    witnesses = [finding.witness for finding in report.findings if finding.witness]
    assert witnesses and all(witness.equal_masks for witness in witnesses)


@pytest.mark.slow
def test_loading_a_share_into_the_other_half_of_its_pair(compiled, verify):
    """A masked instruction names whole pairs, so swapping its registers cannot join two shares. This does."""
    lines = compiled("mixed", "rv32i-ise")
    for pointer in ("a0", "a1"):
        first, second = (next(line for line in lines if re.search(rf"lw \w+, {n}\({pointer}", line)) for n in (0, 4))
        mutant = [first.replace(" 0(", " 4(") if line == second else line for line in lines]
        assert verify(mutant).verdict == "leak"


@pytest.mark.parametrize(
    ("name", "target"),
    [
        pytest.param(*case, marks=[pytest.mark.slow] * (case == ("adder", "rv32i")))
        for case in CASES
        if case[1] != "rv32i-ise"
    ],
)
def test_swapping_two_registers(compiled, verify, name, target):
    """An instruction writes its first source instead of its destination, and reads the destination instead."""
    lines = compiled(name, target)
    mutants = [replaced(lines, n, (a, d, b)) for n, (d, a, b) in operations(lines) if a != d]
    mutants += [replaced(lines, n, (b, a, d)) for n, (d, a, b) in operations(lines) if b != d]
    verdicts = Counter(verify(mutant).verdict for mutant in some(mutants, 6))
    print(verdicts)
    assert verdicts["proved"] < verdicts.total() / 2


@pytest.mark.parametrize("target", ["cortex-m4", "rv32i"])
def test_swapping_two_operands(compiled, verify, target):
    """The result is the same, so only the channels that take an operand can tell."""
    lines = compiled("adder", target)
    commutative = [(n, names) for n, names in operations(lines) if re.match(r" *(eor|xor|and|or)[^n#][^#]*$", lines[n])]
    reports = [verify(replaced(lines, n, (d, b, a))) for n, (d, a, b) in some(commutative, 16)]
    print(Counter(report.verdict for report in reports))
    assert any(report.verdict == "leak" for report in reports)
    channels = {finding.channel for report in reports for finding in report.findings}
    assert {channel for channel in channels if "port" not in channel} <= {"operand A", "operand B", "execute result"}


@pytest.mark.parametrize(
    ("target", "right", "wrong"), [("cortex-m4", "[r2, #4]", "[r1, #4]"), ("rv32i", "4(a2)", "4(a1)")]
)
def test_loading_a_share_of_the_other_operand(compiled, verify, target, right, wrong):
    code = "\n".join(compiled("adder", target))
    assert code.count(right) == 1
    assert verify([code.replace(right, wrong)]).verdict != "proved"


def slip(lines, generator):
    """One mistake in any instruction, those of the frame and of loops included."""
    choose, code = generator.choice, [n for n, line in enumerate(lines) if re.match(r" +([a-z]|\.insn)", line)]
    at, kind = (
        choose(choose([code, [n for n in code if re.search("control|memory", lines[n])]])),
        generator.randrange(6),
    )
    line = lines[at].partition("/*")[0]
    if kind < 3:
        return [*lines[:at], *([], [line, line], [lines[choose(code)], line])[kind], *lines[at + 1 :]]
    if kind == 3:
        return [*lines[:at], lines[at + 1], line, *lines[at + 2 :]]
    pattern = rf"({SHARE_REGISTER}|\b(?:sp|lr|ra|zero)\b)" if kind == 4 else r"((?<![\w.])-?\d+\b)"
    parts = re.split(pattern, line)
    if len(parts) == 1:
        return slip(lines, generator)
    index = generator.randrange(1, len(parts), 2)
    if kind == 4:
        parts[index] = choose(re.findall(pattern, "".join(lines[n] for n in code)))
    else:
        parts[index] = str(int(parts[index]) + choose([-16, -4, -2, -1, 1, 2, 4, 16, 32]))
    return [*lines[:at], "".join(parts), *lines[at + 1 :]]


def sweep_slips(lines, verify, seeds):
    verdicts = Counter()
    for seed in seeds:
        try:
            verdicts[verify(slip(lines, random.Random(seed))).verdict] += 1
        except duomask.DuomaskError:
            verdicts["refused"] += 1
    print(verdicts)
    assert verdicts["proved"] and verdicts["unknown"]


@pytest.mark.parametrize("target", ["cortex-m4", "rv32i", "rv32i-ise"])
def test_a_slip_anywhere(compiled, verify, target):
    sweep_slips(compiled("calls", target), verify, range(25))


@pytest.mark.slow
@pytest.mark.parametrize("target", ["cortex-m4", "rv32i", "rv32i-ise"])
def test_many_slips(compiled, verify, target):
    sweep_slips(compiled("calls", target), verify, range(25, 125))


@pytest.mark.parametrize(
    ("objection", "line"),
    [
        ("assembler", "addi t0, t0, 4096"),
        ("outside", "lw zero, 64(a1)"),
        ("outside", "sw zero, -4(sp)"),
        ("outside", "lw zero, 2(a1)"),
        ("outside", "sw zero, 0(a1)"),
        ("not restored", "mv s11, zero"),
        ("mask is not restored", ".insn i 0x73, 7, zero, x8, 0x300"),
        ("enables interrupts", ".insn i 0x73, 6, zero, x8, 0x300"),
        ("may see a share", "lw t6, 0(a1); mv t6, zero /* interrupts: 1000 */"),
        ("does not return", "j ."),
        ("remains", "lw t6, 0(a1)"),
        ("depends on masks", "sw zero, 4(a0)"),
        ("leak", "lw t6, 0(a1); lw t6, 4(a1); mv t6, zero"),
    ],
)
def test_the_judge_objects(objection, line, tmp_path):
    def judge(body):
        (tmp_path / "f.S").write_text(f".globl f\n.type f, %function\nf: {body}; jr ra; nop; nop; nop\n")
        return objections(tmp_path / "f.S", "rv32i", signature)

    signature = Signature("f", (Parameter("x", 32, (), frozenset({"inout"})), Parameter("y", 32)))
    assert objection in judge(line)
    assert not judge("nop")

"""Damage to the bytes of a linked function, which may make any instruction. What is still proved passes the judge."""

import random
import re
from collections import Counter
from functools import cache

import pytest
import running
from judge import objections_to_image
from test_verify_firmware import patch

import duomask
from duomask.machine.elf import Firmware

SOURCE = """
const T: [u32; 2] = [5, 9]
export fn f(out z: u32, independent x: u32, independent k: [u32; 2]) {
    t = x
    loop i in 0..2 { t = rol(t, 5) ^ k[i] ^ T[i] }
    z = t & x
}
"""
M4, RV, ISE = "cortex-m4", "rv32i", "rv32i-ise"
NOT_IN_UNICORN = r"andn|orn|xnor|ro[lr]|min|max|clz|ctz|cpop|[sz]ext|orc|rev8|xc\.|mask\.|v"


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    path = tmp_path_factory.mktemp("source") / "f.duo"
    path.write_text(SOURCE)
    return cache(lambda target: duomask.compile_file(path, duomask.Options(target)).code)


def link(folder, text, target):
    (folder / "f.S").write_text(text)
    return running.link([folder / "f.S"], target)


def judged(image, target, changed=()):
    (report,) = duomask.verify_firmware(image).functions
    if report.verdict == "proved":
        objection = objections_to_image(image, target, report.signature, hides=True)
        may_trap = any(re.match(NOT_IN_UNICORN, name or "") for _, name in changed)
        assert not objection or (may_trap and "UC_ERR_EXCEPTION" in objection), changed
    return report


def instructions(firmware):
    (routine,), found = firmware.routines, {}
    address = routine.address
    while address < routine.address + routine.size:
        instruction, size = firmware.instruction_at(address)
        found[address] = instruction and firmware.core.isa.describe(instruction)
        address += size
    return found


def any_instructions(isa, choice):
    """Four bytes that decode, as one instruction or as two."""
    while True:
        word = choice.getrandbits(32)
        halfwords = {0: word & 0xFFFF, 2: word >> 16}.get
        first, size = isa.fetch(halfwords, 0)
        if first and size == 4:
            return word
        if first and choice.random() < 0.05:
            return word & 0xFFFF | (0xBF00 if isa.code_bit else 1) << 16  # and a short nop


def mutate(folder, text, target, seeds):
    """Half the mutants differ in one bit, and the others have a new instruction in room that was made for it."""
    room = "    nop\n" * (2 if target == M4 else 1)
    image = link(folder, re.sub(r"^(?=    (eor|xor|str|sw)\b)", room, text, flags=re.MULTILINE), target)
    firmware, original, verdicts = Firmware(image), image.read_bytes(), Counter()
    before = instructions(firmware)
    rooms = [at for at, name in before.items() if name == before.get(at + 2, name) == "nop"]
    assert judged(image, target).verdict == "proved"
    for choice in map(random.Random, seeds):
        if choice.random() < 0.5:
            patch(image, choice.choice(list(before)[1:]), lambda word, c=choice: word ^ 1 << c.randrange(32))
        else:
            patch(image, choice.choice(rooms), lambda _, c=choice: any_instructions(firmware.core.isa, c))
        changed = instructions(Firmware(image)).items() - before.items()
        verdicts[judged(image, target, changed).verdict == "proved"] += 1
        image.write_bytes(original)
    assert min(verdicts[True], verdicts[False]) >= len(seeds) / 10, verdicts


@pytest.mark.parametrize("target", [M4, RV, ISE])
def test_a_few_mutants(text, tmp_path, target):
    mutate(tmp_path, text(target), target, range(30))


@pytest.mark.slow
@pytest.mark.parametrize("target", [M4, RV, ISE])
def test_many_mutants(text, tmp_path, target):
    mutate(tmp_path, text(target), target, range(30, 150))


def encoded(*halfwords):
    return "".join(f"    .inst.n {halfword:#x}\n" for halfword in halfwords)


@pytest.mark.parametrize(
    ("before_return", "reason"),
    [
        ("cmp sp, sp; it eq", None),
        ("cmp sp, sp; it ne", "runs past the end"),
        ("cmp r0, #0; it eq", "depends on an address"),
        ("it eq", "depends on data"),
    ],
)
def test_a_return_under_a_condition(tmp_path, before_return, reason):
    source = tmp_path / "f.duo"
    source.write_text("export fn f(inout x: u32) { x = ~x }")
    lines = duomask.compile_file(source, duomask.Options(M4, leakage="value")).code.split("\n")
    last = max(n for n, line in enumerate(lines) if re.match(r" +(bx lr|pop .*pc)", line))
    end = next(n for n in range(last, len(lines)) if ".cfi_endproc" in lines[n])
    codes = {"cmp sp, sp": 0x45ED, "cmp r0, #0": 0x2800, "it eq": 0xBF08, "it ne": 0xBF18}
    lines[last:end] = [encoded(*map(codes.get, before_return.split("; "))), lines[last]]
    (report,) = duomask.verify_firmware(link(tmp_path, "\n".join(lines), M4)).functions
    assert reason in " ".join(finding.reason for finding in report.findings) if reason else not report.findings

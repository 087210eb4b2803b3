"""Whatever the decoders accept, LLVM reads as the same instruction, also on the newest cores."""

import re
import subprocess
from functools import cache

import pytest
from stepping import encodings, patterns

from duomask.machine.isa.riscv import RV32I_ISE
from duomask.machine.isa.riscv.base import BASE
from duomask.machine.isa.riscv.compressed import COMPRESSED
from duomask.machine.isa.thumb import THUMB2, decode
from duomask.machine.isa.thumb.dsp import DSP
from duomask.machine.isa.thumb.narrow import NARROW
from duomask.machine.isa.thumb.system import SYSTEM
from duomask.machine.isa.thumb.wide import WIDE

ARMV7 = ["-triple=thumbv7em", "-mattr=+vfp4d16"]
ARMV81 = ["-triple=thumbv8.1m.main", "-mattr=+dsp,+mve.fp,+fp-armv8d16,+lob,+pacbti,+8msecext,+ras,+cdecp0"]
RV32 = ["-triple=riscv32", "-M=no-aliases", "-mattr=+m,+a,+f,+d,+c,+v,+zba,+zbb,+zbc,+zbs,+zbkx,+zkn,+zks"]
# Other names for the same operation.
SAME = [
    "mov movw lsl lsr asr ror rrx",
    "add addw adr sub subw",
    "pop ldm ldr",
    "push stmdb str",
    "vpop vldm vldmia",
    "vpush vstmdb",
    "vstm vstmia",
    "pld pli",
    "dsb ssbb pssbb",
    "bcs bhs",
    "bcc blo",
    "ldr ldrt",
    "ldrb ldrbt",
    "ldrh ldrht",
    "ldrsb ldrsbt",
    "ldrsh ldrsht",
    "str strt",
    "strb strbt",
    "strh strht",
    "addi mv nop c.nop c.addi c.li c.addi4spn c.addi16sp",
    "xori not",
    "csrrs csrs",
    "add c.mv",
    "lw c.lwsp",
    "sw c.swsp",
    "jal j c.j",
    "jalr jr c.jr",
    "beq beqz c.beqz",
    "bne bnez c.bnez",
    "slli c.slli64",
    "srli c.srli64",
    "srai c.srai64",
]


@cache
def texts(isa, *tables):
    found = [example for table, count in tables for example in encodings(isa, table, count)]
    assert {pattern for pattern, _, _ in found} == {pattern for table, _ in tables for pattern in patterns(table)}
    return [(code, isa.describe(instruction)) for _, code, instruction in found]


def disassemble(options, codes, filler):
    """LLVM's text for each, or None if it is invalid or unpredictable. The filler keeps them apart."""
    lines = "".join(f"[{' '.join(map(hex, code))}]\n{' '.join(map(hex, filler))}\n" for code in codes)
    done = subprocess.run(
        ["llvm-mc", "--disassemble", *options], input=lines, capture_output=True, text=True, check=False
    )
    flawed = {int(number) // 2 for number in re.findall(r"^<stdin>:(\d*[13579]):", done.stderr, re.MULTILINE)}
    texts = re.split(r"^\t(?:bkpt|c\.ebreak).*\n", done.stdout.partition("\n")[2], flags=re.MULTILINE)[:-1]
    assert len(texts) == len(codes)
    return [None if number in flawed else " ".join(text.split()) for number, text in enumerate(texts)]


def agree(ours, theirs):
    mine, other = (re.sub(r"\.w$", "", text.split()[0]) for text in (ours, theirs))
    if mine.endswith("s") and other.endswith("s") and mine[:-1] in ("mov", "add", "sub"):
        mine, other = mine[:-1], other[:-1]
    named = mine in (other, other.removeprefix("c.")) or any({mine, other} <= set(group.split()) for group in SAME)
    registers = [set(re.findall(r"\b(?:r\d+|lr|[at]\d)\b", text)) for text in (ours, theirs)]
    return named and registers[0] == registers[1]


def disagreements(options, cases, filler):
    theirs = disassemble(options, [code for code, _ in cases], filler)
    pairs = zip(cases, theirs, strict=True)
    return [(code.hex(), ours, text) for (code, ours), text in pairs if not (text and agree(ours, text))]


@pytest.mark.parametrize("options", [ARMV7, ARMV81], ids=["v7", "v8.1"])
def test_thumb(options):
    found = texts(THUMB2, (NARROW, 150), (WIDE, 600), (DSP, 300), (SYSTEM, 600))
    # Left to Unicorn: `it` changes how what follows is printed, and LLVM 14 wrongly doubts a pair that moves sp.
    cases = [(code, text) for code, text in found if not re.match(r"it|(ldr|str)d .*\[sp.*!", text)]
    assert len(cases) > 5000
    assert disagreements(options, cases, b"\x00\xbe") == []


def test_the_judge_sees_a_misreading():
    long_shift = bytes.fromhex("52ea0d41")
    assert disagreements(ARMV81, [(long_shift, "orrs r1, r2, sp, lsl #16")], b"\x00\xbe")
    assert decode(0xEA52410D) is None


def test_riscv():
    found = texts(RV32I_ISE, (BASE, 600), (COMPRESSED, 200))
    cases = [(code, text) for code, text in found if not text.startswith(("mask.", "xc."))]
    assert len(cases) > 3000
    assert disagreements(RV32, cases, b"\x02\x90") == []

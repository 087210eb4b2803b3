"""Whatever the decoders accept, LLVM reads as the same instruction, also on the newest cores."""

import random
import re
import subprocess

import pytest

from duomask.sim import rv32, thumb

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
    "addi nop c.nop c.addi c.li c.addi4spn c.addi16sp",
    "add c.mv",
    "lw c.lwsp",
    "sw c.swsp",
    "jal c.j",
    "jalr c.jr",
    "beq c.beqz",
    "bne c.bnez",
    "slli c.slli64",
    "srli c.srli64",
    "srai c.srai64",
]


def words(table, count):
    """Each field is often all zeros, all ones or sp: that is where encodings are reused."""
    generator = random.Random(7)
    for pattern in table.patterns:
        for _ in range(count):
            bits = pattern
            for mark in sorted(set(pattern) - {"0", "1"}):
                size = pattern.count(mark)
                value = generator.choice([0, -1, 13, *[generator.getrandbits(size)] * 5]) % (1 << size)
                for bit in f"{value:0{size}b}":
                    bits = bits.replace(mark, bit, 1)
            yield int(bits, 2)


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
    narrow = [(word.to_bytes(2, "little"), thumb.decode(word)) for word in set(words(thumb.NARROW, 150))]
    wide = [
        ((word >> 16 | word % 65536 << 16).to_bytes(4, "little"), thumb.decode(word))
        for word in {*words(thumb.WIDE, 600), *words(thumb.DSP, 300), *words(thumb.SYSTEM, 3000)}
    ]
    # Left to Unicorn: `it` changes how what follows is printed, and LLVM 14 wrongly doubts a pair that moves sp.
    cases = [
        (code, now.text) for code, now in narrow + wide if now and not re.match(r"it|(ldr|str)d .*\[sp.*!", now.text)
    ]
    assert len(cases) > 5000
    assert disagreements(options, cases, b"\x00\xbe") == []


def test_the_judge_sees_a_misreading():
    long_shift = bytes.fromhex("52ea0d41")
    assert disagreements(ARMV81, [(long_shift, "orrs r1, r2, sp, lsl #16")], b"\x00\xbe")
    assert thumb.decode(0xEA52410D) is None


def test_riscv():
    found = [(word, rv32.decode(word)) for word in {*words(rv32.BASE, 600), *words(rv32.COMPRESSED, 200)}]
    cases = [
        (word.to_bytes(4 if word & 3 == 3 else 2, "little"), now.text)
        for word, now in found
        if now and not now.text.startswith(("mask.", "xc."))
    ]
    assert len(cases) > 3000
    assert disagreements(RV32, cases, b"\x02\x90") == []

"""The reader of .S files, against real assemblers: whatever it accepts must assemble to the code that it read."""

import random
import re
import subprocess
from functools import cache

import pytest
from elftools.elf.elffile import ELFFile
from enumeration import listing
from running import gnu_command, llvm_command

import duomask
from duomask.emit import render
from duomask.machine.listing import Code
from duomask.machine.listing.prelude import prelude
from duomask.machine.listing.reader import read_listing
from duomask.machine.targets import TARGETS

M4, RV = "cortex-m4", "rv32i"
SOURCE = """
const T: [u32; 3] = [5, 9, 2]
outline fn mix(a: u32, b: u32) { return a ^ ror(b, 3) }
export fn f(inout x: u32, independent y: u32, unaligned public p: u8, public out q: u32) {
    x = mix(x, y) ^ u32(p)
    loop i in 0..3 { x ^= T[i] }
    q = reveal(y)
}
"""


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    path = tmp_path_factory.mktemp("source") / "f.duo"
    path.write_text(SOURCE)
    return cache(lambda target: duomask.compile_file(path, duomask.Options(target)).code)


def meaning(text):
    """All that a verdict depends on."""
    read = read_listing(text, "f.S")
    code = Code(read)
    instructions = [(i.opcode, i.dst, i.src, i.imm, i.shift, i.label, i.reveals) for i in code.instructions.values()]
    functions = [(f.name, f.signature, f.section, f.may_relax) for f in read.functions]
    return read.options, read.tables, functions, instructions, code.labels


def assembled(text, command, folder):
    """The bytes of each section that is loaded, or None if the assembler refuses."""
    (folder / "f.S").write_bytes(text.encode())
    if subprocess.run([*command, "-c", "f.S"], cwd=folder, capture_output=True, check=False).returncode:
        return None
    with (folder / "f.o").open("rb") as file:
        return [
            section.data() for section in ELFFile(file).iter_sections() if section["sh_flags"] & 2 and section.data()
        ]


def each_line(pattern, replacement):
    return lambda text, mark: re.sub(pattern, replacement.replace("@", mark), text, flags=re.MULTILINE)


COSMETICS = {
    "a licence": lambda text, mark: "/* SPDX-License-Identifier: MIT\n * target: all readers\n */\n" + text,
    "a banner": lambda text, mark: "/*****\\\n * It's ours; #define \"x \\\n\\*****/\n" + text,
    "line comments on top": lambda text, mark: f"// see lib/*.S\n# Copyright 2025\n{mark} 1. ours; all\n" + text,
    "line comments behind": each_line(r"^(    \w[^/\n]*)$", r"\1 @ why; nop /* not */"),
    "C++ comments behind": each_line(r"^(    [.\w].*)$", r"\1 // nop"),
    "comments inside": each_line(r"^(    \w\S* \w+,)", "\\1 /* a\n b */"),
    "comments before": each_line(r"^    (\w)", r"/* a */ \1"),
    "code in a comment": each_line(r"^f:$", "f:\n/*\n    nop\n.L9:\n*/"),
    "flush left": each_line(r"^ +", ""),
    "indented": each_line(r"^", "\t "),
    "tabs": each_line(r"(?<=\S) +", "\t"),
    "trailing blanks": each_line(r"$", "  "),
    "no spaces after commas": each_line(r", ", ","),
    "labels on the line": each_line(r":\n    (\w)", r": \1"),
    "no last newline": lambda text, mark: text.rstrip(),
    "Windows": lambda text, mark: text.replace("\n", "\r\n"),
}


@pytest.mark.parametrize("target", [M4, RV])
@pytest.mark.parametrize("name", COSMETICS)
def test_what_changes_no_byte_changes_no_verdict(generated, target, name, tmp_path):
    text, command = generated(target), gnu_command(target)
    edited = COSMETICS[name](text, TARGETS[target].isa.comment)
    assert edited != text and meaning(edited) == meaning(text)
    assert assembled(edited, command, tmp_path) == assembled(text, command, tmp_path) is not None


FOR_ALL = [
    *(".inst 0xbf00", ".word 0x13", ".byte 0", ".space 4", ".org 64", ".balign 8", ".balign 4, 0", '.incbin "f.S"'),
    *(".if 0", ".macro nop", ".rept 2", ".irp a, 1", '.include "f.S"', ".end", ".text 1", ".subsection 1", ".previous"),
    *(".set .L1, 4", ".equ a, 1", "a = 1", "r4 .req r5", ".weak f", ".type f, %object", ".size f, 4; nop"),
    *("#define nop", " # if 0", "/**/ #if 0", "#/**/if 0", "%:if 0", "??=if 0", '#include "f.h"', '# 1 "a"; nop'),
    *("nop; nop", "nop \\\nnop", "// a \\\nnop", "// a ??/\nnop", "# a \\ \nnop", "#\0if 0", '# _Pragma("a") nop'),
    *("nop /*\n*/ nop", "/* *\\\n/ nop /* */", "# /*\nnop\n# */", "nop */", "no/**/p", "nop\u00a0", "nop\u2028nop"),
    *("f:", ".L1:\n.L1:", "1:", "__ELF__:", ".balign 4\nnop", ".option pop", ".option rvc", ".arm", ".syntax divided"),
    *(
        '.section .bss.a, "ax"\ng:',
        '.section .a, "a"\ng:',
        '.section .a, "aw"\n.balign 4\nduo_table.0:',
        "duo_table.0:",
    ),
    *("/* f(y: u8), 0 random words */", "/* format: 1\ntarget: rv32i-ise\nleakage: value\nprobe: bit */"),
]
FOR_THUMB = [
    *("push {r4, r4}", "pop {r5, r4}", "push {r4, sp}", "pop {sp}", "push {pc}", "pop {lr, pc}", "push {r4-r6}"),
    *("ldm r0!, {r0, r1}", "ldr r0, [r0, #4]!", "ldr r0, [r1], #4", "ldr r0, [r1, #-4]", "ldr r0, [r1, #-0]"),
    *("eor.w r0, sp, r1", "add.w r0, r1, sp", "add.w sp, r0, #4", "ldrb sp, [r0, #0]", "bx sp", "mov.w sp, #0"),
    *("lsl.w r0, r1, #32", "lsr.w r0, r1, #32", "ror.w r0, r1, #0", "and.w r0, r1, #0x101", "addw r0, r0, #4096"),
    *("mov.w r0, #4294967297", "movw r0, #0x10000", "movw r0, #:lower16:duo_table.0+32768", "strh r0, [r1, #0]"),
]
FOR_RISC_V = [
    *("addi t0, t0, 2048", "addi t0, t0, 0xffffffff", "addi t0, t0, -4294967295", "slli t0, t0, 32", "lui t0, -1"),
    *("jr 4(t0)", "jalr t0, 4(t0)", "lh t0, 0(a0)", "sh t0, 0(a0)", "lw t0, 010(a0)", "ror t0, t0, t1", "call f"),
]


@pytest.mark.parametrize(("target", "lines"), [(M4, FOR_ALL + FOR_THUMB), (RV, FOR_ALL + FOR_RISC_V)], ids=[M4, RV])
def test_what_may_change_the_bytes_is_refused(target, lines):
    def is_read(line):
        try:
            return bool(read_listing(listing(target, "x: u8", "") + line + "\n", "f.S"))
        except duomask.DuomaskError:
            return False

    assert is_read("nop")
    assert not list(filter(is_read, [*lines, "/* nop"]))


@pytest.mark.parametrize(("target", "mode"), [(M4, ".syntax unified"), (RV, ".option norvc")])
def test_the_assembler_must_be_told_to_keep_instructions(target, mode):
    with pytest.raises(duomask.DuomaskError, match=mode):
        read_listing(listing(target, "x: u8", "").replace(mode, ""), "f.S")


@pytest.mark.parametrize("parameter", ["public split", "unaligned", "out inout", "public unaligned inout"])
def test_qualifiers_must_agree(parameter):
    with pytest.raises(duomask.DuomaskError, match="is not a parameter"):
        read_listing(listing(RV, f"{parameter} x: u8", ""), "f.S")


def random_line(isa, generator):
    choose = generator.choice
    registers = [choose([*isa.registers, "sp", "sp"]) for _ in range(3)]
    number = choose([1, -1]) * (generator.getrandbits(choose([0, 1, 5, 8, 12])) << choose([0, 0, 0, 1, 8, 20, 24, 31]))
    rows = [opcode for opcode in isa.opcodes if "{label}" not in opcode.syntax and opcode not in isa.distance_parts]
    return choose(rows).syntax.format(
        **dict(zip("dab", registers, strict=True)),
        imm=choose([str, hex])(number),
        shift=choose(["", f", {choose(['lsl', 'lsr', 'asr', 'ror'])} #{generator.randrange(34)}"]),
        list="{" + ", ".join(registers[: generator.randrange(1, 4)]) + "}",
    )


@pytest.mark.parametrize("target", [M4, "rv32i-zbb"])
def test_assemblers_agree_on_every_instruction_that_is_read(target, tmp_path):
    isa, generator = TARGETS[target].isa, random.Random(0)
    read = {line: found for _ in range(6000) if (found := isa.parse(line := random_line(isa, generator)))}
    assert 1000 < len(read) < 5000
    text = "\n".join([*isa.modes, prelude(isa, ()), *read, ""])
    for command in (gnu_command(target), llvm_command(target)):
        (tmp_path / "f.S").write_text(text)
        done = subprocess.run([*command, "-c", "f.S"], cwd=tmp_path, capture_output=True, text=True, check=False)
        assert not done.returncode and not done.stderr, done.stderr[:3000]
    (gnu,), (llvm,) = (assembled(text, command(target), tmp_path) for command in (gnu_command, llvm_command))
    at = 0
    for line, instruction in read.items():
        size = isa.size(instruction)
        assert gnu[at : at + size] == llvm[at : at + size], line
        at += size
    assert at == len(llvm)


PIECES = [
    *(
        "/*",
        "*/",
        "//",
        "#",
        "@",
        ";",
        "\\",
        "\\\n",
        "??/",
        "\n",
        "\r",
        " ",
        "\t",
        "\f",
        "\v",
        "\0",
        '"',
        "'",
        ":",
        ",",
    ),
    *("*", "/", "-", "+4", "0", "32", "9" * 5000, "sp", "pc", "nop", "if 0", "\ufeff", "\u0663", "\u00e9", "\u2028"),
    *("\n#if 0\n", "\n#endif\n", "/**/", "/*\n*/", "\n.text\n", "\n.balign 4\n", "\n.option pop\n", "\ng:\n"),
]


def damage(text, generator):
    for _ in range(generator.choice([1, 1, 2, 3])):
        at = generator.choice([match.start() for match in re.finditer(r"\b|$", text, flags=re.MULTILINE)])
        piece = generator.choice(generator.choice([PIECES, PIECES, re.findall(r"[\w.]+", text)]))
        text = text[:at] + piece + text[at + generator.choice([0, 0, 0, 1, 3, 40]) :]
    return text


def fuzz(text, target, seeds, judged, folder):
    """Every input gives a verdict or an error of ours. Of those proved, the first `judged` go to the assemblers."""
    outcomes = set()
    for seed in seeds:
        damaged = damage(text, random.Random(seed))
        (folder / "damaged.S").write_bytes(damaged.encode())
        try:
            verdict = duomask.verify_assembly(folder / "damaged.S").verdict
        except duomask.DuomaskError as error:
            assert error.status == 2 and "error: " in str(error)
            verdict = "refused"
        outcomes.add(verdict)
        if verdict == "proved" and judged:
            judged -= 1
            command = (gnu_command, llvm_command)[judged % 2](target)
            as_read = render.assembly(read_listing(damaged, "f.S"), {}, {})
            actual, expected = (assembled(code, command, folder) for code in (damaged, as_read))
            assert actual is not None and b"".join(actual) == b"".join(expected), seed
    return outcomes


@pytest.mark.parametrize("target", [M4, RV])
def test_fuzzing(generated, target, tmp_path):
    assert fuzz(generated(target), target, range(300), 12, tmp_path) >= {"refused", "proved", "unknown"}


def test_a_file_may_start_with_a_byte_order_mark(generated, tmp_path):
    (tmp_path / "f.S").write_text(generated(M4), encoding="utf-8-sig", newline="\r\n")
    assert duomask.verify_assembly(tmp_path / "f.S").verdict == "proved"

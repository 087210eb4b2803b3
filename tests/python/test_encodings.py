"""The instruction tables against both assemblers and the extension's RTL."""

import csv
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from running import gnu_command, llvm_command, run

from duomask.machine.algebra import ONES, Integers
from duomask.machine.isa import Instruction
from duomask.machine.isa.ise import MASKED_BY_NAME
from duomask.machine.isa.riscv import RV32I_ISE
from duomask.machine.listing import Code
from duomask.machine.listing.reader import read_listing

ROOT = Path(__file__).parents[2]
FAMILIES = {"cortex-m": ["cortex-m3", "cortex-m4", "cortex-m33"]} | {
    t: [t] for t in ("rv32i", "rv32i-zbb", "rv32i-ise")
}


def rows(name):
    with (ROOT / "tests/data" / name).open() as file:
        return list(csv.DictReader(file))


def sections(command, source, folder):
    run(*command, "-c", source, "-o", folder / "out.o")
    with (folder / "out.o").open("rb") as file:
        elf = ELFFile(file)
        functions = [s for s in elf.get_section_by_name(".symtab").iter_symbols() if s["st_info"]["type"] == "STT_FUNC"]
        return {symbol.name: elf.get_section(symbol["st_shndx"]).data() for symbol in functions}


@pytest.mark.parametrize(("family", "target"), [(family, t) for family, targets in FAMILIES.items() for t in targets])
def test_library_assembles_with_both_to_the_modelled_sizes(tmp_path, family, target):
    files = sorted((ROOT / "lib/generated" / family).glob("*.S"))
    assert len(files) == len(list(ROOT.glob("lib/*/duo_*.duo")))
    for file in files:
        sizes = Code(read_listing(file.read_text(), file.name)).sizes
        for command in (gnu_command(target), llvm_command(target)):
            padding = {name: len(data) - sizes[name] for name, data in sections(command, file, tmp_path).items()}
            assert padding.keys() == sizes.keys() and set(padding.values()) <= {0, 2}


def instruction_of(row):
    opcode = MASKED_BY_NAME[row["mnemonic"]]
    fields = [row["rd"], row["rs1"], row["rs2"]]
    groups = [range(int(n), int(n) + 1 + (kind == "P")) for kind, n in zip(opcode.operands, fields, strict=False) if n]
    sources = tuple(register for group in groups[1:] for register in group)
    return Instruction(opcode, tuple(groups[0]), sources, int(row["shamt"]) if row["shamt"] else None)


@pytest.mark.parametrize("command", [gnu_command("rv32i-ise"), llvm_command("rv32i-ise")], ids=["gnu", "llvm"])
def test_extension_words(tmp_path, command):
    table = [row for row in rows("encodings.csv") if row["mnemonic"].startswith("mask.")]
    assert {row["mnemonic"] for row in table} == MASKED_BY_NAME.keys() and len(MASKED_BY_NAME) == 22
    lines = [RV32I_ISE.format(instruction_of(row)) for row in table]
    (tmp_path / "words.S").write_text("\n".join([".type words, %function", "words:", *lines, ""]))
    expected = b"".join(int(row["word"], 16).to_bytes(4, "little") for row in table)
    assert sections(command, tmp_path / "words.S", tmp_path)["words"] == expected
    for row, line in zip(table, lines, strict=True):
        parsed, built = RV32I_ISE.parse(line), instruction_of(row)
        assert (parsed.opcode, parsed.dst, parsed.src, parsed.imm) == (built.opcode, built.dst, built.src, built.imm)


def test_extension_meanings():
    table = rows("alu_vectors.csv")
    assert {row["op"] for row in table} == MASKED_BY_NAME.keys()
    for row in table:
        operands = [int(row[column], 0) for column in ("x0", "x1", "y0", "y1", "shamt") if row[column]]
        ours = MASKED_BY_NAME[row["op"]].meaning(Integers(), *operands)
        theirs = tuple(int(row[column], 0) for column in ("r0", "r1") if row[column])
        if row["op"] in ("mask.b.not", "mask.b.rori", "mask.a.add", "mask.a.sub") or len(ours) == 1:
            assert ours == theirs, row
        elif row["op"].startswith("mask.a.") or row["op"] == "mask.b2a":
            assert ours[0] - ours[1] & ONES == theirs[0] - theirs[1] & ONES, row
        else:
            assert ours[0] ^ ours[1] == theirs[0] ^ theirs[1], row

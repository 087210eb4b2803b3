"""The masking extension, which no emulator has, against words and results from its RTL."""

import csv
from dataclasses import replace

import pytest
from running import gnu_command, llvm_command, run
from simulation import ROOT
from stepping import Machine, in_symbols, on_tape

from duomask.machine.algebra import ONES
from duomask.machine.call.caller import value_of
from duomask.machine.isa import Instruction
from duomask.machine.isa.ise import MASKED_BY_NAME
from duomask.machine.isa.riscv import RV32I_ISE, decode

EXACT = ("mask.b.not", "mask.b.rori", "mask.a.add", "mask.a.sub", "mask.b.unmask", "mask.a.unmask")  # they draw no mask


def rows(name, column):
    with (ROOT / "tests/data" / name).open() as file:
        table = [row for row in csv.DictReader(file) if row[column].startswith("mask.")]
    assert {row[column] for row in table} == MASKED_BY_NAME.keys() and len(MASKED_BY_NAME) == 22
    return table


def instruction_of(row):
    opcode = MASKED_BY_NAME[row["mnemonic"]]
    fields = [row["rd"], row["rs1"], row["rs2"]]
    groups = [range(int(n), int(n) + 1 + (kind == "P")) for kind, n in zip(opcode.operands, fields, strict=False) if n]
    sources = tuple(register for group in groups[1:] for register in group)
    return Instruction(opcode, tuple(groups[0]), sources, int(row["shamt"]) if row["shamt"] else None)


def test_words_decode_and_parse_as_the_core_decodes_them():
    for row in rows("encodings.csv", "mnemonic"):
        built = instruction_of(row)
        for read in (decode(int(row["word"], 16)), RV32I_ISE.parse(RV32I_ISE.format(built))):
            assert (read.opcode, read.dst, read.src, read.imm) == (built.opcode, built.dst, built.src, built.imm)


@pytest.mark.parametrize("command", [gnu_command("rv32i-ise"), llvm_command("rv32i-ise")], ids=["gnu", "llvm"])
def test_both_assemblers_make_the_cores_words(tmp_path, command):
    table = rows("encodings.csv", "mnemonic")
    (tmp_path / "words.S").write_text("".join(RV32I_ISE.format(instruction_of(row)) + "\n" for row in table))
    run(*command, "-c", tmp_path / "words.S", "-o", tmp_path / "words.o")
    run("riscv64-unknown-elf-objcopy", "-Obinary", tmp_path / "words.o", tmp_path / "words")
    assert (tmp_path / "words").read_bytes() == b"".join(int(row["word"], 16).to_bytes(4, "little") for row in table)


def execute(row, constants, meaning=None):
    """The machine afterwards, and its results. The operands in `constants` are no data."""
    last = int(row["shamt"]) if row["shamt"] else 12 if row["y0"] else 0
    instruction = decode(MASKED_BY_NAME[row["op"]].match | 14 << 7 | 10 << 15 | last << 20)
    if meaning:
        instruction = replace(instruction, opcode=replace(instruction.opcode, meaning=meaning))
    machine = Machine(RV32I_ISE, [], 0)
    machine.fetch = lambda address: (instruction, 4)
    for register, name in enumerate(("x0", "x1", "y0", "y1"), 10):
        if row[name]:
            machine.registers[register] = (int if name in constants else machine.input)(int(row[name], 16))
    machine.step()
    return machine, [machine.registers[register] for register in instruction.dst]


def agrees(row, results):
    """Where the core draws a mask, only what the shares hold can be compared."""
    expected = [int(row[name], 16) for name in ("r0", "r1") if row[name]]
    if row["op"] in EXACT:
        return results == expected
    if row["op"].startswith("mask.a.") or row["op"] == "mask.b2a":
        return results[0] - results[1] & ONES == expected[0] - expected[1] & ONES
    return results[0] ^ results[1] == expected[0] ^ expected[1]


@pytest.mark.parametrize("constants", ["", "y0 y1", "x1 y0", "x0 x1 y0 y1"])
def test_results_as_integers_and_on_a_tape(constants):
    table = rows("alu_vectors.csv", "op")
    done = [execute(row, constants) for row in table]
    lanes = on_tape([machine for machine, _ in done])
    for row, (_, results) in zip(table, done, strict=True):
        assert agrees(row, list(map(value_of, results))), row
        assert all(agrees(row, [numbers.get(word, word) for word in results]) for numbers in lanes), row


@pytest.mark.parametrize("name", MASKED_BY_NAME)
def test_results_in_the_provers_words(name):
    for row in [row for row in rows("alu_vectors.csv", "op") if row["op"] == name][-2:]:
        machine, results = execute(row, "y0 y1" if name == "mask.f.aff" else "")
        numbers = in_symbols(machine)
        assert agrees(row, [numbers.get(word, word) for word in results]), row


@pytest.mark.parametrize(("name", "other"), [("b.add", "b.xor"), ("b2a", "b.remask"), ("b.srli", "b.rori")])
def test_the_vectors_catch_a_wrong_row(name, other):
    table = [row for row in rows("alu_vectors.csv", "op") if row["op"] == f"mask.{name}"]
    meaning = MASKED_BY_NAME[f"mask.{other}"].meaning
    assert not all(agrees(row, list(map(value_of, execute(row, "", meaning)[1]))) for row in table)

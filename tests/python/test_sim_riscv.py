"""The RV32 extensions that Unicorn lacks: the masking extension against its RTL, and Zbb against its definitions."""

import csv
import random

import numpy as np
import pytest
from simulation import ROOT, assemble

from duomask.machine.isa.ise import MASKED_BY_NAME
from duomask.sim import Firmware, rv32
from duomask.sim.memory import Memory
from duomask.sim.program import Program, Stimulus
from duomask.sim.tape import SECRET, Tape

ONES = 0xFFFF_FFFF


def rows(name):
    with (ROOT / "tests" / "data" / name).open() as file:
        return list(csv.DictReader(file))


def execute(now, sources):
    """The results in eight replayed traces, then in the witness."""
    on = Tape()
    machine = rv32.RiscV(on, Memory(on, []), 0)
    for index, (register, value) in enumerate(sources.items()):
        machine.registers[register] = on.input(index, SECRET, value)
    machine.step(now, 4)
    results = [machine.registers[register] for register in now.instruction.dst]
    values = np.array([list(sources.values())] * 2, dtype=np.uint32)
    replay = Program.from_tape(on, [], 0, results).replay(Stimulus(values, 0 * values, key=1), range(8))
    return [*replay.recorded[:, 0].T.tolist(), [word.value for word in results]]


def test_masked_words_decode_as_the_core_decodes_them():
    known = [row for row in rows("encodings.csv") if row["mnemonic"] in MASKED_BY_NAME]
    assert {row["mnemonic"] for row in known} == set(MASKED_BY_NAME)
    for row in known:
        instruction = rv32.decode(int(row["word"], 16)).instruction
        assert instruction.opcode.name == row["mnemonic"]
        assert [instruction.dst[0], *instruction.src[::2]] == [int(row[f]) for f in ("rd", "rs1", "rs2") if row[f]]
        assert instruction.imm == (int(row["shamt"]) if row["shamt"] else None)


def test_masked_results_match_the_simulated_core():
    seen = set()
    for row in rows("alu_vectors.csv"):
        opcode = MASKED_BY_NAME[row["op"]]
        sources = {10 + at: int(row[name], 16) for at, name in enumerate(("x0", "x1", "y0", "y1")) if row[name]}
        last = int(row["shamt"]) if row["shamt"] else 12 if row["y0"] else 0
        expected = [int(row[name], 16) for name in ("r0", "r1") if row[name]]
        arithmetic = opcode.name.startswith("mask.a.") or opcode.name == "mask.b2a"

        def unmask(words, arithmetic=arithmetic):
            first, second = [*words, 0][:2]
            return (first - second) & ONES if arithmetic else first ^ second

        for results in execute(rv32.decode(opcode.match | 14 << 7 | 10 << 15 | last << 20), sources):
            assert unmask(results) == unmask(expected), row
            if opcode.name[5:] in ("b.not", "b.rori", "a.add", "a.sub"):
                assert results == expected, row
        seen.add(opcode.name)
    assert seen == set(MASKED_BY_NAME)


def signed(word):
    return word - (word >> 31 << 32)


def bytewise(function):
    return lambda a, b: int.from_bytes(function(a.to_bytes(4, "little")), "little")


ZBB = {
    "andn a0, a1, a2": lambda a, b: a & ~b,
    "orn a0, a1, a2": lambda a, b: a | ~b,
    "xnor a0, a1, a2": lambda a, b: ~(a ^ b),
    "min a0, a1, a2": lambda a, b: min(a, b, key=signed),
    "max a0, a1, a2": lambda a, b: max(a, b, key=signed),
    "minu a0, a1, a2": min,
    "maxu a0, a1, a2": max,
    "ror a0, a1, a2": lambda a, b: (a << 32 | a) >> b % 32,
    "rol a0, a1, a2": lambda a, b: (a << 32 | a) >> 32 - b % 32,
    "rori a0, a1, 19": lambda a, b: (a << 32 | a) >> 19,
    "clz a0, a1": lambda a, b: 32 - a.bit_length(),
    "ctz a0, a1": lambda a, b: (a & -a).bit_length() - 1 if a else 32,
    "cpop a0, a1": lambda a, b: a.bit_count(),
    "sext.b a0, a1": lambda a, b: signed(a << 24 & ONES) >> 24,
    "sext.h a0, a1": lambda a, b: signed(a << 16 & ONES) >> 16,
    "zext.h a0, a1": lambda a, b: a & 0xFFFF,
    "orc.b a0, a1": bytewise(lambda data: [0xFF if byte else 0 for byte in data]),
    "rev8 a0, a1": bytewise(reversed),
}


@pytest.fixture(scope="module")
def zbb_code(tmp_path_factory):
    firmware, on = Firmware(assemble(tmp_path_factory.mktemp("zbb"), "rv32i-zbb", ";".join(ZBB))), Tape()
    machine = rv32.RiscV(on, Memory(on, firmware.regions), 0)
    return {text: machine.fetch(firmware.address("f") + 4 * index)[0] for index, text in enumerate(ZBB)}


@pytest.mark.parametrize("text", ZBB)
def test_zbb(zbb_code, text):
    assert zbb_code[text].text == text
    generator = random.Random(1)
    words = [0, 1, 0x80, 0x100_8000, 0x8000_0000, ONES, *(generator.getrandbits(32) for _ in range(4))]
    for a in words:
        for b in words:
            assert execute(zbb_code[text], {11: a, 12: b}) == [[ZBB[text](a, b) & ONES]] * 9

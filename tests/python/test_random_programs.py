"""Random programs give the same results on every target as the interpreter does, and are proved."""

import pytest
from programs import random_program
from running import Program, flatten

from duomask import Options, compile_file, interpret
from duomask.listing import Code
from duomask.proof.reader import read_listing
from duomask.targets import CORES, TARGETS


def check_program(source, seed, size, options):
    text, draw = random_program(seed, size)
    path = source(text)
    generated = compile_file(path, options)
    assert options.target == "c" or generated.report.verdict == "proved"
    program = Program(generated, options.target)
    for _ in range(4):
        inputs = draw()
        assert program.call("f", *inputs) == list(map(flatten, interpret(path, "f", *inputs))), text
    return generated


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("seed", range(12))
def test_every_target(source, seed, target):
    check_program(source, seed, 6, Options(target))


@pytest.mark.parametrize("target", ["cortex-m4", "rv32i"])
@pytest.mark.parametrize("leakage", ["value", "register"])
@pytest.mark.parametrize("seed", range(20, 24))
def test_lower_levels(source, seed, leakage, target):
    check_program(source, seed, 6, Options(target, leakage))


RESERVED = {
    "cortex-m4": ("r6", "r7", "r8", "r9", "r10", "r11"),
    "rv32i": (*(f"s{n}" for n in range(12)), "tp", "t3", "t4", "t5", "t6", "t2"),
    "rv32i-ise": (*(f"s{n}" for n in range(12)), "t4", "t6"),
}


@pytest.mark.parametrize("target", RESERVED)
@pytest.mark.parametrize("seed", range(30, 35))
def test_few_registers(source, seed, target):
    generated = check_program(source, seed, 8, Options(target, reserve=RESERVED[target]))
    instructions = Code(read_listing(generated.code, "f.S")).instructions
    used = {CORES[target].isa.registers[r] for instruction in instructions for r in instruction.src + instruction.dst}
    assert "sp" in used and used.isdisjoint(RESERVED[target])


@pytest.mark.slow
@pytest.mark.parametrize("target", ["cortex-m4", "rv32i", "rv32i-ise", "c"])
@pytest.mark.parametrize("seed", range(100, 125))
def test_larger_programs(source, seed, target):
    check_program(source, seed, 12, Options(target))

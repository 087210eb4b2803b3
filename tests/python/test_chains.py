"""Chains of additions, and multiples of arithmetic sharings."""

import random

import pytest
from running import Program

from duomask import Options, compile_file
from duomask.machine.targets import ASSEMBLY_TARGETS

ADDER, STEP = 68, 14  # the most logic of each on the Cortex-M4, with a refresh


def logic(source, body):
    text = f"export fn f(independent inout x: [u32; 6], public p: u32) {{ {body} }}"
    return compile_file(source(text), Options("cortex-m4")).report.functions[0].executed["logic"]


@pytest.mark.parametrize(
    ("body", "adders", "steps"),
    [
        ("x[0] = x[0] + x[1] + x[2] + x[3] + x[4]", 1, 3),
        ("t = x[0]; for word in x[1..6] { t -= word }; x[0] = t", 1, 5),
        ("x[0] = (x[0] + p) + 5 - (p << 1)", 1, 0),
        ("t = x[0] + x[1] + x[2]; x[3], x[4] = t + x[3], t + x[4]", 2, 3),
        ("t = x[0] + x[1]; x[0], x[1] = t + x[2], t ^ x[3]", 2, 0),
        ("t = x[0] + x[1]; loop i in 2..4 { x[i] += t }", 3, 0),
    ],
)
def test_only_the_sums_that_are_needed_take_an_adder(source, body, adders, steps):
    assert (adders - 1) * ADDER < logic(source, body) <= adders * ADDER + steps * STEP + 4


@pytest.mark.parametrize(
    ("width", "target"), list(zip([1, 32, 33, 9, 8, 3, 2, 32, 130], [*ASSEMBLY_TARGETS, "c"], strict=True))
)
def test_chains_give_the_sum(source, width, target):
    text = f"""export fn f(x: [u{width}; 3], public p: u{width}) -> [u{width}; 3] {{
        t = x[0] - (x[1] - p + x[0]) + x[2]
        return [t + t, 1 - (x[0] + x[1]), x[2] + p + 1]
    }}"""
    program, rng = Program(compile_file(source(text), Options(target)), target), random.Random(width)
    for _ in range(8):
        a, b, c, p = (rng.choice([0, (1 << width) - 1, rng.getrandbits(width)]) for _ in range(4))
        wanted = [2 * (c - b + p), 1 - a - b, c + p + 1]
        assert program.call("f", [a, b, c], p) == [[total % (1 << width) for total in wanted]]


@pytest.mark.parametrize(
    ("width", "factor", "target"),
    [
        (32, 5, "cortex-m4"),
        (32, -12, "rv32i-ise"),
        (16, 12289, "rv32i"),
        (7, 64, "cortex-m0plus"),
        (32, 0x9E3779B9, "c"),
        (3, 0, "c"),
    ],
)
def test_a_multiple_of_an_arithmetic_sharing(source, width, factor, target):
    text = f"export fn f(x: arith{width}) -> arith{width} {{ return {factor} * x + x }}"
    program = Program(compile_file(source(text), Options(target)), target)
    for x in (0, 1, (1 << width) - 1, random.Random(0).getrandbits(width)):
        assert program.call("f", x) == [[(factor + 1) * x % (1 << width)]]

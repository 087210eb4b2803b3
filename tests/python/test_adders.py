"""`duomask adder`: results against Python's integers, verdicts, and instruction budgets."""

import random
import re

import pytest
from running import Program

from duomask import Options, generate_adder
from duomask.machine.targets import TARGETS


def check_adder(width, target, op="add", probe="word", leakage="pipeline", **flags):
    generated = generate_adder(width, Options(target, leakage, probe), op=op, name="f", **flags)
    assert target == "c" or generated.report.verdict == "proved"
    program, ones, draw = Program(generated, target), (1 << width) - 1, random.Random(width).getrandbits

    def expected(x, y):
        return [[(x + y if op == "add" else x - y) & ones]]

    # The first four carry or borrow through every position.
    cases = [(ones, 1), (1, ones), (0, 1), (0, 0), (ones, ones), *((draw(width), draw(width)) for _ in range(6))]
    for x, y in cases:
        assert program.call("f", x, y) == expected(x, y)
    x, y = cases[-1]
    assert program.call("f", x, y, alias={"z": "x"}) == program.call("f", x, y, alias={"z": "y"}) == expected(x, y)
    assert program.call("f", x, x, alias={"y": "x", "z": "x"}) == expected(x, x)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("op", ["add", "sub"])
@pytest.mark.parametrize(("width", "rolled"), [(1, False), (13, True), (32, False), (33, False), (100, True)])
def test_every_target(target, op, width, rolled):
    check_adder(width, target, op, rolled=rolled)


@pytest.mark.parametrize("width", range(1, 35))
def test_radices_reach_every_bit(width):
    check_adder(width, "c", "sub" if width % 2 else "add")
    check_adder(width, "c", "add" if width % 2 else "sub", rolled=True)


@pytest.mark.parametrize("target", ["cortex-m4", "rv32i", "rv32i-ise"])
@pytest.mark.parametrize(("width", "rolled"), [(9, False), (40, True)])
def test_bit_probe(target, width, rolled):
    check_adder(width, target, probe="bit", rolled=rolled)


def test_radix_adder_on_the_extension():
    check_adder(40, "rv32i-ise", variant="radix")


@pytest.mark.parametrize("width", [8, 32, 64])
@pytest.mark.parametrize("op", ["add", "sub"])
def test_extension_uses_its_own_adder(width, op):
    code = generate_adder(width, Options("rv32i-ise"), op=op).code
    assert ("mask.b.sub" if op == "sub" and width <= 32 else "mask.b.add") in code


@pytest.mark.parametrize(
    ("target", "probe", "budget"), [("cortex-m4", "bit", 65), ("cortex-m4", "word", 65), ("rv32i", "word", 82)]
)
def test_logic_instructions(target, probe, budget):
    generated = generate_adder(32, Options(target, "value", probe, interrupts="open"), independent_inputs=True)
    logic = re.findall(r"^    (eor|and|orr|orn|bic|mvn|ls[lr]|xor|or|not|s[lr]li)\b", generated.code, re.MULTILINE)
    assert len(logic) == generated.report.functions[0].executed["logic"] == budget
    assert generated.random_words == {"duo_add32": 0}


def test_whole_default_adder():
    """With its loads, clears and interrupt code. The goal is 135."""
    generated = generate_adder(32, Options("cortex-m4"))
    assert generated.report.functions[0].executed.total() <= 115
    assert generated.random_words == {"duo_add32": 1}


def test_result_is_freshly_masked():
    """The same input shares, other random words: share 1 of the result must take every value."""
    program = Program(generate_adder(4, Options("c"), name="f"), "c")
    masks = set()
    for word in range(16):
        z = [0, 0]
        program.machine.call("f", [z, [3, 9], [5, 12], [word]])
        masks.add(z[1])
    assert masks == set(range(16))


@pytest.mark.slow
@pytest.mark.parametrize("target", ["cortex-m4", "rv32i", "rv32i-ise"])
@pytest.mark.parametrize("width", [*range(2, 32, 3), 63, 64, 65, 96, 129, 256])
def test_more_widths(target, width):
    check_adder(width, target, "sub" if width % 2 else "add")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "width", "rolled"),
    [("cortex-m4", 4096, True), ("rv32i", 4095, True), ("rv32i-ise", 4096, False), ("cortex-m4", 4096, False)],
)
def test_widest(target, width, rolled):
    check_adder(width, target, rolled=rolled)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["cortex-m4", "rv32i"])
@pytest.mark.parametrize("width", [32, 64])
def test_bit_probe_at_full_width(target, width):
    check_adder(width, target, "sub", probe="bit")

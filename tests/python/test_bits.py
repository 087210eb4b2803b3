"""Single bits, permutations and linear maps."""

import random
from functools import reduce
from operator import xor

import pytest
from running import Program

from duomask import Options, compile_file, interpret
from duomask.lang.synthesis.maps import plan_map


def results(source, text, *inputs, target="cortex-m4"):
    """Of `f`, from the generated code and the interpreter alike."""
    path = source("import bits\n" + text)
    outputs = Program(compile_file(path, Options(target)), target).call("f", *inputs)
    assert [x if isinstance(x, list) else [x] for x in interpret(path, "f", *inputs)] == outputs
    return outputs


def image(columns, x):
    return reduce(xor, (column for bit, column in enumerate(columns) if x >> bit & 1), 0)


def test_bits_are_read_and_assigned(source):
    text = """export fn f(inout x: u70, out y: u8) {
        y = x[28..36]
        y[0], x[62..66] = x[69], 0b1001
        x[0..8][4..8] ^= y[0..4]
        loop i in 0..3 { x[10 + 8 * i .. 12 + 8 * i] = u2(i + 1) }
    }"""
    x = 1 << 69 | 0xA4 << 28
    assert results(source, text, x) == [[x | 0b1001 << 62 | 0x50 | 1 << 10 | 2 << 18 | 3 << 26], [0xA5]]


@pytest.mark.parametrize(
    ("width", "target"), [(5, "rv32e"), (32, "cortex-m0plus"), (64, "cortex-m4"), (80, "rv32i-ise"), (300, "c")]
)
def test_any_permutation(source, width, target):
    rng = random.Random(width)
    targets, x = rng.sample(range(width), width), rng.getrandbits(width)
    text = f"export fn f(inout x: u{width}) {{ x = bits.permute(x, {targets}) }}"
    assert results(source, text, x, target=target) == [[image([1 << at for at in targets], x)]]


@pytest.mark.parametrize(
    ("targets", "most"),
    [
        ([16 * i % 63 for i in range(63)] + [63], 8),  # PRESENT
        ([4 * (i // 16) + 16 * ((3 * (i % 16 // 4) + i % 4) % 4) + i % 4 for i in range(64)], 11),  # GIFT
        ([i // 2 + 32 * (i % 2) for i in range(64)], 7),
        (list(range(32))[::-1], 5),
        (random.Random(1).sample(range(64), 64), 23),
        (random.Random(1).sample(range(1024), 1024), 19 * 32),
    ],
    ids=lambda value: value if isinstance(value, int) else len(value),
)
def test_a_permutation_moves_many_bits_in_a_step(targets, most):
    plan = plan_map(tuple(1 << at for at in targets), len(targets))
    assert sum(map(len, [*plan.before, plan.diagonals, *plan.after])) <= most


def test_a_sum_of_rotations_costs_no_more_as_a_table(source):
    """The linear map of SM4."""
    text = """import bits
        fn mix(x: u32) -> u32 { return x ^ rol(x, 2) ^ rol(x, 10) ^ rol(x, 18) ^ rol(x, 24) }
        export fn table(independent inout x: u32) { x = bits.linear(x, [mix(u32(1 << i)) for i in 0..32]) }
        export fn written(independent inout x: u32) { x = mix(x) }"""
    table, written = compile_file(source(text), Options("cortex-m4")).report.functions
    assert table.executed["logic"] == written.executed["logic"] == 8


@pytest.mark.parametrize(("inputs", "outputs"), [(8, 8), (40, 9), (6, 70)])
def test_any_linear_map(source, inputs, outputs):
    rng = random.Random(inputs)
    columns, x = [rng.getrandbits(outputs) for _ in range(inputs)], rng.getrandbits(inputs)
    text = f"export fn f(x: u{inputs}) -> u{outputs} {{ return bits.linear(x, u{outputs}({columns})) }}"
    assert results(source, text, x) == [[image(columns, x)]]


def test_maps_on_slices(source):
    text = """export fn f(x: [u8; 3], out y: [u8; 4], out z: [u8; 3], out w: [u8; 2]) {
        y, z, w = bits.linear(x, u4([0b0011, 0b0111, 0b0110])), bits.permute(x, [2, 0, 1]), bits.gather(x, [2, 2])
    }"""
    assert results(source, text, [1, 2, 4]) == [[3, 7, 6, 0], [2, 4, 1], [4, 4]]


def test_bits_are_gathered_and_joined(source):
    text = "export fn f(x: u48) -> u12 { return bits.join([bits.gather(x, [47, 0, 0, 33]), u3(5), x[8..13]]) }"
    assert results(source, text, 1 << 47 | 1 << 33 | 0x1300) == [[0b10011_101_1001]]


@pytest.mark.parametrize("amount", [0, 1, 28, 63])
def test_an_interleaved_word_rotates(source, amount):
    text = f"""export fn f(inout x: u64, out halves: [u32; 2]) {{
        halves = bits.interleave(x)
        x = bits.deinterleave(bits.rol_interleaved(halves, {amount}))
    }}"""
    x = 0x9555_5555_5555_5554
    rotated = (x << amount | x >> 64 - amount) % (1 << 64)
    assert results(source, text, x, target="c") == [[rotated], [0x7FFF_FFFE, 0x8000_0000]]

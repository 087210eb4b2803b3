"""Comparisons and choices on words, and rolled loops that follow a specification."""

import operator
import random
from itertools import product

import pytest
from running import Program
from test_sboxes import AES

from duomask import Options, compile_file, interpret, verify_assembly
from duomask.lang.builtins import BUILTINS
from duomask.machine.targets import ASSEMBLY_TARGETS

TARGETS = [*ASSEMBLY_TARGETS, "c"]
COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def on_targets(*columns):
    """One row for each target. The quick tests take one of each instruction set."""
    quick = ("cortex-m0plus", "cortex-m4", "rv32e", "c")
    rows = zip(*columns, TARGETS, strict=True)
    return [pytest.param(*row, marks=[pytest.mark.slow] * (row[-1] not in quick)) for row in rows]


def edges(width):
    ones = (1 << width) - 1
    return sorted(
        {0, 1, ones >> 1, ones - (ones >> 1), ones - 1, ones, ones >> width // 2, random.Random(0).getrandbits(width)}
    )


@pytest.mark.parametrize(
    ("width", "target"),
    [
        *on_targets([1, 33, 7, 13, 5, 2, 8, 40, 130]),
        *(pytest.param(width, target, marks=pytest.mark.slow) for width in (31, 70) for target in ASSEMBLY_TARGETS),
    ],
)
def test_comparisons(source, width, target):
    listed = ", ".join(f"x {symbol} y" for symbol in COMPARISONS)
    text = f"""export fn secret(x: u{width}, y: u{width}) -> [u1; 6] {{ return [{listed}] }}
        export fn mixed(public x: u{width}, y: u{width}) -> [u1; 2] {{ return [x == y, x < y] }}
        export fn plain(public out z: [u1; 6], public x: u{width}, public y: u{width}) {{ z = [{listed}] }}"""
    path = source(text)
    program = Program(compile_file(path, Options(target)), target)
    for x, y in product(edges(width), repeat=2):
        wanted = [int(compare(x, y)) for compare in COMPARISONS.values()]
        assert program.call("secret", x, y) == program.call("plain", x, y) == [wanted]
        assert program.call("mixed", x, y) == [wanted[0:3:2]]


@pytest.mark.parametrize("target", on_targets())
def test_choices(source, target):
    text = """export fn f(c: u1, d: u8, public p: u32, inout a: [u40; 2], out b: u32, out e: u8) {
        a = [a[1], a[0]] if c else a
        b = 7 if d and not c else 9
        e = d if p > 5 or p == 0 else 0x55
    }"""
    path = source(text)
    program = Program(compile_file(path, Options(target)), target)
    for c, d, p in product((0, 1), (0, 0x80), (0, 5, 6)):
        wanted = [[1 << 39, 3][:: -1 if c else 1], [7 if d and not c else 9], [0x55 if p == 5 else d]]
        assert program.call("f", c, d, p, [1 << 39, 3]) == wanted
    assert interpret(path, "f", 1, 2, 3, [4, 5]) == [[5, 4], 9, 0x55]


@pytest.mark.parametrize(("promise", "cycles", "random_words"), [("independent", 61, 0), ("", 76, 1)])
def test_the_cost_of_a_choice(source, promise, cycles, random_words):
    text = f"export fn f({promise} c: u1, {promise} a: u32, {promise} b: u32) -> u32 {{ return a if c else b }}"
    (report,) = compile_file(source(text), Options("cortex-m4")).report.functions
    assert report.cycles <= cycles and report.signature.random_words == random_words


@pytest.mark.parametrize(("width", "target"), on_targets([5, 64, 80, 32, 96, 33, 64, 40, 200]))
def test_shifts_by_amounts_from_a_table(source, width, target):
    amounts = sorted({0, 1, 31 % width, 32 % width, 33 % width, width - 1})
    text = f"""const R = {amounts}
        export fn f(x: u{width}, out z: [[u{width}; 5]; len(R)], out last: u{width}) {{
            last = sar(x, {width + 3})
            loop i in 0..len(R) {{ z[i] = [rol(x, R[i]), ror(x, R[i]), x << R[i], x >> R[i], sar(x, R[i])] }}
        }}"""
    x, ones = random.Random(1).getrandbits(width) | 1 << width - 1, (1 << width) - 1
    rows = [(x << n | x >> width - n, x >> n | x << width - n, x << n, x >> n, x - ones - 1 >> n) for n in amounts]
    program = Program(compile_file(source(text), Options(target)), target)
    assert program.call("f", x) == [[word & ones for row in rows for word in row], [ones]]


@pytest.mark.parametrize("width", [3, 32, 45])
def test_quotients_and_products_of_public_words(source, width):
    divisors = sorted({1, 2, 3, 5, 7, 1000 % (1 << width) + 1, (1 << width) - 1})
    text = f"""export fn f(public x: u{width}, public y: u{width}, public out z: [u{width}; {3 * len(divisors) + 1}]) {{
        z = [x * y] ++ [x / d for d in {divisors}] ++ [x % d for d in {divisors}] ++ [(x & 7) % d for d in {divisors}]
    }}"""
    program = Program(compile_file(source(text), Options("c")), "c")
    for x, y in product(edges(width), repeat=2):
        wanted = [x * y % (1 << width), *(x // d for d in divisors), *(x % d for d in divisors)]
        assert program.call("f", x, y) == [wanted + [(x & 7) % d for d in divisors]]


# FIPS 197, figure 11, for a key of six words.
KEY_EXPANSION = f"""import bits
const S = {AES}
const RCON = [1 << i for i in 0..8]
export fn f(out w: [u32; 20], key: [u32; 6]) {{
    w[0..6] = key
    loop i in 6..20 {{
        temp = w[i - 1]
        if i % 6 == 0 {{
            loop j in 0..4 {{ temp = bits.join([temp[8..32], u8(S[temp[0..8]])]) }}
            temp = rol(temp, 8) ^ RCON[i / 6 - 1] << 24
        }}
        w[i] = w[i - 6] ^ temp
    }}
}}"""


def test_the_key_expansion_of_aes_as_the_standard_writes_it(source):
    generated = compile_file(source(KEY_EXPANSION), Options("cortex-m4"))
    key = [0x8E73B0F7, 0xDA0E6452, 0xC810F32B, 0x809079E5, 0x62F8EAD2, 0x522C6B7B]
    (w,) = Program(generated, "cortex-m4").call("f", key)
    assert (w[6], w[12], w[19]) == (0xFE0C91F7, 0x4DB7B4BD, 0x21EFB14F)  # appendix A.2
    assert generated.report.functions[0].cycles < 3 * 4 * 1000  # the look-ups run only in three turns


BRANCHES = """export fn f(inout x: [u32; 6], public out n: u32) {
    n = 0
    loop i in 0..6 {
        if i == 0 { t = x[5] } else if i % 2 { t = x[i - 1] + x[i] } else { t = ~x[i - 2]; n += 1 }
        if i > 9 { x[i + 100] = t & x[0] }
        if i == 3 { loop j in 0..12 { t += x[0] } }
        x[i] = t
    }
}"""


@pytest.mark.parametrize("target", on_targets())
def test_branches_on_a_counter(source, target):
    """The long branch needs windows for interrupts, which the turns that skip it cannot count on."""
    path = source(BRANCHES)
    generated = compile_file(path, Options(target, interrupts=300))
    wanted = [6, 8, ~6 % (1 << 32), 69, 6, 12]
    assert Program(generated, target).call("f", [1, 2, 3, 4, 5, 6]) == [wanted, [2]]
    assert interpret(path, "f", [1, 2, 3, 4, 5, 6]) == [wanted, 2]


def test_a_branch_that_is_turned_round_is_caught(source):
    path = source(BRANCHES)
    code = compile_file(path, Options("rv32i")).code
    assert verify_assembly(source(code.replace("beqz", "bnez", 1), "bad.S"), against=path).verdict != "proved"


@pytest.mark.parametrize("name", sorted(set(BUILTINS) - {"u", "int"}))
def test_a_program_may_use_the_name_of_a_built_in_function(source, name):
    text = f"""fn length(a: [u8; {name}]) -> int {{ return {name} }}
        fn parameter({name}) {{ return {name} + 1 }}
        export fn f(public x: [u8; 3], public out z: u8) {{
            z = x[0]
            loop i in 0..2 {{
                {name} = parameter
                z = {name}(z)
            }}
            for {name} in 0..length(x) {{ z += {name} }}
        }}"""
    assert interpret(source(text), "f", [1, 0, 0]) == [6]

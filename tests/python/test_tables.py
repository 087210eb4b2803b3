"""Constant tables: as circuits for a secret index, on slices and fields, and in memory for a public one."""

import json
import random

import pytest
from running import Program, link
from test_sboxes import AES

from duomask import Options, compile_file, interpret, verify_assembly, verify_firmware
from duomask.lang.synthesis.circuits import find_circuit
from duomask.lang.synthesis.xors import Summation, share_xors
from duomask.machine.targets import ASSEMBLY_TARGETS

PRESENT = [0xC, 0x5, 0x6, 0xB, 0x9, 0x0, 0xA, 0xD, 0x3, 0xE, 0xF, 0x8, 0x4, 0x7, 0x1, 0x2]
GIFT = [0x1, 0xA, 0x4, 0xC, 0x6, 0xF, 0x3, 0x9, 0x2, 0xD, 0xB, 0x7, 0x5, 0x0, 0x8, 0xE]
ASCON = [
    4,
    11,
    31,
    20,
    26,
    21,
    9,
    2,
    27,
    5,
    8,
    18,
    29,
    3,
    6,
    28,
    30,
    19,
    7,
    14,
    0,
    13,
    17,
    24,
    16,
    12,
    1,
    25,
    22,
    10,
    15,
    23,
]
TARGETS = [*ASSEMBLY_TARGETS, "c"]


def checked_ands(table, width):
    """Of its circuit, once that has given every entry."""
    circuit, bits = find_circuit(tuple(table), width), (len(table) - 1).bit_length()
    for index, entry in enumerate(table):
        terms = [index >> bit & 1 for bit in range(bits)]
        sums = Summation(circuit.xors, terms.__getitem__, int.__xor__)
        totals = ((sums.total(number) or 0) ^ inverted for number, inverted in enumerate(circuit.inverted))
        for _ in range(circuit.ands):
            terms.append(next(totals) & next(totals))
        assert sum(bit << at for at, bit in enumerate(totals)) == entry
    return circuit.ands


def test_known_sboxes_take_their_least_number_of_ands():
    assert [checked_ands(PRESENT, 4), checked_ands(GIFT, 4), checked_ands(ASCON, 5)] == [4, 4, 5]


def permutation(seed):
    """A few exchanges give the rare kinds, most of whose outputs are linear."""
    rng, table = random.Random(seed), list(range(16))
    for _ in range(rng.choice([1, 2, 3, 4, 6, 50, 50])):
        a, b = rng.sample(range(16), 2)
        table[a], table[b] = table[b], table[a]
    return table


@pytest.mark.parametrize("seeds", [range(30), pytest.param(range(30, 800), marks=pytest.mark.slow)], ids=len)
def test_a_permutation_of_four_bits_takes_at_most_five_ands(seeds):
    assert max(checked_ands(permutation(seed), 4) for seed in seeds) == 5


@pytest.mark.parametrize(("bits", "width", "most"), [(1, 1, 0), (2, 3, 1), (4, 8, 11), (6, 4, 23), (8, 8, 82)])
def test_any_table_has_a_circuit(bits, width, most):
    rng = random.Random(bits)
    assert checked_ands([rng.getrandbits(width) for _ in range(1 << bits)], width) <= most
    assert checked_ands([1] * (1 << bits), width) == 0


def test_common_pairs_are_added_once():
    assert share_xors([0b0111, 0b1011, 0b1111, 0]).operations == 4


@pytest.mark.parametrize("target", TARGETS)
def test_a_secret_index(source, target):
    text = f"""const S = {PRESENT}
        const ROWS: [[u40; 2]; 3] = [[1, 1 << 39], [2, 3], [0xabcdef0123, 0]]
        export fn twice(x: u32) -> u32 {{ return S[S[x >> 28]] }}
        export fn row(x: u1, y: u1) -> [u40; 2] {{ return ROWS[u2(x) + u2(y)] }}"""
    generated = compile_file(source(text), Options(target))
    program = Program(generated, target)
    assert [program.call("twice", x << 28 | 5) for x in range(16)] == [[[PRESENT[s]]] for s in PRESENT]
    assert [program.call("row", x, y)[0] for x, y in [(0, 0), (0, 1), (1, 1)]] == [
        [1, 1 << 39],
        [2, 3],
        [0xABCDEF0123, 0],
    ]


@pytest.mark.parametrize(
    "target", ["cortex-m4", *(pytest.param(t, marks=pytest.mark.slow) for t in TARGETS if t != "cortex-m4")]
)
def test_a_table_of_bytes(source, target):
    path = source(f"const S: [u8; 256] = {AES}\nexport fn f(x: u8) -> u8 {{ return S[x] }}")
    generated = compile_file(path, Options(target))
    program = Program(generated, target)
    assert [program.call("f", x)[0][0] for x in range(256)] == AES
    assert target != "cortex-m4" or generated.report.functions[0].cycles <= 800


def test_the_report_says_what_each_table_cost(source):
    text = f"import bits\nconst S = {GIFT}\nexport fn f(inout x: u32) {{\nx = bits.substitute(x, S)\nx = S[x & 15] }}"
    report = compile_file(source(text), Options("cortex-m4")).report
    assert "main.duo:4: a table from 4 bits to 4 takes 4 masked AND(s) and 7 XOR(s)" in str(report)
    tables = json.loads(json.dumps(report.as_json()))["tables"]
    assert [(table["source"], table["ands"]) for table in tables] == [("main.duo:4", 4), ("main.duo:5", 3)]


@pytest.mark.parametrize(
    ("table", "fields", "target"),
    [
        (PRESENT, 40, "cortex-m4"),
        (GIFT, 8, "cortex-m0plus"),
        (ASCON, 7, "rv32i"),
        (PRESENT, 16, "rv32i-ise"),
        (AES, 12, "c"),
        pytest.param(AES, 12, "cortex-m4", marks=pytest.mark.slow),
    ],
    ids=lambda value: len(value) if isinstance(value, list) else value,
)
def test_every_field_of_a_word(source, table, fields, target):
    bits = (len(table) - 1).bit_length()
    path = source(f"import bits\nexport fn f(inout x: u{bits * fields}) {{ x = bits.substitute(x, {table}) }}")
    indices = random.Random(1).choices(range(len(table)), k=fields)
    given, wanted = (sum(x << bits * at for at, x in enumerate(row)) for row in (indices, [table[x] for x in indices]))
    assert Program(compile_file(path, Options(target)), target).call("f", given) == [[wanted]]
    assert interpret(path, "f", given) == [wanted]


def test_slices(source):
    path = source(f"import bits\nexport fn f(inout x: [u16; 4]) {{ x = bits.substitute(x, {PRESENT}) }}")
    given, wanted = (
        [sum((x >> bit & 1) << at for at, x in enumerate(row)) for bit in range(4)] for row in (range(16), PRESENT)
    )
    assert Program(compile_file(path, Options("cortex-m4")), "cortex-m4").call("f", given) == [wanted]


PUBLIC_INDEX = """const T = [[7 * i + j for j in 0..3] for i in 0..5]
outline fn total(row) {
    sum = u32(0)
    loop j in 0..3 { sum += row[j] }
    return sum
}
export fn f(inout x: u32, public p: u32) { x ^= T[p % 5][p >> 31] ^ total(T[(p & 1) + 2]) << 8 }"""


@pytest.mark.parametrize("target", TARGETS)
def test_a_public_input_as_an_index(source, target):
    program = Program(compile_file(source(PUBLIC_INDEX), Options(target)), target)
    for p in (0, 1, 4, 13, 0xFFFF_FFFE):
        assert program.call("f", 1 << 20, p) == [[1 << 20 ^ 7 * (p % 5) + (p >> 31) ^ 21 * ((p & 1) + 2) + 3 << 8]]


SMALL = "const T = [3, 1, 4, 1, 5, 9, 2, 6]\nexport fn f(inout x: u32, public p: u3) { x ^= T[p] }"


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("#28", "#60", "may lead outside a constant table"),
        ("#28", "#30", "it computes with an address"),
        ("ldr r3, [r1, #0]", "ldr r3, [r0, #0]", "it computes with an address"),
    ],
)
def test_the_verifier_bounds_a_public_index_itself(source, old, new, reason):
    code = compile_file(source(SMALL), Options("cortex-m4")).code
    assert verify_assembly(source(code, "good.S")).verdict == "proved" and code.count(old) == 1
    report = verify_assembly(source(code.replace(old, new), "bad.S"))
    assert report.verdict != "proved" and reason in str(report)


@pytest.mark.parametrize("target", ["cortex-m0plus", "cortex-m4", "rv32i"])
def test_a_public_index_is_proved_in_firmware(source, target):
    image = link([source(compile_file(source(PUBLIC_INDEX), Options(target)).code, "f.S")], target)
    report = verify_firmware(image)
    assert report.verdict == "proved" and [result.verdict for result in report.results.values()] == ["tested"]


def test_an_index_that_leaves_its_table_is_caught_in_firmware(source):
    code = compile_file(source(SMALL), Options("cortex-m4")).code.replace("#28", "#60")
    assert "may lead outside a constant table" in str(verify_firmware(link([source(code, "f.S")], "cortex-m4")))

"""The published adders: results, verdicts, and what the papers say of them."""

import json
import random
from collections import Counter

import pytest
import unicorn
from running import Program
from test_adders import check_adder

from duomask import LeakError, Options, compile_file, generate_adder, interpret
from duomask.cli import main

CONSTANT_TIME = ["coron", "biryukov", "ti", "ti-opt", "gao", "csa"]
CORES = ["cortex-m4", "rv32i", "rv32i-ise"]


@pytest.mark.parametrize("variant", [*CONSTANT_TIME, "csa_vartime", "bitsliced"])
@pytest.mark.parametrize("target", ["c", "rv32i-ise"])
def test_sources_at_every_kind_of_width(source, variant, target):
    module = variant.replace("-", "_")
    path = source(f"""import {module}
        const N = 1
        export fn f(out z: [uN; 4], x: uN, y: uN) {{
            for subtract in 0..2 {{
                z[subtract] = {module}.sum(x, y, subtract)
                {module}.rolled_sum(z[2 + subtract], x, y, subtract)
            }}
        }}""")
    for width in (1, 2, 3, 5, 9, 17, 32, 33, 70):
        ones, draw = (1 << width) - 1, random.Random(width).getrandbits
        for x, y in [(ones, 1), (0, 0), (draw(width), draw(width))]:
            (results,) = interpret(path, "f", x, y, options=Options(target), defines={"N": width})
            assert results == [x + y & ones, x - y & ones] * 2, (width, x, y)


@pytest.mark.parametrize("variant", CONSTANT_TIME)
@pytest.mark.parametrize(
    ("target", "op", "rolled"), [("cortex-m4", "add", False), ("rv32i", "sub", True), ("rv32i-ise", "sub", False)]
)
def test_generated_code(variant, target, op, rolled):
    check_adder(35 if rolled else 9, target, op, variant=variant, rolled=rolled)


@pytest.mark.slow
@pytest.mark.parametrize("variant", CONSTANT_TIME)
@pytest.mark.parametrize(
    ("target", "width", "op", "rolled"),
    [
        ("cortex-m4", 32, "sub", False),
        ("cortex-m4", 64, "add", True),
        ("rv32i-zbb", 33, "add", False),
        ("rv32i-ise", 70, "add", True),
        ("c", 100, "sub", True),
    ],
)
def test_generated_code_at_full_width(variant, target, width, op, rolled):
    check_adder(width, target, op, variant=variant, rolled=rolled)


@pytest.mark.parametrize("target", [*CORES, "c"])
@pytest.mark.parametrize(("op", "width", "rolled"), [("add", 34, False), ("sub", 7, True)])
def test_bitsliced_makes_32_additions(target, op, width, rolled):
    generated = generate_adder(width, Options(target), op=op, variant="bitsliced", rolled=rolled, name="f")
    draw = random.Random(width).getrandbits
    xs, ys = ([(1 << width) - 1, 1, *(draw(width) for _ in range(30))][::order] for order in (1, -1))

    def slices(numbers):
        return [sum((number >> j & 1) << lane for lane, number in enumerate(numbers)) for j in range(width)]

    results = [x + y if op == "add" else x - y for x, y in zip(xs, ys, strict=True)]
    assert Program(generated, target).call("f", slices(xs), slices(ys), alias={"z": "y"}) == [slices(results)]


@pytest.mark.parametrize("variant", [*CONSTANT_TIME, "bitsliced"])
def test_plus_and_minus_in_a_program(source, variant):
    path = source("export fn f(x: u6, y: u6) -> u6 { return ((x + y) ^ y) - x + 5 }")
    generated = compile_file(path, Options("cortex-m4"), variant=variant)
    assert generated.code != compile_file(path, Options("cortex-m4")).code
    assert Program(generated, "cortex-m4").call("f", 41, 30) == [[((41 + 30) ^ 30) - 41 + 5 & 63]]


@pytest.mark.parametrize(
    "variant", [pytest.param(v, marks=() if v == "gao" else pytest.mark.slow) for v in CONSTANT_TIME]
)
def test_a_chain_of_rotated_words_is_proved(source, variant):
    path = source(
        "export fn f(x: u32, y: u32) -> u32 { for n in [8, 12, 7] { x = ror(x, n) + y; y = rol(y, 3) ^ x }; return y }"
    )
    generated = compile_file(path, Options("cortex-m4"), variant=variant)
    assert Program(generated, "cortex-m4").call("f", 0xFEDCBA98, 77) == [interpret(path, "f", 0xFEDCBA98, 77)]


@pytest.mark.parametrize("target", ["cortex-m4", "c"])
def test_the_early_exit_needs_consent(source, target):
    with pytest.raises(LeakError, match="--allow-leaks"):
        generate_adder(8, Options(target), variant="csa-vartime")
    with pytest.raises(LeakError, match="--allow-leaks"):
        compile_file(source("export fn f(x: u8) -> u8 { return x + 1 }"), Options(target), variant="csa-vartime")


@pytest.mark.parametrize("target", [*(pytest.param(c, marks=pytest.mark.slow) for c in (*CORES[:2], "rv32i-ise")), "c"])
def test_the_early_exit_leaks_only_its_time(target):
    generated = generate_adder(35, Options(target), op="sub", variant="csa-vartime", name="f", allow_leaks=True)
    program = Program(generated, target)
    for x, y in [(0, 1), (5, 5), (1 << 34, 1), (0x5_1234_5678, 0x2_FEDC_BA98)]:
        assert program.call("f", x, y) == [[(x - y) % 2**35]]
    if generated.report:
        assert {finding.channel for finding in generated.report.functions[0].findings} - {"flags"} == {"branch"}


@pytest.mark.parametrize(("width", "mean", "shares"), [(16, 3.14, {0: 0.0134, 2: 0.2701, 3: 0.2772}), (17, 3.25, {})])
def test_iterations_follow_the_papers_distribution(width, mean, shares):
    """The shares are those of Dinu et al., section 3.2. Their mean of 3.25 also counts the carry out of 16 bits."""
    generated = generate_adder(width, Options("cortex-m4"), variant="csa-vartime", name="f", allow_leaks=True)
    program, draw, tests = Program(generated, "cortex-m4"), random.Random(0).getrandbits, []
    (test,) = (symbol["st_value"] for name, symbol in program.machine.symbols.items() if name.startswith("duo_reveal"))
    program.machine.cpu.hook_add(unicorn.UC_HOOK_CODE, lambda *_: tests.append(1), begin=test & ~1, end=test & ~1)

    def iterations(x, y):
        tests.clear()
        assert program.call("f", x, y) == [[(x + y) % 2**width]]
        return len(tests) - 1

    assert (iterations(0x5555, 0xAAAA), iterations(2**width - 1, 1)) == (0, width - 1)
    counts = Counter(iterations(draw(width), draw(width)) for _ in range(8000))
    assert sum(n * times for n, times in counts.items()) / 8000 == pytest.approx(mean, abs=0.05)
    assert {n: counts[n] / 8000 for n in shares} == pytest.approx(shares, abs=0.013)


def test_list_compares_the_variants(capsys):
    command = ["adder", "--list", "--width", "4", "--target", "rv32i-ise"]
    assert main([*command, "--json"]) == 0
    variants = json.loads(capsys.readouterr().out)["variants"]
    assert [name for name, report in variants.items() if report["verdict"] != "proved"] == ["csa-vartime"]
    assert main(command) == 0
    rows = {line.split()[0]: line.split()[1] for line in capsys.readouterr().out.splitlines()[2:]}
    assert rows == {name: str(report["functions"][0]["cycles"]) for name, report in variants.items()}
    assert len(rows) == 10


@pytest.mark.parametrize(
    ("variant", "target", "logic"),
    [
        ("coron", "cortex-m3", 110),
        ("biryukov", "cortex-m3", 89),
        ("ti", "cortex-m3", 86),
        ("ti-opt", "cortex-m3", 78),
        ("gao", "rv32i", 150),
        ("bitsliced", "cortex-m3", 376),
    ],
)
def test_single_bits_get_none_of_the_refreshes_for_whole_words(variant, target, logic):
    options = Options(target, "value", "bit", interrupts="open")
    generated = generate_adder(32, options, variant=variant, independent_inputs=True)
    assert generated.report.functions[0].executed["logic"] == logic


@pytest.mark.parametrize(
    ("variant", "width", "target", "op", "rolled"),
    [
        ("ti-opt", 1, "rv32i", "sub", True),
        ("gao", 5, "cortex-m4", "sub", True),
        ("csa", 12, "cortex-m4", "add", False),
    ],
)
@pytest.mark.parametrize("probe", ["bit", "word"])
def test_either_probe(variant, width, target, op, rolled, probe):
    check_adder(width, target, op, probe=probe, variant=variant, rolled=rolled)


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["radix", *CONSTANT_TIME])
def test_a_sample_of_all_widths_and_options(variant):
    draw = random.Random(variant)
    for widths in [(1, 2, 3), (5, 8, 9), (16, 17, 24), (31, 32, 33), (48, 64, 65), (128, 256, 4096)]:
        width = draw.choice(widths)
        generated = generate_adder(
            width,
            Options(draw.choice([*CORES, "rv32i-zbb"]), draw.choice(["value", "register", "pipeline"]), "word"),
            op=draw.choice(["add", "sub"]),
            variant=variant,
            rolled=width > 33 or draw.random() < 0.3,
            independent_inputs=draw.random() < 0.5,
        )
        assert generated.report.verdict == "proved", width


@pytest.mark.parametrize("own_gadget", [False, True])
def test_only_a_program_with_a_gadget_is_told_to_mend_one(source, own_gadget):
    path = source(f"""import jungk
        {"gadget" if own_gadget else "fn"} both(a: u4) -> u4 {{ return jungk.and_shift_opt(a, 1) }}
        export fn f(a: u4) -> u4 {{ return both(a) }}""")
    with pytest.raises(LeakError) as error:
        compile_file(path, Options("cortex-m4", "value", "word"))
    assert ("gadget" in error.value.hint) == own_gadget
